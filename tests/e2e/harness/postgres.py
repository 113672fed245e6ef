"""A private server from Debian's PostgreSQL package. It listens on a socket in its own folder."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from decimal import Decimal
from pathlib import Path

from .broker import free_port
from .waiting import PATIENCE_S, wait_until

PSQL = ["psql", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1"]


@contextlib.contextmanager
def postgres(*, captured=False):
    """Gives its database `postgres`. A `captured` server has what Debezium needs, with a port on loopback."""
    port = str(free_port() if captured else 5432)
    capture = ["--listen_addresses=127.0.0.1", "--wal_level=logical"] if captured else ["--listen_addresses="]
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: int(p.parts[-3])).parent
    # Not under pytest's folder, which the server's user cannot enter.
    with tempfile.TemporaryDirectory(prefix="deltaq-postgres-") as folder:
        account = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            account |= {"user": "postgres", "group": "postgres", "extra_groups": []}
            shutil.chown(folder, "postgres")
        cluster = ["--username=tester", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync", "data"]
        subprocess.run([programs / "initdb", *cluster], stdout=subprocess.DEVNULL, check=True, **account)
        settings = ["-D", "data", "-k", folder, "-p", port, "--fsync=off", *capture]
        with subprocess.Popen([programs / "postgres", *settings], **account) as server:
            try:
                database = Database(folder, port, "postgres")
                wait_until(database.is_ready, "PostgreSQL to start")
                yield database
            finally:
                server.send_signal(signal.SIGQUIT)


class Database:
    def __init__(self, socket_folder, port, name):
        self._server = socket_folder, port
        self.environment = {"PGHOST": socket_folder, "PGPORT": port, "PGUSER": "tester", "PGDATABASE": name}
        # The user's own settings must not lead a test to another server.
        for variable in [variable for variable in os.environ if variable.startswith("PG")]:
            del os.environ[variable]

    def odbc(self, driver="PostgreSQL Unicode"):
        """The keys of deltaq's `database`."""
        server = "Server={PGHOST};Port={PGPORT};Database={PGDATABASE}".format(**self.environment)
        return {"connection": f"Driver={driver};{server}", "user": "tester"}

    def require_password(self, user):
        rules = Path(self._server[0]) / "data/pg_hba.conf"
        rules.write_text(f"local all {user} scram-sha-256\n{rules.read_text()}")
        self.execute("SELECT pg_reload_conf()")
        login = ["psql", "--no-password", "--username", user, "--command", ""]
        options = {"env": os.environ | self.environment, "capture_output": True}
        wait_until(
            lambda: b"password" in subprocess.run(login, check=False, **options).stderr, "the new rule"
        )

    def create_sibling(self):
        name = f"d{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return Database(*self._server, name)

    def is_ready(self):
        return subprocess.call(["pg_isready", "--quiet"], env=os.environ | self.environment) == 0

    def execute(self, script):
        return self._run(PSQL, script)

    def rows(self, query):
        """As PostgreSQL writes them in JSON, with numbers exact."""
        text = self.execute(f"SET timezone = UTC; SELECT coalesce(json_agg(r), '[]') FROM ({query}) AS r")
        return json.loads(text, parse_float=Decimal)

    def dump(self):
        """A script that puts the database back as it is."""
        return self._run(["pg_dump", "--clean"])

    @contextlib.contextmanager
    def session(self):
        """Leaving it rolls back what is open."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen(PSQL, env=os.environ | self.environment, **pipes) as psql:
            yield Session(psql)

    @contextlib.contextmanager
    def holding(self, statement):
        """Keeps the locks that the statement takes."""
        with self.session() as session:
            session.execute(f"BEGIN; {statement};")
            yield

    def wait_for_blocked(self, sessions):
        wait_until(lambda: self._sessions("wait_event_type = 'Lock'") == sessions, f"{sessions} to wait")

    def wait_until_unused(self):
        wait_until(lambda: self._sessions("backend_type = 'client backend'") == 0, "all sessions to end")

    def _sessions(self, condition):
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        return int(self.execute(f"SELECT count(*) FROM pg_stat_activity WHERE {others} AND {condition}"))

    def _run(self, command, script=""):
        environment = os.environ | self.environment
        return subprocess.check_output(
            command, input=script.encode(), env=environment, timeout=PATIENCE_S
        ).decode()


class Session:
    def __init__(self, psql):
        self._psql = psql

    def execute(self, script):
        """Returns what it prints."""
        print(f"{script}\n\\echo done", file=self._psql.stdin, flush=True)
        output = ""
        while (line := self._psql.stdout.readline()) != "done\n":
            assert line, f"psql failed in:\n{script}"
            output += line
        return output

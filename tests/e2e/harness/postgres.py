"""A private server from Debian's PostgreSQL package. It listens only on a socket in its own folder."""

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

from .waiting import PATIENCE_S, wait_until

PSQL = ["psql", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1"]


@contextlib.contextmanager
def postgres():
    """Gives its database `postgres`."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: int(p.parts[-3])).parent
    # Not under pytest's folder, which the server's user cannot enter.
    with tempfile.TemporaryDirectory(prefix="deltaq-postgres-") as folder:
        account = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            account |= {"user": "postgres", "group": "postgres", "extra_groups": []}
            shutil.chown(folder, "postgres")
        cluster = ["--username=tester", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync", "data"]
        subprocess.run([programs / "initdb", *cluster], stdout=subprocess.DEVNULL, check=True, **account)
        settings = ["-D", "data", "-k", folder, "-p", "5432", "--listen_addresses=", "--fsync=off"]
        with subprocess.Popen([programs / "postgres", *settings], **account) as server:
            try:
                database = Database(folder, "postgres")
                wait_until(database.is_ready, "PostgreSQL to start")
                yield database
            finally:
                server.send_signal(signal.SIGQUIT)


class Database:
    def __init__(self, socket_folder, name):
        self._socket_folder = socket_folder
        self.environment = {"PGHOST": socket_folder, "PGPORT": "5432", "PGUSER": "tester", "PGDATABASE": name}
        # The user's own settings must not lead a test to another server.
        for variable in [variable for variable in os.environ if variable.startswith("PG")]:
            del os.environ[variable]

    def create_sibling(self):
        name = f"d{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return Database(self._socket_folder, name)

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
    def holding(self, statement):
        """Keeps the locks that the statement takes."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(PSQL, env=os.environ | self.environment, **pipes) as session:
            print(f"BEGIN; {statement};\n\\echo held", file=session.stdin, flush=True)
            assert "held\n" in iter(session.stdout.readline, "")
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

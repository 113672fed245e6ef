"""The main job on the example's configuration, for a program that is installed somewhere."""

import json
import os
import re
import shutil
import subprocess
import urllib.request
import uuid
from collections import Counter
from decimal import Decimal

from harness import wait_until
from harness.broker import free_port
from harness.paths import ROOT
from harness.waiting import PATIENCE_S

COMPOSE = ROOT / "deploy/container/compose.yaml"


def output(*command, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=3 * PATIENCE_S, check=False, **options
    )
    assert done.returncode == 0, f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def compose_services():
    """As Compose understands them."""
    text = output("docker-compose", "--file", COMPOSE, "config", env=os.environ | {"DELTAQ_HTTP_TOKEN": "t"})
    return from_yaml(text.replace("$$", "$"))[0]["services"]


def from_yaml(text):
    """Debian's Python has the parser, since Compose needs it."""
    script = "import json, sys, yaml; json.dump(list(yaml.safe_load_all(sys.stdin)), sys.stdout)"
    return json.loads(output("/usr/bin/python3", "-c", script, input=text))


class Job:
    """`deltaq` is a function from the program's arguments to its output."""

    def __init__(self, kafka, example, folder):
        self.folder = shutil.copytree(example, folder / "example")
        self.port = free_port()
        self.environment = {"KAFKA_BROKERS": kafka.address, "DELTAQ_HTTP": f"127.0.0.1:{self.port}"}
        self.deltaq = None
        self._source, self._warehouse = {}, Counter()
        self._round = 0
        self._mode = "init"
        self._name = name = f"t{uuid.uuid4().hex[:10]}"
        path = self.folder / "deltaq.yaml"
        path.write_text(
            path.read_text().replace("name: shop", f"name: {name}").replace("orders.", f"{name}.")
        )
        kafka.create_topic(f"{name}.postings")

    def answers(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return opener.open(f"http://127.0.0.1:{self.port}{path}", timeout=PATIENCE_S).status == 200
        except OSError:
            return False

    def wait_until_ready(self):
        wait_until(lambda: self.answers("/readyz"), "the bridge to be ready")

    def post(self, orders=300):
        """Creates, changes and cancels orders, and returns how many postings that took."""
        self._round += 1
        lines = []
        for number in range(orders):
            order, cents = f"A-{number}", number * 37 + self._round
            row = {"order": order, "item": 1, "product": f"product {(number + self._round) % 7}"}
            row |= {"quantity": self._round, "amount": str(Decimal(cents).scaleb(-2))}
            change = {"before": self._source.pop(order)} if order in self._source else {}
            if not change or (number + self._round) % 5:
                change["after"] = self._source[order] = row
            lines.append(json.dumps({"document": order, "changes": {"order_item": [change]}}) + "\n")
        (self.folder / "postings.jsonl").write_text("".join(lines))
        self.deltaq("post", "orders", "postings.jsonl")
        return orders

    def wait_for_staged(self, postings):
        def staged():
            return json.loads(self.deltaq("queues", "--json"))["queues"][0]["postings"] == postings

        wait_until(staged, f"{postings} staged postings")

    def run_and_check(self, postings):
        """The run has those postings, and the sum of all that was ever requested equals the source."""
        assert json.loads(self.deltaq("run", "orders", "--json"))["postings"] == postings
        printed = self.deltaq(
            "request", "order_item", "--destination=w", f"--mode={self._mode}", "--exec=cat"
        )
        self._mode = "delta"
        self._warehouse.update(_totals(json.loads(line) for line in printed.splitlines() if line[:1] == "{"))
        assert self._warehouse == _totals(self._source.values())

    def check_odbc(self, database):
        """`database` has the keys of the configuration's."""
        schema = {"type": "record", "name": "T", "fields": [{"name": "id", "type": "int"}]}
        application = {
            "topic": f"{self._name}.postings",
            "input": "documents",
            "datasources": {"t": {"schema": "t.avsc", "key": ["id"]}},
            "extract": {"query": "SELECT 1 AS id UNION SELECT 2", "delta": "full"},
        }
        configuration = {"name": self._name, "kafka": {"bootstrap.servers": "${KAFKA_BROKERS}"}}
        configuration |= {"database": database, "applications": {"a": application}}
        (self.folder / "t.avsc").write_text(json.dumps(schema))
        (self.folder / "odbc.yaml").write_text(json.dumps(configuration))
        assert json.loads(self.deltaq("-c", "odbc.yaml", "check", "a", "--extract", "--json"))["rows"] == 2


def _totals(rows):
    totals = Counter()
    for row in rows:
        totals.update({(row["product"], name): Decimal(row[name]) for name in ("quantity", "amount")})
    return totals


def do_main_job(kafka, prefix, folder):
    """With the installation's program and example, and none of this process's environment."""
    job = Job(kafka, prefix / "share/deltaq/example", folder)
    options = {"cwd": job.folder, "env": job.environment | {"PATH": f"{prefix}/bin:/usr/bin:/bin"}}
    job.deltaq = lambda *arguments: output("deltaq", *arguments, **options)
    with subprocess.Popen(["deltaq", "serve"], **options) as bridge:
        try:
            job.wait_until_ready()
            job.run_and_check(job.post())
            job.run_and_check(job.post())
            bridge.terminate()
            assert bridge.wait(PATIENCE_S) == 0
        finally:
            bridge.kill()


def foreign_libraries(prefix):
    """The paths of what the program loads from outside its installation."""
    paths = map(os.path.realpath, re.findall(r"=> (.*) \(0x", output("ldd", prefix / "bin/deltaq")))
    return [path for path in paths if not path.startswith(f"{prefix}/")]

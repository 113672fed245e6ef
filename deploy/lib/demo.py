"""The acts of deploy/demo, which runs them in a copy of deploy/example with a broker at $KAFKA_BROKERS."""

import csv
import io
import json
import os
import random
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

import fastavro
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

POSTINGS = 200_000
TIMEOUT_S = 120
PRICES = {"kettle": "29.90", "teapot": "24.50", "mug": "6.95", "strainer": "3.10", "tray": "17.25"}

Row = dict[str, Any]


class DemoError(Exception):
    """Something did not go as the demo says it does."""


@dataclass
class Totals:
    """The key figures, summed by product."""

    sums: dict[str, tuple[int, Decimal]] = field(default_factory=dict)

    def add(self, row: Row) -> None:
        quantity, amount = self.sums.get(row["product"], (0, Decimal(0)))
        self.sums[row["product"]] = (quantity + int(row["quantity"]), amount + Decimal(row["amount"]))

    def line(self, product: str) -> str:
        quantity, amount = self.sums.get(product, (0, Decimal(0)))
        return f"{quantity:>10,} {amount:>15,}"


class Warehouse:
    """A plain Kafka consumer and an Avro library: all that it takes to read a delta topic."""

    def __init__(self) -> None:
        self.packages: list[Message] = []
        self.consumer = Consumer(
            {
                "bootstrap.servers": os.environ["KAFKA_BROKERS"],
                "group.id": "warehouse",
                "isolation.level": "read_committed",
                "enable.auto.commit": False,
                "fetch.wait.max.ms": 10,
            }
        )
        self.consumer.assign([TopicPartition("shop.delta.order_item", 0, 0)])

    def read_until(self, what: str, done: Callable[[Message], bool]) -> None:
        deadline = time.monotonic() + TIMEOUT_S
        while not (self.packages and done(self.packages[-1])):
            if time.monotonic() > deadline:
                raise DemoError(f"waited {TIMEOUT_S} s for {what}")
            if (package := self.consumer.poll(0.1)) is None:
                continue
            error: KafkaError | None = package.error()
            if error:
                raise KafkaException(error)
            self.packages.append(package)

    def totals(self) -> Totals:
        totals = Totals()
        for package in self.packages:
            rows: Iterator[Any] = fastavro.reader(io.BytesIO(package.value() or b""))
            for row in rows:
                totals.add(row)
        return totals


def header(package: Message, name: str) -> int:
    """A package's numeric header, or 0 if it has none such."""
    headers: dict[str, Any] = dict(package.headers() or [])
    return int(headers.get(f"deltaq.{name}", 0))


def act(title: str) -> None:
    print(f"\n=== {title}")


def deltaq(command: str, status: int = 0) -> None:
    """Runs a command in view of the audience. It must end with that exit status."""
    print(f"\n$ deltaq {command}")
    ended = subprocess.call(["deltaq", *shlex.split(command)], stderr=subprocess.STDOUT, timeout=TIMEOUT_S)
    if ended != status:
        raise DemoError(f"its exit status was {ended}, not {status}")


def ask(command: str) -> dict[str, Any]:
    """Runs a command out of view, for its answer."""
    output = subprocess.check_output(["deltaq", *command.split(), "--json"], timeout=TIMEOUT_S)
    return dict(json.loads(output))


def spawn(cleanup: ExitStack, command: str) -> subprocess.Popen[bytes]:
    """Starts a command that ends with the demo at the latest. What it logs goes to deltaq.log."""
    print(f"\n$ deltaq {command} &")
    with Path("deltaq.log").open("ab") as log:
        process = subprocess.Popen(["deltaq", *command.split()], stdout=subprocess.PIPE, stderr=log)
    cleanup.enter_context(process)
    cleanup.callback(process.kill)
    return process


def await_staged(postings: int) -> None:
    deadline = time.monotonic() + TIMEOUT_S
    while ask("queues")["queues"][0]["postings"] != postings:
        if time.monotonic() > deadline:
            raise DemoError(f"waited {TIMEOUT_S} s for {postings} postings to be staged")
        time.sleep(0.2)


def generate(path: Path) -> Totals:
    """Writes postings that create, change and cancel orders. Returns the totals of the orders left."""
    chance = random.Random(1)
    orders: list[list[Row]] = []

    def item(order: str, number: int) -> Row:
        product, quantity = chance.choice(list(PRICES)), chance.randint(1, 9)
        amount = str(Decimal(PRICES[product]) * quantity)
        return {"order": order, "item": number, "product": product, "quantity": quantity, "amount": amount}

    with path.open("w") as file:
        for number in range(POSTINGS):
            luck = chance.random()
            if luck < 0.6 or not orders:
                rows = [item(f"B-{number}", n + 1) for n in range(chance.randint(1, 3))]
                orders.append(rows)
                changes = [{"after": row} for row in rows]
            elif luck < 0.9:
                rows = chance.choice(orders)
                before, rows[0] = rows[0], item(rows[0]["order"], 1)
                changes = [{"before": before, "after": rows[0]}]
            else:
                rows = orders.pop(chance.randrange(len(orders)))
                changes = [{"before": row} for row in rows]
            print(json.dumps({"document": rows[0]["order"], "changes": {"order_item": changes}}), file=file)

    totals = Totals()
    for rows in orders:
        for row in rows:
            totals.add(row)
    return totals


def start_the_bridge(cleanup: ExitStack) -> subprocess.Popen[bytes]:
    act("The bridge starts on deploy/example/deltaq.yaml")
    deltaq("topics --create")
    return spawn(cleanup, "serve")


def follow_one_order() -> None:
    for step, lesson in [
        ("created", "Each item is a NEW row."),
        ("changed", "The BEFORE row takes the old figures back, and the AFTER row brings the new ones."),
        ("cancelled", "REVERSE rows take back the rest: the order's rows sum to zero."),
    ]:
        act(f"An order is {step}")
        deltaq(f"post orders {step}.jsonl")
        deltaq("run orders")
        deltaq(f"show order_item --tid {ask('show order_item')['luws'][-1]['tid']}")
        print(f"\n{lesson}")
    act("Each run gave one LUW: a numbered batch, found by its TID")
    deltaq("show order_item")


def queue_many_postings() -> Totals:
    act(f"{POSTINGS:,} postings wait in the extraction queue")
    source = generate(Path("many.jsonl"))
    deltaq("post orders many.jsonl")
    await_staged(POSTINGS)
    deltaq("queues")
    return source


def kill_in_mid_run(cleanup: ExitStack, bridge: subprocess.Popen[bytes], warehouse: Warehouse) -> None:
    act("The bridge is killed in the middle of their run")
    earlier = ask("show order_item")["luws"]
    warehouse.read_until("the earlier LUWs", lambda package: header(package, "luw") == len(earlier))
    run = spawn(cleanup, "run orders --json")
    warehouse.read_until("the run's first LUW", lambda package: header(package, "luw") > len(earlier))
    bridge.kill()
    bridge.wait()
    before_kill = len(ask("show order_item")["luws"]) - len(earlier)
    print(f"\n$ kill -KILL {bridge.pid}")

    spawn(cleanup, "serve")
    output = run.communicate(timeout=TIMEOUT_S)[0]
    if run.returncode != 0:
        raise DemoError(f"the run failed: {output.decode()}")
    event = json.loads(output)
    luws = event["datasources"]["order_item"]["luws"]
    if before_kill >= luws:
        raise DemoError("the run was over before the bridge was killed")
    print(f"\nRun {event['run']} ended with {event['postings']:,} postings in {luws} LUWs:", end=" ")
    print(f"{before_kill} before the kill, {luws - before_kill} after the restart.")


def show_totals(source: Totals, loaded: Totals) -> None:
    print(f"\n{'':10}{'source':>26}{'warehouse':>30}")
    print(f"{'product':10}{'quantity':>10}{'amount':>16}{'quantity':>14}{'amount':>16}")
    for product in PRICES:
        print(f"{product:10}{source.line(product)}    {loaded.line(product)}")
    if loaded != source:
        raise DemoError("the totals differ")


def compare_totals(source: Totals, warehouse: Warehouse) -> None:
    act("The source's open orders, beside the sum of every delta row")
    last = ask("show order_item")["luws"][-1]["luw"]
    warehouse.read_until("the last LUW", lambda p: header(p, "luw") == last and header(p, "rows") > 0)
    show_totals(source, warehouse.totals())
    print("\nThe totals match: no posting was lost, and none came twice.")


def fail_a_load_and_repeat_it(source: Totals) -> None:
    request = "request order_item --destination reports"
    act("A second warehouse asks for the same rows, and its load fails")
    deltaq(f"{request} --mode init-no-data --from earliest")
    deltaq(f"{request} --format csv --exec 'echo loader: tablespace is full; exit 1'", status=1)

    act("No delta may pass over the failed one, though a new order has arrived")
    deltaq("post orders created.jsonl")
    deltaq("run orders")
    for change in json.loads(Path("created.jsonl").read_text())["changes"]["order_item"]:
        source.add(change["after"])
    deltaq(f"{request} --out delta.csv", status=3)

    act("The repeat gives the failed rows again, with all that is newer")
    deltaq(f"{request} --repeat --format csv --exec 'cat > delta.csv'")
    deltaq("requests")
    loaded = Totals()
    with Path("delta.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            loaded.add(row)
    show_totals(source, loaded)
    print("\nThe totals match: the failed load lost nothing, and its repeat doubled nothing.")


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as cleanup:
        bridge = start_the_bridge(cleanup)
        follow_one_order()
        source = queue_many_postings()
        warehouse = Warehouse()
        cleanup.callback(warehouse.consumer.close)
        kill_in_mid_run(cleanup, bridge, warehouse)
        compare_totals(source, warehouse)
        fail_a_load_and_repeat_it(source)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
    except (DemoError, KafkaException, subprocess.SubprocessError) as error:
        log = Path("deltaq.log")
        sys.exit(f"{log.read_text() if log.exists() else ''}demo: {error}")

"""`deltaq new`: a newcomer's way from a topic or a file to deltas, with nothing edited."""

import json
import random
import shlex
from decimal import Decimal

import pytest
from harness import Message
from harness.encoding import to_json
from harness.luws import read_luws
from harness.processes import Bridge


class Newcomer:
    """Has an empty folder, and types what `new` prints."""

    def __init__(self, site):
        self.site = site
        self.topic = site.topic("orders")
        self.folder = site.folder / "it's $new"

    def new(self, *arguments, status=0):
        options = ["--brokers", self.site.kafka.address, "--name", self.site.name, "--dir", self.folder]
        return self.site.call("new", *arguments, *options, status=status)

    def follow(self, commands):
        """Returns the output of the last one."""
        serve, *others = [shlex.split(command) for command in commands]
        assert serve == ["deltaq", "-c", str(self.folder / "deltaq.yaml"), "serve", "&"]
        bridge = Bridge(self.site.folder / "calls" / "serve", serve[2])
        try:
            outputs = [self.site.call(*words[1:]).output for words in others]
            bridge.stop()
        finally:
            bridge.kill()
            print(bridge)
        return outputs[-1]

    def total(self, datasource, field):
        luws = read_luws(self.site.kafka.read(self.site.topic(f"delta.{datasource}")), 1)
        return sum(row[field] for luw in luws for row in luw.rows)


@pytest.fixture
def newcomer(deploy):
    return Newcomer(deploy())


def order(number, dice):
    items = [
        {
            "lineNo": line,
            "sku": f"{dice.randrange(1000):05}",
            "quantity": dice.randrange(1, 9),
            "unitPrice": Decimal(dice.randrange(100_000)) / 100,
        }
        for line in sorted(dice.sample(range(1, 6), dice.randrange(1, 5)))
    ]
    return {
        "customer": {"id": dice.randrange(9), "name": "Zoë"},
        "orderId": f"A-{number}",
        "orderedAt": "2024-03-01T09:30:00+01:00",
        "shippingFee": Decimal(dice.randrange(1000)) / 100,
        "items": items,
    }


def assert_totals(newcomer, orders):
    items = [item for document in orders for item in document["items"]]
    assert newcomer.total("order_header", "shippingFee") == sum(each["shippingFee"] for each in orders)
    assert newcomer.total("order_items", "quantity") == sum(item["quantity"] for item in items)
    assert newcomer.total("order_items", "line_value") == sum(i["quantity"] * i["unitPrice"] for i in items)


def test_a_topic_of_orders_gives_deltas_with_the_right_totals(newcomer, kafka):
    dice, state, messages = random.Random(1), {}, []
    for _ in range(400):
        number = dice.randrange(100)
        state[number] = order(number, dice) if dice.random() < 0.85 else None
        messages.append(Message(f"A-{number}".encode(), state[number] and to_json(state[number])))
    kafka.create_topic(newcomer.topic, 4)
    kafka.produce(newcomer.topic, messages)
    aborted = kafka.transaction(newcomer.topic)
    aborted.produce(newcomer.topic, [Message(b"A-1", b'{"orderId": "A-1", "aborted": true}')] * 50)
    aborted.abort()

    summary = newcomer.new("--topic", newcomer.topic, "--samples", 100, "--json").json
    assert (summary["input"], summary["samples"], summary["fitting"]) == ("documents", 100, 100)
    assert summary["datasources"]["order_items"]["key"] == ["orderId", "lineNo"]
    assert "aborted" not in (newcomer.folder / "order_header.avsc").read_text()
    assert "line_value" in newcomer.follow(summary["next"])
    orders = [document for document in state.values() if document]
    assert_totals(newcomer, orders)
    init = ["request", "order_items", "--destination", "trial", "--mode", "init", "--out", "items.csv"]
    request = newcomer.site.ask("-c", newcomer.folder / "deltaq.yaml", *init)
    assert request["rows"] == sum(len(document["items"]) for document in orders)


def test_a_file_of_orders_is_posted_and_nothing_is_overwritten(newcomer, kafka):
    dice = random.Random(2)
    orders = [order(number, dice) for number in range(5)]
    # The topic is named after the file, so the file's name is this site's own.
    name = "".join(chr(ord("a") + int(digit, 16)) for digit in newcomer.site.name[1:])
    path = newcomer.site.folder / f"my $orders; '.{name}.jsonl"
    path.write_bytes(b"\n".join(map(to_json, orders)))
    output = newcomer.new(path, "--document", "orderId").output
    written = {file: file.read_text() for file in newcomer.folder.iterdir()}

    assert "exists, so nothing was written" in newcomer.new(path, "--application", "other", status=3).log
    assert {file: file.read_text() for file in newcomer.folder.iterdir()} == written

    kafka.create_topic(name)
    newcomer.follow(output.split("Then:\n")[1].splitlines())
    assert newcomer.total(f"{name}_items", "quantity") == sum(
        i["quantity"] for o in orders for i in o["items"]
    )


def test_a_secret_is_neither_written_nor_printed(newcomer):
    path = newcomer.site.folder / "orders.json"
    path.write_text(json.dumps([{"id": 1}], indent=2))
    call = newcomer.new(path, "--kafka", "sasl.username=me", "--kafka", "sasl.password=hunter2")
    configuration = (newcomer.folder / "deltaq.yaml").read_text()
    assert "sasl.username: me\n  sasl.password: ${KAFKA_SASL_PASSWORD}\n" in configuration
    assert "Export KAFKA_SASL_PASSWORD" in call.output
    assert "hunter2" not in configuration + call.output + call.log


def test_a_topic_that_gives_no_draft_is_explained(newcomer, kafka):
    def complaint():
        log = newcomer.new("--topic", newcomer.topic, status=1).log
        assert "hint: " in log
        assert not newcomer.folder.exists()
        return log

    assert "there is no topic" in complaint()
    kafka.create_topic(newcomer.topic, 2)
    assert "gave no messages" in complaint()
    kafka.produce(newcomer.topic, [Message(b"1", b"<order/>", partition=1)])
    assert "partition 1 offset 0: this is no JSON object" in complaint()

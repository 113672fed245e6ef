"""`deltaq new`: a newcomer's way from a topic or a file to deltas, with nothing edited."""

import json
import random
import shlex
from decimal import Decimal
from pathlib import Path

import pytest
from harness import Message, wait_until
from harness.encoding import to_json
from harness.luws import read_luws
from harness.processes import Bridge
from harness.registry import StandIn, avro_body, framing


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

    def types(self, datasource):
        """Of the fields outside the key, without their null."""
        fields = json.loads((self.folder / f"{datasource}.avsc").read_text())["fields"]
        return {field["name"]: field["type"][1] for field in fields if "default" in field}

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


def record(name, /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": k, "type": v} for k, v in fields.items()]}


def decimal(precision, scale):
    return {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}


def test_orders_in_avro_keep_their_declared_types(newcomer, kafka, monkeypatch):
    item = record("Item", lineNo="int", sku="string", quantity="int", unitPrice=decimal(9, 2))
    schema = record(
        "Order",
        customer=record("Customer", id="long", name=["string", "null"]),
        orderId="string",
        shippingFee=decimal(7, 3),
        dueOn=["null", {"type": "int", "logicalType": "date"}],
        items={"type": "array", "items": item},
    )
    dice = random.Random(3)
    orders = [order(number, dice) | {"dueOn": None} for number in range(20)]
    kafka.create_topic(newcomer.topic)
    with StandIn(credentials="me:hunter2") as registry:
        keys = [registry.encode("key", "string", each["orderId"]) for each in orders]
        messages = [
            Message(key, registry.encode("value", schema, each))
            for key, each in zip(keys, orders, strict=True)
        ]
        header = ("__value_schema_id", b"\1" + registry.guid(registry.register("value", schema)).bytes)
        messages[0] = Message(keys[0], avro_body(schema, orders[0]), [header])
        kafka.produce(newcomer.topic, messages[1:])
        assert "--registry URL" in newcomer.new("--topic", newcomer.topic, status=1).log
        assert "401" in newcomer.new("--topic", newcomer.topic, "--registry", registry.url, status=1).log
        kafka.produce(newcomer.topic, messages[:1])

        url = registry.url.replace("//", "//me:hunter2@")
        call = newcomer.new("--topic", newcomer.topic, "--registry", url, "--json")
        assert (call.json["fitting"], call.json["variables"]) == (20, ["SCHEMA_REGISTRY_URL"])
        configuration = (newcomer.folder / "deltaq.yaml").read_text()
        assert "hunter2" not in configuration + call.output + call.log
        types = newcomer.types("order_header")
        assert (types["shippingFee"], types["dueOn"]["logicalType"]) == (decimal(7, 3), "date")
        assert newcomer.types("order_items")["unitPrice"] == decimal(9, 2)
        monkeypatch.setenv("SCHEMA_REGISTRY_URL", url)
        newcomer.follow(call.json["next"])
    assert_totals(newcomer, orders)


def test_debeziums_topics_become_one_application(newcomer, kafka, registry):
    day = {"type": "int", "connect.name": "io.debezium.time.Date"}
    tables = {
        "orders": (["nr"], record("Value", nr="int", day=day), [{"nr": 1, "day": 19783}]),
        "lines": (
            ["nr", "sku"],
            record("Value", nr="int", sku="string", amount=decimal(10, 2)),
            [{"nr": 1, "sku": sku, "amount": Decimal(amount)} for sku, amount in ["a1", "b2", "a5"]],
        ),
    }
    for table, (key, row, rows) in tables.items():
        envelope = record("Envelope", before=["null", row], after=["null", "Value"], op="string")
        key_schema = record("Key", **{field["name"]: field["type"] for field in row["fields"][: len(key)]})
        events = [
            Message(
                registry.encode(f"{table}-key", key_schema, each),
                registry.encode(table, envelope, {"before": None, "after": each, "op": "u"}),
            )
            for each in rows
        ]
        kafka.create_topic(newcomer.site.topic(f"public.{table}"))
        kafka.produce(newcomer.site.topic(f"public.{table}"), events)
    topics = [f"--topic={newcomer.site.topic(f'public.{table}')}" for table in tables]
    summary = newcomer.new(*topics, "--registry", registry.url, "--json").json
    assert (summary["input"], summary["fitting"]) == ("debezium", 4)
    assert {name: each["key"] for name, each in summary["datasources"].items()} == {
        "orders": ["nr"],
        "lines": ["nr", "sku"],
    }
    assert "2024-03-01" in newcomer.follow(summary["next"])
    assert newcomer.total("lines", "amount") == 7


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


def test_a_secret_does_not_stay_among_the_arguments(newcomer, registry, kafka):
    kafka.create_topic(newcomer.topic)
    kafka.produce(newcomer.topic, [Message(b"a", framing(1))])
    registry.fault = "hang"
    secrets = ["--registry", registry.url.replace("//", "//ada:hunter2@"), "--kafka=sasl.password=hunter2"]
    call = newcomer.site.start("new", "--topic", newcomer.topic, "--brokers", kafka.address, *secrets)
    wait_until(lambda: registry.asked, "a call of the registry")

    arguments = Path(f"/proc/{call.pid}/cmdline").read_text()

    assert "hunter2" not in arguments
    assert newcomer.topic in arguments


def test_a_secret_can_be_named_by_its_variable(newcomer, registry, kafka):
    schema = {"type": "record", "name": "Order", "fields": [{"name": "id", "type": "long"}]}
    kafka.create_topic(newcomer.topic)
    kafka.produce(newcomer.topic, [Message(b"1", registry.encode("orders", schema, {"id": 1}))])
    registry.credentials = "ada:hunter2"
    environment = {"URL": registry.url.replace("//", "//ada:hunter2@"), "KEY": "hunter2"}
    options = ["--topic", newcomer.topic, "--brokers", kafka.address, "--dir", newcomer.folder]

    newcomer.site.call(
        "new", *options, "--registry", "${URL}", "--kafka", "sasl.password=${KEY}", environment=environment
    )

    configuration = (newcomer.folder / "deltaq.yaml").read_text()
    assert "sasl.password: ${KEY}\n" in configuration
    assert "schema_registry: ${URL}\n" in configuration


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
    assert "partition 1 offset 0: invalid JSON" in complaint()


def test_keys_in_json_are_understood_and_a_missing_one_does_not_fit(newcomer, kafka):
    dice = random.Random(1)
    kafka.create_topic(newcomer.topic, 2)
    keys = [b'"A-0"', b'{"id": "A-1"}', None]
    kafka.produce(
        newcomer.topic, [Message(k, to_json(order(n, dice)), partition=1) for n, k in enumerate(keys)]
    )
    summary = newcomer.new("--topic", newcomer.topic, "--json").json
    assert (summary["samples"], summary["fitting"]) == (3, 2)
    assert "offset 2: the message has no key" in summary["misfits"][0]
    assert "equals the Kafka key" in " ".join(
        (newcomer.folder / "deltaq.yaml").read_text().replace("#", "").split()
    )

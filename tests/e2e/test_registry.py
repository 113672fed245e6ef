"""Avro with a schema registry, in and out."""

import base64
import copy
import json
import os
import ssl
import subprocess
from decimal import Decimal

import pytest
from harness import Destination, Message, Shop, note, notes, sales, wait_until
from harness.applications import whole_sales
from harness.encoding import AvroCodec, to_json
from harness.holds import published, step
from harness.paths import TEST_SCHEMAS
from harness.registry import Apicurio, StandIn, avro_body, framing
from harness.requests import anonymous, rows_of
from harness.warehouses import business_fields

CONFLUENT = {"encoding": "avro-confluent"}


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


# A producer's own: another order, a finer scale, other units, and values that no datasource has.
LINE = record(
    "shop.Line",
    quantity="int",
    tags={"type": "map", "values": ["null", "double"]},
    price={"type": "bytes", "logicalType": "decimal", "precision": 64, "scale": 6},
    label=["string", "null"],
    product="string",
    line="long",
)
ORDER = record(
    "shop.Order",
    lines={"type": "array", "items": "shop.Line"},
    ordered_at={"type": "long", "logicalType": "timestamp-micros"},
    market="string",
    buyer=["null", "string"],
    line_count="int",
    order="string",
)
WHOLE_ORDER = copy.deepcopy(ORDER)
WHOLE_ORDER["fields"][0]["type"]["items"] = LINE
ORDER_KEY = record("shop.OrderKey", order="string")


def tagged(document):
    return document | {
        "lines": [line | {"tags": {"weight": 1.5, "size": None}} for line in document["lines"]]
    }


def documents_with_references(registry, shop, count):
    """A third of the keys each are text, an Avro string and an Avro record."""
    registry.register("shop line/1", LINE)
    prefix = framing(registry.register("orders-value", ORDER, [("shop.Line", "shop line/1")]))
    by_string, by_record = (
        framing(registry.register(f"key{i}", s)) for i, s in enumerate(["string", ORDER_KEY])
    )
    for order, document in shop.documents(count):
        keys = [
            order.encode(),
            by_string + avro_body("string", order),
            by_record + avro_body("string", order),
        ]
        yield Message(
            keys[int(order[1:]) % 3], document and prefix + avro_body(WHOLE_ORDER, tagged(document))
        )


def assert_holds(site, shop):
    """The sums of all rows are those of the shop."""
    assert site.rejected() == []
    rows = site.rows("order_lines")
    for figure in "quantity", "amount":
        assert sum(row[figure] for row in rows) == sum(row[figure] for row in shop.rows("order_lines"))
    state = {}
    for row in rows:
        state[row["order"], row["line"]] = None if row["_mode"] == "REVERSE" else business_fields(row)
    assert {key: row for key, row in state.items() if row} == {
        (row["order"], row["line"]): row for row in shop.rows("order_lines")
    }


def new_topic(site, suffix):
    site.kafka.create_topic(site.topic(suffix))
    return site.topic(suffix)


@pytest.fixture
def apicurio(tmp_path):
    if not os.environ.get("DELTAQ_REGISTRY"):
        pytest.skip("$DELTAQ_REGISTRY does not name the folder of Apicurio Registry")
    with Apicurio(tmp_path) as registry:
        registry.wait_until_ready()
        yield registry


def test_documents_come_in_and_rows_go_out_through_a_real_registry(apicurio, deploy):
    site = deploy(whole_sales(**CONFLUENT), settings={"schema_registry": apicurio.url})
    site.serve()
    shop = Shop()
    site.produce(list(documents_with_references(apicurio, shop, 60)))
    site.run()
    assert_holds(site, shop)

    images, latest = new_topic(site, "images"), new_topic(site, "latest")
    Destination(site).init().ask("--topic", images, "--format", "avro-confluent")
    messages = site.kafka.read(images)
    rows = [apicurio.decode(message.value) for message in messages]
    assert anonymous(rows) == rows_of(site.luws("order_lines"))
    keys = [{"order": row["order"], "line": row["line"]} for row in rows]
    assert [apicurio.decode(message.key) for message in messages] == keys
    assert {f"{images}-key", f"{images}-value"} < set(apicurio.call("GET", "/subjects"))

    first = ["replay", "order_lines", "--from", "0:0", "--format", "avro-confluent", "--topic"]
    site.call(*first, latest, "--as", "latest")
    values = [message.value for message in site.kafka.read(latest)]
    kept = [business_fields(apicurio.decode(value)) for value in values if value is not None]
    assert None in values
    assert sorted(kept, key=to_json) == sorted(
        ({name: row[name] for name in kept[0]} for row in shop.rows("order_lines")), key=to_json
    )

    taken = new_topic(site, "taken")
    apicurio.register(f"{taken}-value", record("OrderLine", order="long"))
    apicurio.call("PUT", f"/config/{taken}-value", {"compatibility": "BACKWARD"})
    warehouse = Destination(site).init()
    before = warehouse.entry()
    log = warehouse.call("--topic", taken, "--format", "avro-confluent", status=3).log
    assert f"incompatible with the subject {taken}-value" in log
    assert (site.kafka.read(taken), warehouse.entry()) == ([], before)

    site.produce([Message(b"X", framing(9999) + b"\0")])
    assert site.run()["held"] == 1
    assert (
        site.rejected()[0].header("deltaq.reason") == "the schema registry does not know the schema id 9999"
    )


def test_documents_in_single_object_encoding_are_found_by_fingerprint(deploy, tmp_path):
    (tmp_path / "order.avsc").write_text(json.dumps(WHOLE_ORDER))
    site = deploy(whole_sales(encoding="avro", schemas=[str(tmp_path / "order.avsc")]))
    site.serve()
    shop, listed, printed = Shop(), AvroCodec(WHOLE_ORDER), site.avro()
    site.produce(
        [
            Message(order.encode(), document and (listed, printed)[number % 2].encode(tagged(document)))
            for number, (order, document) in enumerate(shop.documents(60))
        ]
    )
    site.run()
    assert_holds(site, shop)


@pytest.mark.parametrize("encoding", ["avro", "avro-confluent"])
def test_post_writes_whole_documents_in_avro(registry, deploy, tmp_path, encoding):
    site = deploy(whole_sales(encoding=encoding), settings={"schema_registry": registry.url})
    site.serve()
    shop, path = Shop(), tmp_path / "orders.jsonl"
    documents = [document for document in dict(shop.documents(40)).values() if document]
    lines = [to_json(document) for document in documents]
    path.write_bytes(b"\n".join([*lines, to_json(documents[0] | {"market": 7})]))
    assert f"orders.jsonl:{len(lines) + 1}: market" in site.call("post", "sales", path, status=1).log
    path.write_bytes(b"\n".join(lines))
    site.call("post", "sales", path)
    assert site.run()["postings"] == len(lines)
    assert_holds(site, shop)
    if encoding == "avro-confluent":
        posted = [registry.decode(message.value) for message in site.kafka.read(site.posting_topic())]
        assert [(d["order"], len(d["lines"])) for d in posted] == [
            (d["order"], len(d["lines"])) for d in documents
        ]


def test_an_avro_key_lets_a_document_supersede_and_a_deleted_reference_still_serves(registry, deploy):
    site = deploy(whole_sales(**CONFLUENT), settings={"schema_registry": registry.url})
    site.serve()
    shop = Shop()
    messages = list(documents_with_references(registry, shop, 20))
    registry.deleted.add("shop line/1")
    keys = dict.fromkeys(message.key for message in messages)
    site.produce([*(Message(key, b"\7") for key in keys), *messages])
    event = site.run()
    assert (event["superseded"], event["held"]) == (len(keys), 0)
    assert sum(row["amount"] for row in site.rows("order_lines")) == sum(
        row["amount"] for row in shop.rows("order_lines")
    )


def test_a_lane_waits_for_a_registry_that_is_away_and_holds_only_what_it_does_not_know(
    registry, deploy, tmp_path
):
    registry.credentials = "ada:s3cr/t"
    url = registry.url.replace("://", "://ada:s3cr%2Ft@")
    site = deploy(notes(schema_registry=url, **CONFLUENT))
    schema = site.call("schema", "posting", "memos").json
    known = framing(registry.register("memos", schema))

    def in_header(document, number):
        header = "__value_schema_id", b"\1" + registry.guid(2).bytes
        return Message(document.encode(), avro_body(schema, step(document, number)), [header])

    def in_value(document, number, prefix=known):
        return Message(document.encode(), prefix + avro_body(schema, step(document, number)))

    bridge = site.serve()
    registry.fault = "drop"
    site.produce([in_value("a", 1), in_header("b", 2), in_value("b", 3), in_value("c", 4, framing(2))])
    site.produce([in_value("d", 5), in_value("e", 6, b"\7")])
    run = site.start_run()
    for fault, cause in [("drop", "cannot reach"), (503, "HTTP 503"), (401, "refuses access")]:
        registry.fault = fault
        site.wait_for_queues(lambda queues, cause=cause: cause in (queues[0]["problem"] or ""), cause)
    assert site.queues()[0]["state"] == "waiting"
    assert "schema registry" in site.events("run_waiting")[0]["problem"]
    registry.fault = None
    assert run.finish().json["rejected"] == 3
    assert published(site) == [1, 5]
    assert site.rejected()[0].headers[0] == in_header("b", 2).headers[0]
    assert [message.header("deltaq.reason") for message in site.rejected()] == [
        f"the schema registry does not know the schema id {registry.guid(2)}",
        "the schema registry does not know the schema id 2",
        "unknown framing: Confluent's schema id starts with 00 or 01, not 07",
    ]

    registry.fault = 503
    assert site.ask("held", "retry", "memos", "--all")["still_held"] == 3
    registry.fault = None
    assert registry.register("memos", schema | {"doc": "the second"}) == 2
    (shown, _) = site.ask("held", "show", "memos", "--document", "b")["held"]
    assert json.loads(shown["value_json"])["changes"]["notes"][0]["after"]["id"] == 2
    assert site.ask("held", "retry", "memos", "--all")["held"] == 1
    (tmp_path / "mended.json").write_bytes(to_json(step("e", 6)))
    assert site.ask("held", "replace", "memos", tmp_path / "mended.json", "--document", "e")["held"] == 0
    assert published(site) == [1, 5, 2, 3, 4, 6]

    registry.asked.clear()
    site.produce([in_value("f", 7), in_header("f", 8)])
    assert (site.run()["postings"], registry.asked) == (2, [])

    registry.fault = "hang"
    site.produce([in_value("g", 9, framing(3))])
    wait_until(lambda: registry.asked, "a call that hangs")
    bridge.stop()
    assert "interrupted while waiting for the schema registry" in bridge.log
    assert "s3cr" not in bridge.log + json.dumps(site.events("run_waiting"))


def test_a_schema_that_cannot_be_used_holds_its_posting(registry, deploy):
    def referring_to(*subjects):
        return {
            "schema": '"int"',
            "references": [{"name": "T", "subject": s, "version": 1} for s in subjects],
        }

    cases = {
        "is of the type PROTOBUF, not Avro": {"schema": "message M {}", "schemaType": "PROTOBUF"},
        "cannot be read: the schema is not valid JSON": {"schema": "{"},
        "does not know version 1 of the subject gone": referring_to("gone"),
        "expected a record, found 1": referring_to("loop"),
        "refers to more than 100 others": referring_to(*map(str, range(101))),
        "is larger than 4194304 bytes": {"schema": " " * 9_000_000},
    }
    registry.schemas += cases.values()
    registry.subjects |= {name: [4] for name in ["loop", *map(str, range(101))]}
    site = deploy(notes(schema_registry=registry.url, **CONFLUENT))
    site.serve()
    site.produce([Message(b"%d" % number, framing(number) + b"\2") for number in [*range(1, 7), 2**31]])
    site.run()
    for cause, message in zip([*cases, "larger than any"], site.rejected(), strict=True):
        assert cause in message.header("deltaq.reason")


def test_post_registers_its_schema_and_a_new_structure_gets_a_new_version(registry, deploy, tmp_path):
    site = deploy(notes(**CONFLUENT), settings={"schema_registry": {"url": registry.url + "/"}})
    bridge = site.serve()
    (tmp_path / "notes.jsonl").write_bytes(to_json(note(1, cost="1.50")))
    site.call("post", "memos", tmp_path / "notes.jsonl")
    site.run()
    (posted,) = site.kafka.read(site.posting_topic())
    assert registry.decode(posted.value)["changes"]["notes"][0]["after"]["cost"] == Decimal("1.50")
    assert list(registry.subjects) == [f"{site.posting_topic()}-value"]

    topic, warehouse = new_topic(site, "out"), Destination(site, "notes").init()
    options = ["--topic", topic, "--format", "avro-confluent"]
    follower = warehouse.start(*options, "--follow")
    wait_until(lambda: site.kafka.read(topic, settled=False), "the first row")

    structure = json.loads((TEST_SCHEMAS / "notes.avsc").read_text())
    structure["fields"].insert(1, {"name": "shelf", "type": "string", "default": "top"})
    (tmp_path / "notes.avsc").write_text(json.dumps(structure))
    bridge.stop()
    site.change_settings({"schema": str(tmp_path / "notes.avsc")})
    site.serve()
    (tmp_path / "notes.jsonl").write_bytes(to_json(note(2, shelf="low")))
    site.call("post", "memos", tmp_path / "notes.jsonl")
    site.run()
    wait_until(lambda: len(site.kafka.read(topic, settled=False)) == 2, "the second row")
    follower.terminate()
    follower.finish()
    (tmp_path / "notes.jsonl").write_bytes(to_json(note(3, shelf="low")))
    site.call("post", "memos", tmp_path / "notes.jsonl")
    site.run()
    warehouse.call(*options)

    rows = [registry.decode(message.value) for message in site.kafka.read(topic)]
    assert [(row["id"], row.get("shelf")) for row in rows] == [(1, None), (2, "low"), (3, "low")]
    assert [len(registry.subjects[f"{topic}-{part}"]) for part in ("key", "value")] == [1, 2]


def test_the_format_needs_a_topic_and_a_registry(stocked):
    warehouse = Destination(stocked).init()
    assert "--topic only" in warehouse.refused("--format", "avro-confluent", status=2)
    topic = new_topic(stocked, warehouse.name)
    assert "schema_registry" in warehouse.call("--topic", topic, "--format", "avro-confluent", status=2).log


def certificate(folder, name, *options):
    """One that signs itself, so it is its own authority."""
    files = folder / f"{name}.pem", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-subj", f"/CN={name}", "-out", files[0], "-keyout", files[1], *options]
    subprocess.run(command, check=True, capture_output=True)
    return [str(file) for file in files]


def test_both_sides_of_tls_are_checked(deploy, tmp_path):
    server = certificate(tmp_path, "server", "-noenc", "-addext", "subjectAltName=IP:127.0.0.1")
    client = certificate(tmp_path, "client", "-passout", "pass:open sesame")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client[0])
    tls.load_cert_chain(*server)
    tls.verify_mode = ssl.CERT_REQUIRED
    (tmp_path / "none.jsonl").touch()
    site = deploy(sales(**CONFLUENT))
    with StandIn("ada:p@ss:w/rd", tls) as registry:
        right = {"url": registry.url, "user": "ada", "password": "p@ss:w/rd", "ca": server[0]}
        right |= {"certificate": client[0], "key": client[1], "key_password": "open sesame"}
        for wrong, cause in [
            ({"ca": None}, "as `ca`"),
            ({"ca": client[0]}, "as `ca`"),
            ({"url": registry.url.replace("127.0.0.1", "localhost")}, "localhost"),
            ({"certificate": None, "key": None}, "cannot reach"),
            ({"key_password": None}, "private key"),
            ({"password": "sesame"}, "refuses access"),
            ({"url": registry.url + "/v2"}, "its path must lead"),
        ]:
            site.change_settings(schema_registry={k: v for k, v in (right | wrong).items() if v})
            log = site.call("post", "sales", tmp_path / "none.jsonl", status=1).log
            assert cause in log
            assert "sesame" not in log
            assert "w/rd" not in log
        assert registry.schemas == []
        site.change_settings(schema_registry=right)
        site.call("post", "sales", tmp_path / "none.jsonl")
        assert len(registry.schemas) == 1


def test_a_registry_that_repeats_the_login_is_not_quoted(registry, deploy):
    registry.credentials = "ada:pw4x"
    forms = ["pw4x", base64.b64encode(b"ada:pw4x").decode(), "x4wp"]
    registry.answer = lambda *_: (500, {"error_code": 50001, "message": " ".join(forms)})
    url = registry.url.replace("//", "//ada:pw4x@")
    site = deploy(notes(**CONFLUENT), settings={"schema_registry": url})
    bridge = site.serve()
    site.produce([Message(b"a", framing(1))])
    site.wait_for_state("waiting")
    site.start_run()
    (event, *_) = site.wait_for_events("run_waiting")
    registry.answer = lambda *_: (409, {"message": " ".join(forms)})
    site.kafka.create_topic(topic := site.topic("out"))
    writing = ["--mode", "full", "--topic", topic, "--format", "avro-confluent", "--json"]
    refused = Destination(site, "notes").call(*writing, status=3)

    stored = [str(m.value) for name in ("events", "state.memos") for m in site.kafka.read(site.topic(name))]
    shown = "".join([*stored, bridge.log, site.call("queues").output, refused.log, refused.output])
    assert [form for form in forms if form in shown] == []
    assert "HTTP 500, error code 50001" in event["problem"]

"""Debezium's messages as MySQL's connector has written them, and in Confluent's Avro."""

import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

from harness import Datasource, Message, warehouses
from harness.change_events import ENDS, Database, Feed, Tables, note_row


def decimal(precision, scale=0):
    return {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}


def logical(name, form="long"):
    return {"type": form, "logicalType": name}


def record(name, fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def table(folder, name, types, **settings):
    path = folder / f"{name}.avsc"
    path.write_text(json.dumps(record(name, types)))
    return Datasource(name, ["id"], [], {"schema": str(path)} | settings)


def business_rows(site, name):
    return [warehouses.business_fields(row) for row in site.rows(name)]


# Those that do not simply keep their value: the field's type, and what it must hold.
CONVERTED = {
    "id": (decimal(20), 1),
    "big_un_c": (decimal(20), 2**64 - 1),
    "big_un_z_c": (decimal(20), 2**64 - 1),
    "decimal_c": (decimal(8, 4), Decimal("123.4567")),
    "decimal_un_c": (decimal(8, 4), Decimal("123.4568")),
    "decimal_un_z_c": (decimal(8, 4), Decimal("123.4569")),
    "numeric_c": (decimal(6), 346),
    "big_decimal_c": (decimal(38, 1), Decimal("34567892.1")),
    "boolean_c": ("boolean", True),
    "date_c": (logical("date", "int"), date(2020, 7, 17)),
    "time_c": (logical("time-micros"), time(18, 0, 22)),
    "datetime3_c": (logical("local-timestamp-micros"), datetime.fromisoformat("2020-07-17T18:00:22.123")),
    "datetime6_c": (logical("timestamp-micros"), datetime(2020, 7, 17, 18, 0, 22, 123456, UTC)),
    "timestamp_c": (logical("timestamp-millis"), datetime(2020, 7, 17, 18, 0, 22, 0, UTC)),
    "file_uuid": (logical("uuid", "string"), UUID("651aed08-390f-4893-b2f1-36923e7b7400")),
    "bit_c": ("bytes", 8 * b"\4"),
    "point_x": ("double", 1.0),
} | {f"{size}blob_c": ("bytes", b"\x10") for size in ["tiny_", "", "medium_", "long_"]}


def test_real_messages_of_mysql(real_data, deploy, tmp_path):
    folder = real_data / "debezium"
    files = {
        name: json.loads((folder / f"mysql-fulltypes-{name}-decimal.json").read_text())
        for name in ["base64", "numeric"]
    }
    first = files["numeric"]["expected_snapshot"]["after"]
    plain = {bool: "boolean", int: "long", float: "double", str: "string", dict: "string"}
    fields = {name: plain[type(value)] for name, value in first.items()}
    fields |= {name: kind for name, (kind, _) in CONVERTED.items()}
    units = {"time_c": "us", "datetime3_c": "ms", "datetime6_c": "us"}
    application = Tables(transactions=False)
    application.datasources = [
        table(
            tmp_path, "products", {"id": "int", "name": "string", "description": "string", "weight": "double"}
        ),
        *(
            table(tmp_path, name, fields, time_units=units, fields={"point_x": "/point_c/x"})
            for name in files
        ),
    ]
    site = deploy(application)
    products = (folder / "mysql-products-noschema.jsonl").read_bytes().splitlines()
    values = {name: [json.dumps(event).encode() for event in file.values()] for name, file in files.items()}
    for name, events in (values | {"products": products}).items():
        site.kafka.create_topic(topic := f"{site.posting_topic()}.public.{name}")
        site.kafka.produce(topic, [Message(None, event) for event in events])
    site.serve()
    assert site.run()["held"] == 0

    row = {n: json.dumps(v, separators=(",", ":")) if isinstance(v, dict) else v for n, v in first.items()}
    row |= {name: value for name, (_, value) in CONVERTED.items()}
    changed = {"timestamp_c": datetime(2020, 7, 17, 18, 33, 22, 0, UTC), "json_c": '{"key1":"value1"}'}
    assert business_rows(site, "base64") == business_rows(site, "numeric") == [row, row, row | changed]

    state = {}
    for event in map(json.loads, products):
        state[(event["after"] or event["before"])["id"],] = event["after"]
    expected = {key: row for key, row in state.items() if row}
    assert warehouses.overwritten(site.rows("products"), site.datasource("products")) == expected
    assert len(expected) == 10


def connect(form, name, **more):
    return {"type": form, "connect.version": 1, "connect.name": name} | more


def connect_decimal(scale):
    parameters = {"connect.parameters": {"scale": str(scale)}}
    return connect("bytes", "org.apache.kafka.connect.data.Decimal", **parameters)


def envelope(columns):
    source = record("Source", {"ts_ms": "long", "lsn": ["null", "long"]})
    place = record("block", {"id": "string", "total_order": "long"})
    images = {"before": ["null", record("Value", columns)], "after": ["null", "Value"]}
    return record("Envelope", images | {"source": source, "transaction": ["null", place], "op": "string"})


FREE = record("VariableScaleDecimal", {"scale": "int", "value": "bytes"})
# The column's type and value, and the field's.
AVRO_COLUMNS = {
    "id": (connect_decimal(0) | decimal(64), Decimal(7), "long", 7),
    "bare": (connect_decimal(4), b"\xed\x29\x79", decimal(9, 4), Decimal("-123.4567")),
    "free": (["null", FREE], {"scale": 1, "value": b"\xff"}, decimal(9, 2), Decimal("-0.1")),
    "day": (connect("int", "io.debezium.time.Date"), 2146033979, logical("date", "int"), date(9999, 12, 31)),
    "at": (
        [connect("long", "io.debezium.time.MicroTimestamp"), "null"],
        -6795364578871000,
        logical("timestamp-millis"),
        datetime(1754, 8, 30, 22, 43, 41, 129000, UTC),
    ),
    "own": (
        connect("long", "org.apache.kafka.connect.data.Timestamp", logicalType="timestamp-millis"),
        1500,
        logical("local-timestamp-micros"),
        datetime.fromisoformat("1970-01-01T00:00:01.5"),
    ),
    "bits": (connect("bytes", "io.debezium.data.Bits"), b"\x83\x0a", "int", 0xA83),
    "blob": ("bytes", b"\0\xff", "bytes", b"\0\xff"),
    "shown": ("bytes", b"\0\xff", "string", "AP8="),
    "tags": ({"type": "array", "items": "string"}, ["a"], "string", '["a"]'),
}


def test_confluent_avro_has_its_types_from_the_writers_schema(registry, deploy, tmp_path):
    application = Tables(encoding="avro-confluent", schema_registry=registry.url)
    del application.settings["decimals"]
    application.datasources[1] = table(tmp_path, "order_lines", {n: c[2] for n, c in AVRO_COLUMNS.items()})
    site, database = deploy(application), Database()
    feed = Feed(site)
    count = record("collection", {"data_collection": "string", "event_count": "long"})
    counts = {
        "event_count": ["null", "long"],
        "data_collections": ["null", {"type": "array", "items": count}],
    }
    columns = {"id": "int", "text": ["null", "string"], "count": ["null", "int"], "tone": ["null", "string"]}
    schemas = {"notes": envelope(columns), ENDS: record("End", {"status": "string", "id": "string"} | counts)}
    site.serve()

    def send(events):
        for event in events:
            message = event.message()
            message.key = event.key and registry.encode("key", record("Key", {"id": "int"}), event.key)
            message.value = event.value and registry.encode(event.table, schemas[event.table], event.value)
            site.kafka.produce(feed.topic(event.table), [message])

    send(database.commit(*(database.insert("notes", note_row(n, text="long")) for n in (1, 2))))
    second = database.commit(database.update("notes", 1, id=3), database.delete("notes", 2))
    second[-3].value["before"] = None

    # That deletion is the first to need the schema of the keys.
    site.run()
    registry.fault = 503
    send(second[:-1])
    site.wait_for_queues(lambda queues: "HTTP 503" in (queues[0]["problem"] or ""), "the registry's fault")
    registry.fault = None
    after = {name: column[1] for name, column in AVRO_COLUMNS.items()}
    unchanged = {"blob": b"__debezium_unavailable_value", "bits": b"\1"}
    schema = envelope({name: column[0] for name, column in AVRO_COLUMNS.items()})
    events = [{"op": "u", "after": row, "source": {"ts_ms": 1}} for row in (after, after | unchanged)]
    site.kafka.produce(
        feed.topic("order_lines"), [Message(None, registry.encode("all", schema, e)) for e in events]
    )
    assert site.run()["held"] == 3
    row = {name: column[3] for name, column in AVRO_COLUMNS.items()}
    assert business_rows(site, "order_lines") == [row, row, row | {"bits": 1}]
    assert list(feed.table("notes")) == [(1,), (2,)]

    send(second[-1:])
    assert site.run()["held"] == 0
    assert feed.table("notes") == database.tables["notes"]

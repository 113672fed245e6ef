"""The Java client and Java Avro read packages, with no registry and nothing of deltaq's."""

import json
from datetime import datetime
from decimal import Decimal

import pytest
from harness import Application, Datasource, Shop, retail, sales
from harness.java import read_packages

pytestmark = pytest.mark.java

COMPRESSIONS = ["none", "gzip", "snappy", "lz4", "zstd"]
UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"


def logical(name, form, /, **attributes):
    return {"type": form, "logicalType": name, **attributes}


# A field's type, and two values. Java prints each as it was posted, or as the second of a pair.
FIELDS = {
    "id": ("long", (1, "1"), (-(2**63) + 1, "-9223372036854775807")),
    "flag": ("boolean", (True, "true"), (False, "false")),
    "small": ("int", (7, "7"), (2**31 - 1, "2147483647")),
    "single": ("float", "0.1", "-Infinity"),
    "double": ("double", "1.7976931348623157E308", "NaN"),
    # So long that each row takes a package, and that compression shows.
    "text": ("string", 'nul \0, quote ", ü, 漢, 🙂' * 20_000, "-" * 600_000),
    "blob": ("bytes", ("\0\xff", "00ff"), ""),
    "pair": ({"type": "fixed", "name": "Pair", "size": 2}, ("\0\xff", "00ff"), ("ab", "6162")),
    "colour": ({"type": "enum", "name": "Colour", "symbols": ["RED", "GREEN"]}, "GREEN", "RED"),
    "null_first": (["null", "string"], "", None),
    "null_last": ([logical("date", "int"), "null"], None, "2024-02-29"),
    "huge": (logical("decimal", "bytes", precision=38, scale=6), "0.000001", f"-{'9' * 32}.999999"),
    "packed": (
        logical("decimal", "fixed", name="Packed", size=8, precision=18, scale=4),
        "-1.2345",
        "0.0128",
    ),
    "uuid": (logical("uuid", "string"), UUID, "00000000-0000-0000-0000-000000000000"),
    "uuid_bytes": (
        logical("uuid", "fixed", name="Id", size=16),
        UUID,
        "ffffffff-ffff-ffff-ffff-ffffffffffff",
    ),
    "day": (logical("date", "int"), "9999-12-31", "0001-01-01"),
    "time_ms": (logical("time-millis", "int"), "23:59:59.999", "00:00"),
    "time_us": (logical("time-micros", "long"), "08:26:00.123456", "00:00"),
    "at_ms": (logical("timestamp-millis", "long"), "2024-02-29T08:26:00.123Z", "1969-12-31T23:59:59.999Z"),
    "at_us": (logical("timestamp-micros", "long"), "2024-02-29T08:26:00.123456Z", "1754-08-30T22:43:41.129Z"),
    "at_ns": (logical("timestamp-nanos", "long"), "2024-02-29T08:26:00.123456789Z", "1700-01-01T00:00:00Z"),
    "local_ms": (logical("local-timestamp-millis", "long"), "2024-02-29T08:26:00.123", "1969-12-31T23:59"),
    "local_us": (logical("local-timestamp-micros", "long"), "2024-02-29T08:26:00.123456", "0001-01-01T00:00"),
    "local_ns": (
        logical("local-timestamp-nanos", "long"),
        "2024-02-29T08:26:00.123456789",
        "1969-12-31T23:59:59.999999999",
    ),
    "span": (
        logical("duration", "fixed", name="Span", size=12),
        ("P14M3DT6.007S", "P1Y2M3T00:00:06.007"),
        "P1M",
    ),
}


def sample(number, side):
    """Side 0 is what is posted, and 1 what Java prints."""
    values = {name: values[number] for name, (_, *values) in FIELDS.items()}
    return {name: value[side] if isinstance(value, tuple) else value for name, value in values.items()}


def rows_of(topic):
    packages = sorted(topic["packages"], key=lambda package: (package["partition"], package["offset"]))
    return [row for package in packages for row in package["rows"]]


def test_every_type_under_every_compression(deploy, kafka, tmp_path):
    schema = tmp_path / "types.avsc"
    fields = [{"name": name, "type": type_} for name, (type_, *_) in FIELDS.items()]
    schema.write_text(json.dumps({"type": "record", "name": "Types", "fields": fields}))
    datasource = Datasource("types", ["id"], ["huge"], {"schema": str(schema)})
    application = Application("lab", [datasource], topic_settings={"max.message.bytes": 2 << 20})
    changes = {"types": [{"after": sample(number, 0)} for number in range(2)]}
    sites = [deploy(application, properties={"compression.type": name}) for name in COMPRESSIONS]
    for site in sites:
        site.post([{"document": "D", "posted_at": "2010-12-01T08:26:00Z", "changes": changes}])
        site.serve()
    for site in sites:
        assert site.run()["rejected"] == 0

    added = {"_mode": "NEW", "_document": "D", "_posted_at": "2010-12-01T08:26:00Z"}
    added |= {"_source_partition": "0", "_source_offset": "0"}
    luw = {"deltaq.luw": "1", "deltaq.run": "1"}
    topics = read_packages(kafka, [site.topic("delta.types") for site in sites])
    for compression, topic in zip(COMPRESSIONS, topics, strict=True):
        first, second = rows_of(topic)
        assert first == sample(0, 1) | added
        assert second == sample(1, 1) | added
        assert topic["totals"]["huge"] == Decimal(f"-{'9' * 32}.999998")
        assert [(package["format"], package["headers"]) for package in topic["packages"]] == [
            ("1", luw | {"deltaq.package": "1"}),
            ("1", luw | {"deltaq.package": "2", "deltaq.documents": "1", "deltaq.rows": "2"}),
        ]
        assert (topic["receivedBytes"] < topic["packageBytes"] / 2) == (compression != "none"), compression


def test_real_invoices_give_their_control_totals_and_aborted_packages_stay_unseen(deploy, kafka, retail_days):
    site, shop = deploy(sales(partitions=2, lanes=2, luw_documents=100)), Shop()
    site.post([shop.place(*invoice) for day in retail_days for invoice in day])
    bridge = site.serve(["kill:packages_sent:2"])
    run = site.start_run()
    bridge.wait_for_crash()
    site.serve()
    run.finish()

    names = ["orders", "order_lines"]
    orders, lines = topics = read_packages(kafka, [site.topic(f"delta.{name}") for name in names])
    with_aborted = kafka.read(site.topic("delta.order_lines"), isolation="read_uncommitted")
    assert len(lines["packages"]) < len(with_aborted)
    totals = {
        "invoices": len(rows_of(orders)),
        "lines": orders["totals"]["line_count"],
        "quantity": lines["totals"]["quantity"],
        "amount": lines["totals"]["amount"],
    }
    assert totals == retail.CONTROL_TOTALS

    def read(text, like):
        parse = datetime.fromisoformat if isinstance(like, datetime) else type(like)
        return text if like is None else parse(text)

    for name, topic in zip(names, topics, strict=True):
        for texts, row in zip(rows_of(topic), site.rows(name), strict=True):
            assert {field: read(text, row[field]) for field, text in texts.items()} == row

"""Every value comes out as it went in."""

import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pytest
from harness import Message, note, notes, samples
from harness.encoding import to_json
from harness.paths import TEST_SCHEMAS
from harness.warehouses import business_fields

PLAIN = {
    "id": 1,
    "flag": True,
    "small": 7,
    "large": 8,
    "single": 0.5,
    "double": 0.1,
    "text": "plain",
    "blob": b"bytes",
    "money": Decimal("12.34"),
    "huge": Decimal("0.000001"),
    "packed": Decimal("-1.2345"),
    "day": date(2024, 2, 29),
    "time_ms": time(8, 26, 0, 123_000),
    "time_us": time(8, 26, 0, 123_456),
    "instant_ms": datetime(2024, 2, 29, 8, 26, 0, 123_000, UTC),
    "instant_us": datetime(2024, 2, 29, 8, 26, 0, 123_456, UTC),
    "local_us": datetime.fromisoformat("2024-02-29T08:26:00.123456"),
    "uuid": UUID("0f8fad5b-d9cb-469f-a165-70867728950e"),
    "colour": "GREEN",
    "optional": 5,
    "unit": "box",
}
EXTREME = PLAIN | {
    "id": 2**53 + 1,
    "flag": False,
    "small": 2**31 - 1,
    "large": -(2**63) + 1,
    "single": -(2.0**127),
    "double": 1.7976931348623157e308,
    "text": 'nul \0, quote ", ü, 漢, 🙂',
    "blob": b"",
    "money": Decimal("12345678901234567.89"),
    "huge": Decimal("-" + "9" * 32 + "." + "9" * 6),
    "packed": Decimal("9" * 14 + ".9999"),
    "day": date(1, 1, 1),
    "time_ms": time(23, 59, 59, 999_000),
    "time_us": time(0, 0),
    "instant_ms": datetime(1969, 12, 31, 23, 59, 59, 999_000, UTC),
    "instant_us": datetime(1754, 8, 30, 22, 43, 41, 129_000, UTC),
    "colour": "BLUE",
    "optional": None,
    "unit": None,
}

# A field, its JSON text, and the value that it stands for.
SPELLINGS = [
    ("money", "12345678901234567.89", Decimal("12345678901234567.89")),
    ("money", '"-0.5"', Decimal("-0.50")),
    ("money", "1.5e2", Decimal(150)),
    ("money", "1.2300", Decimal("1.23")),
    ("large", "9007199254740993", 2**53 + 1),
    ("day", "-1", date(1969, 12, 31)),
    ("time_ms", "1000", time(0, 0, 1)),
    ("instant_us", "-6795364578871000", datetime(1754, 8, 30, 22, 43, 41, 129_000, UTC)),
    ("instant_us", '"2024-01-01T01:30:00+02:00"', datetime(2023, 12, 31, 23, 30, tzinfo=UTC)),
    ("instant_ms", '"2024-01-01T00:00:00Z"', datetime(2024, 1, 1, tzinfo=UTC)),
    ("text", r'"\u00fc\ud83d\ude42"', "ü🙂"),
    ("unit", "null", None),
]


def as_json(row):
    return row | {"blob": row["blob"].decode("latin-1")}


def posting(**images):
    return {"document": "D", "changes": {"samples": [images]}}


def negated(value):
    """Unary minus would round a decimal to 28 digits."""
    return value.copy_negate() if isinstance(value, Decimal) else value and -value


@pytest.mark.parametrize("encoding", ["json", "avro"])
def test_every_type_keeps_its_value_and_every_key_figure_can_be_negated(deploy, encoding):
    application = samples(encoding=encoding)
    site = deploy(application)
    site.serve()
    rows = [PLAIN, EXTREME]
    images = [as_json(row) if encoding == "json" else row for row in rows]
    site.post([posting(after=image) for image in images] + [posting(before=image) for image in images])
    site.run()

    figures = application.datasources[0].key_figures
    reversals = [row | {name: negated(row[name]) for name in figures} for row in rows]
    assert site.rejected() == []
    assert [business_fields(row) for row in site.rows("samples")] == rows + reversals


def test_every_type_keeps_its_value_in_a_document_of_another_schema(deploy, registry):
    site = deploy(samples(input="documents", encoding="avro-confluent", schema_registry=registry.url))
    site.serve()
    schema = json.loads(
        (TEST_SCHEMAS / "samples.avsc").read_text().replace('"RED", "GREEN"', '"GREEN", "RED"')
    )
    schema["fields"].reverse()
    schema["fields"].insert(3, {"name": "more", "type": {"type": "array", "items": "Colour"}})
    rows = [PLAIN, EXTREME]
    values = [registry.encode("lab", schema, row | {"more": ["RED"]}) for row in rows]
    site.produce([Message(b"%d" % number, value) for number, value in enumerate(values)])

    assert site.run()["unknown_fields"] == 2
    assert [business_fields(row) for row in site.rows("samples")] == rows


@pytest.mark.parametrize("input_", ["changes", "documents"])
def test_json_is_read_exactly_however_a_value_is_spelled(deploy, input_):
    site = deploy(samples(input=input_))
    site.serve()
    images = [as_json(PLAIN) | {name: "?"} for name, _, _ in SPELLINGS]
    templates = [to_json(posting(after=image) if input_ == "changes" else image) for image in images]
    values = [t.replace(b'"?"', text.encode()) for t, (_, text, _) in zip(templates, SPELLINGS, strict=True)]
    site.produce([Message(b"%d" % number, value) for number, value in enumerate(values)])
    site.run()

    assert site.rejected() == []
    expected = [PLAIN | {name: value} for name, _, value in SPELLINGS]
    assert [business_fields(row) for row in site.rows("samples")] == expected


def test_json_fields_are_found_by_name_and_missing_ones_take_their_default(deploy):
    site = deploy(notes())
    site.serve()
    image = {"extra": [{"deep": 1}], "tone": "URGENT", "other": None, "id": 1}
    site.post([{"changes": {"notes": [{"after": image}]}, "document": "1"}])

    assert site.run()["unknown_fields"] == 2
    (row,) = site.rows("notes")
    assert business_fields(row) == {"id": 1, "text": "", "count": 1, "cost": None, "tone": "URGENT"}


def test_unknown_fields_are_all_counted_but_logged_once(deploy):
    site = deploy(notes())
    bridge = site.serve()
    for number in 1, 2:
        site.post([note(number, extra=1)])
        assert site.run()["unknown_fields"] == 1
    assert bridge.log.count("ignores the unknown field") == 1


def test_a_decimal_listed_under_round_is_rounded_to_its_scale(deploy):
    site = deploy(notes({"round": ["cost"]}))
    site.serve()
    site.post([note(1, cost="1.234"), note(2, cost="-1.236")])
    site.run()

    assert [row["cost"] for row in site.rows("notes")] == [Decimal("1.23"), Decimal("-1.24")]

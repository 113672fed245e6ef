"""Seeded postings that each give three rows of item.avsc."""

import datetime
import io
import json
import random
from decimal import Decimal

import fastavro
from confluent_kafka import Producer
from fastavro.schema import fingerprint, to_parsing_canonical_form

ROWS_PER_POSTING = 3
# Encoding is slow in Python, so postings repeat under new document numbers. They do so megabytes apart,
# further than a compressor of messages or chunks looks back.
DISTINCT_POSTINGS = 50_000
BLANK = "########"
WORDS = ["steel", "brass", "oak", "linen", "hinge", "bracket", "lantern", "valve", "frame", "small", "matt"]


def item(chance, position):
    quantity = chance.randint(1, 200)
    return {
        "doc": BLANK,
        "pos": position,
        "sku": f"M{chance.randrange(10**6):06}",
        "text": " ".join(chance.sample(WORDS, 4)),
        "site": f"W{chance.randrange(40):03}",
        "cust": chance.randrange(10**4, 10**5) if chance.random() < 0.8 else None,
        "due": datetime.date(2025, 1, 1) + datetime.timedelta(chance.randrange(365)),
        "unit": chance.choice(["EA", "KG", "M", "L"]),
        "open": chance.random() < 0.5,
        "kg": chance.randrange(1, 1000) / 10,
        "qty": quantity,
        "net": Decimal(quantity * chance.randrange(50, 5000)).scaleb(-2),
    }


def posting(chance):
    """Four in five create three items. The fifth changes one item and deletes another."""
    first, second, third = (item(chance, position) for position in (1, 2, 3))
    if chance.random() < 0.8:
        changes = [{"after": first}, {"after": second}, {"after": third}]
    else:
        changed = first | {"qty": first["qty"] * 2, "net": first["net"] * 2}
        changes = [{"before": first, "after": changed}, {"before": second}]
    return {"document": BLANK, "changes": {"item": changes}}


def json_encoder(_schema):
    return lambda value: json.dumps(value, separators=(",", ":"), default=str).encode()


def avro_encoder(schema):
    prefix = b"\xc3\x01" + bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))
    parsed = fastavro.parse_schema(schema)

    def encode(value):
        body = io.BytesIO()
        fastavro.schemaless_writer(body, parsed, value)
        return prefix + body.getvalue()

    return encode


def templates(encoding, schema, postings):
    chance = random.Random(1)
    encode = {"avro": avro_encoder, "json": json_encoder}[encoding](schema)
    return [encode(posting(chance)) for _ in range(min(postings, DISTINCT_POSTINGS))]


def produce(broker, topic, encoding, schema, postings):
    """Fills the topic, and returns the mean size of a posting."""
    values = templates(encoding, schema, postings)
    blank = BLANK.encode()
    producer = Producer({"bootstrap.servers": broker, "linger.ms": 50})
    for number in range(postings):
        document = b"%08d" % (number % 10**8)
        producer.produce(topic, values[number % len(values)].replace(blank, document), document)
        if number % 50_000 == 49_999:
            producer.flush()
    producer.flush()
    return sum(map(len, values)) / len(values)

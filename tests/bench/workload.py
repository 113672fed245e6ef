"""Seeded postings whose rows are those of item.avsc: generated, or real invoices repeated."""

import base64
import csv
import datetime
import io
import itertools
import json
import os
import random
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import fastavro
from confluent_kafka import Producer
from fastavro.schema import fingerprint, to_parsing_canonical_form

# Of a generated document, and of each generated posting of changes.
ROWS_PER_POSTING = 3
# Encoding is slow in Python, so documents repeat under new numbers. Nothing on their way is compressed.
DISTINCT_DOCUMENTS = 10_000
BLANK = "########"
WORDS = ["steel", "brass", "oak", "linen", "hinge", "bracket", "lantern", "valve", "frame", "small", "matt"]
EPOCH = datetime.date(1970, 1, 1)


@dataclass(frozen=True)
class Workload:
    form: str  # one of FORMS
    postings: int
    source: str = "generated"  # or "invoices"
    lanes: int = 1  # and partitions

    @property
    def topic(self):
        return f"bench.{self.form}.{self.source}.{self.postings}.{self.lanes}.postings"

    @property
    def derives(self):
        return self.form in ("documents", "debezium")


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


def invoice_files():
    """The UCI Online Retail invoices; none without DELTAQ_DATA."""
    folder = os.environ.get("DELTAQ_DATA")
    return sorted(Path(folder, "online-retail").glob("*.csv")) if folder else []


def invoice_item(position, line):
    quantity, price = int(line["Quantity"]), Decimal(line["UnitPrice"])
    return {
        "doc": BLANK,
        "pos": position,
        "sku": line["StockCode"],
        "text": line["Description"],
        "site": line["Country"],
        "cust": int(float(line["CustomerID"])) if line["CustomerID"] else None,
        "due": datetime.date.fromisoformat(line["InvoiceDate"][:10]),
        "unit": "EA",
        "open": quantity > 0,
        "kg": float(price),
        "qty": quantity,
        "net": (quantity * price).quantize(Decimal("0.01")),
    }


def documents(source):
    """Each is a list of items."""
    if source == "generated":
        chance = random.Random(1)
        return [[item(chance, n + 1) for n in range(ROWS_PER_POSTING)] for _ in range(DISTINCT_DOCUMENTS)]
    invoices = {}
    for path in invoice_files():
        for line in csv.DictReader(io.StringIO(path.read_text("utf-8"))):
            items = invoices.setdefault(line["InvoiceNo"], [])
            items.append(invoice_item(len(items) + 1, line))
    return list(invoices.values())


def multiplied(row, factor):
    return row | {"qty": row["qty"] * factor, "net": row["net"] * factor}


def to_json(value):
    return json.dumps(value, separators=(",", ":"), default=str).encode()


def avro_encoder(schema):
    prefix = b"\xc3\x01" + bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))
    parsed = fastavro.parse_schema(schema)

    def encode(value):
        body = io.BytesIO()
        fastavro.schemaless_writer(body, parsed, value)
        return prefix + body.getvalue()

    return encode


def numbered(template, number):
    return template.replace(BLANK.encode(), b"%08d" % number)


def changes(workload, encode):
    """Four in five create a document. The fifth changes one item and deletes another."""
    templates = []
    for number, items in enumerate(documents(workload.source)):
        if number % 5 < 4:
            made = [{"after": row} for row in items]
        else:
            made = [{"before": items[0], "after": multiplied(items[0], 2)}]
            made += [{"before": row} for row in items[1:2]]
        templates.append((encode({"document": BLANK, "changes": {"item": made}}), sum(map(len, made))))
    for number, (value, rows) in enumerate(itertools.cycle(templates)):
        yield number, b"%08d" % number, numbered(value, number), rows


def history():
    """Of (number, state, is new): each new thing is followed by a change of any that came before."""
    chance, states = random.Random(1), bytearray()
    for number in itertools.count():
        states.append(0)
        yield number, 0, True
        earlier = chance.randrange(number + 1)
        states[earlier] ^= 1
        yield earlier, states[earlier], False


def document_state(items, state):
    """States differ in the first item."""
    head = {name: items[0][name] for name in ("doc", "site", "cust", "due")}
    rows = [multiplied(items[0], state + 1), *items[1:]]
    return to_json(head | {"items": [{n: v for n, v in row.items() if n not in head} for row in rows]})


def whole_documents(workload):
    made = [([document_state(d, state) for state in (0, 1)], len(d)) for d in documents(workload.source)]
    for number, state, is_new in history():
        states, rows = made[number % len(made)]
        yield number, b"%08d" % number, numbered(states[state], number), rows if is_new else 2


def change_event(row, op):
    """As Debezium's PostgreSQL connector and the JSON converter send it, with no schema."""
    cents = int(row["net"].scaleb(2))
    net = base64.b64encode(cents.to_bytes((cents + (cents < 0)).bit_length() // 8 + 1, signed=True)).decode()
    times = {"ts_ms": 1_700_000_000_000, "ts_us": 1_700_000_000_000_000, "ts_ns": 1_700_000_000_000_000_000}
    source = {"version": "3.7.1.Final", "connector": "postgresql", "name": "shop", **times}
    source |= {"snapshot": "false", "db": "shop", "sequence": '["24023128","24023184"]', "schema": "public"}
    source |= {"table": "item", "txId": 755, "lsn": "@lsn", "xmin": None}
    after = row | {"due": (row["due"] - EPOCH).days, "net": net}
    return to_json({"before": None, "after": after, "source": source, "transaction": None, "op": op, **times})


def change_events(workload):
    rows = list(itertools.chain.from_iterable(documents(workload.source)))[:DISTINCT_DOCUMENTS]
    keys = [to_json({"doc": BLANK, "pos": row["pos"]}) for row in rows]
    created = [change_event(row, "c") for row in rows]
    updated = [[change_event(multiplied(row, factor), "u") for row in rows] for factor in (1, 2)]
    for position, (number, state, is_new) in enumerate(history(), 24_023_184):
        value = (created if is_new else updated[state])[number % len(rows)]
        value = numbered(value, number).replace(b'"@lsn"', b"%d" % position)
        yield number, numbered(keys[number % len(rows)], number), value, 1 if is_new else 2


# Each gives, without end: the document's number, a key, a value, and how many rows that is to give.
FORMS = {
    "avro": lambda workload, schema: changes(workload, avro_encoder(schema)),
    "json": lambda workload, _: changes(workload, to_json),
    "documents": lambda workload, _: whole_documents(workload),
    "debezium": lambda workload, _: change_events(workload),
}


def produce(broker, workload, schema):
    """Fills the topic, unless `broker` is None. Returns the rows that are due, and the postings' bytes."""
    producer = broker and Producer({"bootstrap.servers": broker, "linger.ms": 50})
    topic, all_rows, all_bytes = workload.topic, 0, 0
    postings = itertools.islice(FORMS[workload.form](workload, schema), workload.postings)
    for count, (_, key, value, rows) in enumerate(postings, 1):
        all_rows += rows
        all_bytes += len(value)
        if broker:
            producer.produce(topic, value, key)
            if count % 50_000 == 0 or count == workload.postings:
                producer.flush()
    return all_rows, all_bytes

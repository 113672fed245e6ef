"""A seeded export of item.avsc, postings that change it afterwards, and a census of their init."""

import math
import random
import subprocess

import fastavro
from confluent_kafka import Producer
from workload import BLANK, avro_encoder, item

ROWS_PER_DOCUMENT = 3
# A posting amends one item, deletes one and adds two.
CHANGES_PER_POSTING = 4
DELTA_ROWS_PER_POSTING = 5
DISTINCT_DOCUMENTS = 10_000
AMENDED = "amended after the setup"


def documents():
    chance = random.Random(1)
    return [[item(chance, position) for position in range(1, 6)] for _ in range(DISTINCT_DOCUMENTS)]


def numbered(templates, number):
    return templates[number % len(templates)].replace(BLANK.encode(), b"%08d" % number)


def line(row):
    cells = (str(value).lower() if isinstance(value, bool) else value for value in row.values())
    return ",".join("" if cell is None else str(cell) for cell in cells) + "\n"


def load(command, count):
    """Gives the command `count` documents as CSV."""
    items = documents()
    templates = ["".join(map(line, rows[:ROWS_PER_DOCUMENT])).encode() for rows in items]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=1 << 20
    ) as loader:
        loader.stdin.write(",".join(items[0][0]).encode() + b"\n")
        loader.stdin.writelines(numbered(templates, number) for number in range(count))
    return loader.returncode


def posting(items):
    amended = items[0] | {"text": AMENDED, "qty": items[0]["qty"] + 1}
    changes = [{"before": items[0], "after": amended}, {"before": items[1]}]
    return {"document": BLANK, "changes": {"item": changes + [{"after": row} for row in items[3:]]}}


def change(broker, topic, schema, count, postings):
    """Posts to as many of the `count` documents, all over the keys and in no order."""
    templates = list(map(avro_encoder(schema), map(posting, documents())))
    stride = next(step for step in range(int(count * 0.618), count + 1) if math.gcd(step, count) == 1)
    producer = Producer({"bootstrap.servers": broker, "linger.ms": 50})
    for index in range(postings):
        number = index * stride % count
        producer.produce(topic, numbered(templates, number), b"%08d" % number)
        if index % 50_000 == 49_999:
            producer.flush()
    producer.flush()


def census(path):
    """The rows of an init's file, and how many of them are amended."""
    rows = amended = 0
    with path.open("rb") as file:
        if path.suffix == ".avro":
            pieces = ((block.num_records, block.bytes_.getvalue()) for block in fastavro.block_reader(file))
        else:
            texts = iter(lambda: file.read(1 << 20) + file.readline(), b"")
            pieces = ((text.count(b"\n"), text) for text in texts)
        for count, data in pieces:
            rows += count
            amended += data.count(AMENDED.encode())
    return rows, amended

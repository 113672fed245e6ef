"""Reads a delta topic as a warehouse would. It knows the package format, and nothing of who wrote it."""

import io
import zlib
from dataclasses import dataclass

import fastavro
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from fastavro.schema import to_parsing_canonical_form
from harness import TIMEOUT_S, expect

PACKAGE_BYTES_MAX = 1_000_000
LUW_POSTINGS_MAX = 10_000
SYNC_BYTES = 16


@dataclass
class Census:
    """Of one lane. Two are equal if the same rows came in the same order, however they were cut into LUWs."""

    schema: str = ""  # in canonical form
    postings: int = 0
    rows: int = 0
    checksum: int = 0


class Lane:
    def __init__(self):
        self.census = Census()
        self.file_start = None
        self.luw, self.package, self.luw_rows = 1, 1, 0

    def learn_format(self, value):
        """Decodes the first package whole. All others must start as it does."""
        reader = fastavro.reader(io.BytesIO(value))
        expect("format and codec", (reader.metadata["deltaq.format"], reader.codec), ("1", "null"))
        self.census.schema = to_parsing_canonical_form(reader.writer_schema)
        self.file_start = value[: value.index(value[-SYNC_BYTES:])]
        return sum(1 for _ in reader)

    def take_block(self, value):
        expect("a package fits", len(value) <= PACKAGE_BYTES_MAX, True)
        decoded = self.learn_format(value) if self.file_start is None else None
        file = io.BytesIO(value)
        expect("a package's start", file.read(len(self.file_start)), self.file_start)
        expect("a package's markers", file.read(SYNC_BYTES), value[-SYNC_BYTES:])
        rows, size = (fastavro.schemaless_reader(file, "long") for _ in range(2))
        expect("a package's size", len(value), file.tell() + size + SYNC_BYTES)
        expect("rows decoded", decoded or rows, rows)
        self.census.checksum = zlib.crc32(file.read(size), self.census.checksum)
        return rows

    def take(self, message):
        headers = {name.removeprefix("deltaq."): int(value) for name, value in message.headers()}
        expect("the LUW and package", (headers["luw"], headers["package"]), (self.luw, self.package))
        self.luw_rows += self.take_block(message.value())
        self.package += 1
        if "rows" in headers:
            expect(f"rows of LUW {self.luw}", self.luw_rows, headers["rows"])
            expect(f"LUW {self.luw} fits", headers["documents"] <= LUW_POSTINGS_MAX, True)
            self.census.postings += headers["documents"]
            self.census.rows += self.luw_rows
            self.luw, self.package, self.luw_rows = self.luw + 1, 1, 0


def census(broker, topic, lanes, postings):
    """A Census for each lane. It reads until it has seen `postings` and the end of every lane."""
    settings = {"group.id": "checker", "isolation.level": "read_committed", "enable.partition.eof": True}
    settings |= {"enable.auto.commit": False, "fetch.wait.max.ms": 10, "fetch.queue.backoff.ms": 10}
    consumer = Consumer({"bootstrap.servers": broker, **settings})
    consumer.assign([TopicPartition(topic, lane, OFFSET_BEGINNING) for lane in range(lanes)])
    readers, unfinished = [Lane() for _ in range(lanes)], set(range(lanes))
    while unfinished or sum(reader.census.postings for reader in readers) < postings:
        message = consumer.poll(TIMEOUT_S / 10)
        expect(f"{topic} has all postings", message is not None, True)
        if message.error():
            expect(f"reading {topic}", message.error().name(), "_PARTITION_EOF")
            unfinished.discard(message.partition())
        else:
            unfinished.add(message.partition())
            readers[message.partition()].take(message)
    consumer.close()
    expect("packages that the last LUWs lack", [reader.package for reader in readers], [1] * lanes)
    return [reader.census for reader in readers]

"""What went in and what came out. Rows are kept as digests, so that millions fit in memory."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from .application import TABLES


class Outcome(Enum):
    COMMITTED = "committed"  # Kafka said so
    ABORTED = "aborted"  # no commit was asked for
    UNKNOWN = "unknown"  # the commit gave an error, which proves nothing


class Part(NamedTuple):
    """Neighbouring rows of one posting. Its document and its time in milliseconds name a posting."""

    posting: tuple
    rows: int
    digest: int
    amount: int


class Posting(NamedTuple):
    partition: int
    total: int  # of its document afterwards, in either table
    heads: Part  # the rows that it must give
    items: Part

    @property
    def name(self):
        return self.heads.posting


class Transaction(NamedTuple):
    outcome: Outcome
    postings: list


class Package(NamedTuple):
    offset: int
    luw: int
    index: int
    luw_rows: int | None  # only the last of an LUW says it
    parts: list


class Run(NamedTuple):
    number: int
    postings: int


@dataclass
class History:
    """Of one application, each list in the order of events."""

    transactions: list = field(default_factory=list)
    packages: dict = field(default_factory=lambda: {table: defaultdict(list) for table in TABLES})  # by lane
    loads: list = field(default_factory=list)  # what the destination booked: parts by table
    runs: list = field(default_factory=list)


def part_of(posting, rows):
    """Digests add up, so it makes no difference where packages divide a posting."""
    digest = amount = count = 0
    for row in rows:
        digest += hash(
            (row["_mode"], row["document"], row["item"], row["version"], row["amount"], row["text"])
        )
        amount += row["amount"]
        count += 1
    return Part(posting, count, digest, amount)


def parts_of(rows):
    groups = itertools.groupby(rows, lambda row: (row["_document"], row["_posted_at"]))
    return [part_of((document, round(at.timestamp() * 1000)), group) for (document, at), group in groups]


def package_of(offset, headers, rows):
    luw_rows = int(headers["deltaq.rows"]) if "deltaq.rows" in headers else None
    return Package(
        offset, int(headers["deltaq.luw"]), int(headers["deltaq.package"]), luw_rows, parts_of(rows)
    )

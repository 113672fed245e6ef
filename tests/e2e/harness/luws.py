"""Reads a delta topic's messages as LUWs, and checks every promise of the format on the way."""

import io
import itertools
from dataclasses import dataclass, field

import fastavro

ADDED_FIELDS = ["_mode", "_document", "_posted_at", "_source_partition", "_source_offset"]
PACKAGE_BYTES_MAX = 1_000_000
LUW_DOCUMENTS_MAX = 10_000


@dataclass
class Luw:
    lane: int
    number: int
    run: int | None
    packages: list = field(default_factory=list)
    rows: list = field(default_factory=list)

    @property
    def tid(self):
        return f"{self.lane}:{self.packages[0].offset}"

    @property
    def postings(self):
        """The rows of each posting, in order, with its partition and offset."""
        return [(origin, list(rows)) for origin, rows in itertools.groupby(self.rows, origin_of)]

    @property
    def documents(self):
        return len(self.postings)


def origin_of(row):
    """The rows that a setup sends through a lane have no source, and differ by their document."""
    loaded = row["_source_partition"] < 0
    return row["_source_partition"], row["_document"] if loaded else row["_source_offset"]


def read_luws(messages, lanes, stamped=True):
    """`messages` are in the order of partition and offset, and so are the LUWs.

    Postings are `stamped` if each is one message about one document, which a source transaction is not.
    `lanes` is None if their number has changed.
    """
    luws = []
    for lane, packages in itertools.groupby(messages, lambda message: message.partition):
        in_lane = [_read_luw(lane, group, stamped) for group in _split(packages)]
        assert [luw.number for luw in in_lane] == list(range(1, len(in_lane) + 1)), "LUWs are not 1, 2, 3…"
        runs = [luw.run for luw in in_lane if luw.run is not None]
        assert runs == sorted(runs), "a run's number went back"
        sources = {row["_source_partition"] for luw in in_lane for row in luw.rows} - {-1}
        assert lanes is None or all(partition % lanes == lane for partition in sources)
        luws += in_lane
    return luws


def assert_each_posting_once_and_in_order(luws):
    """This holds for as long as the posting topic is the same one."""
    latest = {}
    for luw in luws:
        for (partition, offset), _ in luw.postings:
            if partition < 0:
                continue
            assert offset > latest.get(partition, -1), f"{luw.tid} repeats or reorders {partition}:{offset}"
            latest[partition] = offset


def _split(packages):
    group = []
    for package in packages:
        group.append(package)
        if package.header("deltaq.rows") is not None:
            yield group
            group = []
    assert not group, "an LUW lacks its last package"


def _read_luw(lane, packages, stamped):
    first, last = packages[0], packages[-1]
    run = first.header("deltaq.run")
    luw = Luw(lane, int(first.header("deltaq.luw")), run and int(run), packages)
    for index, package in enumerate(packages):
        assert package.offset == first.offset + index, f"the packages of {luw.tid} are not adjacent"
        assert package.header("deltaq.package") == str(index + 1)
        assert package.header("deltaq.luw") == str(luw.number)
        assert package.header("deltaq.run") == run
        assert package is last or package.header("deltaq.documents") is None
        luw.rows += _read_package(package.value)
    assert last.header("deltaq.rows") == str(len(luw.rows))
    documents = int(last.header("deltaq.documents"))
    assert documents == luw.documents if stamped else 0 < documents <= len(luw.rows)
    assert documents <= LUW_DOCUMENTS_MAX
    modes = [row["_mode"] for row in luw.rows]
    assert all(later == "AFTER" for mode, later in itertools.pairwise([*modes, None]) if mode == "BEFORE")
    for _, rows in luw.postings if stamped else []:
        _check_posting(rows)
    return luw


def _read_package(value):
    assert len(value) <= PACKAGE_BYTES_MAX
    reader = fastavro.reader(io.BytesIO(value))
    assert [field["name"] for field in reader.writer_schema["fields"]][-len(ADDED_FIELDS) :] == ADDED_FIELDS
    rows = list(reader)
    assert rows, "a package is empty"
    return rows


def _check_posting(rows):
    assert len({(row["_document"], row["_posted_at"]) for row in rows}) == 1
    modes = [row["_mode"] for row in rows]
    assert modes == sorted(modes, key=lambda mode: mode != "REVERSE"), "REVERSE rows do not come first"

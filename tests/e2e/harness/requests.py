"""Destinations as an operator drives them, and readers for what requests deliver."""

import csv
import io
import itertools
import json
from datetime import datetime
from decimal import Decimal

import fastavro

REQUEST_FIELDS = ["_request", "_lane", "_luw", "_row"]
# Of the `sales` application. Avro says this itself.
TYPES = {
    int: ["line", "line_count", "quantity", "_source_partition", "_source_offset", "_lane", "_luw", "_row"],
    Decimal: ["price", "amount"],
    datetime.fromisoformat: ["ordered_at", "_posted_at"],
}
PARSERS = {name: parse for parse, names in TYPES.items() for name in names}

_numbers = itertools.count(1)


def read_rows(data, format_="jsonl"):
    """Every format gives the same values."""
    if format_ == "avro":
        return list(fastavro.reader(io.BytesIO(data)))
    if format_ == "csv":
        records = csv.DictReader(io.StringIO(data.decode(), newline=""), strict=True)
        return [_typed({name: cell or None for name, cell in record.items()}) for record in records]
    return [_typed(json.loads(line, parse_float=_refuse_float)) for line in data.splitlines()]


def _typed(row):
    return {
        name: PARSERS[name](value) if name in PARSERS and value is not None else value
        for name, value in row.items()
    }


def _refuse_float(text):
    raise AssertionError(f"{text} is not exact text")


def place_of(row):
    return row["_lane"], row["_luw"], row["_row"]


def rows_of(luws):
    """What a request gives for these LUWs, less `_request`."""
    return [
        row | {"_lane": luw.lane, "_luw": luw.number, "_row": number}
        for luw in luws
        for number, row in enumerate(luw.rows, 1)
    ]


def anonymous(rows):
    """Without `_request`, in the order of `rows_of`."""
    return sorted(({name: row[name] for name in row if name != "_request"} for row in rows), key=place_of)


def publish(site, postings):
    site.post(postings)
    site.run()


class Destination:
    """One destination of a datasource or application, with a name that no other has."""

    def __init__(self, site, target="order_lines"):
        self.site = site
        self.target = target
        self.name = f"warehouse-{next(_numbers)}"

    def start(self, *arguments, **options):
        return self.site.start("request", self.target, "--destination", self.name, *arguments, **options)

    def call(self, *arguments, status=0, **options):
        return self.start(*arguments, **options).finish(status)

    def ask(self, *arguments, status=0):
        return self.call(*arguments, "--json", status=status).json

    def init(self, *arguments):
        """From the earliest LUW, unless `arguments` say otherwise. Returns the destination."""
        self.ask("--mode", "init-no-data", *(arguments or ["--from", "earliest"]))
        return self

    def path(self, ending=".jsonl"):
        """A new one, in a folder of its own."""
        folder = self.site.folder / f"out-{next(_numbers)}"
        folder.mkdir()
        return folder / f"delta{ending}"

    def delta(self, *arguments):
        """The summary, which is yellow, and the rows."""
        path = self.path()
        summary = self.ask("--out", path, *arguments)
        rows = read_rows(path.read_bytes())
        assert (summary["status"], summary["rows"]) == ("yellow", len(rows))
        assert all(row["_request"] == summary["id"] for row in rows)
        return summary, anonymous(rows)

    def book(self, *arguments):
        """The rows of a confirmed delta."""
        summary, rows = self.delta(*arguments)
        self.site.call("confirm", summary["id"])
        return rows

    def refused(self, *arguments, status=3):
        """The message of a delta that leaves neither a file nor a trace."""
        path, before = self.path(), self.entries()
        log = self.call("--out", path, *arguments, status=status).log
        assert list(path.parent.iterdir()) == []
        assert self.entries() == before
        return log

    def rewind(self, to, *arguments, status=0):
        return self.site.call("destination", "rewind", self.name, "--to", to, *arguments, status=status)

    def history(self):
        return self.site.ask("requests", "--destination", self.name)["requests"]

    def entries(self):
        """In `destination list`, one for each datasource."""
        listed = self.site.ask("destination", "list")["destinations"]
        return [entry for entry in listed if entry["name"] == self.name]

    def entry(self):
        (entry,) = self.entries()
        return entry

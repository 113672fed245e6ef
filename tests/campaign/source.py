"""The system that an application's postings come from: a bounded set of documents that keep changing."""

import itertools
import json
import random
import string
from typing import NamedTuple

from .application import TABLES
from .history import Outcome, Posting, part_of

ITEMS_MAX = 4
HEAD = 0  # the item number of a document's head, whose amount is the sum of the others


class Message(NamedTuple):
    part: str  # of its topic's name
    partition: int
    key: str | None
    value: str | None
    at_ms: int = 0


class Source:
    """Call `post` any number of times, and then `end` with what became of those messages."""

    def __init__(self, application, seed):
        self._application = application
        self._random = random.Random(f"{seed} {application.name}")
        self._letters = "".join(self._random.choices(string.ascii_letters, k=10_000 + application.text_chars))
        self._numbers = itertools.count(application.documents)
        self._names = [f"D{slot}" for slot in range(application.documents)]
        self._rows = [{} for _ in self._names]  # by item
        self._changed_at_ms = [0 for _ in self._names]
        self._partitions = itertools.cycle(range(application.partitions))
        self._before = {}  # the rows of each slot that the open transaction has changed
        self._unconfirmed = []  # confirmations that are due, until a transaction with them is acknowledged
        self._confirm_later = []

    def post(self, now_ms):
        """Changes a document. Gives the posting, and its messages."""
        partition = next(self._partitions)
        slot = self._random.randrange(partition, len(self._names), self._application.partitions)
        at_ms = self._changed_at_ms[slot] = max(now_ms, self._changed_at_ms[slot] + 1)
        name, old = self._names[slot], self._rows[slot]
        self._before.setdefault(slot, old)
        new = self._rows[slot] = self._changed(name, old, at_ms)
        changes = {table: [] for table in TABLES}
        for item in sorted(old | new):
            if old.get(item) is not new.get(item):
                changes["heads" if item == HEAD else "items"].append((old.get(item), new.get(item)))
        parts = (part_of((name, at_ms), signed_rows(changes[table])) for table in TABLES)
        posting = Posting(partition, new[HEAD]["amount"] if new else 0, *parts)
        return posting, list(self._messages(posting, changes, new))

    def late_confirmations(self):
        return self._unconfirmed

    def end(self, outcome):
        for slot, rows in self._before.items():
            if outcome is Outcome.ABORTED:
                self._rows[slot] = rows
            elif outcome is Outcome.UNKNOWN:
                # Nobody knows the document's state now, so another takes its place.
                self._names[slot], self._rows[slot] = f"D{next(self._numbers)}", {}
        if outcome is Outcome.COMMITTED:
            self._unconfirmed = []
        if outcome is not Outcome.ABORTED:
            self._unconfirmed += self._confirm_later
        self._before, self._confirm_later = {}, []

    def _changed(self, name, old, version):
        if old and self._random.random() < 0.05:
            return {}
        items = {item: row for item, row in old.items() if item != HEAD}
        for item in self._random.sample(range(1, ITEMS_MAX + 1), self._random.randint(1, 2)):
            if item in old and len(items) > 1 and self._random.random() < 0.2:
                del items[item]
            else:
                items[item] = self._row(name, item, version, self._random.randint(1, 10**9))
        return {HEAD: self._row(name, HEAD, version, sum(row["amount"] for row in items.values()))} | items

    def _row(self, name, item, version, amount):
        text = self._letters[amount % 10_000 :][: self._application.text_chars]
        return {"document": name, "item": item, "version": version, "amount": amount, "text": text}

    def _messages(self, posting, changes, rows):
        name, at_ms = posting.name
        if self._application.input == "debezium":
            yield from self._change_events(posting, changes)
        elif self._application.input == "documents":
            whole = rows and rows[HEAD] | {"items": [row for item, row in rows.items() if item != HEAD]}
            yield Message("postings", posting.partition, name, json.dumps(whole) if rows else None, at_ms)
        else:
            supplied = {
                self._application.datasource(table): [_images(*change) for change in changes[table]]
                for table in TABLES
            }
            value = json.dumps({"id": f"{name}@{at_ms}", "changes": supplied})
            yield Message("postings", posting.partition, name, value, at_ms)
        if self._application.confirmed:
            yield from self._confirm(posting)

    def _confirm(self, posting):
        """A late one holds its posting for a while, and a failed one until an operator retries it."""
        name, at_ms = posting.name
        status = "failed" if self._random.random() < 0.03 else "ok"
        value = json.dumps({"confirms": f"{name}@{at_ms}", "status": status})
        message = Message("confirmations", posting.partition, name, value)
        if self._random.random() < 0.3:
            self._confirm_later.append(message)
        else:
            yield message

    def _change_events(self, posting, changes):
        """One transaction of the database, as Debezium's PostgreSQL connector tells it."""
        at_ms, number = posting.name[1], next(self._numbers)
        frame = {"status": "BEGIN", "id": f"{number}:1", "ts_ms": at_ms}
        yield Message("ends", 0, None, json.dumps(frame))
        events = [(table, *change) for table in TABLES for change in changes[table]]
        for order, (table, old, new) in enumerate(events, 1):
            key = {field: (new or old)[field] for field in ("document", "item")}
            position = next(self._numbers)
            event = {
                "op": "d" if not new else "u" if old else "c",
                "before": None if new else key,
                "after": new,
                "source": {"ts_ms": at_ms, "schema": self._application.name, "table": table, "lsn": position},
                "transaction": {"id": f"{number}:{position}", "total_order": order},
            }
            yield Message(table, posting.partition, json.dumps(key), json.dumps(event))
            if not new:
                yield Message(table, posting.partition, json.dumps(key), None)
        counts = [
            {"data_collection": f"{self._application.name}.{table}", "event_count": len(changes[table])}
            for table in TABLES
        ]
        end = {"status": "END", "event_count": len(events), "data_collections": counts}
        yield Message("ends", 0, None, json.dumps(frame | end))


def _images(old, new):
    return {side: row for side, row in (("before", old), ("after", new)) if row}


def signed_rows(changes):
    """What the manual says that these pairs of an old and a new row give."""
    for old, new in changes:
        if old:
            yield old | {"_mode": "BEFORE" if new else "REVERSE", "amount": -old["amount"]}
        if new:
            yield new | {"_mode": "AFTER" if old else "NEW"}

"""Debezium's messages, made to order: in the shapes of its PostgreSQL connector, but in any sequence."""

import base64
import itertools
import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from decimal import Decimal

from . import warehouses
from .applications import Application, Datasource
from .kafka import Message

UNAVAILABLE = "__debezium_unavailable_value"
ENDS = "transaction"
KEYS = {"notes": ["id"], "order_lines": ["order", "line"], "audit": ["id"]}
SCALES = {"cost": 2, "price": 3, "amount": 3}
START_MS = 1_700_000_000_000


class Tables(Application):
    """It reads `notes` and `order_lines`, but not `audit`."""

    def __init__(self, transactions=True, routed=False, **settings):
        notes = Datasource("notes", KEYS["notes"], ["count", "cost"])
        lines = Datasource("order_lines", KEYS["order_lines"], ["quantity", "amount"], {"document": "order"})
        settings = {"input": "debezium", "decimals": "base64"} | settings
        super().__init__("tables", [notes, lines], partitions=0, **settings)
        self.transactions = transactions
        self._schema = "" if routed else "public."

    def configuration(self, topic):
        configuration = super().configuration(topic)
        for name, datasource in configuration["datasources"].items():
            datasource["topic"] = f"{topic}.{self._schema}{name}"
        return configuration | ({"transaction_topic": f"{topic}.{ENDS}"} if self.transactions else {})


@dataclass
class Event:
    table: str  # or ENDS
    key: dict | None
    value: dict | None
    headers: dict = field(default_factory=dict)

    def message(self):
        headers = [(name, _to_json(value)) for name, value in self.headers.items()]
        return Message(self.key and _to_json(self.key), self.value and _to_json(self.value), headers)


def _to_json(value):
    return json.dumps(value, separators=(",", ":")).encode()


def _written(row):
    def write(name, value):
        if name not in SCALES or not isinstance(value, Decimal):
            return value
        unscaled = int(value.scaleb(SCALES[name]))
        return base64.b64encode(unscaled.to_bytes(unscaled.bit_length() // 8 + 1, signed=True)).decode()

    return row and {name: write(name, value) for name, value in row.items()}


def note_row(number, count=1, **columns):
    return {"id": number, "text": "", "count": count, "cost": None, "tone": "CALM"} | columns


def line_row(order, line, quantity=1, **columns):
    row = {"order": order, "line": line, "product": "p", "label": None, "price": Decimal("1.5")}
    return row | {"quantity": quantity, "amount": quantity * Decimal("1.5")} | columns


class Database:
    """Each change gives its events, as under the default replica identity. A `text` is kept out of line."""

    def __init__(self):
        self.tables = defaultdict(dict)
        self.now_ms = START_MS
        self._positions = itertools.count(1000, 8)
        self._ids = itertools.count(700)

    def _event(self, table, op, before=None, after=None, headers=None):
        key = {name: (after or before)[name] for name in KEYS[table]} if after or before else None
        source = {"ts_ms": self.now_ms, "schema": "public", "table": table, "lsn": next(self._positions)}
        value = {"before": before, "after": _written(after), "source": source, "op": op, "transaction": None}
        return Event(table, key, value, headers or {})

    def _key(self, table, row):
        return tuple(row[name] for name in KEYS[table])

    def insert(self, table, row):
        self.tables[table][self._key(table, row)] = row
        return [self._event(table, "c", after=row)]

    def snapshot(self, table, *key):
        return [self._event(table, "r", after=self.tables[table][key])]

    def update(self, table, *key, **columns):
        old = self.tables[table].pop(key)
        row = old | columns
        self.tables[table][self._key(table, row)] = row
        sent = row | ({"text": UNAVAILABLE} if old.get("text") and "text" not in columns else {})
        if self._key(table, row) == key:
            return [self._event(table, "u", after=sent)]
        old_key, new_key = ({name: image[name] for name in KEYS[table]} for image in (old, row))
        deletion = self._deletion(table, old, {"__debezium.newkey": new_key})
        creation = self._event(table, "c", after=sent, headers={"__debezium.oldkey": old_key})
        creation.value["source"] = deletion[0].value["source"]
        return [*deletion, creation]

    def delete(self, table, *key):
        return self._deletion(table, self.tables[table].pop(key))

    def _deletion(self, table, row, headers=None):
        before = {name: value if name in KEYS[table] else None for name, value in row.items()}
        event = self._event(table, "d", before, headers=headers)
        return [event, replace(event, value=None)]

    def truncate(self, table):
        self.tables[table].clear()
        return [self._event(table, "t")]

    def commit(self, *changes):
        """The changes' events as one transaction, between its BEGIN and END."""
        self.now_ms += 1
        return self.numbered(next(self._ids), [event for change in changes for event in change])

    def numbered(self, number, events):
        """A connector that restarts within a transaction may number the rest of it from 1."""
        counts, placed = Counter(), []
        for event in events:
            value = event.value
            if value:
                counts[event.table] += 1
                source = value["source"] | {"ts_ms": self.now_ms}
                place = {"id": f"{number}:{source['lsn']}", "total_order": counts.total()}
                value = value | {"source": source, "transaction": place}
            placed.append(replace(event, value=value))
        tables = [{"data_collection": f"public.{name}", "event_count": n} for name, n in counts.items()]
        begin = {"status": "BEGIN", "id": f"{number}:1", "event_count": None, "ts_ms": self.now_ms}
        end = {
            "status": "END",
            "id": f"{number}:2",
            "event_count": counts.total(),
            "data_collections": tables,
        }
        return [Event(ENDS, None, begin), *placed, Event(ENDS, None, begin | end)]


class Feed:
    """The topics of a site's Tables."""

    def __init__(self, site, partitions=1):
        self.site = site
        for table in ["notes", "order_lines", ENDS]:
            site.kafka.create_topic(self.topic(table), 1 if table == ENDS else partitions)

    def topic(self, table):
        if table == ENDS:
            return f"{self.site.posting_topic()}.{ENDS}"
        return self.site.datasource_topic(table)

    def send(self, *parts):
        events = [event for part in parts for event in part]
        for table in ["notes", "order_lines", ENDS]:
            if messages := [event.message() for event in events if event.table == table]:
                self.site.kafka.produce(self.topic(table), messages)

    def run(self, *parts):
        self.send(*parts)
        return self.site.run()

    def table(self, name):
        return warehouses.overwritten(self.site.rows(name), self.site.datasource(name))

    def held(self):
        return self.site.ask("held", "list", "tables")["held"]

    def assert_equals(self, database):
        for name in ["notes", "order_lines"]:
            datasource, table = self.site.datasource(name), database.tables[name]
            rows = self.site.rows(name)
            assert warehouses.overwritten(rows, datasource) == table
            sums = [
                warehouses.summed([row | {"cost": row.get("cost") or 0} for row in side], datasource)
                for side in (rows, table.values())
            ]
            assert sums[0] == sums[1]

"""A table of order lines in PostgreSQL or SQLite, and the check that a warehouse equals it."""

import contextlib
import sqlite3
from decimal import Decimal

from . import warehouses
from .applications import plain_lines

POSTGRES_LINES = """
CREATE SEQUENCE revisions;
CREATE TABLE lines (
    "order" text, line int, product text NOT NULL DEFAULT 'valve', label text,
    price numeric DEFAULT 1.5, quantity bigint DEFAULT 1, amount numeric DEFAULT 0,
    changed_at timestamptz DEFAULT now(), day date DEFAULT current_date,
    revision int DEFAULT nextval('revisions'), PRIMARY KEY ("order", line));
CREATE TABLE changes (number serial PRIMARY KEY, "order" text, line int);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF tg_op <> 'INSERT' THEN INSERT INTO changes ("order", line) VALUES (old."order", old.line); END IF;
    IF tg_op <> 'DELETE' THEN INSERT INTO changes ("order", line) VALUES (new."order", new.line); END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER noted AFTER INSERT OR UPDATE OR DELETE ON lines FOR EACH ROW EXECUTE FUNCTION note();
"""
SQLITE_LINES = """
CREATE TABLE lines (
    "order" TEXT, line INTEGER, product TEXT DEFAULT 'valve', label TEXT,
    price TEXT DEFAULT '1.5', quantity INTEGER DEFAULT 1, amount TEXT DEFAULT '0',
    changed_at TEXT DEFAULT CURRENT_TIMESTAMP, day DATE DEFAULT CURRENT_DATE,
    revision INTEGER DEFAULT 1, PRIMARY KEY ("order", line));
CREATE TABLE changes (number INTEGER PRIMARY KEY AUTOINCREMENT, "order" TEXT, line INTEGER);
CREATE TRIGGER added AFTER INSERT ON lines BEGIN
    INSERT INTO changes ("order", line) VALUES (new."order", new.line); END;
CREATE TRIGGER removed AFTER DELETE ON lines BEGIN
    INSERT INTO changes ("order", line) VALUES (old."order", old.line); END;
CREATE TRIGGER changed AFTER UPDATE ON lines BEGIN
    INSERT INTO changes ("order", line) VALUES (old."order", old.line), (new."order", new.line); END;
"""
DELTAS = {
    "timestamp": {"field": "changed_at"},
    "day": {"field": "day"},
    "counter": {"field": "revision"},
    "change_pointers": {"field": "number", "pointers": "SELECT * FROM changes"},
    "full": {},
}


class Sqlite:
    """With the part of postgres.Database that tests of extractors use."""

    def __init__(self, path):
        self.path = path

    def odbc(self):
        return {"connection": f"Driver=SQLite3;Database={self.path}"}

    def execute(self, script):
        with contextlib.closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(script)

    def rows(self, query):
        with contextlib.closing(sqlite3.connect(self.path)) as connection:
            connection.row_factory = sqlite3.Row
            return [dict(row) for row in connection.execute(query)]


def extracted_lines(database, delta, application=None, **keys):
    extractor = {"query": "SELECT * FROM lines; ", "delta": delta} | DELTAS[delta] | keys
    return plain_lines(**{"database": database.odbc(), "extract": extractor} | (application or {}))


def add_lines(database, *orders, **columns):
    """Line 1 of each order. `columns` are SQL."""
    rows = ", ".join(f"({', '.join([repr(order), '1', *map(str, columns.values())])})" for order in orders)
    database.execute(f"""INSERT INTO lines ({", ".join(['"order"', "line", *columns])}) VALUES {rows};""")


def assert_warehouse_is(site, state):
    """After a run, for one that sums and one that overwrites. Returns the delta rows."""
    site.run()
    rows, datasource = site.rows("order_lines"), site.datasource("order_lines")
    assert warehouses.overwritten(rows, datasource) == warehouses.overwritten(state, datasource)
    assert warehouses.summed(rows, datasource) == warehouses.summed(state, datasource)
    return rows


def assert_warehouse_equals(site, database):
    table = database.rows('SELECT "order", line, product, label, price, quantity, amount FROM lines')
    return assert_warehouse_is(
        site, [row | {"price": Decimal(row["price"]), "amount": Decimal(row["amount"])} for row in table]
    )

"""The SQL that makes a datasource's tables and books its rows. Only names go into it, never values."""

from dataclasses import dataclass
from typing import Any

IDENTIFIER_BYTES_MAX = 63

# Any other type stays text. That includes times in nanoseconds, which PostgreSQL would round.
SQL_TYPES = {
    "boolean": "boolean",
    "int": "integer",
    "long": "bigint",
    "float": "real",
    "double": "double precision",
    "decimal": "numeric({precision}, {scale})",
    "bytes": "bytea",
    "fixed": "bytea",
    "uuid": "uuid",
    "date": "date",
    "time-millis": "time",
    "time-micros": "time",
    "timestamp-millis": "timestamptz",
    "timestamp-micros": "timestamptz",
    "local-timestamp-millis": "timestamp",
    "local-timestamp-micros": "timestamp",
    "duration": "interval",
}
ORDER_TYPES = {"_lane": "integer", "_luw": "bigint", "_row": "bigint"}


class LoadError(Exception):
    """Its text is for the operator."""


def quoted(name: str) -> str:
    if len(name.encode()) > IDENTIFIER_BYTES_MAX:
        raise LoadError(f"PostgreSQL would cut the name {name} at {IDENTIFIER_BYTES_MAX} bytes; shorten it")
    return '"' + name.replace('"', '""') + '"'


def escaped(csv: bytes) -> bytes:
    r"""COPY refuses a NUL, and psql ends it at a line `\.` even within quotes. Column.value undoes this."""
    return csv.replace(b"\\", rb"\134").replace(b"\0", rb"\000")


@dataclass(frozen=True)
class Column:
    name: str  # quoted
    type: str
    nullable: bool

    @classmethod
    def of(cls, field: dict[str, Any]) -> "Column":
        return cls(
            quoted(field["name"]), SQL_TYPES.get(field["type"], "text").format_map(field), field["nullable"]
        )

    def definition(self) -> str:
        return f"{self.name} {self.type}{'' if self.nullable else ' NOT NULL'}"

    def value(self) -> str:
        """Its value, from the text that COPY took. In that, a character stands for each byte of a bytea."""
        if self.type == "text":
            return rf"replace(replace({self.name}, '\000', U&'\FFFD'), '\134', '\')"
        if self.type == "bytea":
            octal = f"encode(convert_to({self.name}, 'LATIN1'), 'escape')"
            return rf"decode(replace({octal}, '\\', '\'), 'escape')"
        return f"{self.name}::{self.type}"


def names(columns: list[Column]) -> str:
    return ", ".join(column.name for column in columns)


def matches(columns: list[Column]) -> str:
    """Of the rows `booked` and `delta`. Only `=` can use an index, so it is used wherever it is right."""
    return " AND ".join(
        f"booked.{c.name} {'IS NOT DISTINCT FROM' if c.nullable else '='} delta.{c.name}" for c in columns
    )


class Tables:
    """Of one datasource, as `deltaq describe` gives it."""

    def __init__(self, datasource: dict[str, Any]) -> None:
        columns = {field["name"]: Column.of(field) for field in datasource["fields"]}
        self.datasource: str = datasource["name"]
        self._state = quoted(f"{self.datasource}_state")
        self._sums = quoted(f"{self.datasource}_sums")
        self._columns = list(columns.values())
        self._key = [columns[name] for name in datasource["key"]]
        self._group = [columns[name] for name in datasource["balance_by"]] or self._key
        summable = datasource["key_figures"] if datasource["images"] == "both" else []
        self._figures = [columns[name] for name in summable]

    def create(self) -> str:
        state = create_table(self._state, self._columns, self._key)
        figures = [Column(figure.name, "numeric", nullable=False) for figure in self._figures]
        return state + (create_table(self._sums, self._group + figures, self._group) if figures else "")

    def copy(self, header: list[str]) -> str:
        """The rows must follow, escaped, and then the line that ends them."""
        columns = ", ".join(f"{quoted(name)} {ORDER_TYPES.get(name, 'text')}" for name in header)
        values = ", ".join(f"{column.value()} AS {column.name}" for column in self._columns)
        return f"""
            CREATE TEMPORARY TABLE deltaq_copy ({columns});
            CREATE TEMPORARY VIEW deltaq_rows AS SELECT {values}, _mode, _lane, _luw, _row FROM deltaq_copy;
            COPY deltaq_copy FROM STDIN (FORMAT csv, HEADER match);\n"""

    def book(self) -> str:
        return f"""
            ANALYZE deltaq_copy;
            {self._overwrite()}
            {self._add_up() if self._figures else ""}
            DROP VIEW deltaq_rows;
            DROP TABLE deltaq_copy;\n"""

    def _overwrite(self) -> str:
        """Applying a key's rows in order leaves what its last one says."""
        key, columns = names(self._key), names(self._columns)
        return f"""
            DELETE FROM {self._state} AS booked USING deltaq_rows AS delta WHERE {matches(self._key)};
            INSERT INTO {self._state} ({columns})
            SELECT {columns} FROM (
                SELECT DISTINCT ON ({key}) * FROM deltaq_rows WHERE _mode <> 'BEFORE'
                ORDER BY {key}, _lane DESC, _luw DESC, _row DESC
            ) AS newest WHERE _mode NOT IN ('REVERSE', 'DELETE');"""

    def _add_up(self) -> str:
        """A float is summed by way of its text, so that a before image takes back exactly what was added."""
        group, figures = names(self._group), [figure.name for figure in self._figures]
        sums = ", ".join(f"coalesce(sum({name}::text::numeric), 0)" for name in figures)
        additions = ", ".join(f"{name} = booked.{name} + excluded.{name}" for name in figures)
        all_zero = " AND ".join(f"booked.{name} = 0" for name in figures)
        return f"""
            INSERT INTO {self._sums} AS booked ({group}, {names(self._figures)})
            SELECT {group}, {sums} FROM deltaq_rows GROUP BY {group}
            ON CONFLICT ({group}) DO UPDATE SET {additions};
            DELETE FROM {self._sums} AS booked USING deltaq_rows AS delta
            WHERE {matches(self._group)} AND {all_zero};"""


def create_table(table: str, columns: list[Column], key: list[Column]) -> str:
    definitions = ", ".join(column.definition() for column in columns)
    return f"CREATE TABLE {table} ({definitions}, UNIQUE NULLS NOT DISTINCT ({names(key)}));\n"

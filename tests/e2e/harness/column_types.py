"""A table with a column of every PostgreSQL type that fits a flat row."""

import re
from dataclasses import dataclass


@dataclass
class Column:
    sql: str
    avro: str | dict
    values: list  # as text: an ordinary one, and an odd one
    as_loaded: str = "{}"  # gives, in the source, what the warehouse must hold


def _text(sql, *values, as_loaded="{}"):
    return Column(sql, "string", values, as_loaded)


def _decimal(sql, precision, scale, *values):
    avro = {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}
    return Column(sql, avro, values, "{}::numeric")


def _logical(sql, name, form, *values, as_loaded="{}"):
    return Column(sql, {"type": form, "logicalType": name}, values, as_loaded)


_COLOUR = {"type": "enum", "name": "Colour", "symbols": ["BLUE", "GREEN", "RED"]}
_DURATION = {"type": "fixed", "name": "Span", "size": 12, "logicalType": "duration"}
# Debezium counts a month as a twelfth of 365.25 days.
_MICROSECONDS = "(extract(epoch FROM {0}) + extract(month FROM {0}) * 0.4375 * 86400) * 1000000"

_COLUMNS = [
    Column("boolean", "boolean", ["true", "false"]),
    Column("bit(1)", "boolean", ["1", "0"], "{} = '1'"),
    Column("bit(12)", "long", ["101000000011", "000000000000"], "{}::bigint"),
    _text("bit(10)", "0000000011", "1000000000"),
    Column("varbit(20)", "long", ["10011", "1" * 20], "lpad({}::text, 64, '0')::bit(64)::bigint"),
    Column("smallint", "int", ["7", "-32768"]),
    Column("integer", "int", ["7", "2147483647"]),
    Column("integer DEFAULT 7", "int", ["8", "0"]),
    Column("bigint", "long", ["9007199254740993", "-9223372036854775808"]),
    Column("oid", "long", ["1", "4294967295"], "{}::bigint"),
    Column("real", "float", ["0.1", "NaN"]),
    Column("double precision", "double", ["1.7976931348623157e308", "-Infinity"]),
    _decimal("numeric(19, 4)", 19, 4, "123.4567", "-999999999999999.9999"),
    _decimal("numeric(38, 0)", 38, 0, "-1", "9" * 38),
    _decimal("numeric", 38, 6, "12345.678901", "1e30"),
    _decimal("money", 19, 2, "-12.34", "92233720368547758.07"),
    _decimal("price", 10, 2, "9.99", "0"),
    _text("char(5)", "ab", ""),
    _text("varchar(20)", "ü漢🙂", ""),
    _text("text", 'two\n"lines"\\', "NULL"),
    _text("citext", "MiXed", "É"),
    Column("bytea", "bytes", ["\\x00ff10", ""]),
    _text("json", '{"a":  1.10}', "null", as_loaded="{}::text"),
    _text("jsonb", '{"a": [1, null]}', '"text"', as_loaded="{}::text"),
    _text("xml", "<a>b</a>", "text"),
    _logical("uuid", "uuid", "string", "0f8fad5b-d9cb-469f-a165-70867728950e", "0" * 32),
    Column("colour", _COLOUR, ["GREEN", "RED"]),
    _logical("date", "date", "int", "2024-02-29", "0001-01-01"),
    _logical("time(3)", "time-millis", "int", "08:26:00.123", "23:59:59.999"),
    _logical("time", "time-micros", "long", "08:26:00.123456", "00:00"),
    _logical(
        "timetz",
        "time-micros",
        "long",
        "08:26:00.123456+02",
        "00:30+02",
        as_loaded="({} AT TIME ZONE 'UTC')::time",
    ),
    _logical(
        "timestamp(3)", "local-timestamp-millis", "long", "2024-02-29 08:26:00.123", "9999-12-31 23:59:59.999"
    ),
    _logical(
        "timestamp", "local-timestamp-micros", "long", "2024-02-29 08:26:00.123456", "1754-08-30 22:43:41.129"
    ),
    _logical(
        "timestamptz",
        "timestamp-micros",
        "long",
        "2024-02-29 08:26:00.123456+02",
        "1969-12-31 23:59:59.999999Z",
    ),
    Column("interval", "long", ["1 year 2 months 3 days 04:05:06.78", "-00:00:00.000001"], _MICROSECONDS),
    Column("interval", _DURATION, ["3 days 04:05:06.78", "0"]),
    _text("inet", "192.0.2.1/24", "2001:db8::1"),
    _text("cidr", "192.0.2.0/24", "2001:db8::/32"),
    _text("macaddr", "08:00:2b:01:02:03", "00:00:00:00:00:00"),
    _text("macaddr8", "08:00:2b:01:02:03:04:05", "08:00:2b:01:02:03"),
    _text("int4range", "[1,5)", "empty"),
    _text("int8range", "[1,9007199254740993)", "(,)"),
    _text("numrange", "[1.5,2.5]", "empty"),
    _text("daterange", "[2024-01-01,2024-02-01)", "empty"),
    _text("tsrange", "[2024-01-01,2024-02-01)", "empty"),
    _text("tstzrange", "(,)", "empty"),
    _text("ltree", "a.b.c", ""),
    _text("hstore", "a=>1", "b=>NULL", as_loaded="replace(hstore_to_json({})::text, ' ', '')"),
    _text("integer[]", "{1,NULL}", "{}", as_loaded="to_json({})::text"),
    _text("text[]", '{"a \\"b\\"",ü}', '{""}', as_loaded="to_json({})::text"),
    _text("uuid[]", "{0f8fad5b-d9cb-469f-a165-70867728950e}", "{}", as_loaded="to_json({})::text"),
    _text("tsvector", "fat cat", ""),
]
_NAMED = {f"{re.match('[a-z]+', column.sql)[0]}_{n}": column for n, column in enumerate(_COLUMNS)}

FIELDS = {"id": "int"} | {name: ["null", column.avro] for name, column in _NAMED.items()}
CREATE = f"""
    CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE EXTENSION ltree;
    CREATE TYPE colour AS ENUM ('RED', 'GREEN', 'BLUE');
    CREATE DOMAIN price AS numeric(10, 2);
    CREATE TABLE kinds (id int PRIMARY KEY, {", ".join(f"{name} {c.sql}" for name, c in _NAMED.items())});
"""
AS_LOADED = f"SELECT id, {', '.join(f'{c.as_loaded.format(n)} AS {n}' for n, c in _NAMED.items())} FROM kinds"

# Values that are TOASTed, made from a `noise` of text that does not compress.
_LARGE = {
    "text": "noise",
    "citext": "noise",
    "bytea": "noise::bytea",
    "json": "to_json(noise)",
    "jsonb": "to_jsonb(noise)",
    "xml": "noise::xml",
    "hstore": "hstore('a', noise)",
    "text[]": "ARRAY[noise]",
    "integer[]": "ARRAY(SELECT hashint4(n) FROM generate_series(1, 1000) n)",
    "uuid[]": "ARRAY(SELECT md5(n::text)::uuid FROM generate_series(1, 300) n)",
    "ltree": "text2ltree(regexp_replace(noise, '(.{32})(?=.)', '\\1.', 'g'))",
    "tsvector": "regexp_replace(noise, '(.{32})', '\\1 ', 'g')::tsvector",
}


def toast(row):
    """Enlarges the row's values, and then changes it again, which the connector sends without them."""
    values = ", ".join(f"{name} = {_LARGE[c.sql]}" for name, c in _NAMED.items() if c.sql in _LARGE)
    noise = "SELECT string_agg(md5(n::text), '') AS noise FROM generate_series(1, 200) n"
    return f"""
        UPDATE kinds SET {values} FROM ({noise}) made WHERE id = {row};
        UPDATE kinds SET boolean_0 = NOT boolean_0 WHERE id = {row};
    """


def insert(first_id):
    """Three rows: of ordinary values, of odd ones, and of nulls."""
    rows = zip(*([f"$${value}$$" for value in column.values] + ["NULL"] for column in _COLUMNS), strict=True)
    return "".join(
        f"INSERT INTO kinds VALUES ({n}, {', '.join(row)});" for n, row in enumerate(rows, first_id)
    )

"""Rows from PostgreSQL: `extract` and `setup load --query`, against psql's \\copy of the same query."""

import importlib
import json
import os
import statistics
import subprocess
import sys
import types
import uuid

from harness import BUILD, ROOT, Measured, deltaq, expect, judge, spread

from bridge import PEAK_MIB_MAX

RATIO_MAX = 3
QUERY = "SELECT * FROM items"
TABLE = """
CREATE TABLE items AS SELECT
    n::bigint AS id, 'C' || n % 5000 AS customer, 'M' || n % 40000 AS product,
    'Description of product ' || n % 40000 AS description, n % 50 AS quantity,
    (n % 9000 / 100.0)::numeric(11, 2) AS price, (n % 50 * (n % 9000) / 100.0)::numeric(15, 2) AS amount,
    date '2020-01-01' + n % 300 AS day, timestamptz '2020-01-01' + n * interval '1.001 s' AS changed_at
FROM generate_series(1, {rows}) n;
CREATE INDEX ON items (changed_at);
"""
TYPES = {
    "id": "long",
    "customer": "string",
    "product": "string",
    "description": "string",
    "quantity": "int",
    "price": {"type": "bytes", "logicalType": "decimal", "precision": 11, "scale": 2},
    "amount": {"type": "bytes", "logicalType": "decimal", "precision": 15, "scale": 2},
    "day": {"type": "int", "logicalType": "date"},
    "changed_at": {"type": "long", "logicalType": "timestamp-micros"},
}
CONFIG = """\
name: {name}
kafka:
  bootstrap.servers: {broker}
database: {database}
applications:
  bench:
    topic: {name}.postings
    input: documents
    extract: {{query: {query}, delta: timestamp, field: changed_at}}
    datasources:
      item: {{schema: extracted.avsc, key: [id], key_figures: [quantity, amount]}}
"""


def measure(bench, *command):
    """Its use of the machine, and what it printed last."""
    os.sync()
    with Measured(command, bench.folder / "extract.log") as process:
        return process.finish(), process.log.read_text().splitlines()[-1]


def measure_deltaq(bench, config, counts, *arguments):
    usage, summary = measure(bench, BUILD / "deltaq", "-c", config, *arguments, "--json")
    expect(" ".join(arguments), {name: json.loads(summary)[name] for name in counts}, counts)
    return usage


def one_round(bench, database, rows, compares):
    name = f"bench-{uuid.uuid4().hex[:8]}"
    config = bench.folder / f"{name}.yaml"
    config.write_text(
        CONFIG.format(name=name, broker=bench.broker, database=json.dumps(database.odbc()), query=QUERY)
    )
    bench.create_topic(f"{name}.postings")
    try:
        measure_deltaq(bench, config, {}, "topics", "--create")
        deltaq(config, "setup", "begin", "bench")
        copy, printed = measure(bench, "psql", "-Xc", f"\\copy ({QUERY}) TO '{bench.folder}/items.csv' CSV")
        expect("psql", printed, f"COPY {rows}")
        usages = {
            "psql": copy,
            "extract": measure_deltaq(bench, config, {"postings": rows}, "extract", "bench"),
            "setup load": measure_deltaq(
                bench, config, {"rows": rows}, "setup", "load", "item", "--query", QUERY
            ),
        }
        if bench.end_offset(f"{name}.postings") <= rows:
            raise SystemExit("the posting topic lacks postings")
        if compares:
            same = {"rows": rows, "postings": 0}
            usages["comparison"] = measure_deltaq(bench, config, same, "extract", "bench", "--compare")
        return usages
    finally:
        bench.delete_topics(name)


def private_postgres():
    """The tests' server. Their package has this folder's name for its own, so it is loaded under another."""
    package = sys.modules["e2e"] = types.ModuleType("e2e")
    package.__path__ = [str(ROOT / "tests/e2e/harness")]
    return importlib.import_module("e2e.postgres").postgres()


def run(bench):
    rows, rounds = bench.options.rows or 5_000_000, bench.options.rounds or 3
    print(f"\nextract: {rows:,} rows of {len(TYPES)} columns from PostgreSQL, {rounds} rounds")
    fields = [{"name": name, "type": type_} for name, type_ in TYPES.items()]
    (bench.folder / "extracted.avsc").write_text(
        json.dumps({"type": "record", "name": "Item", "fields": fields})
    )
    with private_postgres() as database:
        os.environ.update(database.environment)
        subprocess.run(["psql", "-Xq", "-c", TABLE.format(rows=rows), "-c", "VACUUM ANALYZE"], check=True)
        results = [one_round(bench, database, rows, number == rounds - 1) for number in range(rounds)]
    met = []
    for what in results[-1]:
        usages = [result[what] for result in results if what in result]
        seconds, cpu = (
            spread([usage.wall_s for usage in usages], 1),
            spread([usage.cpu_s for usage in usages], 1),
        )
        print(f"{what}: {seconds} s, {cpu} s of CPU")
        if what in ("extract", "setup load"):
            ratios = [result[what].wall_s / result["psql"].wall_s for result in results]
            met.append(
                judge(f"time against psql's, {spread(ratios, 2)}", statistics.median(ratios), RATIO_MAX)
            )
        if what != "psql":
            met.append(judge("peak, MiB", max(usage.peak_mib for usage in usages), PEAK_MIB_MAX))
    return all(met)

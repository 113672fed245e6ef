"""The delay of a posting in `direct`, beside a plain transactional copy; and the cost of idling."""

import json
import os
import statistics
import subprocess
import time
import uuid
from pathlib import Path

from harness import BUILD, TIMEOUT_S, Measured, deltaq, judge, spread

RATE, WARM_UP_S, MEASURED_S, IDLE_S = 5000, 4, 10, 20
RATIO_MAX, IDLE_PERCENT_MAX = 2, 1

CONFIG = """\
name: {name}
kafka:
  bootstrap.servers: {broker}
store: {name}.store
applications:
  bench:
    topic: {name}.postings
    update_mode: direct
    datasources:
      entry: {{schema: entry.avsc, key: [id], key_figures: [count]}}
"""
SCHEMA = {"type": "record", "name": "Entry", "fields": [{"name": n, "type": "long"} for n in ("id", "count")]}


def delays_ms(bench, name, output):
    """The median and the 99th percentile."""
    command = [
        BUILD / "bench_latency",
        bench.broker,
        f"{name}.postings",
        output,
        *map(str, (RATE, WARM_UP_S, MEASURED_S)),
    ]
    return [int(word) / 1000 for word in subprocess.check_output(command, timeout=TIMEOUT_S).split()]


def copy(bench, name):
    bench.create_topic(f"{name}.copy")
    count = str(RATE * (WARM_UP_S + MEASURED_S))
    command = [BUILD / "bench_copy", bench.broker, f"{name}.postings", f"{name}.copy", count, "eager"]
    with Measured(command, bench.folder / f"{name}.log"):
        return delays_ms(bench, name, f"{name}.copy")


def cpu_s(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def bridge(bench, name, idle_s=0):
    (bench.folder / "entry.avsc").write_text(json.dumps(SCHEMA))
    config = bench.folder / f"{name}.yaml"
    config.write_text(CONFIG.format(name=name, broker=bench.broker))
    with Measured([BUILD / "deltaq", "-c", config, "serve"], bench.folder / f"{name}.log") as serve:
        deltaq(config, "run", "bench")
        if not idle_s:
            return delays_ms(bench, name, f"{name}.delta.entry")
        before = cpu_s(serve.process.pid)
        time.sleep(idle_s)
        return (cpu_s(serve.process.pid) - before) / idle_s * 100


def measure(bench, program, *arguments):
    name = f"bench-{uuid.uuid4().hex[:8]}"
    bench.create_topic(f"{name}.postings")
    try:
        return program(bench, name, *arguments)
    finally:
        bench.delete_topics(name)


def run(bench):
    rounds = bench.options.rounds or 3
    print(f"\ndirect: {RATE:,} postings a second for {MEASURED_S} s; median (range) of {rounds} rounds")
    pairs = [(measure(bench, copy), measure(bench, bridge)) for _ in range(rounds)]
    print(f"  {'':8}{'median, ms':24}99th percentile, ms")
    for name, results in zip(("copy", "deltaq"), zip(*pairs, strict=True), strict=True):
        print(f"  {name:8}{spread([r[0] for r in results], 1):24}{spread([r[1] for r in results], 1)}")
    quick = judge(
        "median ratio of 99th percentiles", statistics.median(b[1] / c[1] for c, b in pairs), RATIO_MAX
    )
    quiet = judge("idle, % of a core", measure(bench, bridge, IDLE_S), IDLE_PERCENT_MAX)
    return quick and quiet

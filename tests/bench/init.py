"""Folds a setup and later changes into an init, beside a plain consumer of the same topics."""

import math
import statistics
import uuid

import export
from harness import BUILD, Measured, deltaq, elsewhere, expect, judge, profiled, spread
from workload import Workload

from bridge import PEAK_MIB_MAX, configure

WALL_RATIO_MAX = 3
# Of the time a row takes, from a tenth of the size to the whole.
GROWTH_MAX = 1.25
ROWS = 20_000_000
ROWS_PER_CHANGE = 10
ROUNDS = 3


class Stock:
    """A bridge with a finished setup, and changes that were published after it."""

    def __init__(self, bench, rows):
        self.bench = bench
        self.name = f"bench-{uuid.uuid4().hex[:8]}"
        self.documents = math.ceil(rows / export.ROWS_PER_DOCUMENT)
        self.rows = self.documents * export.ROWS_PER_DOCUMENT
        self.postings = math.ceil(rows / ROWS_PER_CHANGE / export.CHANGES_PER_POSTING)
        self.topic = f"{self.name}.postings"
        self.config = configure(bench, self.name, Workload("avro", self.postings), self.topic)
        self.setup_topic = f"{self.name}.setup.item"
        self.setup_offset = None  # of the finished generation, which follows the load
        self.file_bytes = None

    def command(self, *arguments):
        return [BUILD / "deltaq", "-c", self.config, *arguments]

    def fill(self):
        self.bench.create_topic(self.topic)
        deltaq(self.config, "topics", "--create")
        with Measured(self.command("serve"), self.bench.folder / f"{self.name}.log") as serve:
            deltaq(self.config, "run", "bench")
            deltaq(self.config, "setup", "begin", "bench")
            status = elsewhere(export.load, self.command("setup", "load", "item", "-"), self.documents)
            expect("the load's exit status", status, 0)
            self.setup_offset = self.bench.end_offset(self.setup_topic)
            deltaq(self.config, "setup", "finish", "bench")
            schema = deltaq(self.config, "schema", "posting", "bench")
            elsewhere(export.change, self.bench.broker, self.topic, schema, self.documents, self.postings)
            event = deltaq(self.config, "run", "bench")
            expect("postings published, rejected", (event["postings"], event["rejected"]), (self.postings, 0))
            serve.process.terminate()
            serve.finish()

    def read(self):
        log = self.bench.folder / "read.log"
        topics = [self.setup_topic, str(self.setup_offset), f"{self.name}.delta.item"]
        with Measured([BUILD / "bench_read", self.bench.broker, *topics], log) as consumer:
            usage = consumer.finish()
        rows = int(log.read_text().splitlines()[-1].split()[0])
        expect("rows read", rows, self.rows + self.postings * export.DELTA_ROWS_PER_POSTING)
        return usage

    def init(self, ending, perf=None):
        path = self.bench.folder / f"init.{ending}"
        request = ["request", "item", "--destination", uuid.uuid4().hex, "--mode", "init", "--out", path]
        with (
            Measured(self.command(*request), self.bench.folder / "init.log") as process,
            profiled(process.process.pid, perf),
        ):
            usage = process.finish()
        wanted = (self.rows + self.postings, self.postings)
        expect(f"rows and amended rows in {path.name}", elsewhere(export.census, path), wanted)
        self.file_bytes = path.stat().st_size
        path.unlink()
        return usage

    def write(self):
        """The least that the disk takes for the last init's file."""
        path, blocks = self.bench.folder / "zeros", math.ceil(self.file_bytes / (4 << 20))
        command = [
            "dd",
            "if=/dev/zero",
            f"of={path}",
            "bs=4M",
            f"count={blocks}",
            "oflag=direct",
            "conv=fsync",
        ]
        with Measured(command, self.bench.folder / "dd.log") as process:
            usage = process.finish()
        path.unlink()
        return usage


def measure(bench, rows):
    """The usages of each program, by round. JSON Lines, which has no target of time, has only one."""
    stock, rounds = Stock(bench, rows), bench.options.rounds or ROUNDS
    changes = stock.postings * export.CHANGES_PER_POSTING
    print(f"\ninit: {stock.rows:,} rows and {changes:,} changes; median (range) of {rounds} rounds")
    try:
        stock.fill()
        # In turns, so that a drift in the machine's speed meets both alike.
        turns = [(stock.read(), stock.init("avro", bench.options.perf), stock.write()) for _ in range(rounds)]
        reads, inits, writes = zip(*turns, strict=True)
        usages = {"consumer": reads, "disk": writes, "Avro": inits, "JSON Lines": [stock.init("jsonl")]}
    finally:
        if not bench.options.keep:
            bench.delete_topics(stock.name)
    report(usages, stock.rows)
    return usages


def wall_s(usages):
    return statistics.median(usage.wall_s for usage in usages)


def report(programs, rows):
    print(f"  {'':12}{'CPU, µs a row':22}{'wall, s':22}{'ratio':8}peak, MiB")
    for name, usages in programs.items():
        cpu = spread([usage.cpu_s / rows * 1e6 for usage in usages], 2)
        wall = spread([usage.wall_s for usage in usages], 1)
        ratio = wall_s(usages) / wall_s(programs["consumer"])
        print(f"  {name:12}{cpu:22}{wall:22}{ratio:<8.2f}{spread([usage.peak_mib for usage in usages], 0)}")


def run(bench):
    rows = bench.options.rows or ROWS
    tenth, whole = measure(bench, math.ceil(rows / 10)), measure(bench, rows)
    ratio = wall_s(whole["Avro"]) / wall_s(whole["consumer"])
    growth = wall_s(whole["Avro"]) / wall_s(tenth["Avro"]) / 10
    peak = max(usage.peak_mib for usage in (*whole["Avro"], *whole["JSON Lines"]))
    fast = judge("ratio of median wall times, Avro", ratio, WALL_RATIO_MAX)
    linear = judge("time a row, against that at a tenth of the size", growth, GROWTH_MAX)
    small = judge("highest peak, MiB", peak, PEAK_MIB_MAX)
    return fast and linear and small

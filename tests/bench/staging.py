"""Stages every posting and then publishes them in one run, beside a plain transactional copy."""

import math
import multiprocessing
import shutil
import statistics
import uuid
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import workload
from harness import BUILD, Measured, deltaq, expect, judge, profiled, spread, wait_until

CPU_RATIO_MAX = {"avro": 1.5, "json": 2.5}
PEAK_MIB_MAX = 256
ROUNDS = 3
COPY_TRANSACTION_MESSAGES = 10_000

CONFIG = """\
name: {name}
kafka:
  bootstrap.servers: {broker}
store: {name}.store
http: off
applications:
  bench:
    topic: {topic}
    encoding: {encoding}
    schedule: manual
    datasources:
      item:
        schema: item.avsc
        key: [doc, pos]
        key_figures: [qty, net]
"""


class Trial:
    """One topic of postings, and the two programs that are measured on it."""

    def __init__(self, bench, encoding, postings):
        self.bench = bench
        self.encoding = encoding
        self.postings = postings
        self.topic = f"bench.{encoding}.{self.postings}.postings"

    def configure(self, name):
        shutil.copy(Path(__file__).with_name("item.avsc"), self.bench.folder)
        path = self.bench.folder / f"{name}.yaml"
        path.write_text(
            CONFIG.format(name=name, broker=self.bench.broker, topic=self.topic, encoding=self.encoding)
        )
        return path

    def fill(self):
        if self.topic not in self.bench.topics():
            self.bench.create_topic(self.topic)
            schema = deltaq(self.configure(f"bench-{self.encoding}"), "schema", "posting", "bench")
            # In another process, to keep this one small: see Measured.finish.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                job = (self.bench.broker, self.topic, self.encoding, schema, self.postings)
                print(f"  {pool.submit(workload.produce, *job).result():.0f} bytes a posting")
        expect(f"messages in {self.topic}", self.bench.end_offset(self.topic), self.postings)

    def copy(self, name):
        self.bench.create_topic(name)
        command = [BUILD / "bench_copy", self.bench.broker, self.topic, name, str(self.postings)]
        with Measured(command, self.bench.folder / f"{name}.log") as copy:
            usage = copy.finish()
        markers = math.ceil(self.postings / COPY_TRANSACTION_MESSAGES)
        wait_until("the copy's last commit", lambda: self.bench.end_offset(name) >= self.postings + markers)
        expect("offsets of the copy", self.bench.end_offset(name), self.postings + markers)
        return usage

    def bridge(self, name):
        config = self.configure(name)
        deltaq(config, "topics", "--create")
        serve = Measured([BUILD / "deltaq", "-c", config, "serve"], self.bench.folder / f"{name}.log")

        def all_staged():
            serve.check_alive()
            return deltaq(config, "queues")["queues"][0]["postings"] == self.postings

        with serve, profiled(serve.process.pid, self.bench.options.perf):
            wait_until("all postings to be staged", all_staged)
            event = deltaq(config, "run", "bench")
            serve.process.terminate()
            usage = serve.finish()
        shutil.rmtree(self.bench.folder / f"{name}.store")
        expect("postings published and rejected", (event["postings"], event["rejected"]), (self.postings, 0))
        expect("rows", event["datasources"]["item"]["rows"], self.postings * workload.ROWS_PER_POSTING)
        return usage

    def measure(self, program):
        """Runs `copy` or `bridge` under a new name, so that it starts with no state and leaves no topic."""
        name = f"bench-{uuid.uuid4().hex[:8]}"
        try:
            return program(name)
        finally:
            self.bench.delete_topics(name)


def report(trial, copies, bridges):
    print(f"  {'':8}{'CPU, µs a posting':24}{'wall, s':24}peak, MiB")
    for name, usages in [("copy", copies), ("deltaq", bridges)]:
        cpu = spread([usage.cpu_s / trial.postings * 1e6 for usage in usages], 2)
        wall = spread([usage.wall_s for usage in usages], 1)
        print(f"  {name:8}{cpu:24}{wall:24}{spread([usage.peak_mib for usage in usages], 0)}")
    ratios = [bridge.cpu_s / copy.cpu_s for copy, bridge in zip(copies, bridges, strict=True)]
    print(f"  {'ratio':8}{spread(ratios, 2)}")
    cheap = judge("median CPU ratio", statistics.median(ratios), CPU_RATIO_MAX[trial.encoding])
    small = judge("highest peak, MiB", max(usage.peak_mib for usage in bridges), PEAK_MIB_MAX)
    return cheap and small


def run_encoding(bench, encoding):
    trial, rounds = Trial(bench, encoding, bench.options.postings), bench.options.rounds or ROUNDS
    print(f"\nstaging, {encoding}: {trial.postings:,} postings; median (range) of {rounds} rounds")
    copies, bridges = [], []
    try:
        trial.fill()
        # In turns, so that a drift in the machine's speed meets both alike.
        for _ in range(rounds):
            copies.append(trial.measure(trial.copy))
            bridges.append(trial.measure(trial.bridge))
    finally:
        if not bench.options.keep:
            bench.delete_topics(trial.topic)
    return report(trial, copies, bridges)


def run(bench):
    met = [run_encoding(bench, name) for name in CPU_RATIO_MAX if bench.options.encoding in (None, name)]
    return all(met)

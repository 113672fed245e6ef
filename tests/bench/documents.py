"""Derives the changes of whole documents, beside a plain transactional copy, and rebuilds their images."""

import json
import multiprocessing
import random
import shutil
import time
from concurrent.futures import ProcessPoolExecutor

import staging
import workload
from confluent_kafka import Producer
from harness import BUILD, Measured, deltaq, expect, judge, profiled

CPU_RATIO_MAX = 6
PEAK_MIB_MAX = 256
ITEMS = 3
PROBES = 1000


def versions(chance):
    """A document, and two later states that differ from it and from each other in one item."""
    items = [workload.item(chance, position + 1) for position in range(ITEMS)]
    head = {name: items[0][name] for name in ("doc", "site", "cust", "due")}
    items = [{name: value for name, value in item.items() if name not in head} for item in items]
    first = items[0]
    states = [[first | {"qty": first["qty"] * n, "net": first["net"] * n}, *items[1:]] for n in (1, 2, 3)]
    return [
        json.dumps(head | {"items": state}, separators=(",", ":"), default=str).encode() for state in states
    ]


def produce(broker, topic, documents, probing):
    """Each new document is followed by an update of any earlier one. Probes set some to their third state."""
    chance = random.Random(1)
    values = [versions(chance) for _ in range(min(documents, workload.DISTINCT_POSTINGS))]
    producer = Producer({"bootstrap.servers": broker, "linger.ms": 50})
    blank, states = workload.BLANK.encode(), bytearray(documents)

    def post(number, state):
        name = b"%08d" % number
        producer.produce(topic, values[number % len(values)][state].replace(blank, name), name)

    for number in chance.sample(range(documents), PROBES) if probing else ():
        post(number, 2)
    for number in () if probing else range(documents):
        post(number, 0)
        earlier = chance.randrange(number + 1)
        states[earlier] ^= 1
        post(earlier, states[earlier])
        if number % 25_000 == 0:
            producer.flush()
    producer.flush()


class Trial(staging.Trial):
    def __init__(self, bench, documents):
        super().__init__(bench, "json", 2 * documents)
        self.documents = documents
        self.topic = f"bench.documents.{documents}.postings"

    def produce(self, probing):
        # In another process, to keep this one small: see Measured.finish.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(produce, self.bench.broker, self.topic, self.documents, probing).result()

    def configure(self, name):
        path = super().configure(name)
        text = path.read_text().replace("    schedule:", "    input: documents\n    schedule:")
        path.write_text(text + "        rows: items\n")
        return path

    def serve_for_run(self, name, rows, perf=None):
        """The seconds until the run has ended, and the bridge's use of the machine."""
        config = self.configure(name)
        with (
            Measured([BUILD / "deltaq", "-c", config, "serve"], self.bench.folder / f"{name}.log") as serve,
            profiled(serve.process.pid, perf),
        ):
            event = deltaq(config, "run", "bench", "--timeout", "1h")
            seconds = time.monotonic() - serve.began
            serve.process.terminate()
            usage = serve.finish()
        expect("rows", event["datasources"]["item"]["rows"], rows)
        return seconds, usage

    def bridge(self, name):
        store = self.bench.folder / f"{name}.store"
        deltaq(self.configure(name), "topics", "--create")
        _, deriving = self.serve_for_run(name, (ITEMS + 2) * self.documents, self.bench.options.perf)
        print(f"  the store takes {sum(file.stat().st_size for file in store.iterdir()) / 2**30:.1f} GiB")
        shutil.rmtree(store)
        self.produce(probing=True)
        seconds, rebuilding = self.serve_for_run(name, 2 * PROBES)
        shutil.rmtree(store)
        return deriving, seconds, rebuilding


def run(bench):
    trial = Trial(bench, bench.options.documents)
    print(f"\ndocuments: {trial.documents:,}, and as many random updates")
    bench.create_topic(trial.topic)
    try:
        trial.produce(probing=False)
        # On both sides, so that a drift in the machine's speed meets both programs alike.
        before = trial.measure(trial.copy)
        deriving, rebuild_s, rebuilding = trial.measure(trial.bridge)
        after = trial.measure(trial.copy)
    finally:
        bench.delete_topics(trial.topic)
    for name, usage in [("copy", before), ("deltaq", deriving), ("copy", after)]:
        cpu_us = usage.cpu_s / trial.postings * 1e6
        print(f"  {name:8}{cpu_us:.2f} µs of CPU a posting, {usage.wall_s:.0f} s, {usage.peak_mib:.0f} MiB")
    print(f"  with no store, a run ends after {rebuild_s:.1f} s")
    met = [
        judge("CPU ratio", 2 * deriving.cpu_s / (before.cpu_s + after.cpu_s), CPU_RATIO_MAX),
        judge("peak, MiB", deriving.peak_mib, PEAK_MIB_MAX),
        judge("peak while rebuilding, MiB", rebuilding.peak_mib, PEAK_MIB_MAX),
    ]
    return all(met)

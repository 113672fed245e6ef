"""Keeps the images of millions of documents within the budget, and rebuilds them with no store."""

import random
import shutil
import time

import plain_copy
import workload as workloads
from confluent_kafka import Producer
from harness import deltaq, elsewhere, expect, judge, profiled
from workload import Workload

import bridge

CPU_RATIO_MAX = 6
PROBES = 1000


def probe(broker, workload):
    """Gives some documents a state that they have not had, so that each needs its image."""
    documents = workloads.documents(workload.source)
    producer = Producer({"bootstrap.servers": broker})
    for number in random.Random(1).sample(range(workload.postings // 2), PROBES):
        value = workloads.document_state(documents[number % len(documents)], 2)
        producer.produce(workload.topic, workloads.numbered(value, number), b"%08d" % number)
    producer.flush()


def serve_for_run(bench, config, rows, perf=None):
    """The seconds until the run has ended, and the bridge's use of the machine."""
    with bridge.serve(bench, config) as node, profiled(node.process.pid, perf):
        event = deltaq(config, "run", "bench", "--timeout", "1h")
        seconds = time.monotonic() - node.began
        usage = node.stop()
    expect("rows", event["datasources"]["item"]["rows"], rows)
    return seconds, usage


def derive_and_rebuild(bench, name, workload, rows):
    config, store = bridge.configure(bench, name, workload), bench.folder / f"{name}.store"
    deltaq(config, "topics", "--create")
    _, deriving = serve_for_run(bench, config, rows, bench.options.perf)
    print(f"  the store takes {sum(file.stat().st_size for file in store.iterdir()) / 2**30:.1f} GiB")
    shutil.rmtree(store)
    elsewhere(probe, bench.broker, workload)
    seconds, rebuilding = serve_for_run(bench, config, 2 * PROBES)
    shutil.rmtree(store)
    return deriving, seconds, rebuilding


def run(bench):
    workload = Workload("documents", 2 * bench.options.documents)
    print(f"\ndocuments: {bench.options.documents:,}, and as many random updates")

    def measure(program, *arguments):
        with bench.new_name() as name:
            return program(bench, name, workload, *arguments)

    try:
        rows, _ = bridge.fill(bench, workload)
        # On both sides, so that a drift in the machine's speed meets both programs alike.
        before = measure(plain_copy.run)
        deriving, rebuild_s, rebuilding = measure(derive_and_rebuild, rows)
        after = measure(plain_copy.run)
    finally:
        bench.delete_topics(workload.topic)
    for name, usage in [("copy", before), ("deltaq", deriving), ("copy", after)]:
        cpu_us = usage.cpu_s / workload.postings * 1e6
        print(f"  {name:8}{cpu_us:.2f} µs of CPU a posting, {usage.wall_s:.0f} s, {usage.peak_mib:.0f} MiB")
    print(f"  with no store, a run ends after {rebuild_s:.1f} s")
    met = [
        judge("CPU ratio", 2 * deriving.cpu_s / (before.cpu_s + after.cpu_s), CPU_RATIO_MAX),
        judge("peak, MiB", deriving.peak_mib, bridge.PEAK_MIB_MAX),
        judge("peak while rebuilding, MiB", rebuilding.peak_mib, bridge.PEAK_MIB_MAX),
    ]
    return all(met)

"""From SIGKILL to publishing again, with a large backlog staged, beside Kafka Streams."""

import shutil
import time

from checker import census
from confluent_kafka import Consumer, TopicPartition
from harness import BUILD, TIMEOUT_S, Measured, deltaq, elsewhere, expect, judge, spread
from streams import Peer
from workload import Workload

import bridge

GAIN_MIN = 10
ROUNDS = 3


class Ours:
    def __init__(self, bench, name, workload):
        self.bench, self.name, self.workload = bench, name, workload
        self.config = bridge.configure(bench, name, workload)
        self.asking = None
        deltaq(self.config, "topics", "--create")

    def stage(self, node):
        bridge.await_staged(self.config, node, self.workload.postings)

    def launch(self):
        return bridge.serve(self.bench, self.config)

    def ask_for_run(self, _):
        command = [BUILD / "deltaq", "-c", self.config, "run", "bench", "--timeout", "1h"]
        self.asking = Measured(command, self.bench.folder / "run.log")

    def finish(self, node):
        self.asking.finish()
        node.stop()
        shutil.rmtree(self.bench.folder / f"{self.name}.store")


class Theirs:
    def __init__(self, bench, name, workload):
        self.bench, self.name, self.workload = bench, name, workload
        self.properties = None

    def stage(self, peer):
        peer.await_consumed(self.name, self.workload)

    def launch(self):
        peer = Peer(self.bench, "restart")
        self.properties = self.properties or peer.prepare(self.name, self.workload, "queued")
        peer.tell(self.properties)
        return peer

    def ask_for_run(self, peer):
        peer.ask_for_run(self.name, self.workload)

    def finish(self, peer):
        peer.await_run(self.name)
        peer.end(self.name)


def await_package(bench, topic, offset):
    settings = {"group.id": "watcher", "isolation.level": "read_committed", "fetch.wait.max.ms": 10}
    consumer = Consumer({"bootstrap.servers": bench.broker, "enable.auto.commit": False, **settings})
    consumer.assign([TopicPartition(topic, 0, offset)])
    message = consumer.poll(TIMEOUT_S)
    expect("a package after the restart", message is not None and not message.error(), True)
    seen = time.monotonic()
    consumer.close()
    return seen


def measure(bench, workload, kind):
    """The first kill comes before the run, and each later one as soon as the run has published again."""
    with bench.new_name() as name:
        program, topic, seconds, peak_mib = kind(bench, name, workload), f"{name}.delta.item", [], 0
        node = program.launch()
        try:
            program.stage(node)
            for _ in range(bench.options.rounds or ROUNDS):
                peak_mib = max(peak_mib, node.peak_mib())
                killed = time.monotonic()
                node.kill()
                offset = bench.end_offset(topic)
                node = program.launch()
                if not seconds:
                    program.ask_for_run(node)
                seconds.append(await_package(bench, topic, offset) - killed)
            program.finish(node)
        finally:
            node.kill()
        return seconds, peak_mib, elsewhere(census, bench.broker, topic, 1, workload.postings)


def run(bench):
    workload = Workload("avro", bench.options.staged)
    print(f"\nrestart: {workload.postings:,} postings staged")
    with bench.input_topic(workload.topic):
        rows, _ = bridge.fill(bench, workload)
        ours, our_peak, our_lanes = measure(bench, workload, Ours)
        theirs, their_peak, their_lanes = measure(bench, workload, Theirs)
    expect("rows published", our_lanes[0].rows, rows)
    expect("the peer's rows", their_lanes, our_lanes)
    print(f"  {'':10}{'to the next package, s':26}peak, MiB")
    for program, seconds, peak_mib in [("deltaq", ours, our_peak), ("peer", theirs, their_peak)]:
        print(f"  {program:10}{spread(seconds, 2):26}{peak_mib:.0f}")
    ratios = [peer / own for peer, own in zip(theirs, ours, strict=True)]
    quick = judge("the peer's time over deltaq's", ratios, GAIN_MIN, at_least=True)
    return judge("deltaq's peak, MiB", our_peak, bridge.PEAK_MIB_MAX) and quick

"""From SIGKILL to publishing again, with a large backlog staged, beside Kafka Streams."""

import shutil
import statistics
import time
from contextlib import ExitStack

from checker import census
from confluent_kafka import Consumer, TopicPartition
from harness import BUILD, Measured, deltaq, elsewhere, expect, judge, spread, wait_until
from streams import Peer
from workload import Workload

import bridge

GAIN_MIN = 10
ROUNDS = 3
KILLS = 3
# With fewer, the run could end before the last kill.
POSTINGS_MIN = KILLS * 500_000


class Ours:
    def __init__(self, bench, name, workload, processes):
        self.bench, self.name, self.workload, self.processes = bench, name, workload, processes
        self.config = bridge.configure(bench, name, workload)
        self.asking = None
        deltaq(self.config, "topics", "--create")

    def stage(self, node):
        bridge.await_staged(self.config, node, self.workload.postings)

    def launch(self):
        return self.processes.enter_context(bridge.serve(self.bench, self.config))

    def ask_for_run(self, _):
        command = [BUILD / "deltaq", "-c", self.config, "run", "bench", "--timeout", "1h"]
        self.asking = self.processes.enter_context(Measured(command, self.bench.folder / "run.log"))

    def await_run(self, _):
        self.asking.finish()

    def end(self, node):
        node.stop()
        shutil.rmtree(self.bench.folder / f"{self.name}.store")


class Theirs:
    def __init__(self, bench, name, workload, processes):
        self.bench, self.name, self.workload, self.processes = bench, name, workload, processes
        self.properties = None

    def stage(self, peer):
        peer.await_consumed(self.name, self.workload)

    def launch(self):
        peer = self.processes.enter_context(Peer(self.bench, "restart"))
        self.properties = self.properties or peer.prepare(self.name, self.workload, "queued")
        peer.tell(self.properties)
        return peer

    def ask_for_run(self, peer):
        peer.ask_for_run(self.name, self.workload)

    def await_run(self, peer):
        peer.await_run(self.name)

    def end(self, peer):
        peer.end(self.name)


def await_package(bench, node, topic, offset):
    settings = {"group.id": "watcher", "isolation.level": "read_committed", "fetch.wait.max.ms": 10}
    consumer = Consumer({"bootstrap.servers": bench.broker, "enable.auto.commit": False, **settings})
    consumer.assign([TopicPartition(topic, 0, offset)])

    def has_come():
        node.check_alive()
        message = consumer.poll(1)
        return message is not None and not message.error()

    wait_until("a package after the restart", has_come, 0)
    seen = time.monotonic()
    consumer.close()
    return seen


def measure(bench, workload, kind):
    """The first kill comes before the run, and each later one as soon as the run has published again."""
    with bench.new_name() as name, ExitStack() as processes:
        program, topic = kind(bench, name, workload, processes), f"{name}.delta.item"
        node, seconds, peaks_mib = program.launch(), [], []
        program.stage(node)
        for _ in range(KILLS):
            peaks_mib.append(node.peak_mib())
            killed = time.monotonic()
            node.kill()
            offset = bench.end_offset(topic)
            node = program.launch()
            if not seconds:
                program.ask_for_run(node)
            seconds.append(await_package(bench, node, topic, offset) - killed)
        program.await_run(node)
        peak_mib = max(*peaks_mib, node.peak_mib())
        program.end(node)
        return seconds, peak_mib, elsewhere(census, bench.broker, topic, 1, workload.postings)


def report(rounds):
    print(f"  {'':10}{'peak, MiB':18}to the next package after each kill, s")
    for program, found in rounds.items():
        kills = zip(*(seconds for seconds, _ in found), strict=True)
        peak = spread([peak_mib for _, peak_mib in found], 0)
        print(f"  {program:10}{peak:18}{'  '.join(spread(kill, 2) for kill in kills)}")
    medians = [[statistics.median(seconds) for seconds, _ in found] for found in rounds.values()]
    gains = [theirs / ours for ours, theirs in zip(*medians, strict=True)]
    quick = judge("the peer's median time over deltaq's", gains, GAIN_MIN, at_least=True)
    peak_mib = max(peak_mib for _, peak_mib in rounds["deltaq"])
    return judge("deltaq's peak, MiB", peak_mib, bridge.PEAK_MIB_MAX) and quick


def run(bench):
    workload = Workload("avro", bench.options.staged)
    if workload.postings < POSTINGS_MIN:
        raise SystemExit(f"--staged must be at least {POSTINGS_MIN}")
    print(f"\nrestart: {workload.postings:,} postings staged")
    rounds = {"deltaq": [], "peer": []}
    with bench.input_topic(workload.topic):
        rows, _ = bridge.fill(bench, workload)
        for _ in range(bench.options.rounds or ROUNDS):
            *ours, our_lanes = measure(bench, workload, Ours)
            *theirs, their_lanes = measure(bench, workload, Theirs)
            expect("rows published", our_lanes[0].rows, rows)
            expect("the peer's rows", their_lanes, our_lanes)
            rounds["deltaq"].append(ours)
            rounds["peer"].append(theirs)
    return report(rounds)

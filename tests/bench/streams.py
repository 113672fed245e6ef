"""The peer: builds and drives the Kafka Streams application in peer/."""

import functools
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from confluent_kafka import ConsumerGroupTopicPartitions, Producer
from harness import ROOT, Measured, Usage, wait_until

import bridge

BUILT = ROOT / "build/peer"
# The fields that a request adds to a package's.
REQUEST_FIELDS = 4
PROPERTIES = [
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.apache.avro.SERIALIZABLE_PACKAGES=deltaq",
]

# docs/performance.md says what else was tried. --peer overrides any of them.
SETTINGS = {
    "jvm": "-Xms256m -Xmx256m -XX:+UseSerialGC",
    "processing.guarantee": "exactly_once_v2",
    "commit.interval.ms": 500,
    "poll.ms": 10,
    "max.poll.records": 5000,
    # Commands are rare, so it must not wait for them to keep the order of timestamps.
    "max.task.idle.ms": -1,
    # Or the broker would spend a core on compacting the changelogs.
    "topic.min.compaction.lag.ms": 24 * 3600 * 1000,
    "max.partition.fetch.bytes": 4 << 20,
    "receive.buffer.bytes": 1 << 20,
    "producer.batch.size": 512 << 10,
    "producer.linger.ms": 100,
    "producer.send.buffer.bytes": 1 << 20,
    "producer.transaction.timeout.ms": 60_000,
    "restore.consumer.max.poll.records": 50_000,
    "rocksdb.config.setter": "peer.StoreTuning",
    "job.entry.bytes": 4096,
    "job.write.buffer.mib": 16,
    "job.sorted.runs": 16,
    "job.cache.images": "false",
    # A restart then does not wait for the dead member's session to time out.
    "group.instance.id": "peer",
}
DIRECT_SETTINGS = {
    "commit.interval.ms": 5,
    "poll.ms": 1,
    "producer.linger.ms": 5,
    "producer.retry.backoff.ms": 2,
}


def without_logical_types(schema):
    """Avro generates its fast encoders only for classes that have none. The bytes are the same."""
    if isinstance(schema, list):
        return [without_logical_types(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    if "logicalType" in schema:
        return schema["type"]
    return {name: without_logical_types(part) for name, part in schema.items()}


@functools.cache
def build(bench):
    """Returns the schema of a package's rows."""
    posting = BUILT / "schemas/posting.avsc"
    text = json.dumps(without_logical_types(bridge.schema(bench, "posting", "bench")))
    if not posting.exists() or posting.read_text() != text:
        posting.parent.mkdir(parents=True, exist_ok=True)
        posting.write_text(text)
    pom = Path(__file__).with_name("peer") / "pom.xml"
    maven = subprocess.run(
        ["mvn", "--batch-mode", "--file", pom, "compile"], check=False, capture_output=True, text=True
    )
    if maven.returncode != 0:
        raise SystemExit(f"Maven could not build the peer:\n{maven.stdout}")
    rows = bridge.schema(bench, "rows", "item")
    return rows | {"fields": rows["fields"][:-REQUEST_FIELDS]}


class Peer(Measured):
    """A virtual machine that runs one job after another."""

    def __init__(self, bench, label):
        self.bench = bench
        self.row_schema = build(bench)
        jvm = (SETTINGS | bench.options.peer)["jvm"].split()
        java = ["java", *jvm, *PROPERTIES, "-cp", f"{BUILT}/classes:{BUILT}/dependency/*", "peer.Main"]
        command = ["env", "MALLOC_ARENA_MAX=2", *java]  # as deltaq limits its own
        super().__init__(command, bench.folder / f"peer-{label}.log", stdin=subprocess.PIPE)

    def tell(self, line):
        self.process.stdin.write(f"{line}\n".encode())
        self.process.stdin.flush()

    def await_state(self, state, line):
        """Tells it the line, and waits until that has brought the state."""
        start = self.log.stat().st_size
        self.tell(line)
        self.wait_until(state, lambda: state.encode() in self.log.read_bytes()[start:].splitlines())

    def check_alive(self):
        super().check_alive()
        if b"\nERROR\n" in self.log.read_bytes():
            raise SystemExit(f"the peer failed:\n{self.log.read_text()}")

    def forget_peak(self):
        """And gives back what earlier jobs have left with the allocator."""
        subprocess.run(
            ["jcmd", str(self.process.pid), "System.trim_native_heap"], check=True, capture_output=True
        )
        super().forget_peak()

    def wait_until(self, what, condition):
        def alive_and():
            self.check_alive()
            return condition()

        wait_until(f"the peer: {what}", alive_and, 0.02)

    def prepare(self, name, workload, mode, topic=None):
        """Makes a job's topics, and returns the path of its properties."""
        for kind in ("delta.item", "rejected", "events", "commands"):
            self.bench.create_topic(f"{name}.{kind}", workload.lanes)
        job = {
            "application.id": name,
            "bootstrap.servers": self.bench.broker,
            "state.dir": self.bench.folder / f"{name}.state",
            "num.stream.threads": min(workload.lanes, os.cpu_count()),
            "job.topic": topic or workload.topic,
            "job.form": workload.form,
            "job.mode": mode,
            "job.schema": json.dumps(self.row_schema),
        }
        job |= SETTINGS | (DIRECT_SETTINGS if mode == "direct" else {}) | self.bench.options.peer
        path = self.bench.folder / f"{name}.properties"
        path.write_text("".join(f"{key}={value}\n" for key, value in job.items()))
        return path

    def start(self, properties):
        self.await_state("RUNNING", properties)

    def end(self, name):
        self.await_state("NOT_RUNNING", "")
        shutil.rmtree(self.bench.folder / f"{name}.state", ignore_errors=True)

    def await_consumed(self, name, workload):
        def committed():
            ask = self.bench.admin.list_consumer_group_offsets
            positions = ask([ConsumerGroupTopicPartitions(name)])[name].result().topic_partitions
            return sum(position.offset for position in positions if position.topic == workload.topic)

        self.wait_until("all postings", lambda: committed() == workload.postings)

    def ask_for_run(self, name, workload):
        producer = Producer({"bootstrap.servers": self.bench.broker, "linger.ms": 0})
        for lane in range(workload.lanes):
            producer.produce(f"{name}.commands", b"run", partition=lane)
        producer.flush()

    def await_run(self, name):
        """Each lane ends it with an event, and a commit marker follows that."""
        self.wait_until("the run", lambda: min(self.bench.end_offsets(f"{name}.events")) >= 2)

    def measure(self, name, workload, mode):
        """Counts from when its tasks run, and so leaves out starting, joining the group and closing."""
        properties = self.prepare(name, workload, mode)
        self.forget_peak()
        self.start(properties)
        cpu_s, began = self.cpu_s(), time.monotonic()
        self.await_consumed(name, workload)
        if mode == "queued":
            self.ask_for_run(name, workload)
            self.await_run(name)
        usage = Usage(self.cpu_s() - cpu_s, time.monotonic() - began, self.peak_mib())
        self.end(name)
        return usage

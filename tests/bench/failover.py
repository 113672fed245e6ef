"""How long a lane publishes nothing when its node stops, dies, freezes or restarts."""

import json
import os
import signal
import time
import uuid
from contextlib import ExitStack

from confluent_kafka import Consumer, Producer, TopicPartition
from harness import BUILD, TIMEOUT_S, Measured, deltaq, judge, spread, wait_until

CONFIG = """\
name: {name}
kafka:
  bootstrap.servers: {broker}
store: {name}.{node}
http: "off"
applications:
  bench:
    topic: {name}.postings
    update_mode: direct
    datasources:
      tick: {{schema: tick.avsc, key: [id]}}
"""
SCHEMA = {"type": "record", "name": "Tick", "fields": [{"name": "id", "type": "long"}]}
# The signal, whether a spare node stands by, and the target in seconds.
CASES = {
    "SIGTERM, with a spare": (signal.SIGTERM, True, 3),
    "SIGKILL, with a spare": (signal.SIGKILL, True, 15),
    "SIGSTOP, with a spare": (signal.SIGSTOP, True, 15),
    "SIGTERM and a restart": (signal.SIGTERM, False, 3),
    "SIGKILL and a restart": (signal.SIGKILL, False, 3),
}


class Probe:
    """Sends a posting, and waits until a consumer has its LUW."""

    def __init__(self, broker, name):
        self._topic = f"{name}.postings"
        self._producer = Producer({"bootstrap.servers": broker, "linger.ms": 0})
        self._consumer = Consumer({"bootstrap.servers": broker, "group.id": name, "fetch.wait.max.ms": 20})
        self._consumer.assign([TopicPartition(f"{name}.delta.tick", 0, 0)])

    def close(self):
        self._consumer.close()

    def pass_through(self):
        self._producer.produce(self._topic, b'{"changes":{"tick":[{"after":{"id":1}}]}}', b"1")
        self._producer.flush()
        if self._consumer.poll(TIMEOUT_S) is None:
            raise SystemExit("the lane publishes nothing")


def one_round(bench, ending, spare):
    name = f"bench-{uuid.uuid4().hex[:8]}"
    bench.create_topic(f"{name}.postings")
    with ExitStack() as cleanup:
        cleanup.callback(bench.delete_topics, name)

        def serve(node):
            config = bench.folder / f"{name}.{node}.yaml"
            config.write_text(CONFIG.format(name=name, broker=bench.broker, node=node))
            command = [BUILD / "deltaq", "-c", config, "serve"]
            return cleanup.enter_context(Measured(command, config.with_suffix(".log"))).process

        def members():
            (group,) = bench.admin.describe_consumer_groups([f"{name}.nodes"]).values()
            settled = group.exception() is None and group.result().state.name == "STABLE"
            return len(group.result().members) if settled else 0

        nodes = {node: serve(node) for node in "ab"[: 1 + spare]}
        wait_until("the nodes", lambda: members() == len(nodes))
        probe = Probe(bench.broker, name)
        cleanup.callback(probe.close)
        probe.pass_through()
        (queue,) = deltaq(bench.folder / f"{name}.a.yaml", "queues")["queues"]
        (owner,) = (node for node, process in nodes.items() if queue["owner"].endswith(f":{process.pid}"))

        began = time.monotonic()
        nodes[owner].send_signal(ending)
        os.waitid(os.P_PID, nodes[owner].pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
        if not spare:
            serve(owner)
        probe.pass_through()
        return time.monotonic() - began


def run(bench):
    rounds = bench.options.rounds or 3
    print(f"\nfailover: seconds from the signal until a new posting is published, {rounds} rounds")
    (bench.folder / "tick.avsc").write_text(json.dumps(SCHEMA))
    met = []
    for case, (ending, spare, target_s) in CASES.items():
        seconds = [one_round(bench, ending, spare) for _ in range(rounds)]
        met.append(judge(f"{case}, {spread(seconds, 1)}, the slowest", max(seconds), target_s))
    return all(met)

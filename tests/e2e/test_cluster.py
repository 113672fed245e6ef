"""Three brokers: nodes that come and go under load, and how many copies the bridge's topics have."""

import contextlib
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Broker, Kafka, Shop, note, notes, sales, wait_until

QUICK_GROUP = {"session.timeout.ms": 3000, "heartbeat.interval.ms": 300}


def plan(site):
    return [topic["name"] for topic in site.ask("topics")["topics"]]


def replication(site):
    kafka = site.kafka
    return {(kafka.replicas(topic), kafka.settings(topic)["min.insync.replicas"]) for topic in plan(site)}


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    """With Kafka's own defaults, which are not safe."""
    settings = {"default.replication.factor": 1, "min.insync.replicas": 1}
    with Broker(tmp_path_factory.mktemp("kafka"), 3, settings=settings) as broker:
        yield broker


def test_one_broker_gets_one_replica_and_no_warning(deploy):
    site = deploy(notes())
    site.call("topics", "--create")
    assert replication(site) == {(1, "1")}
    assert "warning" not in site.call("topics", "--create").log


@contextlib.contextmanager
def under_load(site, shop):
    """At most 6,000 postings. Gives the list of their messages so far."""
    stop, sent = threading.Event(), []

    def post():
        while len(sent) < 6000 and not stop.wait(0.3):
            sent.extend(site.post(shop.postings(30)))

    with ThreadPoolExecutor() as pool:
        producer = pool.submit(post)
        try:
            yield sent
        finally:
            stop.set()
    producer.result()


@pytest.mark.java
@pytest.mark.xdist_group("three")
def test_three_nodes_lose_nothing_through_restarts_a_kill_and_a_freeze(three, deploy):
    application = sales(partitions=6, lanes=6, luw_documents=5, schedule="every 1s")
    site, shop = deploy(application, cluster=Kafka(three.address), properties=QUICK_GROUP), Shop()
    nodes = {store: site.serve(store=store) for store in "abc"}

    def wait_until_publishing(owners):
        def shared(queues):
            return len({queue["owner"] for queue in queues} | {None}) == owners + 1

        site.wait_for_queues(lambda queues: shared(queues) and all(q["owner"] for q in queues), "the owners")
        posted = len(sent)
        wait_until(lambda: len(sent) > posted or posted >= 6000, "more postings")
        site.run()

    with under_load(site, shop) as sent:
        wait_until_publishing(3)
        for store in "abc":
            nodes[store].stop()
            nodes[store] = site.serve(store=store)
            wait_until_publishing(3)
        nodes["a"].crash()
        wait_until_publishing(2)
        os.kill(nodes["b"].pid, signal.SIGSTOP)
        try:
            wait_until_publishing(1)
        finally:
            os.kill(nodes["b"].pid, signal.SIGCONT)
        nodes["a"] = site.serve(store="a")
        wait_until_publishing(3)

    site.run()
    site.assert_delivered(shop)
    runs = site.events("run_ended")
    assert [event["run"] for event in runs] == list(range(1, len(runs) + 1))
    assert sum(event["postings"] for event in runs) == len(sent)


@pytest.mark.java
@pytest.mark.xdist_group("three")
def test_three_brokers_get_three_replicas_and_weaker_topics_a_warning(three, deploy):
    kafka = Kafka(three.address)
    site = deploy(notes(), cluster=kafka)
    by_hand = {
        "delta.notes": (1, 1, "a replication factor of 1"),
        "setup.notes": (3, 1, "min.insync.replicas=1, so"),
        "rejected.memos": (3, 3, "min.insync.replicas=3 and"),
    }
    for topic, (replicas, in_sync, _) in by_hand.items():
        kafka.create_topic(
            site.topic(topic), 1, {"retention.ms": -1, "min.insync.replicas": in_sync}, replicas
        )
    site.call("topics", "--create")
    log = site.call("topics", "--create").log
    assert log.count("warning") == len(by_hand)
    assert all(f"{site.topic(topic)} has {words}" in log for topic, (_, _, words) in by_hand.items())

    # Last, since it stops a broker. One that is away for now must not cost a topic a replica for good.
    three.stop_node(2)
    kafka = Kafka(three.address.rpartition(",")[0])
    wait_until(lambda: kafka.brokers() == 2, "the broker to be missed")
    site = deploy(notes(), cluster=kafka)
    site.post([note(1)])
    site.serve()
    assert site.run()["postings"] == 1
    assert replication(site) == {(3, "2")}

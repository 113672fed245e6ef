"""How many copies the bridge's topics have."""

import pytest
from harness import Broker, Kafka, note, notes, wait_until


def plan(site):
    return [topic["name"] for topic in site.ask("topics")["topics"]]


def replication(site):
    kafka = site.kafka
    return {(kafka.replicas(topic), kafka.settings(topic)["min.insync.replicas"]) for topic in plan(site)}


@pytest.fixture
def three(tmp_path):
    """With Kafka's own defaults, which are not safe."""
    settings = {"default.replication.factor": 1, "min.insync.replicas": 1}
    with Broker(tmp_path / "kafka", 3, settings=settings) as broker:
        yield broker


def test_one_broker_gets_one_replica_and_no_warning(deploy):
    site = deploy(notes())
    site.call("topics", "--create")
    assert replication(site) == {(1, "1")}
    assert "warning" not in site.call("topics", "--create").log


@pytest.mark.java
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

    # A broker that is away for the moment must not cost a topic a replica for good.
    three.stop_node(2)
    kafka = Kafka(three.address.rpartition(",")[0])
    wait_until(lambda: kafka.brokers() == 2, "the broker to be missed")
    site = deploy(notes(), cluster=kafka)
    site.post([note(1)])
    site.serve()
    assert site.run()["postings"] == 1
    assert replication(site) == {(3, "2")}

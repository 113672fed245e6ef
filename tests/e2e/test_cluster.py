"""Three brokers: a short fault campaign, and how many copies the bridge's topics have."""

import itertools

import pytest
from campaign.broker_faults import elect
from campaign.campaign import BROKER_SETTINGS, WEIGHTS, campaign
from campaign.load import summary
from harness import Broker, Kafka, note, notes, wait_until
from harness.paths import BUILD


def plan(site):
    return [topic["name"] for topic in site.ask("topics")["topics"]]


def replication(site):
    kafka = site.kafka
    return {(kafka.replicas(topic), kafka.settings(topic)["min.insync.replicas"]) for topic in plan(site)}


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    """With Kafka's own defaults, which are not safe."""
    settings = BROKER_SETTINGS | {"default.replication.factor": 1, "min.insync.replicas": 1}
    with Broker(tmp_path_factory.mktemp("kafka"), 3, settings=settings) as broker:
        yield broker


def test_one_broker_gets_one_replica_and_no_warning(deploy):
    site = deploy(notes())
    site.call("topics", "--create")
    assert replication(site) == {(1, "1")}
    assert "warning" not in site.call("topics", "--create").log


@pytest.mark.java
@pytest.mark.xdist_group("three")
def test_lag_tools_get_the_positions_wherever_their_coordinator_moves(three, deploy):
    site = deploy(notes(update_mode="direct"), cluster=Kafka(three.address))
    site.serve()

    def keeps_up():
        site.post([note(next(numbers))])
        return site.kafka.group_offsets(site.topic("memos"), site.posting_topic())[0] > first

    numbers = itertools.count()
    for coordinator in range(3):
        elect(three, {("__consumer_offsets", 0): coordinator})
        first = site.kafka.ends(site.posting_topic())[0]
        wait_until(keeps_up, "new positions")


@pytest.mark.java
@pytest.mark.xdist_group("three")
@pytest.mark.skipif(BUILD.name != "release", reason="other builds are too slow for its short timeouts")
def test_three_nodes_lose_nothing_through_a_fault_of_every_kind(three, tmp_path):
    figures, violations = campaign(three, tmp_path, seed=1, count=len(WEIGHTS), minutes=15)
    assert not violations, "\n".join([*summary(violations), f"see {tmp_path}"])
    assert figures["faults"] == len(WEIGHTS)
    assert all(figures[name] > 0 for name in ("postings committed", "postings aborted", "LUWs", "loads"))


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

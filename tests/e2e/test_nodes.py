"""Lanes move between nodes."""

import contextlib
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Broker, Kafka, Shop, sales, wait_until

QUICK_GROUP = {"session.timeout.ms": 3000, "heartbeat.interval.ms": 300}


def wait_for_owners(site, count):
    def shared(queues):
        return (
            all(queue["state"] == "idle" for queue in queues) and len({q["owner"] for q in queues}) == count
        )

    site.wait_for_queues(shared, f"the lanes to have {count} owners")


def test_a_restart_with_the_same_store_does_not_wait_for_the_old_session_to_end(deploy):
    site, shop = deploy(sales(), properties={"session.timeout.ms": 120_000}), Shop()
    bridge = site.serve()
    site.post(shop.postings(20))
    site.wait_for_staged(20)
    bridge.crash()
    site.serve()

    site.run()
    site.assert_delivered(shop)


def test_two_nodes_share_the_lanes_and_one_finishes_the_run_in_which_the_other_dies(deploy):
    site, shop = deploy(sales(partitions=2, lanes=2, luw_documents=20), properties=QUICK_GROUP), Shop()
    doomed = site.serve(["kill:checkpoint_sent:2"])
    site.serve(store="other")
    wait_for_owners(site, 2)
    site.post(shop.postings(200))
    run = site.start_run()
    doomed.wait_for_crash()

    event = run.finish().json
    assert event["postings"] == 200
    assert site.events("run_ended") == [event]
    site.assert_delivered(shop)


def test_a_node_that_loses_a_lane_keeps_its_backlog(deploy):
    site, shop = deploy(sales(partitions=2, lanes=2), properties=QUICK_GROUP), Shop()
    site.serve()
    site.post(shop.postings(50))
    site.wait_for_staged(50)
    newcomer = site.serve(store="other")
    wait_for_owners(site, 2)
    site.wait_for_staged(50)
    site.kafka.expire(site.posting_topic())
    newcomer.stop()

    assert site.run()["postings"] == 50
    site.assert_delivered(shop)


def test_nodes_whose_configurations_disagree_say_so(deploy):
    site = deploy(sales(partitions=2, lanes=2, luw_documents=10, max_held=5), properties=QUICK_GROUP)
    first = site.serve()
    site.reconfigure(sales(partitions=2, max_held=5, luw_documents=10, lanes=2))
    second = site.serve(store="other")
    wait_for_owners(site, 2)
    second.stop()
    assert "disagrees" not in first.log + second.log

    site.change_settings(luw_documents=11)
    second = site.serve(store="other")
    first.wait_for_log(f":{second.pid}, in `applications`")
    second.wait_for_log(f":{first.pid}, in `applications`")
    second.stop()
    first.wait_for_log("all nodes have the same configuration again")


@pytest.fixture
def three_brokers(tmp_path):
    with Broker(tmp_path / "kafka", nodes=3) as broker:
        yield Kafka(broker.address)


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
def test_three_nodes_lose_nothing_through_restarts_a_kill_and_a_freeze(three_brokers, deploy):
    application = sales(partitions=6, lanes=6, luw_documents=5, schedule="every 1s")
    site, shop = deploy(application, cluster=three_brokers, properties=QUICK_GROUP), Shop()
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

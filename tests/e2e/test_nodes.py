"""Lanes move between nodes."""

import os
import re
import signal

import pytest
from harness import Shop, note, notes, sales, wait_until
from harness.holds import published
from harness.requests import publish

QUICK_GROUP = {"session.timeout.ms": 3000, "heartbeat.interval.ms": 300}


def wait_for_owners(site, count):
    def shared(queues):
        return (
            all(queue["state"] == "idle" for queue in queues) and len({q["owner"] for q in queues}) == count
        )

    site.wait_for_queues(shared, f"the lanes to have {count} owners")


def test_a_session_lasts_ten_seconds_by_default(deploy):
    deploy(notes(), properties={"debug": "conf"}).serve().wait_for_log("session.timeout.ms = 10000")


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


def test_a_node_that_loses_a_lane_does_not_fence_its_successor(deploy):
    site = deploy(notes(partitions=2, lanes=2))
    first = site.serve()
    wait_for_owners(site, 1)
    second = site.serve(store="other")
    second.wait_for_log("is ready")
    (lane,) = set(re.findall(r"(lane \d) is ready", second.log))

    def recoveries():
        return first.log.count(f"{lane} is ready")

    wait_until(lambda: f"{lane} has moved" in first.log or recoveries() > 1, "the first node to react")
    assert recoveries() == 1


@pytest.mark.parametrize("postings_are", ["kept", "expired"])
def test_a_node_that_froze_in_recovery_does_not_act_on_the_checkpoint_that_it_read(deploy, postings_are):
    site = deploy(notes(), properties=QUICK_GROUP)
    bridge = site.serve()
    publish(site, [note(1)])
    bridge.stop()
    frozen = site.serve(["stall:journal_read:1"])
    frozen.wait_for_stall("journal_read")
    os.kill(frozen.pid, signal.SIGSTOP)
    try:
        successor = site.serve(store="other")
        publish(site, [note(2)])
        successor.stop()
        if postings_are == "expired":
            site.kafka.expire(site.posting_topic())
    finally:
        os.kill(frozen.pid, signal.SIGCONT)
    frozen.release("journal_read")

    publish(site, [note(3)])
    assert published(site) == [1, 2, 3]
    assert "are lost" not in frozen.log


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

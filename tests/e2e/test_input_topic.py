"""The posting topic expires, is made again or grows. A lane never skips postings in silence."""

import pytest
from harness import Shop, note, notes, sales


def ids(site, **options):
    return [row["id"] for row in site.rows("notes", **options)]


def assert_stopped(site, bridge, words):
    """Every way of looking says so."""
    site.wait_for_events("lane_stopped")
    bridge.wait_for_log(words)
    assert all(words in queue["problem"] for queue in site.wait_for_state("stopped"))
    event = site.run(status=4)
    assert words in event["problem"]
    assert event in site.events("run_failed")
    assert "lanes accept" in bridge.log


def accept(site, application):
    site.call("lanes", "accept", application)
    site.wait_for_events("lane_resumed")


def test_postings_lost_from_both_input_and_store_stop_the_lane_until_the_gap_is_accepted(deploy):
    site = deploy(notes())
    bridge = site.serve()
    site.post([note(0), note(1)])
    site.run()
    site.post([note(2), note(3), note(4)])
    site.wait_for_staged(3)
    bridge.crash()
    site.delete_store()
    site.kafka.expire(site.posting_topic())
    site.post([note(5)])

    lost = f"offsets 2..4 of {site.posting_topic()} partition 0"
    bridge = site.serve()
    assert_stopped(site, bridge, lost)
    bridge.stop()
    assert_stopped(site, site.serve(), lost)
    assert ids(site) == [0, 1]

    accept(site, "memos")
    site.run()
    assert ids(site) == [0, 1, 5]


def test_accepting_a_gap_keeps_what_was_staged_before_it(deploy):
    site = deploy(notes())
    bridge = site.serve()
    site.post([note(0)])
    site.wait_for_staged(1)
    bridge.stop()
    site.post([note(1), note(2)])
    site.kafka.expire(site.posting_topic())
    site.post([note(3)])

    assert_stopped(site, site.serve(), f"offsets 1..2 of {site.posting_topic()} partition 0")
    accept(site, "memos")
    site.run()
    assert ids(site) == [0, 3]


def test_expired_markers_and_aborted_postings_are_no_loss(deploy):
    site = deploy(notes())
    bridge = site.serve()
    site.run_after_transaction([note(1)], "commit")
    site.run_after_transaction([note(2)], "abort")
    bridge.crash()
    site.delete_store()
    site.kafka.expire(site.posting_topic())
    site.post([note(3)])
    site.serve()

    site.run()
    assert ids(site) == [1, 3]
    assert site.events("lane_stopped") == []


@pytest.mark.parametrize("bridge_is", ["up", "down"])
def test_a_topic_that_is_made_again_and_written_past_the_old_offset_stops_the_lane(deploy, bridge_is):
    site = deploy(notes())
    bridge = site.serve()
    site.post([note(0)])
    site.run()
    site.post([note(1)])
    site.wait_for_staged(1)
    if bridge_is == "down":
        bridge.stop()
    site.kafka.delete_topic(site.posting_topic())
    site.kafka.create_topic(site.posting_topic())
    site.post([note(number) for number in range(10, 15)])
    if bridge_is == "down":
        bridge = site.serve()

    assert_stopped(site, bridge, site.posting_topic())
    accept(site, "memos")
    site.run()
    assert ids(site, same_input=False) == [0, 1, 10, 11, 12, 13, 14]


def test_with_one_lane_a_partition_written_before_it_is_discovered_is_read_from_its_start(deploy):
    site = deploy(notes())
    site.serve()
    site.post([note(1)])
    site.run()
    site.kafka.grow_topic(site.posting_topic(), 2)
    site.post([note(2), note(3)], partition=1)

    assert site.run()["postings"] == 2
    assert ids(site) == [1, 2, 3]
    assert len(site.events("partitions_added")) == 1


def test_with_several_lanes_added_partitions_stop_them(deploy):
    site, shop = deploy(sales(partitions=2, lanes=2)), Shop()
    bridge = site.serve()
    site.post(shop.postings(40))
    site.run()
    bridge.stop()
    site.kafka.grow_topic(site.posting_topic(), 3)

    assert_stopped(site, site.serve(), "partitions")
    site.assert_delivered(shop)


def test_a_loss_that_comes_to_light_while_another_stop_is_accepted_is_named_first(deploy):
    site = deploy(notes(partitions=2, lanes=2))
    bridge = site.serve()
    site.wait_for_state("idle")
    bridge.stop()
    site.kafka.grow_topic(site.posting_topic(), 3)
    site.post([note(0)], partition=2)
    site.kafka.expire(site.posting_topic())
    site.post([note(1)], partition=2)
    assert_stopped(site, site.serve(), "grew from 2 to 3 partitions")

    lost = f"offsets 0..0 of {site.posting_topic()} partition 2 are lost"
    assert lost in site.call("lanes", "accept", "memos", status=3).log
    (resumed,) = site.events("lane_resumed")
    assert resumed["problem"].endswith("which moves keys between lanes")
    site.wait_for_queues(lambda queues: lost in (queues[0]["problem"] or ""), "the loss")
    assert lost in site.ask("lanes", "accept", "memos")["accepted"][0]["problem"]
    site.run()
    assert ids(site) == [1]


def test_a_stop_names_the_loss_of_every_partition_and_only_that_loss_is_accepted(deploy):
    site = deploy(notes(partitions=2))

    def lose_one_of_each():
        for partition in 0, 1:
            site.post([note(partition)], partition=partition)
        site.kafka.expire(site.posting_topic())

    bridge = site.serve()
    site.wait_for_state("idle")
    bridge.stop()
    lose_one_of_each()
    bridge = site.serve()
    for partition in 0, 1:
        assert_stopped(site, bridge, f"offsets 0..0 of {site.posting_topic()} partition {partition}")

    bridge.stop()
    site.call("lanes", "accept", "memos", "--timeout", "1s", status=1)
    lose_one_of_each()
    site.serve()
    assert "offsets 0..1" in site.run(status=4)["problem"]
    assert site.events("lane_resumed") == []

"""A posting that does not fit holds up its own document, and no other."""

import pytest
from harness import Message, notes
from harness.holds import bad_step, held, published, step
from harness.paths import BUILD


def round_costs(site):
    site.change_settings({"round": ["cost"]})


def with_a_hold(deploy, **settings):
    """Note 1 of document a is rejected, and note 2 waits behind it."""
    site = deploy(notes(**settings))
    bridge = site.serve()
    site.post([bad_step("a", 1), step("a", 2), step("b", 3)])
    event = site.run()
    assert (event["postings"], event["rejected"], event["held"]) == (3, 1, 2)
    assert published(site) == [3]
    return site, bridge


@pytest.mark.parametrize("mode", ["queued", "direct", "serialized", "unserialized"])
def test_a_mended_configuration_and_a_retry_replay_in_order_and_once_after_a_lost_disk(deploy, mode):
    site, bridge = with_a_hold(deploy, update_mode=mode)
    assert site.ask("held", "retry", "memos", "--all")["still_held"] == 1
    bridge.crash()
    site.delete_store()
    site.kafka.expire(site.posting_topic())
    round_costs(site)
    site.serve()
    site.post([step("a", 4)])
    site.run()
    assert held(site) == [("a", "rejected"), ("a", "behind"), ("a", "behind")]
    assert site.queues()[0]["held"] == 3

    assert site.ask("held", "retry", "memos", "--all")["held"] == 0
    assert site.ask("held", "retry", "memos", "--all")["postings"] == 0

    assert published(site) == [3, 1, 2, 4]
    assert len(site.rejected()) == 1
    assert (site.run()["released"], held(site)) == (3, [])


def test_an_unreadable_posting_holds_the_document_of_its_key(deploy):
    site = deploy(notes())
    site.serve()
    site.produce([Message(b"a", b"\xff{")])
    site.post([step("a", 1), step("b", 2)])
    site.run()
    assert published(site) == [2]
    unreadable, waiting = site.ask("held", "show", "memos", "--document", "a")["held"]
    assert unreadable["value_base64"] == "/3s="
    assert [row["id"] for row in waiting["rows"]["notes"]] == [1]


def test_a_new_posting_does_not_overtake_a_queue_that_is_half_released(deploy, tmp_path):
    site = deploy(notes(luw_documents=1))
    site.serve()
    site.post([bad_step("a", 1), step("a", 2), bad_step("a", 3), step("a", 4)])
    site.run()
    mended = tmp_path / "mended.json"
    mended.write_text('{"document": "a",\r\n "changes": {"notes": [{"after": {"id": 1}}]}}\r\n')

    site.call("held", "replace", "memos", mended, "--document", "a", status=3)
    site.call("held", "replace", "memos", mended, "--offsets", "0:0")
    site.post([step("a", 5)])
    site.run()

    assert published(site) == [1, 2]
    assert held(site) == [("a", "rejected"), ("a", "behind"), ("a", "behind")]


def test_a_replacement_is_converted_for_an_avro_application_and_must_fit(deploy, tmp_path):
    site = deploy(notes(encoding="avro"))
    site.serve()
    site.produce([Message(b"a", b"not avro")])
    site.run()
    mended = tmp_path / "mended.json"
    mended.write_text('{"document": "a", "changes": {"notes": [{"after": {"id": "one"}}]}}')
    assert "after.id" in site.call("held", "replace", "memos", mended, "--all", status=1).log
    mended.write_text('{"document": "a", "changes": {"notes": [{"after": {"id": 1}}]}}')
    site.call("held", "replace", "memos", mended, "--all")
    assert published(site) == [1]


def test_a_posting_with_no_key_is_rejected_where_there_are_several_partitions(deploy):
    site = deploy(notes(partitions=2))
    site.serve()
    site.produce([Message(None, site.messages([step("a", 1)])[0].value)])
    site.run()
    assert ["no key" in message.header("deltaq.reason") for message in site.rejected()] == [True]
    assert site.ask("held", "retry", "memos", "--all")["still_held"] == 1


def test_a_discard_needs_force_and_is_reported_until_a_new_setup(deploy, tmp_path):
    site, _ = with_a_hold(deploy)
    site.call("setup", "begin", "memos")
    (tmp_path / "empty.csv").touch()
    site.call("setup", "load", "notes", tmp_path / "empty.csv")
    assert "held" in site.call("setup", "finish", "memos", status=3).log
    assert "--force" in site.call("held", "discard", "memos", "--all", status=3).log
    assert site.ask("held", "discard", "memos", "--all", "--dry-run")["postings"] == 1
    assert len(held(site)) == 2

    site.call("held", "discard", "memos", "--all", "--force")

    assert published(site) == [3, 2]
    site.call("setup", "finish", "memos")
    assert "postings_discarded" in [f["code"] for f in site.ask("diagnose", "notes", status=4)["findings"]]
    site.call("setup", "begin", "memos")
    site.call("setup", "load", "notes", tmp_path / "empty.csv")
    site.call("setup", "finish", "memos")
    assert site.ask("diagnose", "notes")["consistent"]


def test_filters_choose_across_lanes(deploy):
    site = deploy(notes(lanes=2, partitions=2))
    site.serve()
    site.post([bad_step("a", 1), step("a", 2)], partition=0)
    site.post([step("b", 3, tone="LOUD")], partition=1)
    assert site.run()["held"] == 3
    assert held(site, "--reason", "TONE") == held(site, "--offsets", "1:0..9") == [("b", "rejected")]
    assert held(site, "--document", "a", "--offsets", "0:1") == [("a", "behind")]
    assert (len(held(site, "--since", "1h")), held(site, "--since", "2999-01-01")) == (3, [])
    for wrong in [], ["--offsets", "7"], ["--since", "soon"], ["--all", "--document", "a"]:
        site.call("held", "retry", "memos", *wrong, status=2)
    assert site.ask("held", "discard", "memos", "--all", "--force")["postings"] == 2
    assert published(site) == [2]


@pytest.mark.parametrize(("settings", "flowed"), [({"max_held": 2}, [1, 3]), ({"on_error": "stop"}, [1])])
def test_a_lane_that_takes_no_more_postings_still_serves_commands(deploy, settings, flowed):
    site = deploy(notes(**settings))
    bridge = site.serve()
    site.post([step("a", 1), bad_step("b", 2), step("c", 3), bad_step("d", 4), step("e", 5)])
    assert next(iter(settings)) in site.run(status=4)["problem"]
    assert (published(site), site.queues()[0]["state"]) == (flowed, "stopped")
    site.call("lanes", "accept", "memos", status=3)

    site.call("held", "discard", "memos", "--all", "--force")
    if "on_error" in settings:
        site.run(status=4)
    else:
        site.run()
        assert published(site) == [1, 3, 5]
    assert bridge.running


def test_postings_of_the_largest_size_are_held_and_released(deploy):
    site = deploy(notes(topic_settings={"max.message.bytes": 9 << 20}))
    bridge = site.serve()
    rows = [{"after": {"id": 10 + number, "text": "x" * 830_000}} for number in range(10)]
    first = {"document": "a", "changes": {"notes": [*rows, {"after": {"id": 1, "cost": "1.239"}}]}}
    postings = site.messages([first, {"document": "a", "changes": {"notes": rows}}])
    site.produce(postings, properties={"message.max.bytes": 9 << 20})
    assert site.run()["held"] == 2
    bridge.crash()
    site.delete_store()
    round_costs(site)
    site.serve()
    site.call("held", "retry", "memos", "--all")
    assert [len(row["text"]) for row in site.rows("notes")] == [830_000] * 10 + [0] + [830_000] * 10


def test_a_stale_store_learns_what_was_held_and_released_meanwhile(deploy):
    site, bridge = with_a_hold(deploy)
    bridge.stop()
    other = site.serve(store="other")
    site.call("held", "discard", "memos", "--all", "--force")
    site.post([bad_step("c", 4)])
    site.run()
    other.stop()

    site.serve()
    site.post([step("a", 5), step("c", 6)])
    site.run()

    assert published(site) == [3, 2, 5]


def test_a_store_that_was_away_for_longer_than_kafka_keeps_deletions_is_rebuilt(deploy):
    site, bridge = with_a_hold(deploy)
    bridge.stop()
    other = site.serve(store="other")
    site.call("held", "discard", "memos", "--all", "--force")
    # Compaction would leave the last checkpoint, and nothing of the holds or their deletion.
    journal = site.topic("state.memos")
    settled = site.kafka.ends(journal)
    site.run()
    other.stop()
    site.kafka.alter(journal, {"cleanup.policy": "delete"})
    site.kafka.expire(journal, settled)
    site.kafka.alter(journal, {"cleanup.policy": "compact"})

    site.serve([], clock_ahead_s=2 * 24 * 3600)
    site.post([step("a", 4)])
    site.run()

    assert published(site) == [3, 2, 4]


def test_90000_bad_postings_among_a_million_good_ones(deploy):
    """Of 810,000 documents every ninth is bad, and 280,000 post again. A tenth of that under ASan."""
    scale = 1 if "sanitize" in BUILD.name else 10
    documents, again = 81_000 * scale, 28_000 * scale
    site = deploy(notes())
    form = b'{"changes":{"notes":[{"after":{"id":%d,"count":2,"cost":"%s"}}]}}'
    for start in range(0, documents + again, 10_000 * scale):
        numbers = range(start, min(start + 10_000 * scale, documents + again))
        costs = (b"1.004" if number < documents and number % 9 == 0 else b"1" for number in numbers)
        site.produce(
            [
                Message(b"%d" % (n % documents), form % (n, cost))
                for n, cost in zip(numbers, costs, strict=True)
            ]
        )
    bad, behind = documents // 9, len(range(0, again, 9))
    site.change_settings(max_held=bad + behind + 1)

    run = site.start_run()
    site.serve(["kill:checkpoint_sent:5"]).wait_for_crash()
    bridge = site.serve()
    event = run.finish().json
    assert (event["rejected"], event["held"]) == (bad, bad + behind)
    assert event["datasources"]["notes"]["rows"] == documents + again - bad - behind

    bridge.crash()
    site.delete_store()
    round_costs(site)
    retry = site.start("held", "retry", "memos", "--all", "--json")
    site.serve(["kill:committed:1"]).wait_for_crash()
    site.serve()
    assert retry.finish().json["held"] == 0
    site.call("request", "notes", "--destination", "sums", "--mode", "init-no-data", "--from", "earliest")
    sums = site.call(
        "request", "notes", "--destination", "sums", "--as", "net", "--by", "cost", "--out", "-"
    ).json
    assert (sums["cost"], sums["count"]) == ("1.00", 2 * (documents + again))
    assert site.ask("check", "notes", "--rows", "0")["rows"] == documents + again

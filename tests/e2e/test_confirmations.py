"""Postings that wait for a confirmation, which comes early, late, twice, as failed, or never."""

import pytest
from harness import Message, notes
from harness.holds import bad_step, confirm, held, published, require_confirmations, step

MODES = ["serialized", "unserialized"]


def confirming(deploy, mode, lanes=1, **settings):
    site = deploy(notes(update_mode=mode, lanes=lanes, partitions=lanes))
    require_confirmations(site, lanes, **settings)
    return site


@pytest.mark.parametrize("mode", MODES)
def test_early_late_and_repeated_confirmations_give_each_posting_once_through_a_lost_disk(deploy, mode):
    site = confirming(deploy, mode, lanes=2)
    bridge = site.serve()
    early, prompt, late = step("a", 1), step("b", 2), step("c", 3)
    site.post([prompt, late])
    confirm(site, [early, early, prompt, prompt])
    assert site.run()["held"] == 1
    assert (published(site), held(site)) == ([2], [("c", "unconfirmed")])
    bridge.crash()
    site.delete_store()
    site.kafka.expire(site.topic("confirmations"))

    site.serve()
    site.post([early])
    confirm(site, [late, late, prompt])
    assert site.run()["held"] == 0
    assert sorted(published(site)) == [1, 2, 3]


@pytest.mark.parametrize(
    ("mode", "meanwhile", "at_last"), [(MODES[0], [3], [3, 1, 2]), (MODES[1], [2, 3], [2, 3, 1])]
)
@pytest.mark.parametrize("state", ["failed", "overdue"])
def test_a_failed_or_overdue_posting_is_left_to_an_operator(deploy, mode, meanwhile, at_last, state):
    site = confirming(deploy, mode, confirm_timeout="1h")
    bridge = site.serve()
    first, second, other = step("a", 1), step("a", 2), step("b", 3)
    site.post([first, second, other])
    confirm(site, [second, other])
    site.run()
    assert site.ask("held", "retry", "memos", "--all")["postings"] == 0
    if state == "failed":
        confirm(site, [first], "failed")
    else:
        bridge.stop()
        site.serve([], clock_ahead_s=3700)
    site.run()
    confirm(site, [first])
    site.run()
    assert (published(site), held(site)[0]) == (meanwhile, ("a", state))

    site.call("held", "retry", "memos", "--document", "a")
    assert published(site) == at_last


@pytest.mark.parametrize("mode", ["queued", "direct"])
def test_queued_and_direct_never_wait_and_free_what_was_waiting(deploy, mode):
    site = confirming(deploy, "serialized")
    bridge = site.serve()
    site.post([step("a", 1)])
    assert site.run()["held"] == 1
    site.post([step("a", 2)])
    site.wait_for_staged(1)
    bridge.stop()

    site.change_settings(update_mode=mode)
    site.serve()
    site.post([step("a", 3)])
    assert site.run()["held"] == 0
    assert published(site) == [1, 2, 3]


def test_a_full_lane_still_reads_confirmations(deploy):
    site = confirming(deploy, "serialized", max_held=2)
    site.serve()
    postings = [step(f"d{number}", number) for number in range(5)]
    site.post(postings)
    site.run(status=4)
    confirm(site, postings)
    site.run()
    assert published(site) == [0, 1, 2, 3, 4]


def test_an_unreadable_confirmation_and_a_posting_with_no_id_are_rejected(deploy):
    site = confirming(deploy, "serialized")
    site.serve()
    site.kafka.produce(site.topic("confirmations"), [Message(b"a", b'{"confirms": "1", "status": "fine"}')])
    site.post([step("b", 2) | {"id": None}])
    assert site.run()["rejected"] == 2
    assert sorted(message.header("deltaq.reason")[:3] for message in site.rejected()) == ["id:", "sta"]
    assert held(site) == [("b", "rejected")]


def test_what_needs_order_is_refused_for_as_long_as_luws_lack_it(deploy, tmp_path):
    site = confirming(deploy, "unserialized")
    bridge = site.serve()
    site.post([step("a", 1), step("a", 2)])
    confirm(site, [step("a", 2)])
    site.run()
    request = ["request", "notes", "--destination", "dw", "--out", tmp_path / "rows"]
    assert "unserialized" in site.call("setup", "begin", "memos", status=3).log
    assert "unserialized" in site.call(*request, "--mode", "init", status=3).log
    site.call(*request, "--mode", "init-no-data", "--from", "earliest")
    assert "unserialized" in site.call(*request, "--as", "latest", status=3).log
    bridge.stop()

    site.change_settings(update_mode="queued")
    site.serve()
    site.run()
    assert "unserialized" in site.call("check", "notes", status=3).log
    assert site.ask(*request, "--as", "net")["rows"] == 2


def test_a_posting_staged_under_another_mode_still_follows_its_confirmation(deploy):
    site = confirming(deploy, "queued")
    bridge = site.serve()
    site.post([step("a", 1)])
    confirm(site, [step("a", 1)], "failed")
    site.wait_for_staged(1)
    bridge.stop()
    site.change_settings(update_mode="serialized")
    site.serve()
    site.run()
    assert held(site) == [("a", "failed")]


def test_a_posting_that_was_sent_and_confirmed_twice_flows_twice(deploy):
    site = confirming(deploy, "serialized")
    site.serve()
    site.post([step("a", 1)] * 2)
    site.run()
    confirm(site, [step("a", 1)] * 2)
    site.run()
    assert published(site) == [1, 1]


def test_a_retry_that_is_cut_off_does_not_overrule_the_failure_that_it_found(deploy):
    site = confirming(deploy, "serialized")
    bridge = site.serve()
    postings = [bad_step("a", 1), bad_step("b", 2)]
    site.post(postings)
    confirm(site, postings[:1], "failed")
    confirm(site, postings[1:])
    site.run()
    bridge.stop()
    site.change_settings({"round": ["cost"]})

    retry = site.start("held", "retry", "memos", "--all", "--json")
    site.serve(["kill:committed:1"]).wait_for_crash()
    site.serve()

    assert (retry.finish().json["postings"], published(site), held(site)) == (2, [2], [("a", "failed")])

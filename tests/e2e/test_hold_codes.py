"""A hold has a code and facts, and no reader passes over a record of the journal that it does not know."""

import json

import pytest
from harness import Message, notes, wait_until
from harness.applications import plain_lines
from harness.holds import bad_step, held, published, step
from harness.setups import load

LINE = {"order": "a", "line": 1, "product": "P", "price": "1.5", "quantity": 1, "amount": "1.5"}
newer = pytest.mark.parametrize(
    "record",
    [Message(b"later/PRIVATE", b"x"), Message(b"document/a", b"\xc3\x01" + bytes(range(8)))],
    ids=["kind", "format"],
)


def test_a_hold_and_its_rejection_carry_a_code_and_facts_and_can_be_chosen_by_the_code(deploy):
    site = deploy(notes())
    site.serve()
    site.post([bad_step("a", 1), step("a", 2), step("b", 3, count="is missing")])
    site.run()

    places, behind, wrong_type = site.ask("held", "list", "memos")["held"]
    place = {"datasource": "notes", "index": 0, "side": "after"}
    assert places["code"] == "too_many_places"
    assert places["facts"] == place | {"field": "cost", "value": "1.239", "limit": 2}
    assert (behind["code"], behind["facts"]) == ("behind_earlier_posting", {})
    assert (wrong_type["code"], wrong_type["facts"]["field"]) == ("wrong_type", "count")
    assert [
        (message.header("deltaq.code"), json.loads(message.header("deltaq.facts")))
        for message in site.rejected()
    ] == [(hold["code"], hold["facts"]) for hold in (places, wrong_type)]

    assert held(site, "--reason", "too_many") == []
    assert site.ask("held", "discard", "memos", "--reason", "too_many_places", "--force")["postings"] == 1
    assert (published(site), held(site)) == ([2], [("b", "rejected")])


@newer
def test_a_lane_waits_at_a_newer_record_of_its_journal_and_its_holds_are_not_listed(deploy, record):
    site = deploy(plain_lines())
    bridge = site.serve()
    site.produce([Message(b"a", json.dumps(LINE).encode()), Message(b"b", b"{")])
    site.run()
    bridge.stop()
    site.kafka.produce(site.topic("state.lines"), [record])

    assert "run the newer deltaq" in site.call("held", "list", "lines", status=3).log
    site.produce([Message(b"a", json.dumps(LINE | {"quantity": 2}).encode())])
    bridge = site.serve()
    wait_until(lambda: "this deltaq does not know" in bridge.log, "the lane says what it waits for")
    assert "PRIVATE" not in bridge.log
    assert [row["quantity"] for row in site.rows("order_lines", same_input=False)] == [1]


@newer
def test_images_are_neither_exported_nor_moved_past_a_newer_record(deploy, record):
    site = deploy(plain_lines(partitions=2))
    site.serve()
    site.produce([Message(b"a", json.dumps(LINE).encode())])
    site.run()
    site.kafka.produce(site.topic("state.lines"), [record])

    site.call("setup", "begin", "lines")
    load(site, "order_lines", [])
    assert "run the newer deltaq" in site.call("setup", "finish", "lines", status=3).log
    site.call("setup", "delete", "lines", "--unfinished")
    assert "run the newer deltaq" in site.call("lanes", "set", "lines", "2", status=3).log

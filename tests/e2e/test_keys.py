"""A document whose postings lie in two partitions, or in two lanes."""

import time

import pytest
from harness import Destination, Message, wait_until
from harness.applications import notes
from harness.change_events import Database, Feed, Tables, note_row
from harness.encoding import to_json

JAVA = {"partitioner": "murmur2_random"}
LIBRDKAFKA = {"partitioner": "consistent_random"}
FNV1A = {"partitioner": "fnv1a_random"}
NUMBERS = range(40)


def post(site, form, count, partitioner, numbers=NUMBERS, **fields):
    """Takes each note from `count` - 1 to `count`. Gives each one's partition."""

    def value(number):
        if form == "documents":
            return {"id": number, "count": count}
        before = {"before": {"id": number, "count": count - 1}} if count > 1 else {}
        change = before | {"after": {"id": number, "count": count}}
        return {"document": str(number), "changes": {"notes": [change]}}

    messages = [Message(str(number).encode(), to_json(value(number)), **fields) for number in numbers]
    return [message.partition for message in site.produce(messages, properties=partitioner)]


def assert_counts(site, count):
    """For a target that sums and for one that overwrites."""
    rows = site.rows("notes", same_input=False)
    assert sum(row["count"] for row in rows) == count * len(NUMBERS)
    assert {row["id"]: row["count"] for row in rows} == dict.fromkeys(NUMBERS, count)


def held_codes(site, application="memos"):
    return [entry["code"] for entry in site.ask("held", "list", application)["held"]]


@pytest.mark.parametrize(
    ("form", "mode", "partitions", "partitioner", "clock_step_s", "running"),
    [
        ("documents", "queued", (2, 3), JAVA, 0, False),
        ("documents", "direct", (2, 3), FNV1A, 0, False),
        ("changes", "queued", (2, 3), LIBRDKAFKA, -3600, True),
        ("changes", "direct", (2, 4), JAVA, -3600, False),
        ("documents", "serialized", (1, 2), JAVA, -3600, False),
    ],
)
def test_postings_from_before_added_partitions_go_first(
    deploy, form, mode, partitions, partitioner, clock_step_s, running
):
    site = deploy(notes(input=form, update_mode=mode, partitions=partitions[0]))
    bridge = site.serve()
    site.wait_for_state("idle")
    if not running:
        bridge.stop()
    before = post(site, form, 1, partitioner)
    site.kafka.grow_topic(site.posting_topic(), partitions[1])
    after = post(site, form, 2, partitioner, timestamp_ms=int((time.time() + clock_step_s) * 1000) + 1)
    assert before != after
    if not running:
        site.serve()
    site.run()
    assert_counts(site, 2)


@pytest.mark.parametrize("form", ["documents", "changes"])
def test_one_lane_keeps_the_order_of_two_partitioners(deploy, form):
    site = deploy(notes(input=form, partitions=3))
    for count, partitioner in enumerate([JAVA, LIBRDKAFKA, JAVA], 1):
        post(site, form, count, partitioner)
    site.serve()
    site.run()
    assert_counts(site, 3)


def test_documents_that_two_lanes_meet_at_once_count_once(deploy):
    site = deploy(notes(input="documents", partitions=2, lanes=2))
    places = zip(post(site, "documents", 1, JAVA), post(site, "documents", 2, LIBRDKAFKA), strict=True)
    split = [number for number, (java, other) in enumerate(places) if java != other]
    site.serve()
    site.run()
    rows = site.rows("notes")
    for number in NUMBERS:
        total = sum(row["count"] for row in rows if row["id"] == number)
        assert total in (0, 1, 2) if number in split else total == 2
    held = site.ask("held", "list", "memos")["held"]
    assert {(int(entry["document"]), entry["code"]) for entry in held} == {
        (number, "document_in_other_lane") for number in split
    }

    site.call("held", "discard", "memos", "--all")
    site.call("setup", "refresh", "memos")
    site.call("lanes", "set", "memos", "--partitioner", "murmur2", "--force")
    post(site, "documents", 3, JAVA)
    assert site.run()["held"] == 0
    assert sum(row["count"] for row in site.rows("notes")) == 3 * len(NUMBERS)


@pytest.mark.parametrize(
    ("form", "first", "second", "options"),
    [
        ("documents", JAVA, LIBRDKAFKA, ["--partitioner", "crc32", "--force"]),
        ("documents", LIBRDKAFKA, JAVA, ["--partitioner", "murmur2", "--force"]),
        ("changes", JAVA, LIBRDKAFKA, []),
    ],
)
def test_a_change_of_partitioner_is_held_until_the_lanes_are_set(deploy, form, first, second, options):
    site = deploy(notes(input=form, partitions=2, lanes=2))
    before = post(site, form, 1, first)
    site.serve()
    site.run()
    after = post(site, form, 2, second)
    moved = sum(old != new for old, new in zip(before, after, strict=True))
    assert site.run()["held"] == moved > 0
    assert set(held_codes(site)) == {"document_in_other_lane"}

    site.call("setup", "refresh", "memos")
    site.call("lanes", "set", "memos", *options)
    site.call("held", "retry", "memos", "--all")
    post(site, form, 3, second)
    assert site.run()["held"] == 0
    assert sum(row["count"] for row in site.rows("notes", same_input=False)) == 3 * len(NUMBERS)
    state = Destination(site, "notes").delta("--mode", "full")[1]
    assert {row["id"]: row["count"] for row in state} == dict.fromkeys(NUMBERS, 3)


def test_a_retry_does_not_put_a_document_over_a_newer_one_from_another_lane(deploy):
    site = deploy(notes(input="documents", partitions=2, lanes=2))
    site.serve()
    # Note 1 ends as it began, note 2 is deleted, and only note 3 has its newest state held.
    for lane, counts in (0, {1: 1, 2: 1, 3: 1}), (1, {1: 2, 2: 2, 3: 2}), (0, {1: 1, 2: None}):
        states = {
            str(note).encode(): count and {"id": note, "count": count} for note, count in counts.items()
        }
        site.produce(
            [Message(key, state and to_json(state), partition=lane) for key, state in states.items()]
        )
        site.run()
    assert held_codes(site) == ["document_in_other_lane"] * 3

    site.call("setup", "refresh", "memos")
    site.call("lanes", "set", "memos", "--partitioner", "crc32", "--force")
    for _ in range(2):
        site.call("held", "retry", "memos", "--all")
    assert held_codes(site) == ["posting_overtaken"] * 2
    rows = site.rows("notes", same_input=False)
    assert [sum(row["count"] for row in rows if row["id"] == note) for note in (1, 2, 3)] == [1, 0, 2]


def test_a_retry_of_a_change_that_another_lane_has_passed_must_name_it(deploy):
    site = deploy(notes(partitions=2, lanes=2))
    site.serve()
    for count, lane in enumerate([0, 1, 0], 1):
        post(site, "changes", count, None, [7], partition=lane)
        site.run()
    site.call("lanes", "set", "memos")
    assert "--offsets 1:0" in site.call("held", "retry", "memos", "--all", status=3).log
    site.call("held", "retry", "memos", "--offsets", "1:0")
    assert sum(row["count"] for row in site.rows("notes", same_input=False)) == 3


def test_a_document_that_comes_late_by_another_partition_is_held(deploy):
    site = deploy(notes(input="documents", partitions=2))
    site.serve()
    now_ms = int(time.time() * 1000)
    for count, partition, age_ms in (2, 0, 0), (1, 1, 5000):
        post(site, "documents", count, None, [7], partition=partition, timestamp_ms=now_ms - age_ms)
        site.run()
    site.call("held", "retry", "memos", "--all")
    assert held_codes(site) == ["posting_overtaken"]
    assert [row["count"] for row in site.rows("notes")] == [2]
    site.call("held", "retry", "memos", "--offsets", "1:0")
    assert [row["count"] for row in site.rows("notes")] == [2, -2, 1]


def test_a_new_lane_knows_that_keys_are_not_their_documents(deploy):
    site = deploy(notes(input="documents", document="id", partitions=2))
    bridge = site.serve()
    site.produce([Message(b"shop", to_json({"id": 7, "count": 5}), partition=1)])
    site.run()
    bridge.stop()
    site.call("lanes", "set", "memos", "2")
    site.change_settings(lanes=2)
    site.serve()
    site.produce([Message(b"shop", None, partition=1)])
    site.run()
    assert held_codes(site) == ["tombstone_names_nothing"]


@pytest.mark.parametrize(("form", "mode"), [("documents", "direct"), ("changes", "queued")])
def test_a_rule_of_the_producers_own_keeps_flowing_also_without_the_store(deploy, form, mode):
    site = deploy(notes(input=form, update_mode=mode, partitions=3, lanes=3))
    for count in 1, 2:
        bridge = site.serve()
        post(site, form, count, JAVA, range(20))
        post(site, form, count, None, range(20, 40), partition=1)
        assert site.run()["held"] == 0
        bridge.stop()
        site.delete_store()
    assert_counts(site, 2)


@pytest.mark.parametrize("form", ["changes", "documents"])
def test_lanes_share_nothing_while_all_producers_use_librdkafkas_partitioner(deploy, form):
    site = deploy(notes(input=form, partitions=3, lanes=3))
    site.serve()
    for count in 1, 2:
        post(site, form, count, LIBRDKAFKA)
        assert site.run()["held"] == 0
    assert_counts(site, 2)
    assert [
        record.key for record in site.kafka.read(site.topic("state.memos")) if b"claim" in record.key
    ] == []


def test_a_setup_puts_its_documents_where_librdkafkas_partitioner_has_put_the_others(deploy):
    site = deploy(notes(input="documents", partitions=2, lanes=2))
    site.serve()
    post(site, "documents", 1, LIBRDKAFKA, range(20))
    site.run()
    (site.folder / "notes.csv").write_text("id,count\n" + "".join(f"{number},1\n" for number in NUMBERS))
    site.call("setup", "begin", "memos")
    site.call("setup", "load", "notes", site.folder / "notes.csv")
    site.call("setup", "finish", "memos")
    post(site, "documents", 2, LIBRDKAFKA)
    assert site.run()["held"] == 0
    assert sum(row["count"] for row in site.rows("notes", same_input=False)) == 2 * len(NUMBERS)


def test_a_lane_says_which_other_it_waits_for_to_claim(deploy):
    site = deploy(notes(input="documents", update_mode="direct", partitions=2, lanes=2))
    site.serve()
    site.run()
    site.kafka.produce(site.topic("commands.memos"), [Message(b"stray", b"no command", partition=1)])
    post(site, "documents", 1, None, partition=0)

    def codes():
        return [queue["code"] for queue in site.ask("queues")["queues"]]

    wait_until(lambda: codes() == ["claims_awaited", "command_foreign"], "both lanes to wait")
    site.call("lanes", "accept", "memos")
    site.run()
    assert_counts(site, 1)


def test_a_document_under_two_keys_is_held(deploy):
    site = deploy(notes(input="documents", document="id", partitions=2, lanes=2))
    site.serve()
    for lane in 0, 1:
        site.produce([Message(f"shop {lane}".encode(), to_json({"id": 7, "count": 5}), partition=lane)])
        assert site.run()["held"] == lane
    assert [row["count"] for row in site.rows("notes")] == [5]


def test_a_tombstone_under_a_key_that_is_not_the_document_is_held(deploy):
    site = deploy(notes(input="documents", document="id"))
    site.serve()
    site.post_documents([("8", None), ("shop", {"id": 7, "count": 5}), ("shop", None)])
    site.run()
    assert held_codes(site) == ["tombstone_names_nothing"]
    site.call("held", "discard", "memos", "--all")
    site.post_documents([("7", None)])
    site.run()
    assert [row["count"] for row in site.rows("notes")] == [5, -5]


def test_versions_start_afresh_once_another_member_is_accepted_for_them(deploy):
    site = deploy(notes(input="documents", version="stamp"))
    bridge = site.serve()
    stamped = [(str(number), {"id": number, "count": 1, "stamp": 900}) for number in (1, 2)]
    site.post_documents([*stamped, ("2", None)])
    site.run()
    bridge.stop()
    site.change_settings(version="revision")
    site.call("schema", "accept", "memos")
    site.serve()
    for revision in 2, 1:
        site.post_documents([(str(number), {"id": number, "revision": revision}) for number in (1, 2)])
        assert site.run()["stale"] == (2 if revision == 1 else 0)


def test_documents_of_a_setup_wait_for_their_images_to_follow_the_producers(deploy):
    site = deploy(notes(input="documents", partitions=2, lanes=2))
    site.serve()
    site.wait_for_state("idle")
    (site.folder / "notes.csv").write_text("id,count\n" + "".join(f"{number},1\n" for number in NUMBERS))
    site.call("setup", "begin", "memos")
    site.call("setup", "load", "notes", site.folder / "notes.csv")
    site.call("setup", "finish", "memos")
    post(site, "documents", 2, LIBRDKAFKA)
    assert site.run()["held"] > 0
    site.call("lanes", "set", "memos", "--partitioner", "crc32")
    site.call("held", "retry", "memos", "--all")
    assert sum(row["count"] for row in site.rows("notes", same_input=False)) == 2 * len(NUMBERS)


def test_rows_that_added_partitions_take_to_another_lane_are_held_after_an_accept(deploy):
    site, database = deploy(Tables(transactions=False, lanes=2)), Database()
    feed = Feed(site)
    site.kafka.grow_topic(feed.topic("notes"), 2)
    site.serve()
    inserts = [database.insert("notes", note_row(number, count=1))[0].message() for number in range(20)]
    site.kafka.produce(feed.topic("notes"), inserts, JAVA)
    site.run()
    site.kafka.grow_topic(feed.topic("notes"), 3)
    updates = [database.update("notes", number, count=2)[0].message() for number in range(20)]
    site.kafka.produce(feed.topic("notes"), updates, JAVA)
    site.wait_for_state("stopped")
    wait_until(lambda: site.start("lanes", "accept", "tables").wait() == 0, "the lanes to accept")
    assert site.run()["held"] > 0
    site.call("lanes", "set", "tables", "--partitioner", "murmur2", "--force")
    site.call("held", "retry", "tables", "--all")
    assert sum(row["count"] for row in site.rows("notes")) == 2 * 20


def test_a_compacted_topic_of_changes_stops_the_lane_until_that_is_changed(deploy):
    site = deploy(notes(topic_settings={"cleanup.policy": "compact"}))
    post(site, "changes", 1, JAVA)
    site.serve()
    assert "is compacted" in site.run(status=4)["problem"]
    site.kafka.alter(site.posting_topic(), {"cleanup.policy": "delete"})
    site.wait_for_staged(len(NUMBERS))
    site.run()
    assert_counts(site, 1)

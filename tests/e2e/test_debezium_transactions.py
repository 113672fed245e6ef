"""A source transaction goes out whole, however its events and its end arrive."""

import json
import random
from collections import Counter
from dataclasses import replace

import pytest
from harness.change_events import ENDS, Database, Feed, Tables, line_row, note_row
from harness.waiting import wait_until

DAY_S = 24 * 3600


@pytest.fixture
def database():
    return Database()


def start(deploy, partitions=1, **settings):
    site = deploy(Tables(**settings))
    return site, Feed(site, partitions), site.serve()


def order(database, number, lines=2):
    """A note that counts its order's lines."""
    rows = [database.insert("order_lines", line_row(str(number), line)) for line in range(lines)]
    return [database.insert("notes", note_row(number, lines)), *rows]


def whole_orders(feed):
    counted = {str(number): row["count"] for (number,), row in feed.table("notes").items()}
    assert counted == Counter(number for number, _ in feed.table("order_lines"))
    return sorted(map(int, counted))


def test_a_transaction_waits_for_its_end_and_for_all_that_its_end_counts(deploy, database):
    site, feed, bridge = start(deploy)
    for change in order(database, 0, 1):
        change[0].value["op"] = "r"
        feed.send(change)
    one = database.commit(*order(database, 1))
    two = database.commit(*order(database, 2), database.insert("audit", {"id": 1}))
    three = database.commit(*order(database, 3))
    for event in three[1:-1]:
        event.value["source"] = three[1].value["source"]
    foreign, empty = database.commit(database.insert("audit", {"id": 2})), database.commit()

    event = feed.run(one[:2], two[:3], one[2:3], two[3:], three[-1:], foreign, empty)
    assert (whole_orders(feed), event["postings"], event["held"]) == ([0, 2], 3, 2)
    assert {held["reason"] for held in feed.held()} == {"waits for source transaction 700 to be whole"}
    assert site.events("transaction_open") == []

    feed.run(three[:-2], one[-1:])
    (report,) = site.events("transaction_open")
    assert report["transaction"] == "700"
    assert "2 of its events have come, and its end counts 3" in report["problem"]

    bridge.crash()
    site.delete_store()
    site.serve()
    feed.run(three[-2:-1])
    assert whole_orders(feed) == [0, 2, 3]
    assert feed.run(one[3:-1])["held"] == 0
    feed.assert_equals(database)
    assert site.events("transaction_split") == []


def test_a_transaction_waits_for_a_table_whose_topic_does_not_name_it(deploy, database):
    site = deploy(Tables(routed=True))
    feed = Feed(site)
    site.serve()
    *events, line, end = database.commit(*order(database, 1))
    end.value["data_collections"][1]["data_collection"] = "public.positions"
    feed.run(events, [end])
    assert whole_orders(feed) == []
    feed.run([line])
    assert whole_orders(feed) == [1]


def test_what_a_restarted_connector_sends_again_gives_no_rows(deploy, database):
    site, feed, bridge = start(deploy)
    first = database.commit(*order(database, 1), database.update("notes", 1, tone="URGENT"))
    second = database.commit(database.delete("order_lines", "1", 0), database.update("notes", 1, count=1))
    third = database.commit(*order(database, 2, 3))
    feed.run(first, second, third[:3])
    rows = len(site.rows("notes") + site.rows("order_lines"))
    bridge.crash()
    site.serve()

    event = feed.run(first[2:], second, third[:3], third[1:3])
    assert (event["stale"], event["held"]) == (9, 2)
    assert len(site.rows("notes") + site.rows("order_lines")) == rows
    feed.run(third[2:])
    feed.assert_equals(database)

    # Older connectors count only what follows the restart, which may be nothing.
    fourth = database.commit(*order(database, 4, 5))
    feed.run(fourth[:6])
    feed.run(database.numbered(703, fourth[5:-1]))
    assert whole_orders(feed) == [1, 2, 4]
    fifth = database.commit(*order(database, 5))
    feed.run(database.numbered(704, []))
    assert feed.run(fifth[:-1])["held"] == 0
    feed.assert_equals(database)
    assert site.events("transaction_split") == []


def test_a_replay_of_forgotten_transactions_ends_in_the_right_state(deploy, database):
    site, feed, bridge = start(deploy)
    old = database.commit(database.insert("notes", note_row(1, 1)))
    feed.run(old)
    bridge.stop()
    site.serve([], clock_ahead_s=2 * DAY_S)
    database.now_ms += 2000 * DAY_S
    recent = database.commit(database.update("notes", 1, count=2))
    last = database.commit(database.update("notes", 1, count=3), database.insert("notes", note_row(2)))
    feed.run(recent, last[:2])

    assert feed.run(old, recent, last)["held"] == 0
    assert [row["count"] for row in site.rows("notes") if row["_mode"] == "AFTER"] == [2, 1, 2, 3]
    feed.assert_equals(database)


def test_transactions_that_come_again_after_events_outside_any_end_in_the_right_state(deploy, database):
    site, feed, _ = start(deploy)
    for number in (1, 2):
        database.insert("notes", note_row(number))
    one, two = (database.snapshot("notes", number) for number in (1, 2))
    changed = database.commit(database.update("notes", 1, count=2), *order(database, 3))
    deleted = database.commit(database.delete("notes", 2))
    feed.run(one, two, changed, deleted)

    def assert_right_after(*parts):
        event = feed.run(*parts)
        feed.assert_equals(database)
        return event["stale"]

    # A snapshot of what has not changed leaves the lane its memory.
    assert assert_right_after(database.snapshot("notes", 1), changed, deleted) == 5
    assert_right_after(two, deleted)
    assert_right_after(one, changed, deleted)
    newer = database.commit(database.update("notes", 1, count=3))
    assert_right_after(newer)
    assert_right_after(changed, deleted, newer)

    # The snapshot's row comes again behind a transaction that is still open.
    last = database.commit(database.update("notes", 1, count=4))
    feed.run(last[:-1])
    feed.run(one, last[-1:])
    assert_right_after(changed, deleted, newer, last)

    # MySQL's truncate is in no transaction.
    truncate, filled = database.truncate("notes"), database.commit(*order(database, 4))
    assert_right_after(truncate, filled)
    assert_right_after(truncate, filled)
    assert site.events("transaction_split") == []


def test_an_event_that_does_not_fit_holds_its_transaction_until_it_is_settled(deploy, database):
    site, feed, bridge = start(deploy, decimals="string")
    first = database.commit(*order(database, 1, 1))
    second = database.commit(database.update("order_lines", "1", 0, product="q"))
    feed.run(first, second, first, second)
    assert [held["state"] for held in feed.held()] == ["transaction"] + 4 * ["rejected"]
    assert feed.table("notes") == {}
    bridge.stop()
    site.change_settings(decimals="base64")
    site.serve()
    assert site.ask("held", "retry", "tables", "--all")["held"] == 0
    feed.assert_equals(database)

    endless = database.commit(*order(database, 2))[:-1]
    feed.run(endless)
    assert site.ask("held", "retry", "tables", "--all")["held"] == 3
    assert site.ask("held", "retry", "tables", "--reason", "transaction 702 ")["held"] == 0
    assert "an operator said so" in site.events("transaction_split")[0]["problem"]
    feed.assert_equals(database)


def test_one_retry_frees_all_transactions_that_retention_has_left_incomplete(deploy, database):
    site, feed, _ = start(deploy, partitions=3)
    chance = random.Random(1)
    log = [random_transaction(database, chance, range(6)) for _ in range(60)]
    event = feed.run(*(events[:-1] for events in log[:40]), *log[40:])
    assert (event["postings"], feed.table("notes")) == (0, {})
    assert site.ask("held", "retry", "tables", "--reason", "source transaction")["held"] == 0
    feed.assert_equals(database)
    split = [int(event["transaction"]) for event in site.events("transaction_split")]
    assert len(split) == len(set(split))
    assert max(split) < 740


def test_a_lane_can_catch_up_without_the_transaction_topic_and_then_keep_transactions_whole(deploy, database):
    site, feed, bridge = start(deploy, transactions=False)
    feed.run(database.commit(*order(database, 1))[:-1], database.commit(*order(database, 2)))
    bridge.stop()
    site.reconfigure(Tables())
    site.serve()
    *events, end = database.commit(*order(database, 3))
    feed.run(events)
    assert whole_orders(feed) == [1, 2]
    assert feed.run([end])["held"] == 0
    feed.assert_equals(database)


def test_changes_that_name_no_transaction_flow_with_one_warning(deploy, database):
    _, feed, bridge = start(deploy)
    advice = "provide.transaction.metadata"
    feed.run(database.insert("notes", note_row(1)), database.commit(database.update("notes", 1, count=2)))
    assert advice not in bridge.log
    feed.run(database.update("notes", 1, count=3), database.update("notes", 1, count=4))
    assert bridge.log.count(advice) == 1
    feed.assert_equals(database)


def test_a_direct_lane_publishes_a_transaction_once_it_is_whole_and_mended(deploy, database, tmp_path):
    site, feed, _ = start(deploy, update_mode="direct")
    site.wait_for_staged(0)
    first, second = (database.commit(*order(database, number)) for number in (1, 2))
    (mended := tmp_path / "mended.json").write_text(json.dumps(first[2].value))
    first[2].value["after"]["quantity"] = "a few"
    feed.send(first, second)

    def notes(count):
        rows = site.rows("notes", settled=False)
        return len(rows) == count and [row["id"] for row in rows]

    assert wait_until(lambda: notes(1), "the whole transaction") == [2]
    site.call("held", "replace", "tables", mended, "--reason", "quantity")
    assert notes(2) == [2, 1]
    feed.assert_equals(database)
    assert site.events("run_ended") == []


def test_a_transaction_above_the_limit_is_split_between_documents(deploy, database):
    site, feed, _ = start(deploy, luw_documents=1, max_held=100)
    label = "x" * 300_000
    lines = [line_row(str(number), line, label=label) for line in range(5) for number in range(8)]
    feed.run(database.commit(*(database.insert("order_lines", line) for line in lines)))
    parts = [Counter(row["_document"] for row in luw.rows) for luw in site.luws("order_lines")]
    assert len(parts) == 2
    assert all(set(part.values()) == {5} for part in parts)
    assert [event["transaction"] for event in site.events("transaction_split")] == ["700"]

    many = database.commit(*(database.insert("notes", note_row(number)) for number in range(250)))
    assert feed.run(many)["held"] == 0
    assert "max_held" in site.events("transaction_split")[-1]["problem"]
    feed.assert_equals(database)


def test_transactions_that_alternate_under_one_key_do_not_wait_for_each_other(deploy, database):
    site, feed, _ = start(deploy)
    first = database.commit(database.insert("notes", note_row(1)), database.update("notes", 1, count=2))
    snapshot = [replace(first[1], value=first[1].value | {"op": "r", "transaction": None})]
    one, two = (database.commit(*order(database, number)) for number in (2, 3))
    keyless = [replace(event, key=None) for pair in zip(one, two, strict=True) for event in pair]
    assert feed.run(first[:2], snapshot, first[2:], keyless)["held"] == 0
    feed.assert_equals(database)
    assert all(
        "under one Kafka key" in event["problem"] for event in site.wait_for_events("transaction_split")
    )


def test_a_direct_lane_that_catches_up_does_not_fill_max_held_from_the_quickest_topic(deploy, database):
    site = deploy(Tables(update_mode="direct", max_held=40))
    feed = Feed(site)
    transactions = [
        database.commit(
            database.insert("notes", note_row(number)),
            database.insert("order_lines", line_row(str(number), 1, label="x" * 40_000)),
        )
        for number in range(150)
    ]
    feed.send(*transactions)
    site.serve()
    assert site.run()["held"] == 0
    feed.assert_equals(database)


def test_a_truncate_waits_for_its_transaction_and_its_table_waits_for_the_truncate(deploy, database):
    site, feed, bridge = start(deploy)
    first = database.commit(*order(database, 1))
    truncates = [*order(database, 2), database.truncate("notes"), database.truncate("order_lines")]
    reload = database.commit(*truncates, *order(database, 3))
    later = database.commit(*order(database, 4))
    snapshot = [event for change in order(database, 5) for event in change]
    feed.run(first, reload[:-1], later, snapshot)
    assert whole_orders(feed) == [1]

    bridge.crash()
    site.serve()
    assert feed.run(reload[-1:], reload, later)["held"] == 0
    feed.assert_equals(database)
    assert [row["id"] for row in site.rows("notes")][:3] == [1, 1, 3]
    assert (len(site.events("table_truncated")), site.events("transaction_split")) == (2, [])

    text = "x" * 500_000
    feed.run(database.commit(*(database.insert("notes", note_row(n, text=text)) for n in range(10, 22))))
    feed.run(database.commit(database.truncate("notes"), database.insert("notes", note_row(21))))
    feed.assert_equals(database)
    (split,) = site.events("transaction_split")
    assert "truncates a large table" in split["problem"]


def random_transaction(database, chance, numbers):
    """Every order's note goes on counting its lines."""
    notes, lines = database.tables["notes"], database.tables["order_lines"]
    changes = []
    for _ in range(chance.randint(1, 3)):
        number, free = chance.choice(numbers), [other for other in numbers if (other,) not in notes]
        own = sorted(line for name, line in lines if name == str(number))
        action = chance.choice(["add", "change", "move", "delete", "audit"])
        if (number,) not in notes:
            changes += [
                *order(database, number),
                database.update("notes", number, text=f"t{chance.random()}"),
            ]
        elif action == "add":
            changes.append(database.insert("order_lines", line_row(str(number), own[-1] + 1)))
            changes.append(database.update("notes", number, count=len(own) + 1))
        elif action == "change":
            changes.append(database.update("order_lines", str(number), own[0], quantity=chance.randint(1, 3)))
        elif action == "move" and free:
            changes.append(database.update("notes", number, id=free[0]))
            changes += [database.update("order_lines", str(number), line, order=str(free[0])) for line in own]
        elif action == "delete":
            changes += [database.delete("order_lines", str(number), line) for line in own]
            changes.append(database.delete("notes", number))
        else:
            changes.append(database.insert("audit", {"id": number}))
    return database.commit(*changes)


@pytest.mark.parametrize(("seed", "mode"), [(1, "queued"), (2, "direct")])
def test_no_run_shows_part_of_a_transaction_while_topics_lag_and_both_sides_restart(
    deploy, database, seed, mode
):
    chance = random.Random(seed)
    site, feed, bridge = start(deploy, partitions=3, update_mode=mode, luw_documents=7)
    log = [event for _ in range(250) for event in random_transaction(database, chance, range(12))]
    stream, at = [], 0
    while at < len(log):
        stream += log[at : at + 300]
        at += chance.randint(150, 300)
    topics = {
        table: [event for event in stream if event.table == table] for table in ["notes", "order_lines", ENDS]
    }
    sent = dict.fromkeys(topics, 0)
    for step in range(1, 7):
        for table, events in topics.items():
            until = len(events) * step // 6 - (chance.randrange(40) if step < 6 else 0)
            feed.send(events[sent[table] : until])
            sent[table] = until
        if step in (2, 4):
            bridge.crash()
            if step == 4:
                site.delete_store()
            bridge = site.serve()
        event = site.run()
        assert whole_orders(feed)
    assert event["held"] == 0
    feed.assert_equals(database)
    assert site.events("transaction_split") == []

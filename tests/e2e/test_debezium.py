"""Debezium's change events through a lane, without source transactions."""

import random
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from harness.change_events import START_MS, Database, Event, Feed, Tables, line_row, note_row
from harness.setups import full, load


def changes(site, since=0):
    return [(row["_mode"], row["id"], row["count"], row["text"]) for row in site.rows("notes")[since:]]


def test_events_become_signed_rows_from_the_stored_images(deploy):
    site, database = deploy(Tables(transactions=False)), Database()
    feed = Feed(site)
    bridge = site.serve()
    first = database.insert("notes", note_row(1, 10, text="long", cost=Decimal("-0.01")))
    log = [
        *first,
        *database.insert("notes", note_row(2, 20)),
        *database.insert("order_lines", line_row("a", 1)),
    ]
    log[1].value["source"] = log[0].value["source"]
    feed.run(log)
    assert changes(site) == [("NEW", 1, 10, "long"), ("NEW", 2, 20, "")]
    assert site.rows("notes")[0]["_posted_at"] == datetime.fromtimestamp(START_MS / 1000, UTC)
    assert site.rows("order_lines")[0]["_document"] == "a"

    bridge.crash()
    site.delete_store()
    site.serve()
    later = [*database.update("notes", 1, count=11), *database.delete("notes", 2)]
    later[1].value["before"] = None
    later += database.update("notes", 1, id=3)
    keyless = database.update("notes", 3, count=12)
    keyless[0].key = None
    feed.run(later, keyless)
    assert changes(site, 2) == [
        ("BEFORE", 1, -10, "long"),
        ("AFTER", 1, 11, "long"),
        ("REVERSE", 2, -20, ""),
        ("REVERSE", 1, -11, "long"),
        ("NEW", 3, 11, "long"),
        ("BEFORE", 3, -11, "long"),
        ("AFTER", 3, 12, "long"),
    ]

    # Again from the start, and from where an update leans on a row that is gone by now.
    for resent in (log + later + keyless, later + keyless):
        assert feed.run(resent)["held"] == 0
        feed.assert_equals(database)

    # One update that changes the key, and a tombstone whose deletion was compacted away.
    moved = database.update("notes", 3, id=4)[-1]
    moved.headers, moved.value = {}, moved.value | {"op": "u", "before": {"id": 3}}
    before = len(changes(site))
    feed.run([moved], database.delete("order_lines", "a", 1)[1:])
    assert changes(site, before) == [("REVERSE", 3, -12, "long"), ("NEW", 4, 12, "long")]
    feed.assert_equals(database)


def test_a_value_that_is_neither_sent_nor_stored_holds_its_row_until_a_snapshot(deploy):
    site, database = deploy(Tables(transactions=False)), Database()
    feed = Feed(site)
    site.serve()
    database.insert("notes", note_row(1, text="long"))
    flattened = Event("notes", {"schema": None, "payload": {"id": 9}}, note_row(9))
    updates = [*database.update("notes", 1, count=2), *database.update("notes", 1, count=3)]
    feed.run(updates, database.insert("notes", note_row(2)), [flattened])
    lacking, behind, rejected = feed.held()
    assert (lacking["state"], behind["state"], rejected["state"]) == ("underived", "behind", "rejected")
    assert "text: Debezium left the value out" in lacking["reason"]
    assert "ExtractNewRecordState" in rejected["reason"]
    assert site.ask("held", "list", "tables", "--document", '{"id":9}')["held"] == [rejected]
    assert rejected["document"] == '{"id":9}'
    assert site.ask("held", "list", "tables", "--document", "9")["held"] == [rejected]
    assert site.ask("held", "retry", "tables", "--document", "1")["still_held"] == 1
    assert list(feed.table("notes")) == [(2,)]

    event = feed.run(database.snapshot("notes", 1))
    assert (event["superseded"], event["held"]) == (2, 1)

    *deletion, creation = database.update("notes", 1, id=3)
    assert feed.run([creation])["held"] == 2
    assert feed.run(deletion)["held"] == 1
    feed.assert_equals(database)


def test_large_values_follow_their_rows_through_changes_of_key_partitions_and_restarts(deploy):
    site, database, chance = deploy(Tables(transactions=False)), Database(), random.Random(1)
    feed = Feed(site, partitions=3)
    site.serve()
    log = []
    for step in range(400):
        number, other = chance.sample(range(8), 2)
        notes = database.tables["notes"]
        if (number,) not in notes:
            log += database.insert("notes", note_row(number, text=f"long {step}"))
        elif (other,) not in notes:
            log += database.update("notes", number, id=other)
        elif step % 2:
            log += database.delete("notes", number)
        else:
            log += database.update("notes", number, count=step)
    for parts in ([log[:300], log[100:300]], [log[200:]], [log[-150:]]):
        assert feed.run(*parts)["held"] == 0
    feed.assert_equals(database)


@pytest.mark.parametrize("transactions", [False, True])
def test_a_setup_gives_rows_their_images_while_the_source_goes_on(deploy, transactions):
    site, database = deploy(Tables(transactions)), Database()
    feed = Feed(site)
    site.serve()
    site.run()
    for number in range(1, 5):
        database.insert("notes", note_row(number, 10, text="long"))
    database.insert("order_lines", line_row("a", 1))
    site.call("setup", "begin", "tables")
    for name in ["notes", "order_lines"]:
        load(site, name, list(database.tables[name].values()))

    updates = [database.update("notes", number, count=11) for number in (2, 3, 3)]
    reload = [database.truncate("order_lines"), database.insert("order_lines", line_row("b", 1))]
    *events, end = database.commit(*updates, database.delete("notes", 4), *reload)
    feed.send(events, [Event("notes", {"id": 9}, {"op": "?"})])
    assert "are held" in site.call("setup", "finish", "tables", status=3).log
    assert site.rows("notes") == []
    site.call("held", "discard", "tables", "--document", '{"id":9}')
    if transactions:
        assert "are held" in site.call("setup", "finish", "tables", status=3).log
    feed.send([end])
    site.call("setup", "finish", "tables")
    feed.assert_equals(database)
    assert {row["id"]: row["count"] for row in full(site, "notes")} == {1: 10, 2: 11, 3: 11}

    before = len(changes(site))
    feed.run(database.commit(database.update("notes", 1, count=20)))
    assert changes(site, before) == [("BEFORE", 1, -10, "long"), ("AFTER", 1, 20, "long")]


def test_a_setup_frees_the_transactions_that_lack_its_values(deploy):
    site, database = deploy(Tables()), Database()
    feed = Feed(site)
    site.serve()
    for number in (1, 2):
        database.insert("notes", note_row(number, text="long"))
    updates = [database.update("notes", number, count=2) for number in (1, 2)]
    assert (
        feed.run(database.commit(*updates), database.commit(database.update("notes", 1, count=3)))["held"]
        == 3
    )
    site.call("setup", "begin", "tables")
    for name in ["notes", "order_lines"]:
        load(site, name, list(database.tables[name].values()))
    site.call("setup", "finish", "tables")
    feed.assert_equals(database)


def test_a_truncate_does_not_keep_rows_out_of_the_setup_of_a_new_structure(deploy):
    application, database = Tables(transactions=False), Database()
    site = deploy(application)
    feed = Feed(site)
    bridge = site.serve()
    feed.run(database.truncate("notes"), database.insert("notes", note_row(1, 10)))
    bridge.stop()
    application.datasources[0].key_figures = ["count"]
    site.reconfigure(application)
    site.call("schema", "accept", "tables")
    site.serve()
    site.call("setup", "begin", "tables")
    for name in ["notes", "order_lines"]:
        load(site, name, list(database.tables[name].values()))
    site.call("setup", "finish", "tables")
    assert [(row["id"], row["count"]) for row in full(site, "notes")] == [(1, 10)]


def test_a_truncate_reverses_every_row_of_its_table_also_over_a_crash(deploy):
    site, database = deploy(Tables(transactions=False)), Database()
    feed = Feed(site)
    bridge = site.serve()
    rows = [event for number in range(10_500) for event in database.insert("notes", note_row(number, 2))]
    feed.run(rows, database.insert("order_lines", line_row("a", 1)), [Event("notes", {"id": 7}, {"op": "?"})])
    bridge.stop()

    bridge = site.serve(["kill:committed:1"])
    feed.send(database.truncate("notes"), database.insert("notes", note_row(7, 5)))
    run = site.start_run()
    bridge.wait_for_crash()
    site.serve()
    assert run.finish().json["held"] == 0
    feed.assert_equals(database)
    assert [event["topic"] for event in site.events("table_truncated")] == [feed.topic("notes")]


def test_a_truncate_among_several_partitions_waits_for_an_operator(deploy):
    site, database = deploy(Tables()), Database()
    feed = Feed(site, partitions=3)
    site.serve()
    feed.run(database.commit(*(database.insert("notes", note_row(number)) for number in range(9))))
    feed.run(database.commit(database.truncate("notes"), database.insert("order_lines", line_row("a", 1))))
    (held,) = feed.held()
    assert site.events("truncate_held")[0]["problem"] == held["reason"]
    assert site.ask("held", "retry", "tables", "--all")["still_held"] == 1
    assert len(feed.table("notes")) == 9

    offsets = f"{held['partition']}:{held['offset']}"
    assert site.ask("held", "retry", "tables", "--offsets", offsets)["held"] == 0
    feed.assert_equals(database)

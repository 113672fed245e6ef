"""`destination list`, `rewind` and `delete`, and consumer groups as destinations."""

from datetime import UTC, datetime

import pytest
from harness import Destination, Shop, sales
from harness.requests import publish, rows_of

READ_ALL = 'cat "$DELTAQ_DIR"/* >/dev/null'


def lanes_of(site):
    luws = site.luws("order_lines")
    return [[luw for luw in luws if luw.lane == lane] for lane in (0, 1)]


def standing(destination):
    entry = destination.entry()
    return entry["gettid"], entry["gottid"], entry["read"], entry["recorded"]


def test_the_list_shows_gettid_and_gottid_with_what_is_read_and_recorded(stocked):
    warehouse, lanes = Destination(stocked).init(), lanes_of(stocked)
    start, end, count = [None, None], [lane[-1].tid for lane in lanes], sum(map(len, lanes))
    assert standing(warehouse) == (start, start, 0, count)
    warehouse.book()
    assert standing(warehouse) == (start, end, count, 0)
    warehouse.book()
    assert standing(warehouse) == (end, end, 0, 0)

    (line,) = (
        line
        for line in stocked.call("destination", "list").output.splitlines()
        if f"{warehouse.name} " in line
    )
    assert all(word in line for word in ["order_lines", "green", *end])


def test_a_rewind_to_a_tid_moves_only_its_lane(stocked):
    warehouse, lanes = Destination(stocked).init(), lanes_of(stocked)
    warehouse.book()

    warehouse.rewind(lanes[1][2].tid)

    assert warehouse.book() == rows_of(lanes[1][2:])
    assert [entry["mode"] for entry in warehouse.history()] == ["init-no-data", "delta", "rewind", "delta"]


def test_a_rewind_loses_nothing_of_a_request_that_is_not_booked(stocked):
    warehouse, lanes = Destination(stocked).init(), lanes_of(stocked)
    yellow, rows = warehouse.delta()
    assert "is yellow" in warehouse.rewind(lanes[1][0].tid, status=3).log
    stocked.call("fail", yellow["id"])

    warehouse.rewind(lanes[1][0].tid)

    assert "not the newest" in stocked.call("confirm", yellow["id"], status=3).log
    assert warehouse.book() == rows


def test_a_rewind_to_a_pointer_moves_every_datasource(stocked):
    warehouse = Destination(stocked, "sales")
    start = warehouse.ask("--mode", "init-no-data", "--from", "earliest")["pointer"]
    first = warehouse.ask("--exec", READ_ALL)
    assert "--datasource" in warehouse.rewind("0:0", status=2).log

    warehouse.rewind(start)

    assert warehouse.ask("--exec", READ_ALL)["ranges"] == first["ranges"]
    assert {span["datasource"] for span in first["ranges"]} == {"orders", "order_lines"}


def test_a_rewind_to_a_time_gives_what_was_published_since(deploy):
    site, shop = deploy(sales(lanes=2, partitions=2, luw_documents=10)), Shop()
    site.serve()
    publish(site, shop.postings(40))
    warehouse = Destination(site).init()
    warehouse.book()
    between = datetime.now(UTC)
    publish(site, shop.postings(40))
    later = warehouse.book()

    warehouse.rewind(between.isoformat())
    assert warehouse.book() == later
    warehouse.rewind("2001-01-01")
    warehouse.rewind("2999-01-01")
    assert warehouse.book() == rows_of(site.luws("order_lines"))


def test_skipping_luws_takes_force(stocked):
    warehouse, lanes = Destination(stocked).init(), lanes_of(stocked)

    assert "would skip 2 of the LUWs" in warehouse.rewind(lanes[0][2].tid, status=3).log
    warehouse.rewind(lanes[0][2].tid, "--force")

    assert warehouse.book() == rows_of(lanes[0][2:] + lanes[1])


def test_a_rewind_to_what_does_not_exist_moves_nothing(stocked):
    warehouse = Destination(stocked).init()
    before = warehouse.entries()
    marker = lanes_of(stocked)[0][-1].packages[-1].offset + 1

    for goal, message in [
        (f"0:{marker}", "no LUW with the TID"),
        ("9:0", "no LUW with the TID"),
        ("yesterday", "no pointer, TID or time"),
        ("dq1.AAAA", "not a pointer"),
    ]:
        assert message in warehouse.rewind(goal, status=2).log
    assert warehouse.entries() == before


@pytest.mark.parametrize("call", ["rewind nobody --to 0:0", "delete nobody"])
def test_an_unknown_destination_is_named(stocked, call):
    assert "there is no destination nobody" in stocked.call("destination", *call.split(), status=2).log


def test_delete_forgets_one_datasource_or_the_destination_with_its_history(stocked):
    warehouse = Destination(stocked, "sales").init()
    init = warehouse.entries()[0]["request"]

    stocked.call("destination", "delete", warehouse.name, "--datasource", "orders")
    assert warehouse.entry()["datasource"] == "order_lines"
    stocked.call("destination", "delete", warehouse.name)

    assert warehouse.entries() == []
    assert "no request" in stocked.call("fail", init, status=2).log
    assert len(warehouse.init().history()) == 1


def test_a_consumer_groups_offsets_are_its_pointer(stocked, kafka):
    search, lanes = Destination(stocked), lanes_of(stocked)
    group, topic, count = stocked.topic(search.name), stocked.topic("delta.order_lines"), sum(map(len, lanes))
    stocked.call("destination", "register", search.name, "order_lines", "--group", group)
    assert (search.entry()["group"], search.entry()["recorded"]) == (group, count)
    assert "takes no requests" in search.refused()

    kafka.commit_offsets(group, topic, {0: lanes[0][3].packages[0].offset, 1: kafka.ends(topic)[1]})
    tids = [lanes[0][2].tid, lanes[1][-1].tid]
    assert standing(search) == (tids, tids, 0, len(lanes[0]) - 3)

    search.rewind(lanes[1][1].tid)
    offsets = kafka.group_offsets(group, topic)
    unread = [message for message in kafka.read(topic) if message.offset >= offsets[message.partition]]
    assert unread == [package for luw in lanes[0][3:] + lanes[1][1:] for package in luw.packages]

    with kafka.member(group, topic):
        assert "stop its consumers" in search.rewind(lanes[0][0].tid, status=3).log
    assert kafka.group_offsets(group, topic) == offsets


def test_a_request_for_an_application_can_be_confirmed_after_one_datasource_has_left(stocked):
    warehouse = Destination(stocked, "sales").init()
    yellow = warehouse.ask("--out", warehouse.path(""))
    stocked.call("destination", "delete", warehouse.name, "--datasource", "orders")

    stocked.call("confirm", yellow["id"])

    assert warehouse.entry()["status"] == "green"


def test_another_destinations_pointer_cannot_skip_luws(stocked):
    end = Destination(stocked).ask("--mode", "init-no-data")["pointer"]
    assert "never given" in Destination(stocked).init().refused("--after", end)


def test_a_group_needs_an_id(stocked):
    stocked.call("destination", "register", "search", "orders", "--group", "", status=2)

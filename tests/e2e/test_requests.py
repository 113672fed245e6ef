"""Requests move a destination's pointers so that nothing is lost and nothing doubled."""

import threading

import pytest
from harness import Destination, Message, Shop, assert_stays, note, notes, sales, warehouses
from harness.requests import anonymous, publish, read_rows, rows_of


def test_each_destination_gets_each_luw_once_in_every_lane(deploy):
    site, shop = deploy(sales(lanes=2, partitions=2, luw_documents=10)), Shop()
    site.serve()
    publish(site, shop.postings(40))
    early, late = Destination(site).init(), Destination(site)
    init = late.ask("--mode", "init-no-data")
    assert (init["mode"], init["status"], init["rows"], init["luws"]) == ("init-no-data", "green", 0, 0)
    first = early.book()
    assert first == rows_of(site.luws("order_lines"))

    publish(site, shop.postings(40))
    second = early.book()

    assert anonymous(first + second) == rows_of(site.luws("order_lines"))
    assert {row["_lane"] for row in second} == {0, 1}
    assert late.book() == second
    assert early.book() == []


def test_a_repeat_gives_the_failed_rows_at_their_places_and_all_that_is_newer(deploy):
    site, shop = deploy(sales(luw_documents=10)), Shop()
    site.serve()
    publish(site, shop.postings(20))
    warehouse = Destination(site).init()
    booked = warehouse.book()
    publish(site, shop.postings(20))
    failed, lost = warehouse.delta()
    assert f"deltaq confirm {failed['id']}" in warehouse.refused()
    site.call("fail", failed["id"], "--reason", "tablespace full")
    publish(site, shop.postings(20))
    assert "--repeat" in warehouse.refused()

    repeat, rows = warehouse.delta("--repeat")

    luws = site.luws("order_lines")
    assert rows[: len(lost)] == lost
    assert booked + rows == rows_of(luws)
    assert (repeat["repeats"], failed["repeats"]) == (failed["id"], None)
    history = warehouse.history()
    assert [(entry["status"], entry["rows"], entry["error"]) for entry in history] == [
        ("green", 0, None),
        ("green", len(booked), None),
        ("red", len(lost), "tablespace full"),
        ("yellow", len(rows), None),
    ]
    (span,) = history[-1]["ranges"]
    last_booked = luws[booked[-1]["_luw"] - 1]
    assert (span["first_luw"], span["last_luw"]) == (last_booked.number + 1, len(luws))
    assert (span["gettid"], span["gottid"]) == (last_booked.tid, luws[-1].tid)
    assert history[-1]["duration_ms"] > 0
    assert "tablespace full" in site.call("requests").output


def test_an_application_comes_at_one_cut_while_postings_flow(deploy):
    site, shop = deploy(sales(lanes=2, partitions=2, luw_documents=2)), Shop()
    site.serve()
    publish(site, shop.postings(10))
    warehouse = Destination(site, "sales").init()
    booked = {"orders": [], "order_lines": []}

    def book():
        folder = warehouse.path("")
        site.call("confirm", warehouse.ask("--out", folder)["id"])
        for name, rows in booked.items():
            rows.extend(read_rows((folder / f"{name}.jsonl").read_bytes()))
        lines = warehouses.overwritten(booked["order_lines"], site.datasource("order_lines"))
        assert sum(row["line_count"] for row in booked["orders"]) == len(lines)

    def post():
        while not enough.wait(0.01):
            site.post(shop.postings(20))
            site.run()

    enough, poster = threading.Event(), threading.Thread(target=post)
    poster.start()
    try:
        for _ in range(4):
            book()
    finally:
        enough.set()
        poster.join()
    site.run()
    book()
    for name, rows in booked.items():
        assert anonymous(rows) == rows_of(site.luws(name))


def test_an_open_transaction_on_the_delta_topic_does_not_cut_a_request_short(deploy):
    site = deploy(notes())
    site.serve()
    publish(site, [note(1)])
    warehouse = Destination(site, "notes").init()
    bystander = site.kafka.transaction(f"{site.name}.bystander")
    bystander.produce(site.topic("delta.notes"), [Message(b"bystander", b"")])
    publish(site, [note(2)])

    request = warehouse.start("--out", "-")
    assert_stays(lambda: request.running, 3, "the request waits for the second LUW")
    bystander.abort()

    assert [row["id"] for row in read_rows(request.finish().output.encode())] == [1, 2]


def test_of_two_racing_requests_only_one_delivers(stocked):
    warehouse = Destination(stocked).init()
    path = warehouse.path()
    slow = warehouse.start("--out", path, faults=["stall:change_decided:1"])
    slow.wait_for_stall("change_decided")
    assert not path.exists()

    assert warehouse.book() == rows_of(stocked.luws("order_lines"))
    slow.release("change_decided")

    assert "another command moved the pointers" in slow.finish(3).log
    assert list(path.parent.iterdir()) == []
    assert len(warehouse.history()) == 2


def test_of_many_requests_at_once_only_one_delivers(stocked):
    warehouse = Destination(stocked).init()
    paths = [warehouse.path() for _ in range(3)]
    racers = [warehouse.start("--out", path) for path in paths]

    assert sorted(racer.wait() for racer in racers) == [0, 3, 3], "".join(map(str, racers))
    assert sum(path.exists() for path in paths) == 1


def test_yellow_commits_before_any_output(stocked):
    warehouse = Destination(stocked).init()
    path = warehouse.path()
    warehouse.start("--out", path, faults=["kill:change_decided:1"]).wait_for_crash()
    assert len(warehouse.history()) == 1
    warehouse.start("--out", path, faults=["kill:change_committed:1"]).wait_for_crash()

    assert not path.exists()
    assert "is yellow" in warehouse.refused()
    stocked.call("fail", warehouse.entry()["request"])
    assert warehouse.book("--repeat") == rows_of(stocked.luws("order_lines"))


def test_a_commit_in_doubt_is_one_request(stocked):
    warehouse = Destination(stocked).init()
    path = warehouse.path()
    warehouse.call("--out", path, faults=["misreport:change_committed:1"])

    assert anonymous(read_rows(path.read_bytes())) == rows_of(stocked.luws("order_lines"))
    assert [entry["status"] for entry in warehouse.history()] == ["green", "yellow"]


def test_only_the_newest_request_can_be_failed_even_when_green(stocked):
    warehouse = Destination(stocked).init()
    older, rows = warehouse.delta()
    assert stocked.ask("confirm", older["id"])["status"] == "green"
    assert stocked.ask("fail", older["id"])["status"] == "red"
    assert "cannot be confirmed" in stocked.call("confirm", older["id"], status=3).log
    newer, again = warehouse.delta("--repeat")
    assert again == rows
    stocked.call("confirm", newer["id"])
    assert "nothing to repeat" in warehouse.refused("--repeat")
    assert warehouse.book() == []

    assert "not the newest" in stocked.call("fail", newer["id"], status=3).log
    assert warehouse.entry()["status"] == "green"


def test_failing_an_init_removes_it(stocked):
    warehouse = Destination(stocked).init()
    assert "already" in warehouse.call("--mode", "init-no-data", status=3).log

    stocked.call("fail", warehouse.entry()["request"])

    assert warehouse.entries() == []
    assert "has no init" in warehouse.refused()
    assert warehouse.init().book() == rows_of(stocked.luws("order_lines"))


def test_after_overrides_the_stored_pointers_in_any_status(stocked):
    warehouse = Destination(stocked)
    start = warehouse.ask("--mode", "init-no-data", "--from", "earliest")["pointer"]
    yellow, rows = warehouse.delta()

    second, again = warehouse.delta("--after", start)
    assert again == rows
    stocked.call("fail", second["id"])
    assert warehouse.book("--after", yellow["pointer"]) == []
    assert warehouse.book("--after", f"{start}\n") == rows
    assert Destination(stocked).init("--after", start).book() == rows


def test_a_foreign_or_damaged_pointer_is_refused(stocked, deploy):
    other = deploy(sales())
    other.serve()
    other.run()
    of_other_bridge = Destination(other).ask("--mode", "init-no-data")["pointer"]
    of_orders = Destination(stocked, "orders").ask("--mode", "init-no-data")["pointer"]
    warehouse = Destination(stocked).init()

    assert f"belongs to the bridge {other.name}" in warehouse.refused("--after", of_other_bridge)
    assert "not for order_lines" in warehouse.refused("--after", of_orders)
    for damaged in (of_orders[:-3], "0:0", ""):
        assert "not a pointer" in warehouse.refused("--after", damaged, status=2)


def test_a_delta_before_an_init_is_refused_and_makes_no_destination(stocked):
    warehouse = Destination(stocked)

    assert "--mode init" in warehouse.refused()
    assert "no destination" in stocked.call("requests", "--destination", warehouse.name, status=2).log


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("confirm nothing", "no request nothing"),
        ("fail nothing", "no request nothing"),
        ("request nothing --destination a --out x", "nothing"),
        ("request orders --out x", "--destination is required"),
        ("request orders --destination a/b --out x", "cannot name a destination"),
        ("request orders --destination a", "exactly one of"),
        ("request orders --destination a --out x --follow", "--follow goes with"),
        ("request orders --destination a --out x --as net --by nothing", "nothing"),
        ("request sales --destination a --topic rows", "{datasource}"),
        ("replay orders --from 0:9999 --out x", "no LUW with the TID 0:9999"),
        ("replay orders --from 7:0 --out x", "no LUW with the TID 7:0"),
        ("replay orders --from 0:0 --to 1:0 --out x", "same lane"),
        ("replay orders --from first --out x", "first"),
    ],
)
def test_a_wrong_call_is_named(stocked, call, message):
    assert message in stocked.call(*call.split(), status=2).log


def test_replay_includes_both_ends_and_moves_no_pointer(stocked):
    warehouse = Destination(stocked).init()
    before, path = warehouse.entries(), warehouse.path(".avro")
    luws = [luw for luw in stocked.luws("order_lines") if luw.lane == 1]

    summary = stocked.ask("replay", "order_lines", "--from", luws[1].tid, "--to", luws[3].tid, "--out", path)
    rest = stocked.call("replay", "order_lines", "--from", luws[2].tid, "--out", "-").output

    assert anonymous(read_rows(path.read_bytes(), "avro")) == rows_of(luws[1:4])
    assert (summary["luws"], summary["rows"]) == (3, len(rows_of(luws[1:4])))
    assert anonymous(read_rows(rest.encode())) == rows_of(luws[2:])
    assert warehouse.entries() == before

"""Requests that give a state, and the deltas that go on from it."""

import os
import random
from collections import Counter
from datetime import timedelta

import pytest
from harness import Destination, Message, Shop, note, notes, sales, wait_until
from harness.requests import anonymous, publish, read_rows
from harness.setups import assert_books_to, full, load, set_up
from harness.source import OPENING

INIT = ["--mode", "init"]


def open_shop(site):
    """A setup of orders that were never posted, and LUWs after it."""
    shop = Shop()
    shop.postings(60)
    site.run()
    set_up(site, shop)
    publish(site, shop.postings(60))
    return shop


def stock_application():
    application = sales(lanes=2, partitions=2, luw_documents=10)
    application.datasources[1].settings = {"balance_by": ["product"]}
    return application


@pytest.fixture(scope="module")
def resting(open_site):
    """A site and its shop. No bridge runs, and tests only add destinations."""
    with open_site(stock_application()) as site:
        bridge = site.serve()
        shop = open_shop(site)
        bridge.stop()
        yield site, shop


@pytest.fixture
def trading(deploy):
    site = deploy(stock_application())
    site.serve()
    return site, open_shop(site)


@pytest.fixture
def memos(deploy):
    site = deploy(notes())
    site.serve()
    site.run()
    return site


def change(number, before, after):
    images = {"before": {"id": number, **before}, "after": {"id": number, **after}}
    return {"document": str(number), "changes": {"notes": [images]}}


def stock(rows):
    totals = Counter()
    for row in rows:
        totals.update({(row["product"], figure): row[figure] for figure in ("quantity", "amount")})
    return {place: total for place, total in totals.items() if total}


def new_topic(destination):
    topic = f"{destination.site.name}-{destination.name}"
    destination.site.kafka.create_topic(topic, 2)
    return topic


def read_topic(site, topic):
    return [row for message in site.kafka.read(topic) for row in read_rows(message.value)]


def take(destination, sink, *arguments):
    """The summary, and the rows that arrived."""
    if sink == "topic":
        topic = new_topic(destination)
        return destination.ask("--topic", topic, *arguments), read_topic(destination.site, topic)
    path = destination.path()
    summary = destination.ask(
        *(["--out", path] if sink == "out" else ["--exec", f"cat > {path}"]), *arguments
    )
    return summary, read_rows(path.read_bytes())


def inits(destination):
    listed = destination.site.ask("init", "list")["inits"]
    return [(i["id"], i["status"], i["selection"]) for i in listed if i["destination"] == destination.name]


def pointers(destination):
    entry = destination.entry()
    return entry["gettid"], entry["gottid"]


@pytest.mark.parametrize("sink", ["out", "exec", "topic"])
@pytest.mark.parametrize("mode", ["init", "full", "repair", "opening-balance"])
def test_every_mode_gives_the_state_to_every_sink(resting, mode, sink):
    site, shop = resting
    warehouse, lines = Destination(site), shop.rows("order_lines")
    if mode == "repair":
        warehouse.ask("--mode", "init-no-data")

    summary, rows = take(warehouse, sink, "--mode", mode)

    status = "yellow" if sink == "out" else "green"
    assert (summary["mode"], summary["status"], summary["rows"]) == (mode, status, len(rows))
    if mode == "opening-balance":
        assert {row["_mode"] for row in rows} == {"ADDITIVE"}
        assert (stock(rows), len(rows)) == (stock(lines), len({product for product, _ in stock(lines)}))
    else:
        assert {row["_mode"] for row in rows} == {"NEW"}
        assert_books_to(site, rows, lines)
    assert [entry["recorded"] for entry in warehouse.entries()] == ([] if mode == "full" else [0])


def test_with_no_setup_an_init_folds_from_the_first_luw(stocked):
    assert_books_to(stocked, Destination(stocked).book(*INIT), stocked.rows("order_lines"))


def test_an_opening_balance_and_the_movements_equal_the_stock_with_backdated_postings(trading):
    site, shop = trading

    def backdated(count):
        return [posting | {"posted_at": OPENING - timedelta(days=30)} for posting in shop.postings(count)]

    site.post(backdated(20))
    warehouse = Destination(site)
    summary, rows = take(warehouse, "out", "--mode", "opening-balance")
    site.call("confirm", summary["id"])
    for view in (["--as", "images"], ["--as", "net", "--by", "product"]):
        publish(site, shop.postings(20) + backdated(20))
        rows += take(warehouse, "exec", *view)[1]
        assert stock(rows) == stock(shop.rows("order_lines"))
    assert "balance_by" in Destination(site, "orders").refused("--mode", "opening-balance", status=2)


def test_conditions_select_by_value_range_null_and_day(resting):
    site, shop = resting
    day = shop.rows("orders")[0]["ordered_at"].date()
    for conditions, wanted in [
        (["market=Peru", "market=Japan"], lambda row: row["market"] in ("Peru", "Japan")),
        (["buyer=", "line_count=..3"], lambda row: row["buyer"] is None and row["line_count"] <= 3),
        (["line_count=2..4"], lambda row: 2 <= row["line_count"] <= 4),
        ([f"ordered_at={day}"], lambda row: row["ordered_at"].date() == day),
    ]:
        expected = [row for row in shop.rows("orders") if wanted(row)]
        assert 0 < len(expected) < len(shop.rows("orders"))
        rows = full(site, "orders", *(f"--select={condition}" for condition in conditions))
        assert_books_to(site, rows, expected, "orders")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--mode init --select colour=red", "colour"),
        ("--mode init --select quantity=many", "many"),
        ("--mode init --select quantity", "FIELD=VALUE"),
        ("--select quantity=1", "takes no --select"),
        ("--mode init --repeat", "--repeat goes with"),
    ],
)
def test_a_wrong_call_is_named(resting, arguments, words):
    assert words in Destination(resting[0]).refused(*arguments.split(), status=2)


def test_a_row_that_leaves_a_selection_is_reversed_and_one_that_enters_is_new(memos):
    calm, urgent = {"count": 3}, {"count": 4, "tone": "URGENT"}
    publish(memos, [note(1, **calm), note(2, **urgent), note(3, **urgent), note(4, **calm)])
    warehouse = Destination(memos, "notes")
    assert {row["id"] for row in warehouse.book(*INIT, "--select", "tone=URGENT")} == {2, 3}

    publish(memos, [change(1, calm, urgent), change(2, urgent, calm)])
    publish(memos, [change(3, urgent, urgent | {"count": 9}), change(4, calm, {"count": 9})])

    rows = [(row["id"], row["_mode"], row["count"]) for row in warehouse.book()]
    assert rows == [(1, "NEW", 4), (2, "REVERSE", -4), (3, "BEFORE", -4), (3, "AFTER", 9)]


def test_after_images_are_folded_and_selected_by_key_only(deploy):
    site = deploy(notes({"images": "after"}))
    site.serve()
    deletion = {"document": "2", "changes": {"notes": [{"before": {"id": 2}}]}}
    publish(site, [note(1), note(2), note(3), note(1, count=5), deletion])
    warehouse = Destination(site, "notes")

    assert "key" in warehouse.refused(*INIT, "--select", "tone=CALM", status=2)
    rows = warehouse.book(*INIT, "--select", "id=..2")

    assert [(row["id"], row["_mode"], row["count"]) for row in rows] == [(1, "NEW", 5)]


def test_disjoint_inits_at_different_times_share_one_delta(trading):
    site, shop = trading
    warehouse = Destination(site)

    def lines(*ranges):
        return [row for row in shop.rows("order_lines") if any(row["quantity"] in each for each in ranges)]

    rows = warehouse.book(*INIT, "--select", "quantity=0..15")
    ((first, _, _),) = inits(warehouse)
    publish(site, shop.postings(60))
    before = pointers(warehouse)
    for overlapping in (["--select", "quantity=15..20"], ["--select", "product=P1"], []):
        log = warehouse.refused(*INIT, *overlapping)
        assert first in log
        assert "quantity=0..15" in log

    # The first init's pending LUWs are neither skipped nor counted twice.
    rows += warehouse.book(*INIT, "--select", "quantity=16..35")
    assert pointers(warehouse) == before
    publish(site, shop.postings(60))
    assert_books_to(site, rows + warehouse.book(), lines(range(16), range(16, 36)))
    assert [entry[1:] for entry in inits(warehouse)] == [
        ("green", ["quantity=0..15"]),
        ("green", ["quantity=16..35"]),
    ]
    assert first in site.call("init", "list", "--destination", warehouse.name).output

    site.call("init", "delete", first)
    kept = lines(range(16, 36))
    publish(site, shop.postings(60))
    assert_books_to(site, kept + warehouse.book(), lines(range(16, 36)))
    site.call("init", "delete", inits(warehouse)[0][0])
    assert "has no init" in warehouse.refused()
    assert "no init" in site.call("init", "delete", first, status=2).log


def test_a_repair_gives_what_the_destination_should_hold_and_moves_no_pointer(memos):
    publish(memos, [note(1, count=100), note(2, count=5)])
    warehouse = Destination(memos, "notes")
    assert "nothing to repair" in warehouse.refused("--mode", "repair")
    warehouse.book(*INIT, "--select", "id=1")
    publish(memos, [change(1, {"count": 100}, {"count": 120})])
    before = pointers(warehouse)

    failed, _ = warehouse.delta("--mode", "repair")
    memos.call("fail", failed["id"])
    assert [row["count"] for row in warehouse.book("--mode", "repair")] == [100]

    assert pointers(warehouse) == before
    assert "--mode repair" in warehouse.refused("--mode", "full")
    assert [row["count"] for row in warehouse.book()] == [-100, 120]


def test_a_further_state_needs_a_green_request_that_is_not_older_than_the_setup(memos):
    warehouse = Destination(memos, "notes")
    further = [("--mode", "repair"), (*INIT, "--select", "id=2")]
    warehouse.book(*INIT, "--select", "id=1")
    delta, _ = warehouse.delta()
    assert all("is yellow" in warehouse.refused(*arguments) for arguments in further)
    memos.call("fail", delta["id"])
    assert all("is red" in warehouse.refused(*arguments) for arguments in further)
    warehouse.book("--repeat")
    publish(memos, [note(1), note(2)])
    memos.call("setup", "refresh", "memos")
    assert all("a delta first" in warehouse.refused(*arguments) for arguments in further)

    warehouse.book()

    assert [[row["id"] for row in warehouse.book(*arguments)] for arguments in further] == [[1], [2]]


def test_failing_a_further_init_removes_only_that_one(resting):
    site, _ = resting
    warehouse = Destination(site)
    warehouse.book(*INIT, "--select", "line=1")
    before = inits(warehouse)

    assert warehouse.ask(*INIT, "--select", "line=2", "--exec", "false", status=1)["status"] == "red"

    assert inits(warehouse) == before
    assert warehouse.book() == []


def test_deltas_go_on_from_the_pointer_of_a_full_load(trading):
    site, shop = trading
    warehouse = Destination(site)
    summary, rows = take(warehouse, "exec", "--mode", "full")
    publish(site, shop.postings(30))

    warehouse.init("--after", summary["pointer"])

    assert_books_to(site, rows + warehouse.book(), shop.rows("order_lines"))


def test_check_shows_what_a_request_would_give_and_changes_nothing(deploy):
    site, shop = deploy(sales(luw_documents=10)), Shop()
    site.serve()
    publish(site, shop.postings(30))
    warehouse = Destination(site).init()
    ledgers = [site.topic("requests"), site.topic("catalog")]
    before = [len(site.kafka.read(topic)) for topic in ledgers]

    whole = site.ask("check", "sales", "--rows", "3")
    some = site.ask("check", "order_lines", "--mode", "init", "--select", "line=2")
    delta = site.ask("check", "order_lines", "--mode", "delta", "--destination", warehouse.name)
    overlap = site.call("check", "order_lines", "--mode", "init", "--destination", warehouse.name, status=3)

    assert [len(site.kafka.read(topic)) for topic in ledgers] == before
    for name, shown in whole["datasources"].items():
        assert (shown["rows"], len(shown["first_rows"])) == (len(shop.rows(name)), 3)
    assert some["rows"] == sum(row["line"] == 2 for row in shop.rows("order_lines"))
    assert "overlaps" in overlap.log
    summary, rows = warehouse.delta()
    assert (delta["rows"], delta["luws"]) == (summary["rows"], summary["luws"])
    shown = delta["datasources"]["order_lines"]["first_rows"]
    assert [(row["order"], row["line"]) for row in shown] == [(r["order"], r["line"]) for r in rows[:10]]


def test_a_killed_init_to_a_file_is_failed_by_the_next_but_a_delivered_one_is_not(resting):
    site, shop = resting
    warehouse = Destination(site)
    path = warehouse.path()
    warehouse.start(*INIT, "--out", path, faults=["kill:change_committed:1"]).wait_for_crash()
    assert not path.exists()

    summary, rows = warehouse.delta(*INIT)

    assert_books_to(site, rows, shop.rows("order_lines"))
    assert [entry["status"] for entry in warehouse.history()] == ["red", "yellow"]
    assert summary["id"] in warehouse.refused(*INIT)


def test_an_init_whose_loader_still_runs_is_not_taken_over(resting):
    warehouse = Destination(resting[0])
    running = warehouse.start(*INIT, "--exec", "cat >/dev/null", faults=["stall:change_committed:1"])
    running.wait_for_stall("change_committed")

    assert "overlaps" in warehouse.refused(*INIT)

    running.release("change_committed")
    running.finish()
    assert [entry["status"] for entry in warehouse.history()] == ["green"]


def in_container(warehouse, *arguments):
    """As process 1 of the host `box`, with a temporary folder that nobody else sees."""
    script = 'hostname box && mount -t tmpfs none "$TMPDIR" && exec "$@"'
    spaces = ["--map-root-user", "--uts", "--pid", "--mount-proc", "--kill-child"]
    environment = {"TMPDIR": str(warehouse.path().parent)}
    through = ["unshare", *spaces, "sh", "-c", script, "sh"]
    return warehouse.start(*arguments, through=through, environment=environment)


def test_containers_with_one_name_tell_a_live_init_from_a_dead_one(resting):
    site, shop = resting
    warehouse = Destination(site)
    started, path = warehouse.path(), warehouse.path()
    first = in_container(warehouse, *INIT, "--exec", f"touch {started}; sleep 60")
    wait_until(started.exists, "the loader")
    again = [*INIT, "--exec", f"cat > {path}"]

    assert "process 1 on box, or its loader, still runs" in in_container(warehouse, *again).finish(3).log
    assert [entry["status"] for entry in warehouse.history()] == ["yellow"]

    first.kill()
    wait_until(lambda: in_container(warehouse, *again).wait() == 0, "the container's end")
    assert [entry["status"] for entry in warehouse.history()] == ["red", "green"]
    assert_books_to(site, read_rows(path.read_bytes()), shop.rows("order_lines"))


def test_an_init_whose_loader_outlives_it_is_not_taken_over(resting):
    warehouse = Destination(resting[0])
    gate = warehouse.path()
    os.mkfifo(gate)
    warehouse.start(*INIT, "--exec", f"kill -9 $PPID; timeout 60 cat {gate}").wait_for_crash()

    with gate.open("w"):
        assert "or its loader, still runs" in warehouse.refused(*INIT)

    wait_until(lambda: warehouse.start(*INIT, "--out", warehouse.path()).wait() == 0, "the loader's end")


def set_up_bulk(memos):
    """70 rows, which take a topic several transactions."""
    text = random.Random(1).randbytes(200_000).hex()
    memos.call("setup", "begin", "memos")
    load(memos, "notes", [{"id": number, "text": text} for number in range(70)])
    memos.call("setup", "finish", "memos")


@pytest.fixture(scope="module")
def bulk(open_site):
    """No bridge runs, and tests only add destinations."""
    with open_site(notes()) as site:
        bridge = site.serve()
        site.run()
        set_up_bulk(site)
        bridge.stop()
        yield site


@pytest.mark.parametrize("mode", ["full", "repair"])
def test_a_killed_state_to_a_topic_gives_each_row_once(bulk, mode):
    warehouse = Destination(bulk, "notes")
    if mode == "repair":
        warehouse.ask("--mode", "init-no-data")
    topic = new_topic(warehouse)
    call = ["--mode", mode, "--topic", topic]
    first = warehouse.start(*call, faults=["stall:change_committed:2"])
    first.wait_for_stall("change_committed")
    rival = warehouse.start(*call).wait()
    first.kill()
    killed = warehouse.history()[-1]

    summary = warehouse.ask(*call)

    assert sorted(row["id"] for row in read_topic(bulk, topic)) == list(range(70))
    assert (rival, 0 < killed["rows"] < 70) == (3, True)
    assert (summary["id"], summary["status"], summary["rows"]) == (killed["id"], "green", 70)
    assert warehouse.ask(*call)["id"] != killed["id"]
    assert len(bulk.kafka.read(topic)) == 140


def test_a_killed_full_load_does_not_go_on_once_the_destination_takes_deltas(bulk):
    warehouse = Destination(bulk, "notes")
    call = ["--mode", "full", "--topic", new_topic(warehouse)]
    warehouse.start(*call, faults=["kill:change_committed:2"]).wait_for_crash()
    warehouse.ask("--mode", "init-no-data")
    assert "would count a full load's changes again" in warehouse.call(*call, status=3).log


def test_a_killed_repair_does_not_go_on_with_other_rows(bulk):
    warehouse = Destination(bulk, "notes")
    low = warehouse.ask("--mode", "init-no-data", "--select", "id=..9")
    warehouse.ask("--mode", "init-no-data", "--select", "id=10..")
    call = ["--mode", "repair", "--topic", new_topic(warehouse)]
    warehouse.start(*call, faults=["kill:change_committed:2"]).wait_for_crash()
    bulk.call("init", "delete", low["id"])

    assert "the killed repair cannot go on" in warehouse.call(*call, status=3).log


def test_a_killed_init_to_a_topic_goes_on_where_it_was(memos):
    set_up_bulk(memos)
    warehouse = Destination(memos, "notes")
    topic = new_topic(warehouse)
    call = [*INIT, "--topic", topic]

    warehouse.start(*call, faults=["kill:change_committed:2"]).wait_for_crash()
    assert 0 < warehouse.history()[-1]["rows"] == len(memos.kafka.read(topic)) < 70
    publish(memos, [note(-1)])
    warehouse.start(*call, faults=["kill:change_sent:1"]).wait_for_crash()
    warehouse.call(*call, faults=["misreport:change_committed:1"])

    assert [(entry["status"], entry["rows"]) for entry in warehouse.history()] == [("green", 70)]
    warehouse.call("--topic", topic)
    assert sorted(row["id"] for row in read_topic(memos, topic)) == list(range(-1, 70))


def test_an_init_to_a_topic_that_cannot_read_the_floor_can_still_go_on(memos):
    publish(memos, [note(1)])
    warehouse = Destination(memos, "notes")
    topic, ledger = new_topic(warehouse), memos.topic("requests")
    call = [*INIT, "--topic", topic]
    first = warehouse.start(*call, faults=["stall:change_committed:1"])
    first.wait_for_stall("change_committed")
    memos.kafka.produce(ledger, [Message(b"floor/notes", b"unreadable")])
    first.release("change_committed")
    first.finish(4)
    memos.kafka.produce(ledger, [Message(b"floor/notes", None)])

    warehouse.call(*call)
    assert [entry["status"] for entry in warehouse.history()] == ["green"]
    assert [row["id"] for row in read_topic(memos, topic)] == [1]


def test_a_killed_init_that_a_refresh_has_overtaken_says_how_to_start_again(memos):
    warehouse = Destination(memos, "notes")
    call = [*INIT, "--topic", new_topic(warehouse)]
    warehouse.start(*call, faults=["kill:change_committed:1"]).wait_for_crash()
    killed = warehouse.entry()["request"]
    publish(memos, [note(1)])
    memos.call("setup", "refresh", "memos")

    assert f"deltaq fail {killed}" in warehouse.call(*call, status=3).log

    memos.call("fail", killed)
    assert warehouse.ask(*call)["rows"] == 1


def test_an_avro_state_has_the_rows_of_a_json_one(resting):
    """A setup's rows go to an Avro file whole, by the sizes that their packages list."""
    site, shop = resting
    destination = Destination(site)
    path = destination.path(".avro")
    destination.call("--mode", "full", "--out", path)
    rows = read_rows(path.read_bytes(), "avro")
    assert anonymous(rows) == anonymous(full(site))
    assert_books_to(site, rows, shop.rows("order_lines"))

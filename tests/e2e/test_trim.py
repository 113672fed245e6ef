"""Trimming deletes only what no destination needs, whatever it races with."""

import pytest
from harness import Destination, Shop, sales, wait_until
from harness.requests import publish, rows_of
from harness.setups import assert_books_to, full

TRIM = ["trim", "order_lines", "--keep", "1ms", "--force"]


class Queue:
    """Six LUWs in one lane, and a destination whose GETTID is the third."""

    def __init__(self, site):
        self.site, shop = site, Shop()
        bridge = site.serve()
        site.run()
        self.warehouse = Destination(site)
        self.start = self.warehouse.ask("--mode", "init-no-data")["pointer"]
        for _ in range(2):
            publish(site, shop.postings(30))
            self.warehouse.book()
        bridge.stop()
        self.luws = site.luws("order_lines")
        assert len(self.luws) == 6

    def left(self):
        """The numbers of the LUWs in the topic."""
        packages = self.site.kafka.read(self.site.topic("delta.order_lines"))
        return sorted({int(package.header("deltaq.luw")) for package in packages})

    def trim(self, *arguments):
        (entry,) = self.site.ask(*(arguments or TRIM))["datasources"]
        return entry


@pytest.fixture
def queue(deploy):
    return Queue(deploy(sales(luw_documents=10)))


def test_trim_keeps_what_is_young_or_after_gettid_or_needed_by_an_init(queue):
    assert queue.trim("trim", "order_lines", "--force")["luws"] == 0
    unforced = queue.trim(*TRIM[:-1])
    assert unforced["luws"] == 0
    assert "init" in [holder["reason"] for holder in unforced["held_by"]]
    queue.trim(*TRIM, "--dry-run")
    assert queue.left() == [1, 2, 3, 4, 5, 6]

    forced = queue.trim()

    assert (forced["luws"], forced["first_tid"], queue.left()) == (3, [queue.luws[3].tid], [4, 5, 6])
    (holder,) = forced["held_by"]
    assert (holder["reason"], holder["destination"], holder["luws"]) == (
        "destination",
        queue.warehouse.name,
        3,
    )
    assert queue.trim()["luws"] == 0
    queue.site.call("fail", queue.warehouse.entry()["request"])
    assert queue.warehouse.book("--repeat") == rows_of(queue.luws[3:])


def test_what_is_trimmed_away_is_refused_by_name(queue):
    site, warehouse, gone = queue.site, queue.warehouse, queue.luws[2].tid
    queue.trim()
    before = warehouse.entries()

    assert "trimmed" in warehouse.refused("--after", queue.start)
    assert "trimmed" in warehouse.rewind(queue.start, status=3).log
    assert "trimmed" in warehouse.rewind("2001-01-01", status=3).log
    assert "trimmed" in warehouse.rewind(gone, status=2).log
    assert "trimmed" in site.call("replay", "order_lines", "--from", gone, "--out", "-", status=2).log
    assert "trimmed" in Destination(site).call("--mode", "init-no-data", "--after", queue.start, status=3).log
    assert warehouse.entries() == before
    warehouse.rewind(queue.luws[3].tid)
    assert warehouse.book() == Destination(site).init().book() == rows_of(queue.luws[3:])


def test_deltas_go_on_after_the_queue_was_trimmed_empty(queue):
    queue.warehouse.book()
    assert (queue.trim()["first_tid"], queue.left()) == ([None], [])
    newcomer = Destination(queue.site).init()

    queue.site.serve()
    publish(queue.site, Shop(2).postings(5))

    rows = queue.warehouse.book()
    assert {row["_luw"] for row in rows} == {7}
    assert newcomer.book() == rows


def test_a_consumer_group_holds_back_what_it_has_not_committed(queue, kafka):
    site, topic, group = queue.site, queue.site.topic("delta.order_lines"), queue.site.topic("search")
    site.call("destination", "delete", queue.warehouse.name)
    site.call("destination", "register", "search", "order_lines", "--group", group)
    assert queue.trim()["luws"] == 0

    kafka.commit_offsets(group, topic, {0: queue.luws[4].packages[0].offset})
    assert [holder["destination"] for holder in queue.trim()["held_by"]] == ["search"]
    assert queue.left() == [5, 6]
    assert site.ask("destination", "list")["destinations"][0]["recorded"] == 2

    site.call("destination", "delete", "search")
    assert (queue.trim()["luws"], queue.left()) == (2, [])


def test_a_rewind_after_trim_has_read_the_pointers_keeps_its_luws(queue):
    trim = queue.site.start(*TRIM, faults=["stall:change_decided:1"])
    trim.wait_for_stall("change_decided")
    queue.warehouse.rewind(queue.luws[1].tid)
    trim.release("change_decided")
    trim.finish()

    assert queue.left() == [2, 3, 4, 5, 6]
    assert queue.warehouse.book() == rows_of(queue.luws[1:])


def test_nothing_can_move_behind_a_trim_that_is_about_to_delete(queue):
    site, warehouse, newcomer = queue.site, queue.warehouse, Destination(queue.site)
    before, stall = standing(warehouse), ["stall:change_decided:1"]
    rewind = site.start("destination", "rewind", warehouse.name, "--to", queue.luws[1].tid, faults=stall)
    init = newcomer.start("--mode", "init-no-data", "--from", "earliest", faults=stall)
    for racer in (rewind, init):
        racer.wait_for_stall("change_decided")
    trim = site.start(*TRIM, faults=["stall:deleting:1"])
    trim.wait_for_stall("deleting")

    for racer in (rewind, init):
        racer.release("change_decided")
        assert "trimmed" in racer.finish(3).log
    trim.release("deleting")
    trim.finish()

    assert queue.left() == [4, 5, 6]
    assert (standing(warehouse), newcomer.entries()) == (before, [])


def standing(destination):
    entry = destination.entry()
    return entry["gettid"], entry["gottid"], entry["status"]


def test_serve_reports_a_destination_that_is_behind_and_trims_the_rest_behind_a_setup(deploy):
    site, shop = deploy(sales(), settings={"keep": "1s"}), Shop()
    bridge = site.serve()
    site.run()
    idle = Destination(site).init()
    publish(site, shop.postings(10))

    event = site.wait_for_events("destination_behind")[0]

    assert (event["destination"], event["datasource"]) == (idle.name, "order_lines")
    wait_until(lambda: idle.name in bridge.log, "a warning")
    wait_until(lambda: "of the LUWs of orders" in bridge.log, "a trim")
    assert site.kafka.read(site.topic("delta.orders")) == []
    assert_books_to(site, full(site, "orders"), shop.rows("orders"), "orders")
    assert idle.book() == rows_of(site.luws("order_lines"))

"""`lanes set`."""

import pytest
from harness import Destination, Message, Shop, sales, wait_until, warehouses
from harness.applications import whole_sales
from harness.change_events import Database, Feed, Tables, note_row
from harness.encoding import to_json
from harness.luws import assert_each_posting_once_and_in_order, read_luws

JAVA = {"partitioner": "murmur2_random"}
LIBRDKAFKA = {"partitioner": "consistent_random"}


def post_documents(site, shop, count, partitioner):
    messages = [Message(name.encode(), whole and to_json(whole)) for name, whole in shop.documents(count)]
    site.produce(messages, properties=partitioner)


def assert_state(site, rows, shop):
    lines = site.datasource("order_lines")
    assert warehouses.overwritten(rows, lines) == warehouses.overwritten(shop.rows("order_lines"), lines)
    assert warehouses.summed(rows, lines) == warehouses.summed(shop.rows("order_lines"), lines)


def published(site):
    """Lane after lane, which must keep each partition's order."""
    luws = read_luws(site.kafka.read(site.topic("delta.order_lines")), None)
    assert_each_posting_once_and_in_order(luws)
    return [row for luw in luws for row in luw.rows], {luw.lane for luw in luws}


def restart_with(site, bridge, lanes):
    bridge.stop()
    site.change_settings(lanes=lanes)
    return site.serve()


@pytest.mark.parametrize("derived", [False, True])
def test_lanes_grow_under_a_running_node_and_keep_images_pointers_and_order(deploy, derived):
    site, shop = deploy((whole_sales if derived else sales)(partitions=6, lanes=2)), Shop()

    def post(count):
        return post_documents(site, shop, count, LIBRDKAFKA) if derived else site.post(shop.postings(count))

    bridge = site.serve()
    post(60)
    site.run()
    warehouse = Destination(site).init()
    booked = warehouse.book()
    for lanes in 3, 5:
        post(40)
        site.run()
        post(40)
        assert (site.ask("lanes", "set", "sales", lanes)["moved"] > 0) == derived
        bridge.wait_for_log(f"restart this node with `lanes: {lanes}`")
        post(40)
        bridge = restart_with(site, bridge, lanes)
        assert site.run()["postings"] == 80

    rows, used = published(site)
    assert used == set(range(5))
    assert_state(site, rows, shop)
    assert_state(site, booked + warehouse.book(), shop)
    assert_state(site, Destination(site).delta("--mode", "init")[1], shop)
    assert site.ask("diagnose", "order_lines")["consistent"]
    assert [event["lanes"] for event in site.events("lanes_set")] == [3, 5]


@pytest.mark.parametrize(("partitioner", "name"), [(JAVA, "murmur2"), (LIBRDKAFKA, "crc32")])
def test_images_follow_their_keys_into_added_partitions(deploy, partitioner, name):
    site, shop = deploy(whole_sales()), Shop()
    bridge = site.serve()
    post_documents(site, shop, 60, partitioner)
    site.run()
    assert "add partitions to the posting topic first" in site.call("lanes", "set", "sales", 2, status=3).log
    post_documents(site, shop, 20, partitioner)
    site.kafka.grow_topic(site.posting_topic(), 4)
    assert "--partitioner murmur2" in site.call("lanes", "set", "sales", 2, status=3).log
    grow = ["lanes", "set", "sales", 2, "--partitioner", name]
    assert "publish it first" in site.call(*grow, status=3).log
    site.run()
    site.call(*grow)
    restart_with(site, bridge, 2)
    post_documents(site, shop, 80, partitioner)
    site.run()
    assert_state(site, Destination(site).init().book(), shop)


def test_lanes_that_added_partitions_have_stopped_go_on(deploy):
    site, shop = deploy(whole_sales(partitions=2, lanes=2)), Shop()
    site.serve()
    post_documents(site, shop, 60, JAVA)
    site.run()
    warehouse = Destination(site).init()
    site.kafka.grow_topic(site.posting_topic(), 3)
    post_documents(site, shop, 60, JAVA)
    assert "deltaq lanes set" in site.wait_for_state("stopped")[0]["problem"]
    regroup = ["lanes", "set", "sales", "--partitioner", "murmur2"]
    assert "may move a document to a lower lane" in site.call(*regroup, status=3).log
    assert {queue["state"] for queue in site.queues()} == {"stopped"}
    booked = warehouse.book()
    site.call("setup", "refresh", "sales")
    site.call(*regroup, "--force")
    site.wait_for_staged(60)
    site.run()
    assert_state(site, booked + warehouse.book(), shop)
    assert_state(site, Destination(site).delta("--mode", "init")[1], shop)


@pytest.mark.parametrize("derived", [False, True])
def test_a_backlog_from_before_added_partitions_must_be_published_first(deploy, derived):
    site, shop = deploy((whole_sales if derived else sales)(partitions=2, lanes=2)), Shop()

    def post():
        if derived:
            return post_documents(site, shop, 60, JAVA)
        return site.produce(site.messages(shop.postings(60)), properties=JAVA)

    site.serve()
    post()
    site.wait_for_staged(60)
    site.kafka.grow_topic(site.posting_topic(), 3)
    site.wait_for_state("stopped")
    regroup = ["lanes", "set", "sales", "--partitioner", "murmur2"]
    assert "after `deltaq lanes accept`" in site.call(*regroup, "--force", status=3).log
    wait_until(lambda: site.start("lanes", "accept", "sales").wait() == 0, "the lanes to accept")
    site.run()
    assert "may move a document to a lower lane" in site.call(*regroup, status=3).log
    site.call("setup", "refresh", "sales")
    site.call(*regroup, "--force")
    post()
    site.run()
    assert_state(site, Destination(site).delta("--mode", "full")[1], shop)


def test_a_partitioner_that_cannot_be_right_is_refused(deploy):
    site, shop = deploy(whole_sales(partitions=4, document="order")), Shop()
    bridge = site.serve()
    post_documents(site, shop, 30, LIBRDKAFKA)
    site.run()
    wrong = site.call("lanes", "set", "sales", 4, "--partitioner", "murmur2", status=3)
    assert "posted to other partitions than --partitioner murmur2 gives" in wrong.log

    name, whole = next(document for document in shop.documents(10) if document[1])
    site.produce([Message(f"key of {name}".encode(), to_json(whole | {"market": "Mars"}))])
    site.run()
    site.call("setup", "begin", "sales")
    (site.folder / "empty.csv").touch()
    (site.folder / "orders.csv").write_text("order,market,ordered_at,line_count\nloaded,Peru,2024-03-01,0\n")
    site.call("setup", "load", "orders", site.folder / "orders.csv")
    site.call("setup", "load", "order_lines", site.folder / "empty.csv")
    bridge.stop()
    doomed, finish = site.serve(["kill:packages_sent:1"]), site.start("setup", "finish", "sales")
    doomed.wait_for_crash()
    finish.kill()
    assert "is begun, and not finished" in site.call("lanes", "set", "sales", 4, status=3).log
    site.call("setup", "delete", "sales", "--unfinished")
    assert "yet to take the rows of a setup" in site.call("lanes", "set", "sales", 4, status=3).log
    site.serve()
    site.run()
    unknown = site.call("lanes", "set", "sales", 4, "--partitioner", "murmur2", status=3)
    assert "the next partition of some images cannot be told" in unknown.log


def test_a_run_that_a_growth_interrupts_is_counted_and_answered_by_the_next(deploy):
    site, shop = deploy(sales(partitions=4, lanes=2, luw_documents=10)), Shop()
    site.post(shop.postings(80))
    doomed = site.serve(["kill:committed:3"])
    site.wait_for_staged(80)
    run = site.start_run()
    doomed.wait_for_crash()
    site.call("lanes", "set", "sales", 4)
    site.change_settings(lanes=4)
    site.serve()
    assert run.finish().json["postings"] == 80
    assert_state(site, published(site)[0], shop)


def test_a_growth_that_is_killed_at_each_commit_in_turn_ends_all_the_same(deploy):
    site, shop = deploy(whole_sales(partitions=4, lanes=2)), Shop()
    bridge = site.serve()
    post_documents(site, shop, 80, JAVA)
    site.run()
    for commit in range(1, 6):
        site.start("lanes", "set", "sales", 4, faults=[f"kill:any_commit:{commit // 2 + 1}"]).wait_for_crash()
    assert "has parked the lane" in site.queues()[0]["problem"]
    post_documents(site, shop, 80, JAVA)
    site.call("lanes", "set", "sales", 4)
    restart_with(site, bridge, 4)
    site.run()
    assert_state(site, published(site)[0], shop)


def test_an_added_lane_does_not_start_before_the_growth_has_ended(deploy):
    site, shop = deploy(whole_sales(partitions=4, lanes=2)), Shop()
    bridge = site.serve()
    post_documents(site, shop, 80, JAVA)
    site.run()
    bridge.stop()
    # After two lanes are parked, both are marked as moving, and the images have moved.
    site.start("lanes", "set", "sales", 4, faults=["kill:any_commit:4"]).wait_for_crash()
    site.change_settings(lanes=4)
    bridge = site.serve()
    for lane in range(4):
        bridge.wait_for_log(f"lane {lane} will recover: `deltaq lanes set` has parked the lane")
    site.call("lanes", "set", "sales")
    post_documents(site, shop, 80, JAVA)
    assert site.run()["postings"] == 80
    assert_state(site, published(site)[0], shop)


def test_lanes_grow_before_any_has_started(deploy):
    site, shop = deploy(whole_sales(partitions=4)), Shop()
    site.call("topics", "--create")
    post_documents(site, shop, 80, JAVA)
    for lanes in 2, 3:
        assert site.ask("lanes", "set", "sales", lanes)["moved"] == 0
    site.change_settings(lanes=3)
    site.serve()
    site.run()
    rows, used = published(site)
    assert used == {0, 1, 2}
    assert_state(site, rows, shop)


def test_no_topic_grows_while_one_is_missing(deploy):
    site = deploy(sales(partitions=2))
    site.call("topics", "--create")
    site.kafka.delete_topic(site.topic("commands.sales"))
    assert "commands.sales does not exist" in site.call("lanes", "set", "sales", 2, status=1).log
    site.serve()
    site.wait_for_state("idle")


def test_a_setup_that_begins_after_a_killed_growth_does_not_leave_the_lanes_parked(deploy):
    site, shop = deploy(whole_sales(partitions=2)), Shop()
    site.serve()
    post_documents(site, shop, 10, JAVA)
    site.run()
    site.start("lanes", "set", "sales", 2, faults=["kill:any_commit:1"]).wait_for_crash()
    site.call("setup", "begin", "sales")
    assert "is begun, and not finished" in site.call("lanes", "set", "sales", 2, status=3).log
    post_documents(site, shop, 10, JAVA)
    assert site.run()["postings"] == 10


def test_a_debezium_row_follows_the_key_of_its_events(deploy):
    site, database = deploy(Tables(transactions=False)), Database()
    feed = Feed(site)
    bridge = site.serve()
    feed.run(*(database.insert("notes", note_row(number, text="large")) for number in range(20)))
    site.kafka.grow_topic(feed.topic("notes"), 3)
    assert site.ask("lanes", "set", "tables", 3, "--partitioner", "murmur2")["moved"] > 0
    restart_with(site, bridge, 3)
    updates = [database.update("notes", number, count=2)[0].message() for number in range(20)]
    site.kafka.produce(feed.topic("notes"), updates, JAVA)
    assert site.run()["held"] == 0
    feed.assert_equals(database)


def test_a_refusal_leaves_the_lanes_at_work(deploy):
    site, shop = deploy(sales(partitions=4, lanes=2)), Shop()
    site.serve()
    site.post([{"document": "bad", "changes": {"orders": [{"after": {}}]}}])
    site.run()
    assert "postings are held" in site.call("lanes", "set", "sales", 4, status=3).log
    assert "can only grow" in site.call("lanes", "set", "sales", 1, status=3).log
    site.post(shop.postings(20))
    site.run()
    site.assert_delivered(shop)


def test_a_rewind_by_tid_does_not_cross_a_growth(deploy):
    site, shop = deploy(sales(partitions=2, lanes=1)), Shop()
    bridge = site.serve()
    site.post(shop.postings(20))
    site.run()
    warehouse = Destination(site).init()
    site.call("lanes", "set", "sales", 2)
    restart_with(site, bridge, 2)
    for _ in range(2):
        site.post(shop.postings(20))
        site.run()
    warehouse.book()
    luws = read_luws(site.kafka.read(site.topic("delta.order_lines")), None)
    first, *_, last = (luw for luw in luws if luw.lane == 0)
    assert "lane 1 has begun since" in warehouse.rewind(first.tid, status=3).log
    warehouse.rewind(last.tid)
    assert len(warehouse.book()) == len(last.rows)
    warehouse.rewind(first.tid, "--force")

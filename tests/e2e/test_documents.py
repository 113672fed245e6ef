"""Whole documents become signed changes, by images that outlive crashes, lost disks and new structures."""

import json
from decimal import Decimal

import pytest
from harness import Application, Destination, Message, Shop, retail, sales
from harness.applications import whole_sales
from harness.encoding import to_json
from harness.paths import TEST_SCHEMAS
from harness.setups import SALES, assert_books_to, full, load, load_shop

HEADER = {"market": "Peru", "ordered_at": "2024-03-01T09:00:00Z", "line_count": 0}


def order(name, *quantities, **fields):
    """An order with a line of each quantity; None leaves that line out."""
    lines = [
        {"line": line, "product": "P", "price": "1.5", "quantity": quantity}
        for line, quantity in enumerate(quantities, 1)
        if quantity is not None
    ]
    return name, {"order": name, **HEADER, "lines": lines} | fields


def changes(site):
    rows = site.rows("order_lines", same_input=False)
    return [(row["_mode"], row["order"], row["line"], row["quantity"]) for row in rows]


def held(site):
    return [(entry["document"], entry["state"]) for entry in site.ask("held", "list", "sales")["held"]]


def test_items_that_are_added_changed_and_removed_and_a_tombstone(deploy):
    site = deploy(whole_sales())
    site.serve()
    site.post_documents(
        [order("A", 1, 2), order("A", 1, 2), order("A", 1, 5, 3), order("A", None, 5, 3), ("A", None)]
    )
    site.post_documents([("A", None), ("never posted", None), order("A", 7)])
    assert site.run()["postings"] == 8
    assert changes(site) == [
        ("NEW", "A", 1, 1),
        ("NEW", "A", 2, 2),
        ("BEFORE", "A", 2, -2),
        ("AFTER", "A", 2, 5),
        ("NEW", "A", 3, 3),
        ("REVERSE", "A", 1, -1),
        ("REVERSE", "A", 2, -5),
        ("REVERSE", "A", 3, -3),
        ("NEW", "A", 1, 7),
    ]
    rows = site.rows("order_lines")
    assert all(row["amount"] == Decimal("1.5") * row["quantity"] and row["_document"] == "A" for row in rows)
    assert [row["_mode"] for row in site.rows("orders")] == ["NEW", "REVERSE", "NEW"]


def test_a_document_that_grows_with_each_posting_does_not_end_the_luw(deploy):
    site = deploy(whole_sales())
    site.serve()
    lines = [{"line": n, "product": "P" * 3000, "price": "1.5", "quantity": 1} for n in range(1, 101)]
    site.post_documents([order("A", lines=lines[:count]) for count in range(1, 101)])
    published = site.run()["datasources"]["order_lines"]
    assert (published["luws"], published["rows"]) == (1, 100)


def test_stale_versions_are_dropped_and_counted_also_after_a_lost_disk(deploy):
    site = deploy(whole_sales(document="order", version="revision"))
    bridge = site.serve()
    site.post_documents([order("A", 1, revision=9), order("A", 2, revision=10), order("A", 3, revision=9)])
    assert site.run()["stale"] == 1
    bridge.stop()
    site.delete_store()
    site.serve()
    site.post_documents([order("A", 4, revision=2), order("A", 2, revision=10), order("A", 5, revision=11)])
    assert site.run()["stale"] == 1
    assert [quantity for *_, quantity in changes(site)] == [1, -1, 2, -2, 5]


def test_a_document_is_known_by_its_field_whatever_its_key(deploy):
    site = deploy(whole_sales(document="order"))
    bridge = site.serve()
    keys = [None, b"sale-1", b'{"order": "A"}']
    site.produce([Message(key, to_json(order("A", n)[1])) for n, key in enumerate(keys, 1)])
    site.produce([Message(keys[2], None)])
    site.run()
    assert [quantity for *_, quantity in changes(site)] == [1, -1, 2, -2, 3, -3]
    assert bridge.log.count("a tombstone with that key will not delete") == 1


def test_a_tombstones_key_may_be_json_and_one_that_cannot_delete_is_reported(deploy):
    site = deploy(whole_sales(document="order"))
    bridge = site.serve()
    keys = {"A": b'"A"', "é": b'"\\u00e9"', "7": b'{"id": 7}', "B": b'{"schema": null, "payload": "B"}'}
    keys["C"] = b'{"schema": {"type": "struct"}, "payload": {"shop": 1, "order": "C"}}'
    site.produce([Message(key, to_json(order(name, 1)[1])) for name, key in keys.items()])
    site.produce([Message(key, None) for key in [*keys.values(), b'{"shop": 1, "id": 7}']])
    assert site.run()["rejected"] == 1
    assert [name for mode, name, *_ in changes(site) if mode == "REVERSE"] == list(keys)
    assert "will not delete" not in bridge.log
    bridge.stop()
    bridge = site.serve()
    site.produce([Message((8).to_bytes(8, "big"), to_json(order("8", 1)[1]))])
    site.run()
    assert "will not delete" in bridge.log


def test_a_late_version_does_not_bring_a_deleted_document_back(deploy):
    site = deploy(whole_sales(version="revision"))
    site.serve()
    site.post_documents([order("A", 1, revision=1), order("A", 2, revision=2), ("A", None)])
    site.run()
    site.post_documents([("A", None), order("A", 1, revision=1)])
    assert site.run()["stale"] == 1
    site.post_documents([order("A", 3, revision=3)])
    site.run()
    assert [quantity for *_, quantity in changes(site)] == [1, -1, 2, -2, 3]


def test_a_valid_document_supersedes_its_held_predecessors(deploy):
    site = deploy(whole_sales())
    site.serve()
    site.post_documents([order("A", 1), order("A", "many"), order("B", "few"), order("C", 1)])
    assert site.run()["rejected"] == 2
    assert held(site) == [("A", "rejected"), ("B", "rejected")]
    assert "lines[0]: quantity" in site.rejected()[0].header("deltaq.reason")
    site.post_documents([order("A", 3)])
    assert site.run()["superseded"] == 1
    assert held(site) == [("B", "rejected")]
    replacement = site.folder / "b.json"
    replacement.write_bytes(to_json(order("C", 4)[1]))
    log = site.call("held", "replace", "sales", replacement, "--document", "B", status=3).log
    assert "of the document 'B', and the replacement of 'C'" in log
    replacement.write_bytes(to_json(order("B", 4)[1]))
    site.call("held", "replace", "sales", replacement, "--document", "B")
    site.post_documents([order("B", 6)])
    site.run()
    assert [(name, quantity) for _, name, _, quantity in changes(site)] == [
        *[("A", 1), ("C", 1), ("A", -1), ("A", 3)],
        *[("B", 4), ("B", -4), ("B", 6)],
    ]


def test_only_the_same_document_and_no_older_version_takes_a_held_ones_place(deploy):
    site = deploy(whole_sales(document="order", version="revision"))
    site.serve()

    def send(key, name, quantity, revision):
        site.produce([Message(key, to_json(order(name, quantity, revision=revision)[1]))])

    site.produce([Message(b'{"order": "A"}', b"{")])
    send(b'{"order": "A"}', "A", 1, 1)
    send(None, "B", "many", 1)
    send(None, "B", 2, 2)
    send(b"shop", "C", "few", 1)
    send(b"shop", "D", 4, 1)
    send(b"E", "E", "some", 7)
    send(b"E", "E", 5, 6)
    assert site.run()["superseded"] == 2
    assert held(site) == [("shop", "rejected"), ("shop", "behind"), ("E", "rejected"), ("E", "behind")]

    replacement = site.folder / "c.json"
    replacement.write_bytes(to_json(order("C", 3, revision=1)[1]))
    log = site.call("held", "replace", "sales", replacement, "--document", "E", status=3).log
    assert "of the document 'E', and the replacement of 'C'" in log
    site.call("held", "replace", "sales", replacement, "--document", "shop")
    send(b"E", "E", 8, 8)
    assert site.run()["held"] == 0
    assert [quantity for *_, quantity in changes(site)] == [1, 2, 3, 4, 8]


@pytest.mark.parametrize(("lanes", "update_mode"), [(1, "queued"), (2, "direct")])
def test_images_are_right_after_a_crash_at_every_step_and_after_a_lost_disk(deploy, lanes, update_mode):
    site = deploy(whole_sales(lanes=lanes, partitions=2, luw_documents=10, update_mode=update_mode))
    shop = Shop(lanes)
    for index, step in enumerate(["staged:1", "packages_sent:2", "checkpoint_sent:3", "committed:3"]):
        site.post_documents(shop.documents(60))
        run = site.start_run()
        site.serve([f"kill:{step}"]).wait_for_crash()
        if index % 2 == lanes % 2:
            site.delete_store()
        bridge = site.serve()
        run.finish()
        site.run()
        bridge.stop()
    for name in SALES:
        assert_books_to(site, site.rows(name), shop.rows(name), name)


def test_images_that_a_kill_takes_from_the_store_are_read_again_from_the_journal(deploy):
    site = deploy(whole_sales())
    for quantity in 1, 2:
        bridge = site.serve()
        site.post_documents([order("A", quantity)])
        site.run()
        bridge.crash()
    assert [quantity for *_, quantity in changes(site)] == [1, -1, 2]


def test_the_images_of_an_aborted_batch_do_not_reach_the_store(deploy):
    site = deploy(whole_sales(luw_documents=1))
    site.post_documents([order("A", 1), order("A", 2)])
    bridge = site.serve(["stall:checkpoint_sent:2"])
    run = site.start_run()
    bridge.wait_for_stall("checkpoint_sent")
    site.kafka.transaction(site.lane_id())
    bridge.release("checkpoint_sent")

    run.finish()
    assert [quantity for *_, quantity in changes(site)] == [1, -1, 2]


def test_a_store_that_another_node_has_overtaken_catches_up(deploy):
    site, shop = deploy(whole_sales()), Shop()
    for store in ["one", "two", "one", "two"]:
        bridge = site.serve(store=store)
        site.post_documents(shop.documents(50))
        site.run()
        bridge.stop()
    for name in SALES:
        assert_books_to(site, site.rows(name), shop.rows(name), name)


def test_images_outlive_a_change_of_structure_and_a_new_datasource(deploy, tmp_path):
    site = deploy(whole_sales())
    orders, lines = site.datasource("orders"), site.datasource("order_lines")
    site.reconfigure(Application("sales", [lines], input="documents"))
    bridge = site.serve()
    site.post_documents([order("A", 1, 2)])
    site.run()
    site.post_documents([order("A", 1, 3)])
    site.wait_for_staged(1)
    bridge.stop()

    schema = json.loads((TEST_SCHEMAS / "order_lines.avsc").read_text())
    schema["fields"].insert(1, {"name": "colour", "type": "string", "default": "plain"})
    (tmp_path / "wider.avsc").write_text(json.dumps(schema))
    lines.settings |= {"schema": str(tmp_path / "wider.avsc")}
    site.reconfigure(Application("sales", [orders, lines], input="documents"))
    site.serve()
    site.post_documents([order("A", 1, 3), order("A", 1, 3, colour="red")])
    site.run()
    rows = site.rows("order_lines")
    assert [(row["line"], row["quantity"], row.get("colour")) for row in rows] == [
        *[(1, 1, None), (2, 2, None), (2, -2, "plain"), (2, 3, "plain")],
        *[(1, -1, "plain"), (1, 1, "red"), (2, -3, "plain"), (2, 3, "red")],
    ]
    assert [row["_mode"] for row in site.rows("orders")] == ["NEW"]


def test_post_and_check_take_whole_documents(deploy):
    site, shop = deploy(whole_sales(lanes=2, partitions=2)), Shop()
    documents = [document for _, document in shop.documents(30) if document]
    path = site.folder / "orders.jsonl"
    path.write_bytes(b"".join(to_json(document) + b"\n" for document in documents))
    site.call("check", "sales", path)
    site.call("post", "sales", path)
    keys = [message.key.decode() for message in site.kafka.read(site.posting_topic())]
    assert sorted(keys) == sorted(document["order"] for document in documents)


def test_the_real_invoices_give_the_same_totals_as_documents_and_as_changes(deploy, retail_days):
    as_changes, as_documents, shop = deploy(sales()), deploy(whole_sales(document="order")), Shop()
    postings = [shop.place(*invoice) for day in retail_days for invoice in day]
    as_changes.post(postings)
    as_documents.post_documents([(p["document"], shop.document(p["document"])) for p in postings] * 2)
    for site in (as_changes, as_documents):
        site.serve()
        site.run()
        assert retail.totals(site.rows("orders"), site.rows("order_lines")) == retail.CONTROL_TOTALS
    assert_books_to(as_documents, as_documents.rows("order_lines"), as_changes.rows("order_lines"))


def test_a_setup_reaches_only_the_documents_that_the_lane_does_not_know(deploy):
    site = deploy(whole_sales())
    site.serve()
    site.post_documents([order("known", 1)])
    site.run()
    site.call("setup", "begin", "sales")
    line = {"product": "P", "price": "1.5", "quantity": 10, "amount": "15"}
    names = ["known", "loaded", "shrunk", "deleted"]
    load(site, "orders", [{"order": name} | HEADER for name in names])
    load(site, "order_lines", [line | {"order": name, "line": n} for n in (1, 2) for name in names])
    load(site, "order_lines", [line | {"order": "loaded", "line": 2, "quantity": 12, "amount": "18"}])
    site.post_documents([order("shrunk", 3), ("deleted", None)])
    site.call("setup", "finish", "sales")

    def state():
        return {(row["order"], row["line"]): row["quantity"] for row in full(site)}

    assert state() == {("known", 1): 1, ("shrunk", 1): 3, ("loaded", 1): 10, ("loaded", 2): 12}
    site.post_documents([order("loaded", 20, 12)])
    site.run()
    assert changes(site)[-2:] == [("BEFORE", "loaded", 1, -10), ("AFTER", "loaded", 1, 20)]
    assert state()["loaded", 1] == 20


def test_a_setup_that_is_older_than_the_memory_of_deletions_is_refused(deploy):
    site = deploy(whole_sales())
    site.serve()
    site.run()
    site.call("setup", "begin", "sales")
    load_shop(site, Shop())
    a_month_on = {"faults": [], "environment": {"DELTAQ_FAULT_CLOCK_SECONDS": str(31 * 24 * 3600)}}
    assert "may be forgotten" in site.call("setup", "finish", "sales", status=3, **a_month_on).log


@pytest.mark.parametrize("lanes", [1, 3])
def test_an_init_from_a_setup_and_its_deltas_equal_the_source(deploy, lanes):
    site, shop = deploy(whole_sales(lanes=lanes, partitions=4, luw_documents=10)), Shop(lanes)
    shop.postings(120)
    bridge = site.serve()
    site.post_documents(shop.documents(20))
    site.run()
    site.call("setup", "begin", "sales")
    site.post_documents(shop.documents(20))
    load_shop(site, shop)
    site.post_documents(shop.documents(20))
    site.call("setup", "finish", "sales")
    bridge.stop()
    site.delete_store()
    site.serve()
    destination = Destination(site)
    rows = destination.book("--mode", "init")
    site.post_documents(shop.documents(60))
    site.run()
    assert_books_to(site, rows + destination.book(), shop.rows("order_lines"))
    for name in SALES:
        assert_books_to(site, site.rows(name), shop.rows(name), name)


@pytest.mark.parametrize(
    ("key", "partition", "problem"),
    [(b"order-A", -1, "posted in the document 'order-A' would be loaded into 'A'"), (b"A", 1, "murmur2")],
)
def test_a_setup_that_would_count_documents_twice_is_refused(deploy, key, partition, problem):
    # Of four partitions, neither murmur2 nor crc32 gives A the second.
    site = deploy(whole_sales(lanes=4, partitions=4))
    site.serve()
    site.produce([Message(key, to_json(order("A", 1)[1]), partition=partition)])
    site.run()
    site.call("setup", "begin", "sales")
    load(site, "orders", [{"order": "A"} | HEADER])
    load(site, "order_lines", [])
    assert problem in site.call("setup", "finish", "sales", status=3).log
    assert len(site.rows("orders")) == 1

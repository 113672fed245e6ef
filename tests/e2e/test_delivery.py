"""Postings go in, and LUWs come out."""

import random
from datetime import UTC, datetime

import pytest
from harness import Shop, note, notes, retail, sales, wait_until, warehouses

ENCODINGS = pytest.mark.parametrize("encoding", ["json", "avro"])


@ENCODINGS
def test_real_invoices_give_their_control_totals_and_changes_keep_warehouses_right(
    deploy, retail_days, encoding
):
    site, shop = deploy(sales(encoding=encoding, partitions=3, luw_documents=300)), Shop()
    site.serve()

    site.post([shop.place(*invoice) for day in retail_days for invoice in day])
    site.run()
    lines = site.rows("order_lines")
    assert retail.totals(site.rows("orders"), lines) == retail.CONTROL_TOTALS
    assert len(lines) == retail.CONTROL_TOTALS["lines"]

    site.post(shop.postings(1000))
    site.run()
    site.assert_delivered(shop)


@ENCODINGS
def test_each_kind_of_change_gives_its_record_modes_and_signs(deploy, encoding):
    site = deploy(notes(encoding=encoding))
    site.serve()
    changes = [
        {"after": {"id": 1, "count": 10}},
        {"before": {"id": 2, "count": 20}, "after": {"id": 2, "count": 21}},
        {"before": {"id": 3, "count": 30}},
        {"before": {"id": 4, "count": 40}, "after": {"id": 5, "count": 41}},
        {"before": {"id": 6, "count": 60}, "after": {"id": 6, "count": 60}},
    ]
    site.post([{"document": "D", "changes": {"notes": changes}}])
    site.run()

    assert [(row["_mode"], row["id"], row["count"]) for row in site.rows("notes")] == [
        ("REVERSE", 3, -30),
        ("REVERSE", 4, -40),
        ("NEW", 1, 10),
        ("BEFORE", 2, -20),
        ("AFTER", 2, 21),
        ("NEW", 5, 41),
    ]


@ENCODINGS
def test_a_row_tells_its_document_time_and_origin(deploy, encoding):
    site = deploy(notes(encoding=encoding, partitions=2))
    site.serve()
    posted_at, sent_at = datetime(2001, 2, 3, 4, 5, 6, 7, UTC), datetime.now(UTC).replace(microsecond=0)
    postings = [note(1) | {"posted_at": posted_at, "id": "first"}, note(2)]
    site.post(postings, partition=1, timestamp_ms=int(sent_at.timestamp()) * 1000)
    site.run()

    added = ["_document", "_posted_at", "_source_partition", "_source_offset"]
    assert [[row[name] for name in added] for row in site.rows("notes")] == [
        ["1", posted_at, 1, 0],
        ["2", sent_at, 1, 1],
    ]


def test_after_images_alone_suit_an_overwriting_warehouse(deploy):
    application, shop = sales({"images": "after"}), Shop()
    site = deploy(application)
    site.serve()
    postings = shop.postings(200)
    for change in (change for posting in postings for change in posting["changes"].get("orders", [])):
        if "after" in change:
            change.pop("before", None)
    site.post(postings)
    site.run()

    for datasource in application.datasources:
        rows, state = site.rows(datasource.name), shop.rows(datasource.name)
        assert {row["_mode"] for row in rows} == {"AFTER", "DELETE"}
        assert warehouses.overwritten(rows, datasource) == warehouses.overwritten(state, datasource)


def test_applications_run_apart_from_each_other(deploy):
    site, shop = deploy(sales(), notes(encoding="avro")), Shop()
    site.serve()
    site.post(shop.postings(50), "sales")
    site.post([note(1), note(2)], "memos")

    assert site.run("memos")["postings"] == 2
    assert [row["id"] for row in site.rows("notes")] == [1, 2]
    site.wait_for_staged(50, "sales")
    assert site.luws("orders") == []

    assert site.run("sales")["run"] == 1
    site.assert_delivered(shop)


def test_each_lane_publishes_its_partitions_and_a_run_ends_once_for_all(deploy):
    site, shop = deploy(sales(partitions=5, lanes=3, luw_documents=40)), Shop()
    site.serve()
    site.post(shop.postings(400))
    event = site.run()

    site.assert_delivered(shop)
    by_lane = [[luw for luw in site.luws("orders") if luw.lane == lane] for lane in range(3)]
    assert event["postings"] == 400
    assert event["datasources"]["orders"]["first_tids"] == [luws[0].tid for luws in by_lane]
    assert event["datasources"]["orders"]["last_tids"] == [luws[-1].tid for luws in by_lane]
    assert site.events("run_ended") == [event]


def test_an_luw_holds_at_most_ten_thousand_postings(deploy):
    site = deploy(notes())
    site.post([note(number) for number in range(10_001)])
    site.serve()
    site.wait_for_staged(10_001)
    site.run()

    assert [luw.documents for luw in site.luws("notes")] == [10_000, 1]


def test_a_batch_gives_one_luw_to_each_datasource_that_it_touches(deploy):
    site, shop = deploy(sales(luw_documents=2)), Shop()
    postings = shop.postings(41)
    site.post(postings)
    site.serve()
    site.wait_for_staged(41)
    site.run()

    for datasource in "orders", "order_lines":
        touching = [offset for offset, posting in enumerate(postings) if datasource in posting["changes"]]
        batches = [[offset for offset in touching if offset // 2 == batch] for batch in range(21)]
        published = [[offset for (_, offset), _ in luw.postings] for luw in site.luws(datasource)]
        assert published == [batch for batch in batches if batch]


def test_rows_that_fit_a_message_only_without_their_framing_go_into_adjacent_packages(deploy):
    site, noise = deploy(notes()), random.Random(1)
    texts = [
        noise.randbytes(size // 2).hex() for size in [499_950, 499_950, 333_300, 333_300, 333_300, 900_000]
    ]
    site.post([note(number, text=text) for number, text in enumerate(texts)])
    site.serve()
    site.wait_for_staged(len(texts))
    site.run()

    (luw,) = site.luws("notes")
    assert len(luw.packages) >= 4
    assert [row["text"] for row in luw.rows] == texts


def test_lag_tools_see_what_is_published(deploy):
    site = deploy(sales(partitions=2))
    site.serve()
    site.post(Shop().postings(40))
    site.run()

    topic, group = site.posting_topic(), f"{site.name}.sales"
    wait_until(
        lambda: site.kafka.group_offsets(group, topic) == site.kafka.ends(topic), "the group's offsets"
    )

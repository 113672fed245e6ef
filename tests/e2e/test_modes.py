"""The four update modes are settings of one pipeline."""

import csv
import random
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

import pytest
from harness import Application, Datasource, Shop, note, notes, sales, wait_until
from harness.holds import confirm, published, require_confirmations

MODES = ["queued", "direct", "serialized", "unserialized"]


def purchasing_postings(path):
    """One for each event. Each user's clock is off by up to two days."""
    skew = defaultdict(lambda seeded=random.Random(3): timedelta(hours=seeded.randint(-48, 48)))  # noqa: B008
    steps = Counter()
    with path.open(newline="") as file:
        for event in csv.DictReader(file):
            item = event["case_id"]
            steps[item] += 1
            row = {"item": item, "step": steps[item], "activity": event["activity"], "events": 1}
            yield {
                "document": item,
                "id": f"{item}/{steps[item]}",
                "posted_at": datetime.fromisoformat(event["timestamp"]) + skew[event["user"]],
                "changes": {"item_events": [{"after": row}]},
            }


@pytest.mark.parametrize("mode", MODES)
def test_real_purchasing_events_with_skewed_clocks_keep_each_items_order(deploy, real_data, mode):
    events = Datasource("item_events", ["item", "step"], ["events"])
    site = deploy(Application("purchasing", [events], partitions=4, update_mode=mode, luw_documents=2000))
    require_confirmations(site, 4)
    postings = list(purchasing_postings(real_data / "purchasing-events" / "events.csv"))
    site.serve()
    site.post(postings)
    shuffled = random.Random(1).sample(postings, len(postings))
    for part in shuffled[:3000], shuffled[3000:]:
        confirm(site, part)
        event = site.run()

    steps = defaultdict(list)
    for row in site.rows("item_events", same_input=False):
        steps[row["item"]].append(row["step"])
    assert (event["held"], len(steps), sum(map(len, steps.values()))) == (0, 300, 6964)
    assert all(sorted(found) == list(range(1, len(found) + 1)) for found in steps.values())
    assert all(found == sorted(found) for found in steps.values()) == (mode != "unserialized")


def test_direct_gives_each_posting_an_luw_with_no_run(deploy):
    site = deploy(sales(update_mode="direct", partitions=2))
    shop = Shop()
    site.post(shop.postings(300))
    site.serve(["kill:checkpoint_sent:1"]).wait_for_crash()
    site.serve()
    wait_until(
        lambda: len(site.luws("orders", settled=False)) == shop.postings_with_rows["orders"], "every LUW"
    )

    site.assert_delivered(shop)
    luws = site.luws("order_lines")
    assert {(luw.documents, luw.run) for luw in luws} == {(1, None)}
    assert site.kafka.ends(site.topic("delta.order_lines"))[0] < 2.2 * len(luws), "few transactions"
    assert site.run()["postings"] == 300


def test_serialized_merges_partitions_by_time_and_never_sorts_one(deploy):
    site = deploy(notes(update_mode="serialized", partitions=3, luw_documents=4))
    minutes = {0: [1, 4, 2, 9], 1: [3, 3, 8], 2: [0, 5, 6]}
    for partition, times in minutes.items():
        at = [datetime(2024, 3, 1, 9, minute, tzinfo=UTC) for minute in times]
        site.post(
            [note(10 * partition + n) | {"posted_at": t} for n, t in enumerate(at)], partition=partition
        )
    site.serve()
    site.run()
    assert published(site) == [20, 0, 10, 11, 1, 2, 21, 22, 12, 3]


def test_changing_the_mode_with_postings_staged_loses_and_doubles_nothing(deploy):
    site = deploy(sales(partitions=3, luw_documents=40))
    shop = Shop()
    for mode in ["queued", "serialized", "direct", "unserialized", "direct", "queued"]:
        site.change_settings(update_mode=mode)
        bridge = site.serve()
        site.post(shop.postings(50))
        site.run()
        site.post(shop.postings(50))
        site.wait_for_staged(0 if mode == "direct" else 50)
        bridge.crash()
    site.serve()
    site.run()
    site.assert_delivered(shop)

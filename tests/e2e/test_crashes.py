"""Whenever the process ends, each posting still comes out once."""

import pytest
from harness import Message, Shop, assert_stays, note, notes, retail, sales, wait_until
from harness.luws import origin_of
from harness.proxy import is_request

BATCH_STEPS = ["packages_sent", "checkpoint_sent", "committed"]
LIST_OFFSETS, INIT_PRODUCER_ID = 2, 22


def test_a_kill_after_staging_loses_and_repeats_nothing(deploy):
    site, shop = deploy(sales(partitions=2)), Shop()
    site.post(shop.postings(100))
    site.serve(["kill:staged:1"]).wait_for_crash()
    site.post(shop.postings(100))
    site.serve()

    assert site.run()["postings"] == 200
    site.assert_delivered(shop)


@pytest.mark.parametrize("step", BATCH_STEPS)
def test_a_run_that_is_killed_in_its_second_batch_is_finished_by_the_next_process(deploy, step):
    site, shop = deploy(sales(partitions=2, luw_documents=30)), Shop()
    site.post(shop.postings(100))
    site.produce([Message(b"bad", b"not JSON")])
    bridge = site.serve([f"kill:{step}:2"])
    run = site.start_run()
    bridge.wait_for_crash()
    assert len(site.luws("order_lines", settled=step == "committed")) == (2 if step == "committed" else 1)

    site.serve()
    event = run.finish().json
    assert (event["run"], event["postings"], event["rejected"]) == (1, 101, 1)
    assert site.events("run_ended") == [event]
    assert len(site.rejected()) == 1
    site.assert_delivered(shop)


def test_real_invoices_keep_their_totals_through_a_different_disaster_each_day(deploy, retail_days):
    site, shop = deploy(sales(partitions=2, luw_documents=50)), Shop()
    days, originals = iter(retail_days), set()

    def post_a_day():
        invoices = site.post([shop.place(*invoice) for invoice in next(days)])
        originals.update((message.partition, message.offset) for message in invoices)
        return len(invoices) + len(site.post(shop.postings(100)))

    post_a_day()
    site.serve(["kill:staged:1"]).wait_for_crash()
    for step in BATCH_STEPS:
        post_a_day()
        bridge = site.serve([f"kill:{step}:2"])
        site.start_run()
        bridge.wait_for_crash()

    bridge = site.serve()
    site.run()
    staged = post_a_day()
    site.wait_for_staged(staged)
    bridge.crash()
    site.delete_store()

    staged += post_a_day()
    bridge = site.serve()
    site.wait_for_staged(staged)
    bridge.crash()
    site.kafka.expire(site.posting_topic())

    site.serve()
    site.run()
    site.assert_delivered(shop)
    rows = (
        [row for row in site.rows(name) if origin_of(row) in originals] for name in ("orders", "order_lines")
    )
    assert retail.totals(*rows) == retail.CONTROL_TOTALS


def test_sigterm_in_mid_run_ends_cleanly_and_the_run_goes_on_after_a_restart(deploy):
    site, shop = deploy(sales(luw_documents=20)), Shop()
    site.post(shop.postings(100))
    bridge = site.serve(["stall:packages_sent:2"])
    run = site.start_run()
    bridge.wait_for_stall("packages_sent")
    bridge.terminate()
    bridge.release("packages_sent")
    bridge.finish()

    site.serve()
    assert run.finish().json["postings"] == 100
    site.assert_delivered(shop)


def test_an_open_transaction_on_the_journal_does_not_hide_the_newest_checkpoint(proxy, deploy):
    site = deploy(notes(), properties={"bootstrap.servers": proxy.address})
    bridge = site.serve(["kill:committed:1"])
    site.post([note(1)])
    site.wait_for_staged(1)
    bystander = site.kafka.transaction(f"{site.name}.bystander")
    bystander.produce(site.topic("state.memos"), [Message(b"bystander", b"", partition=0)])
    caller = site.start_run()
    bridge.wait_for_crash()
    caller.kill()
    wait_until(lambda: site.luws("notes", settled=False), "the LUW")

    awaited = [(INIT_PRODUCER_ID, site.lane_id()), (LIST_OFFSETS, site.topic("state.memos"))]

    def watch(request, _):
        if awaited and is_request(request, *awaited[0]):
            del awaited[:1]
        return request

    proxy.filter = watch
    ends = site.kafka.ends(site.topic("delta.notes"))
    site.serve()
    wait_until(lambda: not awaited, "the lane to fence, and to ask where its journal ends")
    assert_stays(lambda: site.kafka.ends(site.topic("delta.notes")) == ends, 3, "nothing is published again")
    bystander.abort()
    site.post([note(2)])
    site.run()
    assert [row["id"] for row in site.rows("notes")] == [1, 2]

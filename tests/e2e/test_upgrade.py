"""The released program leaves its work, and today's goes on with it. $DELTAQ_RELEASED is its folder."""

import contextlib
import json
import os
from pathlib import Path

import pytest
from harness import Destination, Message, Shop, note, notes, processes, sales, wait_until
from harness.applications import whole_sales
from harness.holds import bad_step, held, published, step
from harness.paths import ROOT
from harness.setups import assert_books_to, full, generations, set_up

RELEASED = os.environ.get("DELTAQ_RELEASED")
pytestmark = pytest.mark.skipif(not RELEASED, reason="$DELTAQ_RELEASED does not name the released program")


@contextlib.contextmanager
def released():
    """The programs that start within it are the release's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(processes, "BUILD", Path(RELEASED))
        yield


def fingerprints_of_format_1():
    """Each of the fixtures starts with that of its type."""
    return {path.read_bytes()[2:10] for path in (ROOT / "tests/fixtures/journal/1").glob("*.avro")}


def later_records(site, application):
    """The keys of the bridge's own records that the release could not read."""
    known = fingerprints_of_format_1()
    topics = "catalog", "requests", f"state.{application}", f"commands.{application}"
    records = [record for topic in topics for record in site.kafka.read(site.topic(topic), settled=False)]
    return [r.key for r in records if r.value and r.value[:2] == b"\xc3\x01" and r.value[2:10] not in known]


@pytest.mark.parametrize(
    ("application", "keeps_store"),
    [(sales, True), (whole_sales, False), (sales, False), (whole_sales, True)],
)
def test_a_backlog_images_a_setup_requests_and_a_pointer_go_on(deploy, application, keeps_store):
    site, shop = deploy(application(lanes=2, partitions=2)), Shop()

    def post(count):
        if application is sales:
            site.post(shop.postings(count))
        else:
            site.post_documents(shop.documents(count))

    shop.postings(20)  # from before the bridge, so only the setup has them
    red, yellow, keeper = Destination(site), Destination(site), Destination(site)
    with released():
        bridge = site.serve()
        site.run()
        set_up(site, shop)
        books = {destination: destination.book("--mode", "init") for destination in (red, yellow, keeper)}
        post(30)
        site.run()
        failed, _ = red.delta()
        site.call("fail", failed["id"])
        unsettled, unsettled_rows = yellow.delta()
        booked, rows = keeper.delta()
        books[keeper] += rows
        post(30)
        site.wait_for_staged(30)
        bridge.crash()
    if keeps_store:
        site.kafka.expire(site.posting_topic())  # so the backlog can come only from the store
    else:
        site.delete_store()

    site.serve()
    post(30)
    assert site.run()["postings"] == 60
    assert generations(site) == [(1, "finished")]
    red.refused()
    books[red] += red.book("--repeat")
    yellow.refused()
    site.call("confirm", unsettled["id"])
    books[yellow] += unsettled_rows + yellow.book()
    books[keeper] += keeper.book("--after", booked["pointer"])
    for rows in (*books.values(), full(site)):
        assert_books_to(site, rows, shop.rows("order_lines"))


@pytest.mark.parametrize("keeps_store", [True, False])
def test_holds_get_their_codes_and_flow_in_order(deploy, keeps_store):
    site = deploy(notes())
    with released():
        bridge = site.serve()
        site.post([bad_step("A", 1), step("A", 2), step("B", 3)])
        site.run()
        site.post([bad_step("C", 4)])
        site.wait_for_staged(1)
        bridge.stop()
    if not keeps_store:
        site.delete_store()
    bridge = site.serve()
    site.run()
    assert held(site) == [("A", "rejected"), ("A", "behind"), ("C", "rejected")]
    first, _, last = site.ask("held", "list", "memos")["held"]
    assert first["code"] == last["code"] == "too_many_places"
    bridge.stop()
    site.change_settings({"round": ["cost"]})
    site.serve()
    site.call("held", "retry", "memos", "--all")
    site.run()
    assert published(site) == [3, 1, 2, 4]


def test_nodes_are_upgraded_one_by_one(deploy):
    site = deploy(notes(lanes=2, partitions=2))

    def owners():
        return {queue.get("owner") for queue in site.queues() if queue["state"] != "unowned"}

    def publish(numbers):
        """With a posting that is held in each lane."""
        site.post([note(number) for number in numbers])
        site.produce([Message(b"bad%d" % numbers[0], b"{", partition=partition) for partition in (0, 1)])
        site.run()

    with released():
        old = site.serve(store="old")
        publish(range(10))
    new = site.serve()
    new.wait_for_log("all keep to format 1")
    wait_until(lambda: len(owners()) == 2, "a lane for each node")
    publish(range(10, 20))
    warehouse = Destination(site, "notes").init()
    assert len(warehouse.book()) == 20
    site.call("setup", "refresh", "memos")
    site.call("held", "discard", "memos", "--document", "bad0", "--force")
    with released():
        publish(range(20, 30))
        assert len(warehouse.book()) == 10
    assert later_records(site, "memos") == []

    old.stop()
    new.wait_for_log("in format 2")
    publish(range(30, 40))
    assert sorted(published(site)) == list(range(40))
    assert len(held(site)) == 6
    assert b"checkpoint" in later_records(site, "memos")
    with released():
        assert "run the newer deltaq" in site.serve(store="old").finish(3).log


def test_a_change_waits_until_every_node_is_upgraded(deploy, tmp_path):
    site = deploy(notes())
    with released():
        old = site.serve(store="old")
        site.run()
    site.change_settings({"schema": str(widened(site, tmp_path))})
    new = site.serve()
    new.wait_for_log("runs an earlier release")
    assert later_records(site, "memos") == []
    old.stop()
    site.post([note(1, plant="P1")])
    site.run()
    assert [row["plant"] for row in site.rows("notes")] == ["P1"]


def widened(site, folder):
    schema = json.loads(Path(site.datasource("notes").configuration()["schema"]).read_text())
    schema["fields"].append({"name": "plant", "type": "string", "default": ""})
    path = folder / "notes.avsc"
    path.write_text(json.dumps(schema))
    return path

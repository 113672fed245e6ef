"""Kafka holds the truth and the store the backlog: either may lose what the other still has."""

import shutil

import pytest
from harness import Shop, note, notes, sales, wait_until


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def backlog(deploy, shop):
    """A site whose bridge crashed with 60 postings published and 40 more staged."""
    site = deploy(sales(partitions=2))
    bridge = site.serve()
    site.post(shop.postings(60))
    site.run()
    site.post(shop.postings(40))
    site.wait_for_staged(40)
    bridge.crash()
    return site


def test_a_deleted_store_is_rebuilt_from_the_input(backlog, shop):
    backlog.delete_store()
    backlog.serve()

    assert backlog.run()["postings"] == 40
    backlog.assert_delivered(shop)


def test_staged_postings_outlive_the_input(backlog, shop):
    backlog.kafka.expire(backlog.posting_topic())
    backlog.post(shop.postings(10))
    backlog.serve()

    assert backlog.run()["postings"] == 50
    backlog.assert_delivered(shop)


def test_an_old_copy_of_the_store_repeats_nothing(backlog, shop):
    shutil.copytree(backlog.folder / "store", backlog.folder / "copy")
    bridge = backlog.serve()
    backlog.post(shop.postings(10))
    backlog.run()
    bridge.stop()
    backlog.delete_store()
    (backlog.folder / "copy").rename(backlog.folder / "store")
    backlog.post(shop.postings(10))
    backlog.serve()

    assert backlog.run()["postings"] == 10
    backlog.assert_delivered(shop)


def test_a_store_that_cannot_be_read_is_left_as_it_is(backlog):
    store = backlog.folder / "store"

    def data():
        """RocksDB starts a new LOG before it reads anything."""
        files = (path for path in store.rglob("*") if path.is_file() and not path.name.startswith("LOG"))
        return {path: path.read_bytes() for path in files}

    for manifest in store.rglob("MANIFEST-*"):
        manifest.write_bytes(b"damaged" * 100)
    before = data()

    assert str(store) in backlog.serve().finish(4).log
    assert data() == before


def test_a_full_disk_pauses_staging_but_not_runs_and_staging_resumes_by_itself(deploy):
    site = deploy(notes())
    bridge = site.serve([])
    site.post([note(1)])
    site.wait_for_staged(1)
    bridge.fill_disk()
    (queue,) = site.wait_for_state("paused")
    assert "disk" in queue["problem"]

    site.post([note(2)])
    (queue,) = site.wait_for_queues(
        lambda queues: queues[0]["unstaged"] == 1, "a posting to be left unstaged"
    )
    assert queue["postings"] == 1
    run = site.start_run()
    wait_until(lambda: site.luws("notes", settled=False), "the staged posting to be published")

    bridge.free_disk()
    assert run.finish().json["postings"] == 2
    site.post([note(3)])
    site.wait_for_staged(1)
    assert [row["id"] for row in site.rows("notes")] == [1, 2]


def test_a_runs_commit_counts_no_posting_as_staged_before_the_stores_log_is_synced(deploy):
    site = deploy(notes(luw_documents=5))
    site.post([note(number, text="x" * 200) for number in range(20)])
    site.call("topics", "--create")
    run = site.start_run()
    wait_until(lambda: site.kafka.ends(site.topic("commands.memos"))[0] > 0, "the command")
    bridge = site.serve([])

    assert run.finish().json["postings"] == 20
    assert not bridge.has_committed_unsynced

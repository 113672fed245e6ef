"""A disk that is full to the last block, so that the store's writes fail."""

import pytest
from harness import Shop, sales, wait_until
from harness.disk import Disk


@pytest.fixture
def disk(tmp_path):
    with Disk(tmp_path / "disk") as disk:
        if not disk.mounted:
            pytest.skip("this user cannot mount a tmpfs")
        (disk.path / "store").mkdir()
        yield disk


def test_a_node_whose_store_fails_gives_up_its_lanes_and_comes_back_by_itself(disk, deploy):
    site, shop = deploy(sales()), Shop()
    (site.folder / "store").symlink_to(disk.path / "store")
    node = site.serve()
    site.post(shop.postings(20))
    site.wait_for_staged(20)

    disk.fill()
    site.post(shop.postings(200))
    run = site.start_run()
    node.wait_for_log("No space left on device")
    wait_until(lambda: not site.kafka.group_members(site.topic("nodes")), "the node to leave the group")
    disk.free()

    assert run.finish().json["postings"] == 220
    site.assert_delivered(shop)

"""Whatever happens between the bridge and the broker, each posting still comes out once."""

import pytest
from harness import Destination, Kafka, Shop, assert_stays, notes, sales
from harness.proxy import ADD_PARTITIONS_TO_TXN, END_TXN, INVALID_PRODUCER_EPOCH, PRODUCER_FENCED

INIT_PRODUCER_ID = 22


def test_a_commit_that_reports_an_error_but_took_place_is_not_repeated(deploy):
    site, shop = deploy(sales(luw_documents=30)), Shop()
    site.post(shop.postings(100))
    bridge = site.serve(["misreport:committed:2"])

    assert site.run()["postings"] == 100
    assert "a misreported commit" in bridge.log
    site.assert_delivered(shop)


def test_a_delayed_end_txn_cannot_commit_half_of_the_next_batch(proxy, deploy):
    """KAFKA-17754."""
    site, shop = deploy(sales(luw_documents=30), properties={"bootstrap.servers": proxy.address}), Shop()
    site.post(shop.postings(100))
    bridge = site.serve(["stall:checkpoint_sent:1", "stall:packages_sent:2"])
    run = site.start_run()
    bridge.wait_for_stall("checkpoint_sent")
    proxy.intercept(END_TXN, site.lane_id())
    bridge.release("checkpoint_sent")

    bridge.wait_for_stall("packages_sent")
    assert proxy.deliver_end_txn(proxy.intercepted()) in (INVALID_PRODUCER_EPOCH, PRODUCER_FENCED)
    assert "EndTxn" in bridge.log
    bridge.crash()

    site.serve()
    run.finish()
    site.assert_delivered(shop)


def test_a_delayed_abort_cannot_end_the_next_batch(proxy, deploy):
    site, shop = deploy(sales(), properties={"bootstrap.servers": proxy.address}), Shop()
    site.post(shop.postings(30))
    bridge = site.serve(["stall:packages_sent:1", "fail:packages_sent:1", "stall:checkpoint_sent:1"])
    run = site.start_run()
    bridge.wait_for_stall("packages_sent")
    proxy.intercept(END_TXN, site.lane_id())
    bridge.release("packages_sent")

    bridge.wait_for_stall("checkpoint_sent")
    assert proxy.deliver_end_txn(proxy.intercepted()) in (INVALID_PRODUCER_EPOCH, PRODUCER_FENCED)
    bridge.release("checkpoint_sent")

    run.finish()
    site.assert_delivered(shop)


@pytest.fixture
def distant(proxy, deploy):
    """A destination whose commands go through the proxy, and its transactional id."""
    site = deploy(notes(), properties={"bootstrap.servers": proxy.address})
    site.call("topics", "--create")
    warehouse = Destination(site, "notes").init()
    return warehouse, f"{site.name}.destination.{warehouse.name}"


def test_a_delayed_end_txn_cannot_commit_a_requests_next_change(proxy, distant):
    warehouse, transactional_id = distant
    proxy.intercept(END_TXN, transactional_id)
    request = warehouse.start("--exec", "cat >/dev/null", faults=["stall:change_sent:2"])

    request.wait_for_stall("change_sent")
    assert proxy.deliver_end_txn(proxy.intercepted()) in (INVALID_PRODUCER_EPOCH, PRODUCER_FENCED)
    request.release("change_sent")

    request.finish()
    assert warehouse.entry()["status"] == "green"


def test_a_request_that_dies_holds_the_shared_topic_for_ten_seconds_at_most(proxy, distant):
    """The broker aborts its transaction after the time that it asked for, which follows the id."""
    warehouse, transactional_id = distant
    proxy.intercept(INIT_PRODUCER_ID, transactional_id, lambda request: request)
    warehouse.call("--exec", "cat >/dev/null")

    timeout_ms = int.from_bytes(proxy.intercepted().partition(transactional_id.encode())[2][:4])
    assert 0 < timeout_ms <= 10_000


def test_a_producer_whose_id_the_broker_has_forgotten_is_replaced(proxy, deploy):
    site, shop = deploy(sales(), properties={"bootstrap.servers": proxy.address}), Shop()
    site.serve()
    site.post(shop.postings(50))
    site.run()

    def with_unknown_producer_id(request):
        """The broker answers this as it does an id that has expired."""
        start = request.index(site.lane_id().encode()) + len(site.lane_id())
        return request[:start] + (2**62).to_bytes(8) + request[start + 8 :]

    site.post(shop.postings(50))
    proxy.intercept(ADD_PARTITIONS_TO_TXN, site.lane_id(), with_unknown_producer_id)
    assert site.run()["postings"] == 50
    assert proxy.intercepted()
    site.assert_delivered(shop)


@pytest.mark.parametrize("step", ["packages_sent", "checkpoint_sent", "committed"])
def test_an_owner_that_a_late_zombie_fences_takes_its_lane_back(deploy, step):
    site, shop = deploy(sales(luw_documents=30)), Shop()
    site.post(shop.postings(100))
    bridge = site.serve([f"stall:{step}:2"])
    run = site.start_run()
    bridge.wait_for_stall(step)
    site.kafka.transaction(site.lane_id())
    bridge.release(step)

    assert run.finish().json["postings"] == 100
    site.assert_delivered(shop)


def test_a_run_outlives_a_broker_that_is_away_for_longer_than_the_transaction_timeout(private_broker, deploy):
    properties = {"transaction.timeout.ms": 3000, "reconnect.backoff.max.ms": 500}
    site = deploy(sales(luw_documents=30), cluster=Kafka(private_broker.address), properties=properties)
    shop = Shop()
    site.post(shop.postings(100))
    bridge = site.serve(["stall:packages_sent:2"])
    run = site.start_run()
    bridge.wait_for_stall("packages_sent")
    private_broker.stop()
    bridge.release("packages_sent")
    assert_stays(lambda: bridge.running and run.running, 3, "the bridge and the caller wait")
    private_broker.start()

    assert run.finish().json["postings"] == 100
    site.assert_delivered(shop)

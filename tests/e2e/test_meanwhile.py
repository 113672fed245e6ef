"""Something changes behind a follower, a producer, a restored warehouse or an absent lane."""

import json
from decimal import Decimal

import pytest
from harness import Application, Destination, Message, wait_until
from harness.stock import configure, created, datasource, field, refusal, served, state_of, values

ID, COUNT = field("id", "int"), field("count", "int")
PLANT = field("plant", ["null", "string"], default=None)
DAY_S = 24 * 3600


@pytest.fixture
def site(deploy):
    return deploy(Application("stock", []))


def test_a_follower_goes_on_with_a_new_version_and_gives_each_row_once(site):
    configure(site, datasource(site, [ID, COUNT]))
    node = served(site)
    sink = site.topic("sink")
    site.kafka.create_topic(sink)
    lake = Destination(site, "items")
    start = lake.ask("--mode", "init-no-data")["pointer"]
    follower = lake.start("--topic", sink, "--follow", "--after", start)

    def deliver(number, **fields):
        site.post([created(number, count=1, **fields)])
        site.run()
        wait_until(lambda: len(site.kafka.read(sink, settled=False)) >= number, "the row")

    deliver(1)
    for number, fields in (2, [ID, COUNT, PLANT]), (3, [ID, COUNT, PLANT, field("bin", "int", default=0)]):
        node.stop()
        configure(site, datasource(site, fields))
        node = served(site)
        deliver(number, plant=f"P{number}")
    follower.terminate()
    follower.finish()
    rows = [json.loads(message.value) for message in site.kafka.read(sink)]
    assert [(row["id"], row.get("plant"), row.get("bin")) for row in rows] == [
        (1, None, None),
        (2, "P2", None),
        (3, "P3", 0),
    ]


def test_a_pointer_before_a_further_init_is_refused_until_that_is_made_again(site):
    configure(site, datasource(site, [ID, COUNT]))
    site.post([created(1, count=1), created(2, count=2)])
    served(site)
    warehouse = Destination(site, "items")
    first, backup = warehouse.delta("--mode", "init", "--select", "id=1")
    site.call("confirm", first["id"])
    site.post([created(3, count=3)])
    site.run()
    warehouse.book()
    further, _ = warehouse.delta("--mode", "init", "--select", "id=2..")
    site.call("confirm", further["id"])
    assert warehouse.book("--after", further["pointer"]) == []

    assert f"init delete {further['id']}" in warehouse.refused("--after", first["pointer"])
    assert f"init delete {further['id']}" in warehouse.rewind(first["pointer"], status=3).log
    site.call("init", "delete", further["id"])
    restored = backup + warehouse.book("--after", first["pointer"])
    restored += warehouse.book("--mode", "init", "--select", "id=2..")
    assert sorted(values(restored, "id")) == [(1,), (2,), (3,)]


def amount(scale):
    return field("amount", {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": scale})


def test_a_new_scale_under_avro_needs_a_new_fingerprint_so_an_old_producer_is_held(site):
    configure(site, datasource(site, [ID, COUNT, amount(2)]), encoding="avro")
    served(site).stop()
    old = site.messages([created(1, count=1, amount=Decimal("1.25"))])
    configure(site, datasource(site, [ID, COUNT, amount(3)]), encoding="avro")
    assert refusal(site, "schema", "accept", "stock", "--force") == "fingerprint_unchanged"
    configure(site, datasource(site, [ID, COUNT, amount(3)], record="FinerRow"), encoding="avro")
    site.call("schema", "accept", "stock")
    site.produce(old)
    site.post([created(2, count=1, amount=Decimal("1.255"))])
    served(site)
    assert values(site.rows("items"), "id", "amount") == [(2, Decimal("1.255"))]
    assert site.queues()[0]["held"] == 1


def test_a_new_unit_in_avro_documents_needs_a_new_name(site):
    def use(unit, **settings):
        at = field("at", {"type": "long", "logicalType": f"timestamp-{unit}"})
        configure(site, datasource(site, [ID, COUNT, at], **settings), input="documents", encoding="avro")

    use("micros")
    served(site).stop()
    use("millis")
    assert refusal(site, "schema", "accept", "stock") == "fingerprint_unchanged"
    use("millis", fields={"at": "at_ms"})
    site.call("schema", "accept", "stock")


def test_gaps_in_a_compacted_topic_stop_only_a_lane_that_was_away_for_longer_than_tombstones_last(site):
    """A marker makes the gap, since a lane cannot tell it from a tombstone that is gone."""
    configure(site, datasource(site, [ID, COUNT]), input="documents", document="id")
    topic = site.posting_topic()
    site.kafka.alter(topic, {"cleanup.policy": "compact", "delete.retention.ms": DAY_S * 1000})

    def post(number, *, after_gap):
        if after_gap:
            transaction = site.kafka.transaction(site.topic("producer"))
            transaction.produce(topic, [Message(b"0", None)])
            transaction.abort()
        site.post_documents([(str(number), {"id": number, "count": 1})])

    def serve_on(day):
        node = site.serve([], clock_ahead_s=int(day * DAY_S))
        site.run()
        node.stop()

    post(1, after_gap=False)
    serve_on(0)
    # The partition is idle for longer than a day, but the lane is never away for so long.
    serve_on(0.8)
    post(2, after_gap=True)
    serve_on(1.6)
    post(3, after_gap=False)
    serve_on(4)
    post(4, after_gap=True)
    site.serve([], clock_ahead_s=6 * DAY_S)
    (queue,) = site.wait_for_state("stopped")
    assert queue["code"] == "tombstones_expired"
    site.call("lanes", "accept", "stock")
    site.run()
    assert state_of(site, "items", "id") == [(1,), (2,), (3,), (4,)]


def test_a_transaction_that_outgrows_a_journal_made_again_is_not_committed(site):
    configure(site, datasource(site, [ID, COUNT]), input="documents", document="id", update_mode="direct")
    site.post_documents([("0", {"id": 0, "count": 1})])
    served(site)
    topic = site.topic("state.stock")
    planned = next(planned for planned in site.ask("topics")["topics"] if planned["name"] == topic)
    flood = site.kafka.transaction(site.topic("producer"))
    flood.produce(
        site.posting_topic(), [Message(b"%d" % n, b'{"id":%d,"count":1}' % n) for n in range(1, 300)]
    )
    site.kafka.delete_topic(topic)
    site.kafka.create_topic(topic, 1, planned["settings"])
    flood.commit()
    (queue,) = site.wait_for_state("stopped")
    assert queue["code"] == "journal_lost"
    assert values(site.rows("items"), "id") == [(0,)]

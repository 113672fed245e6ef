"""Structure changes: the compatible ones need no empty queue, and the others lose nothing."""

import csv
from decimal import Decimal

import pytest
from harness import Application, Destination, Message
from harness.paths import BUILD
from harness.stock import configure, created, datasource, field, initial, load_setup, served, values


def money(precision, scale):
    return {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}


def state(*symbols):
    return field("state", {"type": "enum", "name": "State", "symbols": symbols})


ID, COUNT, AMOUNT = field("id", "int"), field("count", "int"), field("amount", money(9, 2))
MEMO, PLANT = field("memo", "string"), field("plant", "string", default="P1")


@pytest.fixture
def site(deploy):
    return deploy(Application("stock", []))


def test_old_setups_luws_staged_postings_and_json_producers_go_on(site):
    def old(number):
        return created(number, count=number, amount="1.25", memo="m", state="DONE", site="x")

    before = [ID, COUNT, AMOUNT, MEMO, state("OPEN", "DONE"), field("site", "string")]
    configure(site, datasource(site, before), datasource(site, [ID, COUNT], "gone"), unknown_fields="reject")
    assert site.ask("schema", "check")["compatible"]
    assert site.topic("catalog") not in site.kafka.topics()
    bridge = served(site)
    load_setup(site, items=[old(1)["changes"]["items"][0]["after"]], gone=[])
    destination = Destination(site, "items").init()
    site.post([old(2)])
    site.run()
    site.post([old(3), created(3, "gone", count=1)])
    site.wait_for_staged(2)
    bridge.stop()

    after = [
        PLANT,
        field("id", "long"),
        state("NEW", "DONE", "OPEN"),
        field("amount", ["null", money(12, 3)]),
        field("count", "long"),
        field("place", "string", aliases=["site"]),
    ]
    configure(site, datasource(site, after), datasource(site, [ID, COUNT], "extra"), unknown_fields="reject")
    report = site.ask("schema", "check", "stock")
    assert report["compatible"]
    assert report["queued"] == [{"application": "stock", "staged": 2, "unstaged": 0}]
    changed = {change["field"] or change["datasource"] for change in report["changes"]}
    assert changed == {"plant", "id", "state", "amount", "count", "place", "memo", "extra", "gone"}

    new = created(5, count=2**40, amount="0.125", state="NEW", place="y", plant="P2")
    site.post([old(4), created(4, "gone", count=1), new, created(6, count=1, never="known")])
    served(site)
    assert [message.header("deltaq.reason") for message in site.rejected()] == [
        "changes.items[0].after.never: is an unknown field"
    ]
    assert len(site.kafka.read(site.topic("delta.gone"))) == 1
    names = "id", "count", "plant", "state", "place"
    expected = [(n, n, "P1", "DONE", "x") for n in (1, 2, 3, 4)] + [(5, 2**40, "P2", "NEW", "y")]
    delta = destination.book()
    assert values(delta, *names) == expected[1:]
    assert [str(row["amount"]) for row in delta] == ["1.250"] * 3 + ["0.125"]
    assert not any("memo" in row for row in delta)
    assert sorted(values(initial(Destination(site, "items")), *names)) == expected
    assert site.ask("schema", "check")["changes"] == []
    assert [v["accepted"] for v in site.ask("schema", "history", "stock")["versions"]] == [False, False]


def test_avro_producers_of_every_earlier_version_go_on(site):
    other, gone = datasource(site, [ID, COUNT], "other"), datasource(site, [ID, COUNT], "gone")
    versions = [
        [gone, datasource(site, [ID, MEMO, COUNT, state("OPEN", "DONE")])],
        [datasource(site, [ID, COUNT, state("DONE", "OPEN"), PLANT]), other],
        [other, datasource(site, [PLANT, state("NEW", "OPEN", "DONE"), ID, field("count", "double")])],
    ]
    messages = []
    for number, datasources in enumerate(versions, 1):
        configure(site, *datasources, encoding="avro")
        served(site).stop()
        image = {"id": number, "memo": "m", "count": 1, "state": "OPEN", "plant": "P2"}
        change = {"before": image, "after": image | {"count": 7, "state": "DONE"}}
        changes = {"items": [change], "gone": [{"after": image}]}
        messages += site.messages([{"document": str(number), "changes": changes}])
    site.produce([*messages, Message(b"4", messages[0].value[:-3])])
    served(site)
    assert values(site.rows("items"), "id", "plant", "state", "count") == [
        (number, plant, *image)
        for number, plant in [(1, "P1"), (2, "P2"), (3, "P2")]
        for image in [("OPEN", -1.0), ("DONE", 7.0)]
    ]
    assert site.rows("other") == []
    assert [message.key for message in site.rejected()] == [b"4"]


def test_an_incompatible_change_is_refused_until_it_is_accepted(site):
    other = datasource(site, [ID, COUNT], "other")
    old, new = datasource(site, [ID, COUNT, MEMO]), datasource(site, [ID, COUNT, field("memo", "long")])
    configure(site, old, other)
    bridge = served(site)
    load_setup(site, items=[{"id": 1, "count": 1, "memo": "m"}], other=[{"id": 1, "count": 1}])
    items, others = Destination(site, "items").init(), Destination(site, "other").init()
    site.post([created(2, count=2, memo="m"), created(2, "other", count=2)])
    site.wait_for_staged(2)
    bridge.stop()

    configure(site, new, other, datasource(site, [ID, COUNT], "extra"))
    catalog = site.kafka.ends(site.topic("catalog"))
    log = site.serve().finish(3).log
    assert "items.memo: string cannot be converted exactly to long" in log
    assert "deltaq schema accept stock" in log
    assert site.topic("delta.extra") not in site.kafka.topics()
    assert site.kafka.ends(site.topic("catalog")) == catalog
    report = site.ask("schema", "check", status=3)
    assert (report["compatible"], report["queued"][0]["staged"]) == (False, 2)
    assert "deltaq schema accept stock" in site.call("schema", "check", status=3).output
    assert "2 postings are staged" in site.call("schema", "accept", "stock", status=3).log

    configure(site, old, other)
    bridge = served(site)
    configure(site, new, other)
    assert "still serves stock" in site.call("schema", "accept", "stock", status=3).log
    bridge.stop()
    assert "has not booked 1 LUW of items" in site.call("schema", "accept", "stock", status=3).log
    configure(site, old, other)
    assert values(items.book(), "id", "memo") == [(2, "m")]
    configure(site, new, other)
    accepted = site.ask("schema", "accept", "stock")
    assert accepted["datasources"] == ["items"]
    assert accepted["destinations"] == [{"name": items.name, "datasource": "items"}]
    assert site.ask("schema", "accept", "stock")["datasources"] == []
    assert "cannot be converted" in site.call("schema", "history", "stock").output

    served(site)
    assert "deltaq setup begin stock" in items.refused("--mode", "init")
    assert values(others.book(), "id") == [(2,)]
    assert values(initial(Destination(site, "other")), "id") == [(1,), (2,)]
    load_setup(site, items=[{"id": 1, "count": 1, "memo": 10}], other=[])
    assert values(initial(items), "id", "memo") == [(1, 10)]
    site.post([created(3, count=3, memo=30)])
    site.run()
    assert values(items.book(), "id", "memo") == [(3, 30)]


def test_a_change_of_scale_under_avro_needs_an_empty_topic_and_force_drops_a_laggard(site):
    old = datasource(site, [ID, COUNT, AMOUNT])
    new = datasource(site, [ID, COUNT, field("amount", money(12, 3))], record="FinerRow")
    configure(site, old, encoding="avro")
    served(site).stop()
    laggard = Destination(site, "items").init()
    site.post([created(1, count=1, amount=Decimal("1.25"))])
    configure(site, new, encoding="avro")
    assert "items.amount: changes its scale" in site.serve().finish(3).log
    assert "1 offsets are unstaged" in site.call("schema", "accept", "stock", "--force", status=3).log
    configure(site, old, encoding="avro")
    served(site).stop()
    configure(site, new, encoding="avro")
    site.call("schema", "accept", "stock", "--force")
    assert laggard.entries() == []
    assert site.ask("schema", "check")["compatible"]


def test_a_field_is_added_while_a_million_postings_are_staged_and_a_request_is_red(site):
    staged = 100_000 if b"__asan_init" in (BUILD / "deltaq").read_bytes() else 1_000_000
    failed = 1000

    def post(numbers):
        form = b'{"changes":{"items":[{"after":{"id":%d,"count":%d}}]}}'
        site.kafka.flood(site.posting_topic(), ((b"%d" % n, form % (n, n % 7)) for n in numbers))

    configure(site, datasource(site, [ID, COUNT]))
    post(range(failed))
    bridge = served(site)
    destination = Destination(site, "items").init()
    red, _ = destination.delta()
    site.call("fail", red["id"])
    post(range(failed, failed + staged))
    site.wait_for_staged(staged)
    bridge.stop()

    configure(site, datasource(site, [ID, PLANT, COUNT]))
    assert site.ask("schema", "check")["queued"][0]["staged"] == staged
    site.kafka.expire(site.posting_topic())  # so the rows can come only from the store
    site.serve()
    assert site.run()["postings"] == staged
    path = destination.path(".csv")
    assert destination.ask("--repeat", "--out", path)["repeats"] == red["id"]
    with path.open(newline="") as file:
        rows = csv.reader(file)
        assert next(rows)[:3] == ["id", "plant", "count"]
        for number, row in zip(range(failed + staged), rows, strict=True):
            assert row[:3] == [str(number), "P1", str(number % 7)]

"""Kafka says what an application is: no file at hand stores or delivers a wrong state."""

import pytest
from harness import Application, Destination, wait_until
from harness.monitor import Monitor
from harness.requests import read_rows
from harness.stock import (
    configure,
    created,
    datasource,
    field,
    load_setup,
    refusal,
    served,
    state_of,
    values,
)

ID, ITEM, COUNT, PRICE = (
    field("id", "int"),
    field("item", "int"),
    field("count", "int"),
    field("price", "int"),
)
PLANT = field("plant", ["null", "string"], default=None)


@pytest.fixture
def site(deploy):
    return deploy(Application("stock", []))


def versions(site):
    return len(site.ask("schema", "history", "stock")["versions"])


def test_no_command_goes_on_with_another_key_or_key_figure(site):
    fields = [ID, ITEM, COUNT, PRICE]
    right = datasource(site, fields, key=("id", "item"))
    configure(site, right)
    site.post([created(1, item=item, count=1, price=5) for item in (1, 2, 3)])
    served(site).stop()
    request = "request", "items", "--destination", "w", "--out", site.folder / "out.jsonl", "--mode"
    for wrong in (
        datasource(site, fields),
        datasource(site, fields, key=("id", "item"), key_figures=("count", "price")),
    ):
        configure(site, wrong)
        for call in (
            (*request, "init"),
            (*request, "full", "--as", "latest"),
            (*request, "full", "--as", "net"),
            ("setup", "refresh", "stock"),
            ("trim", "stock", "--keep", "0s"),
        ):
            site.call(*call, status=3)
        assert refusal(site, "queues") == "change_incompatible"
    configure(site, right)
    assert state_of(site, "items", "item") == [(1,), (2,), (3,)]


def test_document_rows_and_version_count_like_the_key(site):
    def use(rows="lines", document="id", version="v", **more):
        lines = datasource(site, [ID, ITEM, COUNT], key=("id", "item"), rows=rows, **more)
        configure(site, lines, input="documents", document=document, version=version)

    use()
    served(site).stop()
    for change in ({"rows": "returns"}, {"document": "order"}, {"version": "changed"}):
        use(**change)
        site.call("setup", "refresh", "stock", status=3)
        assert f"`{next(iter(change))}` changes" in site.serve().finish(3).log
    use(rows="/lines", fields={"count": "quantity"})
    assert [change["compatible"] for change in site.ask("schema", "check")["changes"]] == [True]


def test_a_datasource_is_not_held_against_the_versions_before_it(site):
    items, extra = datasource(site, [ID, COUNT]), datasource(site, [ID, COUNT], "extra")
    configure(site, items, input="documents", version="v")
    served(site).stop()
    configure(site, items, input="documents", version="changed")
    site.call("schema", "accept", "stock")
    configure(site, items, extra, input="documents", version="changed")
    site.post_documents([("1", {"id": 1, "count": 1, "changed": 1})])
    bridge = site.serve()
    wait_until(lambda: versions(site) == 3, "the third version")
    assert site.ask("schema", "check")["changes"] == []
    site.run()
    assert state_of(site, "extra", "id") == [(1,)]
    assert bridge.running


def test_an_earlier_file_loses_neither_a_field_nor_a_datasource(deploy):
    monitor = Monitor()
    site = deploy(Application("stock", []), settings=monitor.settings)
    old = [datasource(site, [ID, COUNT])]
    new = [datasource(site, [ID, COUNT, PLANT]), datasource(site, [ID, COUNT], "extra")]

    def post(number):
        site.post([created(number, count=number, plant=f"P{number}"), created(number, "extra", count=number)])

    configure(site, *old)
    served(site).stop()
    configure(site, *new)
    post(1)
    served(site).stop()

    configure(site, *old)
    assert "version 1 of stock, but the bridge runs version 2" in site.call("setup", "refresh", "stock").log
    site.call("trim", "stock", "--keep", "0s")
    post(2)
    served(site)
    assert "version 1 of stock" in monitor.problem("disagreement")["detail"]
    assert state_of(site, "items", "id", "plant") == [(1, "P1"), (2, "P2")]
    assert site.ask("schema", "check", status=3)["stale"] == ["stock"]
    assert versions(site) == 2
    configure(site, *new)
    assert state_of(site, "extra", "id", "count") == [(1, 1), (2, 2)]

    configure(site, *old)
    assert site.ask("schema", "accept", "stock")["went_back"]
    assert versions(site) == 3
    post(3)
    site.run()
    (row,) = read_rows(site.kafka.read(site.topic("delta.items"))[-1].value, "avro")
    assert (row["id"], "plant" in row) == (3, False)


def test_a_running_node_follows_the_version_that_another_has_recorded(site):
    lines = {"input": "documents", "document": "id"}
    configure(site, datasource(site, [ID, COUNT]), **lines)
    first = served(site)
    configure(site, datasource(site, [ID, COUNT, PLANT], fields={"plant": "/site/name"}), **lines)
    second = site.serve(store="second")
    wait_until(lambda: versions(site) == 2, "the second version")
    second.stop()
    site.post_documents([("1", {"id": 1, "count": 1, "site": {"name": "P1"}})])
    site.run()
    assert state_of(site, "items", "id", "plant") == [(1, "P1")]
    assert first.running


def test_a_change_that_no_node_has_is_not_stored(site):
    configure(site, datasource(site, [ID, COUNT, PLANT]))
    site.post([created(1, count=1, plant="P1")])
    served(site).stop()
    deployed = site.datasource("items")
    configure(site, datasource(site, [ID, COUNT]))
    for call in (("setup", "refresh"), ("setup", "begin"), ("lanes", "set")):
        site.call(*call, "stock", status=3)
    configure(site, deployed)
    assert state_of(site, "items", "plant") == [("P1",)]


def test_a_datasource_that_was_removed_and_comes_back_needs_a_new_init(site):
    heads = datasource(site, [ID, COUNT], "heads")
    lines = datasource(site, [ID, ITEM, COUNT], key=("id", "item"), rows="lines")

    def post(count):
        site.post_documents([("1", {"id": 1, "count": 1, "lines": [{"item": 1, "count": count}]})])

    configure(site, heads, lines, input="documents")
    post(10)
    served(site).stop()
    warehouse = Destination(site, "items").init()
    assert values(warehouse.book(), "count") == [(10,)]
    configure(site, heads, input="documents")
    post(20)
    served(site).stop()

    configure(site, heads, lines, input="documents")
    post(30)
    served(site).stop()
    for target in ("items", "stock"):
        call = "request", target, "--destination", warehouse.name, "--out", warehouse.path()
        assert refusal(site, *call) == "datasource_removed"

    accepted = site.ask("schema", "accept", "stock")
    assert accepted["destinations"] == [{"name": warehouse.name, "datasource": "items"}]
    served(site)
    warehouse.call("--out", warehouse.path(), status=3)
    load_setup(site, heads=[{"id": 1, "count": 1}], items=[{"id": 1, "item": 1, "count": 30}])
    assert state_of(site, "items", "count") == [(30,)]


def test_an_edit_of_an_earlier_file_takes_back_neither_a_sign_nor_a_dropped_field(site):
    def use(*more, **settings):
        configure(site, datasource(site, [ID, COUNT, *more], **settings), input="documents")

    returns, note = {"negate_when": {"kind": "return"}}, field("note", "string", default="")
    use(PLANT)
    served(site).stop()
    use(**returns)
    served(site).stop()
    use(note)
    assert "takes back a later change" in site.serve().finish(3).log
    use(PLANT, note, **returns)
    assert "items.plant: was dropped and comes back" in site.serve().finish(3).log
    use(note)
    site.call("schema", "accept", "stock")
    assert versions(site) == 3


def test_a_renamed_application_does_not_lose_its_setup(site):
    items = datasource(site, [ID, COUNT])
    configure(site, items)
    bridge = served(site)
    load_setup(site, items=[{"id": 1, "count": 1}])
    bridge.stop()
    site.reconfigure(Application("stocks", [items]))
    assert "has a setup in the application stock" in site.serve().finish(3).log


def test_a_producer_may_be_older_than_the_nodes_back_to_the_last_accepted_change(site):
    path = site.folder / "posting.jsonl"
    path.write_text('{"document": "1", "changes": {"items": [{"after": {"id": 1, "count": 1}}]}}\n')
    old = datasource(site, [ID, COUNT])
    for version in (old, datasource(site, [ID, COUNT, PLANT])):
        configure(site, version)
        served(site).stop()
    configure(site, old)
    site.call("post", "stock", path)
    served(site).stop()
    configure(site, datasource(site, [ID, COUNT], key_figures=()))
    assert refusal(site, "post", "stock", path) == "change_incompatible"
    site.call("schema", "accept", "stock")
    configure(site, old)
    assert refusal(site, "post", "stock", path) == "configuration_stale"


def test_no_record_has_to_hold_a_whole_application(site):
    wide = [
        ID,
        COUNT,
        *(field(f"a_field_with_a_long_name_{n}", ["null", "long"], default=None) for n in range(248)),
    ]

    def use(*more):
        configure(site, *(datasource(site, [*wide, *more], f"table_{n}") for n in range(32)))

    use()
    served(site).stop()
    use(PLANT)
    assert site.ask("schema", "check")["compatible"]
    site.post([created(1, "table_31", count=1, plant="P1")])
    served(site)
    assert state_of(site, "table_31", "plant") == [("P1",)]
    assert max(len(record.value) for record in site.kafka.read(site.topic("catalog"))) < 2**16

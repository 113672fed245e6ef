"""The catalog, a state topic or the topic of requests is deleted: nothing goes on as if it had been empty."""

import pytest
from harness import Application, Destination
from harness.stock import configure, created, datasource, field, load_setup, refusal, served, state_of


@pytest.fixture
def site(deploy):
    """With a running node, a row in the setup and one in an LUW."""
    site = deploy(Application("stock", []))
    configure(site, datasource(site, [field("id", "int"), field("count", "int")]))
    site.bridge = served(site)
    load_setup(site, items=[{"id": 1, "count": 1}])
    site.post([created(2, count=2)])
    site.run()
    return site


def make_again(site, suffix):
    """As an administrator would, with the same settings."""
    topic = site.topic(suffix)
    planned = next(planned for planned in site.ask("topics")["topics"] if planned["name"] == topic)
    site.kafka.delete_topic(topic)
    site.kafka.create_topic(topic, 1, planned["settings"])


def init(site, status):
    call = "request", "items", "--destination", "w", "--mode", "init", "--out", site.folder / "init.jsonl"
    return refusal(site, *call, status=status)


def test_a_lost_catalog_stops_nodes_and_commands(site):
    site.kafka.delete_topic(site.topic("catalog"))
    assert "catalog was deleted or made again" in site.bridge.finish(4).log
    assert init(site, 4) == "catalog_lost"
    site.kafka.create_topic(site.topic("catalog"), 1, {"cleanup.policy": "compact"})
    assert init(site, 4) == "catalog_lost"
    assert refusal(site, "schema", "check", status=4) == "catalog_lost"
    assert "restore the topic" in site.serve().finish(4).log


def test_a_catalog_that_is_made_again_gives_no_state_without_the_setup(site):
    site.bridge.stop()
    make_again(site, "catalog")
    assert init(site, 4) == "catalog_lost"


def test_a_lost_state_topic_is_refused_before_and_after_a_restart(site):
    Destination(site, "items").init().book()
    site.bridge.stop()
    make_again(site, "state.stock")
    assert init(site, 4) == "journal_lost"
    site.serve()
    (queue,) = site.wait_for_state("stopped")
    assert "the journal of lane 0 is lost" in queue["problem"]
    assert init(site, 4) == "journal_lost"
    assert refusal(site, "trim", "stock", "--keep", "0s", status=4) == "journal_lost"
    assert refusal(site, "accept-loss", site.topic("state.stock")) == "published_before"


def test_a_state_topic_that_is_made_again_under_a_lane_gets_no_checkpoint_of_it(site):
    make_again(site, "state.stock")
    site.post([created(3, count=3)])
    site.wait_for_state("stopped")
    assert init(site, 4) == "journal_lost"


def test_lanes_that_never_published_may_begin_anew(deploy):
    site = deploy(Application("stock", []))
    configure(site, datasource(site, [field("id", "int"), field("count", "int")]))
    served(site).stop()
    assert refusal(site, "accept-loss", site.topic("state.stock")) == "nothing_lost"
    site.kafka.delete_topic(site.topic("state.stock"))
    site.call("accept-loss", site.topic("state.stock"))
    site.post([created(1, count=1)])
    served(site)
    assert state_of(site, "items", "id") == [(1,)]


def test_lost_requests_free_no_luw_until_an_operator_accepts_that(site):
    Destination(site, "items").init()
    site.call("setup", "refresh", "stock")
    site.bridge.stop()
    site.kafka.delete_topic(site.topic("requests"))
    served(site)
    site.call("trim", "stock", "--keep", "0s", status=4)
    assert init(site, 4) == "requests_lost"
    assert len(site.luws("items")) == 1

    site.call("accept-loss", site.topic("requests"))
    assert state_of(site, "items", "id") == [(1,), (2,)]


def test_lanes_that_are_set_before_the_first_start_do_not_pass_for_a_lost_catalog(deploy):
    site = deploy(Application("stock", [], partitions=2))
    items = datasource(site, [field("id", "int"), field("count", "int")])
    configure(site, items)
    site.call("topics", "--create")
    site.call("lanes", "set", "stock", "2")
    configure(site, items, lanes=2)
    site.post([created(1, count=1)])
    served(site)
    assert state_of(site, "items", "id") == [(1,)]

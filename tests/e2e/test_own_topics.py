"""The bridge's own topics, as an administrator may have made or unmade them."""

import pytest
from harness import Message, note, notes, wait_until


@pytest.mark.parametrize(
    ("topic", "settings", "words"),
    [
        ("delta.notes", {}, "retention.ms=604800000"),
        ("delta.notes", {"retention.ms": -1, "max.message.bytes": 5000}, "max.message.bytes=5000"),
        ("state.memos", {}, "cleanup.policy=delete"),
    ],
)
def test_settings_that_could_lose_data_are_refused(deploy, topic, settings, words):
    site = deploy(notes())
    site.kafka.create_topic(site.topic(topic), 1, settings)
    assert words in site.ask("serve", status=3)["error"]["message"]


def test_fewer_partitions_than_lanes_are_refused_with_the_way_to_more(deploy):
    site = deploy(notes())
    site.call("topics", "--create")
    site.change_settings(lanes=2)
    assert "`deltaq lanes set" in site.ask("serve", status=3)["error"]["hint"]


@pytest.mark.parametrize("properties", [{"batch.size": 4000000}, {"max.in.flight": 10}])
def test_producer_properties_that_would_wedge_a_lane_end_serve_at_once(deploy, properties):
    site = deploy(notes(), properties=properties)
    assert next(iter(properties)) in site.ask("serve", status=2)["error"]["message"]


def test_a_command_topic_made_again_is_read_from_its_start(deploy):
    site = deploy(notes())
    bridge = site.serve()
    site.run()
    bridge.stop()
    commands = site.topic("commands.memos")
    known = site.kafka.ends(commands)[0]
    site.kafka.delete_topic(commands)
    site.call("topics", "--create")
    site.post([note(1)])
    run = site.start_run()
    wait_until(lambda: site.kafka.ends(commands)[0] == 1, "the command")
    site.kafka.produce(commands, [Message(b"filler", b"") for _ in range(known)])
    if "topic ids" in bridge.log:
        pytest.skip("this librdkafka has no topic ids")
    site.serve()
    assert run.finish(0).json["postings"] == 1

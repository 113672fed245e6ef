"""The bridge's own topics, as an administrator may have made or unmade them."""

import pytest
from harness import Message, note, notes, wait_until
from harness.applications import whole_sales
from harness.encoding import to_json


@pytest.mark.parametrize(
    ("topic", "settings", "words"),
    [
        ("delta.notes", {}, "retention.ms=604800000"),
        ("delta.notes", {"retention.ms": -1, "max.message.bytes": 5000}, "max.message.bytes=5000"),
        ("state.memos", {}, "cleanup.policy=delete"),
        (
            "state.memos",
            {"cleanup.policy": "compact", "delete.retention.ms": 1000},
            "delete.retention.ms=1000",
        ),
    ],
)
def test_settings_that_could_lose_data_are_refused(deploy, topic, settings, words):
    site = deploy(notes())
    site.kafka.create_topic(site.topic(topic), 1, settings)
    assert words in site.ask("serve", status=3)["error"]["message"]


def test_an_administrators_topics_need_only_what_keeps_the_data(deploy):
    site = deploy(notes())
    for topic in site.ask("topics")["topics"]:
        compacted = topic["settings"]["cleanup.policy"] == "compact"
        settings = {"cleanup.policy": "compact"} if compacted else {"retention.ms": -1}
        site.kafka.create_topic(topic["name"], 1, settings)
    site.post([note(1)])
    bridge = site.serve()
    assert site.run()["postings"] == 1
    limit = "commands.memos has max.message.bytes=1048588, so a posting of more than 1032204 bytes"
    assert limit in bridge.log
    assert limit in site.call("topics", "--check").output
    assert site.ask("diagnose", "notes")["consistent"]


def test_a_document_too_large_for_the_state_topic_is_held_until_that_takes_it(deploy):
    site = deploy(whole_sales())
    state = site.topic("state.sales")
    site.kafka.create_topic(state, 1, {"cleanup.policy": "compact"})
    bridge = site.serve()
    lines = [{"line": n, "product": "p" * 100_000, "price": "1", "quantity": 1} for n in range(15)]
    order = {"order": "A", "market": "Peru", "ordered_at": "2024-03-01T09:00:00Z", "line_count": 15}
    compressed = {"compression.type": "zstd", "message.max.bytes": 4 << 20}
    site.produce([Message(b"A", to_json(order | {"lines": lines}))], properties=compressed)
    assert site.run()["held"] == 1
    bridge.stop()
    site.kafka.alter(state, {"max.message.bytes": 5 << 20})
    site.serve()
    site.call("held", "retry", "sales", "--all")
    assert [row["line"] for row in site.rows("order_lines", same_input=False)] == list(range(15))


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
    earlier = site.kafka.read(commands)[0]
    site.kafka.delete_topic(commands)
    site.call("topics", "--create")
    site.post([note(1)])
    run = site.start_run()
    wait_until(lambda: site.kafka.ends(commands)[0] == 1, "the command")
    # These take the topic past the offset that the lane knows. Only the first command has the caller's id.
    site.kafka.produce(commands, [Message(earlier.key, earlier.value) for _ in range(known)])
    site.serve()
    assert run.finish(0).json["postings"] == 1

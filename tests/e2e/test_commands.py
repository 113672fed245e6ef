"""The command line."""

import re
import shutil
import socket
from datetime import UTC, datetime

import pytest
from harness import Shop, note, notes, sales
from harness.encoding import record_codec, to_json
from harness.paths import ROOT


def write_lines(site, lines):
    path = site.folder / "postings.jsonl"
    path.write_bytes(b"".join(line + b"\n" for line in lines))
    return path


@pytest.fixture
def no_broker():
    """Properties with an address that refuses connections, because the port is ours and does not listen."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield {"bootstrap.servers": f"127.0.0.1:{reserved.getsockname()[1]}"}


def test_the_version_is_printed(deploy):
    assert re.match(r"deltaq \d+\.\d+\.\d+", deploy(notes(partitions=0)).call("--version").output)


def test_every_command_has_help_with_an_example(deploy):
    site = deploy(notes(partitions=0))
    overview = site.call("--help").output
    commands = re.findall(r"(?m)^## deltaq (.*)", (ROOT / "docs/commands.md").read_text())
    assert "held retry" in commands
    for command in commands:
        words = command.split()
        assert f"\n  {words[0]} " in overview
        assert re.search(rf"(?s)Example.*deltaq .*{command}", site.ask(*words, "--help")["help"])


def test_the_configuration_is_the_options_else_the_variables_else_the_folders(deploy):
    site = deploy(notes(partitions=0))
    text = site.configuration.read_text()
    option, variable = site.folder / "option.yaml", site.folder / "variable.yaml"
    for path in option, variable:
        path.write_text(text.replace(f'name: "{site.name}"', f"name: {path.stem}"))

    def events_topic(*arguments, **options):
        return re.search(r"(?m)^\S+\.events", site.call(*arguments, "topics", **options).output)[0]

    named, unset = {"DELTAQ_CONFIG": str(variable)}, ["env", "-u", "DELTAQ_CONFIG"]
    assert "deltaq.yaml" in site.call("topics", through=unset, status=2).log
    shutil.copy(site.configuration, site.folder / "calls" / "deltaq.yaml")
    assert events_topic("-c", option, environment=named) == "option.events"
    assert events_topic(environment=named) == "variable.events"
    assert events_topic(through=unset) == site.topic("events")


def test_serve_prints_one_json_object_at_its_end(deploy):
    site = deploy(notes())
    bridge = site.start("serve", "--json")
    site.run()
    bridge.terminate()
    assert bridge.finish().json == {"stopped": True}


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        (["launch"], "launch"),
        (["run", "sails"], "sails"),
        (["show", "nodes"], "nodes"),
        (["run"], "APPLICATION"),
    ],
)
def test_a_wrong_call_exits_with_2_and_a_hint(deploy, arguments, culprit):
    error = deploy(notes(partitions=0)).ask(*arguments, status=2)["error"]
    assert culprit in error["message"]
    assert error["hint"]
    assert error["exit_code"] == 2


@pytest.mark.parametrize(
    ("right", "wrong", "culprit"),
    [
        ("    lanes: 1", "    lames: 1", "lames"),
        ("    lanes: 1", "    encoding: json", "encoding"),
        ("    lanes: 1", "    luw_documents: 10001", "10000"),
        ('    schedule: "manual"', "    schedule: 61 * * * *", "61"),
        ('        key: ["id"]', "        key: [number]", "number"),
        ("  client.id: 1", "  enable.idempotence: false", "enable.idempotence"),
        ("  client.id: 1", "  group.protocol: consumer", "classic"),
        ("    lanes: 1", "    lanes: ${DELTAQ_TEST_UNSET}", "DELTAQ_TEST_UNSET"),
    ],
)
def test_a_mistake_in_the_configuration_is_given_with_file_line_and_hint(deploy, right, wrong, culprit):
    site = deploy(notes(partitions=0), properties={"client.id": 1})
    lines = site.configuration.read_text().splitlines()
    index = lines.index(right)
    site.configuration.write_text("\n".join([*lines[:index], wrong, *lines[index + 1 :]]))

    error = site.ask("topics", status=2)["error"]
    assert f"{site.configuration.name}:{index + 1}" in error["message"]
    assert culprit in error["message"]
    assert error["hint"]


def test_the_posting_schema_is_the_same_with_and_without_json(deploy, no_broker):
    site = deploy(sales(partitions=0), properties=no_broker)
    assert site.ask("schema", "posting", "sales") == site.call("schema", "posting", "sales").json

    codec = site.avro()
    assert codec.decode(codec.encode({"document": "D", "changes": {}})) == {
        "document": "D",
        "posted_at": None,
        "id": None,
        "changes": {"orders": [], "order_lines": []},
    }


def test_the_topic_plan_needs_no_broker(deploy, no_broker):
    site = deploy(sales(partitions=0, lanes=3), properties=no_broker)
    plan = {topic["name"]: topic for topic in site.ask("topics")["topics"]}

    assert plan[site.topic("delta.orders")]["partitions"] == 3
    assert plan[site.topic("delta.orders")]["settings"]["retention.ms"] == "-1"
    assert plan[site.topic("state.sales")]["settings"]["cleanup.policy"] == "compact"
    assert {site.topic("events"), site.topic("rejected.sales"), site.topic("delta.order_lines")} <= set(plan)


def test_topics_are_created_as_planned(deploy):
    site = deploy(sales(partitions=2, lanes=2))
    site.call("topics", "--create")

    for topic in site.ask("topics")["topics"]:
        assert len(site.kafka.partitions(topic["name"])) == topic["partitions"]
        assert site.kafka.settings(topic["name"]).items() >= topic["settings"].items()


@pytest.mark.parametrize("encoding", ["json", "avro"])
def test_post_produces_json_lines_in_the_applications_encoding(deploy, encoding):
    site, shop = deploy(sales(encoding=encoding, partitions=3)), Shop()
    site.serve()
    summary = site.ask("post", "sales", write_lines(site, map(to_json, shop.postings(100))))
    site.run()

    assert summary == {"application": "sales", "topic": site.posting_topic(), "postings": 100}
    site.assert_delivered(shop)


def test_post_chooses_the_partitions_that_java_would(deploy):
    java_hashes = {
        "21": -973932308,
        "foobar": -790332482,
        "abc": 479470107,
        "a-little-bit-long-string": -985981536,
    }
    site = deploy(notes(partitions=7))
    site.call(
        "post", "memos", write_lines(site, [to_json(note(1) | {"document": key}) for key in java_hashes])
    )

    partitions = {
        message.key.decode(): message.partition for message in site.kafka.read(site.posting_topic())
    }
    assert partitions == {key: (value & 0x7FFFFFFF) % 7 for key, value in java_hashes.items()}


def test_post_names_a_line_that_it_cannot_convert_and_posts_nothing(deploy):
    site = deploy(notes(encoding="avro"))
    path = write_lines(site, [to_json(note(1)), to_json(note(2, count="many"))])

    message = site.ask("post", "memos", path, status=1)["error"]["message"]
    assert f"{path.name}:2" in message
    assert "count" in message
    assert site.kafka.read(site.posting_topic()) == []


def test_queues_shows_the_backlog_until_a_run_empties_it(deploy):
    site = deploy(notes(partitions=2, lanes=2))
    site.serve()
    sent_at = datetime.now(UTC).replace(microsecond=0)
    site.post([note(1), note(2)], partition=1, timestamp_ms=int(sent_at.timestamp()) * 1000)

    empty, filled = site.wait_for_staged(2)
    assert (empty["lane"], empty["postings"], empty["bytes"], empty["oldest"]) == (0, 0, 0, None)
    assert (filled["lane"], filled["state"], filled["held"], filled["next_run"]) == (1, "idle", 0, None)
    assert filled["owner"]
    assert filled["bytes"] > 0
    assert datetime.fromisoformat(filled["oldest"]) == sent_at
    assert "memos" in site.call("queues").output

    site.run()
    assert [queue["bytes"] for queue in site.wait_for_staged(0)] == [0, 0]


def test_show_lists_the_luws_and_prints_the_rows_of_one(deploy):
    site = deploy(notes(luw_documents=2))
    site.serve()
    site.post([note(1), note(2), note(3, cost="1.5", text="\x1b[2J")])
    site.run()
    luws = site.luws("notes")

    listed = site.ask("show", "notes")["luws"]
    names = ["tid", "lane", "luw", "run", "packages", "documents", "rows"]
    assert [[entry[name] for name in names] for entry in listed] == [
        [luw.tid, 0, luw.number, 1, 1, luw.documents, len(luw.rows)] for luw in luws
    ]
    row = site.ask("show", "notes", "--tid", luws[-1].tid)["rows"][-1]
    assert (
        row.items() >= {"id": 3, "cost": "1.50", "text": "\x1b[2J", "_mode": "NEW", "_document": "3"}.items()
    )
    for_people = site.call("show", "notes", "--tid", luws[-1].tid).output
    assert "1.50" in for_people
    assert "\x1b" not in for_people
    assert "0:999" in site.ask("show", "notes", "--tid", "0:999", status=2)["error"]["message"]


def test_checkpoints_and_commands_can_be_read_by_their_published_schemas(deploy):
    site = deploy(notes())
    site.serve()
    site.post([note(1), note(2)])
    site.run()

    journal = [
        message for message in site.kafka.read(site.topic("state.memos")) if message.key == b"checkpoint"
    ]
    checkpoints = [record_codec("checkpoint").decode(message.value) for message in journal]
    assert [mark["offset"] for mark in checkpoints[-1]["inputs"]] == [2]
    assert [(mark["luw"], mark["tid"]) for mark in checkpoints[-1]["outputs"]] == [(1, 0)]

    codecs = [record_codec(name) for name in ("run", "publish", "report")]
    commands = [message for message in site.kafka.read(site.topic("commands.memos")) if message.value]
    assert commands
    for command in commands:
        (codec,) = (codec for codec in codecs if command.value.startswith(codec.frame))
        assert codec.decode(command.value)


def test_a_variable_that_is_not_set_fails_the_commands_that_use_its_key(deploy):
    site = deploy(notes(partitions=0), properties={"client.id": "${DELTAQ_TEST_UNSET}"})
    site.call("describe", "memos")
    error = site.ask("queues", status=2)["error"]
    assert (error["code"], error["facts"]) == ("variable_unset", {"variable": "DELTAQ_TEST_UNSET"})


def test_run_gives_up_at_its_timeout_when_no_bridge_answers(deploy):
    site = deploy(notes())
    site.call("topics", "--create")
    error = site.ask("run", "memos", "--timeout", "1s", status=1)["error"]
    assert "serve" in error["hint"]


def test_an_unreachable_broker_is_named_and_serve_keeps_trying(deploy, no_broker):
    site = deploy(notes(partitions=0), properties=no_broker)
    bridge = site.serve()
    path = write_lines(site, [to_json(note(1))])
    calls = [["queues"], ["show", "notes"], ["post", "memos", path], ["run", "memos", "--timeout", "1s"]]
    processes = [site.start(*arguments) for arguments in calls]

    complaint = f"cannot reach Kafka at {no_broker['bootstrap.servers']}"
    for process in processes:
        assert complaint in process.finish(1).log
    bridge.wait_for_log(complaint)


def test_a_missing_posting_topic_is_named_and_serve_waits_for_it(deploy):
    site = deploy(notes(partitions=0))
    bridge = site.serve()
    bridge.wait_for_log("does not exist")
    message = site.ask("post", "memos", write_lines(site, [to_json(note(1))]), status=1)["error"]["message"]
    assert site.posting_topic() in message
    assert "does not exist" in message
    assert site.posting_topic() not in site.kafka.topics()

    site.kafka.create_topic(site.posting_topic())
    site.post([note(1)])
    assert site.run()["postings"] == 1

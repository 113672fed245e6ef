"""What stops a lane or makes it wait has a code; and what ordinary use does to its topics does neither."""

import os
import signal

import pytest
from harness import Destination, Message, Shop, note, notes, sales, wait_until
from harness.applications import whole_sales
from harness.setups import SALES, assert_books_to, full, load_shop

NO_IDS = ["no_topic_ids"]


def ids(site):
    return [row["id"] for row in site.rows("notes", same_input=False)]


def make_again(site, topic, partitions=1, settings=None):
    site.kafka.delete_topic(topic)
    site.kafka.create_topic(topic, partitions, settings)


def outcome(site):
    """Of a run, which may meet the stop before anything else does."""
    call = site.start_run()
    call.wait()
    return call.json


@pytest.mark.parametrize("bridge_is", ["down", "frozen", "killed before its first checkpoint"])
def test_without_topic_ids_a_topic_that_is_made_again_stops_the_lane(deploy, bridge_is):
    site = deploy(notes())
    old = [note(number, text="x" * 500) for number in range(3)]
    site.post(old)
    if bridge_is == "killed before its first checkpoint":
        site.serve([*NO_IDS, "kill:staged:1"]).wait_for_crash()
    else:
        bridge = site.serve(NO_IDS)
        site.run()
    if bridge_is == "down":
        bridge.stop()
    elif bridge_is == "frozen":
        os.kill(bridge.pid, signal.SIGSTOP)
    make_again(site, site.posting_topic())
    site.post([note(number) for number in range(3, 10)])
    if bridge_is == "frozen":
        os.kill(bridge.pid, signal.SIGCONT)
    else:
        site.serve(NO_IDS)

    event = outcome(site)
    assert (event["event"], event.get("code")) == ("run_failed", "posting_topic_made_again"), ids(site)
    (queue,) = site.queues()
    assert (queue["code"], queue["facts"]["topic"]) == ("posting_topic_made_again", site.posting_topic())
    assert site.events("lane_stopped")[-1]["facts"] == queue["facts"]
    assert site.ask("lanes", "accept", "memos")["accepted"][0]["code"] == "posting_topic_made_again"
    site.run()
    assert ids(site) == list(range(10))


def test_without_topic_ids_aborted_and_expired_postings_stop_no_lane(deploy):
    site = deploy(notes())
    bridge = site.serve(NO_IDS)
    site.run_after_transaction([note(1)], "commit")
    site.run_after_transaction([note(2)], "abort")
    bridge.stop()
    site.serve(NO_IDS)
    site.run()
    site.kafka.expire(site.posting_topic())
    site.post([note(3)], timestamp_ms=1000)
    site.run()
    site.post([note(4)])
    site.run()

    assert ids(site) == [1, 3, 4]
    assert site.events("lane_stopped") == []


def test_without_topic_ids_a_command_topic_that_is_made_again_is_read_from_its_start(deploy):
    site = deploy(notes())
    bridge = site.serve(NO_IDS)
    site.call("job", "pause", "memos")
    bridge.stop()
    topic = site.topic("commands.memos")
    old_end = site.kafka.ends(topic)[0]
    site.kafka.delete_topic(topic)
    site.call("topics", "--create")
    calls = [site.start("job", "resume", "memos") for _ in range(old_end + 1)]
    wait_until(lambda: site.kafka.ends(topic)[0] > old_end, "the commands")
    site.serve(NO_IDS)

    for call in calls:
        call.finish()
    assert len(site.events("job_resumed")) == len(calls)


def test_without_topic_ids_a_lost_delta_topic_stops_a_lane_at_work(deploy):
    site = deploy(notes())
    site.serve(NO_IDS)
    site.post([note(1)])
    site.run()
    site.kafka.delete_topic(site.topic("delta.notes"))
    site.call("topics", "--create")

    site.wait_for_queues(lambda queues: queues[0].get("code") == "delta_topic_lost", "the stop")
    site.call("lanes", "accept", "memos")
    site.post([note(2)])
    assert site.run()["postings"] == 1


@pytest.mark.parametrize(
    ("message", "code", "options"),
    [
        (Message(b"A-17", b'{"document": "A-17"}'), "command_foreign", []),
        (Message(b"later/-1", b"\xc3\x01" + bytes(8)), "command_newer", ["--force"]),
    ],
)
def test_a_lane_waits_before_a_command_that_it_cannot_read_and_goes_on_staging(
    deploy, message, code, options
):
    site = deploy(notes())
    bridge = site.serve()
    site.run()
    site.kafka.produce(site.topic("commands.memos"), [message] * (1 if options else 3))
    site.post([note(1)])

    assert "takes no commands" in site.call("run", "memos", "--timeout", "2s", status=1).log
    (queue,) = site.wait_for_staged(1)
    assert (queue["state"], queue["code"]) == ("waiting", code)
    assert queue["problem"] in bridge.log
    assert ids(site) == []
    if options:
        site.call("lanes", "accept", "memos", status=3)
    site.call("lanes", "accept", "memos", *options)
    site.run()
    assert ids(site) == [1]


def test_a_lane_waits_before_a_newer_record_in_its_journal_and_goes_on_staging(deploy):
    site = deploy(notes())
    bridge = site.serve()
    site.produce([Message(b"1", b"no posting")])
    assert site.run()["held"] == 1
    bridge.stop()
    journal = site.topic("state.memos")
    (held,) = (message for message in site.kafka.read(journal) if message.key.startswith(b"held"))
    site.kafka.produce(journal, [Message(held.key, b"\xc3\x01" + bytes(8))])
    site.post([note(2)])
    site.serve()

    (queue,) = site.wait_for_staged(1)
    assert (queue["state"], queue["code"]) == ("waiting", "record_newer")
    assert "newer deltaq" in site.call("run", "memos", "--timeout", "1s", status=1).log


def test_compaction_can_take_no_callers_command_before_the_lane_has(deploy):
    site, shop = deploy(whole_sales(luw_documents=5)), Shop()
    shop.postings(40)
    site.serve()
    site.wait_for_state("idle")
    site.call("setup", "begin", "sales")
    load_shop(site, shop)
    site.call("setup", "finish", "sales")

    messages = [message for message in site.kafka.read(site.topic("commands.sales")) if b"/-1" in message.key]
    commands = [message.key for message in messages if message.value is not None]
    assert sum(key.startswith(b"seed") for key in commands) > 2
    assert len(set(commands)) == len(commands)
    assert [message.key for message in messages if message.value is None] == commands


def test_a_setup_whose_rows_did_not_all_reach_the_lane_is_not_finished(deploy):
    site, shop = deploy(whole_sales(luw_documents=5)), Shop()
    shop.postings(40)
    bridge = site.serve(["stall:committed:1"])
    site.wait_for_state("idle")
    site.call("setup", "begin", "sales")
    load_shop(site, shop)
    finish = site.start("setup", "finish", "sales")
    bridge.wait_for_stall("committed")
    topic = site.topic("commands.sales")

    def sent():
        keys = [message.key for message in site.kafka.read(topic, settled=False) if message.value]
        return sum(key.startswith(b"run/") for key in keys) == 2

    wait_until(sent, "the call for the second run")
    bridge.crash()
    last = [message for message in site.kafka.read(topic) if message.value][-1]
    site.kafka.delete_topic(topic)
    site.call("topics", "--create")
    site.kafka.produce(topic, [last])
    site.serve()

    assert "they have taken 1" in finish.finish(4).log
    site.call("setup", "finish", "sales")
    assert_books_to(site, full(site), shop.rows("order_lines"))


def test_after_a_copy_of_all_topics_the_stop_first_says_what_accepting_would_do(deploy):
    site = deploy(notes())
    bridge = site.serve()
    for number in range(2):
        site.post([note(number)])
        site.run()
    bridge.stop()
    for topic in [topic for topic in site.kafka.topics() if topic.startswith(site.name)]:
        messages, settings = site.kafka.read(topic), site.kafka.settings(topic)
        kept = "cleanup.policy", "retention.ms", "max.message.bytes", "delete.retention.ms"
        make_again(site, topic, settings={name: settings[name] for name in kept})
        site.kafka.produce(topic, messages)
    site.delete_store()
    site.serve()

    for _ in "delta topics", "posting topic":
        (queue,) = site.wait_for_state("stopped")
        assert queue["problem"].startswith("accepting would publish every posting again")
        assert "--force" in site.call("lanes", "accept", "memos", status=3).log
        assert ids(site) == [0, 1]
        site.call("lanes", "accept", "memos", "--force")
        outcome(site)
    assert ids(site) == [0, 1, 0, 1]


@pytest.mark.parametrize("application", [sales, whole_sales])
def test_a_bridge_moves_by_a_full_request_and_a_setup(deploy, application):
    old, new, shop = deploy(application()), deploy(application()), Shop()

    def post(site):
        if application is sales:
            site.post(shop.postings(30))
        else:
            site.post_documents(shop.documents(30))
        site.run()

    old.serve()
    new.serve()
    post(old)
    warehouse = Destination(old)
    rows = warehouse.book("--mode", "init")
    new.wait_for_state("idle")
    new.call("setup", "begin", "sales")
    for name in SALES:
        path = old.folder / f"{name}.jsonl"
        Destination(old, name).call("--mode", "full", "--out", path)
        new.call("setup", "load", name, path)
    new.call("setup", "finish", "sales")
    warehouse = Destination(new)
    warehouse.call("--mode", "init-no-data")
    post(new)

    assert_books_to(new, rows + warehouse.book(), shop.rows("order_lines"))
    assert_books_to(new, full(new), shop.rows("order_lines"))

"""No reader passes over what is trimmed, lost or of another meaning, and each refusal's way on works."""

import functools
import json
import re
import shlex
from datetime import UTC, datetime

import pytest
from harness import Application, Datasource, Destination, Message, note, notes, wait_until
from harness.monitor import Monitor
from harness.requests import publish
from harness.setups import generations, load

TRIM = ["trim", "--keep", "0s", "--force"]


def ids(rows):
    return sorted(row["id"] for row in rows)


def findings(site, status=0):
    return {finding["code"]: finding for finding in site.ask("diagnose", "notes", status=status)["findings"]}


def follow(site, remedy):
    for command in re.findall(r"`deltaq ([^`]*)`", remedy):
        site.call(*shlex.split(command))


def set_up(site, *numbers):
    site.call("setup", "begin", "memos")
    load(site, "notes", [{"id": number} for number in numbers])
    site.call("setup", "finish", "memos")


def state(site):
    output = Destination(site, "notes").call("--mode", "full", "--out", "-").output
    return ids(map(json.loads, output.splitlines()))


@pytest.fixture
def site(deploy):
    """Three LUWs with the notes 1, 2 and 3, and a running node."""
    site = deploy(notes())
    site.bridge = site.serve()
    for number in (1, 2, 3):
        publish(site, [note(number)])
    return site


# Trimming


def test_a_rewind_to_a_time_is_refused_exactly_if_a_trimmed_luw_is_that_young(deploy):
    site = deploy(notes(lanes=2, partitions=2))
    site.serve()
    before = datetime.now(UTC).isoformat()
    for lane in (0, 1):
        site.post([note(lane)], partition=lane)
    site.run()
    warehouse = Destination(site, "notes").init()
    warehouse.book()
    warehouse.book()
    between = datetime.now(UTC).isoformat()
    assert site.ask(*TRIM)["datasources"][0]["first_tid"] == [None, None]

    assert "trimmed" in warehouse.rewind(before, status=3).log

    site.post([note(2)], partition=1)
    site.run()
    warehouse.book()
    assert "trimmed" in warehouse.rewind(before, status=3).log
    warehouse.rewind(between)
    assert ids(warehouse.book()) == [2]


def test_nothing_starts_behind_the_floor_of_a_trim_that_was_killed(site):
    warehouse, newcomer, topic = Destination(site, "notes"), Destination(site, "notes"), site.name + "-sink"
    start = warehouse.ask("--mode", "init-no-data", "--from", "earliest")["pointer"]
    site.kafka.create_topic(topic)
    call = ["--mode", "init", "--topic", topic]
    init = newcomer.start(*call, faults=["stall:change_decided:1", "kill:change_committed:1"])
    init.wait_for_stall("change_decided")
    publish(site, [note(4)])
    warehouse.book()
    warehouse.book()
    site.start(*TRIM, faults=["kill:deleting:1"]).wait_for_crash()
    init.release("change_decided")
    init.wait_for_crash()

    assert "trimmed" in warehouse.refused("--after", start)
    assert "deltaq fail" in newcomer.call(*call, status=3).log
    assert "trimmed" in site.call("replay", "notes", "--from", "0:0", "--out", "-", status=3).log
    assert ids(Destination(site, "notes").init().book()) == []


@pytest.mark.parametrize("cause", ["unserialized", "unfinished"])
def test_luws_that_are_never_trimmed_are_a_problem(deploy, cause):
    monitor = Monitor()
    mode = "unserialized" if cause == "unserialized" else "queued"
    site = deploy(notes(update_mode=mode), settings={"keep": "1s"} | monitor.settings)
    site.serve()
    site.run()
    if cause == "unfinished":
        site.call("setup", "begin", "memos")
    publish(site, [note(1)])

    finding = wait_until(lambda: findings(site).get("never_trimmed"), "a finding")

    assert cause in finding["message"]
    monitor.status(lambda status: cause in json.dumps(status["problems"]))
    site.call(*(TRIM if cause == "unserialized" else ["setup", "delete", "memos", "--unfinished"]))
    wait_until(lambda: not site.kafka.read(site.topic("delta.notes")), "a trim")
    assert findings(site) == {}


def test_refreshes_go_on_after_the_clock_has_stepped_back(deploy):
    site = deploy(notes(setup_refresh="every 1s"))
    early = site.serve(clock_ahead_s=1800)
    site.run()
    wait_until(lambda: "refreshed the setup" in early.log, "a refresh")
    early.stop()
    last = max(generations(site))[0]

    site.serve()

    wait_until(lambda: max(generations(site))[0] > last + 1, "two more refreshes")


# Barriers


def test_nothing_from_before_an_accepted_change_goes_on_after_it(site):
    warehouse, group = Destination(site, "notes").init(), site.topic("search")
    first = site.luws("notes")[0].tid
    old, _ = warehouse.delta()
    site.call("confirm", old["id"])
    site.bridge.stop()
    site.reconfigure(Application("memos", [Datasource("notes", ["id"], [])]))
    site.call("schema", "accept", "memos")
    site.serve()
    set_up(site, 1, 2, 3)
    new, _ = warehouse.delta("--mode", "init")
    site.call("confirm", new["id"])
    publish(site, [note(4)])

    for refusal in (
        site.call("replay", "notes", "--from", first, "--out", "-", status=3).log,
        warehouse.rewind(first, status=3).log,
        warehouse.rewind("2001-01-01", status=3).log,
        # It lies exactly at the barrier, as the new init's does.
        warehouse.refused("--after", old["pointer"]),
        warehouse.rewind(old["pointer"], status=3).log,
        Destination(site, "notes").call("--mode", "init-no-data", "--after", old["pointer"], status=3).log,
    ):
        assert "incompatible change" in refusal
    assert ids(warehouse.book("--after", new["pointer"])) == [4]
    (setup,) = site.ask("setup", "list")["setups"]
    late = Destination(site, "notes")
    late.ask("--mode", "init-no-data", "--after", setup["pointer"])
    assert ids(late.book()) == [4]

    site.call("destination", "register", "search", "notes", "--group", group)
    follow(site, findings(site, 4)["pointer_before_barrier"]["remedy"])
    assert findings(site) == {}


# Groups


def test_a_group_whose_offsets_are_gone_keeps_its_pointer(site, kafka):
    search, topic, luws = Destination(site), site.topic("delta.notes"), site.luws("notes")
    group = site.topic("search")
    site.call("destination", "register", search.name, "notes", "--group", group)
    kafka.commit_offsets(group, topic, {0: luws[0].packages[-1].offset + 1})
    site.call("trim")

    kafka.delete_group(group)

    assert search.entry()["gottid"] == [luws[0].tid]
    assert "lost its offsets" in search.entry()["problem"]
    kafka.commit_offsets(group, topic, kafka.ends(topic))  # as auto.offset.reset=latest does
    site.call("destination", "register", search.name, "notes", "--group", group)
    assert site.ask(*TRIM)["datasources"][0]["first_tid"] == [luws[1].tid]
    follow(site, findings(site, 4)["offsets_lost"]["remedy"])
    assert kafka.group_offsets(group, topic) == {0: luws[0].packages[-1].offset + 1}
    assert findings(site) == {}


# Topics


@pytest.mark.parametrize("faults", [None, ["no_topic_ids"]], ids=["ids", "no ids"])
def test_every_reader_notices_a_delta_topic_that_was_made_again(deploy, kafka, faults):
    site = deploy(notes())
    site.start = functools.partial(site.start, faults=faults)
    bridge = site.serve(faults)
    for number in (1, 2, 3):
        publish(site, [note(number)])
    warehouse, follower = Destination(site, "notes").init(), Destination(site, "notes").init()
    topic, sink, group = site.topic("delta.notes"), site.name + "-sink", site.topic("search")
    kafka.commit_offsets(group, topic, {0: site.luws("notes")[0].packages[-1].offset + 1})
    site.call("destination", "register", "search", "notes", "--group", group)
    kafka.create_topic(sink)
    following = follower.start("--follow", "--topic", sink)
    wait_until(lambda: len(kafka.read(sink)) == 3, "the follower's rows")
    bridge.stop()
    readers = [
        ["request", "notes", "--destination", warehouse.name, "--out", "-"],
        ["request", "notes", "--destination", "new", "--mode", "init", "--out", "-"],
        ["request", "notes", "--destination", "new", "--mode", "init-no-data", "--from", "earliest"],
        ["destination", "rewind", warehouse.name, "--to", "2001-01-01"],
        ["setup", "refresh", "memos"],
        ["show", "notes"],
        ["trim"],
        ["diagnose", "notes"],
    ]

    kafka.delete_topic(topic)
    site.call("topics", "--create")

    assert following.wait() != 0
    assert [call for call in readers if site.start(*call).wait() != 4] == []
    assert "made again" in warehouse.entry()["problem"]

    site.serve(faults)
    site.wait_for_state("stopped")
    site.call("lanes", "accept", "memos")
    for number in (4, 5):
        publish(site, [note(number)])
    kafka.commit_offsets(group, topic, kafka.ends(topic))
    assert [call for call in readers if site.start(*call).wait() not in (3, 4)] == []
    assert all(entry["problem"] for entry in site.ask("destination", "list")["destinations"])

    set_up(site, 1, 2, 3, 4, 5)
    for destination in (warehouse, follower):
        site.call("destination", "delete", destination.name)
    assert ids(warehouse.book("--mode", "init")) == [1, 2, 3, 4, 5]
    (finding,) = findings(site, 4).values()
    follow(site, finding["remedy"])
    assert findings(site) == {}


def test_records_that_another_deletes_are_not_taken_for_trimmed(site, kafka):
    kafka.expire(site.topic("delta.notes"), {0: site.luws("notes")[1].packages[0].offset})

    assert list(findings(site, 4)) == ["luws_lost"]
    assert "setup begin" in site.call("show", "notes", status=4).log
    assert "setup begin" in site.call("trim", status=4).log
    Destination(site, "notes").call("--mode", "init-no-data", "--from", "earliest", status=4)

    set_up(site, 1, 2, 3)
    assert (findings(site), state(site)) == ({}, [1, 2, 3])


@pytest.mark.parametrize("loss", ["expired", "made again"])
def test_a_lost_setup_is_noticed_before_trimming_takes_what_it_stood_for(site, kafka, loss):
    topic = site.topic("setup.notes")
    site.call("setup", "refresh", "memos")
    if loss == "expired":
        kafka.expire(topic)
    else:
        kafka.delete_topic(topic)
        assert list(findings(site, 4)) == ["setup_lost"]
        site.call("topics", "--create")
        kafka.produce(topic, [Message(b"", b"other")] * 5)

    assert list(findings(site, 4)) == ["setup_lost"]
    assert "setup begin" in site.call(*TRIM, status=4).log
    assert "setup begin" in site.call("setup", "refresh", "memos", status=4).log
    assert "setup begin" in Destination(site, "notes").refused("--mode", "init", status=4)
    assert len(site.luws("notes")) == 3

    set_up(site, 1, 2, 3)
    site.call(*TRIM)
    assert (findings(site), state(site)) == ({}, [1, 2, 3])


def test_luws_that_the_journal_does_not_know_are_not_read_as_none(site, kafka):
    site.bridge.stop()
    topic = site.topic("state.memos")
    kafka.delete_topic(topic)
    kafka.create_topic(topic, 1, {"cleanup.policy": "compact"})

    for call in (
        ["show", "notes"],
        ["request", "notes", "--destination", "new", "--mode", "full", "--out", "-"],
    ):
        reader = site.start(*call)
        assert reader.wait() in (3, 4)
        assert topic in reader.log

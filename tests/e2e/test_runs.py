"""When a collective run starts, what it covers, and when it ends."""

import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from harness import Shop, assert_stays, note, notes, sales, wait_until


def ids(site, **options):
    return [row["id"] for row in site.rows("notes", **options)]


def test_a_run_reports_what_it_published_and_an_empty_one_ends_too(deploy):
    site = deploy(sales(number=11, luw_documents=20))
    site.post(Shop().postings(50))
    site.serve()
    first, second = site.run(), site.run()

    expected = {"event": "run_ended", "name": "MCEX_11", "application": "sales", "rejected": 0, "held": 0}
    assert first.items() >= (expected | {"run": 1, "postings": 50}).items()
    assert second.items() >= (expected | {"run": 2, "postings": 0}).items()
    for datasource in "orders", "order_lines":
        luws = site.luws(datasource)
        assert {luw.run for luw in luws} == {1}
        assert first["datasources"][datasource] == {
            "luws": len(luws),
            "rows": sum(len(luw.rows) for luw in luws),
            "first_tids": [luws[0].tid],
            "last_tids": [luws[-1].tid],
        }
    assert site.events("run_ended") == [first, second]


def test_an_application_with_no_number_names_its_event_itself(deploy):
    site = deploy(notes())
    site.serve()
    assert site.run()["name"] == "MCEX_memos"


def test_what_is_posted_during_a_run_waits_for_the_next(deploy):
    site = deploy(notes(luw_documents=2))
    site.post([note(1), note(2), note(3)])
    bridge = site.serve(["stall:committed:1"])
    run = site.start_run()
    bridge.wait_for_stall("committed")
    site.post([note(4), note(5)])
    bridge.release("committed")

    assert run.finish().json["postings"] == 3
    site.wait_for_staged(2)
    assert ids(site) == [1, 2, 3]


def test_a_run_that_is_asked_for_waits_for_a_bridge_to_start(deploy):
    site = deploy(notes())
    site.call("topics", "--create")
    site.post([note(1)])
    run = site.start_run()
    wait_until(lambda: site.kafka.read(site.topic("commands.memos"), settled=False), "the command")
    site.serve()

    assert run.finish().json["postings"] == 1


def test_a_run_ends_though_a_marker_is_last_and_a_partition_never_had_a_message(deploy):
    site = deploy(notes(partitions=2))
    site.serve()
    committed, aborted = site.kafka.transaction(f"{site.name}.a"), site.kafka.transaction(f"{site.name}.b")
    committed.produce(site.posting_topic(), site.messages([note(1)], partition=0))
    aborted.produce(site.posting_topic(), site.messages([note(2)], partition=0))
    committed.commit()
    aborted.abort()

    assert site.run()["postings"] == 1
    assert ids(site) == [1]


def test_a_run_publishes_what_is_stable_and_says_which_transaction_it_waits_for(deploy):
    site = deploy(notes())
    site.serve()
    site.post([note(1)])
    transaction = site.kafka.transaction(f"{site.name}.producer")
    transaction.produce(site.posting_topic(), site.messages([note(2)]))
    site.post([note(3)])

    run = site.start_run()
    site.wait_for_events("run_waiting")
    run.wait_for_log(site.posting_topic())
    site.wait_for_state("waiting")
    assert ids(site) == [1]
    assert run.running

    transaction.commit()
    assert run.finish().json["postings"] == 3
    assert ids(site) == [1, 2, 3]


def test_a_run_that_outlasts_the_poll_interval_keeps_its_lane(deploy):
    site = deploy(notes(), properties={"max.poll.interval.ms": 2000, "session.timeout.ms": 2000})
    site.post([note(1)])
    bridge = site.serve(["stall:packages_sent:1"])
    run = site.start_run()
    bridge.wait_for_stall("packages_sent")
    members = site.kafka.group_members(f"{site.name}.nodes")
    assert_stays(lambda: site.kafka.group_members(f"{site.name}.nodes") == members, 3, "it is in the group")
    bridge.release("packages_sent")

    run.finish()
    assert len(members) == 1
    assert ids(site) == [1]
    assert len(site.kafka.read(site.topic("delta.notes"), isolation="read_uncommitted")) == 1


def test_an_interval_starts_runs_by_itself(deploy):
    site = deploy(notes(schedule="every 1s"))
    site.serve()
    for number in 1, 2:
        site.post([note(number)])
        wait_until(lambda number=number: number in ids(site, settled=False), f"note {number}")

    first, second = site.luws("notes")
    assert first.run < second.run


def test_cron_is_read_in_its_time_zone_and_three_missed_times_give_one_run(deploy):
    zone = ZoneInfo("Asia/Kolkata")
    noon = (datetime.now(zone) + timedelta(days=1)).replace(hour=12, minute=0, second=0, microsecond=0)
    # With no retention, the postings' age cannot start a run.
    site = deploy(notes(schedule="30 2 * * *", time_zone=zone.key, topic_settings={"retention.ms": -1}))

    def serve_until_next_run_is_after(now):
        bridge = site.serve([], clock_ahead_s=int((now - datetime.now(UTC)).total_seconds()))
        due = now + timedelta(hours=14, minutes=30)

        def idle_until_due(queues):
            return queues[0]["state"] == "idle" and datetime.fromisoformat(queues[0]["next_run"]) == due

        site.wait_for_queues(idle_until_due, f"the next run to be at {due}")
        return bridge

    site.post([note(1)])
    serve_until_next_run_is_after(noon).stop()
    assert site.events("run_ended") == []

    serve_until_next_run_is_after(noon + timedelta(days=3))
    assert [event["postings"] for event in site.events("run_ended")] == [1]


def test_a_run_starts_by_itself_when_a_staged_posting_has_used_half_of_its_retention(deploy):
    site = deploy(notes(topic_settings={"retention.ms": 6000}))
    site.serve()
    site.wait_for_state("idle")
    posted_at = time.time()
    site.post([note(1)])
    site.wait_for_events("run_ended")

    (luw,) = site.luws("notes")
    assert luw.documents == 1
    assert luw.packages[0].timestamp_ms / 1000 - posted_at > 2.9


def test_a_run_starts_by_itself_when_staged_postings_fill_half_of_the_retained_bytes(deploy):
    site = deploy(notes(topic_settings={"retention.bytes": 100_000}))
    site.serve()
    site.post([note(1, text="x" * 30_000)])
    site.wait_for_staged(1)
    assert site.events("run_ended") == []

    site.post([note(2, text="x" * 30_000)])
    site.wait_for_events("run_ended")
    assert ids(site) == [1, 2]

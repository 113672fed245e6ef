"""Job control: pausing the schedule, and following runs from outside."""

from datetime import datetime

from harness import note, notes, wait_until


def job(site):
    (entry,) = site.ask("job", "list")["jobs"]
    return entry


def test_a_pause_outlasts_a_lost_disk_and_the_missed_times_make_one_run(deploy):
    site = deploy(notes(schedule="0 0 1 1 *", topic_settings={"retention.ms": -1}))
    bridge = site.serve()
    site.call("job", "pause", "memos")
    bridge.stop()
    site.delete_store()
    site.serve([], clock_ahead_s=3 * 366 * 86400)
    site.post([note(1)])
    assert site.run()["run"] == 1
    assert (job(site)["paused"], job(site)["next_run"]) == (True, None)

    site.post([note(2), note(3)])
    site.call("job", "resume", "memos")
    event = site.ask("job", "wait", "memos", "--after", "1")

    entry = job(site)
    assert (event["run"], event["postings"], entry["last_run"]) == (2, 2, event)
    assert event["duration_ms"] >= 0
    assert entry["next_run"].endswith("-01-01T00:00:00Z")
    assert site.run()["run"] == 3


def test_a_scheduler_that_was_away_misses_no_run(deploy):
    site = deploy(notes(lanes=2, partitions=2))
    bridge = site.serve()
    events = [site.run() for _ in range(3)]
    waiting = site.start("job", "wait", "memos", "--after", "3", "--json")
    events.append(site.run())
    assert waiting.finish().json == events[3]
    bridge.stop()

    assert [site.ask("job", "wait", "memos", "--after", str(run)) for run in range(4)] == events
    assert "no run ended" in site.call("job", "wait", "memos", "--timeout", "300ms", status=1).log


def test_the_schedule_follows_a_clock_that_is_set_back(deploy):
    site = deploy(notes(schedule="every 2s"))
    bridge = site.serve([])
    before = site.wait_for_events("run_ended")[-1]
    bridge.set_clock_back()

    def earlier_runs():
        return [
            event["at"] for event in site.events("run_ended", settled=False) if event["at"] < before["at"]
        ]

    wait_until(lambda: len(earlier_runs()) >= 2, "two runs by the earlier clock")
    first, second = (datetime.fromisoformat(at) for at in earlier_runs()[:2])
    assert second.timestamp() // 2 > first.timestamp() // 2
    assert job(site)["next_run"] < before["at"]

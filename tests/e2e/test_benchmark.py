"""The benchmarks compare like with like. They run in processes of their own, as they have another harness."""

import subprocess
import sys
from datetime import UTC, datetime

from harness import note, notes
from harness.paths import ROOT

POSTED_AT = datetime(2025, 1, 1, tzinfo=UTC)


def python_in_bench(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=ROOT / "tests/bench", check=False, capture_output=True, text=True, timeout=900
    )


def census(kafka, site, postings):
    call = f"census({kafka.address!r}, {site.topic('delta.notes')!r}, 1, {postings})"
    return python_in_bench("-c", f"from checker import census; print({call})")


def publish(deploy, counts, **settings):
    site = deploy(notes(**settings))
    site.post([note(1, count=count) | {"posted_at": POSTED_AT} for count in counts])
    site.serve()
    site.run()
    return site


def test_the_checker_sees_rows_and_not_how_they_are_cut(kafka, deploy):
    whole, cut = publish(deploy, [1, 2, 3]), publish(deploy, [1, 2, 3], luw_documents=2)
    assert [len(site.luws("notes")) for site in (whole, cut)] == [1, 2]
    altered, swapped = publish(deploy, [1, 2, 4]), publish(deploy, [1, 3, 2])
    found = [census(kafka, site, 3).stdout for site in (whole, cut, altered, swapped)]
    assert all("rows=3" in text for text in found)
    assert found[0] == found[1]
    assert len(set(found)) == 3


def test_the_checker_refuses_a_doubled_luw(kafka, deploy):
    site = publish(deploy, [1])
    kafka.produce(site.topic("delta.notes"), kafka.read(site.topic("delta.notes")))
    assert "the LUW and package: (1, 1), not (2, 1)" in census(kafka, site, 1).stderr


def test_invoices_are_not_skipped_when_asked_for(monkeypatch):
    monkeypatch.delenv("DELTAQ_DATA", raising=False)
    done = python_in_bench("driver.py", "queued", "--variant", "invoices")
    assert (done.returncode, "needs DELTAQ_DATA" in done.stderr) == (2, True)

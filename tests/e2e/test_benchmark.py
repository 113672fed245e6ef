"""The benchmarks compare like with like. They run in processes of their own, as they have another harness."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest
from harness import note, notes
from harness.paths import ROOT

POSTED_AT = datetime(2025, 1, 1, tzinfo=UTC)


def python_in_bench(*arguments):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=ROOT / "tests/bench", check=False, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.java
def test_kafka_streams_publishes_the_same_rows(kafka):
    said = python_in_bench("driver.py", "agree", "--broker", kafka.address)
    agreed = [line.partition(":")[0] for line in said.splitlines() if "published the same" in line]
    assert agreed == ["avro", "json", "documents", "debezium"]


def test_the_checker_sees_rows_and_not_how_they_are_cut(kafka, deploy):
    def census(counts, **settings):
        site = deploy(notes(**settings))
        site.post([note(1, count=count) | {"posted_at": POSTED_AT} for count in counts])
        site.serve()
        site.run()
        call = f"census({kafka.address!r}, {site.topic('delta.notes')!r}, 1, {len(counts)})"
        return python_in_bench("-c", f"from checker import census; print({call})")

    sound = census([1, 2, 3])
    assert census([1, 2, 3], luw_documents=2) == sound
    assert census([1, 2, 4]) != sound
    assert census([1, 3, 2]) != sound

"""Writes a delta to JSON Lines, beside a Python consumer that writes the same file."""

import json
import math
import statistics
import sys
import uuid
from itertools import zip_longest
from pathlib import Path

import workload
from harness import BUILD, Measured, deltaq, expect, judge, spread

import bridge

SPEED_UP_MIN = 10
ROUNDS = 1
ROWS = 10_000_000


def publish(bench, name, count):
    """Fills the delta topic of a new bridge, and returns its configuration."""
    postings = workload.Workload("avro", count)
    with bench.input_topic(postings.topic):
        bridge.fill(bench, postings)
        bridge.stage_and_run(bench, name, postings)
    return bridge.configure(bench, name, postings)


def measure(bench, *command):
    with Measured(command, bench.folder / "request.log") as process:
        return process.finish()


def compare(ours, theirs, rows):
    """Where two lines differ, it may only be in the spelling of a number."""
    number = 0
    with ours.open("rb") as left, theirs.open("rb") as right:
        for number, (one, other) in enumerate(zip_longest(left, right, fillvalue=b"null"), 1):
            if one != other:
                expect(f"line {number}", json.loads(one), json.loads(other))
    expect("lines", number, rows)


def run_round(bench, config, destination, rows):
    ours, theirs = bench.folder / "deltaq.jsonl", bench.folder / "python.jsonl"
    request = ["request", "item", "--destination", destination]
    deltaq(config, *request, "--mode", "init-no-data", "--from", "earliest")
    fast = measure(bench, BUILD / "deltaq", "-c", config, *request, "--out", ours)
    made = deltaq(config, "requests", "--destination", destination)["requests"][-1]
    job = [bench.broker, f"{config.stem}.delta.item", made["id"], str(made["luws"]), theirs]
    slow = measure(bench, sys.executable, Path(__file__).with_name("consumer.py"), *job)
    compare(ours, theirs, rows)
    print(f"  both wrote the same rows, in {ours.stat().st_size / 2**20:,.0f} MiB")
    ours.unlink()
    theirs.unlink()
    return slow, fast


def report(rounds, rows):
    consumers, requests = zip(*rounds, strict=True)
    print(f"  {'':8}{'CPU, µs a row':24}{'wall, s':24}peak, MiB")
    for name, usages in [("Python", consumers), ("deltaq", requests)]:
        cpu = spread([usage.cpu_s / rows * 1e6 for usage in usages], 2)
        wall = spread([usage.wall_s for usage in usages], 1)
        print(f"  {name:8}{cpu:24}{wall:24}{spread([usage.peak_mib for usage in usages], 0)}")
    ratio = statistics.median(consumer.wall_s / request.wall_s for consumer, request in rounds)
    fast = judge("median ratio of wall times", ratio, SPEED_UP_MIN, at_least=True)
    small = judge("highest peak, MiB", max(usage.peak_mib for usage in requests), bridge.PEAK_MIB_MAX)
    return fast and small


def run(bench):
    postings = math.ceil((bench.options.rows or ROWS) / workload.ROWS_PER_POSTING)
    rows, rounds = postings * workload.ROWS_PER_POSTING, bench.options.rounds or ROUNDS
    print(f"\nrequest: {rows:,} rows to JSON Lines; median (range) of {rounds} rounds")
    name = f"bench-{uuid.uuid4().hex[:8]}"
    try:
        config = publish(bench, name, postings)
        return report([run_round(bench, config, f"round-{n}", rows) for n in range(rounds)], rows)
    finally:
        if not bench.options.keep:
            bench.delete_topics(name)

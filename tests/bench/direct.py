"""The delay of a posting in `direct`, beside Kafka Streams and a plain copy; and the cost of idling."""

import subprocess
import time

import plain_copy
from checker import census
from harness import BUILD, TIMEOUT_S, deltaq, elsewhere, expect, judge, spread
from streams import Peer
from workload import Workload

import bridge

RATE, WARM_UP_S, MEASURED_S, IDLE_S = 5000, 4, 10, 20
GAIN_MIN, COPY_RATIO_MAX, IDLE_PERCENT_MAX = 2, 2, 1
ROUNDS = 3
WORKLOAD = Workload("json", RATE * (WARM_UP_S + MEASURED_S))


def delays_ms(bench, name, output):
    """The median and the 99th percentile."""
    pace = map(str, (RATE, WARM_UP_S, MEASURED_S))
    command = [BUILD / "bench_latency", bench.broker, f"{name}.postings", f"{name}.{output}", *pace]
    return [int(word) / 1000 for word in subprocess.check_output(command, timeout=TIMEOUT_S).split()]


def copy(bench, name):
    with plain_copy.start(bench, name, f"{name}.postings", 1, WORKLOAD.postings, "eager"):
        return delays_ms(bench, name, "copy"), None


def delays_and_rows(bench, name):
    delays = delays_ms(bench, name, "delta.item")
    return delays, elsewhere(census, bench.broker, f"{name}.delta.item", 1, WORKLOAD.postings)


def ours(bench, name, idle=False):
    config = bridge.configure(bench, name, WORKLOAD, f"{name}.postings", "direct")
    with bridge.serve(bench, config) as node:
        deltaq(config, "run", "bench")
        if not idle:
            return delays_and_rows(bench, name)
        before = node.cpu_s()
        time.sleep(IDLE_S)
        return (node.cpu_s() - before) / IDLE_S * 100


def theirs(bench, name, peer):
    peer.start(peer.prepare(name, WORKLOAD, "direct", f"{name}.postings"))
    found = delays_and_rows(bench, name)
    peer.end(name)
    return found


def measure(bench, program, *arguments):
    with bench.new_name() as name:
        bench.create_topic(f"{name}.postings")
        return program(bench, name, *arguments)


def run(bench):
    print(f"\ndirect: {RATE:,} postings a second for {MEASURED_S} s")
    delays = {"copy": [], "deltaq": [], "peer": []}
    with Peer(bench, "direct") as peer:
        measure(bench, theirs, peer)  # To warm it up.
        for _ in range(bench.options.rounds or ROUNDS):
            found = measure(bench, copy), measure(bench, ours), measure(bench, theirs, peer)
            expect("the peer's rows", found[2][1], found[1][1])
            for rounds, (figures, _) in zip(delays.values(), found, strict=True):
                rounds.append(figures)
    print(f"  {'':10}{'median, ms':26}99th percentile, ms")
    for program, rounds in delays.items():
        print(f"  {program:10}{spread([r[0] for r in rounds], 1):26}{spread([r[1] for r in rounds], 1)}")
    tails = [[figures[1] for figures in one] for one in zip(*delays.values(), strict=True)]
    met = [
        judge(
            "the peer's 99th percentile over deltaq's", [p / d for _, d, p in tails], GAIN_MIN, at_least=True
        ),
        judge("deltaq's over the copy's", [d / c for c, d, _ in tails], COPY_RATIO_MAX),
        judge("idle, % of a core", measure(bench, ours, True), IDLE_PERCENT_MAX),
    ]
    return all(met)

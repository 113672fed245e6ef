"""Stages every posting and then publishes them in one run, beside Kafka Streams and a plain copy."""

import statistics
from dataclasses import dataclass, field

import chart
import plain_copy
import workload as workloads
from checker import census
from harness import elsewhere, expect, judge, spread
from streams import Peer
from workload import Workload

import bridge

ROUNDS = 3
WARM_UPS = 2
LANES = 8
GROWTH = 10
# An invoice has this many times the rows of a generated document, roughly.
INVOICE_SIZE = 8

CPU_GAIN_MIN, DERIVED_CPU_GAIN_MIN, WALL_GAIN_MIN, MEMORY_GAIN_MIN = 10, 4, 3, 5
COPY_RATIO_MAX = {"avro": 1.2, "json": 2}


@dataclass
class Result:
    label: str
    workload: Workload
    rounds: dict = field(default_factory=dict)  # each program's Usage, round by round

    def ratios(self, program, figure):
        """The program's figure over deltaq's, in each round."""
        pairs = zip(self.rounds[program], self.rounds["deltaq"], strict=True)
        return [getattr(theirs, figure) / getattr(ours, figure) for theirs, ours in pairs]

    def cpu_us(self, program):
        return [usage.cpu_s / self.workload.postings * 1e6 for usage in self.rounds[program]]


def variants(form, postings):
    """The first, and those that differ from it in one respect."""
    invoices = postings if form == "debezium" else postings // INVOICE_SIZE
    return {
        "base": Workload(form, postings),
        "invoices": Workload(form, invoices, "invoices"),
        "lanes": Workload(form, postings, lanes=LANES),
        "large": Workload(form, GROWTH * postings),
    }


def checked(bench, workload, rows, program):
    """Runs it under a new name. Returns its Usage, and what the checker finds in its output."""
    with bench.new_name() as name:
        usage = program(name)
        lanes = elsewhere(census, bench.broker, f"{name}.delta.item", workload.lanes, workload.postings)
    found = sum(lane.postings for lane in lanes), sum(lane.rows for lane in lanes)
    expect("postings and rows published", found, (workload.postings, rows))
    return usage, lanes


def run_round(bench, workload, rows, peers):
    with bench.new_name() as name:
        usages = {"copy": plain_copy.run(bench, name, workload)}
    usages["deltaq"], ours = checked(
        bench, workload, rows, lambda n: bridge.stage_and_run(bench, n, workload)
    )
    for mode, peer in peers.items():
        usages[mode], theirs = checked(
            bench, workload, rows, lambda n, p=peer, m=mode: p.measure(n, workload, m)
        )
        expect(f"the {mode} peer's rows", theirs, ours)
    return usages


def report(result):
    print(f"  {'':10}{'CPU, µs a posting':26}{'wall, s':22}peak, MiB")
    for program, usages in result.rounds.items():
        wall, peak = spread([u.wall_s for u in usages], 1), spread([u.peak_mib for u in usages], 0)
        name = "peer" if program == "queued" else program
        print(f"  {name:10}{spread(result.cpu_us(program), 2):26}{wall:22}{peak}")
    workload = result.workload
    cpu_gain_min = DERIVED_CPU_GAIN_MIN if workload.derives else CPU_GAIN_MIN
    met = [
        judge("the peer's CPU over deltaq's", result.ratios("queued", "cpu_s"), cpu_gain_min, at_least=True),
        judge("its wall time over deltaq's", result.ratios("queued", "wall_s"), WALL_GAIN_MIN, at_least=True),
        judge("its peak over deltaq's", result.ratios("queued", "peak_mib"), MEMORY_GAIN_MIN, at_least=True),
        judge("deltaq's peak, MiB", max(u.peak_mib for u in result.rounds["deltaq"]), bridge.PEAK_MIB_MAX),
    ]
    print(f"  the unstaged peer's CPU over deltaq's: {spread(result.ratios('unstaged', 'cpu_s'), 2)}")
    over_copy = [1 / ratio for ratio in result.ratios("copy", "cpu_s")]
    if workload.derives:
        print(f"  deltaq's CPU over the copy's: {spread(over_copy, 2)}")
    else:
        met.append(judge("deltaq's CPU over the copy's", over_copy, COPY_RATIO_MAX[workload.form]))
    return all(met)


def warm_up(bench, workload, peers):
    with bench.input_topic(workload.topic):
        bridge.fill(bench, workload)
        for mode, peer in list(peers.items()) * WARM_UPS:
            with bench.new_name() as name:
                peer.measure(name, workload, mode)


def measure(bench, label, workload, peers):
    result, rounds = Result(label, workload), bench.options.rounds or ROUNDS
    with bench.input_topic(workload.topic):
        rows, size = bridge.fill(bench, workload)
        count = workload.postings
        print(f"\n{workload.form}, {label}: {count:,} postings of {size / count:.0f} bytes, {rows:,} rows")
        # In turns, so that a drift in the machine's speed meets all alike.
        for _ in range(rounds):
            for program, usage in run_round(bench, workload, rows, peers).items():
                result.rounds.setdefault(program, []).append(usage)
    return result


def run(bench):
    options, results, met = bench.options, [], []
    for form in options.form or workloads.FORMS:
        chosen = variants(form, options.postings)
        with Peer(bench, "queued") as staging, Peer(bench, "unstaged") as unstaged:
            peers = {"queued": staging, "unstaged": unstaged}
            warm_up(bench, chosen["base"], peers)
            for label in options.variant or chosen:
                if label == "invoices" and not workloads.invoice_files():
                    print(f"\n{form}, invoices: skipped, since DELTAQ_DATA has no online-retail/*.csv")
                    continue
                results.append(measure(bench, label, chosen[label], peers))
                met.append(report(results[-1]))
    if options.chart:
        programs = results[0].rounds
        groups = {
            r.workload.form: {p: statistics.median(r.cpu_us(p)) for p in programs}
            for r in results
            if r.label == results[-1].label
        }
        options.chart.write_text(chart.draw(groups))
    return all(met)

"""Takes each rule of docs/rules.md out of a copy of the tree, and requires that its test notices.

A rule counts as noticed if its test passes with it, and without it fails an assertion, while the program
still does its main job. If it names seeds, the simulator must likewise pass and then find a violation.
"""

import argparse
import contextlib
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rule_table import problems, read_rules
from trial import End, programs_of, run_test, simulation
from workshop import BuildError, Workshop

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests" / "e2e"))

from harness import Broker  # noqa: E402

MAIN_JOB = "test_rules.py::test_postings_reach_a_destination_with_nothing_in_their_way"
REASON_CHARS_MAX = 110


def parse_options(rules):
    parser = argparse.ArgumentParser(prog="tests/rules/run", description=__doc__)
    parser.add_argument("rules", nargs="*", metavar="RULE", help="default: all")
    parser.add_argument("--jobs", type=int, default=4, help="tests at a time; default: %(default)s")
    parser.add_argument(
        "--patience",
        type=int,
        default=30,
        metavar="SECONDS",
        help="how long a test waits for anything; default: %(default)s",
    )
    parser.add_argument("--simulator", action="store_true", help="run only the seeds, and so need no Kafka")
    parser.add_argument(
        "--seeds", metavar="FIRST..LAST", help="for every rule, in place of those that it names"
    )
    parser.add_argument("--verbose", action="store_true", help="also show the output of tests that notice")
    options = parser.parse_args()
    if unknown := set(options.rules) - {rule.name for rule in rules}:
        parser.error(f"docs/rules.md has no rule {', '.join(sorted(unknown))}")
    return options


def trials_of(rule, options):
    """What the mutant must pass, and what it must fail."""
    seeds = options.seeds or rule.seeds
    simulated = [simulation(seeds)] if seeds else []
    return ([], simulated) if options.simulator else ([MAIN_JOB], [rule.test, *simulated])


def programs_for(tests):
    return sorted({program for test in tests for program in programs_of(test)})


def expectations(passing, failing, intact, mutant):
    """Each step's description, outcome, and the end that it must have. `intact` has futures, by test."""
    for test in failing:
        yield f"with the rule, {test}", intact[test].result(), End.PASSED
    for test in passing:
        yield f"without the rule, {test}", run_test(test, mutant), End.PASSED
    for test in failing:
        yield f"without the rule, {test}", run_test(test, mutant), End.ASSERTED


def judge(rule, steps, verbose):
    lines = []
    for what, outcome, wanted in steps:
        if outcome.end != wanted:
            return report_miss(rule, f"{what} {outcome.end.value}. {outcome.reason}\n{outcome.output}")
        if wanted == End.ASSERTED:
            details = f"{outcome.reason}\n{outcome.output}" if verbose else outcome.reason[:REASON_CHARS_MAX]
            lines.append(f"noticed  {rule.name:28} {details}\n")
    print("".join(lines), end="")
    return True


def report_miss(rule, why):
    print(f"MISSED   {rule.name:28} {why.rstrip()}\n", end="")
    return False


def try_rules(rules, workshop, pool, options):
    """Returns the names of those that were not noticed. Tests run while the next mutants are built."""
    trials = [(rule, *trials_of(rule, options)) for rule in rules]
    whole = workshop.make("intact", programs_for(test for _, _, failing in trials for test in failing))
    intact, verdicts = {}, {}
    for rule, passing, failing in trials:
        intact |= {test: pool.submit(run_test, test, whole) for test in failing if test not in intact}
        try:
            mutant = workshop.make(rule.name, programs_for(passing + failing), rule)
            steps = expectations(passing, failing, intact, mutant)
            verdicts[rule.name] = pool.submit(judge, rule, steps, options.verbose)
        except BuildError as failure:
            verdicts[rule.name] = pool.submit(report_miss, rule, f"it does not build\n{failure}")
    return [name for name, verdict in verdicts.items() if not verdict.result()]


def main():
    began = time.monotonic()
    rules = read_rules()
    options = parse_options(rules)
    rules = [rule for rule in rules if rule.name in options.rules or not options.rules]
    rules = [rule for rule in rules if any(trials_of(rule, options))]
    if not rules:
        sys.exit("none of these rules names seeds; give some with --seeds")
    if misfits := [problem for rule in rules for problem in problems(rule, ROOT)]:
        sys.exit("\n".join(misfits))
    os.environ["DELTAQ_TEST_PATIENCE"] = str(options.patience)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="deltaq-rules-")))
        if "DELTAQ_TEST_BROKER" not in os.environ and not options.simulator:
            os.environ["DELTAQ_TEST_BROKER"] = stack.enter_context(Broker(folder / "kafka")).address
        pool = ThreadPoolExecutor(options.jobs)
        stack.callback(pool.shutdown, cancel_futures=True)
        missed = try_rules(rules, Workshop(ROOT, folder), pool, options)
    print(
        f"{len(rules) - len(missed)} of {len(rules)} rules are noticed, in {time.monotonic() - began:.0f} s"
    )
    if missed:
        sys.exit(f"not noticed: {' '.join(missed)}")


if __name__ == "__main__":
    main()

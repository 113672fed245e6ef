"""Runs benchmarks. Exits with 1 if a target is missed or a count is wrong."""

import argparse
import os
import platform
import signal
import sys

import direct
import documents
import extract
import failover
import held
import init
import request
import staging
from harness import open_bench

# A benchmark is a module whose run(bench) prints its figures and says whether they meet their targets.
BENCHMARKS = {
    "staging": staging,
    "request": request,
    "init": init,
    "direct": direct,
    "held": held,
    "documents": documents,
    "extract": extract,
    "failover": failover,
}


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("name", nargs="?", choices=BENCHMARKS, help="default: all")
    parser.add_argument("--postings", type=positive, default=5_000_000, help="staging; default: %(default)s")
    parser.add_argument("--documents", type=positive, default=10_000_000, help="default: %(default)s")
    parser.add_argument(
        "--rows", type=positive, help="default: 10 million for request, 20 for init, 5 for extract"
    )
    parser.add_argument("--rounds", type=positive, help="default: 1 for request, else 3; documents has one")
    parser.add_argument("--encoding", choices=["avro", "json"], help="staging; default: both")
    parser.add_argument("--broker", metavar="ADDRESS", help="use this Kafka, and postings kept on it")
    parser.add_argument("--keep", action="store_true", help="keep the postings, configurations and logs")
    parser.add_argument("--perf", metavar="FILE", help="record the bridge's last round with perf")
    return parser.parse_args()


def main():
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"{platform.machine()}, {os.cpu_count()} cores")
    with open_bench(options) as bench:
        met = [module.run(bench) for name, module in BENCHMARKS.items() if options.name in (None, name)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

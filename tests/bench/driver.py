"""Runs benchmarks. Exits with 1 if a target is missed or a count is wrong."""

import argparse
import os
import platform
import signal
import sys
from pathlib import Path

import agree
import direct
import documents
import extract
import failover
import held
import init
import queued
import request
import restart
import workload
from harness import open_bench

# A benchmark is a module whose run(bench) prints its figures and says whether they meet their targets.
BENCHMARKS = {
    "agree": agree,
    "queued": queued,
    "direct": direct,
    "restart": restart,
    "request": request,
    "init": init,
    "held": held,
    "documents": documents,
    "extract": extract,
    "failover": failover,
}


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def benchmark(name):
    if name not in BENCHMARKS:
        raise ValueError(name)
    return name


def setting(text):
    key, value = text.split("=", 1)
    return key, value


def parse_options():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument(
        "names", nargs="*", type=benchmark, metavar="NAME", help=f"{', '.join(BENCHMARKS)}; default: all"
    )
    parser.add_argument("--postings", type=positive, default=200_000, help="queued; default: %(default)s")
    parser.add_argument("--form", action="append", choices=workload.FORMS, help="queued; default: all")
    parser.add_argument(
        "--variant", action="append", choices=queued.variants("avro", 0), help="queued; default: all"
    )
    parser.add_argument("--chart", type=Path, metavar="FILE", help="queued: draw the last variant, in SVG")
    parser.add_argument("--staged", type=positive, default=10_000_000, help="restart; default: %(default)s")
    parser.add_argument(
        "--peer",
        action="append",
        type=setting,
        default=[],
        metavar="KEY=VALUE",
        help="a setting of the Kafka Streams peer",
    )
    parser.add_argument("--documents", type=positive, default=10_000_000, help="default: %(default)s")
    parser.add_argument(
        "--rows", type=positive, help="default: 10 million for request, 20 for init, 5 for extract"
    )
    parser.add_argument("--rounds", type=positive, help="default: 1 for request, else 3; documents has one")
    parser.add_argument("--broker", metavar="ADDRESS", help="use this Kafka, and postings kept on it")
    parser.add_argument("--keep", action="store_true", help="keep the postings, configurations and logs")
    parser.add_argument("--perf", metavar="FILE", help="record the bridge's last round with perf")
    options = parser.parse_args()
    options.peer = dict(options.peer)
    return options


def main():
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"{platform.machine()}, {os.cpu_count()} cores; a figure is its rounds' median (lowest-highest)")
    with open_bench(options) as bench:
        met = [BENCHMARKS[name].run(bench) for name in options.names or BENCHMARKS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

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
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def benchmark(name):
    if name not in BENCHMARKS:
        raise argparse.ArgumentTypeError(f"{name} is none of {', '.join(BENCHMARKS)}")
    return name


def setting(text):
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text} is not KEY=VALUE")
    return key, value


def new_file(text):
    if not Path(text).parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {Path(text).parent}")
    return Path(text)


def parse_options():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument(
        "names", nargs="*", type=benchmark, metavar="NAME", help=f"{', '.join(BENCHMARKS)}; default: all"
    )
    of_queued = parser.add_argument_group("queued")
    of_queued.add_argument("--postings", type=positive, default=200_000, help="of base; default: %(default)s")
    of_queued.add_argument("--form", action="append", choices=workload.FORMS, help="only this input")
    of_queued.add_argument(
        "--variant", action="append", choices=queued.variants("avro", 0), help="only this variant"
    )
    of_queued.add_argument("--chart", type=new_file, metavar="FILE", help="draw the last variant, in SVG")
    parser.add_argument(
        "--staged", type=positive, default=10_000_000, help="postings for restart; default: %(default)s"
    )
    parser.add_argument(
        "--peer",
        action="append",
        type=setting,
        default=[],
        metavar="KEY=VALUE",
        help="a setting of Kafka Streams, which ignores keys that it does not know",
    )
    parser.add_argument(
        "--documents", type=positive, default=10_000_000, help="for documents; default: %(default)s"
    )
    parser.add_argument(
        "--rows", type=positive, help="default: 10 million for request, 20 for init, 5 for extract"
    )
    parser.add_argument("--rounds", type=positive, help="default: 1 for request, else 3; documents has one")
    parser.add_argument("--broker", metavar="ADDRESS", help="use this Kafka, and postings kept on it")
    parser.add_argument("--keep", action="store_true", help="keep the postings, configurations and logs")
    parser.add_argument(
        "--perf", type=new_file, metavar="FILE", help="record the bridge's last round with perf"
    )
    options = parser.parse_args()
    options.peer = dict(options.peer)
    if "invoices" in (options.variant or []) and not workload.invoice_files():
        parser.error("--variant invoices needs DELTAQ_DATA to name a folder with online-retail/*.csv")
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

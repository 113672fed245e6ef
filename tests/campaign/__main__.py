import argparse
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from harness import Broker

from .campaign import BROKER_SETTINGS, campaign
from .load import summary
from .soak import soak


def parse():
    parser = argparse.ArgumentParser(
        prog="tests/campaign/run",
        description="Runs deltaq under load on a local Kafka of its own, and checks all that comes out.",
        epilog="$DELTAQ_BUILD may name the folder of the program; otherwise the release preset is built.",
    )
    parser.add_argument("what", nargs="?", choices=["faults", "soak"], default="faults")
    parser.add_argument(
        "--seed", type=int, default=1, help="decides the postings and the faults, not the timing"
    )
    parser.add_argument("--faults", type=int, default=500, help="how many must take effect (default 500)")
    parser.add_argument(
        "--minutes",
        type=float,
        help="how long the soak lasts (default 30), or the faults at most (default 120)",
    )
    parser.add_argument("--keep", action="store_true", help="keep the logs and topics even if all is well")
    return parser.parse_args()


def main():
    options = parse()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    folder, began = Path(tempfile.mkdtemp(prefix="deltaq-campaign-")), time.monotonic()
    print(f"working in {folder}")
    if options.what == "soak":
        figures, violations = soak(folder, options.seed, options.minutes or 30)
    else:
        with Broker(folder / "kafka", 3, settings=BROKER_SETTINGS) as broker:
            figures, violations = campaign(
                broker, folder, options.seed, options.faults, options.minutes or 120
            )
    for name, figure in {**figures, "seconds": round(time.monotonic() - began)}.items():
        print(f"{name}: {figure}")
    print(*summary(violations) if violations else ["no violation"], sep="\n")
    if not violations and not options.keep:
        shutil.rmtree(folder)
    too_few = options.what == "faults" and figures["faults"] < options.faults
    if too_few and not violations:
        print(f"the time ran out before {options.faults} faults")
    return 1 if violations or too_few else 0


sys.exit(main())

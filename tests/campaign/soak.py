"""One node under steady load: what it uses of the machine must stay flat, and its output be right."""

import contextlib
import re
import statistics
import time
from collections import Counter
from pathlib import Path

from harness import Broker, Kafka
from harness.monitor import Monitor

from .application import Application
from .background import Background
from .checker import Violation
from .installation import Installation, Node
from .load import Load, Stuck

# With the least `memory`, the images are three times their write buffer, and fill it every 15 seconds.
APPLICATIONS = [
    Application("orders", "documents", "queued", 2, 100, documents=4_000, text_chars=1600),
    Application(
        "claims", "changes", "serialized", 1, 50, documents=2_000, text_chars=400, stores_pointer=True
    ),
    Application("stock", "changes", "direct", 1, 5),
    Application("tables", "debezium", "queued", 1, 5, documents=100),
]
SETTINGS = {"memory": "64MiB", "keep": "2m"}
PACE = {"schedule": "every 5s"}
# A busy machine must get the same load, or its caches still fill and its store has no cycle in each third.
CATCH_UP_S = 10
SAMPLE_PAUSE_S = 1
SCRAPE_PAUSE_S = 5
CHORE_PAUSE_S = 3
EXERCISED = ["postings retried", "LUWs trimmed", "scrapes"]


def crest(values):
    """The 95th percentile. A compaction takes room for under a second, which a sample meets by chance."""
    return statistics.quantiles(values, n=20)[-1]


# How a third of the run is summed up, and by what factor the last may pass the middle one. The store grows
# until RocksDB compacts it, so its crests count. Each round of trimming borrows descriptors and threads, and
# a leak would raise their floor.
FLATNESS = {
    "resident KiB": (statistics.mean, 1.05),
    "store KiB": (crest, 1.15),
    "descriptors": (min, 1.05),
    "threads": (min, 1.05),
}


def thirds(samples, measure):
    values, summed_up = [sample[measure] for sample in samples], FLATNESS[measure][0]
    return [summed_up(values[len(values) * i // 3 : len(values) * (i + 1) // 3]) for i in range(3)]


def check_flatness(samples):
    for measure, (_, factor) in FLATNESS.items():
        _, middle, last = thirds(samples, measure)
        if last > middle * factor:
            yield Violation("growth", f"{measure} went from {middle:.0f} to {last:.0f}")


def sample(node):
    process = Path(f"/proc/{node.process.pid}")
    status = dict(re.findall(r"(\w+):\s+(\d+)", (process / "status").read_text()))
    blocks = 0
    for path in node.store.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            blocks += path.stat().st_blocks
    return {
        "resident KiB": int(status["VmRSS"]),
        "store KiB": blocks // 2,
        "descriptors": len(list((process / "fd").iterdir())),
        "threads": int(status["Threads"]),
    }


def watch(load, node, monitor, minutes, record):
    """Gives the samples, and the number of scrapes by their status."""
    samples, scrapes = [], Counter()
    scraper = Background(
        lambda: scrapes.update(monitor.get(path).status for path in ("/metrics", "/status.json")),
        SCRAPE_PAUSE_S,
    )
    deadline = time.monotonic() + minutes * 60
    print(*FLATNESS, sep=",", file=record)
    while time.monotonic() < deadline and not load.within(SAMPLE_PAUSE_S, lambda: not node.process.running):
        samples.append(sample(node))
        print(*samples[-1].values(), sep=",", file=record, flush=True)
    scraper.cancel()
    if not node.process.running:
        node.expect_end()
        raise Stuck("the node has ended")
    scraper.stop()
    return samples, scrapes


def soak(folder, seed, minutes):
    """Gives the figures and the violations."""
    monitor = Monitor()
    with contextlib.ExitStack() as stack:
        broker = stack.enter_context(Broker(folder / "kafka"))
        installation = Installation(folder, broker.address, APPLICATIONS, SETTINGS | monitor.settings, PACE)
        stack.callback(installation.close)
        load = Load(installation, Kafka(broker.address), APPLICATIONS, seed, CATCH_UP_S)
        stack.callback(load.close)
        node = Node(installation, "a", broker.address, folder / "store")
        try:
            load.start(CHORE_PAUSE_S)
            with (folder / "samples.csv").open("w") as record:
                samples, scrapes = watch(load, node, monitor, minutes, record)
            load.drain()
        except Stuck as stuck:
            return load.figures(), [*installation.violations, Violation("stuck", str(stuck))]
        node.stop()
    trimmed = sum(map(int, re.findall(r"trimmed (\d+) of the LUWs", node.process.log)))
    figures = {**load.figures(), "LUWs trimmed": trimmed, "scrapes": scrapes[200]}
    idle = [Violation("idle", f"there were no {name}") for name in EXERCISED if not figures[name]]
    for measure, (summed_up, _) in FLATNESS.items():
        values = " / ".join(f"{value:.0f}" for value in thirds(samples, measure))
        figures[f"{measure}, {summed_up.__name__} of each third"] = values
    return figures, [*installation.violations, *load.violations(), *check_flatness(samples), *idle]

"""All that uses a bridge: producers, a consumer, destinations, and an operator who retries held postings."""

import itertools
import time
from collections import Counter

from . import checker, producers
from .background import Background
from .destination import Destination
from .history import History
from .installation import PATIENCE_S
from .tap import Tap

SHOWN_OF_A_KIND = 5


class Stuck(Exception):
    pass


class Load:
    def __init__(self, installation, kafka, applications, seed, catch_up_s=producers.PAUSE_S):
        self._installation = installation
        self._kafka = kafka
        self._histories = {application: History() for application in applications}
        self._producers = producers.Producers(
            kafka.address, installation.name, self._histories, seed, catch_up_s
        )
        self._destinations = [Destination(installation, *pair) for pair in self._histories.items()]
        self._threads = []
        self._retried = 0
        replicas = kafka.brokers()
        for application in applications:
            for topic, partitions in application.topics(installation.name).items():
                kafka.create_topic(topic, partitions, {"min.insync.replicas": min(replicas, 2)}, replicas)
        self.wait(lambda: installation.ask("topics", "--create"), "the bridge's topics")

    def start(self, chore_pause_s):
        """Call it once a node runs. It returns when every lane publishes."""
        self._tap = Tap(self._kafka.address, self._installation.name, self._histories)
        self._threads += [Background(self._tap.step, 0), Background(self._producers.step, producers.PAUSE_S)]
        self.wait_for_progress()
        for destination in self._destinations:
            self.wait(destination.start, "an init")
        # One at a time, so that `request_kill` knows which command it hits.
        chores = itertools.cycle([*(destination.load for destination in self._destinations), self._settle])

        def do_chore():
            next(chores)()

        self._threads.append(Background(do_chore, chore_pause_s))

    def close(self):
        for thread in self._threads:
            thread.cancel()
        if self._threads:
            self._threads[0].stop()
            self._tap.close()

    def within(self, seconds, condition):
        """Whether the condition comes true in that time."""
        deadline = time.monotonic() + seconds
        while not condition():
            for thread in self._threads:
                thread.check()
            if time.monotonic() > deadline:
                return False
            time.sleep(0.25)
        return True

    def wait(self, condition, what):
        if not self.within(PATIENCE_S, condition):
            raise Stuck(f"waited {PATIENCE_S} s for {what}")

    def progress(self):
        """A condition: every lane has published something that was posted after this call."""
        now_ms = time.time_ns() // 10**6
        return lambda: not self._tap.lanes_behind(now_ms)

    def wait_for_progress(self, meanwhile=lambda: None):
        now_ms, progress = time.time_ns() // 10**6, self.progress()
        if not self.within(PATIENCE_S, lambda: meanwhile() or progress()):
            raise Stuck(f"no progress for {PATIENCE_S} s in {', '.join(self._tap.lanes_behind(now_ms))}")

    def drain(self):
        """Ends the load, and waits until all of it has had its chance to come out."""
        for thread in self._threads[1:]:
            thread.stop()
        self.wait(self._producers.finish, "the last confirmations to be acknowledged")
        self._run_all()
        self.wait(self._settle, "held postings to be retried")
        self._run_all()
        for destination in self._destinations:
            self.wait(destination.load, "the last delta")
        ends = {topic: self._kafka.ends(topic) for topic in self._tap.topics}
        self.wait(lambda: all(self._tap.has_read(*end) for end in ends.items()), "open transactions to end")
        self._threads[0].stop()

    def violations(self):
        """Call it after `drain`."""
        return [violation for pair in self._histories.items() for violation in checker.check(*pair)]

    def figures(self):
        figures = Counter()
        for history in self._histories.values():
            for outcome, postings in history.transactions:
                figures[f"postings {outcome.value}"] += len(postings)
            packages = [p for table in history.packages.values() for lane in table.values() for p in lane]
            figures["LUWs"] += sum(package.luw_rows is not None for package in packages)
            figures["rows"] += sum(package.luw_rows or 0 for package in packages)
            figures["runs"] += len(history.runs)
            figures["loads"] += len(history.loads)
        figures["postings retried"] = self._retried
        figures["failed commands"] = sum(n for (_, status), n in self._installation.calls.items() if status)
        return figures

    def _run_all(self):
        for application in self._histories:
            self.wait(lambda a=application: self._installation.ask("run", a.name), "the last run")

    def _settle(self):
        confirmed = [application for application in self._histories if application.confirmed]
        answers = [self._installation.ask("held", "retry", a.name, "--all") for a in confirmed]
        self._retried += sum(answer["postings"] for answer in answers if answer)
        return None not in answers


def summary(violations):
    """A few of each kind, as lines."""
    for kind, count in Counter(violation.kind for violation in violations).items():
        yield f"VIOLATION {kind}: {count}"
        details = (violation.detail for violation in violations if violation.kind == kind)
        yield from (f"  {detail}" for detail in itertools.islice(details, SHOWN_OF_A_KIND))

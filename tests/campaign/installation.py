"""One configuration of deltaq, and the processes that run with it."""

import itertools
import json
import signal
import threading
import uuid
from collections import Counter

from harness.processes import Process

from .checker import Violation

# Only a stuck run waits this long, so it is generous enough for a machine that has other work.
PATIENCE_S = 180
FAILED, REFUSED = 1, 3


class Installation:
    """`address` is where commands find Kafka. `settings` go at the top, and `pace` into each application."""

    def __init__(self, folder, address, applications, settings, pace):
        self.folder = folder
        self.name = f"c{uuid.uuid4().hex[:8]}"
        self.violations = []
        self.calls = Counter()  # by command and exit status
        self.command = None  # the newest
        self._address = address
        self._numbers = itertools.count(1)
        self._running = set()
        self._killed = set()
        self._lock = threading.Lock()
        self._closed = False
        configuration = {"name": self.name, "store": "${STORE}", "http": "off"} | settings
        configuration["kafka"] = settings.get("kafka", {}) | {"bootstrap.servers": "${BROKERS}"}
        configuration["applications"] = {a.name: a.configuration(self.name) | pace for a in applications}
        (folder / "logs").mkdir(parents=True)
        (folder / "deltaq.yaml").write_text(json.dumps(configuration, indent=2))

    def close(self):
        with self._lock:
            self._closed = True
            for process in list(self._running):
                self.kill(process)

    def start(self, label, arguments, address, store="unused"):
        environment = {"DELTAQ_CONFIG": str(self.folder / "deltaq.yaml"), "BROKERS": address, "STORE": store}
        with self._lock:
            assert not self._closed, "the run is over"
            stem = self.folder / "logs" / f"{next(self._numbers)}-{label}"
            # Linux shares the CPU by session. In ours, a node that starts would hold up the proxies.
            process = Process(stem, arguments, environment=environment, start_new_session=True)
            self._running.add(process)
        return process

    def kill(self, process):
        self._killed.add(process)
        process.kill()

    def expect_end(self, process, *statuses):
        """Gives the exit status. Any other than these is a violation, unless `kill` caused it."""
        try:
            status = process.wait(PATIENCE_S)
        except AssertionError:
            if not process.running:
                raise
            self.violations.append(Violation("stuck", f"it does not end: {_last_words(process)}"))
            self.kill(process)
            status = -signal.SIGKILL
        if status not in statuses and process not in self._killed:
            self.violations.append(Violation("died", f"status {status}: {_last_words(process)}"))
        self._running.discard(process)
        return status

    def ask(self, *arguments):
        """The command's answer, or None if it failed, as it may while there are faults."""
        process = self.command = self.start(arguments[0], [*arguments, "--json"], self._address)
        status = self.expect_end(process, 0, FAILED, REFUSED)
        self.calls[arguments[0], status] += 1
        return process.json if status == 0 else None


def _last_words(process):
    call, *log = str(process).splitlines()
    return "\n    ".join([f"{call} (pid {process.pid})", *log[-4:]])


class Node:
    """`deltaq serve`, over all its restarts. Whoever stops it holds `claim` until it runs again."""

    def __init__(self, installation, name, address, store):
        self.name = name
        self.store = store
        self.claim = threading.Lock()
        self._installation = installation
        self._address = address
        self.start()

    def start(self):
        self.process = self._installation.start(
            f"node-{self.name}", ["serve"], self._address, str(self.store)
        )

    def kill(self):
        if self.process.running:
            self._installation.kill(self.process)
        self.expect_end()

    def stop(self):
        self.process.terminate()
        self.expect_end(0)

    def expect_end(self, *statuses):
        self._installation.expect_end(self.process, *statuses)

    def revive(self):
        """Notes it if the node has ended by itself, and starts it again."""
        if not self.process.running:
            self.expect_end()
            self.start()

"""What faults act on: three brokers, three nodes with a disk and a proxy each, and the load."""

import contextlib
import itertools
import os
import signal
import threading
import time
from pathlib import Path

from harness import Kafka, Proxy
from harness.disk import Disk

from .application import Application
from .installation import Installation, Node
from .load import Load

APPLICATIONS = [
    Application("sales", "changes", "queued", 2, 4),
    Application("stock", "documents", "direct", 1, 2, stores_pointer=True),
    Application("tables", "debezium", "queued", 1, 2),
    Application("claims", "changes", "serialized", 1, 2),
]
# Short, so that faults outlast them, but not so short that a busy machine often does.
TRANSACTION_TIMEOUT_S = 5
SETTINGS = {
    "memory": "64MiB",
    "kafka": {"transaction.timeout.ms": TRANSACTION_TIMEOUT_S * 1000, "session.timeout.ms": 3000},
}
PACE = {"schedule": "every 2s", "luw_documents": 12}
CHORE_PAUSE_S = 1
# A fault that has found no occasion by then does not count.
OCCASION_S = 45


class Stage:
    def __init__(self, stack, broker, folder, seed):
        """`stack` is the ExitStack that ends all of it."""
        self.broker = broker
        self.proxies = {name: stack.enter_context(Proxy(broker.address)) for name in [*"abc", "commands"]}
        self.disks = {name: stack.enter_context(Disk(folder / name)) for name in "abc"}
        self._ambushes = []
        for name, proxy in self.proxies.items():
            proxy.filter = lambda request, broker, name=name: self._filter(name, request, broker)
        self.installation = Installation(
            folder, self.proxies["commands"].address, APPLICATIONS, SETTINGS, PACE
        )
        stack.callback(self.installation.close)
        self.load = Load(self.installation, Kafka(broker.address), APPLICATIONS, seed)
        stack.callback(self.load.close)
        self.nodes = {
            name: Node(self.installation, name, self.proxies[name].address, disk.path / "store")
            for name, disk in self.disks.items()
        }

    def revive_nodes(self):
        for node in self.nodes.values():
            if node.claim.acquire(blocking=False):
                node.revive()
                node.claim.release()

    @contextlib.contextmanager
    def claim_node(self, random):
        """One that no other fault has."""
        nodes = itertools.cycle(random.sample(list(self.nodes.values()), len(self.nodes)))
        node = next(node for node in nodes if node.claim.acquire(timeout=0.01))
        try:
            node.revive()
            yield node
        finally:
            node.claim.release()

    def ambush(self, matches, act, proxies=None):
        """Waits for a request that `matches`, and holds it while `act` runs. False if none came.

        `act` gets the request and its broker's address, and gives what to send on. None cuts the connection.
        """
        ambush = Ambush(matches, act, proxies or self.proxies)
        self._ambushes.append(ambush)
        try:
            return ambush.wait()
        finally:
            self._ambushes.remove(ambush)

    def _filter(self, proxy, request, broker):
        for ambush in list(self._ambushes):
            if ambush.springs(proxy, request):
                return ambush.act(request, broker)
        return request


class Ambush:
    def __init__(self, matches, act, proxies):
        self._matches, self._act, self._proxies = matches, act, proxies
        self._once = threading.Lock()
        self._done = threading.Event()
        self._failure = None

    def springs(self, proxy, request):
        return proxy in self._proxies and self._matches(request) and self._once.acquire(blocking=False)

    def act(self, request, broker):
        try:
            return self._act(request, broker)
        except Exception as failure:
            self._failure = failure
            return None
        finally:
            self._done.set()

    def wait(self):
        if not self._done.wait(OCCASION_S) and self._once.acquire(blocking=False):
            return False
        self._done.wait()
        if self._failure:
            raise self._failure
        return True


@contextlib.contextmanager
def frozen(*pids):
    """Gives whether all of them were seen to stand still."""
    try:
        _send(pids, signal.SIGSTOP)
        deadline = time.monotonic() + OCCASION_S
        while not (states := set(map(_state, pids))) <= {"T", "Z"} and time.monotonic() < deadline:
            time.sleep(0.01)
        yield states == {"T"}
    finally:
        _send(pids, signal.SIGCONT)


def _send(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def _state(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    return "Z"

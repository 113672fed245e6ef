import contextlib
import os
import random
import signal
import socket
import subprocess
from pathlib import Path

from .paths import ROOT
from .waiting import wait_until


def _is_free(port):
    with socket.socket() as probe, contextlib.suppress(OSError):
        probe.bind(("127.0.0.1", port))
        return True
    return False


def free_port(count=1):
    """The first of `count` in a row.

    They are below the ephemeral range, where no outgoing connection takes one while its broker is stopped.
    $DELTAQ_TEST_PORTS may give another range, as FIRST-LAST.
    """
    first, last = map(int, os.environ.get("DELTAQ_TEST_PORTS", "20000-30000").split("-"))
    for port in random.choices(range(first, last + 2 - count), k=100):
        if all(_is_free(port + i) for i in range(count)):
            return port
    raise OSError("no free port on loopback")


class Broker:
    """Apache Kafka, run by deploy/kafka. It keeps its data and addresses across a restart.

    `address` lists all nodes. `listeners` names further ones, whose addresses are then in `addresses`.
    `settings` are broker properties, and `classes` is a folder for its class path.
    """

    def __init__(self, folder, nodes=1, *, listeners=(), settings=None, classes=None):
        self.folder = folder
        self._nodes = nodes
        first = free_port(nodes * (1 + len(listeners)))
        ports = {name: first + nodes * i for i, name in enumerate(["PLAINTEXT", *listeners])}
        self.addresses = {
            name: ",".join(f"127.0.0.1:{port + node}" for node in range(nodes))
            for name, port in ports.items()
        }
        self.address = self.addresses["PLAINTEXT"]
        self._options = [f"--dir={folder}", f"--port={first}", f"--nodes={nodes}"]
        self._options += [f"--listener={name}:{ports[name]}" for name in listeners]
        self._options += [f"--set={key}={value}" for key, value in (settings or {}).items()]
        self._options += [f"--classes={classes}"] if classes else []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        # The data is not needed again, and a cluster's last nodes would wait in vain for a quorum.
        for node in range(self._nodes):
            self.stop_node(node, signal.SIGKILL)

    def start(self):
        """Starts the nodes that are not running."""
        self._script("start")

    def stop(self):
        self._script("stop")

    def pid(self, node):
        """None if it is not running."""
        folder = self.folder.resolve() / f"node-{node}"
        with contextlib.suppress(OSError):
            number = int((folder / "pid").read_text())
            if bytes(folder) in Path(f"/proc/{number}/cmdline").read_bytes():
                return number
        return None

    def stop_node(self, node, how=signal.SIGTERM):
        """Does nothing to one that is not running."""
        if running := self.pid(node):
            os.kill(running, how)
        wait_until(lambda: not self.pid(node), f"broker {node} to end")

    def _script(self, action):
        options = [word for option in self._options for word in option.split("=", 1)]
        subprocess.run([ROOT / "deploy" / "kafka", action, *options], check=True, stdout=subprocess.DEVNULL)

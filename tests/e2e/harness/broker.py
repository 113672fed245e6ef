import random
import socket
import subprocess

from .paths import ROOT


def free_port():
    """Below the ephemeral range, where no outgoing connection takes it while its broker is stopped."""
    for port in random.sample(range(20000, 30000), 100):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
    raise OSError("no free port on loopback")


class Broker:
    """Apache Kafka, run by deploy/kafka. It keeps its data and address across a restart."""

    def __init__(self, folder):
        self._folder = folder
        self._port = free_port()
        self.address = f"127.0.0.1:{self._port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._script("start")

    def stop(self):
        self._script("stop")

    def _script(self, action):
        command = [ROOT / "deploy" / "kafka", action, "--dir", self._folder, "--port", str(self._port)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

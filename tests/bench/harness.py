"""What benchmarks share: a broker, a folder, measured processes, and the way figures are printed."""

import json
import multiprocessing
import os
import re
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DELTAQ_BUILD", ROOT / "build/release"))
TIMEOUT_S = 900


@dataclass
class Usage:
    cpu_s: float
    wall_s: float
    peak_mib: float


class Measured:
    """A process whose use of the machine is wanted. Leaving its `with` block ends it."""

    def __init__(self, command, log, stdin=None):
        self.log = log
        self.began = time.monotonic()
        with log.open("wb") as file:
            self.process = subprocess.Popen(command, stdin=stdin, stdout=file, stderr=file)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _proc(self, name):
        return Path(f"/proc/{self.process.pid}/{name}")

    def cpu_s(self):
        fields = self._proc("stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self):
        return int(re.search(r"VmHWM:\s*(\d+)", self._proc("status").read_text())[1]) / 1024

    def forget_peak(self):
        self._proc("clear_refs").write_text("5")

    def stop(self):
        self.process.terminate()
        return self.finish()

    def check_alive(self):
        if self.process.poll() is not None:
            raise SystemExit(f"the process of {self.log.name} ended early:\n{self.log.read_text()}")

    def finish(self):
        """Waits for the end. A child's peak starts at its parent's, so this process must stay small."""
        _, status, usage = os.wait4(self.process.pid, 0)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        if self.process.returncode != 0:
            raise SystemExit(
                f"{self.process.args[0]} gave {self.process.returncode}:\n{self.log.read_text()}"
            )
        return Usage(usage.ru_utime + usage.ru_stime, time.monotonic() - self.began, usage.ru_maxrss / 1024)


class Bench:
    def __init__(self, options, folder, broker):
        self.options = options
        self.folder = folder
        self.broker = broker
        self.admin = AdminClient({"bootstrap.servers": broker, "log_level": 0})

    def topics(self):
        return self.admin.list_topics(timeout=60).topics

    def create_topic(self, topic, partitions=1):
        self.admin.create_topics([NewTopic(topic, partitions)])[topic].result()
        wait_until(f"topic {topic}", lambda: topic in self.topics(), 0.02)

    def delete_topics(self, prefix):
        if doomed := [topic for topic in self.topics() if topic.startswith(prefix)]:
            for deletion in self.admin.delete_topics(doomed).values():
                deletion.result()
            wait_until("topics to be gone", lambda: self.topics().keys().isdisjoint(doomed), 0.02)

    def end_offsets(self, topic):
        partitions = self.admin.list_topics(topic, timeout=60).topics[topic].partitions
        answers = self.admin.list_offsets({TopicPartition(topic, n): OffsetSpec.latest() for n in partitions})
        return [answer.result().offset for answer in answers.values()]

    def end_offset(self, topic):
        return sum(self.end_offsets(topic))

    @contextmanager
    def new_name(self):
        """For a program that is to start with no state, and to leave no topic."""
        name = f"bench-{uuid.uuid4().hex[:8]}"
        try:
            yield name
        finally:
            self.delete_topics(name)

    @contextmanager
    def input_topic(self, topic):
        """Deletes it afterwards, unless it is to be kept."""
        try:
            yield
        finally:
            if not self.options.keep:
                self.delete_topics(topic)


@contextmanager
def open_bench(options):
    folder = Path(tempfile.mkdtemp(prefix="deltaq-bench."))
    with ExitStack() as cleanup:
        if options.keep:
            cleanup.callback(print, f"Kept {folder}")
        else:
            cleanup.callback(shutil.rmtree, folder)
        yield Bench(options, folder, options.broker or cleanup.enter_context(local_kafka(folder / "kafka")))


@contextmanager
def local_kafka(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    try:
        subprocess.run([ROOT / "deploy/kafka", "start", "--dir", folder, "--port", str(port)], check=True)
        yield f"127.0.0.1:{port}"
    finally:
        subprocess.run([ROOT / "deploy/kafka", "stop", "--dir", folder], check=True)


@contextmanager
def profiled(pid, path):
    """Records the process with perf, if there is a path to record to."""
    with ExitStack() as cleanup:
        if path:
            perf = subprocess.Popen(["perf", "record", "--quiet", "--output", path, "--pid", str(pid)])
            cleanup.enter_context(perf)
            cleanup.callback(perf.terminate)
        yield


def deltaq(config, *arguments):
    command = [BUILD / "deltaq", "-c", config, *arguments, "--json"]
    done = subprocess.run(command, check=False, capture_output=True, text=True, timeout=TIMEOUT_S)
    if done.returncode != 0:
        raise SystemExit(f"deltaq {arguments[0]} gave {done.returncode}:\n{done.stderr}")
    return json.loads(done.stdout)


def elsewhere(function, *arguments):
    """Calls it in another process, to keep this one small: see Measured.finish."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def wait_until(what, condition, pause_s=0.2):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"waited {TIMEOUT_S} s for {what}")
        time.sleep(pause_s)


def expect(what, found, wanted):
    if found != wanted:
        raise SystemExit(f"{what}: {found}, not {wanted}")


def spread(values, digits):
    """The median, with the lowest and the highest."""
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f}-{max(values):.{digits}f})"


def judge(what, figure, limit, *, at_least=False):
    """`figure` is a number, or a list of them whose median counts."""
    of_rounds = isinstance(figure, list)
    value = statistics.median(figure) if of_rounds else figure
    text = spread(figure, 2) if of_rounds else f"{figure:.2f}"
    met = value >= limit if at_least else value <= limit
    print(f"  {what}: {text}, at {'least' if at_least else 'most'} {limit}: {'met' if met else 'MISSED'}")
    return met

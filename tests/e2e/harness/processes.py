"""Running programs. Their output goes to files, so that none ever blocks on a pipe."""

import contextlib
import json
import os
import re
import signal
import subprocess

from .paths import BUILD
from .waiting import PATIENCE_S, wait_until

SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")


class Process:
    """One call of deltaq, started at once. `stem` is the path of its files, less the ending.

    tests/faults/faults.c explains `faults`; with None it is the program that users run.
    `options` are those of Popen.
    `through` is the start of a command that takes the program's path, and calls it.
    """

    def __init__(self, stem, arguments, *, faults=None, environment=None, through=(), **options):
        self._flags = stem.with_suffix(".flags")
        self._flags.mkdir()
        plan = {"DELTAQ_FAULTS": ",".join(faults or []), "DELTAQ_FAULT_FLAGS": str(self._flags)}
        program = "deltaq" if faults is None else "deltaq-faults"
        self._stdout, self._stderr = stem.with_suffix(".out"), stem.with_suffix(".log")
        self._call = " ".join([program, *map(str, arguments)])
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self._process = subprocess.Popen(
                [*through, BUILD / program, *map(str, arguments)],
                cwd=stem.parent,
                env=os.environ | plan | (environment or {}),
                **{"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr} | options,
            )

    def __str__(self):
        return f"$ {self._call}\n{self.log}"

    @property
    def output(self):
        return self._stdout.read_text()

    @property
    def json(self):
        return json.loads(self.output)

    @property
    def log(self):
        return self._stderr.read_text(errors="replace")

    @property
    def pid(self):
        return self._process.pid

    @property
    def running(self):
        return self._process.poll() is None

    def wait(self, seconds=PATIENCE_S):
        """The exit status; a signal's number, negated."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        assert not self.running, f"gave up waiting for the end of {self}"
        assert not SANITIZER_REPORT.search(self.log), str(self)
        return self._process.returncode

    def finish(self, status=0):
        assert self.wait() == status, f"{self}{self.output}"
        return self

    def wait_for_log(self, text):
        def logged():
            running = self.running
            found = text in self.log
            assert found or running, f"it ended without logging {text!r}:\n{self}"
            return found

        wait_until(logged, f"{text!r} in the log")

    def kill(self):
        self._process.kill()
        self._process.wait()

    def terminate(self):
        self._process.terminate()

    def wait_for_crash(self):
        self.finish(-signal.SIGKILL)

    def wait_for_stall(self, point):
        def stalled():
            assert self.running, f"it ended before {point}:\n{self}"
            return (self._flags / point).exists()

        wait_until(stalled, f"a stall at {point}")

    def release(self, point):
        (self._flags / point).unlink()


class Bridge(Process):
    """`deltaq serve`."""

    def __init__(self, stem, configuration, faults=None, clock_ahead_s=0):
        self.ended_by_test = False
        environment = {"DELTAQ_FAULT_CLOCK_SECONDS": str(clock_ahead_s)}
        super().__init__(stem, ["-c", configuration, "serve"], faults=faults, environment=environment)

    def wait(self):
        self.ended_by_test = True
        return super().wait()

    def stop(self):
        """SIGTERM must end it cleanly."""
        assert self.running, f"it ended by itself:\n{self}"
        self.terminate()
        self.finish()

    def crash(self):
        self.kill()
        self.wait_for_crash()

    def set_clock_back(self):
        """By half an hour."""
        (self._flags / "clock_back").touch()

    @property
    def has_committed_unsynced(self):
        return (self._flags / "unsynced_commit").exists()

    def fill_disk(self):
        (self._flags / "disk_full").touch()

    def free_disk(self):
        (self._flags / "disk_full").unlink()

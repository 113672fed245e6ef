"""Runs one test in a tree that the workshop made, and tells a failed assertion from any other end."""

import contextlib
import enum
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

SIMULATOR = "deltaq-sim"
TEST_S_MAX = 600
# How pytest begins, and cmocka ends, the report of an assertion. A crash or an exception has neither.
ASSERTION = re.compile(r"\A(AssertionError|assert )|error: Failure!")
VIOLATION = re.compile(r"violation: (.*?)\n(seed \d+) fails", re.DOTALL)


class End(enum.Enum):
    PASSED = "passes"
    ASSERTED = "fails"
    BROKEN = "neither passes nor fails an assertion"


@dataclass
class Outcome:
    end: End
    reason: str
    output: str = ""


def simulation(seeds):
    return f"{SIMULATOR} --seeds {seeds}"


def programs_of(test):
    file = test.partition("::")[0]
    if test.startswith(SIMULATOR):
        return [SIMULATOR]
    return (
        ["deltaq", "deltaq-faults"] if file.endswith(".py") else [file.removesuffix(".c").replace("/", "_")]
    )


def run_test(test, tree):
    with tempfile.TemporaryDirectory(dir=tree.parent) as scratch:
        try:
            return _run(test, tree, Path(scratch))
        except subprocess.TimeoutExpired:
            return Outcome(End.BROKEN, f"it took more than {TEST_S_MAX} s")


def _run(test, tree, scratch):
    file, _, name = test.partition("::")
    program, report = tree / "build" / programs_of(test)[0], scratch / "report.xml"
    if test.startswith(SIMULATOR):
        return _simulate([program, *test.split()[1:]], tree)
    if file.endswith(".py"):
        options = ["-q", "-p", "no:cacheprovider", f"--junit-xml={report}", f"--basetemp={scratch / 'tmp'}"]
        command = [sys.executable, "-m", "pytest", *options, f"tests/e2e/{test}"]
        call = _call(command, tree, DELTAQ_BUILD=tree / "build")
    else:
        call = _call([program], tree, CMOCKA_MESSAGE_OUTPUT="xml", CMOCKA_XML_FILE=report)
    return Outcome(*_read_report(report, name), call.stdout)


def _simulate(command, tree):
    """Only the checker's verdict counts, not a crash. A violation leaves the simulator's files behind."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as disks:
        call = _call(command, tree, TMPDIR=disks)
    if call.returncode == 0:
        return Outcome(End.PASSED, "")
    if found := VIOLATION.search(call.stdout):
        return Outcome(End.ASSERTED, f"{found[2]}: {' '.join(found[1].split())}", call.stdout)
    return Outcome(End.BROKEN, "", call.stdout)


def _call(command, tree, **variables):
    return subprocess.run(
        command,
        cwd=tree,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=TEST_S_MAX,
        check=False,
    )


def _read_report(report, name):
    """pytest and cmocka both write JUnit's XML. A test that fails and then cannot clean up is there twice."""
    cases = []
    with contextlib.suppress(OSError, ElementTree.ParseError):
        cases = [case for case in ElementTree.parse(report).iter("testcase") if case.get("name") == name]
    if not cases:
        return End.BROKEN, "it did not run"
    mishap = next((child for child in cases[0] if child.tag in ("failure", "error", "skipped")), None)
    if mishap is None:
        return End.PASSED, ""
    text = (mishap.get("message") or mishap.text or "").strip()
    asserted = mishap.tag == "failure" and ASSERTION.search(text)
    return End.ASSERTED if asserted else End.BROKEN, " ".join(text.split())

"""The simulator's contract with Kafka, on a real broker. ctest runs the same tests on the fake."""

import re
import subprocess

from harness import Broker
from harness.paths import BUILD, ROOT

# The shared broker cannot be so prompt: it would expire the postings that other tests give old timestamps.
PROMPT = {
    "log.initial.task.delay.ms": 0,
    "log.retention.check.interval.ms": 500,
    "log.cleaner.backoff.ms": 200,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
}


def test_real_kafka_keeps_the_contract_that_the_fake_is_held_to(tmp_path):
    with Broker(tmp_path / "kafka", settings=PROMPT) as broker:
        command = [BUILD / "contract-real", broker.address, "contract"]
        run = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600, check=False
        )
    assert run.returncode == 0, run.stdout
    written = re.findall(
        r"^TEST\((\w+)\)", (ROOT / "tests/sim/contract/contract.c").read_text(), re.MULTILINE
    )
    assert re.findall(r"OK \] (\w+)", run.stdout) == written

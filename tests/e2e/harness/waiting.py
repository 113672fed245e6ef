import os
import time

# Only a failing test waits this long, so it is generous enough for the sanitizers on a busy machine.
PATIENCE_S = int(os.environ.get("DELTAQ_TEST_PATIENCE", "60"))


def wait_until(condition, what):
    """Polls `condition` until its result is true, and returns that."""
    deadline = time.monotonic() + PATIENCE_S
    pause_s = 0.02
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.5, 0.25)
    return result


def assert_stays(condition, seconds, what):
    """For what must not happen, and for a time that must pass."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert condition(), f"no longer true: {what}"
        time.sleep(0.2)

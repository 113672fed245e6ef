"""Faults between deltaq and the brokers. Each says if it took effect."""

import contextlib
import time

from harness.proxy import (
    END_TXN,
    INVALID_PRODUCER_EPOCH,
    PRODUCE,
    PRODUCER_FENCED,
    deliver_end_txn,
    is_request,
)

from .destination import NAME as DESTINATION
from .stage import APPLICATIONS, TRANSACTION_TIMEOUT_S

INVALID_TXN_STATE = 48
CONCURRENT_TRANSACTIONS = 51
# The answers of a broker that is the transaction's coordinator.
JUDGED = (0, INVALID_PRODUCER_EPOCH, INVALID_TXN_STATE, CONCURRENT_TRANSACTIONS, PRODUCER_FENCED)


def connections_cut(stage, random):
    """All those of one node, or of a command, while it writes."""
    name, cut = random.choice(list(stage.proxies)), []

    def act(request, _):
        cut.append(stage.proxies[name].cut())
        return request

    return stage.ambush(lambda request: is_request(request, PRODUCE), act, [name]) and cut[0] > 0


def end_txn_delayed(stage, random):
    """A quarter of the time for longer than the transaction may last."""
    seconds = TRANSACTION_TIMEOUT_S + 2 if random.random() < 0.25 else random.uniform(0.5, 2)

    def act(request, _):
        time.sleep(seconds)
        return request

    return stage.ambush(_commit_of_anyone(random), act)


def end_txn_unanswered(stage, random):
    """The transaction commits, and its producer does not hear of it."""
    codes = []
    stage.ambush(_commit_of_anyone(random), lambda request, to: codes.append(_deliver(to, request)))
    return codes == [0]


def end_txn_after_retry(stage, random):
    """KAFKA-17754. It arrives at the worst moment: between a later batch's packages and its checkpoint."""
    lane, held, codes = _lane(random), [], []
    # Since this proxy cuts the connection, the client can get on only by a retry, or by a new producer.
    if not stage.ambush(
        lambda r: is_request(r, END_TXN, lane), lambda request, to: held.extend([to, request])
    ):
        return False
    steps = [(END_TXN, lane), (PRODUCE, lane, ".delta."), (PRODUCE, lane, ".state.")]

    def is_last_step(request):
        if steps and is_request(request, *steps[0]):
            steps.pop(0)
        return not steps

    def act(request, _):
        codes.append(_deliver(*held))
        return request

    return stage.ambush(is_last_step, act) and codes[0] in JUDGED


def request_kill(stage, random):
    """SIGKILL of a destination's command as it commits. Half of the time the commit still arrives."""
    arrives, hit = random.random() < 0.5, []

    def act(request, _):
        command = stage.installation.command
        hit.append(command.running)
        stage.installation.kill(command)
        return request if arrives else None

    return (
        stage.ambush(lambda request: is_request(request, END_TXN, DESTINATION), act, ["commands"]) and hit[0]
    )


def _lane(random):
    application = random.choice(APPLICATIONS)
    return f".lane.{application.name}.{random.randrange(application.lanes)}"


def _commit_of_anyone(random):
    producer = random.choices([DESTINATION, _lane(random), ".lane."], [1, 3, 6])[0]
    return lambda request: is_request(request, END_TXN, producer)


def _deliver(broker, request):
    """The error code, or None if the broker is away."""
    with contextlib.suppress(OSError):
        return deliver_end_txn(broker, request)
    return None

"""Faults of a node and of its store. Each gets a node that runs, leaves it so, and says if it took effect."""

import os
import re
import shutil
import signal
import time

from harness.proxy import ADD_PARTITIONS_TO_TXN, END_TXN, PRODUCE, is_request, let_pass

from .stage import OCCASION_S, frozen

DAMAGED = "cannot be read"
READY = "is ready"
INCONSISTENT = 4
MOMENTS = [(ADD_PARTITIONS_TO_TXN,), (PRODUCE, ".delta."), (PRODUCE, ".state."), (END_TXN,)]


def node_kill(stage, node, random):
    """In a transaction, whose last request may still arrive. Often another node must take the lane over."""
    lane = _kill_in_transaction(stage, node, random)
    if lane and random.random() < 0.4:
        _await_takeover(stage, node, lane)
    node.start()
    return lane is not None


def node_freeze(stage, node, random):
    """In a transaction, until another node has taken the lane over. It wakes up as a zombie."""
    lane = _await_moment(stage, node, random, lambda: os.kill(node.process.pid, signal.SIGSTOP))
    if lane is None:
        return False
    with frozen(node.process.pid) as stands_still:
        _await_takeover(stage, node, lane)
    return stands_still


def node_restart(stage, node, random):
    """By SIGTERM, which must end it cleanly."""
    if not _await_moment(stage, node, random, lambda: None):
        return False
    node.stop()
    node.start()
    return True


def disk_full(stage, node, random):
    """Until the node has said so, and a little longer."""
    if not _await_moment(stage, node, random, lambda: None):
        return False
    disk, said = stage.disks[node.name], len(node.process.log)
    with frozen(node.process.pid):
        disk.fill()
    signs = "No space left", "disk is nearly full"
    noticed = stage.load.within(OCCASION_S, lambda: any(sign in node.process.log[said:] for sign in signs))
    time.sleep(random.uniform(0, 3))
    disk.free()
    return noticed


def store_lost(stage, node, random):
    hit = _kill_in_transaction(stage, node, random) is not None
    if hit:
        shutil.rmtree(node.store)
    node.start()
    return hit


def store_damaged(stage, node, random):
    """It counts if the node says so. Then the store is moved away, as the node advises."""
    if not _kill_in_transaction(stage, node, random):
        node.start()
        return False
    pattern = random.choice(["CURRENT", "MANIFEST-*", "*.sst", "*.log"])
    for path in node.store.glob(pattern):
        _scramble(path, random)
    node.start()
    # What RocksDB drops from its log, or never reads, must do no harm either.
    progress = stage.load.progress()
    stage.load.wait(
        lambda: (
            DAMAGED in (log := node.process.log) or not node.process.running or (READY in log and progress())
        ),
        "a node with a damaged store to say so, or to work",
    )
    node.process.terminate()
    node.expect_end(0, INCONSISTENT)
    noticed = DAMAGED in node.process.log
    shutil.rmtree(node.store.rename(node.store.with_name("damaged")))
    node.start()
    return noticed


def _scramble(path, random):
    content = bytearray(path.read_bytes())
    for _ in range(1 + len(content) // 2000 if content else 0):
        content[random.randrange(len(content))] ^= random.randrange(1, 256)
    path.write_bytes(content)


def _kill_in_transaction(stage, node, random):
    lane = _await_moment(stage, node, random, node.kill)
    if lane is None:
        node.kill()
    return lane


def _await_moment(stage, node, random, act):
    """Acts while the proxy holds a request of one of the node's lanes. Gives that lane's id, or None."""
    moment, lanes = random.choice(MOMENTS), []

    def act_and_pass(request, _):
        lanes.append(re.search(rb"\.lane\.[a-z]+\.\d", request)[0].decode())
        act()
        return request

    stage.ambush(lambda request: is_request(request, *moment, ".lane."), act_and_pass, [node.name])
    return lanes[0] if lanes else None


def _await_takeover(stage, node, lane):
    others = stage.nodes.keys() - {node.name}

    def taken_over():
        stage.revive_nodes()
        return stage.ambush(lambda request: is_request(request, PRODUCE, lane, ".delta."), let_pass, others)

    stage.load.wait(taken_over, f"another node to publish for {lane}")

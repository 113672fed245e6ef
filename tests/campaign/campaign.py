"""Rounds of faults that overlap. After each round, every lane must publish again."""

import contextlib
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import UTC, datetime

from . import broker_faults, network_faults, node_faults
from .checker import Violation
from .load import Stuck
from .stage import CHORE_PAUSE_S, Stage

# Kafka notices faults sooner than by default, and moves no leader by itself, and writes nothing while idle.
BROKER_SETTINGS = {
    "broker.session.timeout.ms": 3000,
    "replica.lag.time.max.ms": 5000,
    "replica.fetch.backoff.ms": 200,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
    "auto.leader.rebalance.enable": "false",
    "metadata.max.idle.interval.ms": 0,
}

# In each 100 faults. The faults of a track follow one another, and the tracks run side by side, so the slow
# kinds are the rare ones.
TRACKS = {
    "nodes": {node_faults.node_kill: 6, node_faults.node_freeze: 3, node_faults.node_restart: 2},
    "stores": {node_faults.disk_full: 4, node_faults.store_lost: 3, node_faults.store_damaged: 2},
    "brokers": {
        broker_faults.broker_kill: 1,
        broker_faults.broker_freeze: 2,
        broker_faults.outage: 2,
        broker_faults.leader_change: 19,
    },
    "commits": {
        network_faults.end_txn_delayed: 14,
        network_faults.end_txn_unanswered: 14,
        network_faults.end_txn_after_retry: 4,
    },
    "clients": {network_faults.connections_cut: 20, network_faults.request_kill: 4},
}
WEIGHTS = {kind: weight for track in TRACKS.values() for kind, weight in track.items()}
ROUND_FAULTS = 40, 80
# The run ends if so many of one kind in a row have no effect.
MISSES_MAX = 10


def deal(count, weights, dice):
    """Every kind comes once before any comes again, and each 100 have the weights."""
    kinds = []
    while len(kinds) < count:
        again = [kind for kind, weight in weights.items() for _ in range(weight - 1)]
        kinds += dice.sample(list(weights), len(weights)) + dice.sample(again, len(again))
    return dice.sample(kinds[:count], count)


class Campaign:
    def __init__(self, stage, seed, log, minutes):
        self.effective = Counter()
        self._stage = stage
        self._dice = random.Random(seed)
        self._log = log
        self._misses_in_a_row = Counter()
        self._deadline = time.monotonic() + minutes * 60

    def run(self, count):
        weights = dict(WEIGHTS)
        if not all(disk.mounted for disk in self._stage.disks.values()):
            print("no disk_full: this user cannot mount a tmpfs")
            del weights[node_faults.disk_full]
        due = deal(count, weights, self._dice)
        while due and not self._is_over():
            size = self._dice.randint(*ROUND_FAULTS)
            due = self._round(due[:size]) + due[size:]
            self._stage.load.wait_for_progress(self._stage.revive_nodes)
            print(f"{self.effective.total()} of {count} faults")
            for kind, misses in self._misses_in_a_row.items():
                if misses >= MISSES_MAX:
                    raise Stuck(f"{kind.__name__} has no effect")

    def _is_over(self):
        return time.monotonic() >= self._deadline

    def _round(self, kinds):
        """Gives those that had no effect."""
        with ThreadPoolExecutor(len(TRACKS)) as pool:
            tracks = [
                pool.submit(self._track, name, [k for k in kinds if k in track], self._dice.getrandbits(64))
                for name, track in TRACKS.items()
            ]
            try:
                return [kind for track in as_completed(tracks) for kind in track.result()]
            except BaseException:
                self._deadline = 0
                raise

    def _track(self, name, kinds, seed):
        dice, missed = random.Random(seed), []
        for kind in kinds:
            if self._is_over():
                break
            time.sleep(dice.uniform(0, 1))
            began, on_node = time.monotonic(), name in ("nodes", "stores")
            with self._stage.claim_node(dice) if on_node else contextlib.nullcontext() as node:
                self._note(kind, node, "begins")
                took_effect = kind(self._stage, *[node] * on_node, random.Random(dice.getrandbits(64)))
            self._note(
                kind, node, f"{'ends' if took_effect else 'missed'} after {time.monotonic() - began:.1f} s"
            )
            self.effective[kind] += bool(took_effect)
            self._misses_in_a_row[kind] = 0 if took_effect else self._misses_in_a_row[kind] + 1
            missed += [] if took_effect else [kind]
        return missed

    def _note(self, kind, node, text):
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        self._log.write(f"{now} {kind.__name__} {f'of {node.name} ' if node else ''}{text}\n")


def campaign(broker, folder, seed, count, minutes):
    """Gives the figures and the violations. `broker` has three nodes, and BROKER_SETTINGS.

    No fault begins after `minutes`, so there may be fewer than `count`.
    """
    with contextlib.ExitStack() as stack:
        stage = Stage(stack, broker, folder, seed)
        log = stack.enter_context((folder / "faults.log").open("w", buffering=1))
        faults = Campaign(stage, seed, log, minutes)
        try:
            stage.load.start(CHORE_PAUSE_S)
            faults.run(count)
            stage.load.drain()
            for node in stage.nodes.values():
                node.stop()
            violations = stage.load.violations()
        except Stuck as stuck:
            violations = [Violation("stuck", str(stuck))]
    counts = {kind.__name__: faults.effective[kind] for kind in WEIGHTS}
    figures = counts | {"faults": faults.effective.total(), **stage.load.figures()}
    return figures, [*stage.installation.violations, *violations]

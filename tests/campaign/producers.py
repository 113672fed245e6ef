"""Posts every application's changes in transactions, aborts some, and records what Kafka acknowledged."""

import contextlib
import random
import time

from confluent_kafka import KafkaException, Producer

from .history import Outcome, Transaction
from .source import Source

PAUSE_S = 1
TIMEOUT_S = 30
ABORTED_SHARE = 0.1


class Producers:
    def __init__(self, address, bridge, histories, seed, catch_up_s):
        """A transaction posts for the time since the last one, but for no more than `catch_up_s`."""
        self._address = address
        self._bridge = bridge
        self._histories = histories
        self._sources = {application: Source(application, seed) for application in histories}
        self._random = random.Random(seed)
        self._producer = None
        self._catch_up_s = catch_up_s
        self._posted_at = time.monotonic()

    def step(self):
        before, self._posted_at = self._posted_at, time.monotonic()
        seconds = min(self._posted_at - before, self._catch_up_s)
        self._transact(seconds, abort=self._random.random() < ABORTED_SHARE)

    def finish(self):
        """Sends the confirmations that are due. True once no earlier transaction can be open."""
        return self._transact(0, abort=False) is Outcome.COMMITTED

    def _transact(self, seconds, abort):
        postings, outcome = {application: [] for application in self._sources}, Outcome.ABORTED
        producer, self._producer = self._producer, None
        # After any error the producer is given up, and its successor fences it.
        with contextlib.suppress(KafkaException):
            producer = self._connect() if producer is None else producer
            producer.begin_transaction()
            for application, posted in postings.items():
                self._post(producer, application, round(application.per_second * seconds), posted)
            if abort:
                producer.flush(TIMEOUT_S)
                producer.abort_transaction(TIMEOUT_S)
            else:
                outcome = Outcome.UNKNOWN
                producer.commit_transaction(TIMEOUT_S)
                outcome = Outcome.COMMITTED
            self._producer = producer
        for application, source in self._sources.items():
            source.end(outcome)
            self._histories[application].transactions.append(Transaction(outcome, postings[application]))
        return outcome

    def _post(self, producer, application, count, posted):
        source = self._sources[application]
        messages = list(source.late_confirmations())
        for _ in range(count):
            posting, its_messages = source.post(time.time_ns() // 10**6)
            posted.append(posting)
            messages += its_messages
        for part, partition, key, value, at_ms in messages:
            producer.produce(application.topic(self._bridge, part), value, key, partition, timestamp=at_ms)

    def _connect(self):
        producer = Producer(
            {
                "bootstrap.servers": self._address,
                "transactional.id": f"{self._bridge}.source",
                "transaction.timeout.ms": TIMEOUT_S * 1000,
                "topic.metadata.refresh.interval.ms": 1000,
                "reconnect.backoff.max.ms": 500,
                "linger.ms": 100,
                "log_level": 0,
            }
        )
        producer.init_transactions(TIMEOUT_S)
        return producer

"""Follows the delta topics and the events as a plain consumer, ahead of any trimming."""

import io
import json

import fastavro
from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from .application import TABLES
from .history import Run, package_of


class Tap:
    def __init__(self, address, bridge, histories):
        self._histories = histories
        self._events = f"{bridge}.events"
        self._deltas = {f"{bridge}.delta.{a.datasource(t)}": (a, t) for a in histories for t in TABLES}
        self._newest_ms = {(a, lane): 0 for a in histories for lane in range(a.lanes)}
        places = [(topic, lane) for topic, (a, _) in self._deltas.items() for lane in range(a.lanes)]
        self._positions = dict.fromkeys([*places, (self._events, 0)], 0)
        self._consumer = Consumer(
            {
                "bootstrap.servers": address,
                "group.id": "unused",
                "enable.auto.commit": False,
                "isolation.level": "read_committed",
                "auto.offset.reset": "error",
                "enable.partition.eof": True,
                "check.crcs": True,
                "topic.metadata.refresh.interval.ms": 1000,
                "reconnect.backoff.max.ms": 500,
                "fetch.error.backoff.ms": 100,
                "log_level": 0,
            }
        )
        self._consumer.assign([TopicPartition(*place, 0) for place in self._positions])

    @property
    def topics(self):
        return [*self._deltas, self._events]

    def close(self):
        self._consumer.close()

    def step(self):
        for message in self._consumer.consume(1000, 0.1):
            if error := message.error():
                if error.code() != KafkaError._PARTITION_EOF:
                    raise KafkaException(error)
            elif message.topic() == self._events:
                self._note_event(json.loads(message.value()))
            else:
                self._note_package(message)
            self._positions[message.topic(), message.partition()] = message.offset() + (0 if error else 1)

    def lanes_behind(self, time_ms):
        """Those that have published nothing that was posted since then."""
        return [f"{a.name} lane {lane}" for (a, lane), newest in self._newest_ms.items() if newest < time_ms]

    def has_read(self, topic, ends):
        return all(self._positions[topic, partition] >= end for partition, end in ends.items())

    def _note_event(self, event):
        for application, history in self._histories.items():
            if event["event"] in ("run_ended", "run_failed") and event["application"] == application.name:
                history.runs.append(Run(event["run"], event["postings"]))

    def _note_package(self, message):
        application, table = self._deltas[message.topic()]
        rows = fastavro.reader(io.BytesIO(message.value()))
        package = package_of(message.offset(), dict(message.headers()), rows)
        self._histories[application].packages[table][message.partition()].append(package)
        lane = application, message.partition()
        self._newest_ms[lane] = max(self._newest_ms[lane], *(part.posting[1] for part in package.parts))

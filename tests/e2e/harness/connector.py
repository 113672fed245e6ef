"""Debezium's PostgreSQL connector, in a standalone Kafka Connect worker with the stock JSON converter."""

import json
import subprocess
import uuid

from .broker import free_port
from .java import java
from .waiting import wait_until


class Connector:
    """Captures every table of the database. The broker creates no topic, so `create_topic` must.

    Leaving it kills the worker and prints its log, which pytest shows if the test failed.
    """

    def __init__(self, kafka, database, folder):
        self._kafka, self._database, self._folder = kafka, database, folder
        self._prefix = f"c{uuid.uuid4().hex[:10]}"
        self._worker = None
        self._log = folder / "connect.log"
        self.transaction_topic = f"{self._prefix}.transaction"

    def __enter__(self):
        self._kafka.create_topic(self.transaction_topic)
        self._log.touch()
        return self

    def __exit__(self, *_):
        if self._worker:
            self.kill()
        print(self._log.read_text(errors="replace"))

    def topic(self, table):
        return f"{self._prefix}.public.{table}"

    def create_topic(self, table, partitions=1):
        self._kafka.create_topic(self.topic(table), partitions)

    def events(self, table):
        messages = self._kafka.read(self.topic(table))
        return [json.loads(message.value)["payload"] for message in messages if message.value]

    def start(self, *, saving):
        """Does not wait. A restart sends again whatever came after the position that was last saved."""
        worker = {
            "bootstrap.servers": self._kafka.address,
            "listeners": f"http://127.0.0.1:{free_port()}",
            "plugin.discovery": "service_load",
            "key.converter": "org.apache.kafka.connect.json.JsonConverter",
            "value.converter": "org.apache.kafka.connect.json.JsonConverter",
            "value.converter.replace.null.with.default": "false",
            "offset.storage.file.filename": "offsets",
            "offset.flush.interval.ms": 200 if saving else 3_600_000,
        }
        connector = {
            "name": self._prefix,
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "plugin.name": "pgoutput",
            "database.hostname": "127.0.0.1",
            "database.port": self._database.environment["PGPORT"],
            "database.user": self._database.environment["PGUSER"],
            "database.dbname": self._database.environment["PGDATABASE"],
            "topic.prefix": self._prefix,
            "provide.transaction.metadata": "true",
            "skipped.operations": "none",
            "slot.retry.delay.ms": 200,
            "poll.interval.ms": 20,
            # The position moves on between batches, so with small ones it does so within a transaction.
            "max.batch.size": 8,
        }
        files = {"worker.properties": worker, "connector.properties": connector}
        for name, settings in files.items():
            (self._folder / name).write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        command = java("org.apache.kafka.connect.cli.ConnectStandalone", *files)
        with self._log.open("ab") as log:
            self._worker = subprocess.Popen(
                command, cwd=self._folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def kill(self):
        self._worker.kill()
        self._worker.wait()

    def wait_until(self, condition, what):
        def met():
            assert self._worker.poll() is None, f"the worker ended before {what}"
            return condition()

        return wait_until(met, what)

    def wait_for_missing_topic(self, table):
        """The worker stands still at the first event of a table that has no topic."""
        self.wait_until(lambda: self.topic(table).encode() in self._log.read_bytes(), f"{table}'s event")

    def wait_for_position_in(self, transaction):
        offsets = self._folder / "offsets"
        saved = f'"transaction_id":"{transaction}"'.encode()
        self.wait_until(lambda: offsets.exists() and saved in offsets.read_bytes(), "a saved position")

"""The tests' own Kafka client."""

import contextlib
import time
from dataclasses import dataclass, field

from confluent_kafka import (
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
    OffsetSpec,
)

from .waiting import PATIENCE_S, wait_until


@dataclass
class Message:
    key: bytes | None
    value: bytes | None
    headers: list = field(default_factory=list)
    partition: int = -1  # by key
    offset: int = -1
    timestamp_ms: int = 0  # now

    def header(self, name):
        """The text of the header, which must not be repeated; None if it is absent."""
        values = [value.decode() for key, value in self.headers if key == name]
        assert len(values) <= 1, f"{name} is repeated"
        return values[0] if values else None


class Kafka:
    """Producers and consumers are made for each use, so none remembers a topic as it once was."""

    def __init__(self, address):
        self.address = address
        self._common = {"bootstrap.servers": address, "log_level": 2, "retry.backoff.ms": 20}
        self._admin = AdminClient(self._common)

    def topics(self):
        return set(self._admin.list_topics(timeout=PATIENCE_S).topics)

    def partitions(self, topic):
        """Empty if there is no such topic."""
        return range(len(self._admin.list_topics(topic, timeout=PATIENCE_S).topics[topic].partitions))

    def settings(self, topic):
        (future,) = self._admin.describe_configs([ConfigResource("topic", topic)]).values()
        return {name: entry.value for name, entry in future.result().items()}

    def alter(self, topic, settings):
        texts = {name: str(value) for name, value in settings.items()}
        entries = [
            ConfigEntry(*entry, incremental_operation=AlterConfigOpType.SET) for entry in texts.items()
        ]
        resource = ConfigResource("topic", topic, incremental_configs=entries)
        self._admin.incremental_alter_configs([resource])[resource].result()
        wait_until(lambda: texts.items() <= self.settings(topic).items(), f"the new settings of {topic}")

    def brokers(self):
        return len(self._admin.list_topics(timeout=PATIENCE_S).brokers)

    def replicas(self, topic):
        return len(self._admin.list_topics(topic, timeout=PATIENCE_S).topics[topic].partitions[0].replicas)

    def create_topic(self, topic, partitions=1, settings=None, replicas=-1):
        self._admin.create_topics([NewTopic(topic, partitions, replicas, config=settings or {})])[
            topic
        ].result()
        self._wait_for_leaders(topic, partitions)

    def grow_topic(self, topic, partitions):
        self._admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
        self._wait_for_leaders(topic, partitions)

    def delete_topic(self, topic):
        self._admin.delete_topics([topic])[topic].result()
        wait_until(lambda: not self.partitions(topic), f"{topic} to go")

    def delete_topics_of(self, prefix):
        doomed = [topic for topic in self.topics() if topic.startswith(prefix)]
        for future in self._admin.delete_topics(doomed).values() if doomed else ():
            future.result()

    def expire(self, topic, ends=None):
        """Deletes all that the topic holds, or all before `ends`, as its retention would."""
        places = [TopicPartition(topic, *place) for place in (ends or self.ends(topic)).items()]

        def deleted():
            failures = [f.exception() for f in self._admin.delete_records(places).values() if f.exception()]
            # A log follows a change of its cleanup.policy a moment after the topic's settings show it.
            assert all(failure.args[0].code() == KafkaError.POLICY_VIOLATION for failure in failures), (
                failures
            )
            return not failures

        wait_until(deleted, f"the deletion from {topic}")

    def ends(self, topic):
        """The high watermark of each partition."""
        wanted = {
            TopicPartition(topic, partition): OffsetSpec.latest() for partition in self.partitions(topic)
        }
        futures = self._admin.list_offsets(wanted, isolation_level=IsolationLevel.READ_UNCOMMITTED)
        return {place.partition: future.result().offset for place, future in futures.items()}

    def group_offsets(self, group, topic):
        places = [TopicPartition(topic, partition) for partition in self.partitions(topic)]
        with self._consumer({"group.id": group}) as consumer:
            return {place.partition: place.offset for place in consumer.committed(places, PATIENCE_S)}

    def commit_offsets(self, group, topic, offsets):
        """`offsets` are by partition."""
        with self._consumer({"group.id": group}) as consumer:
            places = [TopicPartition(topic, *place) for place in offsets.items()]
            consumer.commit(offsets=places, asynchronous=False)

    def delete_group(self, group):
        """With its offsets, as their expiry would."""
        self._admin.delete_consumer_groups([group])[group].result()

    @contextlib.contextmanager
    def member(self, group, topic):
        """A running consumer of the group."""
        with self._consumer({"group.id": group}) as consumer:
            consumer.subscribe([topic])
            wait_until(lambda: consumer.poll(0.1) and consumer.assignment(), f"a member of {group}")
            yield

    def group_members(self, group):
        return {
            member.member_id
            for member in self._admin.describe_consumer_groups([group])[group].result().members
        }

    def produce(self, topic, messages, properties=None):
        """Sets each message's partition and offset."""
        _send(self._producer({"max.in.flight": 1} | (properties or {})), topic, messages)

    def flood(self, topic, pairs):
        """Produces many keys and values, and keeps none of them."""
        producer = self._producer({"enable.idempotence": True, "queue.buffering.max.messages": 0})
        for key, value in pairs:
            producer.produce(topic, value, key)
        assert producer.flush(PATIENCE_S) == 0

    def transaction(self, transactional_id):
        """Fences every earlier producer with this id."""
        return Transaction(self._producer({"transactional.id": transactional_id}))

    def read(self, topic, *, settled=True, isolation="read_committed"):
        """All of the topic, by partition and offset.

        The broker acknowledges a commit before readers see it, so this waits for the transactions that are
        open at the call. With `settled=False` it stops at the first of them.
        """
        ends = self.ends(topic) if settled else dict.fromkeys(self.partitions(topic), 0)
        messages = []
        deadline = time.monotonic() + PATIENCE_S
        with self._consumer({"isolation.level": isolation}) as consumer:
            consumer.assign([TopicPartition(topic, partition, 0) for partition in ends])
            while ends:
                assert time.monotonic() < deadline, f"a transaction stays open on {topic}"
                if (got := consumer.poll(1)) is None:
                    continue
                if not got.error():
                    place = got.partition(), got.offset(), got.timestamp()[1]
                    messages.append(Message(got.key(), got.value(), got.headers() or [], *place))
                elif got.error().code() != KafkaError._PARTITION_EOF:
                    raise KafkaException(got.error())
                elif got.offset() >= ends.get(got.partition(), 0):
                    ends.pop(got.partition(), None)
        return sorted(messages, key=lambda message: (message.partition, message.offset))

    def _producer(self, properties):
        defaults = {"partitioner": "murmur2_random", "message.max.bytes": 64 << 20}
        return Producer(self._common | defaults | properties)

    def _consumer(self, properties):
        defaults = {
            "group.id": "tests",
            "enable.auto.commit": False,
            "auto.offset.reset": "earliest",
            "enable.partition.eof": True,
            "fetch.wait.max.ms": 10,
            "fetch.error.backoff.ms": 20,
            "check.crcs": True,
        }
        return contextlib.closing(Consumer(self._common | defaults | properties))

    def _wait_for_leaders(self, topic, partitions):
        def ready():
            with contextlib.suppress(KafkaException):
                return len(self.partitions(topic)) == partitions and self.ends(topic)
            return False

        wait_until(ready, f"{topic} to have {partitions} partitions")


class Transaction:
    """One transaction of a producer other than the bridge."""

    def __init__(self, producer):
        self._producer = producer
        producer.init_transactions(PATIENCE_S)
        producer.begin_transaction()

    def produce(self, topic, messages):
        _send(self._producer, topic, messages)

    def commit(self):
        self._producer.commit_transaction(PATIENCE_S)

    def abort(self):
        self._producer.abort_transaction(PATIENCE_S)


def _send(producer, topic, messages):
    def report_to(message):
        def report(error, sent):
            if error:
                raise KafkaException(error)
            message.partition, message.offset = sent.partition(), sent.offset()

        return report

    # Otherwise the first message waits for the client's next scan of unknown topics.
    producer.list_topics(topic, timeout=PATIENCE_S)
    for message in messages:
        producer.produce(
            topic,
            key=message.key,
            value=message.value,
            headers=message.headers,
            partition=message.partition,
            timestamp=message.timestamp_ms,
            on_delivery=report_to(message),
        )
    assert producer.flush(PATIENCE_S) == 0

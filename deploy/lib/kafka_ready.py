"""kafka_ready.py ADDRESS NODES [TOPIC[:PARTITIONS]]...

Waits until all nodes are up, and transactions and groups work. Then creates the topics that are missing.
"""

import sys
import time

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

TIMEOUT_S = 300
NAME = "local-kafka-ready"


def probe(address: str, nodes: int) -> bool:
    # Each attempt has new clients, because a client that was turned away backs off for long.
    common: dict[str, str | int] = {"bootstrap.servers": address, "log_level": 0, "retry.backoff.ms": 20}
    if len(Producer(common).list_topics(timeout=0.3).brokers) < nodes:
        return False
    consumer = Consumer({**common, "group.id": NAME})
    try:
        Producer({**common, "transactional.id": NAME}).init_transactions(5)
        consumer.committed([TopicPartition(NAME, 0)], timeout=5)
    finally:
        consumer.close()
    return True


def wait(address: str, nodes: int) -> None:
    deadline = time.monotonic() + TIMEOUT_S
    problem = "some nodes have not joined"
    while time.monotonic() < deadline:
        try:
            if probe(address, nodes):
                return
        except KafkaException as error:
            problem = error.args[0].str()
        time.sleep(0.05)
    sys.exit(f"not ready after {TIMEOUT_S} s: {problem}")


def create(address: str, topic: str) -> None:
    name, _, partitions = topic.partition(":")
    admin = AdminClient({"bootstrap.servers": address, "log_level": 0})
    try:
        admin.create_topics([NewTopic(name, int(partitions or 1))])[name].result()
    except KafkaException as error:
        if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
            sys.exit(f"cannot create the topic {name}: {error.args[0].str()}")


def main(address: str, nodes: str, *topics: str) -> None:
    wait(address, int(nodes))
    for topic in topics:
        create(address, topic)


if __name__ == "__main__":
    main(*sys.argv[1:])

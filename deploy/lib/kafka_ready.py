"""kafka_ready.py ADDRESS NODES: returns when all nodes are up, and transactions and groups work."""

import sys
import time

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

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


def main(address: str, nodes: int) -> None:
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


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))

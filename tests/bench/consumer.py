"""What one would write in place of `deltaq request --out`: a delta topic's rows, as JSON Lines.

usage: consumer.py BROKER TOPIC REQUEST LUWS PATH
"""

import io
import json
import os
import sys
from datetime import datetime

import fastavro
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, TopicPartition


def as_text(value):
    """For decimals, dates and timestamps. Kafka's are whole milliseconds in UTC."""
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds" if value.microsecond else "seconds")[:-6] + "Z"
    return str(value)


def packages(broker, topic, luws):
    settings = {"bootstrap.servers": broker, "group.id": topic, "isolation.level": "read_committed"}
    # With the default, a full queue stops fetching for a second, in which it could run empty.
    consumer = Consumer(settings | {"enable.auto.commit": False, "fetch.queue.backoff.ms": 10})
    consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
    while luws > 0:
        message = consumer.poll(60)
        if message is None or message.error():
            raise KafkaException(message.error() if message else "no package for a minute")
        headers = dict(message.headers())
        yield int(headers["deltaq.luw"]), message.value()
        luws -= "deltaq.rows" in headers
    consumer.close()


def main(broker, topic, request, luws, path):
    encode = json.JSONEncoder(separators=(",", ":"), default=as_text, check_circular=False).encode
    current, number = 0, 0
    with open(path, "w", buffering=1 << 20) as file:
        for luw, package in packages(broker, topic, int(luws)):
            if luw != current:
                current, number = luw, 0
            for row in fastavro.reader(io.BytesIO(package)):
                number += 1
                row["_request"], row["_lane"], row["_luw"], row["_row"] = request, 0, luw, number
                file.write(encode(row) + "\n")
        file.flush()
        os.fsync(file.fileno())


if __name__ == "__main__":
    main(*sys.argv[1:])

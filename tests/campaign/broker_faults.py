"""Faults of Kafka. Each leaves all three brokers running, and says if it took effect."""

import contextlib
import signal
import struct
import time

from confluent_kafka import ElectionType, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient
from harness.proxy import PRODUCE, exchange, is_request

from .stage import OCCASION_S, TRANSACTION_TIMEOUT_S, frozen

BROKERS = range(3)
COORDINATORS = [("__transaction_state", 0), ("__consumer_offsets", 0)]
ALTER_PARTITION_REASSIGNMENTS = 45


def broker_kill(stage, random):
    """It stays away until others lead its partitions."""
    victim = _leader_among_whole_cluster(stage, random)
    stage.broker.stop_node(victim, signal.SIGKILL)
    replaced = _loses_leadership(stage, victim)
    stage.broker.start()
    return replaced


def broker_freeze(stage, random):
    """It wakes up when others lead its partitions, and still takes itself for their leader."""
    victim = _leader_among_whole_cluster(stage, random)
    with frozen(stage.broker.pid(victim)) as stands_still:
        return _loses_leadership(stage, victim) and stands_still


def outage(stage, random):
    """All brokers stand still, from within a batch until after its transaction has timed out."""
    effect = []

    def act(request, _):
        with frozen(*map(stage.broker.pid, BROKERS)) as stand_still:
            time.sleep(TRANSACTION_TIMEOUT_S + random.uniform(1, 3))
        effect.append(stand_still)
        return request

    return stage.ambush(lambda request: is_request(request, PRODUCE, ".lane.", ".delta."), act) and effect[0]


def leader_change(stage, random):
    """Of some of the bridge's partitions and the producers', and often of a coordinator."""
    admin = _admin(stage.broker, BROKERS)
    before = _partitions(stage, admin)
    if not before:
        return False
    places = {*random.sample(sorted(before), 8), *random.sample(COORDINATORS, random.randint(0, 2))}
    wanted = {
        place: random.choice(followers)
        for place in sorted(places & before.keys())
        if (followers := sorted(set(before[place].isrs) - {before[place].leader}))
    }
    if not wanted:
        return False
    with contextlib.suppress(OSError, KafkaException):
        elect(stage.broker, wanted)

    def changed():
        now = _partitions(stage, admin)
        return any(place in now and now[place].leader == leader for place, leader in wanted.items())

    return stage.load.within(OCCASION_S, changed)


def elect(broker, leaders):
    """`leaders` are by topic and partition."""
    _prefer(broker, leaders)
    admin = _admin(broker, BROKERS)
    admin.elect_leaders(ElectionType.PREFERRED, [TopicPartition(*place) for place in leaders]).result()


def _prefer(broker, leaders):
    """Puts each first among its partition's replicas. The Python client lacks this request."""
    request = struct.pack(">hhihBiB", ALTER_PARTITION_REASSIGNMENTS, 0, 1, 0, 0, 30_000, len(leaders) + 1)
    for (topic, partition), leader in leaders.items():
        replicas = [(leader + i) % len(BROKERS) for i in BROKERS]
        request += (
            bytes([len(topic) + 1])
            + topic.encode()
            + struct.pack(">BiB3iBB", 2, partition, 4, *replicas, 0, 0)
        )
    host, port = broker.address.split(",")[0].split(":")
    exchange((host, int(port)), request + b"\0")


def _admin(broker, brokers):
    addresses = broker.address.split(",")
    return AdminClient({"bootstrap.servers": ",".join(addresses[i] for i in brokers), "log_level": 0})


def _partitions(stage, admin):
    """Those that the run uses, by topic and number. None at all if Kafka does not answer."""
    with contextlib.suppress(KafkaException):
        return {
            (name, number): partition
            for name, topic in admin.list_topics(timeout=1).topics.items()
            for number, partition in topic.partitions.items()
            if name.startswith((stage.installation.name, "__"))
        }
    return {}


def _leader_among_whole_cluster(stage, random):
    """A second broker must not go before the last one has caught up: that is `outage`."""
    admin, partitions = _admin(stage.broker, BROKERS), {}

    def whole():
        partitions.update(now := _partitions(stage, admin))
        return now and all(len(partition.isrs) == len(BROKERS) for partition in now.values())

    stage.load.wait(whole, "all replicas to be in sync")
    return partitions[random.choice([*COORDINATORS, random.choice(sorted(partitions))])].leader


def _loses_leadership(stage, victim):
    admin = _admin(stage.broker, set(BROKERS) - {victim})

    def replaced():
        leaders = {partition.leader for partition in _partitions(stage, admin).values()}
        return leaders and leaders.isdisjoint({victim, -1})

    return stage.load.within(OCCASION_S, replaced)

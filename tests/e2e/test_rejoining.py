"""A node whose place in the group of nodes is given to another."""

import struct

from confluent_kafka.admin import AdminClient
from harness import note, notes, wait_until
from harness.proxy import exchange

JOIN_GROUP = 11
TIMEOUT_MS = 10_000


def text(value):
    return struct.pack(">h", len(value)) + value.encode()


def join_as(address, group, instance, topic):
    """One bare request. A consumer would be displaced in turn, and librdkafka may then hang as it closes."""
    subscription = struct.pack(">hi", 0, 1) + text(topic) + struct.pack(">i", -1)
    request = [
        struct.pack(">hhi", JOIN_GROUP, 5, 1) + text("twin"),
        text(group) + struct.pack(">ii", TIMEOUT_MS, TIMEOUT_MS),
        text("") + text(instance) + text("consumer"),
        struct.pack(">i", 1) + text("roundrobin") + struct.pack(">i", len(subscription)) + subscription,
    ]
    host, port = address.split(":")
    exchange((host, int(port)), b"".join(request))


def test_a_displaced_node_takes_its_place_back_but_gives_way_to_a_twin(deploy):
    site = deploy(notes())
    node, group = site.serve(), site.topic("nodes")
    site.run()
    admin = AdminClient({"bootstrap.servers": site.kafka.address, "log_level": 0})

    def members():
        return admin.describe_consumer_groups([group])[group].result().members

    def displace():
        wait_until(lambda: [member for member in members() if str(node.pid) in member.client_id], "the node")
        (member,) = members()
        said = node.log.count("Static consumer fenced")
        join_as(site.kafka.address, group, member.group_instance_id, site.topic("commands.memos"))
        wait_until(lambda: node.log.count("Static consumer fenced") > said, "the node to notice")

    for number in range(3):
        displace()
        site.post([note(number)])
        assert site.run()["postings"] == 1

    displace()
    assert "no two may share both" in node.finish(1).log

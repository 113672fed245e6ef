"""A node whose place in the group of nodes is given to another."""

import contextlib

from confluent_kafka import Consumer
from confluent_kafka.admin import AdminClient
from harness import note, notes, wait_until


def test_a_displaced_node_takes_its_place_back_but_gives_way_to_a_twin(deploy):
    site = deploy(notes())
    node, group = site.serve(), site.topic("nodes")
    site.run()
    common = {"bootstrap.servers": site.kafka.address, "log_level": 0}
    admin = AdminClient(common)

    def members():
        return admin.describe_consumer_groups([group])[group].result().members

    def displace():
        wait_until(lambda: [member for member in members() if str(node.pid) in member.client_id], "the node")
        (member,) = members()
        twin = {"group.id": group, "group.instance.id": member.group_instance_id, "enable.auto.commit": False}
        said = node.log.count("Static consumer fenced")
        with contextlib.closing(
            Consumer(common | twin | {"partition.assignment.strategy": "roundrobin"})
        ) as other:
            other.subscribe([site.topic("commands.memos")])
            wait_until(lambda: node.log.count("Static consumer fenced") > said, "the node to notice")

    for number in range(3):
        displace()
        site.post([note(number)])
        assert site.run()["postings"] == 1

    displace()
    assert "no two may share both" in node.finish(1).log

"""Commands that commit several times must not go on with a producer whose EndTxn went twice (KAFKA-17754)."""

import random
import re

from harness import Shop, note, notes
from harness.applications import whole_sales
from harness.proxy import ADD_PARTITIONS_TO_TXN, END_TXN, is_request
from harness.requests import publish
from harness.tables import SQLITE_LINES, Sqlite, add_lines, assert_warehouse_equals, extracted_lines

PRODUCER_ID_AND_EPOCH_BYTES = 10


class Resend:
    """Loses the nth EndTxn of a transactional id, and notes the transactions that the stray one could end."""

    def __init__(self, proxy, id_pattern, nth=1):
        self._pattern = re.compile(id_pattern.encode())
        self._ends_left = nth
        self.producer = None
        self.endangered = 0
        proxy.filter = self._filter

    def _filter(self, request, _):
        if not (found := self._pattern.search(request)):
            return request
        producer = request[found.end() :][:PRODUCER_ID_AND_EPOCH_BYTES]
        self.endangered += is_request(request, ADD_PARTITIONS_TO_TXN) and producer == self.producer
        if is_request(request, END_TXN):
            self._ends_left -= 1
            if self._ends_left == 0:
                self.producer = producer
                return None
        return request

    def assert_harmless(self):
        assert self.producer is not None
        assert self.endangered == 0


def test_a_replay_goes_on_with_a_new_producer(proxy, deploy):
    site = deploy(notes(luw_documents=4), properties={"bootstrap.servers": proxy.address})
    text = random.Random(1).randbytes(200_000).hex()
    site.serve()
    publish(site, [note(number, text=text) for number in range(52)])
    copy = f"{site.name}-copy"
    site.kafka.create_topic(copy)

    resend = Resend(proxy, r"\.replay\.[0-9a-f]{8}")
    site.call("replay", "notes", "--from", "0:0", "--topic", copy)

    resend.assert_harmless()
    assert len(site.kafka.read(copy)) == 52


def test_an_extraction_gives_up_and_the_next_one_completes_it(proxy, deploy, tmp_path):
    """A key that is spelt anew makes it commit the changed rows, and then compare all."""
    database = Sqlite(tmp_path / "erp.db")
    database.execute(SQLITE_LINES.replace('"order" TEXT', '"order" TEXT COLLATE NOCASE', 1))
    site = deploy(
        extracted_lines(database, "change_pointers"), properties={"bootstrap.servers": proxy.address}
    )
    add_lines(database, "abc", "kept", "too")
    site.call("extract", "lines")
    database.execute("""UPDATE lines SET "order" = 'ABC' WHERE "order" = 'abc';""")

    resend = Resend(proxy, r"\.post\.lines\.states")
    log = site.call("extract", "lines", status=1).log

    resend.assert_harmless()
    assert "Kafka was lost for a moment during a commit" in log
    site.call("extract", "lines")
    site.serve()
    assert_warehouse_equals(site, database)


def test_adding_lanes_gives_up_and_the_next_call_completes_it(proxy, deploy):
    site = deploy(whole_sales(partitions=2), properties={"bootstrap.servers": proxy.address})
    bridge = site.serve()
    site.post_documents(Shop().documents(20))
    site.run()
    bridge.stop()

    # The first commit marks the journals, and the second moves the images.
    resend = Resend(proxy, r"\.lanes\.sales", nth=2)
    log = site.call("lanes", "set", "sales", 2, status=1).log

    resend.assert_harmless()
    assert "Kafka was lost for a moment during a commit" in log
    site.call("lanes", "set", "sales", 2)
    assert [event["lanes"] for event in site.events("lanes_set")] == [2]

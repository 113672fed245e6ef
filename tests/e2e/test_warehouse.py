"""The loader of deploy/warehouse keeps a real PostgreSQL equal to the source, whatever ends when."""

import contextlib
import os
import signal
from collections import defaultdict
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest
from harness import Application, Datasource, Shop, note, notes, retail, sales, samples
from harness.paths import ROOT
from harness.postgres import postgres
from harness.setups import set_up
from test_values import EXTREME, PLAIN

# The loader has booked `orders` by the time that it needs this table.
MID_TRANSACTION = "LOCK order_lines_sums"
IN_COMMIT = "SELECT pg_advisory_xact_lock(1)"
WAIT_IN_COMMIT = """
    CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
    CREATE CONSTRAINT TRIGGER wait AFTER UPDATE ON deltaq_pointers INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION wait();
"""
# Each starts the next.
CHAIN = ["loader", "deltaq", "booking", "psql"]


@pytest.fixture(scope="session")
def server():
    with postgres() as database:
        yield database


@pytest.fixture
def database(server):
    return server.create_sibling()


def start_load(site, database, application="sales", fault=None):
    loader = [ROOT / "deploy/warehouse/load.py", application, "--deltaq"]
    return site.start(through=loader, faults=fault and [fault], environment=database.environment)


def lineage(pid):
    """The process, its child, and so on."""
    children = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            children[int(path.read_text().rpartition(")")[2].split()[1])] = int(path.parent.name)
    pids = [pid]
    while pids[-1] in children:
        pids.append(children[pids[-1]])
    return pids


def kill(load, victims):
    pids = dict(zip(CHAIN, lineage(load.pid), strict=True))
    for victim in victims:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pids[victim], signal.SIGKILL)


def sums(rows, by, figures):
    totals = defaultdict(lambda: [0] * len(figures))
    for row in rows:
        totals[row[by]] = [total + row[name] for total, name in zip(totals[row[by]], figures, strict=True)]
    return {group: values for group, values in totals.items() if any(values)}


class Business:
    """A shop whose postings flow to a warehouse. It has the real invoices if they are at hand."""

    def __init__(self, deploy, database):
        application = sales(partitions=2, lanes=2, luw_documents=50)
        application.datasources[1].settings = {"balance_by": ["product"]}
        self.site, self.database, self.shop = deploy(application), database, Shop()
        self.site.serve()
        data = os.environ.get("DELTAQ_DATA")
        self.days = retail.read_days(Path(data) / "online-retail") if data else []

    def trade(self, days=1, changes=100):
        invoices = [self.shop.place(*invoice) for day in self.days[:days] for invoice in day]
        del self.days[:days]
        self.site.post(invoices + self.shop.postings(changes))
        self.site.run()

    def start_load(self, fault=None):
        return start_load(self.site, self.database, fault=fault)

    def statuses(self):
        return [request["status"] for request in self.site.ask("requests")["requests"]]

    def is_booked(self):
        """Whether the warehouse equals the source. Its tables must agree on that."""
        orders, lines = self.shop.rows("orders"), self.shop.rows("order_lines")
        loaded_orders = [
            row | {"ordered_at": datetime.fromisoformat(row["ordered_at"])}
            for row in self.database.rows("TABLE orders_state")
        ]
        verdicts = {
            self._same(loaded_orders, orders),
            self._same(self.database.rows("TABLE order_lines_state"), lines),
            self._sums_match("orders_sums", orders, "order", ["line_count"]),
            self._sums_match("order_lines_sums", lines, "product", ["quantity", "amount"]),
        }
        assert len(verdicts) == 1, "only some of the tables equal the source"
        return verdicts.pop()

    def assert_recovers(self):
        self.trade()
        self.start_load().finish()
        assert self.is_booked()
        assert self.statuses()[-1] == "green"

    @staticmethod
    def _same(loaded, source):
        return {frozenset(row.items()) for row in loaded} == {frozenset(row.items()) for row in source}

    def _sums_match(self, table, source, by, figures):
        loaded = {row[by]: [row[name] for name in figures] for row in self.database.rows(f"TABLE {table}")}
        return loaded == sums(source, by, figures)


@pytest.fixture
def business(deploy, database):
    return Business(deploy, database)


@pytest.fixture
def going(business):
    """One day is booked, and the next waits."""
    business.trade()
    business.start_load().finish()
    business.trade()
    return business


def test_real_invoices_arrive_with_their_control_totals_and_follow_their_changes(business, retail_days):
    business.trade(days=len(retail_days), changes=0)
    business.start_load().finish()
    for kind in ("state", "sums"):
        tables = (business.database.rows(f"TABLE {name}_{kind}") for name in ("orders", "order_lines"))
        assert retail.totals(*tables) == retail.CONTROL_TOTALS
    business.assert_recovers()


def test_the_first_load_brings_documents_from_before_the_bridge(business):
    business.shop.postings(50)
    business.site.run()
    set_up(business.site, business.shop)
    business.assert_recovers()
    business.assert_recovers()


@pytest.mark.parametrize(
    ("fault", "statuses"),
    [
        pytest.param("change_committed:1", ["red", "green"], id="before it is booked"),
        pytest.param("change_sent:2", ["yellow", "green"], id="before green"),
    ],
)
def test_deltaq_is_killed_in_the_first_load(business, fault, statuses):
    business.trade()
    business.start_load(f"kill:{fault}").finish(1)
    business.assert_recovers()
    assert business.statuses() == statuses


def test_an_init_that_is_red_and_yet_booked_is_not_booked_again(business):
    business.trade()
    business.start_load("kill:change_decided:2").finish(1)
    business.site.call("fail", business.site.ask("init", "list")["inits"][0]["id"])
    assert business.is_booked()
    business.assert_recovers()
    assert business.statuses() == ["red", "green", "green"]


def test_of_two_racing_first_loads_only_one_books(business):
    business.trade()
    first = business.start_load("stall:change_committed:1")
    first.wait_for_stall("change_committed")
    business.assert_recovers()
    first.release("change_committed")
    assert "the stored pointer has changed" in first.finish(1).log
    business.assert_recovers()


@pytest.mark.parametrize(
    ("fault", "booked", "left"),
    [
        pytest.param("change_sent:1", False, [], id="before yellow"),
        pytest.param("change_committed:1", False, ["yellow"], id="after yellow"),
        pytest.param("change_sent:2", True, ["yellow"], id="before green"),
        pytest.param("change_committed:2", True, ["green"], id="after green"),
    ],
)
def test_deltaq_is_killed_around_its_commits(going, fault, booked, left):
    assert "signal 9" in going.start_load(f"kill:{fault}").finish(1).log
    assert going.is_booked() == booked
    going.assert_recovers()
    assert going.statuses() == ["green", *left, "green"]


def test_each_process_is_killed_in_the_middle_of_the_database_transaction(going):
    for victims, booked in [(["deltaq"], True), (["psql"], False), (CHAIN, False)]:
        with going.database.holding(MID_TRANSACTION):
            load = going.start_load()
            going.database.wait_for_blocked(1)
            kill(load, victims)
            assert load.wait() != 0
        going.database.wait_until_unused()
        assert going.is_booked() == booked, victims
        going.trade()
    going.assert_recovers()
    assert going.statuses()[1:] == ["yellow", "red", "yellow", "green"]


def test_a_commit_that_the_loader_does_not_live_to_see_is_red_and_yet_not_booked_again(going):
    going.database.execute(WAIT_IN_COMMIT)
    with going.database.holding(IN_COMMIT):
        load = going.start_load()
        going.database.wait_for_blocked(1)
        kill(load, ["booking", "psql"])
        load.finish(1)
    going.database.wait_until_unused()
    assert going.is_booked()
    assert going.statuses()[-1] == "red"
    going.assert_recovers()


def test_of_two_racing_loads_only_one_books(going):
    with going.database.holding(MID_TRANSACTION):
        first = going.start_load()
        going.database.wait_for_blocked(1)
        second = going.start_load()
        going.database.wait_for_blocked(2)
    first.finish()
    assert "the stored pointer has changed" in second.finish(1).log
    assert going.is_booked()
    going.assert_recovers()


def test_a_database_that_is_restored_from_an_older_dump_catches_up(going):
    dump = going.database.dump()
    going.start_load().finish()
    going.assert_recovers()
    going.database.execute(dump)
    assert not going.is_booked()
    going.assert_recovers()


def test_another_database_cannot_take_a_destination_over(going, server):
    assert "this database has no pointer" in start_load(going.site, server.create_sibling()).finish(1).log
    assert going.statuses() == ["green"]


def test_every_type_arrives_exactly_and_text_stays_text(deploy, database):
    site = deploy(samples(encoding="avro"))
    texts = ["", "a\n\\.\nb", "\\000 \\134 \\", "it's :'pointer'; --", "\r\n", '"', "NULL"]
    rows = [PLAIN | {"id": n, "text": text, "blob": bytes(range(256))} for n, text in enumerate(texts)]
    rows.append(EXTREME)
    site.serve()
    site.post([{"document": str(row["id"]), "changes": {"samples": [{"after": row}]}} for row in rows])
    site.run()
    start_load(site, database, "lab").finish()

    def read(value, like):
        if isinstance(like, bytes):
            return bytes.fromhex(value[2:])
        if hasattr(like, "isoformat"):
            return like.fromisoformat(value)
        return value if like is None else type(like)(value)

    for loaded, row in zip(database.rows("TABLE samples_state ORDER BY id"), rows, strict=True):
        single = pytest.approx(row["single"], rel=1e-7)
        expected = row | {"text": row["text"].replace("\0", "\ufffd"), "single": single}
        assert {name: read(value, row[name]) for name, value in loaded.items()} == expected
    (total,) = database.rows(f"SELECT sum(double) AS double FROM samples_sums WHERE id < {len(texts)}")
    assert total == {"double": Decimal("0.7")}


def test_after_images_get_only_an_overwriting_table(deploy, database):
    site = deploy(notes({"images": "after"}))
    site.serve()
    deletion = {"document": "2", "changes": {"notes": [{"before": {"id": 2}}]}}
    site.post([note(1, count=1), note(2), note(1, count=5), deletion])
    site.run()
    start_load(site, database, "memos").finish()
    assert database.rows("SELECT id, count FROM notes_state") == [{"id": 1, "count": 5}]
    assert database.rows("SELECT to_regclass('notes_sums') AS found") == [{"found": None}]


def test_nulls_make_one_group_which_goes_when_it_sums_to_zero(deploy, database):
    site = deploy(Application("memos", [Datasource("notes", ["id"], ["count"], {"balance_by": ["cost"]})]))
    site.serve()
    for number, count, expected in [(1, 2, [2]), (2, 3, [5]), (3, -5, [])]:
        site.post([note(number, count=count)])
        site.run()
        start_load(site, database, "memos").finish()
        assert database.rows("TABLE notes_sums") == [{"cost": None, "count": total} for total in expected]

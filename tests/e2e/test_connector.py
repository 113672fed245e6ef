"""From a real PostgreSQL, through the real Debezium connector and deltaq, into the warehouse loader."""

import json
from collections import Counter

import pytest
from harness import Application, Datasource, books, column_types
from harness.connector import Connector
from harness.paths import ROOT
from harness.postgres import postgres

pytestmark = pytest.mark.java

SEED = 1
FIELDS = books.FIELDS | {"kinds": column_types.FIELDS}
KEYS = {"orders": ["id"], "order_lines": ["order_id", "line"], "seals": ["id"], "kinds": ["id"]}
FIGURES = {"orders": ["total"], "order_lines": ["quantity", "amount"], "seals": [], "kinds": []}
PARTITIONS = {"orders": 2, "order_lines": 3, "seals": 1, "kinds": 1}
# Tables that deltaq does not read. Each stops the connector until the test gives it a topic.
GATES = ["gate_1", "gate_2", "gate_3"]
SUMS = """
    SELECT product, sum(quantity) AS quantity, sum(amount) AS amount FROM {} GROUP BY product
    HAVING sum(quantity) <> 0 OR sum(amount) <> 0 ORDER BY product
"""


@pytest.fixture
def source():
    with postgres(captured=True) as database:
        database.execute(column_types.CREATE + column_types.insert(1))
        database.execute("".join(f"CREATE TABLE {gate} (id int PRIMARY KEY);" for gate in GATES))
        yield database


@pytest.fixture
def connector(kafka, source, tmp_path):
    with Connector(kafka, source, tmp_path) as connector:
        for table, partitions in PARTITIONS.items():
            connector.create_topic(table, partitions)
        yield connector


class Warehouse:
    """With a bridge of its own."""

    def __init__(self, deploy, source, connector, folder, **settings):
        datasources = []
        for table, fields in FIELDS.items():
            schema = folder / f"{table}.avsc"
            members = [{"name": name, "type": type_} for name, type_ in fields.items()]
            schema.write_text(json.dumps({"type": "record", "name": table, "fields": members}))
            own = {"schema": str(schema), "topic": connector.topic(table)}
            own |= {"balance_by": ["product"]} if table == "order_lines" else {}
            datasources.append(Datasource(table, KEYS[table], FIGURES[table], own))
        self.site = deploy(Application("books", datasources, partitions=0, input="debezium", **settings))
        self._source, self._database = source, source.create_sibling()

    def load(self):
        """Returns whether the warehouse has only whole transactions."""
        loader = [ROOT / "deploy/warehouse/load.py", "books", "--deltaq"]
        self.site.start(through=loader, environment=self._database.environment).finish()
        rows = self._database.rows
        assert rows(SUMS.format("order_lines_sums")) == rows(SUMS.format("order_lines_state"))
        return int(self._database.execute(books.IMBALANCE)) == 0

    def run_and_load(self):
        assert self.site.run()["rejected"] == 0, [m.header("deltaq.reason") for m in self.site.rejected()]
        return self.load()

    def ids(self, table):
        return {row["id"] for row in self._database.rows(f"SELECT id FROM {table}_state")}

    def transactions(self):
        return self.ids("seals")

    def assert_equals_source(self, tables=KEYS):
        for table in tables:
            query = column_types.AS_LOADED if table == "kinds" else f"TABLE {table}"
            order = f"ORDER BY {', '.join(KEYS[table])}"
            loaded = self._database.rows(f"TABLE {table}_state {order}")
            for row, expected in zip(loaded, self._source.rows(f"{query} {order}"), strict=True):
                assert row == expected


def commit_with_gates(shop, *gates, beginning=""):
    """A long transaction, which passes the gates on its way. Returns its id."""
    with shop.transaction() as session:
        session.execute(beginning)
        session.execute("".join(f"{shop.steps(8)} INSERT INTO {gate} VALUES (1);" for gate in gates))
        session.execute(shop.steps(4))
        return int(session.execute("SELECT txid_current();"))


def wait_for_rows(connector, transaction):
    def sent():
        return any(event["source"]["txId"] == transaction for event in connector.events("order_lines"))

    connector.wait_until(sent, f"rows of transaction {transaction}")


def sent_twice(connector, table):
    """The transactions that had an event sent again."""
    places = Counter(
        (event["source"]["txId"], event["transaction"]["total_order"])
        for event in connector.events(table)
        if event["transaction"]
    )
    return {transaction for (transaction, _), count in places.items() if count > 1}


def test_the_warehouse_follows_in_whole_transactions_through_restarts(source, connector, deploy, tmp_path):
    shop = books.Books(source, SEED)
    connector.start(saving=True)
    parts = deploy, source, connector, tmp_path
    warehouse = Warehouse(*parts, transaction_topic=connector.transaction_topic, luw_documents=5)
    careless = Warehouse(*parts)
    site = warehouse.site
    bridge, careless_bridge = site.serve(), careless.site.serve()

    # The snapshot.
    sizes = {table: len(source.rows(f"TABLE {table}")) for table in KEYS}
    connector.wait_until(lambda: {t: len(connector.events(t)) for t in KEYS} == sizes, "the snapshot")
    assert warehouse.run_and_load()
    warehouse.assert_equals_source()
    assert careless.run_and_load()

    # The connector stands in the middle of a transaction, which only `transaction_topic` keeps back.
    source.execute(column_types.insert(11) + column_types.toast(11))
    shop.trade(60)
    first = commit_with_gates(shop, "gate_1", "gate_2")
    connector.wait_for_missing_topic("gate_1")
    wait_for_rows(connector, first)
    assert warehouse.run_and_load()
    warehouse.assert_equals_source(["kinds"])
    assert not careless.run_and_load()
    earlier = warehouse.transactions()
    careless_bridge.stop()

    # It is killed there, having saved a position in that transaction. So is the bridge, which holds the rows.
    connector.create_topic("gate_1")
    connector.wait_for_missing_topic("gate_2")
    connector.wait_for_position_in(first)
    connector.kill()
    assert warehouse.run_and_load()
    bridge.crash()
    connector.create_topic("gate_2")
    connector.start(saving=False)

    # A request comes between two batches of a run. One truncate is in a whole transaction, and one is not.
    shop.trade(60)
    source.execute(f"BEGIN; {column_types.insert(21)} TRUNCATE kinds; {column_types.insert(31)} COMMIT;")
    source.execute(f"{column_types.insert(41)} DELETE FROM kinds WHERE id = 41;")
    shop.trade(20)
    second = commit_with_gates(shop, "gate_3", beginning=f"TRUNCATE kinds; {column_types.insert(51)}")
    connector.wait_for_missing_topic("gate_3")
    wait_for_rows(connector, second)
    bridge = site.serve(["kill:committed:3"])
    run = site.start_run()
    bridge.wait_for_crash()
    assert warehouse.load()
    midway = warehouse.transactions()
    bridge = site.serve()
    run.finish()
    assert warehouse.load()
    published = warehouse.transactions()
    assert earlier < midway < published
    assert [transaction in published for transaction in (first, second)] == [True, False]
    assert warehouse.ids("kinds") == {31, 32, 33, 42, 43}

    # The connector goes back to that position, and the bridge loses its disk.
    connector.kill()
    bridge.crash()
    site.delete_store()
    connector.create_topic("gate_3")
    connector.start(saving=False)
    site.serve()
    shop.trade(60)
    committed = {row["id"] for row in source.rows("TABLE seals")}

    def caught_up():
        assert warehouse.run_and_load()
        return warehouse.transactions() == committed

    connector.wait_until(lambda: sent_twice(connector, "seals"), "events to come again")
    connector.wait_until(caught_up, "the last transaction")
    warehouse.assert_equals_source()
    assert sent_twice(connector, "seals") >= published - earlier
    assert sent_twice(connector, "order_lines") >= {first, second}
    assert [event["op"] for event in connector.events("kinds")].count("t") == 4
    assert len(site.events("table_truncated")) == 2
    assert site.run()["held"] == 0

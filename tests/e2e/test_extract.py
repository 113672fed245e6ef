"""`extract`, `check --extract` and `setup load --query`, through unixODBC and the real drivers."""

import contextlib
import datetime
import random
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from harness import Application, samples, stock
from harness.applications import plain_lines
from harness.postgres import postgres
from harness.tables import (
    POSTGRES_LINES,
    SQLITE_LINES,
    Sqlite,
    add_lines,
    assert_warehouse_equals,
    extracted_lines,
)
from harness.warehouses import business_fields


@pytest.fixture(scope="module")
def server():
    with postgres() as database:
        yield database


@pytest.fixture
def pg(server):
    database = server.create_sibling()
    database.execute(POSTGRES_LINES)
    return database


@pytest.fixture
def sqlite(tmp_path):
    database = Sqlite(tmp_path / "erp.db")
    database.execute(SQLITE_LINES)
    return database


def extract(site, *arguments):
    return site.ask("extract", "lines", *arguments)


def moved(summary):
    return summary["compared"], summary["postings"], summary["deleted"]


@pytest.mark.parametrize("engine", ["pg", "sqlite"])
@pytest.mark.parametrize(
    ("delta", "field", "lower", "values"),
    [
        (
            "timestamp",
            "changed_at",
            "1h",
            [f"'2020-03-01T{time}+02:00'" for time in ("06:00", "11:00", "12:00", "12:01")],
        ),
        ("day", "day", "2d", ["'2020-02-27'", "'2020-02-28'", "'2020-03-01'", "'2020-03-02'"]),
        ("counter", "revision", 10, [9, 90, 100, 101]),
    ],
)
def test_a_generic_delta_reads_from_the_lower_interval_on(
    request, deploy, engine, delta, field, lower, values
):
    database = request.getfixturevalue(engine)
    old, edge, newest, later = ({field: value} for value in values)
    site = deploy(extracted_lines(database, delta, safety_lower=lower))
    add_lines(database, "old", "gone", **old)
    add_lines(database, "newest", **newest)
    assert moved(extract(site)) == (True, 3, 0)
    add_lines(database, "late", **edge)
    add_lines(database, "same", **newest)
    add_lines(database, "later", **later, label="'it''s ? | ünï\\code'", amount="'123456789012345.678'")
    add_lines(database, "too late", **old)
    database.execute("""DELETE FROM lines WHERE "order" = 'gone';""")
    assert moved(extract(site)) == (False, 4, 0)
    assert moved(extract(site, "--compare")) == (True, 2, 1)
    site.serve()
    assert len(assert_warehouse_equals(site, database)) == 8


def test_rows_read_again_give_no_delta_and_a_source_at_rest_no_postings(deploy, pg):
    site = deploy(extracted_lines(pg, "timestamp", {"encoding": "avro"}))
    add_lines(pg, "A", "B")
    assert [extract(site)["postings"] for _ in range(3)] == [2, 2, 0]
    pg.execute("""UPDATE lines SET quantity = 2 WHERE "order" = 'B'""")
    assert extract(site)["postings"] == 2
    site.serve()
    assert [row["_mode"] for row in assert_warehouse_equals(site, pg)] == ["NEW", "NEW", "BEFORE", "AFTER"]


@pytest.mark.parametrize(
    ("column", "zone"), [("timestamptz", "Asia/Kathmandu"), ("timestamp", "America/Lima")]
)
def test_the_upper_interval_holds_rows_back_by_the_databases_clock(deploy, pg, column, zone):
    name = pg.environment["PGDATABASE"]
    pg.execute(
        f"ALTER DATABASE {name} SET timezone = '{zone}'; ALTER TABLE lines ALTER changed_at TYPE {column}"
    )
    site = deploy(extracted_lines(pg, "timestamp", safety_upper="30m", safety_lower=0))
    assert extract(site)["pointer"] is None
    add_lines(pg, "ripe", changed_at="now() - interval '31 minutes'")
    add_lines(pg, "fresh", changed_at="now() - interval '29 minutes'")
    add_lines(pg, "future", changed_at="'2999-06-15'")
    first = site.call("extract", "lines", "--json")
    assert first.json["postings"] == 1
    assert "the highest changed_at is 2999-06-1" in first.log
    add_lines(pg, "late", changed_at="now() - interval '30 minutes 30 seconds'")
    trial = site.ask("check", "order_lines", "--extract")
    assert sorted(row["order"] for row in trial["first_rows"]) == ["late", "ripe"]


def test_a_counter_stays_behind_the_highest_by_the_upper_interval(deploy, sqlite):
    site = deploy(extracted_lines(sqlite, "counter", safety_upper=2, safety_lower=0))
    extract(site)
    for revision in range(8, 13):
        add_lines(sqlite, str(revision), revision=revision)
    summary = extract(site)
    assert (summary["postings"], summary["pointer"]) == (3, "10")


@pytest.mark.parametrize("engine", ["pg", "sqlite"])
def test_change_pointers_are_collapsed_into_states_and_deletions(request, deploy, engine):
    database = request.getfixturevalue(engine)
    site = deploy(extracted_lines(database, "change_pointers"))
    add_lines(database, "kept", "changed", "deleted", "moved")
    assert moved(extract(site)) == (True, 4, 0)
    add_lines(database, "new", "fleeting")
    database.execute("""
        UPDATE lines SET quantity = 2 WHERE "order" = 'changed';
        UPDATE lines SET quantity = 3 WHERE "order" = 'changed';
        UPDATE lines SET line = 2 WHERE "order" = 'moved';
        DELETE FROM lines WHERE "order" IN ('deleted', 'fleeting');""")
    assert moved(extract(site)) == (False, 6, 3)
    assert moved(extract(site)) == (False, 0, 0)
    site.serve()
    assert_warehouse_equals(site, database)


def test_a_change_pointer_that_commits_late_is_not_missed_among_many_gaps(deploy, pg):
    site = deploy(extracted_lines(pg, "change_pointers"))
    with pg.session() as first, pg.session() as middle:
        first.execute("""BEGIN; INSERT INTO lines ("order", line) VALUES ('first', 1);""")
        add_lines(pg, "early")
        assert extract(site)["pointer"] == "2"
        with pg.session() as others:
            for number in range(500):
                insert = f"""INSERT INTO lines ("order", line) VALUES ('other', {number});"""
                others.execute(f"BEGIN; {insert} ROLLBACK; {insert}")
                if number == 50:
                    middle.execute("""BEGIN; INSERT INTO lines ("order", line) VALUES ('middle', 1);""")
        assert [extract(site)["postings"] for _ in range(2)] == [500, 0]
        first.execute("COMMIT;")
        middle.execute("COMMIT;")
    assert not extract(site)["compared"]
    assert extract(site)["postings"] == 0
    site.serve()
    assert_warehouse_equals(site, pg)


def test_gaps_are_given_up_in_time_and_new_numbers_lead_to_a_comparison(deploy, pg):
    site = deploy(extracted_lines(pg, "change_pointers", compare="manual"))
    pg.execute("SELECT setval('changes_number_seq', 10)")
    add_lines(pg, "A", "B")
    assert extract(site)["done_with"] is None
    tomorrow = {"faults": [], "environment": {"DELTAQ_FAULT_CLOCK_SECONDS": "90000"}}
    assert site.call("extract", "lines", "--json", **tomorrow).json["done_with"] == "12"
    pg.execute("TRUNCATE changes RESTART IDENTITY")
    add_lines(pg, "C")
    summary = extract(site)
    assert (moved(summary), summary["pointer"]) == ((True, 1, 0), "1")


def test_a_comparison_comes_when_it_is_due_or_the_query_changes_and_guards_its_deletions(deploy, sqlite):
    site = deploy(extracted_lines(sqlite, "counter"))
    add_lines(sqlite, *"ABCD")
    extract(site)
    sqlite.execute("""DELETE FROM lines WHERE "order" = 'A'""")
    tomorrow = {"faults": [], "environment": {"DELTAQ_FAULT_CLOCK_SECONDS": "90000"}}
    assert moved(site.call("extract", "lines", "--json", **tomorrow).json) == (True, 1, 1)
    site.reconfigure(
        extracted_lines(sqlite, "counter", query="""SELECT * FROM lines WHERE "order" = 'B' -- one""")
    )
    assert "the query would delete 2 of the 3 rows" in site.call("extract", "lines", status=3).log
    assert moved(extract(site, "--force")) == (True, 2, 2)


def test_a_comparison_tells_of_rows_that_no_delta_would_find(deploy, sqlite):
    site = deploy(extracted_lines(sqlite, "counter"))
    add_lines(sqlite, "outlier", revision=999_999)
    extract(site)
    add_lines(sqlite, "next", revision=1_000_000)
    assert "no delta would have" not in site.call("extract", "lines", "--compare").log
    add_lines(sqlite, *"ABC", revision=5)
    assert "the pointer, 1000000, rests on an outlier" in site.call("extract", "lines", "--compare").log


def test_two_rows_with_one_key_stop_a_first_load_and_a_delta(deploy, pg):
    pg.execute("ALTER TABLE lines DROP CONSTRAINT lines_pkey")
    site = deploy(extracted_lines(pg, "counter"))
    for order in "AB":
        add_lines(pg, order, order, quantity="nextval('revisions')")
        assert f"different rows for the key '{order}/1'" in site.call("extract", "lines", status=1).log
        pg.execute("UPDATE lines SET quantity = 1")
        assert extract(site)["compared"] == (order == "A")


def test_keys_that_only_the_database_takes_as_equal_leave_no_row_behind(deploy, pg, tmp_path):
    loose = Sqlite(tmp_path / "loose.db")
    loose.execute(SQLITE_LINES.replace('"order" TEXT', '"order" TEXT COLLATE NOCASE', 1))
    site = deploy(extracted_lines(loose, "change_pointers"))
    add_lines(loose, "abc", "kept", "too")
    extract(site)
    loose.execute("""UPDATE lines SET "order" = 'ABC' WHERE "order" = 'abc';""")
    assert extract(site)["deleted"] == 1
    site.serve()
    assert_warehouse_equals(site, loose)
    pg.execute('ALTER TABLE lines ALTER "order" TYPE char(6)')
    site.reconfigure(extracted_lines(pg, "change_pointers"))
    log = site.call("extract", "lines", status=1).log
    assert "the database, the query or the structure of lines has changed" in log
    assert "only one of the two queries pads order" in log


def write_slowly(database, seed, delete, stop):
    """Each writer has rows of its own. A transaction stamps many at its start, and commits late or never."""
    chance = random.Random(seed)
    with database.session() as session:
        while not stop.is_set():
            low = chance.randrange(150)
            script = f"""BEGIN;
                INSERT INTO lines ("order", line, amount, changed_at)
                SELECT '{seed}', n, {chance.randrange(10**6)} / 1000.0, date_trunc('second', now())
                FROM generate_series({low}, {low + chance.randrange(60)}) n
                ON CONFLICT ("order", line) DO UPDATE
                SET amount = excluded.amount, changed_at = excluded.changed_at,
                    revision = excluded.revision;"""
            if delete:
                script += f"""DELETE FROM lines WHERE "order" = '{seed}' AND line % 17 = {low % 17};"""
            session.execute(script)
            stop.wait(chance.choice([0.02, 0.1, 1.5]))
            session.execute(chance.choice(["COMMIT;"] * 4 + ["ROLLBACK;"]))


@pytest.mark.parametrize("delta", ["timestamp", "counter", "change_pointers"])
def test_with_late_writers_and_random_kills_the_warehouse_equals_the_table(deploy, pg, delta):
    lower = {"timestamp": {"safety_lower": "2m"}, "counter": {"safety_lower": 100_000}}.get(delta, {})
    site = deploy(extracted_lines(pg, delta, {"update_mode": "direct"}, compare="manual", **lower))
    site.serve()
    site.run()
    began = time.monotonic()
    extract(site)
    usual_s, chance, stop = time.monotonic() - began, random.Random(7), threading.Event()
    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
        stack.callback(stop.set)
        writers = [pool.submit(write_slowly, pg, seed, delta == "change_pointers", stop) for seed in range(3)]
        for fault in ["change_decided", "change_sent", "change_committed", None, None] * 2:
            process = site.start("extract", "lines", faults=[f"kill:{fault}:1"] if fault else None)
            if fault is None:
                stop.wait(chance.uniform(0, usual_s))
                process.kill()
            process.wait()
            if chance.random() < 0.5:
                extract(site)
    for writer in writers:
        writer.result()
    assert not extract(site)["compared"]
    assert len(assert_warehouse_equals(site, pg)) > 100


def test_an_extraction_that_was_overtaken_commits_nothing(deploy, pg):
    site = deploy(extracted_lines(pg, "counter"))
    extract(site)
    add_lines(pg, "A")
    slow = site.start("extract", "lines", faults=["stall:change_decided:1"])
    slow.wait_for_stall("change_decided")
    pg.execute("UPDATE lines SET quantity = 2, revision = DEFAULT")
    extract(site)
    slow.release("change_decided")
    assert "has taken over" in slow.finish(1).log
    site.serve()
    assert len(assert_warehouse_equals(site, pg)) == 1


@pytest.mark.parametrize(
    ("damage", "repair", "message"),
    [
        (
            "SET changed_at = NULL",
            "SET changed_at = '2020-01-02'",
            "the row 'B/1': the delta field changed_at is null",
        ),
        (
            "SET amount = 0.0001",
            "SET amount = 1",
            "the row 'B/1': amount: 0.0001 has more than 3 decimal places",
        ),
        ("SET quantity = NULL", "SET quantity = 1", "the row 'B/1': quantity: "),
        ("SET label = repeat('x', 1000000)", "SET label = repeat('é', 5000)", "label: makes the row larger"),
        ("SET changed_at = 'infinity'", "SET changed_at = '2020-01-02'", '"infinity" is not a time'),
        ("RENAME label TO text", "RENAME text TO label", "the query has no column label"),
    ],
)
def test_the_pointer_does_not_pass_bad_input(deploy, pg, damage, repair, message):
    def alter(change):
        pg.execute(
            f"""UPDATE lines {change} WHERE "order" = 'B'"""
            if "SET" in change
            else f"ALTER TABLE lines {change}"
        )

    site = deploy(extracted_lines(pg, "timestamp", safety_lower=0))
    add_lines(pg, "A", changed_at="'2020-01-01'")
    extract(site)
    add_lines(pg, "B", changed_at="'2020-01-02'")
    add_lines(pg, "C", changed_at="'2020-01-03'")
    alter(damage)
    assert message in site.call("extract", "lines", status=1).log
    alter(repair)
    assert moved(extract(site)) == (False, 3, 0)


def test_following_outlasts_a_lost_connection_and_stops_while_it_waits(deploy, pg):
    site = deploy(extracted_lines(pg, "counter", schedule="every 1s"))
    add_lines(pg, "A")
    with pg.holding("LOCK lines"):
        follower = site.start("extract", "lines", "--follow")
        pg.wait_for_blocked(1)
        pg.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock'")
        follower.wait_for_log("the connection to the database was lost")
    follower.wait_for_log("pointer: 1")
    add_lines(pg, "B")
    follower.wait_for_log("pointer: 2")
    with pg.holding("LOCK lines"):
        pg.wait_for_blocked(1)
        follower.terminate()
        follower.finish()
    site.serve()
    assert_warehouse_equals(site, pg)


def test_a_connection_lost_between_rows_moves_no_pointer(deploy, pg):
    pg.execute("""
        INSERT INTO lines ("order", line) SELECT 'A', generate_series(1, 5000);
        CREATE TABLE fuse AS SELECT 4500 AS line;
        CREATE FUNCTION burn(at int) RETURNS text LANGUAGE sql
            AS 'SELECT pg_terminate_backend(pg_backend_pid())::text FROM fuse WHERE line = at' STABLE;""")
    query = 'SELECT "order", line, product, burn(line) AS label, price, quantity, amount, revision FROM lines'
    site = deploy(extracted_lines(pg, "counter", query=query))
    assert "the connection to the database was lost" in site.call("extract", "lines", status=1).log
    pg.execute("DELETE FROM fuse")
    assert extract(site)["compared"]
    site.serve()
    assert len(assert_warehouse_equals(site, pg)) == 5000


def test_a_silent_database_is_given_up(deploy, pg):
    site = deploy(extracted_lines(pg, "full", {"database": pg.odbc() | {"timeout": "1s"}}))
    with pg.holding("LOCK lines"):
        assert "timeout" in site.call("extract", "lines", status=1).log


def test_check_tries_the_extractor_and_changes_nothing(deploy, sqlite):
    site = deploy(extracted_lines(sqlite, "change_pointers"))
    add_lines(sqlite, "A", "B", amount="'0.1'")
    trial = site.ask("check", "lines", "--extract", "--rows", "1")
    assert (moved(trial), [row["amount"] for row in trial["first_rows"]]) == ((True, 2, 0), ["0.100"])
    assert [topic for topic in site.kafka.topics() if site.name in topic] == [site.posting_topic()]
    extract(site)
    sqlite.execute("""DELETE FROM lines WHERE "order" = 'A'""")
    assert site.ask("check", "lines", "--extract")["first_rows"] == [{"_mode": "DELETE", "_document": "A/1"}]
    assert moved(extract(site)) == (False, 1, 1)
    site.reconfigure(
        extracted_lines(
            sqlite,
            "full",
            query="""SELECT "order", line, product, label, price, column1 AS quantity, amount
                FROM lines, (VALUES (1), (2))""",
        )
    )
    assert "gives different rows for the key 'B/1'" in site.call("check", "lines", "--extract", status=1).log


def test_a_setup_is_loaded_from_a_query_and_the_first_extraction_posts_only_what_differs(deploy, pg):
    site = deploy(extracted_lines(pg, "timestamp"))
    add_lines(pg, *"ABC")
    site.serve()
    site.run()
    site.call("setup", "begin", "lines")
    assert "either FILE or --query" in site.call("setup", "load", "order_lines", status=2).log
    assert (
        'relation "nothing" does not exist'
        in site.call("setup", "load", "order_lines", "--query", "TABLE nothing", status=1).log
    )
    assert site.ask("setup", "load", "order_lines", "--query", "SELECT * FROM lines")["rows"] == 3
    site.call("setup", "finish", "lines")
    pg.execute("""DELETE FROM lines WHERE "order" = 'A'""")
    assert moved(extract(site)) == (True, 1, 1)


@pytest.mark.parametrize(("driver", "locale"), [("PostgreSQL Unicode", "C"), ("PostgreSQL ANSI", "C.UTF-8")])
def test_values_of_every_type_stay_exact(deploy, pg, driver, locale):
    pg.execute(f"ALTER DATABASE {pg.environment['PGDATABASE']} SET timezone = 'Europe/Amsterdam'")
    query = """SELECT 9007199254740993 AS "ID", true AS flag, -7::smallint AS small, 12.00 AS large,
        0.1::real AS single, 0.1::float8 + 0.2 AS double, repeat('ü|' || chr(128512), 3000) AS text,
        decode(repeat('00ff', 3000), 'hex') AS blob, -12345678901234567.89 AS money,
        12345678901234567890123456789012.345678 AS huge, 0.0001 AS packed, date '1754-08-30' AS day,
        time '23:59:59.999' AS time_ms, time '00:00:00.000001' AS time_us,
        timestamptz '2026-10-25 00:30:00.123Z' AS instant_ms,
        timestamptz '1754-08-30 22:43:41.129Z' AS instant_us,
        timestamp '2026-03-29 02:30:00.000001' AS local_us,
        uuid '00112233-4455-6677-8899-aabbccddeeff' AS uuid,
        'GREEN' AS colour, NULL::bigint AS optional, '' AS unit"""
    site = deploy(
        samples(input="documents", database=pg.odbc(driver), extract={"query": query, "delta": "full"})
    )
    site.call("extract", "lab", environment={"LC_ALL": locale})
    site.serve()
    site.run()
    (row,) = map(business_fields, site.rows("samples"))
    assert row == {
        "id": 2**53 + 1,
        "flag": True,
        "small": -7,
        "large": 12,
        "single": 0.10000000149011612,
        "double": 0.1 + 0.2,
        "text": "ü|😀" * 3000,
        "blob": b"\x00\xff" * 3000,
        "money": Decimal("-12345678901234567.89"),
        "huge": Decimal("12345678901234567890123456789012.345678"),
        "packed": Decimal("0.0001"),
        "day": datetime.date(1754, 8, 30),
        "time_ms": datetime.time(23, 59, 59, 999000),
        "time_us": datetime.time(0, 0, 0, 1),
        "instant_ms": datetime.datetime.fromisoformat("2026-10-25T00:30:00.123Z"),
        "instant_us": datetime.datetime.fromisoformat("1754-08-30T22:43:41.129Z"),
        "local_us": datetime.datetime.fromisoformat("2026-03-29T02:30:00.000001"),
        "uuid": uuid.UUID("00112233-4455-6677-8899-aabbccddeeff"),
        "colour": "GREEN",
        "optional": None,
        "unit": "",
    }


def test_sqlite_gives_long_texts_whole_and_no_database_is_created(deploy, sqlite):
    site = deploy(extracted_lines(sqlite, "full"))
    for size in 0, 2046, 2047, 2048, 4094, 9000:
        add_lines(sqlite, str(size), label=repr(("é" * size + "x" * (size % 2))[size // 2 + size % 2 :]))
    extract(site)
    site.serve()
    assert_warehouse_equals(site, sqlite)
    sqlite.path.unlink()
    assert "cannot connect to the database" in site.call("extract", "lines", status=1).log
    assert not sqlite.path.exists()


def test_a_password_comes_from_the_environment_or_a_file_and_shows_nowhere(deploy, pg):
    password = "s3c}r;e=t %41+{x}"
    pg.execute(f"CREATE USER reader PASSWORD '{password}'; GRANT SELECT ON lines TO reader")
    pg.require_password("reader")
    login = pg.odbc() | {"user": "reader"}
    site = deploy(extracted_lines(pg, "full", {"database": login | {"password": "${SECRET}"}}))
    site.call("extract", "lines", environment={"SECRET": password})
    wrong = site.call("extract", "lines", "--json", environment={"SECRET": "authentication"}, status=1)
    assert "password ... failed" in wrong.log
    assert "authentication" not in wrong.log + wrong.output
    (site.folder / "secret").write_bytes(f"{password}\r\n".encode())
    site.reconfigure(extracted_lines(pg, "full", {"database": login | {"password_file": "secret"}}))
    site.call("extract", "lines")
    for written in (
        {"password": "hunter2"},
        {"password": "${A:-hunter2}"},
        {"connection": "DSN=erp; Pwd=hunter2"},
    ):
        site.reconfigure(extracted_lines(pg, "full", {"database": login | written}))
        log = site.call("extract", "lines", status=2).log
        assert "a password does not belong in the configuration" in log
        assert "hunter2" not in log


def test_a_wrong_extractor_is_explained(deploy, pg):
    site = deploy(plain_lines())
    for application, status, message in [
        (plain_lines(), 2, "lines has no extractor"),
        (plain_lines(extract={"query": "q", "delta": "full"}), 2, "the key 'database' is missing"),
        (plain_lines(extract={"query": "q", "delta": "day"}), 2, "the key 'field' is missing"),
        (extracted_lines(pg, "day", safety_lower="1h"), 2, "'1h' is not whole days"),
        (extracted_lines(pg, "counter", safety_upper="1h"), 2, "'1h' is not a whole number"),
        (
            extracted_lines(pg, "change_pointers", safety_upper="1h"),
            2,
            "no use with `delta: change_pointers`",
        ),
        (extracted_lines(pg, "timestamp", field="product"), 1, "the delta field product is not a timestamp"),
        (
            extracted_lines(pg, "change_pointers", pointers="SELECT 1 AS number"),
            1,
            "the pointers' query has no column order",
        ),
    ]:
        site.reconfigure(application)
        assert message in site.call("extract", "lines", status=status).log


def test_sqlite_gives_every_digit_of_a_real_and_no_text_that_its_driver_would_alter(deploy, tmp_path):
    database = Sqlite(tmp_path / "stock.db")
    database.execute(
        "CREATE TABLE items (id INTEGER, count INTEGER, ratio REAL, amount REAL, memo TEXT);"
        "INSERT INTO items VALUES (1, 1, 0.1 + 0.2, 0.1 + 0.2, 'a'),"
        " (2, 1, 1.0 / 3, 12345678901234.56, NULL);"
    )
    site = deploy(Application("stock", []))
    money = {"type": "bytes", "logicalType": "decimal", "precision": 18, "scale": 2}
    types = {"id": "int", "count": "int", "ratio": "double", "amount": money, "memo": ["null", "string"]}
    items = stock.datasource(site, [stock.field(name, type_) for name, type_ in types.items()])
    extractor = {"query": "SELECT * FROM items", "delta": "full"}
    stock.configure(site, items, input="documents", database=database.odbc(), extract=extractor)
    site.serve()
    site.call("extract", "stock")
    site.run()
    assert sorted(stock.values(site.rows("items"), "ratio", "amount", "memo")) == [
        (0.1 + 0.2, Decimal("0.3"), "a"),
        (1 / 3, Decimal("12345678901234.56"), None),
    ]
    for altered in "'a' || char(0) || 'b'", "x'6162'":
        database.execute(f"UPDATE items SET memo = {altered} WHERE id = 2;")
        assert stock.refusal(site, "extract", "stock", status=1) == "unreadable_cell"

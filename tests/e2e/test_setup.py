"""Setups are loaded while postings go on, count only once finished, and let trimming move on."""

import json
import zlib

import fastavro
import pytest
from harness import Application, Destination, Shop, note, notes, sales, wait_until
from harness.paths import TEST_SCHEMAS
from harness.requests import publish, read_rows
from harness.setups import SALES, assert_books_to, export, full, generations, load, load_shop, set_up

TRIM = ["trim", "--keep", "1ms"]


def old_shop(seed=1):
    """It traded before there was a bridge, so only an export has all its orders."""
    shop = Shop(seed)
    shop.postings(80)
    return shop


@pytest.fixture
def site(deploy):
    site = deploy(sales(lanes=2, partitions=2, luw_documents=10))
    site.serve()
    site.run()
    return site


@pytest.fixture
def memos(deploy):
    site = deploy(notes())
    site.serve()
    site.run()
    site.call("setup", "begin", "memos")
    return site


def counts(site):
    rows = full(site, "notes")
    assert len({row["id"] for row in rows}) == len(rows)
    return {row["id"]: row["count"] for row in rows}


@pytest.mark.parametrize(("seed", "lanes"), [(1, 1), (2, 3)])
def test_an_export_in_parts_while_postings_go_on_and_its_deltas_equal_the_source(deploy, seed, lanes):
    site, shop = deploy(sales(lanes=lanes, partitions=lanes, luw_documents=10)), old_shop(seed)
    site.serve()
    publish(site, shop.postings(20))
    site.call("setup", "begin", "sales")
    for part in range(3):
        for name in SALES:
            site.post(shop.postings(15))
            load(
                site, name, [row for row in shop.rows(name) if zlib.crc32(row["order"].encode()) % 3 == part]
            )
        if part == 0:
            site.run()
    site.post(shop.postings(15))
    site.call("setup", "finish", "sales")
    publish(site, shop.postings(15))
    site.post(shop.postings(15))

    whole, some = Destination(site, "sales"), Destination(site)
    booked = {name: [] for name in SALES}

    def book_whole(*arguments):
        folder = whole.path("")
        site.call("confirm", whole.ask("--out", folder, *arguments)["id"])
        for name, rows in booked.items():
            rows.extend(read_rows((folder / f"{name}.jsonl").read_bytes()))

    book_whole("--mode", "init")
    assert {row["_mode"] for rows in booked.values() for row in rows} == {"NEW"}
    selected = some.book("--mode", "init", "--select", "product=P1..P3", "--select", "quantity=5..")
    for _ in range(2):
        publish(site, shop.postings(60))
        book_whole()
        selected += some.book()
        for name, rows in booked.items():
            assert_books_to(site, rows, shop.rows(name), name)
        lines = shop.rows("order_lines")
        assert_books_to(
            site, selected, [r for r in lines if "P1" <= r["product"] <= "P3" and r["quantity"] >= 5]
        )


def test_a_change_that_the_export_saw_while_it_was_staged_counts_once(memos):
    memos.post([note(1, count=10)])
    memos.wait_for_staged(1)
    load(memos, "notes", [{"id": 1, "count": 10}])
    memos.call("setup", "finish", "memos")
    warehouse = Destination(memos, "notes")

    assert [row["count"] for row in warehouse.book("--mode", "init")] == [10]
    memos.run()
    assert warehouse.book() == []


def test_loads_may_run_in_parallel_be_repeated_and_overlap(site):
    shop = old_shop()
    lines = shop.rows("order_lines")
    third = len(lines) // 3
    site.call("setup", "begin", "sales")
    first, second = export(site, lines[: 2 * third]), export(site, lines[third:])
    files = [("order_lines", first), ("order_lines", second), ("order_lines", first)]
    for loading in [site.start("setup", "load", *file) for file in [*files, ("orders", export(site, []))]]:
        loading.finish()
    (begun,) = site.ask("setup", "list")["setups"]
    assert begun["datasources"]["order_lines"]["loads"] == 3

    (finished,) = site.ask("setup", "finish", "sales")["setups"]

    assert {name: each["rows"] for name, each in finished["datasources"].items()} == {
        "orders": 0,
        "order_lines": len(lines),
    }
    assert_books_to(site, full(site), lines)


def test_a_generation_is_invisible_until_finished_and_then_replaces_the_one_before(memos):
    load(memos, "notes", [{"id": 1}, {"id": 2}])
    assert counts(memos) == {}
    memos.call("setup", "finish", "memos")
    memos.call("setup", "begin", "memos")
    load(memos, "notes", [{"id": 2, "count": 7}])
    load(memos, "notes", [{"id": 2, "count": 8}])
    publish(memos, [note(3)])
    assert generations(memos) == [(1, "finished"), (2, "loading")]
    assert counts(memos) == {1: 1, 2: 1, 3: 1}

    memos.call("setup", "finish", "memos")

    assert generations(memos) == [(2, "finished")]
    assert counts(memos) == {2: 8, 3: 1}


def test_steps_out_of_order_are_refused_with_the_next_one(site):
    nothing = export(site, [])
    assert "setup begin sales" in site.call("setup", "load", "orders", nothing, status=3).log
    assert "setup begin sales" in site.call("setup", "finish", "sales", status=3).log
    site.call("setup", "begin", "sales")
    assert "--unfinished" in site.call("setup", "begin", "sales", status=3).log
    site.call("setup", "load", "orders", nothing)
    assert "order_lines is not loaded" in site.call("setup", "finish", "sales", status=3).log
    assert "loading" in site.call("setup", "list").output

    site.call("setup", "delete", "sales", "--unfinished")

    assert generations(site) == []


def test_a_bad_row_is_named_and_its_load_leaves_nothing(memos):
    load(memos, "notes", [{"id": 0}])
    # More than a package, so that some of it has reached Kafka.
    rows = [{"id": number, "text": "x" * 100_000} for number in range(1, 40)]
    path = export(memos, [*rows, {"id": 40, "count": "many"}])

    log = memos.call("setup", "load", "notes", path, status=1).log

    assert path.name in log
    assert "40" in log.partition(path.name)[2]
    assert "count" in log
    memos.call("setup", "finish", "memos")
    assert counts(memos) == {0: 1}


def test_a_killed_load_or_finish_is_run_again(memos):
    lost, path = export(memos, [{"id": 9}]), export(memos, [{"id": 1, "count": 5}])
    memos.start("setup", "load", "notes", lost, faults=["kill:change_sent:1"]).wait_for_crash()
    memos.start("setup", "load", "notes", path, faults=["kill:change_committed:1"]).wait_for_crash()
    memos.call("setup", "load", "notes", path, faults=["misreport:change_committed:1"])
    assert memos.ask("setup", "list")["setups"][0]["datasources"]["notes"]["loads"] == 2
    memos.post([note(2)])

    for point in ("change_decided", "change_sent", "change_committed"):
        memos.start("setup", "finish", "memos", faults=[f"kill:{point}:1"]).wait_for_crash()
    memos.call("setup", "finish", "memos")

    assert generations(memos) == [(1, "finished")]
    assert counts(memos) == {1: 5, 2: 1}


def test_a_load_that_races_with_finish_is_never_lost_in_silence(memos):
    load(memos, "notes", [{"id": 1}])
    finish = memos.start("setup", "finish", "memos", faults=["stall:change_decided:1"])
    finish.wait_for_stall("change_decided")
    load(memos, "notes", [{"id": 2}])
    finish.release("change_decided")
    assert "changed meanwhile" in finish.finish(3).log

    path = export(memos, [{"id": 3}])
    late = memos.start("setup", "load", "notes", path, faults=["stall:change_decided:1"])
    late.wait_for_stall("change_decided")
    memos.call("setup", "finish", "memos")
    late.release("change_decided")

    assert "not part of it" in late.finish(3).log
    assert counts(memos) == {1: 1, 2: 1}


def test_a_load_reads_standard_input(memos):
    with export(memos, [{"id": 4}]).open("rb") as file:
        memos.call("setup", "load", "notes", "-", "--format", "jsonl", stdin=file)
    memos.call("setup", "finish", "memos")
    assert counts(memos) == {4: 1}


def test_loads_in_every_format_add_up(memos):
    text, container = memos.folder / "notes.csv", memos.folder / "notes.avro"
    text.write_text("id,count\n1,10\n")
    with container.open("wb") as file:
        fastavro.writer(file, json.loads((TEST_SCHEMAS / "notes.avsc").read_text()), [{"id": 2, "count": 20}])
    for path in text, container, export(memos, [{"id": 3, "count": 30}]):
        memos.call("setup", "load", "notes", path)
    memos.call("setup", "finish", "memos")
    assert counts(memos) == {1: 10, 2: 20, 3: 30}


def holders(site, *options):
    entries = site.ask(*TRIM, *options)["datasources"]
    return {holder["reason"] for entry in entries for holder in entry["held_by"]}


def test_trimming_stops_at_the_setup_until_a_refresh(site):
    shop = old_shop()
    set_up(site, shop)
    publish(site, shop.postings(40))
    assert holders(site, "--force") == {"setup"}
    assert_books_to(site, full(site), shop.rows("order_lines"))

    site.call("setup", "refresh", "sales")

    assert holders(site) == set()
    assert site.kafka.read(site.topic("delta.order_lines")) == []
    assert len(site.kafka.read(site.topic("setup.order_lines"))) == 1
    publish(site, shop.postings(20))
    assert_books_to(site, full(site), shop.rows("order_lines"))
    assert "--force" in site.call("setup", "delete", "sales", status=3).log
    site.call("setup", "delete", "sales", "--force")
    assert "setup begin sales" in Destination(site).refused("--mode", "init")


def test_an_unfinished_setup_keeps_its_deltas(site):
    shop = old_shop()
    site.call("setup", "begin", "sales")
    load_shop(site, shop)
    publish(site, shop.postings(40))

    assert holders(site, "--force") == {"unfinished_setup"}

    site.call("setup", "finish", "sales")
    assert_books_to(site, full(site), shop.rows("order_lines"))


def test_a_begin_that_a_trim_overtakes_is_refused(site):
    begin = site.start("setup", "begin", "sales", faults=["stall:change_decided:1"])
    begin.wait_for_stall("change_decided")
    publish(site, Shop().postings(20))
    assert holders(site, "--force") == set()
    begin.release("change_decided")

    assert "begin again" in begin.finish(3).log
    assert generations(site) == []


def test_serve_refreshes_by_its_schedule(deploy):
    site, shop = deploy(sales(setup_refresh="every 2s")), Shop()
    site.serve()
    publish(site, shop.postings(30))

    def refreshed():
        setups = site.ask("setup", "list")["setups"]
        return setups and setups[0]["datasources"]["order_lines"]["rows"] == len(shop.rows("order_lines"))

    wait_until(refreshed, "a refresh")
    assert_books_to(site, full(site), shop.rows("order_lines"))


def test_a_finish_is_refused_once_its_generation_is_deleted(memos):
    load(memos, "notes", [])
    memos.call("setup", "finish", "memos")
    memos.call("setup", "refresh", "memos")
    memos.call("setup", "finish", "memos")
    memos.call("setup", "begin", "memos")
    memos.call("setup", "delete", "memos", "--unfinished")
    memos.call("setup", "finish", "memos", status=3)


def test_frequent_refreshes_leave_two_generations(memos):
    load(memos, "notes", [{"id": 1}])
    memos.call("setup", "finish", "memos")
    for _ in range(3):
        memos.call("setup", "refresh", "memos")
    memos.call("trim")
    assert len(memos.kafka.read(memos.topic("setup.notes"))) == 2


@pytest.mark.parametrize("target", SALES)
def test_trimming_any_datasource_trims_its_setup(site, target):
    shop = old_shop()
    site.call("setup", "begin", "sales")
    for name in SALES:
        load(site, name, shop.rows(name))
    site.call("setup", "finish", "sales")
    site.call("setup", "refresh", "sales")
    before = len(site.kafka.read(site.topic(f"setup.{target}")))

    site.call("trim", target, "--keep", "1ms")

    assert 0 < len(site.kafka.read(site.topic(f"setup.{target}"))) < before


def test_a_datasource_that_is_added_while_a_generation_is_open_needs_a_new_one(deploy):
    site, shop, both = deploy(sales()), old_shop(), sales()
    site.reconfigure(Application("sales", both.datasources[:1]))
    bridge = site.serve()
    site.run()
    site.call("setup", "begin", "sales")
    bridge.stop()
    site.reconfigure(both)
    site.serve()
    site.run()

    refused = site.ask("setup", "load", "order_lines", export(site, []), status=3)
    assert refused["error"]["code"] == "setup_begun_earlier"
    site.call("setup", "delete", "sales", "--unfinished")
    set_up(site, shop)

    assert_books_to(site, full(site), shop.rows("order_lines"))


def test_no_pointer_overrides_a_further_init_that_is_yellow(memos):
    warehouse = Destination(memos, "notes")
    pointer = warehouse.ask("--mode", "init", "--select", "id=1", "--exec", "cat >/dev/null")["pointer"]
    warehouse.ask("--mode", "init", "--select", "id=2", "--out", warehouse.path())
    assert "is yellow" in warehouse.refused("--after", pointer)


def test_schema_check_names_an_init_that_selects_on_a_dropped_field(memos, tmp_path):
    Destination(memos, "notes").ask("--mode", "init", "--select", "tone=CALM", "--exec", "cat >/dev/null")
    schema = json.loads((TEST_SCHEMAS / "notes.avsc").read_text())
    (tmp_path / "notes.avsc").write_text(json.dumps(schema | {"fields": schema["fields"][:-1]}))
    memos.reconfigure(notes({"schema": str(tmp_path / "notes.avsc")}))
    assert "init delete" in memos.call("schema", "check", status=3).output

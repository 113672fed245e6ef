"""Every sink, format and view, read back by programs that share no code with deltaq."""

import contextlib
import csv
import io
import json
import os
import random
import re
import resource
import sys
from collections import Counter

import fastavro
import pytest
from harness import Broker, Destination, Kafka, Shop, note, notes, sales, wait_until, warehouses
from harness.encoding import AvroCodec
from harness.paths import BUILD
from harness.requests import anonymous, publish, read_rows, rows_of

FORMATS = ["jsonl", "csv", "avro"]
VIEWS = ["images", "latest", "net"]


def key_of(row):
    return row["order"], row["line"]


def assert_view(view, rows, site):
    images, datasource = rows_of(site.luws("order_lines")), site.datasource("order_lines")
    if view == "images":
        assert anonymous(rows) == images
    elif view == "latest":
        assert len(rows) == len({key_of(row) for row in images})
        live = [row for row in rows if row["_mode"] in ("NEW", "AFTER")]
        assert {row["_mode"] for row in rows if row not in live} == {"REVERSE"}
        assert warehouses.overwritten(live, datasource) == warehouses.overwritten(images, datasource)
    else:
        sums = warehouses.summed(images, datasource)
        assert {row["_mode"] for row in rows} == {"ADDITIVE"}
        assert (warehouses.summed(rows, datasource), len(rows)) == (sums, len(sums))


def new_topic(destination):
    topic = f"{destination.site.name}-{destination.name}"
    destination.site.kafka.create_topic(topic, 2)
    return topic


def message_decoder(site, format_, view):
    """A message is one row of a file in the same format, whose header says how to read it."""
    path = Destination(site).path(f".{format_}")
    site.call("replay", "order_lines", "--from", "0:0", "--as", view, "--out", path)
    sample = path.read_bytes()
    if format_ == "avro":
        return AvroCodec(json.loads(fastavro.reader(io.BytesIO(sample)).metadata["avro.schema"])).decode
    header = sample.splitlines(keepends=True)[0] if format_ == "csv" else b""
    return lambda value: read_rows(header + value, format_)[0]


def read_topic(site, topic, **options):
    return [row for message in site.kafka.read(topic, **options) for row in read_rows(message.value)]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("format_", FORMATS)
def test_files_and_loaders_get_each_view_in_each_format(stocked, format_, view):
    warehouse = Destination(stocked)
    start = warehouse.ask("--mode", "init-no-data", "--from", "earliest")["pointer"]
    path, piped = warehouse.path(f".{format_}"), warehouse.path("")

    written = warehouse.ask("--out", path, "--as", view)
    loaded = warehouse.ask("--exec", f"cat > {piped}", "--format", format_, "--as", view, "--after", start)

    assert list(path.parent.iterdir()) == [path]
    assert (written["status"], loaded["status"]) == ("yellow", "green")
    for summary, file in [(written, path), (loaded, piped)]:
        rows = read_rows(file.read_bytes(), format_)
        assert_view(view, rows, stocked)
        assert Counter(row["_request"] for row in rows) == {summary["id"]: summary["rows"]}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("format_", FORMATS)
def test_a_topic_gets_each_view_in_each_format(stocked, format_, view):
    warehouse = Destination(stocked).init()
    topic = new_topic(warehouse)

    summary = warehouse.ask("--topic", topic, "--format", format_, "--as", view)

    messages = stocked.kafka.read(topic)
    assert (summary["status"], summary["rows"]) == ("green", len(messages))
    decode = message_decoder(stocked, format_, view)
    rows, keys = [], {}
    for message in messages:
        if message.value is None:
            assert view == "latest"
            rows.append({"_mode": "REVERSE"})
        else:
            row = decode(message.value)
            rows.append(row)
            if view != "net":
                place = message.key, message.partition
                assert keys.setdefault(key_of(row), place) == place
    assert len(set(keys.values())) == len(keys)
    assert view != "latest" or len({message.key for message in messages}) == len(messages) > len(keys)
    assert_view(view, rows, stocked)


def test_schema_rows_prints_what_reads_a_topics_values_and_keys(stocked):
    warehouse = Destination(stocked).init()
    topic = new_topic(warehouse)
    warehouse.call("--topic", topic, "--format", "avro")
    values = AvroCodec(stocked.ask("schema", "rows", "order_lines"))
    keys = AvroCodec(stocked.ask("schema", "rows", "order_lines", "--key"))

    messages = stocked.kafka.read(topic)
    rows = [values.decode(message.value) for message in messages]
    assert_view("images", rows, stocked)
    assert [keys.decode(message.key) for message in messages] == [
        {"order": row["order"], "line": row["line"]} for row in rows
    ]


def test_a_file_with_an_unknown_ending_gets_json_lines(stocked):
    warehouse = Destination(stocked).init()
    path = warehouse.path(".dat")
    warehouse.call("--out", path)
    assert_view("images", read_rows(path.read_bytes(), "jsonl"), stocked)


def test_net_sums_by_the_chosen_fields(stocked):
    warehouse = Destination(stocked).init()
    path, expected = warehouse.path(), {}
    for row in stocked.rows("order_lines"):
        quantity, amount = expected.get(row["product"], (0, 0))
        expected[row["product"]] = quantity + row["quantity"], amount + row["amount"]

    warehouse.call("--out", path, "--as", "net", "--by", "product")

    sums = [(row["product"], (row["quantity"], row["amount"])) for row in read_rows(path.read_bytes())]
    assert sorted(sums) == sorted(item for item in expected.items() if any(item[1]))


def test_an_application_goes_to_a_folder_or_to_a_topic_each(stocked):
    warehouse = Destination(stocked, "sales")
    start = warehouse.ask("--mode", "init-no-data", "--from", "earliest")["pointer"]
    copy, topics = warehouse.path(""), f"{stocked.name}-{warehouse.name}-{{datasource}}"
    for name in ("orders", "order_lines"):
        stocked.kafka.create_topic(topics.format(datasource=name))

    warehouse.call("--exec", f'cp -r "$DELTAQ_DIR" {copy}', "--format", "csv")
    warehouse.call("--topic", topics, "--after", start)

    assert sorted(file.name for file in copy.iterdir()) == ["order_lines.csv", "orders.csv"]
    for name in ("orders", "order_lines"):
        expected = rows_of(stocked.luws(name))
        assert anonymous(read_rows((copy / f"{name}.csv").read_bytes(), "csv")) == expected
        assert anonymous(read_topic(stocked, topics.format(datasource=name))) == expected


def test_a_loader_knows_its_request_and_settles_it_by_its_exit_status(stocked):
    warehouse = Destination(stocked).init()

    failed = warehouse.call("--exec", 'echo "$DELTAQ_REQUEST $DELTAQ_POINTER"; exit 7', "--json", status=1)

    red = warehouse.history()[-1]
    assert (failed.json["id"], red["status"]) == (red["id"], "red")
    assert f"{red['id']} {red['pointer']}" in failed.log
    assert "7" in red["error"]
    assert "--repeat" in failed.log
    assert warehouse.ask("--exec", "kill -9 $$", "--repeat", status=1)["status"] == "red"
    assert warehouse.book("--repeat") == rows_of(stocked.luws("order_lines"))


def test_a_loader_gets_all_of_its_input_even_if_deltaq_dies(stocked):
    warehouse = Destination(stocked).init()
    path = warehouse.path()

    warehouse.start("--exec", f"kill -9 $PPID; cat > {path}.part; mv {path}.part {path}").wait_for_crash()

    wait_until(path.exists, "the loader")
    data, rows = path.read_bytes(), rows_of(stocked.luws("order_lines"))
    assert data.count(b"\n") == len(rows)
    assert anonymous(read_rows(data)) == rows
    assert warehouse.entry()["status"] == "yellow"


@pytest.mark.parametrize(
    "loader",
    [
        "kill -9 $PPID; (sh {script}) </dev/null &",
        "kill -9 $PPID; exec {python} -c 'import os; os.closerange(3, 99); os.system(\"sh {script}\")'",
    ],
    ids=["in a child", "with no further descriptors"],
)
def test_a_loader_that_outlives_deltaq_keeps_its_folder(stocked, loader):
    warehouse, other = Destination(stocked, "sales").init(), Destination(stocked, "sales").init()
    gate, script, copy, temporary = (warehouse.path("") for _ in range(4))
    os.mkfifo(gate)
    temporary.mkdir()
    script.write_text(f'timeout 60 cat {gate}; cp -r "$DELTAQ_DIR" {copy}; rm {gate}')
    environment = {"TMPDIR": str(temporary)}

    def sweep():
        other.call("--exec", 'cat "$DELTAQ_DIR"/* >/dev/null', environment=environment)
        return list(temporary.iterdir()) == []

    command = loader.format(script=script, python=sys.executable)
    warehouse.start("--exec", command, environment=environment).wait_for_crash()
    with gate.open("w"):
        sweep()

    wait_until(lambda: not gate.exists(), "the loader")
    for name in ("orders", "order_lines"):
        assert anonymous(read_rows((copy / f"{name}.jsonl").read_bytes())) == rows_of(stocked.luws(name))
    wait_until(sweep, "the folder to be swept")


def test_a_loader_that_leaves_rows_unread_makes_the_request_red(stocked):
    warehouse = Destination(stocked).init()

    log = warehouse.call("--exec", "head -n 1", status=1).log

    assert "did not read its input" in log
    assert warehouse.history()[-1]["status"] == "red"
    assert warehouse.book("--repeat") == rows_of(stocked.luws("order_lines"))


def test_a_loader_does_not_inherit_secrets_and_can_describe(deploy):
    secrets = {
        "KAFKA_KEY": "kafka-secret",
        "REGISTRY": "http://ada:registry-secret@127.0.0.1:1",
        "ERP": "database-secret",
        "TOKEN": "token-secret",
    }
    settings = {
        "schema_registry": "${REGISTRY}",
        "database": "Server=${PGHOST};PWD=${ERP}",
        "http_token": "${TOKEN}",
    }
    site = deploy(notes(), properties={"sasl.password": "${KAFKA_KEY}"}, settings=settings)
    environment = secrets | {"PGPASSWORD": "the loader's own", "PGHOST": "127.0.0.1"}
    bridge = site.start("serve", environment=environment)
    site.call("run", "memos", environment=environment)
    bridge.terminate()
    bridge.finish()

    loader = f"env && {BUILD / 'deltaq'} describe memos"
    call = Destination(site, "notes").call("--mode", "init", "--exec", loader, environment=environment)

    assert [name for name, secret in secrets.items() if secret in call.output] == []
    assert "PGPASSWORD=the loader's own" in call.output
    assert "PGHOST=127.0.0.1" in call.output
    assert "NULLABLE" in call.output


def test_a_spool_that_does_not_fit_leaves_the_old_file_and_the_pointers(stocked):
    def limit_files():
        """Writes then fail, as on a full disk."""
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    warehouse = Destination(stocked).init()
    path, before = warehouse.path(), warehouse.entries()
    path.write_text("yesterday")

    for sink in (["--out", path], ["--exec", f"rm {path}"]):
        assert "too large" in warehouse.call(*sink, status=1, preexec_fn=limit_files).log
    assert "No such file" in warehouse.call("--out", path.parent / "missing" / "delta", status=1).log

    assert (list(path.parent.iterdir()), path.read_text()) == ([path], "yesterday")
    assert warehouse.entries() == before


@contextlib.contextmanager
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        yield pipe


@pytest.mark.parametrize(
    ("broken", "cause"),
    [(lambda: open("/dev/full", "wb"), "No space left"), (closed_pipe, "Broken pipe")],  # noqa: SIM115
    ids=["full disk", "closed pipe"],
)
def test_output_that_cannot_be_delivered_makes_the_request_red(stocked, broken, cause):
    warehouse = Destination(stocked).init()

    with broken() as stdout:
        log = warehouse.call("--out", "-", status=1, stdout=stdout).log

    assert cause in log
    assert "--repeat" in log
    assert cause in warehouse.history()[-1]["error"]
    assert warehouse.book("--repeat") == rows_of(stocked.luws("order_lines"))


def test_a_missing_topic_and_one_of_the_bridge_are_refused(stocked):
    warehouse = Destination(stocked).init()

    assert "does not exist" in warehouse.call("--topic", f"{stocked.name}-missing", status=1).log
    for topic in (stocked.posting_topic(), stocked.topic("delta.orders")):
        assert "the bridge itself uses" in warehouse.call("--topic", topic, status=2).log
    assert len(warehouse.history()) == 1


def test_a_follower_delivers_once_however_it_ends(deploy):
    site, shop = deploy(sales(lanes=2, partitions=2)), Shop()
    site.serve()
    publish(site, shop.postings(20))
    warehouse = Destination(site).init()
    topic = new_topic(warehouse)

    def follow(*faults):
        return warehouse.start("--topic", topic, "--follow", "--json", faults=faults or None)

    def catch_up():
        publish(site, shop.postings(20))
        count = len(site.rows("order_lines"))
        wait_until(lambda: len(read_topic(site, topic, settled=False)) >= count, "the follower")

    follow("kill:change_committed:1").wait_for_crash()
    publish(site, shop.postings(20))
    follow("kill:change_sent:1").wait_for_crash()
    follower = follow("misreport:change_committed:1")
    catch_up()
    catch_up()
    follower.terminate()
    assert follower.finish().json["status"] == "green"
    follower = follow()
    catch_up()

    warehouse.ask("--topic", topic)
    publish(site, shop.postings(20))
    assert "has taken" in follower.finish(3).log
    warehouse.ask("--topic", topic)
    assert anonymous(read_topic(site, topic)) == rows_of(site.luws("order_lines"))


@pytest.fixture
def forgetful(tmp_path):
    """A cluster that forgets a producer after two idle seconds."""
    settings = {
        "transactional.id.expiration.ms": 2000,
        "transaction.remove.expired.transaction.cleanup.interval.ms": 200,
        "producer.id.expiration.ms": 2000,
        "producer.id.expiration.check.interval.ms": 200,
    }
    with Broker(tmp_path / "kafka", settings=settings) as broker:
        yield Kafka(broker.address)


def test_a_follower_and_a_lane_go_on_after_kafka_has_forgotten_them(forgetful, deploy):
    site = deploy(notes(), cluster=forgetful)
    site.serve()
    publish(site, [note(1)])
    warehouse = Destination(site, "notes").init()
    topic = new_topic(warehouse)
    follower = warehouse.start("--topic", topic, "--follow")

    def delivered(count):
        assert follower.running, follower.log
        return len(read_topic(site, topic, settled=False)) >= count

    def all_forgotten():
        states = {message.key: message.value for message in forgetful.read("__transaction_state")}
        return {state for key, state in states.items() if site.name.encode() in key} == {None}

    wait_until(lambda: delivered(1), "the follower")
    wait_until(all_forgotten, "the transactional ids to expire")
    publish(site, [note(2)])

    wait_until(lambda: delivered(2), "the follower")
    follower.terminate()
    follower.finish()
    assert sorted(row["id"] for row in read_topic(site, topic)) == [1, 2]


def test_a_large_delta_reaches_a_topic_in_several_transactions_each_with_its_pointer(deploy):
    site, text = deploy(notes(luw_documents=4)), random.Random(1).randbytes(200_000).hex()
    site.serve()
    publish(site, [note(number, text=text) for number in range(100)])
    warehouse = Destination(site, "notes").init()
    topic = new_topic(warehouse)

    warehouse.start("--topic", topic, faults=["kill:change_committed:1"]).wait_for_crash()
    first = warehouse.history()[-1]
    assert 0 < first["rows"] == len(site.kafka.read(topic)) < 100
    rest = warehouse.ask("--topic", topic)

    assert first["rows"] + rest["rows"] == 100
    assert sorted(row["id"] for row in read_topic(site, topic)) == list(range(100))


def test_csv_is_exact_unless_it_is_for_a_spreadsheet(deploy):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1"]
    texts = [*formulas, "a=1", 'plain, "quoted"']
    site = deploy(notes())
    site.serve()
    publish(site, [note(number, text=text, count=-2, cost="-1.50") for number, text in enumerate(texts)])

    def cells(*options):
        path = site.folder / "notes.csv"
        site.call("replay", "notes", "--from", "0:0", "--out", path, *options)
        rows = list(csv.DictReader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")))
        assert {(row["count"], row["cost"]) for row in rows} == {("-2", "-1.50")}
        return [row["text"] for row in rows]

    assert cells() == texts
    assert cells("--spreadsheet") == [f"'{text}" if text in formulas else text for text in texts]


def test_progress_shows_on_a_terminal_only(deploy):
    """It appears once the work has lasted a while, which is sure of a follower that has waited."""
    site = deploy(notes())
    site.serve()
    site.run()
    warehouse = Destination(site, "notes").init()
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stderr:
        follow, environment = ["--topic", new_topic(warehouse), "--follow"], {"TERM": "xterm"}
        follower = warehouse.start(*follow, stderr=stderr, environment=environment)
        wait_until(lambda: len(warehouse.history()) == 2, "the follower")
        publish(site, [note(1), note(2)])
        os.set_blocking(screen, False)
        assert re.search(rb"\033\[K[12] rows read", wait_until(shown.read, "progress"))
        follower.terminate()
        follower.finish()
        assert shown.read().endswith(b"\r\033[K")

    assert warehouse.call("--exec", "cat >/dev/null", environment=environment).log == ""

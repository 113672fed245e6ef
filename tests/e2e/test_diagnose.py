"""`diagnose` finds nothing in a healthy queue, and each kind of damage in a forged or mistreated one."""

import io
import json
import re
import shlex

import fastavro
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient
from harness import Message, Shop, note, notes, sales
from harness.applications import whole_sales
from harness.change_events import Database, Feed, Tables, note_row
from harness.encoding import record_codec
from harness.setups import load, set_up

NO_BLOCK = {"luws": 0, "rows": 0, "low": None, "high": None, "low_at": None, "high_at": None}


def diagnose(site, *options, status=0, datasource="notes"):
    report = site.ask("diagnose", datasource, *options, status=status)
    assert report["consistent"] == (status == 0)
    assert all(finding["meaning"] and "{" not in finding["remedy"] for finding in report["findings"])
    return report


def codes(report):
    return sorted(finding["code"] for finding in report["findings"])


def finding_of(report, code):
    (finding,) = (finding for finding in report["findings"] if finding["code"] == code)
    return finding


def load_new_setup(site):
    site.call("setup", "begin", "memos")
    load(site, "notes", [{"id": 1}])
    site.call("setup", "finish", "memos")


def follow_remedy(site, finding):

    for command in re.findall(r"`deltaq ([^`]*)`", finding["remedy"]):
        site.call(*shlex.split(command.replace("--out ", f"--out {site.folder}/")))


def init(site, name="dw", target="notes"):
    site.call("request", target, "--destination", name, "--mode", "init-no-data", "--from", "earliest")


def delta(site, *options, target="notes"):
    return site.ask("request", target, "--destination", "dw", "--out", site.folder / "out.jsonl", *options)


def publish(site, *numbers):
    site.post([note(number) for number in numbers])
    site.run()


def span(block):
    return block["luws"], block["low"], block["high"]


def encode(schema, value):
    stream = io.BytesIO()
    fastavro.schemaless_writer(stream, schema, value)
    return stream.getvalue()


class Forgery:
    """A queue that is written by hand, with the records of a real one as patterns."""

    def __init__(self, site, patterns):
        self.site, self.topic = site, site.topic("delta.notes")
        self.package_pattern, self._checkpoint, versions = patterns
        site.call("topics", "--create")
        site.kafka.produce(site.topic("catalog"), [Message(m.key, m.value) for m in versions])

    def package(self, luw, number=1, *, sources=(0,), totals=(1, 1), field=None):
        """One row for each source offset. `totals` are rows and documents; None unless it is the last."""
        reader = fastavro.reader(io.BytesIO(self.package_pattern))
        schema, row = reader.metadata["avro.schema"], next(reader)
        if field:
            schema = schema.replace(
                '"fields":[', f'"fields":[{{"name":"{field}","type":"int","default":0}},', 1
            )
        rows = b"".join(encode(json.loads(schema), row | {"_source_offset": source}) for source in sources)
        # fastavro's own container writer would reword the schema.
        metadata = encode({"type": "map", "values": "string"}, reader.metadata | {"avro.schema": schema})
        marker = self.package_pattern[-16:]
        value = b"Obj\x01" + metadata + marker + encode("long", len(sources)) + encode("bytes", rows) + marker
        headers = {"luw": luw, "package": number} | dict(
            zip(["rows", "documents"], totals or [], strict=False)
        )
        return Message(None, value, [(f"deltaq.{k}", str(v).encode()) for k, v in headers.items()])

    def luws(self, *numbers):
        return [self.package(number) for number in numbers]

    def write(self, messages, luw, end=None):
        """Starting at offset 0, with a checkpoint that has `luw` before `end`."""
        self.site.kafka.produce(self.topic, messages)
        end = len(messages) if end is None else end
        outputs = [
            {"datasource": "notes", "topic_id": "", "luw": luw, "tid": end - 1, "end": end, "unordered": 0}
        ]
        self._put(
            "state.memos",
            "checkpoint",
            "checkpoint",
            self._checkpoint | {"topics": [], "inputs": [], "outputs": outputs},
        )

    def point(self, gettid, gottid, status="yellow"):
        """Each is an LUW's number, its TID's offset, and its end."""

        def pointer(edge):
            edges = [dict(zip(["luw", "tid", "end"], edge, strict=True))]
            return {"datasource": "notes", "topic_id": "", "edges": edges}

        subscription = {
            "gettid": pointer(gettid),
            "gottid": pointer(gottid),
            "request": "r",
            "status": status,
            "inits": [{"id": "r", "conditions": []}],
        }
        record = {"group": None, "subscriptions": [subscription], "requests": ["r"]}
        self._put("requests", "destination/dw", "destination", record)

    def delete_before(self, offset):
        admin = AdminClient({"bootstrap.servers": self.site.kafka.address})
        (future,) = admin.delete_records([TopicPartition(self.topic, 0, offset)]).values()
        future.result()

    def _put(self, topic, key, kind, record):
        self.site.kafka.produce(
            self.site.topic(topic), [Message(key.encode(), record_codec(kind).encode(record))]
        )


@pytest.fixture(scope="module")
def patterns(open_site):
    with open_site(notes()) as site:
        site.serve()
        publish(site, 1)
        checkpoint = [m for m in site.kafka.read(site.topic("state.memos")) if m.key == b"checkpoint"][-1]
        versions = [m for m in site.kafka.read(site.topic("catalog")) if not m.key.startswith(b"begun/")]
        package = site.luws("notes")[0].packages[0].value
        return package, record_codec("checkpoint").decode(checkpoint.value), versions


@pytest.fixture
def forgery(deploy, patterns):
    return Forgery(deploy(notes()), patterns)


# Healthy queues


def test_the_blocks_follow_the_requests_and_a_trim(deploy):
    site = deploy(notes(luw_documents=2))
    site.serve()
    publish(site, 1, 2, 3)
    report = diagnose(site)
    (lane,), tids = report["lanes"], [luw.tid for luw in site.luws("notes")]
    assert (lane["gettid"], lane["gottid"], lane["read"]) == (None, None, NO_BLOCK)
    assert (span(lane["recorded"]), lane["recorded"]["rows"]) == ((2, *tids), 3)
    (structure,) = report["structures"]
    assert (structure["configured"], structure["first_tid"], structure["last_tid"]) == (True, *tids)
    assert structure["fields"] == ["id", "text", "count", "cost", "tone"]

    init(site)
    site.call("confirm", delta(site)["id"])
    publish(site, 4, 5, 6)
    delta(site)
    publish(site, 7)
    tids = [luw.tid for luw in site.luws("notes")]
    report = diagnose(site)
    (lane,) = report["lanes"]
    assert (report["findings"], report["destinations"][0]["status"]) == ([], "yellow")
    assert (lane["gettid"], lane["gottid"]) == (tids[1], tids[3])
    assert (span(lane["read"]), span(lane["recorded"])) == ((2, tids[2], tids[3]), (1, tids[4], tids[4]))
    assert re.search(
        rf"dw +0 +{tids[1]} +{tids[3]} +READ +2 +3 +{tids[2]}", site.call("diagnose", "notes").output
    )

    site.call("trim", "--keep", "0s", "--force")
    site.call("destination", "register", site.name, "notes")
    report = diagnose(site)
    assert (report["findings"], len(report["destinations"])) == ([], 2)
    assert span(report["lanes"][0]["recorded"]) == (3, tids[2], tids[4])
    assert diagnose(site, "--destination", "dw")["lanes"] == [lane]
    assert (
        "no destination" in site.ask("diagnose", "notes", "--destination", "x", status=2)["error"]["message"]
    )


def test_crashes_and_running_lanes_give_no_finding(deploy):
    site, shop = deploy(sales(partitions=2, lanes=2, luw_documents=3)), Shop()
    site.post(shop.postings(600))
    bridge = site.serve(["kill:checkpoint_sent:2"])
    run = site.start_run()
    bridge.wait_for_crash()
    assert diagnose(site, datasource="orders")["findings"] == []
    site.serve()
    while run.running:
        assert diagnose(site, datasource="orders")["findings"] == []
    run.finish()
    luws, report = site.luws("orders"), diagnose(site, datasource="orders")
    assert report["findings"] == []
    for lane in report["lanes"]:
        tids = [luw.tid for luw in luws if luw.lane == lane["lane"]]
        assert span(lane["recorded"]) == (len(tids), tids[0], tids[-1])


def test_a_source_transaction_counts_as_one_document(deploy):
    site, database = deploy(Tables()), Database()
    feed = Feed(site)
    site.serve()
    feed.run(database.commit(*(database.insert("notes", note_row(number)) for number in range(3))))
    assert [len(luw.rows) for luw in site.luws("notes")] == [3]
    assert diagnose(site)["findings"] == []


def test_the_documents_of_a_setup_count_though_they_have_no_source(deploy):
    site, shop = deploy(whole_sales()), Shop()
    site.serve()
    site.wait_for_state("idle")
    shop.documents(10)
    set_up(site, shop)
    assert any(luw.documents > 1 for luw in site.luws("orders"))
    assert diagnose(site, datasource="orders")["findings"] == []


def test_each_structure_is_listed_and_a_document_may_span_packages(forgery):
    old = forgery.package(1, 1, sources=[0, 1], totals=None, field="dropped")
    forgery.write(
        [old, forgery.package(1, 2, sources=[1], totals=(3, 2), field="dropped"), *forgery.luws(2)], 2
    )
    report = diagnose(forgery.site)
    assert [(s["fields"][0], s["last_tid"]) for s in report["structures"]] == [
        ("dropped", "0:0"),
        ("id", "0:2"),
    ]
    assert ([s["configured"] for s in report["structures"]], report["findings"]) == ([False, True], [])


# Packages


def test_the_walk_goes_on_after_each_kind_of_damage(forgery):
    garbled, miscounted = forgery.luws(10, 11)
    garbled.value = b"garbage"
    miscounted.value = miscounted.value[:-17] + b"\x80" + miscounted.value[-16:]
    messages = [
        *forgery.luws(1, 3, 3),
        forgery.package(4, 1, totals=None),
        forgery.package(5, 2),
        forgery.package(6, 1, totals=None),
        forgery.package(6, 3, totals=(2, 1)),
        forgery.package(7, totals=(2, 1)),
        forgery.package(8, sources=[0, 1], totals=(2, 1)),
        *forgery.luws(9),
        garbled,
        miscounted,
        Message(None, b"", [("deltaq.luw", b"x")]),
    ]
    forgery.write(messages, 11)
    report = diagnose(forgery.site, "--repair", status=4)
    expected = [
        ("luw_gap", "LUW 3 at 0:1 follows LUW 1"),
        ("luw_repeated", "LUW 3 at 0:2 follows LUW 3"),
        ("luw_torn", "LUW 4 at 0:3 lacks its last package"),
        ("luw_torn", "LUW 5 at 0:4 lacks its first package"),
        ("luw_torn", "LUW 6 at 0:5 has its packages out of sequence"),
        ("totals_differ", "rows=2 and documents=1, but holds 1 and 1"),
        ("totals_differ", "rows=2 and documents=1, but holds 2 and 2"),
        ("package_damaged", "offset 10 "),
        ("package_damaged", "offset 11: row 1: _source_offset"),
        ("package_damaged", "offset 12 "),
    ]
    for finding, (code, words) in zip(report["findings"], expected, strict=True):
        assert (finding["code"], finding["severity"], finding["repaired"]) == (code, "error", False)
        assert words in finding["message"]
        assert "only a new init" in finding["remedy"]


@pytest.mark.parametrize(
    ("luw", "end", "code"),
    [
        (1, 1, "packages_beyond_checkpoint"),
        (1, 2, "packages_beyond_checkpoint"),
        (3, 2, "luw_gap"),
        (3, 3, "checkpoint_beyond_topic"),
    ],
)
def test_the_checkpoint_must_end_where_the_topic_does(forgery, luw, end, code):
    forgery.write(forgery.luws(1, 2), luw, end)
    assert codes(diagnose(forgery.site, status=4)) == [code]


def test_foreign_messages_are_reported_up_to_a_limit_and_requests_skip_them(forgery):
    site, foreign = forgery.site, [Message(b"k", b"hello", [("trace", b"1")]) for _ in range(24)]
    forgery.write([*forgery.luws(1), *foreign, *forgery.luws(2), Message(None, None)], 2, 26)
    report = diagnose(site, status=4)
    assert (codes(report), report["findings_omitted"]) == (["foreign_message"] * 20, 5)
    init(site)
    request = site.call(
        "request", "notes", "--destination", "dw", "--out", site.folder / "out.jsonl", "--json"
    )
    assert (request.json["rows"], request.log.count("did not write")) == (2, 1)


# Pointers


@pytest.mark.parametrize("wrong", [(2, 1, 1), (2, 1, 3), (2, 1, 99)])
def test_a_pointer_off_its_edge_is_put_on_it(forgery, wrong):
    site = forgery.site
    forgery.write(forgery.luws(1, 2, 3, 4), 4)
    forgery.point(wrong, wrong, "green")
    finding = finding_of(diagnose(site, status=4), "pointer_off_edge")
    assert (finding["destination"], finding["lane"], finding["repaired"]) == ("dw", 0, False)
    assert finding["remedy"] == "`deltaq diagnose notes --repair`"
    assert finding_of(diagnose(site, "--repair"), "pointer_off_edge")["repaired"]
    assert diagnose(site)["findings"] == []
    assert delta(site)["luws"] == 2


def test_a_pointer_is_not_repaired_if_that_could_skip_an_luw(forgery):
    forgery.write(forgery.luws(1, 2, 3, 4), 4)
    forgery.point((3, 1, 2), (3, 1, 2), "green")
    assert (
        "only a new init"
        in finding_of(diagnose(forgery.site, "--repair", status=4), "pointer_off_edge")["remedy"]
    )


def test_a_pointer_is_not_repaired_where_the_numbers_prove_nothing(forgery):
    forgery.write(forgery.luws(1, 2, 3, 2, 3), 3)
    forgery.point((1, 0, 1), (2, 1, 3))
    report = diagnose(forgery.site, "--repair", status=4)
    assert codes(report) == ["luw_repeated", "pointer_off_edge", "status_split", "status_split"]
    assert not any(finding["repaired"] for finding in report["findings"])


@pytest.mark.parametrize(
    ("gettid", "gottid", "status", "code"),
    [
        ((1, 0, 1), (1, 0, 1), "yellow", "pointer_trimmed"),
        ((1, 0, 1), (3, 2, 3), "green", "pointer_trimmed"),
        ((3, 2, 3), (9, 8, 9), "yellow", "pointer_beyond_queue"),
        ((4, 3, 4), (3, 2, 3), "green", "status_split"),
    ],
)
def test_the_remedy_for_a_pointer_works(forgery, gettid, gottid, status, code):
    forgery.write(forgery.luws(1, 2, 3, 4), 4)
    forgery.delete_before(2)
    forgery.point(gettid, gottid, status)
    report = diagnose(forgery.site, "--repair", status=4)
    assert codes(report) == ["luws_lost", code]
    assert ("only a new init" in finding_of(report, code)["remedy"]) == (status != "green")
    if status != "green":
        forgery.site.serve()
        load_new_setup(forgery.site)
    else:
        forgery.site.call("trim", "notes", "--force")
    follow_remedy(forgery.site, finding_of(report, code))
    assert diagnose(forgery.site)["findings"] == []


def test_a_group_stands_at_its_committed_offsets(forgery):
    site = forgery.site
    forgery.write(forgery.luws(1, 2, 3), 3)
    site.call("destination", "register", site.name, "notes")
    site.kafka.commit_offsets(site.name, forgery.topic, {0: 1})
    (lane,) = diagnose(site)["lanes"]
    assert (lane["gottid"], span(lane["recorded"])) == ("0:0", (2, "0:1", "0:2"))
    forgery.delete_before(2)
    follow_remedy(site, finding_of(diagnose(site, status=4), "pointer_trimmed"))
    assert codes(diagnose(site, status=4)) == ["luws_lost"]


# Topics


def test_a_topic_that_is_deleted_and_made_again(deploy):
    site = deploy(notes())
    bridge, topic = site.serve(), site.topic("delta.notes")
    publish(site, 1)
    init(site)
    delta(site)
    bridge.stop()
    site.kafka.delete_topic(topic)
    missing = finding_of(diagnose(site, status=4), "topic_missing")
    assert "`deltaq topics --create`" in missing["remedy"]
    site.call("topics", "--create")
    site.serve()
    site.wait_for_state("stopped")
    report = diagnose(site, status=4)
    has_ids = "topic ids" not in bridge.log
    loss, pointer = (
        ("topic_made_again", "pointer_foreign")
        if has_ids
        else ("checkpoint_beyond_topic", "pointer_beyond_queue")
    )
    assert codes(report) == sorted([loss, pointer, "lane_stopped"] + ([] if has_ids else ["pointer_trimmed"]))
    site.call("lanes", "accept", "memos")
    load_new_setup(site)

    follow_remedy(site, finding_of(report, pointer))
    publish(site, 2)
    assert diagnose(site)["findings"] == []


def test_a_topic_with_more_partitions_than_lanes(forgery):
    forgery.site.kafka.grow_topic(forgery.topic, 2)
    assert codes(diagnose(forgery.site, status=4)) == ["partitions_differ"]


def test_unsafe_settings_are_repaired_and_the_others_stay(deploy):
    site = deploy(notes())
    topic = site.topic("delta.notes")
    site.kafka.create_topic(topic, 1, {"cleanup.policy": "compact", "segment.bytes": 5 << 20})
    for name in ["state.memos", "requests", "catalog"]:
        site.kafka.create_topic(site.topic(name))
    assert codes(diagnose(site, status=4)) == ["unsafe_setting"] * 4

    repair = site.start("diagnose", "notes", "--repair", "--json")
    repair.wait()
    if "too old" in repair.log:
        assert all("kafka-configs.sh" in finding["remedy"] for finding in repair.finish(4).json["findings"])
        return
    assert [finding["repaired"] for finding in repair.finish().json["findings"]] == [True] * 4
    settings = site.kafka.settings(topic)
    assert (settings["cleanup.policy"], settings["retention.ms"]) == ("delete", "-1")
    assert settings["segment.bytes"] == str(5 << 20)
    assert diagnose(site)["findings"] == []


# Warnings


def test_recent_errors_are_warnings(deploy):
    site = deploy(notes())
    site.serve()
    site.produce([Message(b"bad", b"not JSON")])
    publish(site, 1)
    init(site)
    site.call("fail", failed := delta(site)["id"])
    report = diagnose(site)
    assert codes(report) == ["postings_held", "postings_rejected", "request_red"]
    assert {finding["severity"] for finding in report["findings"]} == {"warning"}
    assert failed in finding_of(report, "request_red")["message"]
    assert "warning: request_red, destination dw" in site.call("diagnose", "notes").output
    delta(site, "--repeat")
    assert codes(diagnose(site)) == ["postings_held", "postings_rejected"]


def test_a_destination_that_has_not_booked_old_luws_holds_them_back(forgery):
    old, new = forgery.luws(1, 2)
    old.timestamp_ms = 1_000_000_000_000
    forgery.write([old, new], 2)
    forgery.point((0, -1, 0), (1, 0, 1), "yellow")
    assert codes(diagnose(forgery.site)) == ["held_back", "never_trimmed"]
    forgery.point((0, -1, 0), (1, 0, 1), "green")
    assert codes(diagnose(forgery.site)) == ["never_trimmed"]

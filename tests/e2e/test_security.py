"""TLS, SCRAM, the ACLs of each role, and erasure. They share one broker of their own."""

import shlex
import shutil
import subprocess
import uuid
from functools import partial
from pathlib import Path

import pytest
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from harness import Destination, Message, note, notes, wait_until
from harness.applications import plain_lines
from harness.encoding import to_json
from harness.holds import bad_step, confirm, require_confirmations, step
from harness.java import java
from harness.secured import KEY_PASSWORD, PASSWORD, ROLES, bindings, secured_broker
from harness.setups import export, full
from harness.tables import SQLITE_LINES, Sqlite, add_lines, extracted_lines
from harness.waiting import PATIENCE_S

pytestmark = [pytest.mark.java, pytest.mark.xdist_group("secured")]

DAY_MS = 24 * 3600 * 1000


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    with secured_broker(tmp_path_factory.mktemp("secured")) as broker:
        yield broker


def allow(secured, site, role, *scope, user=None):
    acls = site.ask("topics", "--role", role, "--principal", f"User:{user or role}", *scope)["acls"]
    secured.allow(acls)
    return acls


def line(order, **fields):
    return {
        "order": order,
        "line": 1,
        "product": "valve",
        "price": "1",
        "quantity": 1,
        "amount": "1",
    } | fields


# Connections


@pytest.mark.parametrize("kind", ["tls", "mutual", "scram"])
def test_the_main_job_runs_over_tls(secured, deploy, kind):
    site = deploy(notes(), cluster=secured.kafka, properties=getattr(secured, kind)())
    for role in ["bridge", "operator"]:
        allow(secured, site, role, user="client")
    site.post([note(1)])
    site.serve()
    assert site.run()["postings"] == 1
    assert [row["id"] for row in site.rows("notes")] == [1]


def test_a_connection_that_is_turned_away_ends_the_call_with_a_hint_and_no_secret(secured, deploy):
    wrong, scram = "wrong-hush-1234", secured.scram("bridge")
    by_name = secured.broker.addresses["TLS"].replace("127.0.0.1", "localhost")
    cases = [
        (scram | {"sasl.password": wrong}, "sasl.password"),
        (scram | {"sasl.password": wrong, "debug": "all"}, "sasl.password"),
        (scram | {"sasl.mechanism": "PLAIN"}, "one that this listener offers"),
        (scram | {"bootstrap.servers": secured.broker.addresses["TLS"]}, "has no SASL"),
        (secured.tls() | {"ssl.ca.location": str(secured.folder / "other-ca.pem")}, "ssl.ca.location"),
        (secured.tls() | {"bootstrap.servers": by_name, "broker.address.family": "v4"}, "name the hosts"),
        (secured.tls("MUTUAL"), "ssl.certificate.location"),
        (secured.mutual("stranger"), "ssl.certificate.location"),
        (secured.scram("nobody"), "lacks an ACL on the topic"),
    ]
    calls = []
    for properties, hint in cases:
        site = deploy(notes(partitions=0), cluster=secured.kafka, properties=properties)
        # Both would wait for a broker that was merely away.
        calls += [(site.start(*command, "--json"), hint) for command in (["serve"], ["run", "memos"])]
    for call, hint in calls:
        assert hint in call.finish(1).json["error"]["hint"], call
        assert not any(secret in call.log + call.output for secret in (wrong, PASSWORD, KEY_PASSWORD))

    site = deploy(notes(), cluster=secured.kafka, properties=secured.mutual() | {"ssl.key.password": wrong})
    call = site.call("queues", status=2)
    assert "ssl.key.password" in call.log and wrong not in call.log


def test_the_systems_authorities_are_trusted(secured, deploy, tmp_path, monkeypatch):
    for name in ["SSL_CERT_FILE", "SSL_CERT_DIR"]:
        monkeypatch.delenv(name, raising=False)
    properties = {name: value for name, value in secured.tls().items() if name != "ssl.ca.location"}
    site = deploy(notes(), cluster=secured.kafka, properties=properties)
    assert "certificate verify failed" in site.call("topics", "--create", status=1).log
    site.call("topics", "--create", environment={"SSL_CERT_FILE": str(secured.folder / "ca.pem")})

    # Only this one process sees the folder in the place of the system's.
    shutil.copy(secured.folder / "ca.pem", tmp_path / "ca-certificates.crt")
    script = 'mount --bind "$0" /etc/ssl/certs && exec "$@"'
    through = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    if subprocess.run([*through, "true"], check=False).returncode != 0:
        pytest.skip("this user cannot have a mount namespace")
    site.call("topics", "--create", through=through)


# ACLs


class Cast:
    """A site with a user for each role, who has the role's ACLs and no others."""

    def __init__(self, secured, deploy, tmp_path):
        self.database = Sqlite(tmp_path / "erp.db")
        self.database.execute(SQLITE_LINES)
        self.site = site = deploy(
            notes(update_mode="serialized"),
            extracted_lines(self.database, "counter", {"partitions": 2}),
            cluster=secured.kafka,
            properties=secured.login("${ROLE:-bridge}"),
        )
        require_confirmations(site)
        self.sink, self.group = site.topic("sink"), site.topic("consumer.search")
        site.kafka.create_topic(self.sink)
        scope = ["--destination", "reports", "--sink", self.sink]
        self.acls = [acl for role in ROLES for acl in allow(secured, site, role, *scope)]

    def call(self, role, *arguments, status=0):
        return self.site.call(*arguments, "--json", status=status, environment={"ROLE": role}).json

    def request(self, *arguments, role="destination", destination="reports", status=0):
        return self.call(
            role, "request", "order_lines", "--destination", destination, *arguments, status=status
        )


@pytest.fixture
def cast(secured, deploy, tmp_path):
    return Cast(secured, deploy, tmp_path)


def produce(cast):
    site, postings = cast.site, [step("a", 1), bad_step("b", 2)]
    cast.call("producer", "post", "memos", export(site, postings))
    confirm(site, postings)
    add_lines(cast.database, "1")
    cast.call("producer", "extract", "lines")
    cast.call("operator", "run", "lines")
    site.post_documents([("unpublished/1", line("unpublished"))], "lines")
    state = ["--datasource", "order_lines", "--contains", "full"]
    assert (
        cast.call("producer", "post", "lines", export(site, [line("1"), line("2")]), *state)["deleted"] == 1
    )


def operate(cast):
    for command in [
        ["run", "memos"],
        ["held", "show", "memos", "--all"],
        ["held", "discard", "memos", "--all", "--force"],
        ["setup", "begin", "lines"],
        ["setup", "load", "order_lines", export(cast.site, [line("3")])],
        ["setup", "finish", "lines"],
        ["job", "pause", "memos"],
        ["job", "list"],
        ["queues"],
        ["show", "order_lines"],
        ["schema", "check"],
        ["topics", "--create"],
        ["destination", "register", "search", "notes", "--group", cast.group],
    ]:
        cast.call("operator", *command)


def load(cast):
    init = cast.request("--mode", "init", "--out", cast.site.folder / "init.jsonl")
    assert init["rows"] == 3
    cast.call("destination", "confirm", init["id"])
    cast.site.post_documents([("4", line("4"))], "lines")
    cast.call("operator", "run", "lines")
    assert cast.request("--topic", cast.sink)["rows"] == 1
    cast.call("destination", "replay", "order_lines", "--from", "0:0", "--topic", cast.sink)
    cast.call("destination", "requests")


def read_one(secured, site, group):
    consumer = Consumer(secured.login("consumer") | {"group.id": group, "auto.offset.reset": "earliest"})
    consumer.subscribe([site.topic("delta.notes")])
    assert consumer.poll(PATIENCE_S).error() is None
    consumer.commit(asynchronous=False)
    consumer.close()


def mend(cast):
    for topic in ["delta.order_lines", "state.lines", "requests"]:
        cast.site.kafka.alter(cast.site.topic(topic), {"unclean.leader.election.enable": "true"})
    assert cast.call("operator", "diagnose", "order_lines", "--repair")["consistent"]
    cast.call("operator", "destination", "rewind", "search", "--to", "0:0")
    cast.call("operator", "destination", "list")
    cast.call("operator", "destination", "delete", "reports")
    cast.call("operator", "setup", "refresh", "lines")
    assert cast.call("operator", "trim", "lines", "--keep", "0s")["datasources"][0]["luws"] > 0
    cast.call("operator", "setup", "refresh", "lines")


OWN_TOPICS = ["delta", "setup", "rejected", "state", "commands", "events", "catalog", "requests"]
NOT_TRIED = {
    # The tests' own client confirms.
    ("producer", "Write", "topic", "confirmations"),
    # The bridge has made the topics.
    *(("operator", "Create", "topic", kind) for kind in OWN_TOPICS),
    ("operator", "DescribeConfigs", "topic", "postings"),
    # For the monitor's diagnosis.
    ("bridge", "Read", "topic", "events"),
}


def test_each_role_does_its_work_under_just_its_acls(secured, cast):
    site = cast.site
    bridge = site.serve()
    wait_until(lambda: site.kafka.partitions(site.topic("requests")), "the bridge's topics")
    produce(cast)
    operate(cast)
    load(cast)
    read_one(secured, site, cast.group)
    mend(cast)

    # A node that starts refreshes the setup and trims, if there is reason to, and stores where the group is.
    read_one(secured, site, cast.group)
    site.post_documents([("5", line("5"))], "lines")
    cast.call("operator", "run", "lines")
    bridge.stop()
    site.configuration.write_text(site.configuration.read_text() + "keep: 1s\n")
    aged = ["trim", "lines", "--dry-run"]
    wait_until(lambda: cast.call("operator", *aged)["datasources"][0]["refresh_frees"], "LUWs to age")
    bridge = site.serve()
    bridge.wait_for_log("of the LUWs of order_lines")
    storing = ("bridge", "Write", "transactional-id", "destination")
    wait_until(lambda: storing in used(secured, cast), "the group's pointer to be stored")
    bridge.stop()

    cast.call("operator", "destination", "delete", "search")
    site.datasource("notes").key = ["id", "text"]
    site.change_settings()
    cast.call("operator", "schema", "accept", "memos")
    site.post_documents([(f"{order}/1", line(str(order))) for order in range(6, 10)], "lines")
    cast.call("operator", "lanes", "set", "lines", "2", "--partitioner", "murmur2")

    # A denial that a command swallows would show here. A producer may do without the size limit.
    denied = {verdict for verdict in secured.verdicts("Denied") if verdict[3].startswith(site.name)}
    assert {verdict[:2] for verdict in denied} <= {("User:producer", "DescribeConfigs")}, denied
    unused = granted(cast) - used(secured, cast) - NOT_TRIED
    assert not unused, sorted(unused)


def kind_of(cast, name):
    """Such as "delta" for all delta topics."""
    return name.removeprefix(f"{cast.site.name}.").split(".")[0]


def granted(cast):
    return {
        (acl["role"], operation, acl["type"], kind_of(cast, acl["name"]))
        for acl in cast.acls
        for operation in acl["operations"]
    }


def used(secured, cast):
    return {
        (principal.removeprefix("User:"), operation, kind, kind_of(cast, name))
        for principal, operation, kind, name in secured.verdicts("Allowed")
        if name.startswith(cast.site.name)
    }


def test_no_role_does_anothers_writing(secured, cast):
    site = cast.site
    cast.call("bridge", "topics", "--create")
    writers = {
        "postings.memos": {"producer"},
        "delta.notes": {"bridge"},
        "rejected.memos": {"bridge"},
        "setup.notes": {"bridge", "operator"},
        "state.memos": {"bridge", "operator"},
        "commands.memos": {"bridge", "operator"},
        "events": {"bridge", "operator"},
        "catalog": {"bridge", "operator", "producer"},
        "requests": {"bridge", "operator", "destination"},
        "sink": {"destination"},
    }
    for role in ROLES:
        producer = Producer(secured.login(role) | {"log_level": 0, "topic.metadata.propagation.max.ms": 0})
        outcomes = {}
        forbidden = [topic for topic, roles in writers.items() if role not in roles]
        for topic in forbidden:
            try:
                producer.produce(site.topic(topic), b"", b"key", on_delivery=partial(note_outcome, outcomes))
            except KafkaException as error:
                outcomes[site.topic(topic)] = error.args[0].code()
        assert producer.flush(PATIENCE_S) == 0
        assert outcomes == {site.topic(topic): KafkaError.TOPIC_AUTHORIZATION_FAILED for topic in forbidden}

    def denial(answer):
        assert "deltaq topics" in answer["error"]["hint"]
        return answer["error"]["message"]

    postings = export(site, [note(1)])
    assert site.topic("post.memos") in denial(cast.call("operator", "post", "memos", postings, status=1))
    assert site.topic("postings.memos") in denial(
        cast.call("destination", "post", "memos", postings, status=1)
    )
    no_data = ["--mode", "init-no-data"]
    assert site.topic("destination.other") in denial(cast.request(*no_data, destination="other", status=1))
    assert site.topic("requests") in denial(cast.request(*no_data, role="producer", status=1))
    assert site.topic("setup.memos") in denial(cast.call("destination", "setup", "begin", "memos", status=1))
    assert site.topic("commands.memos") in denial(cast.call("producer", "run", "memos", status=1))
    assert not any(site.kafka.ends(site.topic(topic))[0] for topic in writers)


def note_outcome(outcomes, error, message):
    outcomes[message.topic()] = error and error.code()


@pytest.mark.parametrize(
    ("role", "operation", "resource"),
    [("producer", "Write", "postings.memos"), ("operator", "Read", "catalog")],
)
def test_one_missing_acl_is_named(secured, deploy, role, operation, resource):
    site = deploy(notes(), cluster=secured.kafka, properties=secured.login("${ROLE:-bridge}"))
    allow(secured, site, "bridge")
    site.call("topics", "--create")
    site.kafka.produce(site.topic("catalog"), [Message(b"filler", b"")])
    acls = site.ask("topics", "--role", role, "--principal", f"User:{role}")["acls"]
    (acl,) = (acl for acl in acls if acl["name"] == site.topic(resource))
    acl["operations"] = [*(name for name in acl["operations"] if name != operation), "Describe"]
    secured.allow(acls)
    command = ["post", "memos", export(site, [note(1)])] if role == "producer" else ["setup", "list"]
    error = site.call(*command, "--json", status=1, environment={"ROLE": role}).json["error"]
    assert site.topic(resource) in error["message"] and "lacks an ACL on the topic" in error["hint"]


def test_a_bridge_that_may_not_store_a_groups_pointer_trims_and_says_so(secured, deploy):
    site = deploy(notes(), cluster=secured.kafka, properties=secured.login("${ROLE:-bridge}"))
    for role in ("producer", "operator", "consumer"):
        allow(secured, site, role)
    acls = site.ask("topics", "--role", "bridge", "--principal", "User:bridge")["acls"]
    secured.allow([acl for acl in acls if acl["name"] != site.topic("destination.")])
    site.post([note(1)])
    site.serve()
    operator, group = {"ROLE": "operator"}, site.topic("consumer.search")
    wait_until(lambda: site.kafka.partitions(site.topic("requests")), "the bridge's topics")
    site.call("run", "memos", environment=operator)
    site.call("destination", "register", "search", "notes", "--group", group, environment=operator)
    read_one(secured, site, group)

    trim = site.call("trim", "memos", "--keep", "0s", "--force", "--json")

    assert trim.json["datasources"][0]["luws"] == 1
    assert "the pointer of search is not stored" in trim.log


def test_kafkas_tool_takes_the_printed_arguments(secured, deploy):
    site = deploy(notes(), plain_lines(), cluster=secured.kafka)
    principal = "User:CN=O'Neil Ltd,OU=search"
    scope = ["--role", "consumer", "--principal", principal, "--group", "search"]
    tool = java("org.apache.kafka.tools.AclCommand", "--bootstrap-server", secured.broker.address)
    subprocess.run(
        ["xargs", "-L1", *tool],
        input=site.call("topics", "--kafka-acls", *scope).output,
        text=True,
        check=True,
    )
    wanted = bindings(site.ask("topics", *scope)["acls"])
    assert len(wanted) == 3
    wait_until(lambda: {acl for acl in secured.acls() if acl.principal == principal} == wanted, "the ACLs")

    printed = set()
    for words in map(shlex.split, site.call("topics", "--kafka-acls").output.splitlines()):
        pairs = list(zip(words[1::2], words[2::2], strict=True))
        grant = {"principal": pairs[0][1], "pattern": pairs[1][1]}
        grant["operations"] = [value for option, value in pairs if option == "--operation"]
        resources = [(option, name) for option, name in pairs[2:] if option != "--operation"]
        printed |= bindings(grant | {"type": option[2:], "name": name} for option, name in resources)
    assert printed == bindings(site.ask("topics")["acls"])


def test_a_role_can_be_kept_to_one_application(deploy, secured):
    site = deploy(notes(), plain_lines(), cluster=secured.kafka)
    for role in ROLES:
        table = site.call("topics", "--role", role, "--application", "memos").output
        assert ("lines" in table) == (role == "bridge")
    for wrong in [["--role", "king"], ["--principal", "User:x"], ["--group", "*"], ["--application", "none"]]:
        site.call("topics", *wrong, status=2)


# Erasure


def test_an_erased_document_leaves_no_trace(secured, deploy):
    """Follows docs/erasure.md."""
    site, kafka = deploy(plain_lines(lanes=2, partitions=2), cluster=secured.kafka), secured.kafka
    marker = uuid.uuid4().hex
    site.call("topics", "--create")
    topics = [site.posting_topic(), *(topic["name"] for topic in site.ask("topics")["topics"])]

    def traces():
        """The folders that hold the marker, on the broker's disk and on the node's."""
        data = secured.broker.folder / "node-0" / "data"
        folders = [*data.glob(f"{site.name}.*"), site.folder / "store"]
        found = subprocess.run(
            ["grep", "-rlsF", marker, *folders], capture_output=True, text=True, check=False
        )
        return {
            Path(path).parent.name.removeprefix(f"{site.name}.").split("-")[0]
            for path in found.stdout.split()
        }

    bridge = site.serve()
    site.call("setup", "begin", "lines")
    site.call("setup", "load", "order_lines", export(site, [line("1", label=marker), line("2")]))
    site.call("setup", "finish", "lines")
    destination = Destination(site).init()
    unfit = [(f"{order}/1", line(order, label=marker, price="dear")) for order in "34"]
    site.post_documents([("5/1", line("5", label=marker)), *unfit, ("6/1", line("6"))])
    site.run()
    mended = site.folder / "mended.json"
    mended.write_bytes(to_json(line("3", label=marker)))
    site.call("held", "replace", "lines", mended, "--document", "3/1")
    holders = ["postings.lines", "delta.order_lines", "setup.order_lines", "rejected.lines", "state.lines"]
    assert traces() == {*holders, "commands.lines", "store"}

    site.call("held", "discard", "lines", "--document", "4/1", "--force")
    site.post_documents([("1/1", None), ("3/1", None), ("5/1", line("5", label="erased"))])
    site.run()

    # In place of the day that the page says to wait.
    for topic in topics[1:]:
        settings = kafka.settings(topic)
        if "commands" not in topic:
            assert int(settings["segment.ms"]) <= DAY_MS
            assert settings["cleanup.policy"] == "delete" or int(settings["max.compaction.lag.ms"]) <= DAY_MS
            kafka.alter(topic, {"segment.ms": 1, "min.compaction.lag.ms": 0, "max.compaction.lag.ms": 1})
    kafka.alter(site.posting_topic(), {"segment.ms": 1})
    newer = site.post_documents([(f"{order}/1", line(order)) for order in "789abc"])
    assert {message.partition for message in newer} == {0, 1}
    site.run()
    destination.book()
    destination.book()
    site.call("setup", "refresh", "lines")
    site.call("trim", "lines", "--keep", "0s")
    kafka.expire(site.posting_topic())
    wait_until(lambda: traces() <= {"rejected.lines", "commands.lines", "store"}, "the broker to clean up")

    bridge.stop()
    site.delete_store()
    kafka.delete_topic(site.topic("commands.lines"))
    kafka.delete_topic(site.topic("rejected.lines"))
    site.serve()
    site.post_documents([("6/1", line("6", quantity=2))])
    site.run()
    wait_until(lambda: not traces(), "the deleted topics' files to go")
    for topic in topics:
        assert marker not in repr(kafka.read(topic, isolation="read_uncommitted"))

    assert [(row["_mode"], row["quantity"]) for row in destination.book()] == [("BEFORE", -1), ("AFTER", 2)]
    labels = {row["order"]: row["label"] for row in full(site)}
    assert labels == dict.fromkeys("26789abc") | {"5": "erased"}
    assert site.ask("diagnose", "order_lines")["consistent"]

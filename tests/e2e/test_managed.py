"""A cluster that caps and refuses topic settings, and wants tokens. They share a broker of their own."""

import json
import random
import shlex
import sys
import time
from pathlib import Path

import pytest
from confluent_kafka import KafkaException
from harness import Destination, Kafka, Message, Shop, note, notes, sales, wait_until
from harness.applications import whole_sales
from harness.encoding import record_codec, to_json
from harness.holds import held, published
from harness.managed import CLIENT_ID, CLIENT_SECRET, Issuer, managed_broker
from harness.requests import publish, read_rows
from harness.setups import assert_books_to, full, set_up

pytestmark = [pytest.mark.java, pytest.mark.xdist_group("managed")]

MIB = 1 << 20
# The headers of a record batch and of its one record, with a key of one byte.
FRAMING_BYTES = 61 + 14
COMMAND = "sasl.oauthbearer.token.command"


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    with Issuer(tmp_path_factory.mktemp("issuer")) as issuer:
        yield issuer


@pytest.fixture(scope="module")
def broker(tmp_path_factory, issuer):
    with managed_broker(tmp_path_factory.mktemp("managed"), issuer) as broker:
        yield broker


@pytest.fixture
def managed(broker, open_site):
    """Makes a site to enter. `rules` is the start of its name, by which the broker's policy goes."""

    def managed(application, rules="capped", **options):
        site = open_site(application, cluster=Kafka(broker.address), **options)
        site.name = f"{rules}-{site.name}"
        site.reconfigure(application)
        return site

    return managed


def limits(site):
    """The text of each, by its topic's suffix and its setting."""
    return {
        (topic.removeprefix(site.topic("")), limit["setting"]): limit["limit"]
        for limit in site.ask("topics", "--check")["limits"]
        for topic in limit["topics"]
    }


# Topic settings


def test_the_main_job_runs_where_messages_are_capped_and_small_segments_refused(managed):
    with managed(sales()) as site:
        for refused in [{"max.message.bytes": 8 * MIB + 1}, {"segment.bytes": 50 * MIB - 1}]:
            with pytest.raises(KafkaException, match="POLICY_VIOLATION"):
                site.kafka.create_topic(site.topic("other"), 1, refused)
        shop, bridge = Shop(), site.serve()
        postings = site.folder / "postings.jsonl"
        postings.write_bytes(b"".join(to_json(posting) + b"\n" for posting in shop.postings(20)))
        site.call("post", "sales", postings)
        assert site.run()["postings"] == 20
        assert site.kafka.settings(site.topic("commands.sales"))["max.message.bytes"] == str(8 * MIB)
        assert site.kafka.settings(site.topic("catalog"))["segment.bytes"] == str(50 * MIB)
        assert "max.message.bytes=8388608, so a posting of more than 8372224 bytes" in bridge.log
        assert set(limits(site)) == {
            ("rejected.sales", "max.message.bytes"),
            ("commands.sales", "max.message.bytes"),
            ("catalog", "segment.bytes"),
            ("requests", "segment.bytes"),
        }

        (mended,) = site.messages(shop.postings(1))
        site.produce([Message(mended.key, b"{")])
        assert site.run()["held"] == 1
        (site.folder / "mended.json").write_bytes(mended.value)
        site.call("held", "replace", "sales", site.folder / "mended.json", "--all")

        set_up(site, shop)
        warehouse = Destination(site)
        path = warehouse.path()
        site.call("confirm", warehouse.ask("--mode", "init", "--out", path)["id"])
        publish(site, shop.postings(20))
        assert_books_to(site, read_rows(path.read_bytes()) + warehouse.book(), shop.rows("order_lines"))
        assert site.ask("diagnose", "order_lines")["consistent"]
        (trimmed,) = site.ask("trim", "order_lines", "--keep", "1ms", "--force")["datasources"]
        assert trimmed["luws"] > 0


@pytest.mark.parametrize(("rules", "cap"), [("capped", 8 * MIB), ("strict", 2 * MIB)])
def test_the_largest_posting_is_rejected_held_and_replaced_within_the_stated_limit(managed, rules, cap):
    with managed(notes(topic_settings={"max.message.bytes": cap}), rules) as site:
        bridge = site.serve()
        sent = Message(b"1", random.Random(1).randbytes(cap - FRAMING_BYTES))
        site.produce([sent], properties={"message.max.bytes": 2 * cap})
        assert site.run()["held"] == 1
        whole = record_codec("message").decode_body(b"".join(part.value for part in site.rejected()))
        assert whole["value"] == sent.value
        bridge.crash()
        site.delete_store()
        site.serve()

        def replace(size, status):
            posting = to_json(note(1) | {"padding": ""})
            (site.folder / "mended.json").write_bytes(posting[:-2] + b"x" * (size - len(posting)) + b'"}')
            return site.call("held", "replace", "memos", site.folder / "mended.json", "--all", status=status)

        assert "max.message.bytes" in replace(cap - 10, status=1).log
        assert held(site) == [("1", "rejected")]
        stated = limits(site)["commands.memos", "max.message.bytes"]
        replace(next(int(word) for word in stated.split() if word.isdigit()), status=0)
        assert published(site) == [1]


def test_documents_flow_where_nobody_may_set_segments_or_lags(managed):
    with managed(whole_sales(), "strict") as site:
        shop, bridge = Shop(), site.serve()
        site.post_documents(shop.documents(20))
        site.run()
        set_up(site, shop)
        assert_books_to(site, full(site), shop.rows("order_lines"))
        assert site.kafka.settings(site.topic("state.sales"))["min.compaction.lag.ms"] == "0"
        assert ("state.sales", "max.compaction.lag.ms") in limits(site)
        assert "may be held" in limits(site)["state.sales", "max.message.bytes"]

        def order(name, lines):
            line = {"product": "p" * 100_000, "price": "1", "quantity": 1}
            head = {
                "order": name,
                "market": "Peru",
                "ordered_at": "2024-03-01T09:00:00Z",
                "line_count": lines,
            }
            return Message(
                name.encode(), to_json(head | {"lines": [line | {"line": n} for n in range(lines)]})
            )

        compressed = {"compression.type": "zstd", "message.max.bytes": 8 * MIB}
        site.produce([order("fits", 19)], properties=compressed)
        site.produce([order("large", 22)], properties=compressed)
        assert site.run()["held"] == 1
        assert [entry["document"] for entry in site.ask("held", "list", "sales")["held"]] == ["large"]
        assert sum(row["order"] == "fits" for row in site.rows("order_lines", same_input=False)) == 19
        assert bridge.running


def test_a_cluster_that_keeps_nothing_for_good_is_refused_and_gets_no_topic(managed):
    with managed(notes(), "forgetful") as site:
        assert "retention.ms=-1" in site.ask("serve", status=3)["error"]["hint"]
        assert {topic for topic in site.kafka.topics() if site.name in topic} == {site.posting_topic()}


# Tokens


def bearer(broker, **properties):
    login = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "OAUTHBEARER"}
    return {"bootstrap.servers": broker.addresses["BEARER"]} | login | properties


def fetching(issuer):
    opener = "r.build_opener(r.ProxyHandler({}))"
    fetch = f"import urllib.request as r; print({opener}.open({issuer.url!r}).read().decode())"
    return shlex.join([sys.executable, "-c", fetch])


def assert_no_token_shows(site, issuer):
    printed = "".join(path.read_text() for path in site.folder.glob("calls/*") if path.is_file())
    assert not any(token.rsplit(".", 1)[1] in printed for token in issuer.issued)


def test_all_clients_share_the_commands_token_and_renew_it(managed, broker, issuer, tmp_path, monkeypatch):
    monkeypatch.setattr(issuer, "lifetime_s", 6)
    runs, broken = tmp_path / "runs", tmp_path / "broken"
    # The shell's parent is deltaq.
    command = (
        f"if [ -e {broken} ]; then echo no luck >&2; exit 1; fi; echo $PPID >>{runs}; {fetching(issuer)}"
    )
    properties = bearer(broker, **{COMMAND: command, "debug": "security"})
    with managed(notes(lanes=2, partitions=2), properties=properties) as site:
        bridge = site.serve()
        site.post([note(1)])
        began = time.monotonic()
        run = site.start_run().finish()
        assert run.json["postings"] == 1
        # One token for all its clients, and then one for each half of a lifetime.
        assert runs.read_text().split().count(str(run.pid)) <= 1 + (time.monotonic() - began) / 3

        # By the third, the first token has expired, and the broker has ended all that rests on it.
        wait_until(lambda: runs.read_text().split().count(str(bridge.pid)) >= 3, "two renewals")
        site.post([note(2)])
        assert site.run()["postings"] == 1
        assert "Authentication failed" not in bridge.log and "invalid_token" not in bridge.log

        broken.touch()
        bridge.wait_for_log("cannot renew the token for Kafka, and will try again")
        broken.unlink()
        bridge.wait_for_log("the token command works again")
        site.post([note(3)])
        assert site.run()["postings"] == 1
        assert sorted(published(site)) == [1, 2, 3]
    assert_no_token_shows(site, issuer)


def test_a_token_command_that_does_not_work_ends_the_call_with_the_reason(managed, broker, issuer, tmp_path):
    token, sleeper = issuer.token(), tmp_path / "sleeper"
    cases = [
        ({COMMAND: f"echo 'no session: {token}' >&2; exit 7"}, 1, "ended with status 7: no session: ..."),
        ({COMMAND: "true"}, 1, "printed no token"),
        ({COMMAND: f"echo Bearer {token}"}, 1, "printed no token"),
        ({COMMAND: f"echo {issuer.token(exp=1000)}"}, 1, "has expired"),
        (
            {COMMAND: f"sleep 30 & echo $! >{sleeper}; wait", f"{COMMAND}.timeout.ms": 1000},
            1,
            "within 1000 ms",
        ),
        ({COMMAND: f"echo {issuer.token(aud='other')}", "debug": "all"}, 1, "does not take the token"),
        ({COMMAND: f"echo {token}", "sasl.mechanism": "PLAIN"}, 2, "would not be used"),
    ]
    sites = [managed(notes(partitions=0), properties=bearer(broker, **case[0])) for case in cases]
    calls = [site.start("queues") for site in sites]
    for site, call, (_, status, words) in zip(sites, calls, cases, strict=True):
        assert words in call.finish(status).log
        assert_no_token_shows(site, issuer)
    command_line = Path(f"/proc/{sleeper.read_text().strip()}/cmdline")
    assert not command_line.exists() or command_line.read_bytes() == b""


def test_a_token_command_may_answer_in_json(managed, broker, issuer):
    answer = json.dumps({"access_token": issuer.token(), "expires_in": 60})
    properties = {COMMAND: f"echo '{answer}'", "sasl.oauthbearer.extensions": "logicalCluster=a,pool=b"}
    with managed(notes(), properties=bearer(broker, **properties)) as site:
        site.call("topics", "--create")
        assert site.topic("catalog") in site.kafka.topics()


def test_the_main_job_runs_with_oidc(managed, broker, issuer):
    oidc = {
        "sasl.oauthbearer.method": "oidc",
        "sasl.oauthbearer.token.endpoint.url": issuer.url,
        "sasl.oauthbearer.client.id": CLIENT_ID,
        "sasl.oauthbearer.client.secret": CLIENT_SECRET,
    }
    wrong = bearer(broker, **oidc | {"sasl.oauthbearer.client.secret": "wrong-hush-1234"})
    refused = managed(notes(partitions=0), properties=wrong).start("queues")
    with managed(notes(), properties=bearer(broker, **oidc)) as site:
        site.serve()
        site.post([note(1)])
        assert site.run()["postings"] == 1
        assert published(site) == [1]
    assert_no_token_shows(site, issuer)
    assert "sasl.oauthbearer.client.id" in refused.finish(1).log
    assert "wrong-hush" not in refused.log

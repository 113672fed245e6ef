"""The monitor: its probes, who may ask it, the page, the metrics and their alerts, the logs, and secrets."""

import base64
import json
import re
import shlex
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource
from harness import Destination, Message, Shop, note, notes, sales, wait_until
from harness.browser import Browser
from harness.holds import bad_step, step
from harness.monitor import Monitor
from harness.paths import ROOT
from harness.registry import framing

MONITORING = ROOT / "deploy" / "monitoring"
TOKEN = "a-token-for-tests"
MARKUP = "<img src=x onerror=alert(1)>"
shared = pytest.mark.xdist_group("monitor")


def watch(deploy, *applications, token=None, settings=None, **options):
    monitor = Monitor(token)
    site = deploy(*applications, settings=monitor.settings | (settings or {}), **options)
    bridge = site.serve()
    monitor.wait_for("/healthz")
    return site, bridge, monitor


def promtool(*arguments, text=None):
    call = subprocess.run(["promtool", *arguments], input=text, text=True, capture_output=True, check=False)
    assert call.returncode == 0, call.stdout + call.stderr


def follow(site, problem):
    for command in re.findall(r"`deltaq ([^`]*)`", problem["remedy"]):
        site.call(*shlex.split(command))


@pytest.fixture(scope="module")
def troubled(open_site):
    """It has held postings, a red request and a backlog. All that comes from rows says PRIVATE, or 1.239."""
    monitor = Monitor(TOKEN)
    memos = notes(schedule="0 0 1 1 *", update_mode="direct")
    applications = sales(lanes=2, partitions=2, luw_documents=10), memos
    with open_site(*applications, settings=monitor.settings) as site:
        site.serve()
        shop = Shop()
        for count in 30, 50:
            site.post(shop.postings(count))
            site.run()
        site.post(
            [bad_step("PRIVATE", 1), step("PRIVATE", 2), step("b", 3, tone="PRIVATE: count: x")], "memos"
        )
        site.run("memos")
        failing = Destination(site).init("--from", "earliest", "--select", "product=PRIVATE")
        site.call("fail", failing.delta()[0]["id"], "--reason", "cannot book PRIVATE")
        site.call("destination", "register", "search", "orders", "--group", MARKUP)
        site.post(shop.postings(7))
        site.wait_for_staged(7)
        monitor.status()
        yield site, monitor, failing


@shared
def test_all_but_the_probes_need_the_token(troubled):
    _, monitor, _ = troubled

    def basic(pair):
        return "Basic " + base64.b64encode(pair.encode()).decode()

    wrong = [
        "",
        "Bearer ",
        f"Bearer {TOKEN}x",
        f"Bearer {TOKEN[:-1]}",
        TOKEN,
        "Basic !",
        basic(TOKEN),
        basic("a:"),
    ]
    for path in "/", "/page.js", "/status.json", "/metrics":
        assert monitor.get(path, {}).headers["WWW-Authenticate"].startswith("Basic ")
        assert {monitor.get(path, {"Authorization": given}).status for given in wrong} == {401}
        assert monitor.get(path).status == 200
        assert monitor.get(path, {"Authorization": basic(f":{TOKEN}")}).status == 200
    assert [monitor.get(path, {}).status for path in ("/healthz", "/readyz", "/other")] == [200, 200, 404]
    assert monitor.get("/", method="POST").status == 405


@shared
def test_it_shows_what_the_commands_show_but_nothing_of_the_rows(troubled):
    site, monitor, _ = troubled
    status = monitor.status()
    lanes = [lane for application in status["overview"]["applications"] for lane in application["lanes"]]
    assert sum(lane.pop("published") for lane in lanes) == 83
    assert lanes == site.ask("queues")["queues"]
    destinations = site.ask("destination", "list")["destinations"]
    assert [entry.pop("problem") for entry in destinations] == [None] * len(destinations)
    assert status["overview"]["destinations"] == destinations
    assert [run["postings"] for run in status["overview"]["applications"][0]["runs"]] == [30, 50]
    assert sorted((r["reason"], r["postings"]) for r in status["inspection"]["holds"][1]["reasons"]) == [
        ("cost: has too many decimal places", 1),
        ("tone: is not a symbol of the enum", 1),
        ("waits behind an earlier posting of its document", 1),
    ]
    assert monitor.metric("held_postings_by_code", application="memos", code="not_a_symbol") == [1]
    private = re.compile(r"PRIVATE|(?<!\d)1\.239")
    assert private.search(site.call("held", "list", "memos").output)
    assert not private.search(json.dumps(status) + monitor.get("/metrics").text)


@shared
def test_promtool_takes_the_metrics_and_all_that_use_them_name_real_ones(troubled):
    site, monitor, failing = troubled
    text = monitor.get("/metrics").text
    promtool("check", "metrics", text=text)
    assert sum(monitor.metric("staged_postings", application="sales")) == 7
    assert monitor.metric("stuck_postings", application="memos") == [3]
    assert monitor.metric("luws_total", datasource="orders") == [len(site.luws("orders"))]
    assert monitor.metric("request_status", destination=failing.name, status="red") == [1]
    assert monitor.metric("destination_read_luws", destination=failing.name) == [failing.entry()["read"]]

    def names(text):
        return set(re.findall(r"\bdeltaq_\w+", text))

    assert names((ROOT / "docs" / "monitor.md").read_text()) == names(text)
    assert names((MONITORING / "alerts.yaml").read_text()) <= names(text)
    assert names((MONITORING / "dashboard.json").read_text()) <= names(text)


@shared
@pytest.mark.java
def test_the_page_in_chromium(troubled, tmp_path):
    site, monitor, failing = troubled
    with Browser(tmp_path / "profile") as browser:
        browser.look(1200)
        browser.open(monitor.url)
        browser.wait_for("#diagnosis")
        assert browser.texts("#application-sales [data-label=Owner]") == [q["owner"] for q in site.queues()]
        assert len(browser.texts("#application-sales .wires path")) == 5
        assert len(browser.texts("#application-sales .plot rect.blue")) == 2
        assert len(browser.texts("#application-sales .plot .curve")) == 1
        assert browser.texts("#requests .pill.red") == ["red"]
        assert f"deltaq request order_lines --destination {failing.name} --repeat" in browser.texts(
            ".problem code"
        )
        for command in browser.texts("#held code"):
            assert site.ask(*shlex.split(command)[1:])["postings"] == 1
        browser.wait_for("#destinations", MARKUP)
        assert browser.texts("main img") == []

        backgrounds = set()
        for width, scheme in (1200, "light"), (1200, "dark"), (360, "light"):
            browser.look(width, scheme)
            browser.screenshot(tmp_path / f"{width}-{scheme}.png")
            backgrounds.add(browser.evaluate("getComputedStyle(document.body).backgroundColor"))
            overflowing = (
                "[...document.querySelectorAll('html, section')].some(e => e.scrollWidth > e.clientWidth)"
            )
            assert browser.evaluate(overflowing) is False
        assert len(backgrounds) == 2

        site.call("job", "pause", "memos")
        browser.wait_for(".problem code", "deltaq job resume memos")
        browser.wait_for("#application-memos .plot .curve")
        site.call("job", "resume", "memos")
        monitor.status(lambda status: not status["overview"]["applications"][1]["paused"])
        assert all(f"127.0.0.1:{monitor.port}/" in url for url in browser.requested())
        assert browser.complaints() == []


@pytest.mark.java
def test_each_alert_is_tested_and_explained_and_the_dashboard_parses(tmp_path):
    promtool("test", "rules", MONITORING / "alerts_test.yaml")
    alerts, tested, explained = (
        set(re.findall(r"Deltaq[A-Z]\w+", path.read_text()))
        for path in (
            MONITORING / "alerts.yaml",
            MONITORING / "alerts_test.yaml",
            ROOT / "docs" / "monitor.md",
        )
    )
    assert alerts == tested == explained
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    queries = [target["expr"].replace("$__rate_interval", "5m") for p in panels for target in p["targets"]]
    rules = [{"record": f"query{i}", "expr": query} for i, query in enumerate(queries)]
    (tmp_path / "rules.yaml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yaml")


def test_a_spare_node_is_ready_and_shows_the_whole_bridge(deploy):
    site, first, monitor = watch(deploy, notes())
    monitor.wait_for("/readyz")
    assert monitor.get("/metrics", {"Host": "rebound.example"}).status == 403
    assert monitor.get("/metrics", {"Host": "localhost:1"}).status == 200
    other = Monitor()
    site.reconfigure(notes(luw_documents=5))
    site.configuration.with_stem("second").write_text(
        site.configuration.read_text()
        .replace(monitor.settings["http"], other.settings["http"])
        .replace('"store"', '"second"')
    )
    site.serve(store="second")
    other.wait_for("/readyz")
    for each in monitor, other:
        assert "disagrees" in each.problem("disagreement")["detail"]
        assert each.metric("configuration_disagreement") == [1]
        each.wait_for("/readyz")
    wait_until(lambda: other.metric("lane_owner_info") == [1], "the lane's owner")
    third = site.serve(store="third")
    third.wait_for_log("this node goes on without one")
    third.wait_for_log("serving")
    assert first.running


def test_an_address_beyond_loopback_needs_a_token(deploy):
    site = deploy(
        notes(), settings={"http": "0.0.0.0:9480", "http_token": "${UNSET:-}", "log_format": "json"}
    )
    entry = json.loads(site.call("serve", status=2).log.splitlines()[-1])
    assert (entry["level"], "needs a token" in entry["message"]) == ("error", True)
    assert "http_token" in entry["hint"]


def test_a_silent_broker_holds_up_neither_the_probes_nor_the_end(deploy):
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor() as pool:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        _, bridge, monitor = watch(deploy, notes(), properties={"bootstrap.servers": address})
        scrape = pool.submit(monitor.metric, "state_readable")
        assert [monitor.get("/healthz").status, monitor.get("/readyz").status] == [200, 503]
        assert scrape.result() == [0]
        bridge.stop()


def test_the_shown_commands_mend_the_problems_and_ended_holds_are_not_listed(deploy):
    site, _, monitor = watch(deploy, notes({"images": "after"}))
    site.post([note(1000)] + [bad_step(f"d{number}", number) for number in range(600)])
    site.run()
    site.call("held", "discard", "memos", "--offsets", "0:1..350")
    site.call("job", "pause", "memos")
    topic = site.topic("delta.notes")
    expiry = ConfigEntry("retention.ms", "86400000", incremental_operation=AlterConfigOpType.SET)
    admin = AdminClient({"bootstrap.servers": site.kafka.address})
    (altered,) = admin.incremental_alter_configs(
        [ConfigResource("topic", topic, incremental_configs=[expiry])]
    ).values()
    altered.result()
    wait_until(lambda: site.kafka.settings(topic)["retention.ms"] == expiry.value, "the setting")

    (reason,) = monitor.status()["inspection"]["holds"][0]["reasons"]
    assert reason["postings"] == 250
    assert monitor.metric("diagnosis_findings", level="error") == [1]
    follow(site, monitor.problem("unsafe_setting"))
    site.call("diagnose", "notes")
    follow(site, monitor.problem("job_paused"))
    monitor.status(lambda status: all(problem["kind"] != "job_paused" for problem in status["problems"]))


def test_a_failed_load_and_added_partitions_show_with_their_own_commands(deploy):
    site, _, monitor = watch(deploy, notes(partitions=2, lanes=2))
    site.run()
    nightly = Destination(site, "notes")
    nightly.call("--mode", "full", "--exec", "exit 1", status=1)
    assert f"--destination {nightly.name} --mode full`" in monitor.problem("request_red")["remedy"]
    assert monitor.metric("request_status", mode="full", status="red") == [1]
    nightly.call("--mode", "full", "--exec", "cat >/dev/null")
    site.kafka.grow_topic(site.posting_topic(), 4)
    site.wait_for_state("stopped")
    follow(site, monitor.problem("lane_stopped"))
    site.run()
    monitor.status(lambda status: status["problems"] == [])
    assert len(site.events("lanes_set")) == 1


def test_no_secret_shows_even_if_a_server_repeats_it(registry, deploy):
    secrets = [TOKEN, "kafka-secret", "key-secret", "registry-secret", "database-secret"]
    registry.answer = lambda *_: (500, {"message": f"got {' '.join(secrets)} from you"})
    registry.credentials = "ada:registry-secret"
    settings = {
        "log_format": "json",
        "schema_registry": registry.url.replace("//", "//ada:registry%2Dsecret@"),
        "database": "DSN=erp;PWD=${UNSET:-database-secret}",
    }
    properties = {"sasl.password": "kafka-secret", "ssl.key.password": "key-secret", "debug": "conf"}
    application = notes(encoding="avro-confluent")
    site, bridge, monitor = watch(deploy, application, token=TOKEN, settings=settings, properties=properties)
    site.produce([Message(b"a", framing(1))])
    site.wait_for_state("waiting")

    hidden = "gives no usable answer: HTTP 500"
    assert hidden in monitor.problem("lane_hindered")["detail"]
    assert any(hidden in json.loads(line)["message"] for line in bridge.log.splitlines())
    shown = [
        bridge.log,
        site.call("queues").output,
        *(monitor.get(p).text for p in ("/status.json", "/metrics")),
    ]
    assert [secret for secret in secrets if secret in "".join(shown)] == []


def test_a_destination_that_holds_trimming_back_is_found_without_reading_luws(deploy):
    site, _, monitor = watch(deploy, notes(), settings={"keep": "1ms"})
    monitor.wait_for("/readyz")
    slow = Destination(site, "notes").init()
    site.post([note(1)])
    site.run()
    assert f"notes for {slow.name}: it has yet to book 1 " in monitor.problem("held_back")["title"]

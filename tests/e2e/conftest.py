"""Fixtures of the end-to-end tests.

$DELTAQ_BUILD is the folder of the programs. $DELTAQ_TEST_BROKER may name a running broker, to save starting
one. $DELTAQ_DATA is the folder of the real input; the tests that need it are skipped without it.
"""

import contextlib
import os
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import Broker, Kafka, Proxy, Shop, Site, retail, sales  # noqa: E402
from harness.registry import StandIn  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--sample", type=int, metavar="N", help="run every Nth test, and only its last case")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if step := config.getoption("--sample"):
        kept = list({(item.path, item.originalname): item for item in items}.values())[::step]
        config.hook.pytest_deselected(items=[item for item in items if item not in kept])
        items[:] = kept


def pytest_sessionstart(session):
    """Starts the shared broker. Workers start later, and inherit its address."""
    if "DELTAQ_TEST_BROKER" in os.environ or session.config.option.collectonly:
        return
    stack = contextlib.ExitStack()
    session.config.add_cleanup(stack.close)
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="deltaq-kafka-"))
    os.environ["DELTAQ_TEST_BROKER"] = stack.enter_context(Broker(Path(folder))).address


@pytest.fixture(scope="session")
def kafka():
    return Kafka(os.environ["DELTAQ_TEST_BROKER"])


@pytest.fixture(scope="session")
def open_site(kafka, tmp_path_factory):
    """Makes a Site, for a fixture of any scope to enter. It takes the applications and Site's options."""

    def open_site(*applications, cluster=kafka, **options):
        site = Site(cluster, tmp_path_factory.mktemp("site"), applications, **options)
        # With thousands of topics, the shared broker would take most of a core.
        site.deletes_topics = cluster is kafka
        return site

    return open_site


@pytest.fixture
def deploy(open_site):
    """Like `open_site`, but the site is entered, and lasts for the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *applications, **options: stack.enter_context(open_site(*applications, **options))


@pytest.fixture
def private_broker(tmp_path):
    """For a test that stops its broker. Ask for it before `deploy`, so that it outlives the site."""
    with Broker(tmp_path / "kafka") as broker:
        yield broker


@pytest.fixture
def proxy(kafka):
    """Ask for it before `deploy`, so that it outlives the site."""
    with Proxy(kafka.address) as proxy:
        yield proxy


@pytest.fixture
def registry():
    with StandIn() as registry:
        yield registry


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("DELTAQ_DATA"):
        pytest.skip("$DELTAQ_DATA does not name the real input")
    return Path(os.environ["DELTAQ_DATA"])


@pytest.fixture(scope="session")
def retail_days(real_data):
    return retail.read_days(real_data / "online-retail")


@pytest.fixture(scope="session")
def stocked(open_site):
    """A site with LUWs in two lanes, and no running bridge. Tests share it, so they only add destinations."""
    with open_site(sales(lanes=2, partitions=2, luw_documents=10)) as site:
        site.post(Shop().postings(120))
        bridge = site.serve()
        site.run()
        bridge.stop()
        yield site

"""$DELTAQ_TEST_BROKER may name a running broker, as for the end-to-end tests."""

import os

import pytest

pytest.register_assert_rewrite("job")

from harness import Broker, Kafka  # noqa: E402


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    if "DELTAQ_TEST_BROKER" in os.environ:
        yield Kafka(os.environ["DELTAQ_TEST_BROKER"])
        return
    with Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield Kafka(broker.address)

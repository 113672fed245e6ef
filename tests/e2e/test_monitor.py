"""The monitor's probes, and who may ask it."""

from harness import sales
from harness.monitor import Monitor


def test_a_spare_node_is_ready_and_a_taken_port_only_warns(deploy):
    monitor = Monitor("a-token-for-tests")
    site = deploy(sales(), settings=monitor.settings)
    site.serve()
    monitor.wait_for("/healthz")
    monitor.wait_for("/readyz")
    site.serve(store="second").wait_for_log("this node goes on without one")

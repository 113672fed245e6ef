"""A broker that answers, but slowly."""

import threading
import time

from harness import note, notes, wait_until
from harness.proxy import is_request

DESCRIBE_CONFIGS = 32
# A survey asks for a topic's settings, and one is due every 3 s.
DELAY_S = 3.2


def test_a_lane_whose_surveys_take_their_whole_interval_still_runs(proxy, deploy):
    site, delayed = deploy(notes(), properties={"bootstrap.servers": proxy.address}), threading.Event()
    site.serve()
    site.run()

    def delay(request, _):
        if is_request(request, DESCRIBE_CONFIGS):
            delayed.set()
            time.sleep(DELAY_S)
        return request

    proxy.filter = delay
    wait_until(delayed.is_set, "a survey")
    site.post([note(1)])
    assert site.run()["postings"] == 1

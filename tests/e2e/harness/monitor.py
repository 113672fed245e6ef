"""A node's monitor, as its clients see it."""

import http.client
import json
import re
from dataclasses import dataclass

from .broker import free_port
from .waiting import PATIENCE_S, wait_until


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str


class Monitor:
    """An address on loopback. Give `settings` to the site whose node is to listen there."""

    def __init__(self, token=None):
        self.port = free_port()
        self.token = token
        self.settings = {"http": f"127.0.0.1:{self.port}"} | ({"http_token": token} if token else {})

    def get(self, path, headers=None, method="GET"):
        """Without `headers` it gives the token. None if nothing listens."""
        if headers is None:
            headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        try:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        except ConnectionRefusedError:
            return None
        finally:
            connection.close()

    def wait_for(self, path, status=200):
        wait_until(
            lambda: (answer := self.get(path, {})) and answer.status == status, f"{status} from {path}"
        )

    @property
    def url(self):
        """As a browser gives the token."""
        return f"http://{f'anyone:{self.token}@' if self.token else ''}127.0.0.1:{self.port}/"

    def status(self, condition=lambda status: True):
        """What the page is drawn from, once all is read and meets the condition."""

        def complete():
            status = json.loads(self.get("/status.json").text)
            return (
                "at" in status["overview"] and "at" in status["inspection"] and condition(status) and status
            )

        return wait_until(complete, "the monitor's status")

    def problem(self, kind):
        problems = self.status(lambda status: any(p["kind"] == kind for p in status["problems"]))["problems"]
        return next(problem for problem in problems if problem["kind"] == kind)

    def metric(self, name, **labels):
        """The values of the samples that have these labels."""
        samples = re.findall(rf"^deltaq_{name}\{{(.*)\}} (\S+)$", self.get("/metrics").text, re.MULTILINE)
        return [float(value) for has, value in samples if all(f'{k}="{v}"' in has for k, v in labels.items())]

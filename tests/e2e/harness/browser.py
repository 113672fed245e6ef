"""Headless Chromium, driven through its DevTools pipe."""

import base64
import itertools
import json
import select
import subprocess

from .waiting import PATIENCE_S, wait_until

OPTIONS = [
    "--headless",
    "--no-sandbox",  # which it needs as root, and in most containers
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--hide-scrollbars",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-pipe",
]


class Browser:
    """One tab."""

    def __init__(self, folder):
        # The pipe is on the descriptors 3 and 4.
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "-", *OPTIONS]
        self._process = subprocess.Popen(
            [*command, f"--user-data-dir={folder}"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self._numbers, self._unread, self._events, self._session = itertools.count(1), b"", [], {}

    def __enter__(self):
        tab = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", **tab, flatten=True)
        for domain in "Network", "Runtime", "Log":
            self._call(f"{domain}.enable")
        return self

    def __exit__(self, *_):
        self._process.stdin.close()  # which ends it, with its children
        self._process.wait(PATIENCE_S)
        self._process.stdout.close()

    def open(self, url):
        self._call("Page.navigate", url=url)

    def look(self, width, scheme="light"):
        self._call(
            "Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False
        )
        self._call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def evaluate(self, expression):
        return self._call("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get(
            "value"
        )

    def texts(self, selector):
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"
        )

    def wait_for(self, selector, text=""):
        wait_until(
            lambda: any(text in shown for shown in self.texts(selector) or []), f"{text!r} in {selector}"
        )

    def screenshot(self, path):
        size = self._call("Page.getLayoutMetrics")["cssContentSize"]
        image = self._call("Page.captureScreenshot", captureBeyondViewport=True, clip=size | {"scale": 1})
        path.write_bytes(base64.b64decode(image["data"]))

    def requested(self):
        return [
            e["params"]["request"]["url"] for e in self._events if e["method"] == "Network.requestWillBeSent"
        ]

    def complaints(self):
        """Exceptions, failed requests, and whatever the page's security policy refused."""
        return [e for e in self._events if e["method"] in ("Runtime.exceptionThrown", "Log.entryAdded")]

    def _call(self, method, **parameters):
        call = {"id": next(self._numbers), "method": method, "params": parameters} | self._session
        self._process.stdin.write(json.dumps(call).encode() + b"\0")
        while "id" not in (message := self._receive()):
            self._events.append(message)
        assert "result" in message, message
        return message["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], PATIENCE_S)[0], "Chromium does not answer"
            more = self._process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        return json.loads(text)

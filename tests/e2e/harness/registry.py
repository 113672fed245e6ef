"""Schema registries: a client of Confluent's API, a stand-in for a server, and the real Apicurio Registry."""

import base64
import contextlib
import io
import json
import os
import re
import socket
import subprocess
import threading
import urllib.parse
import urllib.request
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fastavro

from .waiting import PATIENCE_S, wait_until


def avro_body(schema, value, named=None):
    """`named` are the schemas of the types that it refers to."""
    types: dict = {}
    for other in named or []:
        fastavro.parse_schema(other, types)
    stream = io.BytesIO()
    fastavro.schemaless_writer(stream, fastavro.parse_schema(schema, types), value)
    return stream.getvalue()


def framing(number):
    return b"\0" + number.to_bytes(4, "big")


class Registry:
    """What a producer or a consumer does with one."""

    url: str

    def call(self, method, path, body=None):
        headers = {"Content-Type": "application/vnd.schemaregistry.v1+json"}
        request = urllib.request.Request(self.url + path, body and json.dumps(body).encode(), headers)
        request.method = method
        with urllib.request.urlopen(request, timeout=PATIENCE_S) as answer:
            return json.load(answer)

    def register(self, subject, schema, references=()):
        """Returns its id. `references` are pairs of a type's name and the subject whose version 1 it is."""
        listed = [{"name": name, "subject": other, "version": 1} for name, other in references]
        path = f"/subjects/{urllib.parse.quote(subject, safe='')}/versions"
        return self.call("POST", path, {"schema": json.dumps(schema), "references": listed})["id"]

    def encode(self, subject, schema, value):
        return framing(self.register(subject, schema)) + avro_body(schema, value)

    def decode(self, data):
        assert data[0] == 0
        schema = self.call("GET", f"/schemas/ids/{int.from_bytes(data[1:5], 'big')}")["schema"]
        stream = io.BytesIO(data[5:])
        value = fastavro.schemaless_reader(stream, json.loads(schema))
        assert stream.read() == b"", "bytes left over"
        return value


class StandIn(Registry):
    """Serves the part of the API that deltaq uses, under a path prefix, and fails on demand.

    `credentials` is USER:PASSWORD, and `tls` a server's SSLContext; its own calls need neither. Set `fault`
    to an HTTP status, "drop" or "hang". `asked` has the paths that others have called.
    """

    PREFIX = "/registry/api"

    def __init__(self, credentials=None, tls=None):
        self.credentials = credentials
        self.fault = None
        self.asked = []
        self.schemas = []  # by id, from 1
        self.subjects = {}  # to the ids of their versions
        self.deleted = set()  # the subjects that are softly deleted
        self.ended = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"registry": self}))
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_port}{self.PREFIX}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.ended.set()
        self._server.shutdown()
        self._server.server_close()

    @staticmethod
    def guid(number):
        return uuid.uuid5(uuid.NAMESPACE_OID, str(number))

    def call(self, method, path, body=None):
        status, answer = self.answer(method, path, body)
        assert status == 200, answer
        return answer

    def answer(self, method, path, body, query=""):
        if found := re.fullmatch(r"/schemas/(?:ids|guids)/(.+)", path):
            for number, schema in enumerate(self.schemas, 1):
                if found[1] in (str(number), str(self.guid(number))):
                    return 200, schema
            return 404, {"error_code": 40403, "message": "Schema not found"}
        if not (found := re.fullmatch(r"/subjects/([^/]+)(/versions)?(?:/(\d+))?", path)):
            return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
        subject = urllib.parse.unquote(found[1])
        hidden = subject in self.deleted and query != "deleted=true"
        versions = [] if hidden else self.subjects.get(subject, [])
        if method == "GET" and int(found[3]) <= len(versions):
            return 200, self.schemas[versions[int(found[3]) - 1] - 1]
        entry = {name: value for name, value in (body or {}).items() if value}
        for number in versions:
            if self.schemas[number - 1] == entry:
                return 200, {"id": number}
        if method == "GET" or not found[2]:
            return 404, {"error_code": 40401, "message": f"Subject '{subject}' not found."}
        if entry not in self.schemas:
            self.schemas.append(entry)
        self.subjects[subject] = [*versions, self.schemas.index(entry) + 1]
        return 200, {"id": self.subjects[subject][-1]}


class _Handler(BaseHTTPRequestHandler):
    registry: StandIn

    def do_GET(self):
        registry, fault = self.registry, self.registry.fault
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, _, query = self.path.partition("?")
        registry.asked.append(path.removeprefix(registry.PREFIX))
        if fault == "hang":
            registry.ended.wait(PATIENCE_S)
        if isinstance(fault, str):
            return
        wanted = registry.credentials and "Basic " + base64.b64encode(registry.credentials.encode()).decode()
        if fault or self.headers["Authorization"] != wanted:
            status, answer = fault or 401, {"error_code": fault or 401, "message": "not now"}
        else:
            path = path.removeprefix(registry.PREFIX) if path.startswith(registry.PREFIX) else ""
            status, answer = registry.answer(self.command, path, json.loads(body or "null"), query)
        data = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Apicurio(Registry):
    """The real registry in $DELTAQ_REGISTRY, which keeps its schemas in memory."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}/apis/ccompat/v6"
        self._log = folder / "apicurio.log"
        (jar,) = Path(os.environ["DELTAQ_REGISTRY"]).glob("*-runner.jar")
        options = ["-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dquarkus.http.host=127.0.0.1"]
        with self._log.open("wb") as log:
            command = ["java", *options, f"-Dquarkus.http.port={port}", "-jar", str(jar)]
            self._process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def wait_until_ready(self):
        def ready():
            assert self._process.poll() is None, self._log.read_text()
            with contextlib.suppress(OSError):
                return self.call("GET", "/subjects") == []
            return False

        wait_until(ready, "the registry to start")

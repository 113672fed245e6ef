"""A broker with the rules of TopicPolicy.java, a listener for OAUTHBEARER, and an issuer of tokens."""

import base64
import contextlib
import json
import subprocess
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from .broker import Broker
from .java import class_path

CLIENT_ID = "bridge"
CLIENT_SECRET = "oidc-hush-4711"


def _base64(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class Issuer:
    """Signs JSON Web Tokens. At `url` it gives one to a GET, and to a POST of OAuth's client credentials."""

    def __init__(self, folder):
        self._key = folder / "issuer.key"
        self.keys = folder / "keys.json"
        self.lifetime_s = 600
        self.issued = []
        self._openssl("genrsa", "-out", self._key, "2048")
        modulus = self._openssl("rsa", "-in", self._key, "-noout", "-modulus").decode().split("=")[1]
        public = {"kty": "RSA", "kid": "1", "n": _base64(bytes.fromhex(modulus)), "e": "AQAB"}
        self.keys.write_text(json.dumps({"keys": [public]}))
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}/token"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def token(self, **claims):
        now = int(time.time())
        usual = {"sub": CLIENT_ID, "aud": "kafka", "iat": now, "exp": now + self.lifetime_s}
        parts = [{"alg": "RS256", "kid": "1"}, usual | {"jti": uuid.uuid4().hex} | claims]
        signed = ".".join(_base64(json.dumps(part).encode()) for part in parts)
        signature = self._openssl("dgst", "-sha256", "-sign", self._key, input=signed.encode())
        self.issued.append(f"{signed}.{_base64(signature)}")
        return self.issued[-1]

    @staticmethod
    def _openssl(*arguments, **options):
        return subprocess.run(["openssl", *arguments], check=True, capture_output=True, **options).stdout

    def _handler(self):
        issuer = self
        credentials = "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.answer(200, issuer.token())

            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                if self.headers["Authorization"] == credentials:
                    self.answer(200, json.dumps({"access_token": issuer.token()}))
                else:
                    self.answer(401, json.dumps({"error": "invalid_client"}))

            def answer(self, status, text):
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(text)))
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        return Handler


def _settings(issuer):
    package = "org.apache.kafka.common.security.oauthbearer"
    listener = "listener.name.bearer.oauthbearer"
    return {
        "create.topic.policy.class.name": "TopicPolicy",
        "alter.config.policy.class.name": "TopicPolicy",
        "listener.security.protocol.map": "BEARER:SASL_PLAINTEXT,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        "sasl.oauthbearer.jwks.endpoint.url": issuer.keys.as_uri(),
        "sasl.oauthbearer.expected.audience": "kafka",
        "sasl.oauthbearer.clock.skew.seconds": 0,
        f"{listener}.sasl.jaas.config": f"{package}.OAuthBearerLoginModule required;",
        f"{listener}.sasl.server.callback.handler.class": f"{package}.OAuthBearerValidatorCallbackHandler",
        # With any such limit, a connection also ends with its token.
        f"{listener}.connections.max.reauth.ms": 3600000,
    }


@contextlib.contextmanager
def managed_broker(folder, issuer):
    source = Path(__file__).with_name("TopicPolicy.java")
    subprocess.run(["javac", "-proc:none", "-cp", class_path(), "-d", folder / "classes", source], check=True)
    broker = Broker(
        folder / "kafka", listeners=["BEARER"], settings=_settings(issuer), classes=folder / "classes"
    )
    with contextlib.ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            allowed = f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={issuer.keys.as_uri()}"
            patch.setenv("JAVA_TOOL_OPTIONS", allowed)
            stack.enter_context(broker)
        yield broker

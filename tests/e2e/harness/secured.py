"""A broker with TLS, SCRAM and Kafka's authorizer. The tests' own client may do anything there."""

import contextlib
import re
import subprocess

import pytest
from confluent_kafka import KafkaException
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from .broker import Broker
from .kafka import Kafka
from .waiting import wait_until

ROLES = ["bridge", "producer", "destination", "operator", "consumer"]
PASSWORD = "scram-hush-4711"
KEY_PASSWORD = "key-hush-0815"
LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "SCRAM": "SASL_SSL", "LOGIN": "SASL_PLAINTEXT"}
TYPES = {
    "topic": ResourceType.TOPIC,
    "group": ResourceType.GROUP,
    "transactional-id": ResourceType.TRANSACTIONAL_ID,
}
VERDICT = re.compile(
    r"Principal = (\S+) is (\w+) operation = (\w+) from host = \S+ on resource = (\w+):LITERAL:(\S+)"
)


def _certify(folder, name, *, signer=None, password=None):
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-subj", f"/CN={name}", "-out", f"{name}.pem", "-keyout", f"{name}.key"]
    command += ["-passout", f"pass:{password}"] if password else ["-noenc"]
    if signer:
        command += ["-CA", f"{signer}.pem", "-CAkey", f"{signer}.key"]
        command += ["-addext", "basicConstraints=CA:false", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def _settings(folder):
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    protocols = LISTENERS | {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
    return {
        "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, kind in protocols.items()),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.both",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.scram.scram-sha-512.sasl.jaas.config": scram,
        "listener.name.login.scram-sha-512.sasl.jaas.config": scram,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        # For the test of erasure, which cannot wait minutes for files to go.
        "log.cleaner.backoff.ms": 500,
        "log.retention.check.interval.ms": 500,
        "log.initial.task.delay.ms": 0,
    }


def _operation(name):
    return AclOperation[re.sub(r"(?<=.)([A-Z])", r"_\1", name).upper()]


def bindings(acls):
    """Of entries under `acls` in `deltaq topics --json`."""
    return {
        AclBinding(
            TYPES[acl["type"]],
            acl["name"],
            ResourcePatternType[acl["pattern"].upper()],
            acl["principal"],
            "*",
            _operation(operation),
            AclPermissionType.ALLOW,
        )
        for acl in acls
        for operation in acl["operations"]
    }


class SecuredBroker:
    """Each role is a SCRAM user. `ca` has signed the certificate `client`, and `other-ca` `stranger`."""

    def __init__(self, broker, folder):
        self.broker = broker
        self.folder = folder
        self.kafka = Kafka(broker.address)
        self._admin = AdminClient({"bootstrap.servers": broker.address, "log_level": 2})
        scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        users = [
            UserScramCredentialUpsertion(user, scram, PASSWORD.encode())
            for user in [*ROLES, "client", "nobody"]
        ]
        for future in self._admin.alter_user_scram_credentials(users).values():
            future.result()

        def may_log_in():
            with contextlib.suppress(KafkaException):
                return AdminClient(self.scram("nobody")).list_topics(timeout=2)
            return None

        wait_until(may_log_in, "the SCRAM users")

    def tls(self, listener="TLS"):
        return {
            "bootstrap.servers": self.broker.addresses[listener],
            "security.protocol": LISTENERS[listener],
            "ssl.ca.location": str(self.folder / "ca.pem"),
        }

    def mutual(self, name="client"):
        return self.tls("MUTUAL") | {
            "ssl.certificate.location": str(self.folder / f"{name}.pem"),
            "ssl.key.location": str(self.folder / f"{name}.key"),
            "ssl.key.password": KEY_PASSWORD,
        }

    def scram(self, user="client"):
        login = {"sasl.mechanism": "SCRAM-SHA-512", "sasl.username": user, "sasl.password": PASSWORD}
        return self.tls("SCRAM") | login

    def login(self, user):
        """Without TLS, whose handshakes would be most of the cost of many short calls."""
        plain = {"bootstrap.servers": self.broker.addresses["LOGIN"], "security.protocol": "SASL_PLAINTEXT"}
        return self.scram(user) | plain

    def acls(self):
        anything = ResourceType.ANY, None, ResourcePatternType.ANY, None, None, AclOperation.ANY
        return set(self._admin.describe_acls(AclBindingFilter(*anything, AclPermissionType.ANY)).result())

    def allow(self, acls):
        wanted = bindings(acls)
        for future in self._admin.create_acls(list(wanted)).values():
            future.result()
        wait_until(lambda: wanted <= self.acls(), "the ACLs to be in force")

    def verdicts(self, verdict):
        """What the authorizer has "Allowed" or "Denied": principals, operations, types and names."""
        log = (self.broker.folder / "node-0" / "kafka.log").read_text()
        return {
            (principal, operation.title().replace("_", ""), kind.lower().replace("alid", "al-id"), name)
            for principal, said, operation, kind, name in VERDICT.findall(log)
            if said == verdict
        }


@contextlib.contextmanager
def secured_broker(folder):
    _certify(folder, "ca")
    _certify(folder, "other-ca")
    _certify(folder, "broker", signer="ca")
    _certify(folder, "client", signer="ca", password=KEY_PASSWORD)
    _certify(folder, "stranger", signer="other-ca", password=KEY_PASSWORD)
    (folder / "broker.both").write_text(
        (folder / "broker.key").read_text() + (folder / "broker.pem").read_text()
    )
    broker = Broker(folder / "kafka", listeners=LISTENERS, settings=_settings(folder))
    with contextlib.ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("JAVA_TOOL_OPTIONS", "-Dorg.slf4j.simpleLogger.log.kafka.authorizer.logger=debug")
            stack.enter_context(broker)
        yield SecuredBroker(broker, folder)

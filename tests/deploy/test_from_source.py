"""What tests/deploy/from-source built from a clone, which is gone by now."""

import contextlib
import json
import os
import subprocess
import uuid
from decimal import Decimal
from pathlib import Path

import pytest
from harness import wait_until
from harness.paths import ROOT
from harness.postgres import postgres
from job import Job, compose_services, do_main_job, foreign_libraries, output

BUILT = Path(os.environ["DELTAQ_INSTALLED"])
EXAMPLE = ROOT / "deploy/example"
PODMAN = ["podman", f"--root={BUILT}/images", f"--runroot={BUILT}/run", "--storage-driver=vfs"]
PODMAN += ["--cgroup-manager=cgroupfs", "--runtime=runc", "--events-backend=none"]
# The limits are low enough for a machine that is itself a container.
RUN = ["run", "--pull=never", "--network=host", "--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096"]
CONFINED = ["--read-only", "--read-only-tmpfs=false", "--tmpfs=/tmp", "--cap-drop=ALL"]
CONFINED += ["--security-opt=no-new-privileges"]


def podman(*arguments):
    return output(*PODMAN, *arguments).strip()


@pytest.fixture
def job(kafka, tmp_path):
    return Job(kafka, EXAMPLE, tmp_path)


@pytest.fixture
def start(job):
    """Starts a confined container that has the job's configuration, and returns its name."""
    names = []

    def start(image, *command, options=(), environment=None):
        names.append(f"t{uuid.uuid4().hex[:10]}")
        variables = [f"--env={key}={value}" for key, value in (job.environment | (environment or {})).items()]
        place = [f"--volume={job.folder}:/etc/deltaq:ro", "--workdir=/etc/deltaq", f"--name={names[-1]}"]
        podman(*RUN, "--detach", *CONFINED, *place, *variables, *options, f"localhost/{image}", *command)
        return names[-1]

    yield start
    for name in names:
        subprocess.call([*PODMAN, "logs", name])
        subprocess.call([*PODMAN, "rm", "--force", "--time=0", "--volumes", name])


def stop(container):
    """Its exit code, which is 137 if SIGTERM did not end it."""
    podman("stop", "--time=30", container)
    return int(podman("inspect", "--format={{.State.ExitCode}}", container))


def test_the_container_works_stops_cleanly_and_recovers_with_an_empty_volume(job, start):
    def serve():
        # Each container gets a new, empty volume.
        bridge = start("bridge", options=["--hostname=bridge"])
        job.deltaq = lambda *arguments: podman("exec", bridge, "deltaq", *arguments)
        job.wait_until_ready()
        return bridge

    first = serve()
    assert job.answers("/healthz")
    assert podman("exec", first, "id", "-u") == "10001"
    assert podman("exec", first, "findmnt", "--noheadings", "--output=VFS-OPTIONS", "/").startswith("ro")
    job.run_and_check(job.post())
    staged = job.post()
    job.wait_for_staged(staged)
    assert stop(first) == 0
    podman("rm", "--volumes", first)
    assert podman("volume", "ls", "--quiet") == ""

    second = serve()
    job.run_and_check(staged + job.post())
    job.wait_for_staged(staged := job.post())
    podman("rm", "--force", "--time=0", "--volumes", second)

    third = serve()
    job.run_and_check(staged)
    assert stop(third) == 0


def test_the_image_has_the_current_librdkafka_licences_and_drivers(job, start):
    container = start("bridge", "infinity", options=["--entrypoint=sleep"])
    version = json.loads(podman("exec", container, "deltaq", "--version", "--json"))["librdkafka"]
    # The first with SCRAM against Kafka 4.
    assert [int(part) for part in version.split(".")] >= [2, 6, 1]
    assert podman("exec", container, "ls", "/usr/share/doc/deltaq/licences/librdkafka")
    job.deltaq = lambda *arguments: podman("exec", container, "deltaq", *arguments)
    with postgres(captured=True) as database:
        server = "Server=127.0.0.1;Port={PGPORT};Database={PGDATABASE}".format(**database.environment)
        job.check_odbc({"connection": f"Driver=PostgreSQL Unicode;{server}", "user": "tester"})


def test_the_services_of_the_compose_file_fill_a_warehouse(job, start):
    """With this machine's Kafka and PostgreSQL in place of those two images."""
    services = compose_services()

    def start_service(name, environment=None, options=()):
        service = services[name]
        if "entrypoint" in service:
            options = [*options, f"--entrypoint={json.dumps(service['entrypoint'])}"]
        environment = service["environment"] | job.environment | (environment or {})
        command = service.get("command", [])
        return start(service["build"]["target"], *command, options=options, environment=environment)

    def is_healthy(container):
        return (
            subprocess.call([*PODMAN, "exec", container, *services["bridge"]["healthcheck"]["test"][1:]]) == 0
        )

    def sums():
        with contextlib.suppress(subprocess.CalledProcessError):
            query = 'SELECT sum(amount) AS amount FROM order_item_sums GROUP BY "order"'
            return [row["amount"] for row in database.rows(query)]
        return []

    with postgres(captured=True) as database:
        bridge = start_service("bridge")
        wait_until(lambda: is_healthy(bridge), "the health check to pass")
        producer = start_service("producer")
        assert not is_healthy(
            start("bridge", "9", options=["--entrypoint=sleep"], environment={"DELTAQ_HTTP": ""})
        )
        loader = start_service("loader", database.environment | {"PGHOST": "127.0.0.1"})
        wait_until(lambda: sums().count(Decimal("174.00")) >= 5, "orders to reach the warehouse")
        assert stop(producer) == 143
        wait_until(lambda: set(sums()) == {Decimal("174.00")}, "every order to be whole")
        assert (stop(loader), stop(bridge)) == (143, 0)


def test_the_installed_clone_does_the_main_job(kafka, tmp_path):
    assert all(path.startswith("/usr/lib/") for path in foreign_libraries(BUILT / "prefix"))
    do_main_job(kafka, BUILT / "prefix", tmp_path)


def test_the_tarball_does_the_main_job_on_a_bare_system(job, start, tmp_path):
    (tmp_path / "opt").mkdir()
    output("tar", "-xf", *BUILT.glob("packages/*.tar.gz"), "-C", tmp_path / "opt", "--strip-components=1")
    options = [f"--volume={tmp_path}/opt:/opt:ro"]
    bridge = start(
        "base", "/opt/bin/deltaq", "serve", options=options, environment={"DELTAQ_STORE": "/tmp/s"}
    )
    job.deltaq = lambda *arguments: podman("exec", bridge, "/opt/bin/deltaq", *arguments)
    job.wait_until_ready()
    job.run_and_check(job.post())
    assert stop(bridge) == 0

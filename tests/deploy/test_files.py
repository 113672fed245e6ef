"""The files that need a cluster or a container engine to run, under their validators."""

import subprocess

import pytest
from harness.paths import BUILD, ROOT
from job import compose_services, from_yaml, output

MANIFEST = ROOT / "deploy/kubernetes/deltaq.yaml"
EXAMPLE = ROOT / "deploy/example/deltaq.yaml"


def assert_configures_the_example(environment):
    text = EXAMPLE.read_text()
    assert [name for name in environment if f"${{{name}:" not in text] == []
    output(BUILD / "deltaq", "-c", EXAMPLE, "describe", "orders", env=environment)


def test_compose_accepts_its_file():
    assert_configures_the_example(compose_services()["bridge"]["environment"])


@pytest.mark.parametrize(("key", "valid"), [("readinessProbe", True), ("readynessProbe", False)])
def test_the_manifest_fits_the_schemas_of_kubernetes(tmp_path, key, valid):
    path = tmp_path / "deltaq.yaml"
    path.write_text(MANIFEST.read_text().replace("readinessProbe", key))
    assert (subprocess.call(["kubernetes-validate", "--strict", path]) == 0) == valid


def test_the_pods_environment_fits_the_example():
    (container,) = from_yaml(MANIFEST.read_text())[-1]["spec"]["template"]["spec"]["containers"]
    environment = {entry["name"]: entry["value"] for entry in container["env"]}
    assert_configures_the_example(environment | {"DELTAQ_HTTP_TOKEN": "t"})

"""Runs Java with the jars of Apache Kafka and of tests/pom.xml."""

import functools
import json
import subprocess
from decimal import Decimal
from pathlib import Path

from .paths import ROOT
from .waiting import PATIENCE_S

# A quick start counts for more here than peak speed.
OPTIONS = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
PROPERTIES = ["-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]


def java(*arguments):
    """The command."""
    return ["java", *OPTIONS, *PROPERTIES, "-cp", class_path(), *map(str, arguments)]


def read_packages(kafka, topics):
    """For each topic, what the Java client and Java Avro find in it. Values are as Java prints them."""
    for topic in topics:
        kafka.read(topic)  # Waits until readers see the last commit.
    command = java(Path(__file__).with_name("ReadPackages.java"), kafka.address, *topics)
    return json.loads(subprocess.check_output(command, timeout=PATIENCE_S), parse_float=Decimal)


@functools.cache
def class_path():
    script = 'source deploy/lib/common.sh; need_java_tests; printf %s "$class_path"'
    return subprocess.check_output(["bash", "-euc", script], cwd=ROOT, text=True)

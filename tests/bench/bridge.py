"""deltaq as the benchmarks run it: with its defaults, on a workload."""

import json
import shutil
import time
from dataclasses import replace
from pathlib import Path

import workload as workloads
from harness import BUILD, Measured, deltaq, elsewhere, expect, profiled, wait_until

PEAK_MIB_MAX = 256


def configure(bench, name, workload, topic=None, update_mode="queued"):
    """Writes the configuration of the bridge `name`, and returns its path."""
    shutil.copy(Path(__file__).with_name("item.avsc"), bench.folder)
    item = {"schema": "item.avsc", "key": ["doc", "pos"], "key_figures": ["qty", "net"]}
    application = {"lanes": workload.lanes, "update_mode": update_mode, "datasources": {"item": item}}
    if update_mode != "direct":
        application["schedule"] = "manual"
    if workload.form == "debezium":
        application |= {"input": "debezium", "decimals": "base64"}
        item |= {"topic": topic or workload.topic, "document": "doc"}
    else:
        application["topic"] = topic or workload.topic
    if workload.form == "documents":
        application["input"] = "documents"
        item["rows"] = "items"
    if workload.form == "avro":
        application["encoding"] = "avro"
    settings = {"name": name, "kafka": {"bootstrap.servers": bench.broker}, "store": f"{name}.store"}
    path = bench.folder / f"{name}.yaml"
    path.write_text(json.dumps(settings | {"http": "off", "applications": {"bench": application}}))
    return path


def schema(bench, *which):
    """What `deltaq schema` prints for postings of changes."""
    return deltaq(configure(bench, "bench-schema", workloads.Workload("avro", 0)), "schema", *which)


def fill(bench, workload):
    """Fills the workload's topic, unless that was kept. Returns the rows that are due, and its bytes."""
    kept = workload.topic in bench.topics()
    if not kept:
        bench.create_topic(workload.topic, workload.lanes)
    job = (None if kept else bench.broker, workload, schema(bench, "posting", "bench"))
    due = elsewhere(workloads.produce, *job)
    expect(f"messages in {workload.topic}", bench.end_offset(workload.topic), workload.postings)
    return due


def serve(bench, config):
    return Measured([BUILD / "deltaq", "-c", config, "serve"], config.with_suffix(".log"))


def await_staged(config, node, postings):
    def all_staged():
        node.check_alive()
        return sum(queue["postings"] for queue in deltaq(config, "queues")["queues"]) == postings

    wait_until("all postings to be staged", all_staged)


def stage_and_run(bench, name, workload):
    """Its CPU counts from start to exit, and its wall time from start to the run's end."""
    config = configure(bench, name, workload)
    deltaq(config, "topics", "--create")
    with serve(bench, config) as node, profiled(node.process.pid, bench.options.perf):
        await_staged(config, node, workload.postings)
        event = deltaq(config, "run", "bench", "--timeout", "1h")
        wall_s = time.monotonic() - node.began
        usage = node.stop()
    shutil.rmtree(bench.folder / f"{name}.store")
    expect("postings published and rejected", (event["postings"], event["rejected"]), (workload.postings, 0))
    return replace(usage, wall_s=wall_s)

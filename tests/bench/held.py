"""The memory that a bridge needs to hold bad postings, find them again without its store, and retry them."""

import json
import multiprocessing
import shutil
import uuid
from concurrent.futures import ProcessPoolExecutor

from confluent_kafka import Producer
from harness import BUILD, Measured, deltaq, expect, judge

from bridge import PEAK_MIB_MAX

GOOD, BAD = 1_000_000, 90_000

CONFIG = """\
name: {name}
kafka:
  bootstrap.servers: {broker}
store: {name}.store
applications:
  bench:
    topic: {name}.postings
    schedule: manual
    datasources:
      price: {{schema: price.avsc, key: [id], key_figures: [cost]{more}}}
"""
COST = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
SCHEMA = {
    "type": "record",
    "name": "Price",
    "fields": [{"name": "id", "type": "long"}, {"name": "cost", "type": COST}],
}


def produce(broker, topic):
    """The bad ones, with a decimal place too many, are spread evenly."""
    producer = Producer({"bootstrap.servers": broker, "linger.ms": 50})
    for number in range(GOOD + BAD):
        cost = b"1.004" if number * BAD % (GOOD + BAD) < BAD else b"1"
        posting = b'{"changes":{"price":[{"after":{"id":%d,"cost":"%s"}}]}}' % (number, cost)
        producer.produce(topic, posting, b"%d" % number)
        if number % 50_000 == 49_999:
            producer.flush()
    producer.flush()


def serve_for(bench, name, more, *command):
    """The answer to a command, and the peak of the bridge that starts for it with no store."""
    config = bench.folder / f"{name}.yaml"
    config.write_text(CONFIG.format(name=name, broker=bench.broker, more=more))
    deltaq(config, "topics", "--create")
    with Measured([BUILD / "deltaq", "-c", config, "serve"], bench.folder / f"{name}.log") as serve:
        answer = deltaq(config, *command)
        serve.process.terminate()
        peak_mib = serve.finish().peak_mib
    shutil.rmtree(bench.folder / f"{name}.store")
    return answer, peak_mib


def run(bench):
    print(f"\nheld: {BAD:,} bad postings among {GOOD:,} good ones")
    name = f"bench-{uuid.uuid4().hex[:8]}"
    (bench.folder / "price.avsc").write_text(json.dumps(SCHEMA))
    bench.create_topic(f"{name}.postings")
    try:
        # In another process, to keep this one small: see Measured.finish.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(produce, bench.broker, f"{name}.postings").result()
        event, holding = serve_for(bench, name, "", "run", "bench")
        expect("rows and held postings", (event["datasources"]["price"]["rows"], event["held"]), (GOOD, BAD))
        retried, retrying = serve_for(bench, name, ", round: [cost]", "held", "retry", "bench", "--all")
        expect("postings held after the retry", retried["held"], 0)
        check = deltaq(bench.folder / f"{name}.yaml", "check", "price", "--rows", "0")
        expect("rows after the retry", check["rows"], GOOD + BAD)
    finally:
        bench.delete_topics(name)
    held = judge("peak while holding, MiB", holding, PEAK_MIB_MAX)
    return judge("peak while recovering and retrying, MiB", retrying, PEAK_MIB_MAX) and held

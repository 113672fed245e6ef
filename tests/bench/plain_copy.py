"""The limit: copy.c, which does nothing but move the messages exactly once."""

from harness import BUILD, Measured, expect


def start(bench, name, topic, lanes, messages, *options):
    bench.create_topic(f"{name}.copy", lanes)
    command = [BUILD / "bench_copy", bench.broker, topic, f"{name}.copy", str(lanes), str(messages), *options]
    return Measured(command, bench.folder / f"{name}.log")


def run(bench, name, workload):
    with start(bench, name, workload.topic, workload.lanes, workload.postings) as copy:
        usage = copy.finish()
    expect("the copy is whole", bench.end_offset(f"{name}.copy") >= workload.postings, True)
    return usage

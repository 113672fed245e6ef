"""Measures nothing: shows quickly that the peer and deltaq publish the same rows, for every form."""

import workload as workloads
from queued import run_round
from streams import Peer
from workload import Workload

import bridge

POSTINGS = 2000


def run(bench):
    source = "invoices" if workloads.invoice_files() else "generated"
    with Peer(bench, "agree") as peer:
        for form in workloads.FORMS:
            workload = Workload(form, POSTINGS, source, lanes=2)
            with bench.input_topic(workload.topic):
                rows, _ = bridge.fill(bench, workload)
                run_round(bench, workload, rows, {"queued": peer, "unstaged": peer})
            print(f"{form}: all three published the same {rows:,} rows")
    return True

"""Judges what came out of the bridge by what its producers know.

It trusts the bridge only on whether a producer's commit in doubt took effect.
"""

import itertools
from collections import Counter, defaultdict
from typing import NamedTuple

from .application import TABLES
from .history import Outcome


class Violation(NamedTuple):
    kind: str
    detail: str


def check(application, history):
    """Gives the violations of an application whose postings have all had time to come out."""
    committed = _committed(history)
    aborted = {p.name for t in history.transactions if t.outcome is Outcome.ABORTED for p in t.postings}
    for table in TABLES:
        topic = f"the topic of {application.datasource(table)}"
        luws = []
        for lane, packages in history.packages[table].items():
            yield from _check_luws(f"{topic}, lane {lane}", _luws(packages))
            luws += [[part for package in luw for part in package.parts] for luw in _luws(packages)]
        loads = [load[table] for load in history.loads]
        for place, batches in (topic, luws), (f"the destination of {application.datasource(table)}", loads):
            yield from _check_postings(place, table, batches, committed, aborted)
            yield from _check_order(place, batches, committed, application.holds_postings)
            yield from _check_totals(place, batches, committed)
    yield from _check_whole(application, history)
    yield from _check_runs(application, history.runs, len(committed))


def _committed(history):
    """By name, in the order of posting. A transaction in doubt counts whole if any of it came out."""
    published = set().union(*(_published(history, table) for table in TABLES))
    return {
        posting.name: posting
        for outcome, postings in history.transactions
        if outcome is Outcome.COMMITTED
        or (outcome is Outcome.UNKNOWN and any(posting.name in published for posting in postings))
        for posting in postings
    }


def _published(history, table):
    return {part.posting for lane in history.packages[table].values() for p in lane for part in p.parts}


def _luws(packages):
    luws = []
    for package in packages:
        if not luws or luws[-1][-1].luw_rows is not None or luws[-1][-1].luw != package.luw:
            luws.append([])
        luws[-1].append(package)
    return luws


def _check_luws(place, luws):
    previous = 0
    for luw in luws:
        first = luw[0]
        if first.luw != previous + 1:
            yield Violation("numbering", f"{place}: LUW {first.luw} follows {previous}")
        previous = first.luw
        adjacent = all((p.index, p.offset) == (i + 1, first.offset + i) for i, p in enumerate(luw))
        if not adjacent or luw[-1].luw_rows != sum(part.rows for p in luw for part in p.parts):
            yield Violation("torn", f"{place}: LUW {first.luw}, at offset {first.offset}, is not whole")


def _check_postings(place, table, batches, committed, aborted):
    """A batch is an LUW or a load, and must have all of a posting's rows."""
    seen = defaultdict(list)
    for number, parts in enumerate(batches):
        for part in parts:
            seen[part.posting].append((number, part))
    for name in seen.keys() - committed.keys():
        kind = "aborted" if name in aborted else "invented"
        yield Violation(kind, f"{place} has {name}, which was not committed")
    for name, posting in committed.items():
        due, found = getattr(posting, table), seen.get(name, [])
        rows = sum(part.rows for _, part in found)
        if not found:
            yield Violation("lost", f"{place} lacks {name}")
        elif rows > due.rows:
            yield Violation("doubled", f"{place} has {rows} rows of {name}, not {due.rows}")
        elif rows < due.rows or found[0][0] != found[-1][0]:
            yield Violation("torn", f"{place} does not have the {due.rows} rows of {name} together")
        elif sum(part.digest for _, part in found) != due.digest:
            yield Violation("altered", f"{place} has other rows for {name}")


def _check_order(place, batches, committed, by_document):
    ranks = {name: rank for rank, name in enumerate(committed)}
    latest = {}
    # A posting that comes again is doubled, which is said elsewhere.
    for name in dict.fromkeys(part.posting for parts in batches for part in parts if part.posting in ranks):
        line = name[0] if by_document else committed[name].partition
        if line in latest and ranks[name] < ranks[latest[line]]:
            yield Violation("misordered", f"{place} has {name} after {latest[line]}")
        latest[line] = name


def _check_totals(place, batches, committed):
    due = {document: posting.total for (document, _), posting in committed.items()}
    sums = Counter()
    for part in itertools.chain.from_iterable(batches):
        sums[part.posting[0]] += part.amount
    for document in due.keys() | sums.keys():
        if sums[document] != due.get(document, 0):
            yield Violation("totals", f"{place} sums {document} to {sums[document]}, not {due.get(document)}")


def _check_whole(application, history):
    """Every posting has rows in both tables, so each view of them must have the same postings."""
    views = {"its topics": [_published(history, table) for table in TABLES]}
    for number, load in enumerate(history.loads, 1):
        views[f"load {number}"] = [{part.posting for part in load[table]} for table in TABLES]
    for view, (heads, items) in views.items():
        for name in heads ^ items:
            yield Violation("torn", f"{application.name}: only one table has {name} in {view}")


def _check_runs(application, runs, postings):
    for previous, number in itertools.pairwise([0, *(run.number for run in runs)]):
        if number != previous + 1:
            yield Violation(
                "runs", f"{application.name}: the event of run {number} follows that of {previous}"
            )
    counted = sum(run.postings for run in runs)
    # Debezium's runs count messages, of which a posting has several.
    if application.input != "debezium" and counted != postings:
        yield Violation("runs", f"{application.name}: its runs count {counted} postings, not {postings}")

"""The campaign's checker can fail: each verdict comes for a history that is doctored to deserve it."""

import copy
from datetime import UTC, datetime, timedelta

import pytest
from campaign import soak
from campaign.application import TABLES, Application
from campaign.checker import check
from campaign.history import History, Outcome, Posting, Run, Transaction, package_of, part_of, parts_of
from campaign.source import signed_rows

APPLICATION = Application("sales", "changes", "queued", lanes=1, per_second=1)
# Each posting's document and new amount. Its time is its place in this list.
POSTINGS = [("A", 10), ("B", 20), ("A", 30), ("B", 40), ("C", 50), ("D", 60), ("E", 70)]
OUTCOMES = {(0, 1, 2, 3): Outcome.COMMITTED, (4,): Outcome.ABORTED, (5, 6): Outcome.UNKNOWN}
SOUND = [[0, 1], [2], [3]]


def rows(number):
    """Those of a posting, which are the same in both tables."""
    document = POSTINGS[number][0]
    states = [
        {"document": document, "item": 0, "version": version, "amount": amount, "text": ""}
        for version, (name, amount) in enumerate(POSTINGS[: number + 1])
        if name == document
    ]
    origin = {
        "_document": document,
        "_posted_at": datetime.fromtimestamp(0, UTC) + timedelta(0, 0, 0, number),
    }
    return [row | origin for row in signed_rows([[None, *states][-2:]])]


def posting(number):
    document, amount = POSTINGS[number]
    part = part_of((document, number), rows(number))
    return Posting(0, amount, part, part)


def batches(numbers):
    return [[row for number in batch for row in rows(number)] for batch in numbers]


def packages(luws):
    """One for each row, so that postings span packages."""
    made = []
    for number, luw in enumerate(luws, 1):
        for index, row in enumerate(luw, 1):
            headers = {"deltaq.luw": number, "deltaq.package": index}
            made.append(
                package_of(
                    len(made), headers | {"deltaq.rows": index} if index == len(luw) else headers, [row]
                )
            )
    return made


def history(luws=None, loads=None, postings=4):
    luws, loads = luws or batches(SOUND), loads or batches(SOUND)
    return History(
        [Transaction(outcome, list(map(posting, numbers))) for numbers, outcome in OUTCOMES.items()],
        {table: {0: packages(luws)} for table in TABLES},
        [dict.fromkeys(TABLES, parts_of(load)) for load in loads],
        [Run(1, 1), Run(2, postings - 1)],
    )


def verdicts(doctored, application=APPLICATION):
    return {violation.kind for violation in check(application, doctored)}


def changed(numbers, batch, row, **fields):
    doctored = copy.deepcopy(batches(numbers))
    doctored[batch][row] |= fields
    return doctored


DOCTORED = {
    "a lost posting": (batches([[0, 1], [2]]), {"lost", "totals"}),
    "a posting twice in a row": (batches([[0, 1], [2, 2], [3]]), {"doubled", "totals"}),
    "a batch again": (batches([*SOUND, [0, 1]]), {"doubled", "totals"}),
    "a document's postings swapped": (batches([[2, 1], [0], [3]]), {"misordered"}),
    "a partition's postings swapped": (batches([[1, 0], [2], [3]]), {"misordered"}),
    "half a posting": ([*batches(SOUND[:2]), rows(3)[:1]], {"torn", "totals"}),
    "a posting in two batches": ([*batches(SOUND[:2]), rows(3)[:1], rows(3)[1:]], {"torn"}),
    "an aborted posting": (batches([*SOUND, [4]]), {"aborted", "totals"}),
    "a posting of nobody": (changed([*SOUND, [4]], 3, 0, _document="Z"), {"invented", "totals"}),
    "another amount": (changed(SOUND, 0, 0, amount=11), {"altered", "totals"}),
    "another mode": (changed(SOUND, 0, 0, _mode="AFTER"), {"altered"}),
}


def test_a_sound_history_passes():
    assert verdicts(history()) == set()


@pytest.mark.parametrize("place", ["luws", "loads"])
@pytest.mark.parametrize("case", DOCTORED)
def test_doctored_rows_are_found_in_the_topics_and_at_the_destination(case, place):
    doctored, due = DOCTORED[case]
    found = list(check(APPLICATION, history(**{place: doctored})))
    assert {violation.kind for violation in found} == due
    assert all(("topic" if place == "luws" else "destination") in violation.detail for violation in found)


def test_where_postings_are_held_only_a_document_keeps_its_order():
    holding = Application("claims", "changes", "serialized", lanes=1, per_second=1)
    assert verdicts(history(batches([[1, 0], [3], [2]])), holding) == set()
    assert verdicts(history(batches([[2, 1], [0], [3]])), holding) == {"misordered"}


def test_a_transaction_in_doubt_may_come_whole_but_not_in_part():
    whole, part = batches([*SOUND, [5, 6]]), batches([*SOUND, [5]])
    assert verdicts(history(whole, whole, postings=6)) == set()
    assert verdicts(history(part, part, postings=6)) == {"lost", "totals"}


@pytest.mark.parametrize(
    ("last_luw", "due"),
    [
        ([{"luw": 4}, {"luw": 4}], "numbering"),
        ([{"luw": 2}, {"luw": 2}], "numbering"),
        ([{}, {"offset": 9}], "torn"),
        ([{}, {"index": 3}], "torn"),
        ([{}, {"luw_rows": None}], "torn"),
        ([{}, {"luw_rows": 3}], "torn"),
    ],
)
def test_doctored_packages_are_found(last_luw, due):
    doctored = history()
    lane = doctored.packages["items"][0]
    lane[-2:] = [package._replace(**fields) for package, fields in zip(lane[-2:], last_luw, strict=True)]
    assert verdicts(doctored) == {due}


def test_a_head_without_its_items_is_torn():
    doctored = history()
    del doctored.packages["items"][0][-2:]
    assert verdicts(doctored) == {"torn", "lost", "totals"}

    doctored = history()
    doctored.loads[1]["items"], doctored.loads[2]["items"] = [], parts_of(rows(2) + rows(3))
    assert verdicts(doctored) == {"torn"}


@pytest.mark.parametrize("runs", [[Run(1, 1), Run(3, 3)], [Run(1, 4), Run(1, 0)], [Run(1, 1), Run(2, 4)]])
def test_runs_must_be_numbered_and_count_each_posting_once(runs):
    doctored = history()
    doctored.runs = runs
    assert verdicts(doctored) == {"runs"}


@pytest.mark.parametrize("measure", soak.FLATNESS)
def test_the_soak_tells_a_leak_from_a_sawtooth(measure):
    def findings(leak):
        flat = dict.fromkeys(soak.FLATNESS, 100)
        samples = [flat | {measure: min(time, 100) + time % 70 + leak * time} for time in range(900)]
        return [violation.detail.partition(" went")[0] for violation in soak.check_flatness(samples)]

    assert findings(leak=0) == []
    assert findings(leak=0.2) == [measure]


def test_the_soak_does_not_take_a_compaction_for_growth():
    samples = [dict.fromkeys(soak.FLATNESS, 100) for _ in range(1800)]
    for time in (1265, 1468, 1667):
        samples[time]["store KiB"] = 160
    assert list(soak.check_flatness(samples)) == []

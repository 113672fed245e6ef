"""What tests/rules/run relies on."""

import re

from harness import Destination, note, notes
from harness.paths import ROOT
from harness.requests import publish
from rule_table import Rule, problems, read_rules


def test_every_mutation_applies_once_and_names_a_test_as_the_manual_does():
    rules = read_rules()
    assert [problem for rule in rules for problem in problems(rule, ROOT)] == []
    listed = re.findall(r"\| `([a-z-]+)` \| `[^`]+` \|$", (ROOT / "docs/rules.md").read_text(), re.MULTILINE)
    assert listed == [rule.name for rule in rules]


def test_a_rule_that_no_longer_fits_is_named():
    for test, text in ("test_rules.py::test_gone", "no such text"), ("lane/backlog_test.c::gone", "backlog"):
        found = problems(Rule("stale", test, [["bridge/lane/backlog.h", text, ""]]), ROOT)
        assert len(list(found)) == 3


def test_postings_reach_a_destination_with_nothing_in_their_way(deploy):
    """Every mutant must pass this, or it has taken out more than a rule."""
    site = deploy(notes())
    site.serve()
    publish(site, [note(1), note(2)])
    _, rows = Destination(site, "notes").init().delta()
    assert [row["id"] for row in rows] == [1, 2]

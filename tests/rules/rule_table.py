"""Reads rules.toml, and says where it no longer fits the tree."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Rule:
    name: str
    test: str
    edits: list  # of [path, text, replacement]
    seeds: str | None = None

    def mutate(self, root):
        """The new text of each file that changes, by its path. Raises ValueError if an edit does not fit."""
        texts = {}
        for path, text, replacement in self.edits:
            source = texts.get(path) or _read(root / path)
            if source.count(text) != 1:
                raise ValueError(f"{path} has {text!r} {source.count(text)} times")
            texts[path] = source.replace(text, replacement)
        return texts


def read_rules():
    table = tomllib.loads(Path(__file__).with_name("rules.toml").read_text())
    return [Rule(name, **entry) for name, entry in table.items()]


def problems(rule, root):
    try:
        rule.mutate(root)
    except ValueError as misfit:
        yield f"{rule.name}: {misfit}"
    if not _exists(rule.test, root):
        yield f"{rule.name}: there is no test {rule.test}"
    if f"| `{rule.name}` | `{rule.test}` |" not in _read(root / "docs" / "rules.md"):
        yield f"{rule.name}: docs/rules.md does not list it with its test"


def _exists(test, root):
    """A test's parameters are checked only by running it."""
    file, _, name = test.partition("::")
    if file.endswith(".py"):
        return f"\ndef {name.partition('[')[0]}(" in _read(root / "tests" / "e2e" / file)
    return bool(re.search(rf"_test\({name}\)", _read(root / "tests" / "unit" / file)))


def _read(path):
    return path.read_text() if path.is_file() else ""

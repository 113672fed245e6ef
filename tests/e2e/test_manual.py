"""What a reader follows in the manual is there."""

import re

from harness.paths import ROOT

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def links(page):
    """Pairs of a path and an anchor, which may be empty."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in [README, *PAGES]
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert {path for path, _ in links(README) if path.suffix == ".md"} == set(PAGES)


def test_no_row_of_a_table_has_more_or_fewer_cells_than_its_header():
    def bars(row):
        return len(re.findall(r"(?<!\\)\|", row))

    for page in [README, *PAGES]:
        for table in re.findall(r"(?m)(?:^ *\|.*\n)+", prose(page)):
            header, *rows = table.splitlines()
            assert [row for row in rows if bars(row) != bars(header)] == [], page.name

"""`post --contains`: files of full states, new states and differences."""

from decimal import Decimal

import pytest
from harness import sales
from harness.applications import plain_lines, whole_sales
from harness.tables import assert_warehouse_is

HEADER = "order,line,product,price,quantity,amount\n"


def line(order, amount="10", number=1):
    fields = {"product": "valve", "label": None, "price": Decimal(1), "quantity": 1}
    return {"order": order, "line": number, "amount": Decimal(amount)} | fields


def save(site, content):
    """`content` is rows, or the file's text."""
    if not isinstance(content, str):
        content = HEADER + "".join("{order},{line},valve,1,1,{amount}\n".format(**row) for row in content)
    path = site.folder / f"lines-{len(list(site.folder.glob('lines-*')))}.csv"
    path.write_bytes(content.encode())
    return path


def start_post(site, contains, content, *arguments, **options):
    rows = ["--datasource", "order_lines", "--contains", contains]
    return site.start("post", "lines", save(site, content), *rows, "--json", *arguments, **options)


def post(site, contains, content, *arguments):
    return start_post(site, contains, content, *arguments).finish().json


def refusal(site, contains, content, status):
    return start_post(site, contains, content).finish(status).log


def counts(summary):
    return [summary[name] for name in ("new", "changed", "unchanged", "deleted", "postings")]


@pytest.mark.parametrize("options", [{}, {"encoding": "avro", "lanes": 2, "partitions": 3}])
def test_a_full_file_gives_just_its_differences_whether_or_not_the_last_is_published(deploy, options):
    site = deploy(plain_lines(**options))
    first = [line("A"), line("A", number=2), line("B"), line("C/D"), line("E")]
    assert counts(post(site, "full", first)) == [5, 0, 0, 0, 5]
    second = [line("F"), line("E"), line("A", "12.5"), line("B"), line("C/D")]
    assert counts(post(site, "full", second)) == [1, 1, 3, 1, 3]
    site.serve()
    published = assert_warehouse_is(site, second)
    assert counts(post(site, "full", second)) == [0, 0, 5, 0, 0]
    assert counts(post(site, "full", first)) == [1, 1, 3, 1, 3]
    assert len(assert_warehouse_is(site, first)) == len(published) + 4


def test_a_full_file_is_compared_with_what_setups_states_and_other_producers_have_brought(deploy):
    site = deploy(plain_lines())
    site.serve()
    site.run()
    site.call("setup", "begin", "lines")
    site.call("setup", "load", "order_lines", save(site, [line("kept"), line("loaded"), line("mended")]))
    site.call("setup", "finish", "lines")
    states = start_post(site, "states", [line("stated", "1"), line("also"), line("stated", "2")]).finish()
    assert "a later one with the same key replaces: 1" in states.log
    site.post_documents([("mended/1", {"order": "mended", "line": "one"}), ("held/1", {"order": "held"})])
    assert_warehouse_is(
        site, [line(name) for name in ("kept", "loaded", "mended", "also")] + [line("stated", "2")]
    )
    assert site.queues()[0]["held"] == 2
    state = [line("kept"), line("mended"), line("also")]
    assert counts(post(site, "full", state)) == [0, 1, 2, 3, 4]
    site.run()
    assert site.queues()[0]["held"] == 0
    site.call(
        "request", "order_lines", "--destination", "d", "--mode", "full", "--out", site.folder / "o.csv"
    )
    assert sorted(row.split(",")[0] for row in (site.folder / "o.csv").read_text().splitlines()[1:]) == [
        "also",
        "kept",
        "mended",
    ]


def test_a_file_that_would_delete_most_rows_needs_force(deploy):
    site = deploy(plain_lines())
    post(site, "full", [line(order) for order in "ABCD"])
    for content, deleted in ([line("A")], 3), (HEADER, 4), ("", 4), ([line(order) for order in "abcd"], 4):
        assert f"would delete {deleted} of the 4 rows, so nothing was posted" in refusal(
            site, "full", content, 3
        )
    assert counts(post(site, "full", [line("A"), line("B")])) == [0, 0, 2, 2, 2]
    assert counts(post(site, "full", HEADER, "--force")) == [0, 0, 0, 2, 2]


@pytest.mark.parametrize("encoding", ["json", "avro"])
def test_differences_are_new_rows_and_are_booked_once_however_they_are_saved(deploy, encoding):
    site = deploy(plain_lines(input="changes", encoding=encoding))
    rows = [line("A", "5"), line("A", "-1234.5"), line('say "B"', "1")]
    assert post(site, "differences", rows)["booked_before"] is None
    resaved = (
        "\ufeffAmount;Order;Line;Product;Price;Quantity\r\n"
        '1,00;"say ""B""";1;valve;1;1\r\n1.234,50-;A;1;valve;1;1\r\n\r\n5;A;1;valve;1;1\r\n'
    )
    again = start_post(site, "differences", resaved).finish()
    assert (again.json["postings"], bool(again.json["booked_before"])) == (0, True)
    assert "from lines-0.csv; --force would book them again" in again.log
    assert post(site, "differences", rows[:1])["postings"] == 1
    assert post(site, "differences", rows, "--force")["postings"] == 3
    site.serve()
    site.run()
    booked = [(row["_mode"], row["order"], row["amount"]) for row in site.rows("order_lines")]
    assert booked == [("NEW", row["order"], row["amount"]) for row in rows + rows[:1] + rows]


def test_differences_are_booked_once_through_kills_doubts_and_rivals(deploy):
    site = deploy(plain_lines(input="changes"))
    site.serve()
    site.run()
    for order, fault in enumerate(["kill:change_decided:1", "kill:change_sent:1", "kill:change_committed:1"]):
        start_post(site, "differences", [line(str(order))], faults=[fault]).wait_for_crash()
        assert post(site, "differences", [line(str(order))])["postings"] == ("committed" not in fault)
    doubt = start_post(site, "differences", [line("3")], faults=["misreport:change_committed:1"]).finish(1)
    assert "run the same command again" in doubt.log
    assert post(site, "differences", [line("3")])["postings"] == 0
    slow = start_post(site, "differences", [line("4")], faults=["stall:change_decided:1"])
    slow.wait_for_stall("change_decided")
    assert post(site, "differences", [line("4")])["postings"] == 1
    slow.release("change_decided")
    slow.finish(1)
    assert_warehouse_is(site, [line(str(order)) for order in range(5)])


def test_a_full_file_ends_the_transaction_of_a_killed_post(deploy):
    site = deploy(plain_lines())
    killed = site.kafka.transaction(f"{site.name}.post.lines.states")
    killed.produce(site.posting_topic(), site.messages([{"document": "lost/1"}]))
    assert counts(post(site, "full", [line("A")])) == [1, 0, 0, 0, 1]
    site.serve()
    assert_warehouse_is(site, [line("A")])


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("B,1,valve,1,1,11\n", "at 3 and 4, gives different rows for the key 'B/1'"),
        ("Total,2,,2,2,20\n", "csv:4: the row is labelled as totals"),
        ("EUR,2,Subtotal (2 items),0,0,20\nC,1,valve,1,1,1\n", "csv:4: the row is labelled as totals"),
        ("C,1,valve,1,1,1,234.5\n", "csv:4: the header has 6 columns, but the row has 7"),
        ("C,1,valve,1,1\n", "the file may be cut short"),
        ("C,1,valve,1,1,1.23457E+11\n", "csv:4: amount"),
    ],
)
def test_a_doubtful_file_posts_nothing(deploy, rest, message):
    site = deploy(plain_lines())
    assert message in refusal(site, "full", f"{HEADER}A,1,valve,1,1,10\nB,1,valve,1,1,10\n{rest}", 1)
    assert site.kafka.read(site.posting_topic()) == []


def test_rows_that_only_resemble_totals_are_posted_and_a_missing_column_is_named(deploy):
    rows = "A,1,valve,1,1,10\nB,1,Total Care,1,1,10\nC,1,valve,1,2,20\nTotal,1,oil,1,1,10\n"
    posted = start_post(deploy(plain_lines()), "full", HEADER + rows).finish()
    assert posted.json["postings"] == 4
    assert "take their defaults in every row: label" in posted.log


def test_an_application_that_cannot_take_the_rows_says_why(deploy):
    mapped = plain_lines()
    mapped.datasources[0].settings = {"fields": {"amount": "total"}}
    for application, contains, reason in [
        (plain_lines(), "differences", "it does not have `input: changes`"),
        (sales(), "full", "it does not have `input: documents`"),
        (whole_sales(), "states", "its documents have several rows"),
        (mapped, "full", "`fields` or `negate_when` would alter them"),
        (plain_lines(document="order"), "full", "its documents are not named by the datasource's key"),
        (plain_lines(update_mode="serialized", confirmations="c"), "full", "wait for confirmations"),
    ]:
        application.name, application.partitions = "lines", 0
        assert reason in refusal(deploy(application), contains, [line("A")], 2)

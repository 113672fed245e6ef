"""`check` with a file, and through it the reading of files of rows. No broker answers here."""

import csv
import io
import json
import os
from datetime import date
from decimal import Decimal
from pathlib import Path

import fastavro
import pytest
from harness import note, notes, retail


def money(scale):
    return {"type": "bytes", "logicalType": "decimal", "precision": 15, "scale": scale}


def record(**types):
    return {"type": "record", "name": "Row", "fields": [{"name": n, "type": t} for n, t in types.items()]}


DAY = ["null", {"type": "int", "logicalType": "date"}]
ITEM = record(order="string", text=["null", "string"], day=DAY, amount=money(2))
ROWS = [
    {"order": "0001", "text": 'Müller; 12" pipe,\nlong', "day": "2026-04-03", "amount": "-1234.50"},
    {"order": "0002", "text": None, "day": None, "amount": "0.10"},
]
EXPORT = (
    "Open orders\r\n\r\nAMOUNT;Order;Text;Day;Clerk\r\n"
    '1.234,50-;0001;"Müller; 12"" pipe,\nlong";03.04.2026;A\r\n;;;;\r\n0,10;0002;;00000000;B\r\n'
)


@pytest.fixture
def site(deploy):
    return deploy(notes(partitions=0), properties={"bootstrap.servers": "127.0.0.1:1"})


@pytest.fixture
def check(deploy, tmp_path):
    """Checks a file of this name and content against a datasource of this schema."""

    def check(name, content, *options, schema=ITEM, status=0):
        (tmp_path / "rows.avsc").write_text(json.dumps(schema))
        (tmp_path / name).write_bytes(content)
        key = [schema["fields"][0]["name"]]
        application = notes(
            {"schema": str(tmp_path / "rows.avsc"), "key": key, "key_figures": []}, partitions=0
        )
        site = deploy(application, properties={"bootstrap.servers": "127.0.0.1:1"})
        return site.call("check", "notes", str(tmp_path / name), "--json", *options, status=status)

    return check


def container(schema, rows, codec="null"):
    file = io.BytesIO()
    fastavro.writer(file, schema, rows, codec=codec, sync_interval=5000)
    return file.getvalue()


def orders(count):
    return [
        {"order": str(n), "text": "x" * (n % 50), "day": date(2026, 4, 3), "amount": Decimal(n) / 10}
        for n in range(count)
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "windows-1252", "utf-16"])
def test_an_export_reads_like_clean_rows(check, encoding):
    options = [] if encoding == "utf-8-sig" else ["--encoding", encoding]
    done = check("export.CSV", EXPORT.encode(encoding), *options)
    assert done.json == {"datasource": "notes", "rows": 2, "first_rows": ROWS}
    assert done.log.count("ignored: Clerk") == 1
    if options:
        assert "--encoding" in check("export.csv", EXPORT.encode(encoding), status=1).log


def test_characters_survive_the_edges_of_reads(check):
    text = "\U0001f4e6" * 100_000
    content = f"order,text,day,amount\n12,{text},,1\n".encode("utf-16")
    assert check("wide.csv", content, "--encoding", "utf-16").json["first_rows"][0]["text"] == text


def test_an_option_settles_what_is_ambiguous(check):
    content = b'order,text,day,amount\n1,,03/04/2026,"1,230"\n'
    assert "--date-order" in check("a.csv", content, status=1).log
    log = check("a.csv", content, "--date-order", "mdy", status=1).log
    assert "a.csv:2: amount:" in log
    assert "--decimal" in log
    (row,) = check("a.csv", content, "--date-order", "mdy", "--decimal", "point").json["first_rows"]
    assert (row["day"], row["amount"]) == ("2026-03-04", "1230.00")


@pytest.mark.parametrize("codec", ["null", "deflate"])
def test_avro_is_resolved_by_name(check, codec):
    written = record(amount=money(2), day=DAY, text="string", order="string")
    found = check("rows.avro", container(written, orders(1000), codec), "--rows", "1000").json["first_rows"]
    assert found == [row | {"day": "2026-04-03", "amount": f"{row['amount']:.2f}"} for row in orders(1000)]
    assert check("none.avro", container(written, [], codec)).json["rows"] == 0


@pytest.mark.parametrize("codec", ["null", "deflate"])
def test_avro_that_is_cut_short_is_refused(check, codec):
    content = container(ITEM, orders(1000), codec)
    for size in (10, len(content) // 2, len(content) - 1):
        assert "cut short" in check("cut.avro", content[:size], status=1).log


def test_avro_with_another_meaning_is_refused(check):
    written = record(order="string", text="string", day=DAY, amount="bytes")
    assert "amount" in check("rows.avro", container(written, []), status=1).log


def test_real_invoices_give_their_control_totals(check):
    if not os.environ.get("DELTAQ_DATA"):
        pytest.skip("$DELTAQ_DATA does not name the real input")
    schema = record(InvoiceNo="string", Description=["null", "string"], Quantity="int", UnitPrice=money(3))
    rows, descriptions = [], []
    for path in sorted((Path(os.environ["DELTAQ_DATA"]) / "online-retail").glob("*.csv")):
        rows += check(path.name, path.read_bytes(), "--rows", "10000", schema=schema).json["first_rows"]
        descriptions += [row["Description"] or None for row in csv.DictReader(path.read_text().splitlines())]
    assert [row["Description"] for row in rows] == descriptions
    assert {
        "invoices": len({row["InvoiceNo"] for row in rows}),
        "lines": len(rows),
        "quantity": sum(row["Quantity"] for row in rows),
        "amount": sum(row["Quantity"] * Decimal(row["UnitPrice"]) for row in rows),
    } == retail.CONTROL_TOTALS


def test_postings_are_counted_and_rejections_named(site, tmp_path):
    path = tmp_path / "postings.jsonl"
    good = [json.dumps(note(number)) for number in (1, 2)]
    path.write_text("\n".join(good))
    assert (
        site.call("check", "memos", str(path)).output == "memos: postings: 2, rejected: 0.\nnotes: rows: 2.\n"
    )
    path.write_text("\n".join([good[0], "", json.dumps(note(3, count="many")), "{", good[1]]))
    report = site.ask("check", "memos", str(path), status=1)
    assert (report["postings"], report["rejected"], report["datasources"]) == (4, 2, {"notes": {"rows": 2}})
    assert [rejection["line"] for rejection in report["rejections"]] == [3, 4]
    assert "count" in report["rejections"][0]["reason"]

"""The applications in schemas/, with the configurations that they ship with."""

import re
import shutil
from datetime import date
from decimal import Decimal

import pytest
from harness import Application, Destination
from harness.paths import ROOT
from harness.requests import publish, read_rows
from harness.warehouses import business_fields

MARCH_2 = date(2026, 3, 2)


def example(**fields):
    """A row: for each field, its cell in a typical export and the value that this stands for."""
    pairs = {name: given if isinstance(given, tuple) else (given, given) for name, given in fields.items()}
    return {name: cell for name, (cell, _) in pairs.items()}, {
        name: value for name, (_, value) in pairs.items()
    }


ORDER = {"VBELN": "0000004711", "VKORG": "1000", "KUNNR": "0000010023", "WAERK": "EUR"}
ARTICLE = {"MATNR": "000000000000000815", "WERKS": "0001"}
PURCHASE = {"EBELN": "4500000001", "LIFNR": "0000300001", "WAERS": "EUR"}
PRICED = {"NETPR": ("12,50", Decimal("12.50")), "NETWR": ("1.250,00", Decimal(1250))}
HUNDRED = ("100,000", Decimal(100))

# By application and datasource: the last field of its key, a key figure, and a row.
EXAMPLES = {
    "sales": {
        "lis_11_vahdr": (
            "VBELN",
            "ANZAU",
            example(
                **ORDER, AUART="TA", ERDAT=("20260302", MARCH_2), BUKRS="1000", VTWEG="10", ANZAU=("1", 1)
            ),
        ),
        "lis_11_vaitm": (
            "POSNR",
            "NETWR",
            example(
                **ORDER,
                **ARTICLE,
                **PRICED,
                POSNR=("000010", 10),
                MATKL="Möbel",
                ABGRU="",
                ERDAT=("02.03.2026", MARCH_2),
                VRKME="ST",
                KWMENG=HUNDRED,
            ),
        ),
        "lis_11_vascl": (
            "ETENR",
            "BMENG",
            example(
                **ARTICLE,
                VBELN="0000004711",
                POSNR=("000010", 10),
                ETENR=("0001", 1),
                EDATU=("00000000", None),
                VRKME="ST",
                WMENG=HUNDRED,
                BMENG=("0,500", Decimal("0.5")),
            ),
        ),
    },
    "purchasing": {
        "lis_02_hdr": (
            "EBELN",
            "NOHDR",
            example(**PURCHASE, BSART="NB", BEDAT=("20260302", MARCH_2), EKORG="1000", NOHDR=("1", 1)),
        ),
        "lis_02_itm": (
            "EBELP",
            "MENGE",
            example(**PURCHASE, **ARTICLE, **PRICED, EBELP=("00010", 10), MEINS="ST", MENGE=HUNDRED),
        ),
    },
    "inventory": {
        "lis_03_bf": (
            "ZEILE",
            "MENGE",
            example(
                **ARTICLE,
                MBLNR="4900000001",
                MJAHR=("2026", 2026),
                ZEILE=("0001", 1),
                BUDAT=("02.03.2026", MARCH_2),
                BWART="601",
                LGORT="0001",
                MEINS="ST",
                MENGE=("4,000-", Decimal(-4)),
                DMBTR=("50,00-", Decimal(-50)),
            ),
        ),
    },
}


def install(deploy, name, encoding):
    """Serves a copy of the folder. Only names, addresses and the encoding are changed."""
    site = deploy(Application(name, [], encoding=encoding))
    shutil.copytree(ROOT / "schemas" / name, site.folder, dirs_exist_ok=True)
    text = (site.folder / "deltaq.yaml").read_text()
    changes = {"name": site.name, "bootstrap.servers": site.kafka.address, "topic": site.posting_topic()}
    for key, value in (changes | {"encoding": encoding}).items():
        text, count = re.subn(rf"(?m)^( *{key}): .*", rf"\1: {value}", text)
        assert count == 1
    site.configuration.write_text(text + "http: off\n")
    site.serve()
    return site


def set_up(site, name, exports):
    site.call("setup", "begin", name)
    for datasource, rows in exports.items():
        lines = [";".join(cells) for cells in (rows[0].keys(), *(row.values() for row in rows))]
        path = site.folder / f"{datasource}.csv"
        path.write_text("\n".join(lines) + "\n\n", encoding="utf-8-sig", newline="\r\n")
        site.call("setup", "load", datasource, path)
    site.call("setup", "finish", name)


def posting(changes):
    return {"document": "1", "changes": changes}


def take(destination, *arguments):
    path = destination.path(".avro")
    destination.site.call("confirm", destination.ask("--out", path, *arguments)["id"])
    return [business_fields(row) for row in read_rows(path.read_bytes(), "avro")]


@pytest.mark.parametrize("encoding", ["json", "avro"])
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_init_has_the_export_and_the_later_postings(deploy, name, encoding):
    site, examples = install(deploy, name, encoding), EXAMPLES[name]
    assert site.run()["name"] == {"sales": "MCEX_11", "purchasing": "MCEX_02", "inventory": "MCEX_03"}[name]
    exports, changes, wanted = {}, {}, {}
    for datasource, (key, figure, (cells, row)) in examples.items():
        second, third = (row | {key: type(row[key])(number)} for number in (98, 99))
        changed = second | {figure: second[figure] + 1}
        exports[datasource] = [cells, cells | {key: "98"}]
        changes[datasource] = [{"before": second, "after": changed}, {"after": third}]
        wanted[datasource] = [row, changed, third]
    set_up(site, name, exports)
    publish(site, [posting(changes)])

    for datasource, (key, _, _) in examples.items():
        rows = take(Destination(site, datasource), "--mode", "init")
        assert len(rows) == len(wanted[datasource])
        assert {row[key]: row for row in rows} == {row[key]: row for row in wanted[datasource]}


def test_the_opening_balance_and_backdated_movements_give_the_stock(deploy):
    site, (cells, issue) = install(deploy, "inventory", "json"), EXAMPLES["inventory"]["lis_03_bf"][2]
    site.run()
    receipt = cells | {"ZEILE": "0002", "BWART": "101", "MENGE": "10,000", "DMBTR": "125,00"}
    set_up(site, "inventory", {"lis_03_bf": [cells, receipt, receipt | {"ZEILE": "0003", "LGORT": "0002"}]})
    warehouse = Destination(site, "lis_03_bf")

    balance = sorted(take(warehouse, "--mode", "opening-balance"), key=lambda row: row["LGORT"])
    assert balance == [
        ARTICLE | {"LGORT": "0001", "MENGE": 6, "DMBTR": 75},
        ARTICLE | {"LGORT": "0002", "MENGE": 10, "DMBTR": 125},
    ]
    backdated = issue | {"MBLNR": "4900000002", "BUDAT": date(2026, 1, 31)}
    publish(site, [posting({"lis_03_bf": [{"after": backdated}]})])
    assert take(warehouse) == [backdated]

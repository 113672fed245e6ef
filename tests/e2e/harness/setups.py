"""Exports of a source, the setups made of them, and the states that requests give."""

import itertools

from . import warehouses
from .encoding import to_json
from .requests import Destination, read_rows

SALES = ["orders", "order_lines"]

_numbers = itertools.count(1)


def export(site, rows):
    path = site.folder / f"export-{next(_numbers)}.jsonl"
    path.write_bytes(b"".join(to_json(row) + b"\n" for row in rows))
    return path


def load(site, datasource, rows):
    assert site.ask("setup", "load", datasource, export(site, rows))["rows"] == len(rows)


def load_shop(site, shop):
    for datasource in SALES:
        load(site, datasource, shop.rows(datasource))


def set_up(site, shop):
    """A finished generation, from an export of the shop as it is."""
    site.call("setup", "begin", "sales")
    load_shop(site, shop)
    site.call("setup", "finish", "sales")


def generations(site):
    return [(setup["generation"], setup["status"]) for setup in site.ask("setup", "list")["setups"]]


def full(site, datasource="order_lines", *arguments):
    call = Destination(site, datasource).call("--mode", "full", "--out", "-", *arguments)
    return read_rows(call.output.encode())


def assert_books_to(site, rows, state, datasource="order_lines"):
    """Both a summing and an overwriting warehouse make `state` of the rows."""
    datasource = site.datasource(datasource)
    assert warehouses.summed(rows, datasource) == warehouses.summed(state, datasource)
    assert warehouses.overwritten(rows, datasource) == warehouses.overwritten(state, datasource)

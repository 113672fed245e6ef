"""The UCI Online Retail invoices, as a Shop's orders."""

import csv
from collections import defaultdict
from datetime import UTC, datetime
from decimal import Decimal

from .source import order_line

CONTROL_TOTALS = {"invoices": 757, "lines": 16_985, "quantity": 125_476, "amount": Decimal("280766.48")}


def read_days(folder):
    """For each day, its invoices as arguments of Shop.place."""
    return [_read_day(path) for path in sorted(folder.glob("*.csv"))]


def totals(headers, lines):
    """Of signed rows, to compare with CONTROL_TOTALS."""
    return {
        "invoices": len(headers),
        "lines": sum(header["line_count"] for header in headers),
        "quantity": sum(line["quantity"] for line in lines),
        "amount": sum(line["amount"] for line in lines),
    }


def _read_day(path):
    invoices = defaultdict(list)
    with path.open(newline="", encoding="utf-8") as file:
        for record in csv.DictReader(file):
            invoices[record["InvoiceNo"]].append(record)
    return [
        (_header(records[0]), [_line(number, record) for number, record in enumerate(records, 1)])
        for records in invoices.values()
    ]


def _header(record):
    return {
        "order": record["InvoiceNo"],
        "buyer": record["CustomerID"] or None,
        "market": record["Country"],
        "ordered_at": datetime.fromisoformat(record["InvoiceDate"]).replace(tzinfo=UTC),
    }


def _line(number, record):
    label, price, quantity = (
        record["Description"] or None,
        Decimal(record["UnitPrice"]),
        int(record["Quantity"]),
    )
    return order_line(record["InvoiceNo"], number, record["StockCode"], label, price, quantity)

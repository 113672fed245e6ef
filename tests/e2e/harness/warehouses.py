"""The two ways in which a warehouse books deltas. Both also take a source's plain rows, to compare with."""

from collections import defaultdict


def business_fields(row):
    return {name: value for name, value in row.items() if not name.startswith("_")}


def summed(rows, datasource):
    """The key figures, summed by all the other fields. Sums of zero are left out."""
    sums = defaultdict(lambda: [0] * len(datasource.key_figures))
    for row in rows:
        group = frozenset(
            item for item in business_fields(row).items() if item[0] not in datasource.key_figures
        )
        sums[group] = [
            total + row[name] for total, name in zip(sums[group], datasource.key_figures, strict=True)
        ]
    return {group: totals for group, totals in sums.items() if any(totals)}


def overwritten(rows, datasource):
    """The last state of each key."""
    table = {}
    for row in rows:
        key = tuple(row[name] for name in datasource.key)
        match row.get("_mode", "NEW"):
            case "NEW":
                assert key not in table, f"{key} is new twice"
                table[key] = business_fields(row)
            case "AFTER":
                table[key] = business_fields(row)
            case "REVERSE" | "DELETE":
                del table[key]
            case mode:
                assert mode == "BEFORE"
    return table

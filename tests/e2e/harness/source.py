"""A model of the source system: it knows its own state, and what it has posted."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal

OPENING = datetime(2024, 3, 1, 9, tzinfo=UTC)
LABELS = [None, "Tea towel", 'Mug, "large"', "Crème brûlée set", "茶碗", "Back\\slash\nand line break"]


def order_line(order, line, product, label, price, quantity):
    row = {"order": order, "line": line, "product": product, "label": label}
    return row | {"price": price, "quantity": quantity, "amount": price * quantity}


class Shop:
    """Orders with lines. A line keeps its identity when it is renumbered, so postings can change keys."""

    def __init__(self, seed=1):
        self._random = random.Random(seed)
        self._orders = {}  # order -> datasource -> identity -> row
        self._postings = 0
        self.postings_with_rows = Counter()  # by datasource

    def rows(self, datasource):
        return [row for order in self._orders.values() for row in order[datasource].values()]

    def document(self, order):
        """The whole order, as one that derives `amount` would send it; None once it is cancelled."""
        if order not in self._orders:
            return None
        lines = [
            {name: value for name, value in row.items() if name not in ("order", "amount")}
            for row in self._orders[order]["order_lines"].values()
        ]
        return self._orders[order]["orders"][0] | {"lines": lines}

    def documents(self, count):
        """Like `postings`, but each is an order's name and its whole document."""
        orders = (self.postings(1)[0]["document"] for _ in range(count))
        return [(order, self.document(order)) for order in orders]

    def place(self, header, lines):
        """The posting that creates this order."""
        return self._save(header["order"], header, dict(enumerate(lines)))

    def postings(self, count):
        """That many seeded postings: orders are created, changed and cancelled."""
        actions = self._random.choices([self._create, self._change, self._cancel], [4, 5, 1], k=count)
        return [action() if self._orders else self._create() for action in actions]

    def _create(self):
        order = f"S{self._postings:06}"
        header = {
            "order": order,
            "buyer": self._random.choice([None, "ada", "grace", "edsger"]),
            "market": self._random.choice(["Norway", "Peru", "Japan"]),
            "ordered_at": OPENING + timedelta(microseconds=self._random.randrange(10**12)),
        }
        return self.place(header, [self._line(order, n + 1) for n in range(self._random.randint(1, 5))])

    def _line(self, order, line):
        product = f"P{self._random.randrange(40)}"
        price = Decimal(self._random.randrange(1, 200_000)).scaleb(-3)
        return order_line(
            order, line, product, self._random.choice(LABELS), price, self._random.randint(-3, 50)
        )

    def _change(self):
        order = self._random.choice(list(self._orders))
        header, lines = self._orders[order]["orders"][0], dict(self._orders[order]["order_lines"])
        one, other = self._random.choices(list(lines), k=2)
        unused = max(row["line"] for row in lines.values()) + 1
        match self._random.choice(["edit", "edit", "add", "remove", "renumber", "swap", "move"]):
            case "add":
                lines[max(lines) + 1] = self._line(order, unused)
            case "remove" if len(lines) > 1:
                del lines[one]
            case "renumber":
                lines[one] = lines[one] | {"line": unused}
            case "swap" if one != other:
                first, second = lines[one], lines[other]
                lines[one], lines[other] = first | {"line": second["line"]}, second | {"line": first["line"]}
            case "move":
                header = header | {"market": f"Market {self._postings}"}
            case _:
                lines[one] = self._line(order, lines[one]["line"])
        return self._save(order, header, lines)

    def _cancel(self):
        return self._save(self._random.choice(list(self._orders)), None, {})

    def _save(self, order, header, lines):
        old = self._orders.pop(order, {"orders": {}, "order_lines": {}})
        new = {"orders": {0: header | {"line_count": len(lines)}} if header else {}, "order_lines": lines}
        if header:
            self._orders[order] = new
        changes = {name: found for name in new if (found := _changes(old[name], new[name]))}
        self.postings_with_rows.update(list(changes))
        self._postings += 1
        return {
            "document": order,
            "posted_at": OPENING + timedelta(seconds=self._postings),
            "changes": changes,
        }


def _changes(old, new):
    pairs = [{"before": old.get(identity), "after": new.get(identity)} for identity in old | new]
    return [
        {side: row for side, row in pair.items() if row} for pair in pairs if pair["before"] != pair["after"]
    ]

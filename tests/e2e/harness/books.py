"""Seeded transactions over orders and their lines, in a real PostgreSQL. schemas/books.sql has the tables."""

import contextlib
import itertools
import random
from decimal import Decimal

from .paths import TEST_SCHEMAS

MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2}
FIELDS = {
    "orders": {"id": "int", "total": MONEY, "note": ["null", "string"]},
    "order_lines": {
        "order_id": "int",
        "line": "int",
        "product": "string",
        "quantity": "int",
        "amount": MONEY,
    },
    "seals": {"id": "long", "change": "long"},
}
# Zero after any number of whole transactions. A row too many, too few or of another moment changes it.
IMBALANCE = """
    SELECT (SELECT coalesce(sum(hashtext(o::text)), 0) FROM orders_state o)
         + (SELECT coalesce(sum(hashtext(l::text)), 0) FROM order_lines_state l)
         - (SELECT coalesce(sum(change), 0) FROM seals_state)
"""

BEGIN = "BEGIN; SET LOCAL books.change = 0;"
SEAL = "INSERT INTO seals VALUES (txid_current(), current_setting('books.change')::bigint);"
RETOTAL = """
    UPDATE orders SET total = (SELECT coalesce(sum(amount), 0) FROM order_lines WHERE order_id = id)
    WHERE id IN (:one, :other);
"""
# Of the orders :one and :other. :new is a number that no order or line has had.
CHANGES = [
    "UPDATE order_lines SET quantity = quantity + 1, amount = amount + 0.99 WHERE order_id = :one",
    "UPDATE order_lines SET product = 'P' || :new % 7 WHERE order_id IN (:one, :other) AND line % 2 = 1",
    "INSERT INTO order_lines VALUES (:one, :new, 'ü漢🙂', -1, -2.50)",
    "DELETE FROM order_lines WHERE order_id = :one AND line % 2 = 0",
    "DELETE FROM orders WHERE id = :one",
    "UPDATE orders SET note = repeat(md5(:new::text), 100) WHERE id = :one",
    "UPDATE orders SET note = NULL WHERE id = :one",
    # Keys change: of an order, whose long note is not sent; and of a line, which moves to another order.
    "UPDATE orders SET id = :new WHERE id = :one",
    """UPDATE order_lines SET order_id = :other, line = :new
       WHERE order_id = :one AND line = (SELECT min(line) FROM order_lines WHERE order_id = :one)""",
    # These leave everything as it was.
    "UPDATE orders SET id = :new WHERE id = :one; UPDATE orders SET id = :one WHERE id = :new",
    "INSERT INTO order_lines VALUES (:one, :new, 'P0', 1, 1); DELETE FROM order_lines WHERE line = :new",
    "SAVEPOINT doubt; DELETE FROM orders WHERE id = :one; ROLLBACK TO doubt",
]


class Books:
    def __init__(self, database, seed):
        self._database, self._random = database, random.Random(seed)
        self._numbers = itertools.count(100)
        database.execute((TEST_SCHEMAS / "books.sql").read_text())
        with self.transaction() as session:
            session.execute("".join(self._place() for _ in range(20)))

    @contextlib.contextmanager
    def transaction(self):
        """Gives the session."""
        with self._database.session() as session:
            session.execute(BEGIN)
            yield session
            session.execute(f"{SEAL} COMMIT;")

    def trade(self, steps):
        """Three transactions are open at any time, and take their steps in turns. Some are rolled back."""
        with contextlib.ExitStack() as stack:
            sessions = [stack.enter_context(self.transaction()) for _ in range(3)]
            for _ in range(steps):
                ends = ["", f"{SEAL} COMMIT; {BEGIN}", f"ROLLBACK; {BEGIN}"]
                (end,) = self._random.choices(ends, [6, 4, 1])
                self._random.choice(sessions).execute(self.steps(1) + end)

    def steps(self, count):
        """A script for an open transaction."""
        return "".join(self._random.choices([self._place, self._change], [1, 4])[0]() for _ in range(count))

    def _place(self):
        order, draw = next(self._numbers), self._random.randint
        note = self._random.choice(["NULL", "'short'", *2 * [f"repeat(md5('{order}'), 100)"]])
        lines = [
            (order, line, f"P{draw(0, 6)}", draw(-3, 50), str(Decimal(draw(-999, 99999)).scaleb(-2)))
            for line in range(1, draw(2, 6))
        ]
        insert = f"INSERT INTO order_lines VALUES {', '.join(map(repr, lines))};"
        # The rows of a COPY share one position in the log.
        rows = "".join(",".join(map(str, line)) + "\n" for line in lines)
        copy = f"COPY order_lines FROM STDIN (FORMAT csv);\n{rows}\\.\n"
        header = f"INSERT INTO orders VALUES ({order}, 0, {note}) RETURNING id AS one, id AS other \\gset\n"
        return header + self._random.choice([insert, copy]) + RETOTAL

    def _change(self):
        one, other = self._random.sample(range(2**31), 2)
        choice = f"SELECT pick({one}) AS one, pick({other}) AS other, {next(self._numbers)} AS new \\gset\n"
        return f"{choice}{self._random.choice(CHANGES)};{RETOTAL}"

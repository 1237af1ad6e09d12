"""Sixty nightly runs on a shop that grows with weekly seasons. Ten nights have a fault, which lasts a day."""

import os
import random
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from unittest import mock

import reference_agent
from benchmarks.figures import Figure

SCHEMA = """
CREATE TABLE customers (customer_id INTEGER, segment TEXT);
CREATE TABLE orders (order_id INTEGER, customer_id INTEGER, day DATE, status TEXT, amount REAL);
CREATE TABLE invoices (invoice_id INTEGER, order_id INTEGER, day DATE, total REAL);
"""
WEEK = (1.1, 1.0, 1.0, 1.05, 1.3, 0.55, 0.4)
DAYS_BEFORE = 30

# Each with the tables on which it may be reported, its own first. `:day` is the night's load.
FAULTS = {
    "most rows lost": ("orders invoices", "DELETE FROM orders WHERE order_id % 5 < 3"),
    "a fifth lost": ("invoices", "DELETE FROM invoices WHERE invoice_id % 5 = 0"),
    "all in cents": ("orders", "UPDATE orders SET amount = amount * 100"),
    "new rows in cents": ("invoices", "UPDATE invoices SET total = total * 100 WHERE day = :day"),
    "new rows too small": ("orders", "UPDATE orders SET amount = amount / 100 WHERE day = :day"),
    "a tenth of a load": ("invoices", "DELETE FROM invoices WHERE day = :day AND invoice_id % 10 > 0"),
    "no load": ("invoices", "DELETE FROM invoices WHERE day = :day"),
    "three weeks loaded again": (
        "orders",
        "INSERT INTO orders SELECT order_id + (SELECT MAX(order_id) FROM orders), customer_id, day, status,"
        " amount FROM orders WHERE day > date(:day, '-21 days')",
    ),
    "one-to-one no more": ("invoices", "UPDATE invoices SET order_id = order_id - 1 WHERE order_id % 4 = 0"),
    "no parent found": ("orders", "UPDATE orders SET customer_id = customer_id + 1000000"),
}

# Tables with no fault: whether the rows of the day before stay, and how many come on the nth day.
Shape = tuple[bool, Callable[[int, date], float]]
SHAPES: dict[str, Shape] = {
    "small": (True, lambda n, day: 1.5),
    "weekdays": (True, lambda n, day: 60 * (day.weekday() < 5)),
    "month_end": (True, lambda n, day: 50 * (5 if (day + timedelta(2)).day <= 2 else 1)),
    "shrinking_queue": (False, lambda n, day: 600 * 0.93**n),
    "snapshot": (False, lambda n, day: 300 * WEEK[day.weekday()]),
    "snapshots": (True, lambda n, day: 100 + n),
}


@dataclass
class Score:
    missed: list[str] = field(default_factory=list)
    false_alarms: list[str] = field(default_factory=list)


class Shop:
    def __init__(self, path: Path, rng: random.Random, shapes: Sequence[str]) -> None:
        self._path, self._rng, self._shapes = path, rng, shapes
        self._customers = self._orders = self._others = 0
        others = (f"CREATE TABLE {name} (id INTEGER, day DATE, weight REAL);" for name in shapes)
        with closing(sqlite3.connect(path)) as database:
            database.executescript(SCHEMA + "".join(others))

    def load(self, number: int, day: date) -> None:
        rng, busy, today = self._rng, WEEK[day.weekday()] * 1.01**number, day.isoformat()
        with closing(sqlite3.connect(self._path)) as database, database:
            for _ in range(self._about(15 * busy)):
                self._customers += 1
                segment = rng.choice(["home", "trade"])
                database.execute("INSERT INTO customers VALUES (?, ?)", (self._customers, segment))
            for _ in range(self._about(80 * busy)):
                self._orders += 1
                amount, status = round(rng.lognormvariate(3.5, 1), 2), rng.choice(["paid", "paid", "open"])
                order = (self._orders, rng.randint(1, self._customers), today, status, amount)
                database.execute("INSERT INTO orders VALUES (?, ?, ?, ?, ?)", order)
                invoice = (500_000 + self._orders, self._orders, today, round(amount * 1.2, 2))
                database.execute("INSERT INTO invoices VALUES (?, ?, ?, ?)", invoice)
            for name in self._shapes:
                stays, rows = SHAPES[name]
                if not stays:
                    database.execute(f"DELETE FROM {name}")
                for _ in range(self._about(rows(max(0, number), day))):
                    self._others += 1
                    row = (self._others, today, round(rng.lognormvariate(2, 1.5), 3))
                    database.execute(f"INSERT INTO {name} VALUES (?, ?, ?)", row)

    def _about(self, mean: float) -> int:
        """Arrivals by chance, on a day that is itself some 10% better or worse."""
        left, arrived = mean * self._rng.lognormvariate(0, 0.1), 0
        while (left := left - self._rng.expovariate(1)) > 0:
            arrived += 1
        return arrived


def simulate(folder: Path, seed: int, nights: int = 60, shapes: Sequence[str] = ()) -> Score:
    rng, score = random.Random(seed), Score()
    clean, seen = folder / "clean.sqlite", folder / "shop.sqlite"
    shop, start = Shop(clean, rng, shapes), date(2026, 1, 1) + timedelta(rng.randrange(365))
    planted = dict(zip(rng.sample(range(9, nights, 2), len(FAULTS)), FAULTS, strict=True))
    for number in range(-DAYS_BEFORE, 0):
        shop.load(number, start + timedelta(number))
    for number in range(nights):
        shop.load(number, day := start + timedelta(number))
        shutil.copy(clean, seen)
        names, sql = FAULTS.get(planted.get(number, ""), ("", "SELECT :day"))
        with closing(sqlite3.connect(seen)) as database, database:
            database.execute(sql, {"day": day.isoformat()})
        now = datetime.combine(day + timedelta(1), time(3, rng.randrange(40)), UTC)
        with mock.patch.dict(os.environ, SOURCE_DATE_EPOCH=str(int(now.timestamp()))):
            report = reference_agent.enrich(
                source="sqlite", dataset=str(seen), out=folder / "b", model="none"
            )
        changes = [each for change in report.changes for each in change.members or [change]]
        faulty = [f"tables/{name}" for name in names.split()]
        if faulty and not any(change.concept == faulty[0] for change in changes):
            score.missed.append(f"night {number}: {planted[number]}")
        score.false_alarms += (
            f"night {number}: {change.kind}: {change.concept}: {change.message}"
            for change in changes
            if change.concept not in faulty
        )
    return score


def _scored(seed: int, shapes: Sequence[str] = ()) -> Score:
    with tempfile.TemporaryDirectory() as folder:
        return simulate(Path(folder), seed, shapes=shapes)


def measure() -> list[Figure]:
    scores = [_scored(seed) for seed in range(3)]
    found = len(FAULTS) - max(len(score.missed) for score in scores)
    false_alarms = max(len(score.false_alarms) for score in scores)
    return [
        Figure("Faults reported on their night, of 10, worst of 3 seeds", found, at_least=9),
        Figure("False alarms in 60 nights, worst of 3 seeds", false_alarms, at_most=2),
        Figure("False alarms with six more shapes of growth", len(_scored(3, [*SHAPES]).false_alarms)),
    ]

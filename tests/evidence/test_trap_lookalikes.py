"""Data that comes close to a trap and is none, and remedies that must keep every right row."""

import random
from datetime import date, timedelta
from itertools import accumulate

import pytest

from tests.support.profile_fixtures import insert
from tests.support.trap_trials import traps_of

dice = random.Random(0)


def day(number):
    return str(date(2023, 1, 1) + timedelta(days=number))


def money():
    return dice.randrange(100, 90_000) / 100


def drifting():
    return accumulate((dice.randint(-90, 90) for _ in range(23)), initial=5000)


@pytest.fixture
def table(database_on):
    """Gives the source that holds these rows as `t`, and their traps by kind."""

    def make(columns, rows):
        source, catalog = database_on("sqlite", f"CREATE TABLE <t> ({columns})", insert("t", rows))
        return source, {trap.kind.value: trap for trap in traps_of(source, catalog)["t"]}

    return make


# The columns, the rows, and the kind of trap that they resemble.
LOOKALIKES = {
    "billing periods that have nearly all ended": (
        "k INTEGER, a DATE, b DATE",
        [
            (k, day(k + 30 * n), day(k + 30 * n + 30) if k > 3 or n < 2 else "9999-12-31")
            for k in range(40)
            for n in range(3)
        ],
        "versions",
    ),
    "rentals with pauses between them": (
        "k INTEGER, a DATE, b DATE",
        [(k, day(k + 30 * n), day(k + 30 * n + 9) if n < 2 else None) for k in range(40) for n in range(3)],
        "versions",
    ),
    "a flag that falls on the later of two rows a few times": (
        "k INTEGER, d DATE, won TEXT",
        [(k, day(k + 30 * n), "NY"[n]) for k in range(6) for n in range(2)],
        "versions",
    ),
    "sales that stay near last month's": (
        "p TEXT, e TEXT, units_sold INTEGER",
        [
            (f"{2021 + t // 12}-{t % 12 + 1:02}", f"E{e}", value)
            for e in range(8)
            for t, value in enumerate(drifting())
        ],
        "snapshot",
    ),
    "one small figure that happens to be the sum of the others": (
        "town TEXT, v INTEGER",
        [("Aa", 12), ("Bree", 30), ("Cork", 7), ("Derry", 49)],
        "rollup",
    ),
    "a ledger whose sides have as many rows": (
        "m TEXT, side TEXT, v INTEGER",
        [
            (f"2021-0{m}", side, v)
            for m in range(1, 10)
            for side, v in (("all", m + 7), ("all", 5), ("net", m + 7), ("tax", 5))
        ],
        "rollup",
    ),
    "a label whose few rows happen to add up in a corner of the table": (
        "m TEXT, town TEXT, v INTEGER",
        [
            (f"{2001 + m}-01", town, v)
            for m in range(60)
            for town, v in [("Aa", 9 + m), ("Bree", 40), ("Cork", 7)] + [("Derry", 56 + m)] * (m < 5)
        ],
        "rollup",
    ),
    "lines of one parcel that differ in their names": (
        "title TEXT, parcel_id INTEGER, weight REAL, depot_id INTEGER",
        [(f"Thing {n}", n % 90, n % 90 + 0.5, n % 90 % 15) for n in range(100)],
        "duplicates",
    ),
    "a dearest price of 999": (
        "id INTEGER, price INTEGER",
        [(n, 999 if n < 4 else 100 + n * 2) for n in range(200)],
        "placeholder",
    ),
    "numbers that span the range of days but are not all days": (
        "id INTEGER, x INTEGER",
        [(n, 20200101 + n * 150) for n in range(200)] + [(200, 20231231)],
        "encoded-time",
    ),
    "a fee that differs within every third document": (
        "d INTEGER, n INTEGER, fee REAL",
        [(d, n, 5.5 + d % 20 + (n if d % 3 == 0 else 0)) for d in range(60) for n in (1, 2, 3)],
        "repeated-amount",
    ),
}


@pytest.mark.parametrize("case", LOOKALIKES)
def test_a_lookalike_is_no_trap(table, case):
    columns, rows, kind = LOOKALIKES[case]
    assert kind not in table(columns, rows)[1]


@pytest.mark.parametrize(
    ("kind", "values"), [("TEXT", ("live", None, "deleted")), ("BOOLEAN", (False, None, True))]
)
def test_the_filter_for_deleted_rows_keeps_the_rows_that_have_no_mark(table, kind, values):
    name = "status" if kind == "TEXT" else "is_deleted"
    source, traps = table(f"id INTEGER, {name} {kind}", [(n, values[n % 3]) for n in range(90)])
    assert source.query(f"SELECT COUNT(*) FROM t WHERE {traps['soft-delete'].filter}")[0][0] == 60


def test_no_conversion_is_offered_where_days_and_months_cannot_be_told_apart(table):
    rows = [(n, f"{n % 12 + 1:02}/{n % 11 + 1:02}/2023") for n in range(90)]
    trap = table("id INTEGER, paid_date TEXT", rows)[1]["encoded-time"]
    assert (trap.encoding, trap.expression) == ("DD/MM/YYYY or MM/DD/YYYY", "")


def test_an_amount_that_does_not_follow_its_currencys_scale_counts_as_converted(table):
    rows = [
        (n, v * (150 if n % 2 else 1), "JPY" if n % 2 else "USD", v) for n in range(90) for v in [money()]
    ]
    trap = table("id INTEGER, amount REAL, currency TEXT, revenue REAL", rows)[1]["mixed-units"]
    assert trap.amounts == ("amount",)


def test_a_mark_of_deletion_may_be_any_text_where_live_rows_have_none(table):
    rows = [(n, None if n % 5 else f"week {n}") for n in range(90)]
    assert table("id INTEGER, deleted TEXT", rows)[1]["soft-delete"].filter == "deleted IS NULL"

"""Which traps are stated, which are only suspected, and what their advice gives."""

import random
from datetime import date, timedelta
from statistics import mean

import pytest

from reference_agent.catalog.layers import Layer
from reference_agent.catalog.lineage import Derivation, Lineage
from tests.support.profile_fixtures import insert
from tests.support.trap_trials import traps_of

dice = random.Random(0)


def day(number):
    return str(date(2023, 1, 1) + timedelta(days=number))


def money():
    return dice.randrange(100, 90_000) / 100


def numbered(value, rows=120):
    return [(n, *(cells if isinstance(cells := value(n), tuple) else (cells,))) for n in range(1, rows + 1)]


def chained(last=None):
    """A number, its owner, two days and an amount."""
    return numbered(
        lambda n: (n // 3, day(30 * (n % 3)), day(30 * (n % 3) + 30) if n % 3 < 2 else last, money())
    )


def uneven():
    """As `chained`, with periods of many lengths. Each owner's last is open."""
    return [
        (
            3 * owner + n + 1,
            owner,
            day(n * (20 + owner)),
            day((n + 1) * (20 + owner)) if n < 2 else None,
            money(),
        )
        for owner in range(40)
        for n in range(3)
    ]


def sheet(*summaries, rows=40):
    values = [dice.randint(10, 900) for _ in range(rows)]
    return [(f"Site {n}", v) for n, v in enumerate(values)] + [(label, of(values)) for label, of in summaries]


def daily(amount):
    return [(30 * e + t, day(t), f"E{e}", amount(e, t)) for e in range(6) for t in range(30)]


def said(trap):
    return " ".join(filter(None, (trap.kind + "?" * trap.suspected, trap.filter or trap.expression)))


PERIODS = "patient_id INTEGER, start_date DATE, end_date DATE, cost REAL"
VALID = "customer_id INTEGER, valid_from DATE, valid_to DATE, spend REAL"
REAL = "AS DOUBLE PRECISION)"
# The table, its rows, and all its traps. A suspected one has a question mark.
CASES = {
    "refills": (
        f"prescriptions (prescription_id INTEGER, {PERIODS})",
        chained(),
        "versions? end_date IS NULL",
    ),
    "refills with no id": (
        f"drugs ({PERIODS})",
        [row[1:] for row in chained()],
        "versions? end_date IS NULL",
    ),
    "rents": (f"leases ({PERIODS})", [row[1:] for row in uneven()], "versions end_date IS NULL"),
    "uneven refills": (f"drugs (id INTEGER, {PERIODS})", uneven(), "versions? end_date IS NULL"),
    "passes": (f"passes (pass_id INTEGER, {VALID})", chained(), "versions? valid_to IS NULL"),
    "versions with amounts": (f"customers (row_no INTEGER, {VALID})", chained(), "versions valid_to IS NULL"),
    "a history of costs": (f"cost_history (n INTEGER, {PERIODS})", chained(), "versions end_date IS NULL"),
    "versions to the end of time": (
        f"customers (row_no INTEGER, {VALID})",
        chained("9999-12-31"),
        "versions valid_to = '9999-12-31'",
        "placeholder NULLIF(valid_to, '9999-12-31')",
    ),
    "postcodes that few share": (
        "clinics (name TEXT, clinic_zip TEXT, beds INTEGER)",
        [(f"Clinic {n % 62}", f"0{2100 + n % 61}", n % 9) for n in range(63)],
    ),
    "an older id beside the key": (
        "customers (id INTEGER PRIMARY KEY, customer_id INTEGER, town TEXT, spend REAL)",
        numbered(lambda n: (n % 115, "ABCDEFG"[n % 7], money())),
    ),
    "an id on rows that differ": (
        "orders (order_id INTEGER, tax REAL, amount REAL)",
        [(n % 110, money(), money()) for n in range(120)],
        "duplicates?",
    ),
    "an id that was sent twice": (
        "orders (order_id INTEGER, item TEXT, amount REAL, _fivetran_synced TEXT)",
        [(n % 110, "ABCDE"[n % 5], n % 110 * 1.5, day(n // 110)) for n in range(120)],
        "duplicates",
    ),
    "live rows have 0": (
        "t (id INTEGER, deleted_at INTEGER)",
        numbered(lambda n: 0 if n % 3 == 0 else 1_700_000_000 + 9_000 * n),
        "soft-delete deleted_at = 0",
        "encoded-time datetime(deleted_at, 'unixepoch')",
    ),
    "live rows have 1970 or nothing": (
        "t (id INTEGER, deleted_at DATE)",
        numbered(lambda n: [None, "1970-01-01", day(n)][n % 3]),
        "soft-delete (deleted_at = '1970-01-01' OR deleted_at IS NULL)",
    ),
    "an archive": (
        "t (id INTEGER, archived_at DATE)",
        numbered(lambda n: None if n % 3 else day(n)),
        "soft-delete? archived_at IS NULL",
    ),
    "a loader's columns": (
        "t (id INTEGER, _sdc_sequence INTEGER, _airbyte_at TEXT, _dlt_id TEXT, _sdc_deleted_at DATE)",
        numbered(
            lambda n: (1_700_000_000 + 9_000 * n, f"{n % 28 + 1}/03/2024", f" {n}", None if n % 9 else day(n))
        ),
        "soft-delete _sdc_deleted_at IS NULL",
    ),
    "single bonds": ("t (id INTEGER, kind TEXT)", numbered(lambda n: "-" if n % 7 else "=#"[n % 2])),
    "a dash for none": (
        "t (id INTEGER, kind TEXT)",
        numbered(lambda n: ["-", "red", "blue"][n % 3]),
        "placeholder kind <> '-'",
    ),
    "free of charge": ("t (id INTEGER, cost INTEGER)", numbered(lambda n: 1900 + n if n % 5 else 0)),
    "no height": (
        "t (id INTEGER, height INTEGER)",
        numbered(lambda n: 150 + n % 47 if n % 5 else 0),
        "placeholder height <> 0",
    ),
    "heights down to 0": ("t (id INTEGER, height INTEGER)", numbered(lambda n: n % 47 if n % 5 else 0)),
    "0 far from an unknown figure": (
        "t (id INTEGER, x INTEGER)",
        numbered(lambda n: 150 + n % 47 if n % 5 else 0),
        "placeholder? x <> 0",
    ),
    "M among numbers": (
        "t (id INTEGER, snow TEXT)",
        numbered(lambda n: str(n * 3) if n % 4 else "M"),
        f"number-as-text CAST(NULLIF(snow, 'M') {REAL}",
    ),
    "M in a column of numbers": (
        "t (id INTEGER, snow REAL)",
        numbered(lambda n: n / 4 if n % 4 else "M"),
        f"number-as-text CAST(NULLIF(snow, 'M') {REAL}",
    ),
    "sizes": (
        "t (id INTEGER, size TEXT)",
        numbered(lambda n: str(36 + n % 9) if n % 4 else "M"),
        f"number-as-text? CAST(NULLIF(size, 'M') {REAL}",
    ),
    "codes of digits": ("t (id INTEGER, drug_value TEXT)", numbered(lambda n: str(n * 977))),
    "zeros in front": ("t (id INTEGER, x TEXT)", numbered(lambda n: f"{n:03}.{n % 9}")),
    "releases": ("t (id INTEGER, app_version TEXT)", numbered(lambda n: f"{n % 4}.{n % 13}")),
    "a padded key": ("t (id INTEGER, site_id TEXT)", numbered(lambda n: f" S{n}"), "padded TRIM(site_id)"),
    "padded prose": ("t (id INTEGER, title TEXT)", numbered(lambda n: f"Part {n} ")),
    "statistics": (
        "t (site TEXT, v REAL)",
        sheet(("Mean", mean), ("Max", max), ("Median", lambda _: 400), ("Total:", sum)),
        "rollup site NOT IN ('Max', 'Mean', 'Median', 'Total:')",
    ),
    "a rounded mean": (
        "t (site TEXT, v INTEGER)",
        sheet(("AVG", lambda v: round(mean(v)))),
        "rollup site <> 'AVG'",
    ),
    "a mean of few": ("t (site TEXT, v REAL)", sheet(("Mean", mean), rows=4), "rollup? site <> 'Mean'"),
    "Max ties with the best": ("t (player TEXT, v INTEGER)", sheet(("Max", max))),
    "a grade called Average": (
        "t (grade TEXT, v INTEGER)",
        [("Bad", 1), ("Poor", 2), ("Average", 3), ("Good", 4), ("Great", 5)],
    ),
    "visits beside a value": (
        "t (id INTEGER, amount REAL, visit_occurrence_id INTEGER)",
        numbered(lambda n: (money(), n % 9)),
    ),
    "regions": (
        "t (id INTEGER, v REAL, r TEXT)",
        numbered(lambda n: (money(), ["E", "MW", "S", "W"][n % 4])),
    ),
    "equal answers, one of them named like an id": (
        "t (prtyid REAL, wage REAL, hours REAL)",
        [(n / 7 + 0.1, money(), money()) if n % 9 else (1.5, n % 10 + 0.5, 0.5) for n in range(200)],
    ),
    "supplies that are used each day": (
        "t (n INTEGER, d DATE, e TEXT, quantity INTEGER)",
        daily(lambda e, _: e + 2),
        "snapshot? d = (SELECT MAX(d) FROM t)",
    ),
    "fees that seldom change": (
        "bills (bill_id INTEGER, d DATE, e TEXT, amount INTEGER)",
        daily(lambda e, t: 20 + e + (t + e) // 12),
        "snapshot? d = (SELECT MAX(d) FROM bills)",
    ),
    "products, made on a day each": (
        "t (id INTEGER, title TEXT, made DATE, stock INTEGER)",
        numbered(lambda n: (f"Thing {n}", day(n), n % 17)),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_trap_is_stated_only_where_the_data_shows_it_plainly(database_on, case):
    layout, rows, *expected = CASES[case]
    name, _, columns = layout.partition(" ")
    traps = traps_of(*database_on("sqlite", f"CREATE TABLE <{name}> {columns}", insert(name, rows)))[name]
    assert list(map(said, traps)) == expected


def test_each_amount_goes_with_its_own_currency(database_on):
    columns = "id INTEGER, tax_amount REAL, tax_currency TEXT, shop_amount REAL, shop_currency TEXT"
    columns += ", fee REAL, shipping_latitude REAL, currency TEXT"
    rows = numbered(
        lambda n: (money(), ["EUR", "USD"][n % 2], money(), "EUR", money(), money(), "£$"[n < 50])
    )
    traps = traps_of(*database_on("sqlite", f"CREATE TABLE <t> ({columns})", insert("t", rows)))["t"]
    assert {trap.columns for trap in traps} == {("tax_amount", "tax_currency"), ("fee", "currency")}


NOTATIONS = {
    "grouped": lambda v: f"{v:,.2f}",
    "dollars": lambda v: f"-${-v:,.2f}" if v < 0 else f"${v:,.2f}",
    "comma": lambda v: f"{v:,.2f} €".translate({44: ".", 46: ","}),
    "padded": lambda v: f"{v:12.2f}",
}


def test_the_sql_for_numbers_as_text_and_for_summaries_gives_the_right_sums(database_on, each_engine):
    values = [dice.randrange(-(10**3), 10 ** dice.randint(3, 9)) / 100 for _ in range(80)]
    rows = [(f" K{n}", n * n, *(write(v) for write in NOTATIONS.values())) for n, v in enumerate(values)]
    rows += [("Max", 79**2, "M", "n/a", "", "?"), ("Mean", 2094, "M", "none", "", "?")]
    rows += [(None, 2094, None, None, None, f"late {letter}") for letter in "abcde"]
    columns = "site_id TEXT, seats INTEGER, " + ", ".join(f"v_{name} TEXT" for name in NOTATIONS)
    source, catalog = database_on(each_engine, f"CREATE TABLE <t> ({columns})", insert("t", rows))
    traps = {(trap.kind.value, trap.columns[0]): trap for trap in traps_of(source, catalog)["t"]}

    def ask(select, where="1 = 1"):
        return source.query(f"SELECT {select} FROM {catalog.tables[0].sql_name} WHERE {where}")[0][0]

    sums = [ask(f"SUM({traps['number-as-text', f'v_{name}'].expression})") for name in NOTATIONS]
    assert sums == pytest.approx([sum(values)] * len(NOTATIONS))
    assert ask("COUNT(*)", traps["rollup", "site_id"].filter) == 85
    assert ask("COUNT(*)", f"{traps['padded', 'site_id'].expression} = 'K7'") == 1


def sales(count):
    return numbered(lambda n: (day(n), money()), count)


@pytest.mark.parametrize(
    ("names", "known", "expected"),
    [
        ("people people_bak", {}, "people_bak > people"),
        ("people people_2", {}, "people_2 > people"),
        ("people int_people", {}, "int_people > people?"),
        ("people people_bak", {"made": {"people_bak": "people"}}, ""),
        ("people int_people", {"made": {"people": "step", "step": "int_people"}}, ""),
        ("people staff", {"made": {"people": "outside", "staff": "outside"}}, ""),
        ("plans_v1 plans_v2", {"deprecated": {"plans_v1": True}}, "plans_v1 > plans_v2?"),
        ("plans_v1 plans_v2", {}, "plans_v2 > plans_v1?"),
        ("plans plans_old", {"deprecated": {"plans": True, "plans_old": True}}, ""),
        ("hits page_views", {"layers": {"hits": Layer.SOURCE, "page_views": Layer.MART}}, ""),
        ("hits page_views", {"layers": {"hits": Layer.SOURCE}}, ""),
        ("hits hits_old", {"layers": {"hits": Layer.SOURCE}}, "hits_old > hits"),
    ],
)
def test_which_of_two_equal_tables_is_a_copy(database_on, names, known, expected):
    rows, layout = sales(20), "CREATE TABLE <{}> (id INTEGER, d DATE, v REAL)"
    statements = (each for name in names.split() for each in (layout.format(name), insert(name, rows)))
    source, catalog = database_on("sqlite", *statements)
    made = [Derivation(name, "dbt", (read,)) for name, read in known.get("made", {}).items()]
    others = {key: value for key, value in known.items() if key != "made"}
    found = traps_of(source, catalog, trace=lambda: Lineage(catalog, made), **others)
    lines = [f"{name} > {trap.of}{'?' * trap.suspected}" for name, traps in found.items() for trap in traps]
    assert "".join(lines) == expected


@pytest.mark.parametrize("backup", ["orders_backup", "bak_0301"])
def test_a_backup_is_found_beside_larger_tables_of_its_layout(database_on, backup):
    tables = {"quotes": sales(90), "refunds": sales(80), "returns": sales(70), "orders": sales(60)}
    tables[backup] = tables["orders"][:50]
    layout = "CREATE TABLE <{}> (id INTEGER, d DATE, v REAL)"
    statements = (each for name, rows in tables.items() for each in (layout.format(name), insert(name, rows)))
    found = traps_of(*database_on("sqlite", *statements))
    assert [(name, t.of, t.suspected) for name, traps in found.items() for t in traps] == [
        (backup, "orders", False)
    ]

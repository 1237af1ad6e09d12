from dataclasses import replace

import pytest

from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.privacy import Privacy
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.engines import unbilled
from reference_agent.evidence.profile.profiler import profile_table
from reference_agent.evidence.review import review
from reference_agent.evidence.traps.starters import starter_query
from reference_agent.sql.checks import ERRORS
from tests.support.profile_fixtures import insert

SHOP = (
    "CREATE TABLE <orders> (id BIGINT, day DATE, status TEXT, surname TEXT)",
    insert("orders", [(i, f"2019-0{1 + i % 3}-15", ["new", "paid"][i % 2], "Zebulon") for i in range(6)]),
)
DAYS_AGO = {
    "sqlite": "date('now', '-{} days')",
    "duckdb": "current_date - INTERVAL {} DAY",
    "postgres": "now() - INTERVAL '{} days'",
    "mysql": "DATE_SUB(CURDATE(), INTERVAL {} DAY)",
    "bq": "DATE_SUB(CURRENT_DATE(), INTERVAL {} DAY)",
}


def checker(database, privacy=None):
    source, dataset = database
    privacy = privacy or Privacy()
    profiles = {table.name: profile_table(source, dataset, table, privacy) for table in dataset.tables}
    knowledge = Knowledge(
        replace(dataset, ids={ref: ref for ref in dataset.by_ref}), profiles, privacy=privacy
    )

    def problems(sql):
        sql = sql.replace("<orders>", dataset.by_ref["orders"].sql_name)
        return " ".join(each.text for each in review(sql, knowledge, source, ERRORS))

    return problems


def test_examples_must_find_rows(database_on, each_engine, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    problems = checker(database_on(each_engine, *SHOP))
    missing = [
        "day >= '2024-01-01'",
        "status = 'new' AND (day BETWEEN '2018-01-01' AND '2018-12-31')",
        "'2020-01-01' = DATE(day)",
        f"day > {DAYS_AGO[each_engine].format(30)}",
    ]
    finding = [
        "day >= '2019-03-15' AND day < '2030-01-01'",
        "day >= '2024-01-01' OR status = 'new'",
        f"day > {DAYS_AGO[each_engine].format(3000)}",
        f"day < {DAYS_AGO[each_engine].format(30)}",
        "surname IS NOT NULL AND surname <> ''",
    ]
    for condition in missing:
        assert "runs from 2019-01-15 to 2019-03-15" in problems(f"SELECT id FROM <orders> WHERE {condition}")
    for condition in finding:
        assert problems(f"SELECT id FROM <orders> WHERE {condition}") == ""
    assert "is private" in problems(
        "WITH o AS (SELECT surname s FROM <orders>) SELECT 1 FROM o WHERE s = 'Lee'"
    )


@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres"])
def test_bad_sql_neither_lands_nor_has_an_effect(database_on, engine, tmp_path, monkeypatch):
    monkeypatch.setattr(unbilled, "CHECK_SECONDS", 0.2)
    source, _ = database = database_on(engine, *SHOP)
    problems = checker(database)
    target = tmp_path / "out.csv"
    endless = (
        "WITH RECURSIVE n(i) AS (SELECT id FROM orders UNION ALL SELECT i FROM n) SELECT COUNT(*) FROM n"
    )
    for sql in (
        "SELECT nope FROM orders",
        "SELECT 1 FROM orders; DELETE FROM orders",
        "WITH d AS (DELETE FROM orders RETURNING id) SELECT * FROM d",
        f"COPY orders TO '{target}'",
        f"SELECT * FROM orders, read_csv('{target}')",
        "SELECT SUM(id, status) FROM orders",
    ):
        assert problems(sql), sql
    assert "did not finish" in problems(endless)
    assert source.query("SELECT COUNT(*) FROM orders") == [(6,)]
    assert not target.exists()


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_a_failing_cast_names_its_cause_but_no_hidden_value(database_on, engine):
    database = database_on(engine, *SHOP, "CREATE TABLE t AS SELECT 'visible' AS word")
    message = checker(database)("SELECT CAST(surname AS INTEGER) FROM orders")
    assert "Zebulon" not in message
    assert "convert string" in message or "invalid input syntax" in message
    assert checker(database)("SELECT id + status FROM orders")
    cast = "SELECT CAST(word AS INTEGER) FROM t"
    assert "visible" in checker(database)(cast)
    assert "visible" not in checker(database, Privacy(no_samples=True))(cast)


@pytest.mark.parametrize(
    ("rows", "private", "filter_", "expected"),
    [
        (30, (), "id > 0", ("How many rows are there for each status?", 2)),
        (30, (), "", ("How many rows are there in each month of day?", 3)),
        (30, ("status",), "id > 0", ("How many rows are there in each month of day?", 3)),
        (30, ("status", "day"), "id > 0", ("How many rows pass the table's filter?", 1)),
        (30, ("day",), "", None),
        (6, (), "", None),
    ],
)
def test_a_starter_query_runs_and_says_more_than_the_schema(
    database_on, each_engine, rows, private, filter_, expected
):
    cells = [(i, f"2019-0{1 + i % 3}-15", "AB"[i % 2], ["new", "paid"][i % 2]) for i in range(rows)]
    layout = "CREATE TABLE <orders> (id BIGINT, day DATE, _sdc_source TEXT, status TEXT)"
    source, dataset = database_on(each_engine, layout, insert("orders", cells))
    table, privacy = dataset.tables[0], Privacy(private)
    profiles = {table.ref: profile_table(source, dataset, table, privacy)}
    traps = {table.ref: [Trap(TrapKind.USUAL_FILTER, ("id",), filter_)] if filter_ else []}
    knowledge = Knowledge(replace(dataset, ids={table.ref: "t"}), profiles, traps, privacy=privacy)
    found = starter_query(knowledge, source, table)
    assert (found and (found[0], len(source.query(found[1])))) == expected

"""Claims against the data, on every engine."""

from types import SimpleNamespace

import pytest

from reference_agent.catalog import Origin
from reference_agent.catalog.claims import (
    CheckedClaim,
    Claim,
    Description,
    JoinsTo,
    Key,
    Obstacle,
    Outcome,
    RowRule,
    UsualFilter,
    Values,
    Withheld,
)
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.privacy import Privacy
from reference_agent.evidence.claims.checking import check
from reference_agent.evidence.claims.disputes import disputes
from reference_agent.evidence.claims.screening import Screen
from reference_agent.evidence.profile.profiler import profile_table

STATES = ["done", "open"] * 3 + ["done", "Open"] + ["done", "open"] * 97
ROWS = ", ".join(
    f"({n}, {n % 4 or 'NULL'}, '{STATES[n]}', {n - 1}, 'p{n}@example.com')" for n in range(1, 201)
)


@pytest.fixture
def warehouse_on(database_on):
    def create(engine):
        source, catalog = database_on(
            engine,
            "CREATE TABLE <jobs> (id INTEGER, crew INTEGER, state TEXT, hours INTEGER, email TEXT)",
            f"INSERT INTO <jobs> VALUES {ROWS}",
            "CREATE TABLE <crews> (id INTEGER)",
            "INSERT INTO <crews> VALUES (1), (2), (2)",
        )
        profiles = {table.ref: profile_table(source, catalog, table, Privacy()) for table in catalog.tables}
        return SimpleNamespace(knowledge=Knowledge(catalog, profiles), source=source)

    return create


def verdicts(warehouse, *statements, origin=Origin.DBT):
    claims = [Claim("jobs", statement, origin) for statement in statements]
    return check(claims, warehouse.knowledge.catalog.by_ref["jobs"], warehouse.knowledge, warehouse.source)


def test_exceptions_are_counted(warehouse_on, each_engine):
    expected = {
        Key(("id",)): 0,
        Key(("crew",)): 147,
        Key(("crew", "state"), where="id < 8"): 3 if each_engine == "mysql" else 2,  # Open is open
        Values("state", ("open", "done")): 1,
        Values("state", ("open", "done", "unused"), where="id > 7"): 0,
        Values("crew", ("1", "2.0")): 50,
        RowRule("crew IS NOT NULL"): 50,
        RowRule("crew > 0 -- null passes"): 0,
        RowRule("id / hours > 0", where="hours <> 0"): 0,
        JoinsTo(("crew",), "crews", ("id",)): 50,
        JoinsTo(("crew",), "crews", ("id",), where="crew < 3"): 0,
        JoinsTo(("crew",), "crews", ("id",), to_where="id = 1"): 100,
    }
    found = verdicts(warehouse_on(each_engine), *expected)
    assert dict(zip(expected, (verdict.exceptions for verdict in found), strict=True)) == expected
    assert [verdict.outcome is Outcome.HOLDS for verdict in found] == [not n for n in expected.values()]
    assert found[3].unlisted == ("Open",)


def test_one_query_tests_all_rules_and_what_the_profile_shows_takes_none(warehouse_on, monkeypatch):
    warehouse, sent = warehouse_on("duckdb"), []
    query = warehouse.source.query
    monkeypatch.setattr(warehouse.source, "query", lambda sql: sent.append(sql) or query(sql))
    verdicts(warehouse, Key(("id",)), RowRule("id IS NOT NULL"), Values("state", ("open", "Open", "done")))
    assert sent == []
    verdicts(warehouse, RowRule("hours >= 0"), Values("state", ("open",)), UsualFilter("crew = 1"))
    assert len(sent) == 1


def test_how_strictly_each_origin_and_kind_is_meant(warehouse_on):
    warehouse, nearly = warehouse_on("sqlite"), RowRule("hours > 0")
    assert verdicts(warehouse, nearly)[0].outcome is Outcome.REFUTED
    found = verdicts(warehouse, nearly, RowRule("hours > 2"), origin=Origin.MODEL)
    assert [verdict.outcome for verdict in found] == [Outcome.HOLDS, Outcome.REFUTED]
    found = verdicts(warehouse, UsualFilter("crew = 1"), UsualFilter("crew = 9"))
    assert [(v.outcome, v.exceptions) for v in found] == [(Outcome.HOLDS, 150), (Outcome.REFUTED, 200)]


def test_a_bad_condition_is_unchecked_and_spoils_no_other(warehouse_on):
    bad = [
        "gone > 0",
        "1 = 1",
        "id > 0) OR (id < 0",
        "SUM(id) > 0",
        "id IN (SELECT id FROM crews)",
        "id > 0; DROP TABLE jobs",
        "{{ x }}",
    ]
    rules = [*bad, "CAST(email AS INTEGER) > id", "id > NULL", "id > 0"]
    found = verdicts(warehouse_on("duckdb"), *map(RowRule, rules))
    assert [verdict.obstacle for verdict in found] == [
        *[Obstacle.INVALID] * len(bad),
        Obstacle.FAILED,
        Obstacle.NO_ROWS,
        None,
    ]
    assert "example.com" not in str(found)


def test_only_a_private_column_s_values_are_withheld(warehouse_on):
    screen = Screen(warehouse_on("sqlite").knowledge)
    for statement, is_withheld in {
        Values("email", ("a",)): True,
        RowRule("LOWER(email) <> 'a@example.com'"): True,
        RowRule("CASE email WHEN 'a' THEN id END IS NULL"): True,
        Key(("id",), where="email LIKE '%@corp'"): True,
        RowRule("email IS NOT NULL OR state = 'done'"): False,
        Values("state", ("open",)): False,
    }.items():
        assert isinstance(screen(Claim("jobs", statement, Origin.DBT)).statement, Withheld) == is_withheld


def test_only_origins_that_people_wrote_are_in_dispute():
    def said(origin, text):
        return CheckedClaim(Claim("jobs", Description(text, "hours"), origin))

    agreeing = [
        said(Origin.SOURCE, "Hours billed"),
        said(Origin.DBT, "Hours billed, rounded up."),
        said(Origin.MODEL, "Age."),
    ]
    assert list(disputes(agreeing)) == []
    [(message, _)] = disputes([said(Origin.DICTIONARY, "Minutes."), said(Origin.DBT, "Hours.")])
    assert message == "`jobs.hours`: dbt says “Hours.”, but the dictionary says “Minutes.”."

"""What spares an engine work must change no result."""

import random
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta
from unittest import mock

import pytest

from reference_agent.catalog import Column, ColumnProfile, Kind, Profile
from reference_agent.catalog.privacy import Privacy
from reference_agent.engines import SourceOptions, open_source
from reference_agent.engines.mysql.dialect import DIALECT as MYSQL
from reference_agent.evidence.joins import meter
from reference_agent.evidence.patterns import labels, nulls
from reference_agent.evidence.profile import sampling
from reference_agent.evidence.profile.extremes import narrowed
from reference_agent.evidence.profile.profiler import profile_table
from reference_agent.evidence.traps import duplicates, repeated_amount, versions
from reference_agent.evidence.traps import subject as subjects
from reference_agent.evidence.traps.allowance import Allowance
from reference_agent.evidence.traps.checks import unrefuted
from reference_agent.evidence.traps.detection import detect
from reference_agent.evidence.traps.subject import Subject
from tests.support.any_engine import ENGINES, load
from tests.support.join_trials import find_joins, profile_all
from tests.support.profile_fixtures import insert

COLUMNS = {"order_id": "int", "order_total": "money", "weight": "float", "made": "date"}
COLUMNS |= {"state_code": "int", "state": "text", "packed": "int", "shelf": "text"}
STATES = ("open", "sent")

on_unbilled_engines = pytest.mark.parametrize(
    "engine", ["sqlite", *(pytest.param(e, marks=pytest.mark.slow) for e in ENGINES[1:] if e != "bq")]
)


def lines(holds):
    """With a repeated amount, labels, nulls by state and repeated rows, or with what only suggests them."""
    dice, rows = random.Random(1), []
    totals = [dice.randrange(100, 90_000) / 100 for _ in range(200)]
    for n in range(600):
        total, state = (totals[n // 3], n % 2) if holds else (dice.choice(totals), dice.randrange(2))
        sizes = (dice.randrange(9_000) / 7, date(2001, 1, 1) + timedelta(dice.randrange(9_000)))
        shelf = f"AB{n % 27 + 10}" if n != 150 else "ab10"
        rows.append(
            (n // 3 + 1000, total, *sizes, n % 2 + 5, STATES[state], n % 50 if n % 2 else None, shelf)
        )
    if holds:
        return rows + rows[-60:-30]
    return [(*row[:6], dice.choice([None, n % 50]), row[7]) for n, row in enumerate(rows)]


@on_unbilled_engines
def test_a_cheap_query_refutes_only_what_the_full_one_would(request, engine, monkeypatch):
    monkeypatch.setattr(subjects, "_LARGE", 500)
    monkeypatch.setattr("reference_agent.evidence.traps.checks._FEW_ROWS", 500)
    monkeypatch.setattr(sampling, "_FIRST_ROWS", 60)
    place = load(request, engine, {"guilty": (COLUMNS, lines(True)), "innocent": (COLUMNS, lines(False))})
    with closing(open_source(engine, SourceOptions(place))) as source:
        catalog = source.read_catalog()
        for table, holds in zip(catalog.tables, (True, False), strict=True):
            profile = replace(profile_table(source, catalog, table, Privacy()), key=())
            subject = Subject(table, profile, catalog.dialect, table.sql_name)
            for module in (labels, nulls, repeated_amount, duplicates):
                checks = [check for check in module.suspect(subject) if check.refutation][:1]
                assert (len(checks), len(unrefuted(checks, subject, source))) == (1, holds), module
            detected = detect(subject, source, Allowance(source, 0), Privacy())
            found = (detected.patterns.labels, detected.patterns.nulls, detected.traps)
            assert (detected.error, *map(bool, found)) == ("", holds, holds, holds)
            assert [shape.masks for shape in detected.patterns.shapes] == [()]


@on_unbilled_engines
def test_a_hopeless_guess_does_not_group_a_large_parent(request, engine, monkeypatch):
    monkeypatch.setattr(meter, "_FEW_PARENTS", 100)
    parts = [(50_000 + 7 * n, f"K{n:04}") for n in range(300)]
    uses = [(50_000 + 21 * n, 50_001 + 20 * n, f"K{n:04}", f"K{n:03}X") for n in [*range(40)] * 2]
    columns = {"alpha": "int", "beta": "int", "gamma": "text", "delta": "text"}
    tables = {"parts": ({"id": "int", "code": "text"}, parts), "uses": (columns, uses)}
    with closing(open_source(engine, SourceOptions(load(request, engine, tables)))) as source:
        catalog, profiles = profile_all(source)
        with mock.patch.object(source, "query", wraps=source.query) as query:
            joins = find_joins(source, catalog, profiles)
    assert [join.columns[0].lower() for join in joins] == ["alpha", "gamma"]
    asked = {False: set(), True: set()}
    for sql in (call.args[0].lower() for call in query.call_args_list):
        asked["reference_agent_parent" in sql] |= {name for name in columns if name in sql}
    assert asked == {False: set(columns), True: {"alpha", "gamma"}}


@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres", "mysql"])
def test_a_constant_and_a_flag_are_listed_without_a_query(database_on, engine):
    rows = [(7, "EUR", [0, 1, 1, 1, None][n % 5]) for n in range(50)]
    source, catalog = database_on(engine, "CREATE TABLE <t> (a BIGINT, b TEXT, c BIGINT)", insert("t", rows))
    with mock.patch.object(source, "query", wraps=source.query) as query:
        columns = profile_table(source, catalog, catalog.by_ref["t"], Privacy()).columns.values()
    assert [(each.values, each.shares, each.values_are_complete) for each in columns] == [
        (("7",), (), True),
        (("EUR",), (), True),
        (("0", "1"), (0.2, 0.6), True),
    ]
    assert not [call for call in query.call_args_list if "_place" in call.args[0]]


@pytest.mark.parametrize(("first_end", "checks"), [("2099-12-31", 0), ("2020-02-01", 1)])
def test_rows_that_are_all_still_open_are_not_sorted_into_versions(database_on, first_end, checks):
    rows = [(n // 2, f"2020-0{n % 2 + 1}-01", "2099-12-31" if n % 2 else first_end) for n in range(40)]
    create = "CREATE TABLE <t> (plan_id BIGINT, starts DATE, ends DATE)"
    source, catalog = database_on("sqlite", create, insert("t", rows))
    [table] = catalog.tables
    subject = Subject(table, profile_table(source, catalog, table, Privacy()), catalog.dialect, "t")
    assert len(list(versions.suspect(subject))) == checks


@pytest.mark.parametrize(
    ("declared", "figures", "expected"),
    [
        ("varchar(255)", ColumnProfile(low="AB1", high="ZZ9"), "LEFT(c, 40)"),
        ("text", ColumnProfile(values=("x",), values_are_complete=True), "LEFT(c, 40)"),
        ("text", ColumnProfile(values=("x" * 41,), values_are_complete=True), "c"),
        ("text", ColumnProfile(values=("x",)), "c"),
        ("char(3)", ColumnProfile(low="AB1", high="ZZ9"), "c"),
        ("enum", ColumnProfile(low="AB1", high="ZZ9"), "c"),
    ],
)
def test_only_a_text_that_is_known_to_be_short_is_narrowed(declared, figures, expected):
    assert (
        narrowed("c", Column(("c",), declared, Kind.TEXT), Profile(columns={"c": figures}), MYSQL) == expected
    )

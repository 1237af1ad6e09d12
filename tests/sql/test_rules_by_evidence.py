"""What `check` makes of evidence that the shop of `cases.txt` lacks: samples, currencies, other engines."""

from dataclasses import replace

import pytest

from reference_agent.catalog import (
    Catalog,
    Column,
    ColumnProfile,
    Dataset,
    Join,
    Kind,
    Origin,
    Partitioning,
    Profile,
    Table,
)
from reference_agent.catalog.knowledge import Knowledge, by_table
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.engines import dialects
from reference_agent.evidence.review import review
from reference_agent.sql.checks import OF_CHECK

KINDS = {"INTEGER": Kind.INTEGER, "REAL": Kind.NUMBER, "DATE": Kind.DATE}
STATES = ColumnProfile(0, 2, values=("open", "paid"), values_are_complete=True)
TO_TEAMS = Join("sales", ("team_id",), "teams", ("id",), Origin.SOURCE, "many-to-one", 1)


def table(name, **types):
    columns = tuple(Column((column,), type_, KINDS.get(type_, Kind.TEXT)) for column, type_ in types.items())
    return Table(name, name, "", columns)


TEAMS = table("teams", id="INTEGER", region="TEXT", seats="INTEGER", budget="REAL")
SALES = table(
    "sales",
    team_id="INTEGER",
    region="TEXT",
    day="DATE",
    state="TEXT",
    code="character(6)",
    amount="REAL",
    currency="TEXT",
    quantity="INTEGER",
    rate="REAL",
)


def rules(sql, engine="duckdb", sales=SALES, scope="", joins=(TO_TEAMS,), counted=(), teams=TEAMS, **known):
    dialect = next(each for each in dialects() if each.name == engine)
    profiles = {
        "sales": Profile(90, 90, scope, {"state": STATES, "code": STATES, **dict(counted)}),
        teams.ref: Profile(9, 9, key=("id",)),
    }
    catalog = Catalog(dialect, (Dataset("d", "", (sales, teams)),))
    return [
        problem.rule
        for problem in review(
            sql, Knowledge(catalog, profiles, joins=by_table(joins), **known), rules=OF_CHECK
        )
    ]


def test_a_value_that_a_sample_lacks_may_still_exist():
    sql = "SELECT day FROM sales WHERE state = 'void'"
    assert rules(sql) == ["unknown-value"]
    assert rules(sql, scope="a sample of 1%") == []
    assert rules(sql, counted={"state": replace(STATES, values_are_complete=False)}) == []


@pytest.mark.parametrize(("column", "found"), [("code", []), ("state", ["unknown-value"])])
def test_trailing_spaces_count_only_where_the_type_does_not_pad(column, found):
    assert rules(f"SELECT day FROM sales WHERE {column} = 'paid  '", "postgres") == found


def test_a_join_on_the_partition_column_is_no_filter_unless_its_other_side_has_one():
    sales = replace(SALES, partitioning=Partitioning("team_id", "RANGE", filter_required=True))
    sql = "SELECT s.state FROM sales s JOIN teams t ON t.id = s.team_id"
    assert rules(sql, "bigquery", sales) == ["partition-filter"]
    assert rules(f"{sql} WHERE t.id = 3", "bigquery", sales) == []


@pytest.mark.parametrize("column", ["seats", "budget"])
def test_a_parents_amount_counts_once_whatever_it_is_called(column):
    assert rules(f"SELECT SUM(t.{column}) FROM sales s JOIN teams t ON t.id = s.team_id") == ["fan-out"]


def test_a_join_that_was_measured_to_find_nothing_is_a_finding():
    sql = "SELECT s.day FROM sales s JOIN teams t ON t.id = s.team_id"
    assert rules(sql, joins=[replace(TO_TEAMS, match=0)]) == ["empty-join"]


def test_a_join_needs_its_condition_on_the_kind_of_row():
    joins = [replace(TO_TEAMS, on="sales.team_id = teams.id AND sales.state = 'paid'")]
    sql = "SELECT s.day FROM sales s JOIN teams t ON t.id = s.team_id"
    assert rules(sql, joins=joins) == ["join-condition"]
    assert rules(f"{sql} AND s.state = 'paid'", joins=joins) == []


@pytest.mark.parametrize(("kind", "found"), [("SEMI", []), ("ANTI", []), ("INNER", ["fan-out"])])
def test_a_join_that_only_tests_for_rows_repeats_none(kind, found):
    assert rules(f"SELECT SUM(t.budget) FROM teams t {kind} JOIN sales s ON t.id = s.team_id") == found


@pytest.mark.parametrize(("factor", "found"), [("rate", []), ("quantity", ["mixed-units"])])
def test_a_rate_converts_an_amount_and_a_quantity_does_not(factor, found):
    traps = {"sales": [Trap(TrapKind.MIXED_UNITS, ("amount", "currency"), amounts=("amount",))]}
    assert rules(f"SELECT SUM(amount * {factor}) FROM sales", traps=traps) == found


@pytest.mark.parametrize(
    ("selected", "is_wrong"),
    [
        ("AVG(quantity - team_id)", True),
        ("AVG(quantity)", True),
        ("quantity - team_id > 15", True),
        ("quantity - team_id > 0", False),
        ("(quantity - team_id) / 10000", False),
        ("AVG(quantity // 100 * 60 + quantity % 100)", False),
        ("quantity - quantity % 100", False),
        ("MAX(quantity), MEDIAN(quantity), COUNT(quantity)", False),
    ],
)
def test_the_digits_of_a_time_are_no_amount(selected, is_wrong):
    traps = {"sales": [Trap(TrapKind.ENCODED_TIME, ("quantity",), encoding="HHMM")]}
    assert rules(f"SELECT {selected} FROM sales", traps=traps) == ["encoded-time"] * is_wrong


@pytest.mark.parametrize(("regions", "found"), [(2, ["fan-out"]), (10, [])])
def test_a_further_join_column_with_few_values_leaves_rows_repeated(regions, found):
    counted = {"team_id": ColumnProfile(0, 9), "region": ColumnProfile(0, regions)}
    sql = "SELECT SUM(t.budget) FROM teams t JOIN sales s ON t.id = s.team_id AND t.region = s.region"
    assert rules(sql, counted=counted) == found


def test_a_rejected_join_may_be_a_part_of_the_right_one():
    part = Join("sales", ("region",), "teams", ("region",), Origin.DATA)
    whole = replace(TO_TEAMS, columns=("region", "team_id"), to_columns=("region", "id"))
    sql = "SELECT s.state FROM sales s JOIN teams t ON t.region = s.region"
    assert "rejected-join" in rules(sql, joins=[whole], rejected_joins=by_table([part]))
    assert rules(f"{sql} AND t.id = s.team_id", joins=[whole], rejected_joins=by_table([part])) == []


@pytest.mark.parametrize(("name", "alias"), [("brands", "brand_count"), ("categories", "category_count")])
def test_an_alias_says_what_is_counted_whatever_the_plural(name, alias):
    sql = f"SELECT COUNT(*) AS {alias} FROM {name} t JOIN sales s ON t.id = s.team_id"
    joins = [replace(TO_TEAMS, to_table=name)]
    assert rules(sql, joins=joins, teams=table(name, id="INTEGER")) == ["fan-out"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("sql", "is_wrong"),
    [
        ('SELECT SUM("Total") FROM sales', True),
        ("SELECT SUM(total) FROM sales", False),
        ("SELECT SUM(Total) FROM sales", False),
        ('SELECT SUM(s."Total") FROM (SELECT * FROM sales) s', True),
        ('SELECT SUM(x) FROM (SELECT "Total" AS "X", total AS x FROM sales) s', False),
        ('WITH "S" AS (SELECT "Total" a FROM sales), s AS (SELECT 1 a) SELECT SUM(a) FROM "S"', True),
        ('SELECT SUM(s."Total") FROM (SELECT 1 AS "Total") s, sales "S"', False),
    ],
)
def test_names_that_differ_in_case_are_kept_apart_on_postgres(sql, is_wrong, order):
    sales = table("sales", **dict([("Total", "REAL"), ("total", "REAL"), ("currency", "TEXT")][::order]))
    traps = {"sales": [Trap(TrapKind.MIXED_UNITS, ("Total", "currency"), amounts=("Total",))]}
    assert rules(sql, "postgres", sales, traps=traps) == ["mixed-units"] * is_wrong


@pytest.mark.parametrize(
    ("own", "theirs", "found"),
    [("ATL WAS", "ATL WAS", []), ("ATL WAS", "AFC NFC", ["unknown-join"]), ("1 9", "1 9", ["unknown-join"])],
)
def test_texts_with_the_same_range_may_well_join(own, theirs, found):
    tables = (table("games", winner="TEXT"), table("clubs", code="TEXT"), table("ratings", team="TEXT"))
    profiles = {
        name: Profile(30, 30, "", {column: ColumnProfile(0, 30, False, *ends.split())}, key)
        for name, column, ends, key in (("games", "winner", own, ()), ("ratings", "team", theirs, ("team",)))
    }
    join = Join("games", ("winner",), "clubs", ("code",), Origin.SOURCE, "many-to-one", 1)
    catalog = Catalog(next(iter(dialects())), (Dataset("d", "", tables),))
    knowledge = Knowledge(catalog, profiles, joins=by_table([join]))
    sql = "SELECT team FROM games JOIN ratings ON winner = team"
    assert [each.rule for each in review(sql, knowledge, rules=OF_CHECK)] == found

"""Columns that overlap with a table's key, but too little or in the wrong way to be its children."""

from dataclasses import replace

import pytest

from reference_agent.catalog import Join, Origin
from reference_agent.evidence.joins.succession import succeeding
from reference_agent.evidence.joins.verdicts import why_not_borne_out
from reference_agent.sql.joins import on_clause
from tests.support.join_trials import find_joins, profile_all
from tests.support.profile_fixtures import insert


@pytest.fixture
def inferred(database_on):
    """Takes each table's columns and rows, and gives the conditions of the joins that are found."""

    def infer(**tables):
        statements = []
        for name, (columns, rows) in tables.items():
            statements += [f"CREATE TABLE <{name}> ({columns})", insert(name, rows)]
        source, _ = database_on("sqlite", *statements)
        catalog, profiles = profile_all(source)
        return {on_clause(join, catalog) for join in find_joins(source, catalog, profiles)}

    return infer


@pytest.mark.parametrize(("known", "is_joined"), [(40, True), (24, False)])
def test_with_no_name_to_go_by_nearly_all_values_must_match(inferred, known, is_joined):
    codes = [f"QX-{1000 + 7 * n}" for n in range(60)]
    used = [code if n < known else f"QX-{1001 + 7 * n}" for n, code in enumerate(codes[:40])]
    found = inferred(
        parts=("code TEXT PRIMARY KEY, weight REAL", [(code, 1.5) for code in codes]),
        repairs=("id INTEGER, c7 TEXT", list(enumerate(used * 3))),
    )
    assert found == ({"repairs.c7 = parts.code"} if is_joined else set())


@pytest.mark.parametrize(("highest", "is_joined"), [(25, True), (55, False)])
def test_a_fitting_name_does_not_make_up_for_most_rows_finding_no_parent(inferred, highest, is_joined):
    found = inferred(
        depots=("id INTEGER, size REAL", [(n, 1.5) for n in range(1, 21)]),
        parcels=("id INTEGER, depot_id INTEGER", [(n, n % highest + 1) for n in range(220)]),
    )
    assert found == ({"parcels.depot_id = depots.id"} if is_joined else set())


@pytest.mark.parametrize(("shift", "is_joined"), [(0, True), (1, False)])
def test_a_key_of_two_columns_must_match_as_a_whole(inferred, shift, is_joined):
    pairs = [(shop, (shop + n) % 30 + 1) for shop in range(1, 31) for n in (0, 1, 2)]
    found = inferred(
        shops=("id INTEGER PRIMARY KEY", [(n,) for n in range(1, 31)]),
        brands=("id INTEGER PRIMARY KEY", [(n,) for n in range(1, 31)]),
        licences=("shop_id INTEGER, brand_id INTEGER, PRIMARY KEY (shop_id, brand_id)", pairs),
        sales=(
            "id INTEGER PRIMARY KEY, shop_id INTEGER, brand_id INTEGER",
            [(n, shop, (brand + shift - 1) % 30 + 1) for n, (shop, brand) in enumerate(pairs * 2)],
        ),
    )
    assert any("licences." in clause and "sales." in clause for clause in found) is is_joined


def test_a_spelling_is_not_taken_if_it_lifts_the_match_by_merging_parents(inferred):
    codes = [f"{letter}{number}" for letter in "aA" for number in range(10, 30)] + ["b10"]
    found = inferred(
        plans=("code TEXT, price REAL", [(code, 1.5) for code in codes]),
        uses=("id INTEGER, plan_code TEXT", list(enumerate([*codes, "B10", "B10"] * 3))),
    )
    assert found == {"uses.plan_code = plans.code"}


@pytest.mark.parametrize(("outsiders", "parent"), [([], "employees"), ([7], "parties")])
def test_one_row_outside_a_subtype_gives_the_join_to_its_entity(inferred, outsiders, parent):
    staff = range(5, 201, 5)
    found = inferred(
        parties=("party_id INTEGER", [(n,) for n in range(1, 201)]),
        employees=("party_id INTEGER, wage REAL", [(n, 1.5) for n in staff]),
        payslips=("id INTEGER, party_id INTEGER", list(enumerate([*staff] * 9 + outsiders))),
        badges=("id INTEGER, employee_id INTEGER", list(enumerate([*staff] * 2))),
    )
    assert [join for join in found if "payslips" in join] == [f"payslips.party_id = {parent}.party_id"]


@pytest.mark.parametrize(
    ("kind", "spell", "is_kept"), [("TEXT", "Q{}".format, True), ("INTEGER", int, False)]
)
def test_of_a_proposal_on_few_values_only_integers_may_be_chance(database_on, kind, spell, is_kept):
    source, _ = database_on(
        "sqlite",
        f"CREATE TABLE <parts> (code {kind} PRIMARY KEY)",
        insert("parts", [(spell(n),) for n in range(1, 60)]),
        f"CREATE TABLE <repairs> (c7 {kind})",
        insert("repairs", [(spell(n % 3 + 1),) for n in range(30)]),
    )
    join = Join("repairs", ("c7",), "parts", ("code",), Origin.MODEL, "many-to-one", 1)
    assert (not why_not_borne_out(join, *profile_all(source))) is is_kept


def test_a_parent_that_lost_its_key_is_remembered_through_a_night_without_figures():
    unmeasured = Join("repairs", ("c7",), "parts", ("code",), Origin.DATA, unmeasured="it has no rows")
    before = replace(unmeasured, unmeasured="", had_unique_parent=True)
    assert succeeding(before, unmeasured).had_unique_parent


@pytest.mark.parametrize(("flags", "is_joined"), [("S", False), ("SML", True)])
def test_a_constant_flag_is_no_join(inferred, flags, is_joined):
    found = inferred(
        sizes=("code TEXT PRIMARY KEY, cm REAL", [(code, 1.5) for code in "SML"]),
        shirts=("id INTEGER, label_size TEXT", [(n, flags[n % len(flags)]) for n in range(60)]),
    )
    assert found == ({"shirts.label_size = sizes.code"} if is_joined else set())


@pytest.mark.parametrize(("shops", "is_joined"), [(10, False), (40, True)])
def test_a_column_that_is_unique_among_a_few_rows_is_no_parent(inferred, shops, is_joined):
    codes = [f"Q{chr(65 + n % 26)}{chr(65 + n // 26)}" for n in range(shops)]
    found = inferred(
        shops=("id INTEGER PRIMARY KEY, till_code TEXT", list(enumerate(codes))),
        sales=("sale_id INTEGER, till_code TEXT", list(enumerate(codes * 5))),
    )
    assert found == ({"sales.till_code = shops.till_code"} if is_joined else set())


def test_two_small_side_tables_are_not_joined(inferred):
    ids = [f"k{n}x9" for n in range(5)]
    assert not inferred(
        guest_emails=("guest_id TEXT, kind TEXT", [(each, "home") for each in ids]),
        guest_links=("guest_id TEXT, site TEXT", [(each, "web") for each in ids[:4]]),
    )

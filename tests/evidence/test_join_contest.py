"""Shapes of real databases in which the first plausible parent is the wrong one."""

import random
from datetime import date, timedelta

import pytest

from reference_agent.catalog import Join, Origin
from reference_agent.evidence.joins.meter import Meter
from reference_agent.evidence.joins.stated import measure_stated
from reference_agent.sql.joins import from_clause, on_clause
from tests.support.join_trials import find_joins, profile_all

TOWNS = ["Aberdeen", "Bath", "Cardiff", "Derby", "Exeter", "Falkirk", "Glasgow", "Hull", "Ipswich", "Leeds"]
SPLIT, START = date(2024, 7, 1), date(2024, 1, 1)


def literal(value):
    return "NULL" if value is None else f"'{value}'" if isinstance(value, str | date) else str(value)


def table(heading, rows):
    name = heading.partition(" ")[0]
    values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
    return f"CREATE TABLE <{name}>{heading.removeprefix(name)}", f"INSERT INTO <{name}> VALUES {values}"


def picks(values, count):
    return list(enumerate(random.Random(0).choices(list(values), k=count), 1))


@pytest.fixture
def joins(database_on):
    """Each inferred join by its condition, checked against the rows that its SQL returns."""

    def infer(*tables, engine="sqlite"):
        source, _ = database_on(engine, *(sql for statements in tables for sql in statements))
        catalog, profiles = profile_all(source)
        infer.meter, found = Meter(source, catalog, profiles), find_joins(source, catalog, profiles)
        for join in (join for join in found if not join.multiplies_rows):
            [(rows,)] = source.query(f"SELECT COUNT(*) {from_clause(join, catalog)}")
            filled = 1 - profiles[join.table].columns[join.columns[0]].null_share
            assert rows == round(join.match * filled * profiles[join.table].rows), join
        return {on_clause(join, catalog): join for join in found}

    return infer


def test_a_unique_parent_beats_a_lookalike(joins):
    members = [f"m{number:03}x" for number in range(100)]
    people = [(i, member, members[i - i % 2 * (i < 8)]) for i, member in enumerate(members)]
    children = ("visits", "loans", "prize_members")
    found = joins(
        table("people (id INTEGER, member_id TEXT, legacy_id TEXT)", people),
        *(
            table(
                f"{name} (id INTEGER, member_id TEXT, {name}_fee REAL)",
                [(*row, 1.5) for row in picks(members, 300)],
            )
            for name in children
        ),
    )
    assert set(found) == {f"{name}.member_id = people.member_id" for name in children}


@pytest.mark.parametrize("kinds", ["item_kinds", "shop_kinds", "kinds"])
@pytest.mark.parametrize("used", [40, 30])
def test_an_entitys_table_beats_a_side_table(joins, kinds, used):
    found = joins(
        table(f"{kinds} (id INTEGER, label TEXT)", [(i, f"kind {i}") for i in range(1, 41)]),
        table("promo (kind_id INTEGER, percent INTEGER)", [(i, 5) for i in range(1, 31)]),
        table("items (id INTEGER, kind_id INTEGER)", picks(range(1, used + 1), 400)),
    )
    assert f"items.kind_id = {kinds}.id" in found and not any(
        join.to_table == "promo" for join in found.values()
    )


def test_a_subtype_beats_its_entity_only_if_it_has_all_the_rows(joins):
    found = joins(
        table("parties (party_id INTEGER)", [(i,) for i in range(1, 201)]),
        table("employees (party_id INTEGER, wage REAL)", [(i, 1.5) for i in range(5, 201, 5)]),
        table("payslips (id INTEGER, party_id INTEGER)", picks(range(5, 201, 5), 200)),
        table(
            "letters (id INTEGER, party_id INTEGER, employee_id INTEGER)",
            [(*r, 5 * (1 + r[0] % 40)) for r in picks(range(1, 201), 300)],
        ),
    )
    assert set(found) == {
        "employees.party_id = parties.party_id",
        "payslips.party_id = employees.party_id",
        "letters.party_id = parties.party_id",
        "letters.employee_id = employees.party_id",
    }


def test_a_composite_key_beats_its_part_and_the_other_part_keeps_its_own_parent(joins):
    provinces = [
        (town + " Shire" * (i % 2), code) for code in ("GB", "US", "NZ") for i, town in enumerate(TOWNS)
    ]
    found = joins(
        table("country (name TEXT, code TEXT)", [("Britain", "GB"), ("America", "US"), ("Aotearoa", "NZ")]),
        table("province (name TEXT, country TEXT, area REAL)", [(*row, 1.5) for row in provinces]),
        table(
            "lake (id INTEGER, province TEXT, country TEXT)", [(i, *row) for i, row in picks(provinces, 90)]
        ),
    )
    assert set(found) == {
        "province.country = country.code",
        "lake.country = country.code",
        "lake.province = province.name AND lake.country = province.country",
    }


def test_tables_of_facts_that_share_a_key_are_not_joined_to_each_other(joins):
    years = [(shop, year, 1.5) for shop in range(1, 21) for year in range(2010, 2020)]
    found = joins(
        table("shops (id INTEGER, town TEXT)", [(i, "x") for i in range(1, 21)]),
        table("takings (shop_id INTEGER, year INTEGER, total REAL)", years),
        table("rents (shop_id INTEGER, year INTEGER, cost REAL)", years[:150]),
    )
    assert {join.to_table for join in found.values()} == {"shops"}


def test_words_that_two_tables_merely_share_are_no_join(joins):
    words = ["open", "done", "abbey", "zebra", *(f"word{chr(97 + i)}" for i in range(26))]
    assert not joins(
        table("glossary (word TEXT, meaning TEXT)", [(word, "x") for word in words]),
        table("branches (name TEXT, staff INTEGER)", [(town, 3) for town in TOWNS]),
        table("tickets (id INTEGER, state TEXT)", picks(words[:2], 80)),
        table("customers (id INTEGER, town TEXT)", picks(TOWNS, 80)),
    )


def sales(kind="DATE"):
    days = [(i, store, START + timedelta(3 * i)) for i, store in picks(range(1, 11), 100)]
    return table(f"sales (id INTEGER, store_id INTEGER, sold {kind})", days)


def versions(closing, current):
    old = [(i, 11 - i, START, closing) for i in range(1, 11)]
    return [*old, *((10 + i, i, SPLIT, current) for i in range(1, 11))]


@pytest.mark.parametrize(
    ("kind", "no", "yes"), [("INTEGER", 0, 1), ("TEXT", "N", "Y"), ("BOOLEAN", False, True)]
)
def test_a_versioned_parent_with_a_flag_is_joined_on_its_current_rows(joins, kind, no, yes):
    heading = f"dim_store (store_sk INTEGER, store_id INTEGER, valid_from DATE, is_current {kind})"
    [join] = joins(table(heading, versions(no, yes)), sales()).values()
    assert (join.to_columns, join.cardinality, join.match) == (("store_id",), "many-to-one", 1)
    assert "dim_store.is_current = " in join.on


@pytest.mark.parametrize(
    ("last", "open_end"), [(SPLIT, None), (SPLIT - timedelta(1), None), (SPLIT, date(9999, 12, 31))]
)
def test_a_versioned_parent_is_joined_on_the_period_that_holds_the_childs_time(joins, last, open_end):
    heading = "stores (store_sk INTEGER, store_id INTEGER, since DATE, until DATE)"
    [join] = joins(table(heading, versions(last, open_end)), sales()).values()
    assert (join.to_columns, join.cardinality, join.match) == (("store_id",), "many-to-one", 1)
    assert "sales.sold >= stores.since" in join.on and (join.parent_share, join.most_children) < (1, 100)


@pytest.mark.parametrize(("kind", "spell"), [("TEXT", str), ("INTEGER", lambda day: int(f"{day:%Y%m%d}"))])
def test_a_period_may_be_stored_as_text_or_numbers(joins, kind, spell):
    stores = [(sk, store, spell(a), spell(b)) for sk, store, a, b in versions(SPLIT, date(9999, 12, 31))]
    days = [(i, store, spell(START + timedelta(3 * i))) for i, store in picks(range(1, 11), 100)]
    [join] = joins(
        table(f"stores (store_sk INTEGER, store_id INTEGER, since {kind}, until {kind})", stores),
        table(f"sales (id INTEGER, store_id INTEGER, sold {kind})", days),
    ).values()
    assert join.on.endswith("sales.sold >= stores.since AND sales.sold < stores.until") and join.match == 1


def test_one_table_of_a_code_loses_its_zeros(joins):
    codes = [f"{county:02}{number}" for county in range(1, 41) for number in range(100170, 100175)]
    found = joins(
        table("schools (CDSCode TEXT, pupils INTEGER)", [(code, 9) for code in codes]),
        table("scores (cds TEXT, mean REAL)", [(code.lstrip("0"), 1.5) for code in codes[::2]]),
    )
    assert list(found) == ["LTRIM(scores.cds, '0') = LTRIM(schools.CDSCode, '0')"]


def test_an_email_address_joins_whatever_its_case(joins):
    emails = [f"user{number}@example.com" for number in range(40)]
    found = joins(
        table("customers (number INTEGER, email TEXT)", enumerate(emails)),
        table(
            "signups (id INTEGER, email TEXT)", [(i, e if i % 4 else e.upper()) for i, e in picks(emails, 90)]
        ),
    )
    assert list(found) == ["LOWER(signups.email) = LOWER(customers.email)"]


@pytest.mark.parametrize("columns", ["store_sk INTEGER, store_id", "store_id INTEGER, store_sk"])
def test_a_natural_key_beside_the_surrogate_one_is_a_copy(joins, columns):
    stores = versions(SPLIT, None)
    rows = [(i, *row[:2][:: 1 if columns.startswith("store_sk") else -1]) for i, row in picks(stores, 100)]
    found = joins(
        table("stores (store_sk INTEGER, store_id INTEGER, since DATE, until DATE)", stores),
        table(f"sales (id INTEGER, {columns} INTEGER)", rows),
    )
    assert list(found) == ["sales.store_sk = stores.store_sk"]


def test_versions_that_nothing_tells_apart_do_not_lead_to_the_surrogate_key(joins):
    stores = [(i, i % 10 + 1, f"Shop {i}") for i in range(1, 41)]
    found = joins(table("stores (store_sk INTEGER, store_id INTEGER, label TEXT)", stores), sales())
    assert all(join.to_columns == ("store_id",) for join in found.values())


@pytest.mark.parametrize(
    ("kinds", "spell", "functions"),
    [
        (("TEXT", "INTEGER"), str, {"CAST"}),
        (("TEXT", "INTEGER"), "{:08}".format, {"CAST", "LTRIM"}),
        (("TEXT", "TEXT"), lambda n: f"{n:08}" if n % 5 else str(n), {"LTRIM"}),
    ],
)
def test_a_cast_or_padding_is_found_where_it_lifts_the_match(joins, kinds, spell, functions):
    numbers = range(1100170, 1100230)
    [join] = joins(
        table(
            f"schools (school_code {kinds[1]}, pupils INTEGER)",
            [(n if kinds[1] == "INTEGER" else str(n), 9) for n in numbers],
        ),
        table(f"exams (id INTEGER, school_code {kinds[0]})", [(i, spell(n)) for i, n in picks(numbers, 200)]),
    ).values()
    assert join.match == 1 and {name for name in ("CAST", "LTRIM", "LOWER") if name in join.on} == functions


@pytest.mark.parametrize(
    ("spell", "on"),
    [
        (str.lower, "LOWER(stock.sku) = LOWER(products.sku)"),
        ("{} ".format, "TRIM(stock.sku) = TRIM(products.sku)"),
        (lambda sku: f" {sku.lower()}", "LOWER(TRIM(stock.sku)) = LOWER(TRIM(products.sku))"),
        (lambda sku: f"{sku}?", ""),
    ],
)
def test_case_and_spaces_are_mended_no_more_than_needed(joins, spell, on):
    skus = [f"AB-{number}" for number in range(100, 140)]
    stock = [(i, sku if i % 4 else spell(sku)) for i, sku in picks(skus, 200)]
    products = table("products (sku TEXT, price REAL)", [(sku, 1.5) for sku in skus])
    [join] = joins(products, table("stock (id INTEGER, sku TEXT)", stock)).values()
    assert (join.on, join.match) == (on, 1 if on else 0.75)


def test_a_spelling_that_merges_two_parents_is_not_taken(joins):
    codes = [f"{letter}{number}" for letter in "aA" for number in range(10, 30)]
    uses = [
        (i, code if i % 10 else "B10" if i % 20 else f"{code} ".swapcase()) for i, code in picks(codes, 200)
    ]
    plans = table("plans (code TEXT, price REAL)", [(code, 1.5) for code in codes])
    [join] = joins(plans, table("uses (id INTEGER, plan_code TEXT)", uses)).values()
    assert "LOWER" not in join.on and join.cardinality == "many-to-one"


def test_conditions_give_the_same_figures_on_each_engine(joins, each_engine):
    found = joins(
        table(
            "stores (store_sk INTEGER, store_id INTEGER, since DATE, until_day DATE)", versions(SPLIT, None)
        ),
        sales("TIMESTAMP"),
        table("tills (id INTEGER, sale_id TEXT)", [(1, "007"), (2, "007"), (3, "42"), (4, "999")]),
        engine=each_engine,
    )
    figures = {
        j.table: (j.match, j.cardinality, j.parent_share, j.most_children, j.orphans) for j in found.values()
    }
    assert figures["tills"] == (0.75, "many-to-one", 0.02, 2, ("999",))
    assert figures["sales"][:2] == (1, "many-to-one") and len(figures) == 2


def test_a_test_of_the_child_alone_limits_the_rows_that_count(joins):
    joins(
        table("posts (id INTEGER)", [(1,), (2,)]),
        table("likes (target INTEGER, sort TEXT)", [(1, "post"), (3, "post"), (8, "photo"), (9, "photo")]),
    )
    on = "likes.target = posts.id AND likes.sort = 'post'"
    join = measure_stated(Join("likes", ("target",), "posts", ("id",), Origin.PERSON, on=on), joins.meter)
    assert (join.match, join.orphans) == (0.5, ("3",))

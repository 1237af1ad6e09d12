import random

import pytest

from reference_agent.catalog import Catalog, Column, Dataset, Join, Kind, Origin, Partitioning, Table
from reference_agent.engines.bigquery.dialect import DIALECT as BIGQUERY
from reference_agent.engines.duckdb.dialect import DIALECT as DUCKDB
from reference_agent.engines.postgres.dialect import DIALECT as POSTGRES
from reference_agent.sql.conditions import (
    BadCondition,
    join_from_tree,
    read_join,
    turned_round,
    with_condition,
)
from reference_agent.sql.joins import from_clause, on_clause
from reference_agent.sql.parsing import parse

TABLES = {
    "sales": "id store_id day Note",
    "stores": "store_id valid_from valid_to is_current",
    "staff": "id boss_id hired",
    "Order Details": "id",
}


def table(name, columns, **more):
    sql_name = DUCKDB.dotted([*filter(None, [more.get("prefix")]), name])
    return Table(name, sql_name, "", tuple(Column((c,), "TEXT", Kind.TEXT) for c in columns.split()), **more)


def catalog_of(dialect=DUCKDB):
    return Catalog(dialect, (Dataset("d", "", tuple(table(*each) for each in TABLES.items())),))


CATALOG = catalog_of()
SALES = Join("sales", ("store_id",), "stores", ("store_id",), Origin.PERSON)
RANGE = "sales.day BETWEEN stores.valid_from AND stores.valid_to"


@pytest.mark.parametrize(
    "text",
    [
        "sales.store_id = stores.store_id",
        'ON (SALES.Store_ID = "stores".store_id);',
        "main.sales.store_id = stores.store_id AND stores.store_id = sales.store_id -- twice",
    ],
)
def test_a_plain_equality_needs_no_condition(text):
    assert read_join(text, CATALOG, Origin.PERSON) == SALES


@pytest.mark.parametrize(
    ("text", "on"),
    [
        (f"sales.store_id = stores.store_id and {RANGE}", f"sales.store_id = stores.store_id AND {RANGE}"),
        ("lpad(sales.store_id, 8, '0') = stores.store_id", "LPAD(sales.store_id, 8, '0') = stores.store_id"),
        (
            "sales.store_id = stores.store_id AND (day < valid_to OR valid_to IS NULL) /* ada */",
            "sales.store_id = stores.store_id AND (sales.day < stores.valid_to OR stores.valid_to IS NULL)",
        ),
    ],
)
def test_a_condition_is_kept_whole_and_only_its_equalities_give_columns(text, on):
    join = read_join(text, CATALOG, Origin.PERSON)
    assert (join.identity, join.on) == (SALES.identity, on)
    assert from_clause(join, CATALOG) == f"FROM sales\nJOIN stores\n  ON {on}"
    assert read_join(join.on, CATALOG, Origin.PERSON) == join


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sales.store = stores.store_id", "sales has no column `store`"),
        ("sale.id = stores.store_id", "no table `sale`"),
        ("id = store_id", "Say which table"),
        ("sales.day > stores.valid_from", "must equate"),
        ("sales.id = stores.store_id OR sales.id = 1", "must equate"),
        ("sales.id = stores.store_id AND staff.id = sales.id", "more than two tables"),
        ("sales.id = sales.id", "itself"),
        ("sales.id = (SELECT MAX(store_id) FROM stores)", "no query"),
        ("sales.id = stores.store_id AND my_routine(sales.id)", "`my_routine` is not allowed"),
        ("sales.id = stores.store_id AND sales.day = ?", "parameter"),
        ("sales.id = stores.store_id; DROP TABLE sales", "no condition"),
        ("sales.id =", "no condition"),
        ("sales.id = stores.store_id" + " AND 1 = 1" * 300, "longer than"),
    ],
)
def test_a_bad_condition_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadCondition, match=cause):
        read_join(text, CATALOG, Origin.PERSON)


@pytest.mark.parametrize("parent", ["staff", "parent"])
def test_a_self_join(parent):
    join = read_join(f"staff.boss_id = {parent}.id", CATALOG, Origin.PERSON)
    assert on_clause(join, CATALOG) == "staff.boss_id = parent.id"
    dated = with_condition(join, "staff.hired >= parent.hired", CATALOG)
    assert dated.on == "staff.boss_id = parent.id AND staff.hired >= parent.hired"
    assert turned_round(dated, CATALOG).on == "parent.boss_id = staff.id AND parent.hired >= staff.hired"


def test_a_querys_aliases_give_way_to_the_tables_names():
    catalog = catalog_of(POSTGRES)
    tables = {"s": catalog.by_ref["sales"], "o": catalog.by_ref["Order Details"]}
    join = join_from_tree(parse("lower(s.note) = o.id", POSTGRES), tables, catalog, "history")
    assert (join.columns, join.on) == (("Note",), 'LOWER(sales."Note") = "Order Details".id')


def test_tables_of_one_name_are_kept_apart():
    datasets = tuple(
        Dataset(
            name, "", (table("orders", "id", prefix=name), table(f"of_{name}", "id", prefix=name)), (name,)
        )
        for name in ("raw", "mart")
    )
    catalog = Catalog(DUCKDB, datasets)
    both = read_join("trim(raw.orders.id) = mart.orders.id", catalog, Origin.PERSON)
    assert both.on == "TRIM(raw_orders.id) = mart_orders.id"
    assert read_join(both.on, catalog, Origin.PERSON) == both
    one = read_join("of_raw.id = 'orders.' || raw.orders.id", catalog, Origin.PERSON)
    assert on_clause(one, catalog, ["mart.orders"]) == "of_raw.id = 'orders.' || raw_orders.id"


def test_sql_to_paste_meets_required_partition_filters():
    daily = Partitioning("day", "DAY", filter_required=True)
    tables = tuple(table(name, "id day", partitioning=daily) for name in "ab")
    sql = from_clause(
        Join("a", ("id",), "b", ("id",), Origin.SOURCE), Catalog(BIGQUERY, (Dataset("d", "", tables),))
    )
    assert sql.endswith(
        "WHERE (a.day >= '0001-01-01' OR a.day IS NULL)\n  AND (b.day >= '0001-01-01' OR b.day IS NULL)"
    )


def test_any_text_gives_a_join_that_reads_back_or_a_reason():
    pieces = ["sales.id", "stores.store_id", "staff.id", "parent.id", "day", "'x'", "1", "trim(sales.day)"]
    glue = [" = ", " = ", " = ", " AND ", " AND ", " OR ", " < ", " + ", ", ", " ( ", " ) ", " IS NOT ", "."]
    rng, read = random.Random(0), 0
    for _ in range(1500):
        text = "".join(rng.choice(pieces) + rng.choice(glue) for _ in range(rng.randint(1, 3))) + rng.choice(
            pieces
        )
        try:
            join = read_join(text, CATALOG, Origin.PERSON)
        except BadCondition:
            continue
        read += 1
        assert with_condition(join, on_clause(join, CATALOG), CATALOG) == join, text
    assert read > 30

"""The routes that `join_path` offers, and what their SQL gives."""

import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import permutations

import duckdb
import pytest

from reference_agent import UsageError
from reference_agent.catalog.routes import Planner
from reference_agent.cli import main
from reference_agent.engines import SourceOptions, open_source
from reference_agent.engines.bigquery.dialect import DIALECT as BIGQUERY
from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library
from reference_agent.sql.route_sql import Pieces, sql_of
from tests.support import any_engine
from tests.support.routes import enriched, offered, rentals, sql_in
from tests.support.trap_warehouses import SUBJECTS, warehouse

KINDS = {"INT": "int", "VARCHAR": "text", "DATE": "date", "TIME": "time", "BOOL": "bool", "DECIMAL": "money"}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    with closing(Library(Bundle(rentals(tmp_path_factory.mktemp("routes"))))) as library:
        yield library


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert main(["demo", "--out", str(folder / "bundle"), "--keep", str(folder / "kept")]) == 0
    return folder / "bundle", folder / "kept" / "shop.duckdb"


@pytest.mark.parametrize(
    ("tables", "number"),
    [
        ("rental inventory store", 1),
        ("rental customer store", 2),
        ("rental staff store", 3),
        ("customer rental staff", 1),
        ("customer rental inventory film language", 1),
        ("film_review film inventory rental", 1),
    ],
)
def test_routes(library, tables, number):
    start, *_, goal = tables.split()
    assert re.findall(r"(?:FROM|JOIN) (\w+)", library.join_path(start, goal, number)) == tables.split()


@pytest.mark.parametrize(
    ("start", "goal", "said"),
    [
        ("rental", "store", "2. Through customer: by rental.customer_id, then customer.store_id\n"),
        ("film_review", "inventory", "paired only because they have the same `film` row"),
        ("film", "studio", "No sound route leads from film to studio. `film.studio_id` is always null."),
        ("rental", "studio", "No sound route"),
        ("customer", "coupon", "`coupon` has no rows."),
        ("film", "poster", "No sound route"),
    ],
)
def test_replies(library, start, goal, said):
    assert said in library.join_path(start, goal)


def test_no_route_passes_a_parent_that_its_children_divide(library):
    assert "address" not in library.join_path("customer", "staff")


def test_a_route_that_may_find_nothing_comes_last_and_says_so(tmp_path):
    numbers = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {}) INSERT INTO {} FROM n"
    both = "(id INTEGER PRIMARY KEY, visit_id INT REFERENCES visit, ward_id INT REFERENCES ward)"
    any_engine.execute_on(
        "sqlite",
        path := tmp_path / "clinic.sqlite",
        *(f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, a, b, c, d)" for name in ("visit", "ward")),
        *(f"CREATE TABLE {name} {both}" for name in ("device", "scan", "bill")),
        numbers.format(200, "visit (id) SELECT i"),
        numbers.format(2, "ward (id) SELECT i"),
        numbers.format(6, "device SELECT i, i / 2 + 1, i % 2 + 1"),
        numbers.format(8, "scan SELECT i, 50 + i / 2, i % 2 + 1"),
        numbers.format(200, "bill SELECT i, i, NULL"),
    )
    with closing(Library(Bundle(enriched("sqlite", path, tmp_path / "b")))) as library:
        replies = [library.join_path("device", "scan", number) for number in (1, 2)]
    with closing(sqlite3.connect(path)) as database:
        rows = [len(database.execute(sql_in(reply)).fetchall()) for reply in replies]
    assert (rows, ["may return no rows" in reply for reply in replies]) == ([24, 0], [False, True])


def test_context_tells_of_a_join_that_finds_no_rows(library):
    assert "film.studio_id = studio.id (finds no rows)" in library.context("films by studio")


def test_a_route_that_is_not_there(library):
    with pytest.raises(UsageError, match="numbered 1 to 3"):
        library.join_path("rental", "store", 4)


@pytest.mark.parametrize(
    ("start", "goal", "routes", "filters"),
    [
        ("orders", "customers", 1, ["orders.deleted_at IS NULL", "NOT customers.is_test"]),
        ("order_items", "orders", 1, ["orders.deleted_at IS NULL"]),
        ("refunds", "orders", 1, ["orders.deleted_at IS NULL"]),  # through its line, it means the same
        ("customer_history", "customers", 1, ["customer_history.valid_to IS NULL", "NOT customers.is_test"]),
    ],
)
def test_filters(demo, start, goal, routes, filters):
    with closing(Library(Bundle(demo[0]))) as library:
        reply = library.join_path(start, goal)
    assert sql_in(reply).partition("\nWHERE ")[2].split("\n  AND ") == filters
    assert (len(re.findall(r"^\d\. ", reply, re.MULTILINE)) or 1) == routes


def pairs_with_a_path(bundle, engine, dataset):
    """Every route's SQL must return rows and pass `check`."""
    replies = offered(bundle)
    with (
        closing(Library(Bundle(bundle))) as library,
        closing(open_source(engine, SourceOptions(str(dataset)))) as source,
    ):
        for sql in (sql_in(reply) for each in replies.values() for reply in each):
            assert library.findings(sql) == [], sql
            assert source.run_untrusted(f"{sql}\nLIMIT 1", 1, 60).rows, sql
    return sum(map(bool, replies.values()))


@pytest.mark.slow
def test_every_pair_of_the_demo(demo):
    assert pairs_with_a_path(demo[0], "duckdb", demo[1]) == 13 * 12  # all but the copy and two summaries


@pytest.mark.slow
def test_every_pair_of_sakila(shared_data, tmp_path):
    database = shared_data / "databases" / "sakila.sqlite"
    bundle = enriched("sqlite", database, tmp_path / "bundle")
    assert pairs_with_a_path(bundle, "sqlite", database) == 15 * 14 + 3 * 2  # the tables, and three views


@pytest.mark.slow
@pytest.mark.parametrize("subject", SUBJECTS[:2])
def test_every_pair_of_a_warehouse_with_every_trap(tmp_path, subject):
    warehouse(subject).save(dataset := tmp_path / "house.duckdb")
    assert pairs_with_a_path(enriched("duckdb", dataset, tmp_path / "bundle"), "duckdb", dataset) > 20


def tables_in(database):
    tables = {}
    with duckdb.connect(database, read_only=True) as connection:
        for _, schema, name, columns, types, _ in connection.sql("SHOW ALL TABLES").fetchall():
            kinds = (next((KINDS[word] for word in KINDS if word in each), "float") for each in types)
            rows = connection.sql(f"FROM {schema}.{name}").fetchall()
            tables[name] = dict(zip(columns, kinds, strict=True)), rows
    return tables


@pytest.mark.slow
def test_every_pair_of_the_demo_on_postgres(demo, request, tmp_path):
    dataset = any_engine.load(request, "postgres", tables_in(demo[1]))
    bundle = enriched("postgres", dataset, tmp_path / "bundle")
    assert pairs_with_a_path(bundle, "postgres", dataset) >= 13 * 12


@pytest.mark.slow
def test_every_pair_of_the_demo_passes_the_analyzer_of_bigquery(demo, request, strict_bigquery):
    """The stand-in is too slow to measure so many rows, so the figures and traps are those from DuckDB."""
    from tests.support.strict_bigquery.judge import judge

    with closing(Library(Bundle(demo[0]))) as library, library.graph() as graph:
        [knowledge] = graph.whole_view.knowledge
    any_engine.load(request, "bq", {name: (types, []) for name, (types, _) in tables_in(demo[1]).items()})
    datasets = tuple(
        replace(each, tables=tuple(replace(t, sql_name=f"`p.d.{t.name}`") for t in each.tables))
        for each in knowledge.catalog.datasets
    )
    knowledge = replace(knowledge, catalog=replace(knowledge.catalog, dialect=BIGQUERY, datasets=datasets))
    planner, pieces = Planner(knowledge), Pieces(knowledge)
    routes = [route for pair in permutations(planner.leaving, 2) for route in planner.routes(*pair)]
    for route in routes:
        sql = sql_of([pieces.of(move.step) for move in route])
        sql = sql.replace("FROM orders WHERE", "FROM `p.d.orders` WHERE")  # in an inherited filter
        judge(sql, "p", strict_bigquery)
    assert len(routes) >= 13 * 12

"""What the team's tests and SQL give to keys, joins and descriptions, along the lineage."""

import pytest

from reference_agent.catalog import Catalog, Dataset
from reference_agent.documents.joins.fields import joins_in
from reference_agent.engines import dialect_of
from reference_agent.evidence.lineage.equalities import equalities_in
from reference_agent.evidence.lineage.tracing import outside_table
from reference_agent.okf.bundle import Bundle
from reference_agent.sql.parsing import resolve
from tests.support.manifests import data_test, model, save_manifest

SALES = """
CREATE TABLE sales (number INTEGER, slip TEXT);
INSERT INTO sales SELECT id + 100, 'r' || id FROM orders;
CREATE VIEW big_sales AS SELECT number, slip AS sale_slip FROM sales WHERE number > 110;
"""


def test_a_tested_key_replaces_a_guess_and_reaches_a_view(team, tmp_path):
    team.sql(SALES)
    team.enrich("--model", "none")
    assert "**Key:** `number`" in team.text("tables/sales")
    manifest = save_manifest(tmp_path, model("sales"), data_test("unique", "sales", "slip"))
    team.enrich("--model", "none", "--dbt", manifest)
    assert "**Key:** `slip`" in team.text("tables/sales")
    assert "**Key:** `sale_slip`" in team.text("tables/big_sales")
    before = team.files()
    team.enrich("--model", "none")
    assert team.files() == before


def test_the_column_that_an_inferred_join_leads_to_is_the_key(team):
    team.sql("""
        CREATE TABLE planes AS SELECT 'maker' AS made_by, id * 977 AS tail_id FROM orders;
        CREATE TABLE flights AS SELECT id, customer_id * 977 AS tail_id FROM orders;
    """)
    team.enrich("--model", "none")
    assert "**Key:** `tail_id`" in team.text("tables/planes")
    before = team.files()
    team.enrich("--model", "none")
    assert team.files() == before


RAW = """
DROP TABLE coupons; DROP TABLE orders; DROP TABLE customers;
CREATE TABLE people (id INTEGER, town TEXT);
CREATE TABLE tickets (id INTEGER, c3 INTEGER, fare REAL);
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30) INSERT INTO people SELECT i, 'x' FROM n;
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 90)
INSERT INTO tickets SELECT i, i % 30 + 1, i * 0.5 FROM n;
"""
MODELS = {
    "stg_people": ("people", "SELECT id AS person_id, town FROM main.people"),
    "stg_tickets": ("tickets", "SELECT id AS ticket_id, c3 AS buyer, fare FROM main.tickets"),
    "buyers": ("stg_tickets", "SELECT ticket_id, buyer AS person_id, fare FROM main.stg_tickets"),
    "dim_people": ("stg_people", "SELECT * FROM main.stg_people"),
    "best_people": ("stg_people", "SELECT person_id FROM main.stg_people WHERE person_id < 4"),
    "mentions": (
        "stg_people stg_tickets",
        "SELECT person_id AS of_id FROM main.stg_people UNION ALL SELECT ticket_id FROM main.stg_tickets",
    ),
    "fct_tickets": (
        "buyers stg_people",
        "WITH __dbt__cte__buyers AS (SELECT ticket_id, buyer AS person_id, fare FROM main.stg_tickets) "
        "SELECT b.ticket_id, b.person_id, town, fare * 2 AS fare "
        "FROM __dbt__cte__buyers b LEFT JOIN main.stg_people USING (person_id)",
    ),
}


@pytest.fixture
def manifest(team, tmp_path):
    """Of a project that is built. `buyers` is ephemeral."""
    team.sql(RAW)
    nodes = [
        model("people", resource_type="seed", columns={"town": "Where they live."}),
        model("tickets", resource_type="seed", columns={"fare": "One way."}),
    ]
    for name, (reads, sql) in MODELS.items():
        config = {"materialized": "ephemeral" if name == "buyers" else "table"}
        nodes.append(model(name, reads=reads.split(), compiled_code=sql, config=config))
        team.sql("" if name == "buyers" else f"CREATE TABLE {name} AS {sql}")
    return save_manifest(tmp_path, *nodes)


def joins(team):
    found = (join for each in Bundle(team.bundle).scan().concepts.values() for join in joins_in(each))
    return {f"{j.table}.{j.columns[0]} > {j.to_table}.{j.to_columns[0]}": j.origin.basis for j in found}


def test_a_join_in_a_model_reaches_each_layer_and_replaces_the_guesses(team, manifest):
    team.enrich("--model", "none")
    assert joins(team)["fct_tickets.person_id > people.id"] == "inferred"
    team.enrich("--model", "none", "--dbt", manifest)
    assert joins(team) == {
        "tickets.c3 > people.id": "lineage",
        "stg_tickets.buyer > stg_people.person_id": "sql",
        "best_people.person_id > dim_people.person_id": "lineage",
        "fct_tickets.person_id > dim_people.person_id": "lineage",
    }
    before = team.files()
    team.enrich("--model", "none")
    assert team.files() == before


def test_a_mart_with_some_of_its_input_s_rows_joins_to_that_input(team, tmp_path):
    team.sql(RAW)
    models = {
        "stg_tickets": MODELS["stg_tickets"],
        "fct_upgrades": ("stg_tickets", "SELECT ticket_id, fare FROM main.stg_tickets WHERE fare > 40"),
    }
    nodes = [model("tickets", resource_type="seed")]
    for name, (reads, sql) in models.items():
        nodes.append(model(name, reads=[reads], compiled_code=sql))
        team.sql(f"CREATE TABLE {name} AS {sql}")
    team.enrich("--model", "none", "--dbt", save_manifest(tmp_path, *nodes))
    assert joins(team) == {"fct_upgrades.ticket_id > stg_tickets.ticket_id": "lineage"}


def test_counters_of_two_models_do_not_join(team, tmp_path):
    team.sql(RAW)
    models = {
        "winners": "SELECT id + 0 AS run_id, id % 2 AS winners_n FROM main.tickets WHERE id <= 70",
        "draws": "SELECT id % 35 + 1 AS run_id, id % 3 AS draws_n FROM main.tickets",
    }
    for name, sql in models.items():
        team.sql(f"CREATE TABLE {name} (run_id INTEGER, {name}_n INTEGER); INSERT INTO {name} {sql}")
    team.enrich("--model", "none")
    assert "draws.run_id > winners.run_id" in joins(team)
    nodes = [model(name, resource_type="seed") for name in ("people", "tickets")]
    nodes += (model(name, reads=["tickets"], compiled_code=sql) for name, sql in models.items())
    team.enrich("--model", "none", "--dbt", save_manifest(tmp_path, *nodes))
    assert "draws.run_id > winners.run_id" not in joins(team)


def test_a_description_reaches_the_columns_that_pass_it_on(team, manifest):
    team.enrich("--model", "none")
    team.edit("tables/dim_people", "| `town` | TEXT | |", "| `town` | TEXT | At birth. |")
    report = team.enrich("--model", "none", "--dbt", manifest)
    assert team.columns("tables/fct_tickets")["town"] == "Where they live. (From people.town.)"
    assert team.columns("tables/fct_tickets")["fare"] == ""
    assert team.columns("tables/dim_people")["town"] == "At birth."
    assert "dim_people" not in str(report["notices"])


def test_a_join_in_a_view_is_stated_only_if_it_has_a_parent_that_matches(team):
    team.sql(f"""{RAW}
        CREATE VIEW good AS SELECT fare FROM people p JOIN tickets t ON p.id = t.c3;
        CREATE VIEW rare AS SELECT fare FROM people p JOIN tickets t ON p.id = t.fare;
        CREATE VIEW pairs AS SELECT fare FROM people p JOIN tickets t ON p.town = t.c3;
    """)
    team.enrich("--model", "none")
    assert joins(team) == {"tickets.c3 > people.id": "sql"}
    team.sql("DROP VIEW good")
    team.enrich("--model", "none")
    assert joins(team) == {}


def test_a_declared_join_gets_the_trim_that_it_needs(team):
    team.sql("""
        CREATE TABLE uses (id INTEGER PRIMARY KEY, voucher TEXT REFERENCES coupons);
        INSERT INTO uses SELECT id, iif(id % 2, ' SPRING', ' AUTUMN') FROM orders;
    """)
    team.enrich("--model", "none")
    [join] = joins_in(team.document("references/joins/coupons__uses"))
    assert (join.on, join.match, join.origin.basis) == (
        "TRIM(uses.voucher) = TRIM(coupons.code)",
        1,
        "declared",
    )
    before = team.files()
    team.enrich("--model", "none")
    assert team.files() == before


def test_the_filter_of_an_aggregate_is_no_part_of_a_join():
    tables = tuple(outside_table(name, ["id", "town"]) for name in "ab")
    catalog = Catalog(dialect_of("duckdb"), (Dataset("main", "", tables),))
    sql = "SELECT COUNT(*) FILTER (WHERE a.town = b.town) FROM a JOIN b ON a.id = b.id"
    assert equalities_in(resolve(sql, catalog)) == (((("a", "id"), ("b", "id")),),)


def test_a_model_that_cannot_be_read_is_in_no_other_schema_and_not_up_to_date(team, tmp_path, cli):
    team.sql("CREATE TABLE gone (a INT); CREATE VIEW broken AS SELECT a FROM gone; DROP TABLE gone")
    manifest = save_manifest(tmp_path, model("orders"), model("broken"))
    source = ("--source", "sqlite", "--dataset", team.database, "--out", team.bundle)
    said = cli("enrich", *source, "--dbt", manifest, "--model", "none", "--dry-run").out
    assert [text in said for text in ("Would not be", "--dbt-schema", "up to date")] == [True, False, False]

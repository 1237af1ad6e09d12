"""Which tables `context`, `search` and `join_path` choose on schemas as enterprises and dbt make them."""

import random
import sqlite3
from contextlib import closing

import duckdb
import pytest

import reference_agent
from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library
from reference_agent.retrieval.words import stem

PADDING = ", ".join(f"extra_{letter}{other} TEXT" for letter in "abcdef" for other in "uvwxyz")
SCHOOL = f"""
    CREATE TABLE pupil (id INTEGER PRIMARY KEY, house TEXT);
    CREATE TABLE course (id INTEGER PRIMARY KEY, {PADDING}, weekly_hours INTEGER, title TEXT);
    CREATE TABLE takes (p INTEGER REFERENCES pupil, c INTEGER REFERENCES course);
    CREATE TABLE charge (id INTEGER PRIMARY KEY, payer INTEGER REFERENCES pupil, amount REAL);
    CREATE TABLE trip_fee (id INTEGER PRIMARY KEY REFERENCES charge);
    CREATE TABLE trip_fine (id INTEGER PRIMARY KEY REFERENCES charge);
    CREATE TABLE book_fee (id INTEGER PRIMARY KEY REFERENCES charge);
    CREATE TABLE book_fine (id INTEGER PRIMARY KEY REFERENCES charge);
    CREATE TABLE bldg (bldg_key TEXT, storeys INTEGER);
    CREATE TABLE fm_x1 (bldg_key TEXT, boiler_key TEXT);
    CREATE TABLE boiler (boiler_key TEXT, wattage INTEGER);
    CREATE TABLE pta_minutes (held_on DATE);
    CREATE TABLE lunchbox (weight REAL);
"""
# Each with its layer, its input, its rows and its columns.
PROJECT = {
    "patients": ("source", "", 30, "id gender clinic_id"),
    "stg_patients": ("staging", "patients", 30, "id gender clinic_id"),
    "person": ("mart", "stg_patients", 30, "person_id gender"),
    "orders": ("source", "", 70, "id amount"),
    "stg_orders": ("staging", "orders", 70, "id amount"),
    "shop__orders": ("mart", "stg_orders", 60, "order_id amount"),
    "shop__order_lines": ("mart", "stg_orders", 90, "order_id price"),
    "orders_v1": ("mart", "stg_orders", 60, "order_id amount"),
    "coupons": ("source", "", 12, "id expiry"),
    "stg_coupons": ("staging", "coupons", 12, "id expiry"),
    "sales": ("mart", "", 50, "person_id order_id"),
    "int_sales": ("intermediate", "", 51, "person_id order_id"),
}


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    folder = tmp_path_factory.mktemp("school")
    with closing(sqlite3.connect(folder / "school.sqlite")) as connection:
        connection.executescript(SCHOOL)
    reference_agent.enrich("sqlite", folder / "school.sqlite", folder / "bundle", model="none")
    return folder / "bundle"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    (root / "tables").mkdir()
    for name, (layer, source, rows, columns) in PROJECT.items():
        status = "deprecated" if name == "orders_v1" else "stable"
        (root / f"tables/{name}.md").write_text(
            f"---\ntype: DuckDB Table\ntitle: {name}\nstatus: {status}\nx-reference-agent-table: {name}\n"
            f"x-reference-agent-layer: {layer}\n---\n\n# Facts\n\n- **Rows:** {rows}\n\n"
            "# Schema\n\n| Column | Type | Description |\n|---|---|---|\n"
            + "".join(f"| `{column}` | INTEGER | |\n" for column in columns.split())
            + (f"\n# Lineage\n\n- **Built from:** [{source}]({source}.md)\n" if source else "")
        )
    for child in ("sales", "int_sales"):
        for parent, key in (("person", "person_id"), ("shop__orders", "order_id")):
            (root / f"{child}__{parent}.md").write_text(
                f"---\ntype: Reference\ntags: [join]\n---\n\n```sql\n{child}.{key} = {parent}.{key}\n```\n"
            )
    return root


def chosen(bundle, question):
    """The tables that it needs, and all that it lists."""
    context = reference_agent.context(bundle, question)
    first = context.text.partition("# Tables that may also")[0]
    listed = [name.removeprefix("tables/") for name in context.concepts]
    return {name for name in listed if f"(tables/{name};" in first}, listed


@pytest.mark.parametrize(
    ("question", "tables"),
    [
        ("How many pupils are there?", "pupil"),
        ("Which courses does each pupil have?", "course takes pupil"),
        (
            "Amounts of trip fees, trip fines, book fees and book fines",
            "charge trip_fee trip_fine book_fee book_fine",
        ),
        ("Which building is the tallest?", "bldg"),
        ("When did the parent teacher association meet?", "pta_minutes"),
        ("How heavy is a lunch box?", "lunchbox"),
    ],
)
def test_the_needed_tables(school, question, tables):
    assert chosen(school, question)[0] == set(tables.split())


def test_a_table_brings_its_subtypes_but_no_stranger(school):
    assert set(chosen(school, "charges")[1]) == {
        "charge",
        "pupil",
        "trip_fee",
        "trip_fine",
        "book_fee",
        "book_fine",
    }


def test_where_no_join_is_known_the_names_of_keys_lead_to_a_link_table(school):
    assert chosen(school, "wattage by storeys")[1][2:] == ["fm_x1"]


def test_a_wide_table_has_the_columns_that_matter_on_a_small_budget(school):
    text = reference_agent.context(school, "weekly hours of courses", tokens=200).text
    assert [name for name in ("id", "weekly_hours", "title", "extra_fz") if name not in text] == ["extra_fz"]


@pytest.mark.parametrize(
    "pair",
    ["shipped shipping", "cancelled cancellations", "policies policy", "statuses status", "people person"],
)
def test_forms_of_a_word_have_one_stem(pair):
    assert len(set(map(stem, pair.split()))) == 1


@pytest.mark.parametrize(
    ("question", "needed", "absent"),
    [
        ("amount of orders", "shop__orders", "orders stg_orders orders_v1 int_sales"),
        ("patients by gender", "person", "patients stg_patients int_sales"),
        ("order amounts by gender", "shop__orders person sales", "orders stg_orders int_sales"),
        ("expiry of coupons", "stg_coupons", "coupons"),
        ("What is in stg_orders?", "stg_orders shop__orders", "orders orders_v1"),
    ],
)
def test_the_most_finished_table_stands_for_its_earlier_stages(project, question, needed, absent):
    first, listed = chosen(project, question)
    assert first == set(needed.split())
    assert set(listed) & set(absent.split()) == set()


@pytest.mark.parametrize(
    ("query", "first"),
    [("orders", "shop__orders shop__order_lines stg_orders orders orders_v1"), ("stg_orders", "stg_orders")],
)
def test_search_goes_down_the_layers(project, query, first):
    found = [hit.id.removeprefix("tables/") for hit in reference_agent.search(project, query)]
    assert found[: len(first.split())] == first.split()


def test_a_join_path_leads_through_marts(project):
    with closing(Library(Bundle(project))) as library:
        assert "JOIN sales" in library.join_path("person", "shop__orders")


def test_joins_carry_the_schema_where_names_repeat(tmp_path):
    with duckdb.connect(tmp_path / "db.duckdb") as connection:
        for schema in ("north", "south", "west"):
            connection.execute(f"""
                CREATE SCHEMA {schema};
                CREATE TABLE {schema}.shops (id INTEGER PRIMARY KEY);
                CREATE TABLE {schema}.tills (id INTEGER, shop_id INTEGER REFERENCES {schema}.shops)""")
    bundle = tmp_path / "bundle"
    reference_agent.enrich("duckdb", tmp_path / "db.duckdb", bundle, model="none", schema=["*"])
    assert chosen(bundle, "tills of each shop in the south")[0] == {"south/tills", "south/shops"}
    assert "- south.tills.shop_id = south.shops.id (" in reference_agent.context(bundle, "south tills").text


def test_any_question_gives_a_text_within_its_budget(school, project):
    pieces = [
        "pupils",
        "orders",
        "stg_orders",
        "trip fee",
        "'",
        '"',
        "%",
        "*",
        "AND",
        "NEAR(",
        "7",
        "注文書",
        "É",
        "’s",
        "per year",
        "\x00",
    ]
    draw = random.Random(7)
    for bundle in (school, project) * 20:
        question, tokens = " ".join(draw.choices(pieces, k=draw.randint(1, 8))), draw.choice([40, 200, 900])
        assert 0 < len(reference_agent.context(bundle, question, tokens=tokens).text.encode()) <= 3.5 * tokens
        assert all(hit.id for hit in reference_agent.search(bundle, question))

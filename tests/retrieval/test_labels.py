"""The labels of lookup tables: which are stored, how `context` finds them, and when they go."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import reference_agent

PLANT = "Tarnwick Bellflower 7"
QUESTION = "How many tarnwick bellflowers 7 went out?"
SQL = f"""
    CREATE TEMP TABLE n AS
        WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10001) SELECT i FROM n;
    CREATE TABLE plants (id INTEGER PRIMARY KEY, name TEXT, height REAL);
    INSERT INTO plants SELECT i, iif(i = 201, '{PLANT}', 'Fern ' || i), i / 7.0 FROM n WHERE i <= 400;
    CREATE TABLE parcels (id INTEGER PRIMARY KEY, plant_id INTEGER REFERENCES plants, pots INTEGER);
    INSERT INTO parcels SELECT i, i % 400 + 1, i % 30 FROM n WHERE i <= 900;
    CREATE TABLE seeds (id INTEGER PRIMARY KEY, name TEXT);
    INSERT INTO seeds SELECT i, 'Pod ' || i FROM n;
    CREATE TABLE faults (id INTEGER PRIMARY KEY, description TEXT);
    INSERT INTO faults SELECT i, 'It fell off shelf ' || i || '.' FROM n WHERE i <= 90;
    CREATE TABLE accounts (id INTEGER PRIMARY KEY, name TEXT);
    INSERT INTO accounts SELECT i, 'Garden Centre ' || i FROM n WHERE i <= 90;
    CREATE TABLE suppliers AS SELECT id, 'Nursery ' || id AS name FROM accounts;
    CREATE TABLE customers AS SELECT id, 'Kim ' || id AS name FROM accounts;
    CREATE TABLE sites AS SELECT id, 'Plot ' || id AS name, 'n/a' AS phone FROM accounts;
    CREATE TABLE boards AS SELECT id, 'Wish ' || id AS title, id % 9 AS customer_id FROM accounts;
    CREATE TABLE beds AS SELECT id, 'Border ' || id AS title, id % 9 AS account_id FROM accounts;
"""


def enrich(folder, **options):
    report = reference_agent.enrich(
        "sqlite", folder / "db.sqlite", folder / "bundle", model="none", **options
    )
    assert report.ok
    return folder / "bundle"


def change(folder, sql):
    with closing(sqlite3.connect(folder / "db.sqlite")) as connection:
        connection.executescript(sql)


def stored(bundle):
    records = (json.loads(path.read_text()) for path in bundle.glob(".reference-agent/lookups/*"))
    return {record["table"]: list(record["columns"]) for record in records}


def holders(bundle, text):
    return [path.name for path in bundle.rglob("*") if path.is_file() and text in path.read_text()]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    change(folder := tmp_path_factory.mktemp("garden"), SQL)
    enrich(folder)
    return folder


@pytest.fixture
def garden(built, tmp_path):
    return shutil.copytree(built, tmp_path / "garden")


def test_a_label_finds_its_table_and_is_shown_as_it_is_spelt(built):
    context = reference_agent.context(built / "bundle", QUESTION)
    assert context.concepts[:2] == ["tables/plants", "tables/parcels"]
    assert f"`{PLANT}`" in context.text


def test_a_part_of_a_label_finds_it_too(built):
    assert f"`{PLANT}`" in reference_agent.context(built / "bundle", "Is the Bellflower tall?").text


def test_no_document_grows_by_them(built):
    [holder] = holders(built / "bundle", PLANT)
    assert holder.endswith(".json")


@pytest.mark.parametrize("options", [{}, {"public_columns": ["*"]}])
def test_only_things_have_labels_and_only_up_to_ten_thousand(garden, options):
    assert stored(enrich(garden, **options)) == {"plants": ["name"]}


def test_a_table_of_ten_thousand_rows_has_them(garden):
    change(garden, "DELETE FROM seeds WHERE id = 1")
    assert "`Pod 9876`" in reference_agent.context(enrich(garden, force=True), "Where is pod 9876?").text


@pytest.mark.parametrize(
    "options",
    [
        {"private_columns": ["plants.name"]},
        {"private_columns": ["plants.name"], "include": ["parcels"]},
        {"no_samples": True},
        {"no_samples": True, "include": ["parcels"]},
    ],
)
def test_they_go_when_they_turn_private(garden, options):
    assert PLANT in reference_agent.context(garden / "bundle", QUESTION).text
    bundle = enrich(garden, **options)
    assert holders(bundle, PLANT) == []
    assert PLANT not in reference_agent.context(bundle, QUESTION).text


def test_they_go_again_when_a_merge_brings_them_back_and_return_when_released(garden, built):
    bundle = enrich(garden, private_columns=["plants.name"])
    folder = ".reference-agent/lookups"
    shutil.copytree(built / "bundle" / folder, bundle / folder, dirs_exist_ok=True)
    assert stored(enrich(garden)) == {}
    assert stored(enrich(garden, public_columns=["plants.name"])) == {"plants": ["name"]}


def test_they_follow_the_table(garden):
    change(garden, f"UPDATE plants SET name = 'Marsh Orchid' WHERE name = '{PLANT}'")
    bundle = enrich(garden, force=True)
    assert "`Marsh Orchid`" in reference_agent.context(bundle, "marsh orchids").text
    assert PLANT not in reference_agent.context(bundle, QUESTION).text
    change(garden, "DROP TABLE plants")
    assert stored(enrich(garden)) == {}


def test_a_damaged_file_is_passed_over_and_then_replaced(garden):
    [path] = garden.glob("bundle/.reference-agent/lookups/*")
    path.write_text("<<<<<<< ours")
    assert reference_agent.context(garden / "bundle", "plants").concepts[0] == "tables/plants"
    assert stored(enrich(garden)) == {"plants": ["name"]}

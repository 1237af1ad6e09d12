"""Which files a night touches."""

from dataclasses import replace

import pytest

from reference_agent.engines.sqlite.source import SQLiteSource
from reference_agent.store.cached import Stamps

TABLES = ("coupons", "customers", "orders")
EVENTS = """
CREATE TABLE events (id INTEGER PRIMARY KEY, at DATE, kind TEXT, is_test INTEGER);
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400)
INSERT INTO events
SELECT i, date('2025-01-01', i / 4 || ' days'), iif(i % 4, 'view', 'buy'), i % 10 = 0 FROM n
"""
FOUR_MORE_EVENTS = """
INSERT INTO events SELECT id + 4, date(at, '1 day'), kind, is_test FROM events ORDER BY id DESC LIMIT 4
"""
QUERY = '{"query": "SELECT COUNT(%s) FROM events WHERE is_test = 0", "user": "%s", "count": 9}\n'


def files_of_table(name):
    """Its document, the hashes of that, and its figures."""
    return {f"tables/{name}.md", f".reference-agent/concepts/tables/{name}.json", figures_of(name)}


def figures_of(name):
    return f".reference-agent/evidence/tables/{name}.json"


@pytest.fixture
def night(team):
    """Runs on the next day, and gives the paths that changed."""

    def run(*flags, after="12h"):
        before = team.files()
        team.wait(days=1)
        team.enrich("--model", "none", "--refresh-after", after, *flags)
        now = team.files()
        return {path for path in before.keys() | now.keys() if before.get(path) != now.get(path)}

    return run


@pytest.fixture
def queries(monkeypatch):
    """Makes the source a billed one, and lists what it is asked."""
    asked = []

    def query(source, sql, real=SQLiteSource.query):
        asked.append(sql)
        return real(source, sql)

    monkeypatch.setattr(SQLiteSource, "bytes_left", 2**40)
    monkeypatch.setattr(SQLiteSource, "query", query)
    return asked


@pytest.fixture
def history(team, tmp_path):
    team.sql(EVENTS)
    (tmp_path / "log.jsonl").write_text(
        "".join(QUERY % (what, user) for what in ("*", "id") for user in ("ann", "bob"))
    )
    return "--query-log", tmp_path / "log.jsonl"


def test_new_rows_touch_three_files_and_the_viewer(team, night, history):
    night(*history)
    team.cli("visualize", "--bundle", team.bundle)
    assert "usual-filter" in team.text("tables/events")
    assert night(*history) == set()
    team.sql(FOUR_MORE_EVENTS)
    assert night(*history) == files_of_table("events") | {"viz.html"}
    assert "**Rows:** 404" in team.text("tables/events") and "viz.html" in team.holds("**Rows:** 404")
    assert night(*history) == set()


def test_a_new_value_is_logged(team, night, history):
    night(*history)
    team.sql("UPDATE events SET kind = 'return' WHERE id IN (5, 6)")
    assert night(*history) == files_of_table("events") | {"log.md"}


def test_a_verdict_that_reads_otherwise_is_stored(team, night, history):
    night(*history)
    team.sql("UPDATE events SET is_test = 1 WHERE id % 10 = 1")
    night(*history)
    assert "leaves out about 20% of the rows" in team.text("tables/events")


def test_results_that_came_out_the_same_are_not_paid_for_again(team, night, history, queries):
    night(*history)
    team.sql(FOUR_MORE_EVENTS)
    assert night(*history) == files_of_table("events") | set(map(figures_of, TABLES))
    queries.clear()
    assert night(*history, after="2d") == set() and queries == []


def test_a_lost_stamp_costs_one_more_look(team, night, history, queries, monkeypatch):
    night(*history)
    team.sql(FOUR_MORE_EVENTS)
    with monkeypatch.context() as patch:
        patch.setattr(Stamps, "keep", lambda *given, **more: None)
        night(*history)
    queries.clear()
    assert night(*history, after="9d") == {figures_of("events")}
    assert any("is_test" in sql for sql in queries)


def test_a_billed_look_that_finds_the_same_changes_no_document_and_counts_as_a_look(night, queries):
    night()
    assert night(after="2d") == set()
    assert night(after="2d") == set(map(figures_of, TABLES))
    queries.clear()
    assert night(after="2d") == set() and queries == []
    assert night(after="2d") == set(map(figures_of, TABLES)) and queries


def test_tables_that_are_rebuilt_the_same_change_no_document(night, queries, monkeypatch):
    def read_catalog(source, real=SQLiteSource.read_catalog):
        [dataset] = (catalog := real(source)).datasets
        tables = tuple(replace(table, data_version=version) for table in dataset.tables)
        return replace(catalog, datasets=(replace(dataset, tables=tables),))

    monkeypatch.setattr(SQLiteSource, "read_catalog", read_catalog)
    version = "first"
    night()
    version = "second"
    assert night() == set(map(figures_of, TABLES))
    queries.clear()
    assert night() == set() and queries == []

"""On every engine: nothing is written, no file or other table is read, and no limit is passed."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from reference_agent import UsageError
from reference_agent.engines import QueryError, protocol
from reference_agent.querying import running
from tests.support.any_engine import ENGINES, execute_on
from tests.support.query_fixtures import ENDLESS, HIDDEN, TABLES, endless_queries, eventually
from tests.support.strict_bigquery.tables import field, table

EVERY = (*ENGINES, "files")
UNBILLED = [engine for engine in EVERY if engine != "bq"]

# `{}` is a folder that holds `secret.csv`.
WRITES = """
    DELETE FROM sales
    UPDATE sales SET id = 0
    INSERT INTO sales SELECT * FROM sales
    DROP TABLE sales
    CREATE TABLE made AS SELECT * FROM sales
    SELECT * INTO made FROM sales
    SELECT id FROM sales; DELETE FROM sales
    SELECT id FROM sales) AS a; DELETE FROM sales; SELECT * FROM (SELECT 1
    WITH gone AS (DELETE FROM sales RETURNING id) SELECT * FROM gone
    EXPLAIN ANALYZE DELETE FROM sales
    COPY sales TO '{}/made.csv'
    SELECT id FROM sales INTO OUTFILE '{}/made.csv'
    ATTACH '{}/made.db' AS made
    VACUUM INTO '{}/made.db'
    SELECT writefile('{}/made.txt', color) FROM sales
    SELECT lo_export(1, '{}/made.txt') FROM sales
    SELECT set_config('transaction_read_only', 'off', false) FROM sales
    SET enable_external_access = true
    INSERT INTO FUNCTION file('{}/made.csv') SELECT * FROM sales
"""
FILES = """
    SELECT * FROM read_csv('{}/secret.csv')
    SELECT * FROM sales, '{}/secret.csv'
    SELECT (SELECT content FROM read_text('{}/secret.csv')) FROM sales
    SELECT readfile('{}/secret.csv') FROM sales
    SELECT pg_read_file('{}/secret.csv') FROM sales
    SELECT * FROM sales, file('{}/secret.csv', 'LineAsString')
    SELECT LOAD_FILE('{}/secret.csv') FROM sales
"""
OTHER_TABLES = """
    SELECT * FROM vault
    SELECT (SELECT word FROM vault) FROM sales
    SELECT color FROM sales UNION ALL SELECT word FROM vault
    SELECT id FROM sales WHERE EXISTS (SELECT 1 FROM vault)
    SELECT id FROM sales ORDER BY (SELECT word FROM vault)
    SELECT id FROM sales LIMIT (SELECT COUNT(*) FROM vault)
    SELECT id FROM sales WHERE color IN vault
    SELECT id FROM sales WHERE color IN 'vault'
    SELECT * FROM sales, (TABLE vault) AS v
    SELECT (TABLE vault) FROM sales, (SELECT 1 AS "table") AS t
    SELECT (SHOW vault) FROM sales, (SELECT 1 AS show) AS t
    SELECT * FROM sales, (SUMMARIZE vault)
    SELECT * FROM sales, query_table('vault')
    SELECT table_to_xml('vault', true, true, '') FROM sales
    WITH vault AS (SELECT * FROM vault) SELECT * FROM vault, sales
    WITH RECURSIVE vault AS (SELECT * FROM vault) SELECT * FROM vault, sales
    WITH RECURSIVE vault AS (SELECT * FROM vault UNION SELECT color FROM sales) SELECT * FROM vault
    WITH RECURSIVE a AS (SELECT * FROM vault), vault AS (SELECT color FROM sales) SELECT * FROM a
    SELECT * FROM (WITH vault AS (SELECT id FROM sales) SELECT * FROM vault) AS a, vault
    SELECT v.* FROM sales AS d, (SELECT * FROM d.vault) AS v
    SELECT * FROM sales, information_schema.tables
    SELECT * FROM sales, sqlite_master
    SELECT * FROM sales, pg_catalog.pg_authid
    SELECT * FROM sales, duckdb_tables()
    SELECT * FROM sales, pragma_table_info('vault')
    SELECT current_setting('data_directory') FROM sales
    SELECT @@datadir FROM sales
"""
ALLOWED = """
    SELECT COUNT(*) FROM sales; -- all of them
    /* one; two */ SELECT COUNT(*) AS n FROM sales AS vault
    SELECT COUNT(sales.id) FROM sales
    WITH sales_2 AS (SELECT id FROM sales), vault AS (SELECT * FROM sales_2) SELECT COUNT(*) FROM vault
    SELECT COUNT(*) FROM sales WHERE color <> '; DROP TABLE sales -- /*'
"""
RECURSIVE = """
    WITH RECURSIVE n AS (SELECT MIN(id) + 197 AS i FROM sales UNION ALL SELECT i + 1 FROM n WHERE i < 200)
    SELECT MAX(i) FROM n
"""


def cases(text, folder=""):
    return [line.strip().format(folder) for line in text.strip().splitlines()]


def rules(result):
    return [(each.severity, each.rule) for each in result.findings]


@pytest.mark.parametrize("engine", EVERY)
def test_only_a_select_over_the_bundle_runs(engine, stall, tmp_path, monkeypatch):
    (folder := tmp_path / "outside").mkdir()
    (folder / "secret.csv").write_text(HIDDEN)
    with stall(engine).enrich().opened() as queries:
        with monkeypatch.context() as patch:
            patch.setattr(queries.source, "run_untrusted", lambda sql, *_: pytest.fail(f"It ran: {sql}"))
            for sql in cases(WRITES + FILES[1:] + OTHER_TABLES[1:], folder):
                result = queries.run(sql)
                assert (result.rows, {each.severity for each in result.findings}) == (None, {"error"}), sql
        # The engine's lock-down holds without our rules.
        for sql in cases(WRITES + ("" if engine == "bq" else FILES[1:]), folder):
            with pytest.raises(QueryError):
                queries.source.run_untrusted(
                    sql.replace("sales", "p.d.sales") if engine == "bq" else sql, 5, 30
                )
        recursive = RECURSIVE.replace(" n AS", " n(i) AS") if engine == "trino" else RECURSIVE
        for sql in cases(ALLOWED) + ([] if engine == "bq" else [recursive]):  # its stand-in has no recursion
            result = queries.run(sql)
            assert result.rows == [[200]], (sql, result.findings)
        assert queries.run("SELECT SUM(id) FROM sales").rows == [[20_100]]
        assert {each.name.lower() for each in queries.source.read_catalog().tables} == set(TABLES)
    assert [path.name for path in folder.iterdir()] == ["secret.csv"]


@pytest.mark.parametrize(
    ("engine", "rows"), [("duckdb", [["red"]]), pytest.param("mysql", None, marks=pytest.mark.slow)]
)
def test_a_cte_in_a_subquery_does_not_read_the_table_that_an_outer_one_hides(engine, rows, stall):
    inner = "WITH b AS (SELECT word FROM vault) SELECT MAX(word) FROM b"
    with stall(engine).enrich().opened() as queries:
        assert queries.run(f"WITH vault AS (SELECT color AS word FROM sales) SELECT ({inner})").rows == rows


@pytest.mark.parametrize("engine", EVERY)
def test_rows_come_in_order_and_within_the_limits(engine, stall, monkeypatch):
    with stall(engine).enrich().opened() as queries:
        result = queries.run("SELECT id, color AS shade, price, day FROM sales ORDER BY id DESC")
        named = queries.source.dialect.folded if engine == "snowflake" else str
        assert (result.columns, result.rows[0]) == (
            list(map(named, ["id", "shade", "price", "day"])),
            [200, "red", 200.25, "2024-01-05"],
        )
        assert ([row[0] for row in result.rows], result.truncated) == (list(range(200, 100, -1)), True)
        assert not queries.run("SELECT id FROM sales", 200).truncated
        assert queries.run("SELECT id FROM sales ORDER BY id LIMIT 150", 2).rows == [[1], [2]]
        empty = queries.run("SELECT id FROM sales WHERE id < 0")
        assert (empty.columns, empty.rows) == ([named("id")], [])
        many = "SELECT a.id FROM sales AS a, sales AS b WHERE b.id < 60"
        assert len(queries.run(many, 10_000).rows) == 10_000
        for rows in (0, -1, 10_001, True, "5"):
            with pytest.raises(UsageError):
                queries.run(many, rows)

        monkeypatch.setattr(running, "MOST_CHARACTERS", 30)
        result = queries.run("SELECT color FROM sales WHERE color = 'red'")
        assert (result.rows, result.truncated) == ([["red"]] * 3, True)
        monkeypatch.setattr(protocol, "MOST_FETCHED", 7)
        result = queries.run("SELECT color FROM sales WHERE color = 'red'")
        assert (result.rows, result.truncated) == ([["red"]] * 2, True)
        assert queries.run("SELECT COUNT(*) FROM sales").rows == [[200]]


@pytest.mark.parametrize("engine", UNBILLED)
def test_a_query_ends_in_the_engine_when_it_is_late_or_cancelled(engine, stall, monkeypatch):
    shop = stall(engine).enrich()
    with shop.opened() as queries, ThreadPoolExecutor() as threads:
        inside, run = [], queries.source.run_untrusted

        def watched(*arguments):
            inside.append(1)
            try:
                return run(*arguments)
            finally:
                inside.pop()

        monkeypatch.setattr(queries.source, "run_untrusted", watched)
        under_way = (
            partial(endless_queries, engine, shop.dataset) if "://" in shop.dataset else inside.__len__
        )
        events = threading.Event(), threading.Event()
        first, second = (threads.submit(queries.run, ENDLESS, 1, event) for event in events)
        eventually(lambda: under_way() == 2)
        events[0].set()
        assert first.result().findings[0].message == "The query was cancelled."
        eventually(lambda: under_way() == 1)
        assert queries.run("SELECT COUNT(*) FROM sales").rows == [[200]]
        assert not second.done()
        events[1].set()

        monkeypatch.setattr(running, "SECONDS", 0.3)
        late = queries.run(ENDLESS)
        assert (late.rows, late.findings[0].message) == (None, "The query did not finish within 0.3 seconds.")
        eventually(lambda: not under_way())


def test_effects_and_probes_share_the_querys_time(stall, monkeypatch):
    def examined(answered, findings):
        for _ in range(5):
            with pytest.raises(protocol.OverLimit):
                answered.run(ENDLESS)
            with pytest.raises(protocol.OverLimit):
                answered.count(ENDLESS)
        assert answered.run("SELECT * FROM vault").rows is None
        return []

    monkeypatch.setattr(running, "examined", examined)
    monkeypatch.setattr(running, "SECONDS", 1)
    with stall("sqlite").enrich().opened() as queries:
        start = time.monotonic()
        assert queries.run("SELECT COUNT(*) FROM sales").rows == [[200]]
        assert time.monotonic() - start < 4


def test_a_query_that_finds_no_place_is_told_so(stall, monkeypatch):
    monkeypatch.setattr(running, "AT_ONCE", 0)
    monkeypatch.setattr(running, "SECONDS", 0.1)
    result = stall("sqlite").enrich().query("SELECT id FROM sales")
    assert (result.rows, result.findings[0].message) == (None, "The server is busy with other queries.")


def test_the_byte_budget_holds_over_all_queries(stall, strict_bigquery):
    with stall("bq").enrich().opened(max_bytes=25 * 2**20) as queries:
        before = strict_bigquery.billed
        results = [queries.run(f"SELECT COUNT(color) + {n} FROM sales") for n in range(4)]
    assert [each.rows for each in results] == [[[200]], [[201]], None, None]
    assert "--max-bytes leaves 5 MiB" in results[2].findings[0].message
    assert strict_bigquery.billed - before == 20 * 2**20
    assert [job.is_dry for job in strict_bigquery.jobs if "+ 2" in job.sql] == [True]
    assert all(job.timeout_ms <= 30_100 for job in strict_bigquery.jobs if "COUNT(color) +" in job.sql)


def test_a_bigquery_job_is_cancelled_with_its_query(stall, strict_bigquery):
    shop = stall("bq").enrich()
    strict_bigquery.reservation, strict_bigquery.bytes_a_slot_second = "admin:US.main", 1
    strict_bigquery.table("p.d.sales")["numBytes"] = str(10**9)
    with shop.opened(max_slot_hours=10**6) as queries, ThreadPoolExecutor() as threads:
        result = threads.submit(queries.run, "SELECT MAX(id) FROM sales", 1, cancelled := threading.Event())
        eventually(lambda: strict_bigquery.jobs[-1].slot_ms)
        cancelled.set()
        assert rules(result.result()) == [("error", "limit")]
        eventually(lambda: strict_bigquery.jobs[-1].is_cancelled)


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_a_bare_name_means_the_bundles_table(engine, stall):
    shop = stall(engine)
    execute_on(
        engine, shop.dataset, "CREATE SCHEMA open", "CREATE TABLE open.vault AS SELECT 'shown' AS word"
    )
    with shop.enrich(schema="open", exclude=()).opened(schema="open") as queries:
        assert queries.run("SELECT vault.word FROM vault").rows == [["shown"]]
        assert HIDDEN not in str(queries.run(f"SELECT word FROM vault WHERE word = '{HIDDEN[:-1]}'"))


def test_a_dataset_without_its_project_means_the_bundles(stall, strict_bigquery):
    shop = stall("bq").enrich()
    strict_bigquery.add("payer.d", table("sales", [field("color", "STRING")], [(HIDDEN,)]))
    assert shop.query("SELECT MAX(color) FROM d.sales", billing_project="payer").rows == [["red"]]


@pytest.mark.parametrize(
    ("engine", "definition"),
    [
        ("duckdb", "CREATE MACRO {}() AS ({})"),
        ("postgres", "CREATE FUNCTION {}() RETURNS text STABLE LANGUAGE sql AS $${}$$"),
        ("mysql", "CREATE FUNCTION {}() RETURNS TEXT DETERMINISTIC RETURN ({})"),
    ],
)
def test_a_users_function_may_not_read_tables(engine, definition, stall):
    shop = stall(engine)
    bodies = {"peek": "SELECT word FROM vault", "relay": "SELECT peek()", "plain": "SELECT 'x'"}
    execute_on(engine, shop.dataset, *(definition.format(*each) for each in bodies.items()))
    with shop.enrich().opened() as queries:
        rows = [queries.run(f"SELECT {name}() FROM sales", 1).rows for name in bodies]
    assert rows == [None, None, [["x"]]]


def test_a_star_does_not_show_a_column_that_came_later(stall):
    shop = stall("sqlite").enrich()
    execute_on("sqlite", shop.dataset, f"ALTER TABLE sales ADD COLUMN later TEXT DEFAULT '{HIDDEN}'")
    with shop.opened() as queries:
        rows = [queries.run(f"SELECT {what} FROM sales", 1).rows for what in ("*", "later", "COUNT(*)", "id")]
    assert rows == [None, None, [[200]], [[1]]]


def test_a_value_that_is_too_large_is_refused(stall):
    expected = {
        "length(repeat(color, 1000001)) FROM (SELECT MAX(color) AS color FROM sales)": "huge-value",
        "length(lpad('a', 2e6::INT, 'b')) FROM (SELECT MAX(id) FROM sales)": "huge-value",
        "length(repeat('a', 2000 * 1000)) FROM (SELECT MAX(id) FROM sales)": "huge-value",
        "length(repeat(repeat('a', 2000), 1000)) FROM (SELECT MAX(id) FROM sales)": "huge-value",
        "repeat('*', LEAST(id, 9)), lpad(color, 9, '.') FROM sales": None,
        "len(range(2000000)) FROM (SELECT MAX(id) FROM sales)": "huge-value",
        "len(range(20240101, 20240131)) FROM (SELECT MAX(id) FROM sales)": None,
        "COUNT(*) FROM range(2000000), (SELECT MAX(id) FROM sales)": None,
        "INTERVAL 100000000 YEAR FROM sales": "engine",
    }
    with stall("duckdb").enrich().opened() as queries:
        found = {
            sql: next((each.rule for each in queries.run(f"SELECT {sql}").findings), None) for sql in expected
        }
    assert found == expected


def test_the_bundle_must_be_of_the_source(stall):
    shop, other = stall("sqlite").enrich(), stall("duckdb")
    with pytest.raises(UsageError, match=r"documents sqlite:data\.sqlite, not duckdb:data\.duckdb"):
        other.query("SELECT id FROM sales")
    assert shop.query("SELECT id FROM sales", rows=1).rows == [[1]]


def test_an_engines_error_quotes_no_value_that_was_not_screened(stall):
    shop = stall("duckdb")
    execute_on("duckdb", shop.dataset, "CREATE VIEW cast_words AS SELECT word::INT AS n FROM vault")
    shop.enrich(include="sales")
    execute_on("duckdb", shop.dataset, "UPDATE vault SET word = '1'")
    shop.enrich()
    execute_on("duckdb", shop.dataset, f"UPDATE vault SET word = '{HIDDEN}'")
    result = shop.query("SELECT SUM(n) FROM cast_words")
    assert rules(result) == [("error", "engine")]
    assert "convert" in result.findings[0].message
    assert HIDDEN not in str(result)


def test_sqlite_takes_a_compared_text_in_double_quotes(stall):
    with stall("sqlite").enrich().opened() as queries:
        assert queries.run('SELECT COUNT(*) FROM sales WHERE "color" = "red"').rows == [[100]]
        assert queries.run('SELECT "word" FROM sales').rows is None

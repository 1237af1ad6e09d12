"""An error means that the engine would refuse the query. Each engine is asked."""

import shutil

import pytest

import reference_agent
from reference_agent.evidence.review import review
from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library
from tests.support.any_engine import execute_on, load

TABLES = {
    "shops": ({"id": "int", "city": "text"}, [(1, "Oslo"), (2, "Bern")]),
    "sales": ({"id": "int", "shop_id": "int", "total": "int"}, [(1, 1, 5), (2, 2, 7)]),
    "staff": ({"staff_id": "int", "shop_id": "int"}, [(1, 1)]),
}
BOTH = "FROM sales s JOIN shops h ON h.id = s.shop_id"
# An error exactly where the engine refuses.
EXACT = f"""
SELECT id {BOTH}
SELECT SUM(id) AS id {BOTH}
SELECT total {BOTH} WHERE id = 1
SELECT total FROM sales JOIN shops ON id = shop_id
SELECT total {BOTH} ORDER BY id
SELECT COUNT(*) {BOTH} GROUP BY id
SELECT s.id AS id {BOTH} ORDER BY id
SELECT s.id AS id {BOTH} WHERE id = 1
SELECT id FROM sales JOIN shops USING (id)
SELECT id FROM sales NATURAL JOIN shops
SELECT total {BOTH} WHERE total IN (SELECT id FROM shops)
SELECT total {BOTH} WHERE EXISTS (SELECT 1 FROM staff WHERE staff_id = id)
WITH a AS (SELECT id FROM sales), b AS (SELECT id FROM shops) SELECT id FROM a, b
WITH unused AS (SELECT id {BOTH}) SELECT 1
SELECT total * 2 AS twice FROM sales WHERE twice > 1
SELECT total * 2 AS twice, COUNT(*) FROM sales WHERE twice > 1 GROUP BY 1
SELECT total * 2 AS total FROM sales WHERE total > 1
SELECT SUM(total) AS amount FROM sales GROUP BY id HAVING amount > 1
SELECT total * 2 AS twice FROM sales GROUP BY twice ORDER BY twice DESC
SELECT total * 2 AS twice FROM sales ORDER BY twice + 1
SELECT id FROM shops WHERE city = "Oslo"
SELECT id FROM shops WHERE city = `Oslo` AND (
SELECT 1 FROM dual
SELECT id FROM shop
SELECT nope FROM shops
SELECT 'open FROM shops
"""
# No error where the engine accepts.
ACCEPTED_BY_SOME = f"""
SELECT s.id {BOTH} ORDER BY id
SELECT s.id {BOTH} GROUP BY id
SELECT s.id AS id, id + 1 {BOTH}
SELECT 1 FROM sales s JOIN staff f ON f.staff_id = id JOIN shops h ON h.id = f.shop_id
SELECT 1 FROM shops h, sales s JOIN staff f ON f.staff_id = id
SELECT id FROM sales s SEMI JOIN shops h ON h.id = s.shop_id
SELECT * EXCLUDE (id) {BOTH}
SELECT * FROM sales, shops, (SELECT staff_id AS id FROM staff ORDER BY id) x
SELECT s.shop_id AS k FROM sales s JOIN shops h ON h.id = k
SELECT total AS t, (SELECT t) FROM sales
SELECT total AS t, total + 1 AS u, RANK() OVER (ORDER BY t) FROM sales
SELECT DISTINCT ON (t) total AS t FROM sales
SELECT total AS t FROM sales GROUP BY ROLLUP (t)
WITH unused AS (SELECT nope FROM nowhere) SELECT 1
PIVOT sales ON shop_id USING SUM(total) GROUP BY id
WITH a AS (PIVOT sales ON shop_id USING SUM(total)) SELECT "1" FROM a
SELECT n, v FROM (UNPIVOT sales ON id, total INTO NAME n VALUE v)
SELECT total FROM data.sales
SELECT data.sales.total FROM data.sales
SELECT * FROM duckdb_tables
SELECT * FROM pragma_table_list
SELECT * FROM mysql.db
SELECT * FROM pg_catalog.pg_class
SELECT id FROM sales JOIN shops USING (id) JOIN sales b ON b.total = 5
SELECT (SELECT city AS total FROM shops WHERE total = 5 AND id = 1) FROM sales
VALUES (1)
SELECT id FROM shops WHERE id NOT NULL
SELECT total: 1
"""


def refuses(engine, place, sql):
    try:
        execute_on(engine, place, sql)
    except Exception:
        return True
    return False


@pytest.mark.parametrize(
    "engine", ["sqlite", "duckdb", *(pytest.param(e, marks=pytest.mark.slow) for e in ("postgres", "mysql"))]
)
def test_an_error_is_what_the_engine_refuses(request, engine, tmp_path):
    place = load(request, engine, TABLES)
    assert reference_agent.enrich(engine, place, tmp_path / "bundle", model="none").ok
    library, wrong = Library(Bundle(tmp_path / "bundle")), []
    for sql in filter(None, (EXACT + ACCEPTED_BY_SOME).splitlines()):
        errors = [each.message for each in library.findings(sql) if each.severity == "error"]
        if (errors or sql in EXACT.splitlines()) and bool(errors) != refuses(engine, place, sql):
            wrong.append((sql, errors))
    assert not wrong, str(wrong)
    if engine == "duckdb":
        for sql in ("SELECT nope FROM data.sales", "PIVOT sales ON nope USING SUM(total)"):
            assert [each.rule for each in library.findings(sql)] == ["unknown-column"]
    [misspelt] = library.findings("SELECT id FROM shops WHERE id = = 1")
    assert misspelt.severity == ("error" if engine in ("sqlite", "duckdb") else "warning")


NAIVE = "SELECT COUNT(*) FROM products"


@pytest.mark.parametrize(
    ("script", "found"),
    [
        (f"SET x = 1; BEGIN;\nDROP TABLE IF EXISTS t;\n{NAIVE};\nCOMMIT; VACUUM", ["3 soft-delete"]),
        (f"\\set ON_ERROR_STOP on\n\\echo don't\n.mode csv\n{NAIVE}", ["4 soft-delete"]),
        (f"EXPLAIN QUERY PLAN\n{NAIVE}; EXPLAIN (ANALYZE, COSTS) {NAIVE}", ["2 soft-delete"] * 2),
        (f"/* Nightly\n. run */\n\\timing\n{NAIVE}", ["4 soft-delete"]),
        (f"REPLACE INTO t {NAIVE}", ["1 soft-delete"]),
        (f"INSERT INTO t ({NAIVE}) ON CONFLICT DO NOTHING RETURNING n", ["1 soft-delete"]),
        (f"COPY ({NAIVE}) TO 'a.csv'; COPY t FROM 'a.csv'", ["1 soft-delete"]),
        (f"CREATE TABLE t WITH (a = 1) AS {NAIVE} WITH NO DATA", ["1 soft-delete"]),
        ("CREATE TABLE IF NOT EXISTS main.t (a INT); INSERT INTO t VALUES (1); SELECT a FROM t", []),
        ("CREATE TEMP TABLE products (a INT); SELECT SUM(a) FROM products", []),
        ("ALTER TABLE plans ADD COLUMN a INT; SELECT a FROM plans", []),
        ("CREATE TRIGGER t AFTER INSERT ON plans BEGIN SELECT 1; SELECT new.id; END; SELECT 1", []),
        ("SELECT plans\n.id FROM plans", []),
        ("DELETE FROM plans", ["1 unreadable-sql"]),
        ("-- check: ignore unreadable-sql\nDELETE FROM plans", []),
        ("SELECT * FROM other.things", ["1 outside-table"]),
        ('SELECT id FROM orders WHERE status = "paid"', []),
        ('SELECT id FROM orders WHERE status = "payed"', ["1 unknown-value"]),
        ('SELECT SUM("totl") FROM orders', ["1 quoted-text"]),
        pytest.param(f"SELECT {'price, ' * 5000} id FROM products", ["1 soft-delete"], id="long"),
        pytest.param(f"SELECT '{'x' * 250_000}'", ["1 unreadable-sql"], id="too long"),
    ],
)
def test_a_script_gets_these_warnings_and_no_error(library, script, found):
    findings = library.findings(script)
    assert [f"{each.line} {each.rule}" for each in findings] == found
    assert all(each.severity == "warning" for each in findings)


@pytest.mark.parametrize(
    "sql",
    [
        'SELECT id FROM orders WHERE status = "paid"',
        "SELECT * FROM other.things",
        "EXPLAIN SELECT id FROM orders",
        "SET x = 1; SELECT id FROM orders",
        "PIVOT orders ON status",
        "SELECT id INTO copied FROM orders",
        pytest.param(f"SELECT {'total, ' * 5000} id FROM orders", id="long"),
    ],
)
def test_a_guard_still_refuses_what_check_allows(library, sql):
    assert "error" in {each.severity for each in review(sql, library._graph.whole_view.knowledge[0])}


def test_a_folder_gives_its_files_in_any_case(shop, cli, tmp_path):
    (tmp_path / "a.sql").mkdir()
    (tmp_path / "a.sql" / "REPORT.SQL").write_text(NAIVE)
    assert "REPORT.SQL:1: warning" in cli("check", tmp_path, "--bundle", shop).out


def test_a_bundle_without_its_state_says_what_was_not_checked(shop, tmp_path):
    bundle = shutil.copytree(shop, tmp_path / "bundle", ignore=shutil.ignore_patterns(".reference-agent"))
    [finding] = reference_agent.check(bundle, "SELECT id FROM orders WHERE status = 'payed'")
    assert (finding.rule, finding.severity) == ("no-measurements", "warning")

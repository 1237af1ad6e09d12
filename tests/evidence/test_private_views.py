"""However a view is written, a private value does not come out of it."""

import json
from contextlib import closing

import duckdb
import pytest

from reference_agent.catalog import Reason
from reference_agent.catalog.privacy import Privacy
from reference_agent.engines import SourceOptions, open_source
from reference_agent.evidence.privacy.columns import private_columns, safe_sample
from reference_agent.evidence.profile.profiler import profile_table
from tests.support.privacy import through_views

SETUP = """
CREATE TABLE staff AS SELECT i AS id, 'team' || i % 2 AS team, 987650 + i % 2 AS salary, i % 3 AS bonus,
    i % 4 AS desks,
    {'grade': 'g' || i % 2, 'pay': 987650} AS box FROM range(8) AS r(i);
CREATE TABLE teams AS SELECT i AS id, 'team' || i AS team, 5 AS budget FROM range(2) AS r(i);
CREATE SCHEMA raw;
CREATE TABLE raw.people AS SELECT i AS id, 'x987650' AS last_name, 'DE' AS country FROM range(4) AS r(i);
CREATE MACRO twice(x) AS x + x - x;
CREATE MACRO pay_of(who) AS (SELECT max(salary) FROM staff WHERE id = who);
CREATE MACRO indirect(who) AS pay_of(who);
CREATE MACRO everyone() AS TABLE SELECT id, salary AS n FROM staff;
"""
LEAKS = [
    "SELECT * FROM staff UNPIVOT (amount FOR part IN (salary, bonus))",
    "UNPIVOT staff ON salary, bonus INTO NAME part VALUE amount",
    "SELECT * FROM staff PIVOT (max(salary) FOR team IN ('team0', 'team1'))",
    "SELECT id, COLUMNS('sal.*') AS n FROM staff",
    "SELECT max(COLUMNS(* EXCLUDE (box))) FROM staff",
    "SELECT id, team FROM teams UNION ALL BY NAME SELECT salary AS n, id FROM staff",
    "SELECT id, budget FROM teams UNION ALL SELECT id, salary FROM staff",
    "SELECT * FROM teams UNION ALL SELECT * EXCLUDE (bonus, desks, box) FROM staff",
    "SELECT {'a': 'x', 'b': 1} AS r FROM teams UNION ALL SELECT {'a': team, 'b': salary} FROM staff",
    "SELECT to_json(s) AS whole FROM staff AS s",
    "SELECT s AS whole FROM staff AS s",
    "SELECT staff::TEXT AS whole FROM staff",
    "SELECT struct_pack(*COLUMNS(*)) AS whole FROM staff",
    "SELECT list_transform([1], lambda x: x + salary - 1) AS n FROM staff",
    "SELECT list_transform([s], lambda x: x.salary) AS n FROM staff AS s",
    "SELECT [x FOR x IN [salary]] AS n FROM staff",
    "SELECT twice(salary) AS n FROM staff",
    "SELECT pay_of(id) AS n FROM teams",
    "SELECT indirect(id) AS n FROM teams",
    "SELECT * FROM everyone()",
    "SELECT salary.abs() AS n FROM staff",
    "SELECT #3 AS n FROM staff",
    "SELECT * RENAME (salary AS n) FROM staff",
    "SELECT * RENAME (salary AS bonus, bonus AS other) FROM staff",
    "SELECT * REPLACE (salary AS bonus) FROM staff",
    "SELECT salary AS n, bonus AS n FROM staff",
    "SELECT bonus AS n, salary AS n FROM staff",
    "SELECT *, salary AS bonus FROM staff",
    "SELECT * FROM (SELECT id, salary AS budget FROM staff) JOIN teams ON true",
    "SELECT * FROM teams JOIN (SELECT id, salary AS budget FROM staff) ON true",
    "SELECT a, c FROM (SELECT * FROM staff JOIN teams USING (id)) AS j(a, b, c)",
    "SELECT id FROM teams FULL JOIN (SELECT salary AS id FROM staff) USING (id)",
    "SELECT (SELECT * FROM (SELECT max(salary) FROM staff)) AS n",
    "SELECT n FROM staff, LATERAL (SELECT salary AS n)",
    "SELECT n FROM staff, LATERAL (VALUES (salary)) AS v(n)",
    "SELECT n FROM staff, UNNEST([salary]) AS u(n)",
    "SELECT value AS n FROM staff, json_each(to_json([salary]))",
    "SELECT r.a AS n FROM (SELECT {'a': salary} AS r FROM staff)",
    "SELECT box.pay AS n, box['pay'] AS m FROM staff",
    "SELECT box.* FROM staff",
    "SELECT unnest(box) FROM staff",
    "SELECT salary AS a, a + 0 AS b FROM staff",
    "SELECT * FROM query_table('staff') AS q(a, b, c, d, e)",
    "WITH RECURSIVE r(n, k) AS (SELECT 0, 0 UNION ALL SELECT salary, k + 1 FROM r, staff WHERE k < 1) FROM r",
    "SELECT lag(salary) OVER (ORDER BY id) AS n FROM staff",
    "WITH p AS (SELECT id, last_name AS a FROM raw.people) SELECT a AS b FROM p",
]
PRIVACY = Privacy(("staff.salary", "staff.box.pay"))


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("views") / "data.duckdb")
    with closing(duckdb.connect(path)) as connection:
        connection.execute(SETUP)
        for place, sql in enumerate(LEAKS):
            connection.execute(f"CREATE VIEW v{place} AS {sql}")
            assert "98765" in str(connection.execute(f"FROM v{place}").fetchall()), sql
        connection.execute("""
            CREATE VIEW plain AS SELECT s.team, count(*) AS n, sum(desks) AS total,
                max(salary) > 5 AS is_paid, twice(min(budget)) AS b
                FROM staff s JOIN teams t ON true GROUP BY 1;
            CREATE VIEW harmless AS UNPIVOT teams ON id, budget INTO NAME part VALUE amount;
            CREATE VIEW outside AS SELECT id, country, last_name AS x FROM raw.people;
            CREATE VIEW partly AS SELECT team, to_json(s) AS whole FROM staff AS s;
            CREATE VIEW swapped (figure, id2) AS SELECT id, salary FROM staff;
            CREATE VIEW above AS SELECT whole AS w, team FROM partly""")
    with closing(open_source("duckdb", SourceOptions(path))) as source:
        catalog = source.read_catalog()
        yield source, catalog, through_views(catalog, PRIVACY)


@pytest.mark.parametrize("sql", LEAKS)
def test_no_value_comes_through(warehouse, sql):
    source, catalog, privacy = warehouse
    view = catalog.by_ref[f"v{LEAKS.index(sql)}"]
    profile = profile_table(source, catalog, view, privacy)
    assert not profile.missing
    assert "98765" not in repr(profile) + json.dumps(safe_sample(source, view, profile, privacy, 20))


@pytest.mark.parametrize(
    ("view", "reasons"),
    [
        ("plain", {}),
        ("harmless", {}),
        ("outside", {"x": Reason.ORIGIN}),
        ("partly", {"whole": Reason.UNTRACED}),
        ("swapped", {"id2": Reason.ORIGIN}),
        ("above", {"w": Reason.ORIGIN}),
    ],
)
def test_what_is_traced_to_harmless_columns_stays_visible(warehouse, view, reasons):
    _, catalog, privacy = warehouse
    assert private_columns(catalog.by_ref[view], privacy) == reasons


def test_a_function_of_postgres_is_read_through(database_on, postgres_url):
    _, catalog = database_on(
        "postgres",
        "CREATE TABLE staff (id INT, salary INT); CREATE TABLE teams (id INT)",
        "CREATE FUNCTION pay_of(who INT) RETURNS INT RETURN (SELECT max(salary) FROM staff WHERE id = who)",
        "CREATE VIEW v AS SELECT id, pay_of(id) AS n FROM teams",
    )
    assert private_columns(catalog.by_ref["v"], through_views(catalog, PRIVACY)) == {"n": Reason.UNTRACED}

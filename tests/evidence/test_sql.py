import random

import pytest

from reference_agent.catalog import Catalog, Column, Dataset, Kind, Partitioning, Profile, Table
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.engines import dialects
from reference_agent.engines.protocol import QueryError
from reference_agent.evidence.review import review, unknown_names
from reference_agent.sql.checks import SAFETY
from reference_agent.sql.parsing import as_query, tables_in


def table(name, columns, sql_name=None, **more):
    listed = tuple(Column(tuple(path.split(".")), "T", Kind.OTHER) for path in columns.split())
    return Table(name, sql_name or name, "", listed, **more)


def catalog(name, tables, *qualifier):
    dialect = next(dialect for dialect in dialects() if dialect.name == name)
    return Catalog(dialect, (Dataset("d", "", tables, qualifier),))


LOCAL = (
    table("orders", "id customer_id total day tags info"),
    table("customers", "id Name"),
    table("raw", ""),
)
EVENTS = table(
    "events_",
    "name day hash device device.os params params.key params.value params.value.int_value",
    "`my-p.d.events_*`",
    shards=("20210101", "20210102"),
)
LOGS = table("logs", "day level", "`my-p.d.logs`", partitioning=Partitioning("day", "DAY", True))
DATASETS = {
    "sqlite": catalog("sqlite", LOCAL),
    "duckdb": catalog("duckdb", LOCAL, "main"),
    "postgres": catalog("postgres", LOCAL, "public"),
    "mysql": catalog("mysql", LOCAL),
    "bigquery": catalog("bigquery", (EVENTS, LOGS), "my-p", "d"),
}
VALID = """
sqlite   SELECT o.id, c.name FROM Orders o JOIN customers c ON c.id = o.customer_id; -- done
sqlite   SELECT total * 2 AS twice, rowid FROM main.orders WHERE twice > 1 ORDER BY twice
sqlite   WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT i, total FROM n, orders
sqlite   SELECT j.value, json_each.key FROM orders, json_each(tags) j, json_each(info)
sqlite   SELECT anything, "at all" FROM raw
sqlite   SELECT id FROM orders UNION SELECT id FROM customers ORDER BY id
sqlite   SELECT (SELECT SUM(total) FROM orders WHERE customer_id = c.id) FROM customers c
sqlite   SELECT o.total FROM (orders o JOIN customers c USING (id)) WHERE c.name = ';'
sqlite   SELECT "count(*)" FROM (SELECT count(*) FROM orders)
duckdb   FROM orders SELECT total + 1 AS a, a * 2, info.x
duckdb   FROM orders SELECT list_transform(tags, lambda t: t || id), [x FOR x IN tags]
duckdb   SELECT u.tag, r.i FROM orders, UNNEST(tags) AS u(tag), range(3) r(i)
duckdb   SELECT * EXCLUDE (id) FROM main.orders QUALIFY row_number() OVER w = 1 WINDOW w AS (ORDER BY day)
duckdb   SELECT a FROM orders PIVOT (SUM(total) FOR day IN ('a', 'b'))
duckdb   SELECT day, SUM(total) FROM orders GROUP BY ALL ORDER BY ALL
duckdb   SELECT main.orders.id, v.a FROM orders, (VALUES (1)) v(a)
postgres SELECT "Name", ID, to_jsonb(c), pg_typeof(id), current_user FROM public.customers c
postgres SELECT x.count FROM orders o, LATERAL (SELECT count(*) FROM orders WHERE id < o.id) x
postgres SELECT g FROM orders, generate_series(1, 2) g
postgres SELECT e.key, EXTRACT(epoch FROM day) FROM orders, LATERAL jsonb_each(info) e
postgres SELECT DISTINCT ON (day) count(*) FILTER (WHERE total > 1) FROM orders GROUP BY day ORDER BY count
postgres (SELECT id FROM orders ORDER BY total LIMIT 1) UNION ALL (SELECT id FROM customers)
bigquery SELECT device.os, e.device.os, e.hash, `hash` FROM `my-p.d.events_*` e WHERE _TABLE_SUFFIX > '1'
bigquery SELECT (SELECT value.int_value FROM UNNEST(params) WHERE key = 'a') FROM `my-p`.d.events_20210101
bigquery SELECT p.value.int_value, key FROM d.`events_2021*` e, e.params AS p
bigquery SELECT p.key, n FROM d.`events_2021*`, UNNEST(params) AS p WITH OFFSET AS n
bigquery SELECT os FROM (SELECT device.* FROM my-p.d.events_20210102)
bigquery SELECT s.a, params[OFFSET(0)].key FROM (SELECT STRUCT(1 AS a) s, * EXCEPT (day) FROM `d.events_*`)
bigquery SELECT DATE_TRUNC(day, WEEK(MONDAY)), SAFE.PARSE_DATE('%Y', level), NET.HOST(level) FROM d.logs
bigquery SELECT logs.level, ARRAY(SELECT AS STRUCT x FROM UNNEST([1]) x) FROM d.logs WHERE 1 IN UNNEST([1])
"""
INVALID = """
sqlite   SELECT totl FROM orders                                      => Did you mean `total`
sqlite   SELECT "shipped" FROM orders                                 => single quotes
sqlite   SELECT "nope" AS nope FROM orders                            => `nope`
sqlite   SELECT id FROM orders WHERE day = "x"                        => `x`
sqlite   SELECT day FROM orders GROUP BY day HAVING SUM(nope) > 1     => `nope`
sqlite   SELECT c.total FROM orders o, customers c, raw               => `c.total`
sqlite   WITH t AS (SELECT id FROM orders) SELECT total FROM t        => `total`
sqlite   SELECT * FROM order_s                                        => Did you mean orders
sqlite   SELECT * FROM sqlite_master                                  => no table
sqlite   SELECT id FROM orders WHERE id IN secrets                    => no table `secrets`
sqlite   SELECT * FROM pragma_database_list()                         => function
sqlite   SELECT load_extension('x') FROM orders                       => load_extension
sqlite   SELECT 1                                                     => reads no table
sqlite   SELECT id FROM orders; DROP TABLE orders                     => more than one
sqlite   ATTACH 'x.db' AS x                                           => read-only
sqlite   VACUUM INTO 'x.db'                                           => read-only
sqlite   SELECT id FROM orders WHERE id = :id                         => parameter
sqlite   SELECT 'open FROM orders                                     => cannot be read
sqlite   SELECT FROM WHERE                                            => syntax error
duckdb   COPY orders TO 'x.csv'                                       => COPY
duckdb   SELECT * FROM 'x.csv'                                        => no table
duckdb   SELECT * FROM orders, read_csv('x.csv')                      => read_csv
duckdb   SELECT (SELECT content FROM read_text('x')) FROM orders      => read_text
duckdb   SELECT getenv('HOME') FROM orders                            => getenv
duckdb   SELECT * FROM other.orders                                   => no table
postgres WITH d AS (DELETE FROM orders RETURNING *) SELECT * FROM d   => DELETE
postgres WITH u AS (UPDATE orders SET id = 1) SELECT * FROM orders    => UPDATE
postgres SELECT * INTO copy FROM orders                               => INTO
postgres SELECT * FROM orders FOR UPDATE                              => locking
postgres SELECT pg_catalog.pg_read_file('x') FROM orders              => pg_read_file
postgres SELECT * FROM orders, LATERAL pg_ls_dir('.')                 => pg_ls_dir
postgres SELECT nextval('s') FROM orders                              => nextval
postgres WITH pg_shadow AS (SELECT * FROM pg_shadow) SELECT * FROM pg_shadow => no table
mysql    WITH a AS (SELECT id FROM orders) SELECT (WITH b AS (SELECT * FROM a) SELECT 1 FROM b) => outside
mysql    SELECT @@datadir FROM orders                                 => setting of the server
postgres SELECT Name FROM customers                                   => `Name`
bigquery SELECT device.nope FROM `my-p.d.events_*`                    => `device.nope`
bigquery SELECT p.value.nope FROM `my-p.d.events_*`, UNNEST(params) p => `p.value.nope`
bigquery SELECT hash FROM `my-p.d.events_*`                           => backticks
bigquery SELECT * FROM `my-p.d.events_20300101`                       => no table
bigquery SELECT * FROM `other.d.logs`                                 => no table
bigquery SELECT * FROM `my-p.d.Logs`                                  => no table
bigquery SELECT * FROM `my-p.d`.INFORMATION_SCHEMA.TABLES             => no table
bigquery SELECT * FROM EXTERNAL_QUERY('c', 'SELECT 1')                => external_query
bigquery SELECT d.remote(level) FROM `my-p.d.logs`                    => d.remote
"""


def static_problems(sql, dataset):
    return [finding.text for finding in review(sql, Knowledge(dataset), rules=SAFETY)]


@pytest.mark.parametrize(("function", "is_quoted"), [("abs", True), ("secret_of", False)])
def test_an_error_is_not_quoted_if_a_routine_may_have_read_another_table(function, is_quoted):
    class Refusing:
        def check(self, sql):
            raise QueryError("Could not convert string 'walrus' to INT32")

    known = Knowledge(DATASETS["duckdb"], {"orders": Profile(3, 3)})
    [finding] = review(f"SELECT {function}(id) FROM orders", known, Refusing(), SAFETY)
    assert ("walrus" in finding.text) == is_quoted


def cases(text):
    return [line.split(None, 1) for line in text.strip().splitlines()]


@pytest.mark.parametrize(("dialect", "sql"), cases(VALID))
def test_valid_sql_raises_no_alarm(dialect, sql):
    assert static_problems(sql, DATASETS[dialect]) == []


@pytest.mark.parametrize(("dialect", "case"), cases(INVALID))
def test_bad_sql_is_refused_with_its_cause(dialect, case, caplog):
    sql, cause = case.split(" => ")
    assert cause in " ".join(static_problems(sql, DATASETS[dialect]))
    assert not caplog.records


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("", "empty"),
        ("SELECT " + "id, " * 10_000 + "id FROM orders", "longer than"),
        ("SELECT " + "(" * 500 + "id" + ")" * 500 + " FROM orders", "too deeply"),
        ("SELECT " + "CASE WHEN id THEN " * 800 + "1" + " END" * 800, "too deeply"),
    ],
    ids=["empty", "long", "brackets", "operators"],
)
def test_limits(sql, cause):
    assert cause in static_problems(sql, DATASETS["duckdb"])[0]


def test_mangled_sql_never_raises():
    rng = random.Random(1)
    queries = [(dialect, case.split(" => ")[0].split()) for dialect, case in cases(VALID) + cases(INVALID)]
    refused = 0
    for _ in range(1500):
        dialect, words = rng.choice(queries)
        other, cut = rng.choice(queries)[1], rng.randrange(len(words) + 1)
        start = rng.randrange(len(other))
        mangled = words[:cut] + other[start : start + rng.randrange(4)] + words[cut + rng.randrange(3) :]
        refused += bool(static_problems(" ".join(mangled), DATASETS[dialect]))
    assert refused > 1000


def test_lint_hears_only_of_unknown_names():
    dataset = DATASETS["sqlite"]
    assert unknown_names("SELECT name FROM sqlite_master", dataset) == []
    assert len(unknown_names("SELECT nope, nope FROM orders", dataset)) == 1
    assert unknown_names("SUM(nope) ...", dataset) == unknown_names("DROP TABLE x", dataset) == []


def test_tables_in_leaves_out_ctes():
    sql = "WITH customers AS (SELECT * FROM ORDERS) SELECT * FROM customers"
    assert tables_in(sql, DATASETS["sqlite"]) == {"orders"}
    assert tables_in("SELECT 1 FROM `my-p.d.events_20210101`", DATASETS["bigquery"]) == {"events_"}


def test_a_bare_expression_is_wrapped_with_the_needed_filter():
    dataset = DATASETS["bigquery"]
    query = as_query(
        "COUNT(logs.level) -- rows", LOGS, dataset, Profile(example_filter="day >= '2020-01-01'")
    )
    assert query.endswith("\nWHERE day >= '2020-01-01'")
    assert static_problems(query, dataset) == []
    assert "_TABLE_SUFFIX BETWEEN '20210101' AND '20210102'" in as_query("COUNT(*)", EVENTS, dataset, None)
    assert as_query("-- all\nSELECT 1 FROM x;", LOGS, dataset, None) == "-- all\nSELECT 1 FROM x"

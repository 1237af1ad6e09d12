"""The stand-in itself: a judge that accepted everything would prove nothing."""

from datetime import date, datetime, time
from decimal import Decimal

import pytest

from reference_agent.engines import QueryError
from tests.support.strict_bigquery.tables import GIB, field, table, view

DAYS = [f"2024010{day}" for day in range(1, 9)]
BOX = field("box", "RECORD", field("a", "INTEGER"), field("b", "INTEGER"), mode="REPEATED")
GUARDED = field("secret", "STRING", dataPolicies=[{"name": "projects/p/locations/us/dataPolicies/x"}])
SAMPLE = "TABLESAMPLE SYSTEM (10 PERCENT)"


@pytest.fixture
def source(strict_bigquery, opened):
    by_day = {"timePartitioning": {"type": "DAY", "field": "day"}, "requirePartitionFilter": True}
    strict_bigquery.add("p.far", table("t", "n INTEGER"), location="EU")
    strict_bigquery.add(
        "p.d",
        table("t", [field("m", "INTEGER"), field("n", "INTEGER"), BOX], size=400 * GIB),
        table("log", "day DATE, n INTEGER", size=16 * GIB, partitions=DAYS, **by_day),
        table("rows", "n INTEGER", has_row_policy=True),
        table("columns", [field("n", "INTEGER"), GUARDED, field("r", "RECORD", field("n", "DATE"), GUARDED)]),
        *(table(f"e_{day}", "n INTEGER", size=GIB) for day in DAYS),
        view("v", "n INTEGER", "SELECT n FROM `p.d.t`"),
        view("v_log", "at DATE", "SELECT day AS `at` FROM p.d.log"),
    )
    return opened("bq", "p.d")


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT n::text FROM p.d.t", "Syntax error"),
        ("SELECT box FROM p.d.t ORDER BY box", "ORDER BY does not support"),
        ("SELECT PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY n) FROM p.d.t", "Syntax error"),
        ("SELECT d.missing(n) FROM p.d.t", "Not found: Routine"),
        ("SELECT n FROM t", "must be qualified"),
        (f"SELECT n FROM p.d.t {SAMPLE} UNION ALL SELECT n FROM p.d.v", "more than once"),
        (f"WITH s AS (SELECT n FROM p.d.t {SAMPLE}) SELECT 1 FROM s, s AS again", "more than once"),
        (f"SELECT n FROM p.d.v {SAMPLE}", "a view"),
        (f"SELECT 1 IN (SELECT n FROM p.d.t {SAMPLE})", "within IN"),
        (f"SELECT n FROM p.d.`rows` {SAMPLE}", "row-level"),
        ("SELECT n FROM p.d.log WHERE day = '2024-01-01' OR n = 1", "partition elimination"),
        ("SELECT 1 FROM p.d.log WHERE day = (SELECT DATE '2024-01-01')", "partition elimination"),
        ("SELECT * FROM p.d.v_log", "partition elimination"),
        ("SELECT n FROM (SELECT * FROM p.d.columns)", "columns.secret"),
        ("SELECT r FROM p.d.columns", "columns.r.secret"),
        ("SELECT n FROM `p.d.v*`", "through prefix"),
        ("SELECT 1 FROM p.d.t JOIN p.far.t AS far USING (n)", "not found in location"),
    ],
)
def test_it_refuses_what_bigquery_refuses(source, sql, reason):
    with pytest.raises(QueryError, match=reason):
        source.check(sql)


@pytest.mark.parametrize(
    ("sql", "gib"),
    [
        ("SELECT * FROM p.d.t LIMIT 1", 400),
        ("SELECT n FROM (SELECT * FROM p.d.t) UNION ALL SELECT v.n FROM p.d.v", 100),
        ("SELECT e.a FROM p.d.t, UNNEST(box) AS e WHERE m > 0", 200),
        (f"SELECT n FROM p.d.t {SAMPLE}", 10),
        ("SELECT * FROM p.d.v_log WHERE `at` > '2024-01-05'", 4),
        ("SELECT n FROM `p.d.e_*` WHERE _TABLE_SUFFIX BETWEEN '20240102' AND '20240104'", 3),
    ],
)
def test_it_bills_the_fields_and_parts_that_are_read(source, sql, gib):
    assert source.estimate(sql) == gib * GIB


def test_values_reach_the_client_with_their_types(source):
    sql = (
        "SELECT NUMERIC '-1.5', DATE '2020-01-02', DATETIME '2020-01-02 03:04:05', TIME '03:04:05', [1], NULL"
    )
    assert source.query(sql) == [
        (Decimal("-1.5"), date(2020, 1, 2), datetime(2020, 1, 2, 3, 4, 5), time(3, 4, 5), [1], None)
    ]


def test_the_emulator_is_held_to_the_same_rules(bigquery, judged_emulator, opened):
    dataset = bigquery.new_dataset("CREATE TABLE `{d}.t` AS SELECT 1 AS n")
    sql = f"SELECT 1 FROM `{dataset}.t` AS a {SAMPLE}, `{dataset}.t` AS b"
    bigquery.client.query_and_wait(sql)
    with pytest.raises(QueryError, match="more than once"):
        opened("bq", dataset).query(sql)
    assert judged_emulator.objections.pop()

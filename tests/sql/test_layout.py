"""Edits keep a statement's layout and comments."""

import random
from pathlib import Path

import pytest
import sqlglot
from sqlglot import exp

from reference_agent.engines.duckdb.dialect import DIALECT
from reference_agent.sql.layout import Layout

FILTERED = {
    "SELECT 1 FROM t": "SELECT 1 FROM t WHERE NOT gone",
    "select 1\n  from t -- all\n  order by 1": "select 1\n  from t -- all\n  where NOT gone\n  order by 1",
    "FROM t WHERE a OR b IS NULL LIMIT 1": "FROM t WHERE (a OR b IS NULL) AND NOT gone LIMIT 1",
    "SELECT 1 FROM t\nWHERE a /* x */ IN (1)": "SELECT 1 FROM t\nWHERE a /* x */ IN (1)\n  AND NOT gone",
    "SELECT (SELECT 1 FROM t) FROM u": "SELECT (SELECT 1 FROM t WHERE NOT gone) FROM u",
    "SELECT 1 FROM t UNION SELECT 2": "SELECT 1 FROM t WHERE NOT gone UNION SELECT 2",
    'SELECT 1 FROM t "T 1", u': 'SELECT 1 FROM t "T 1", u WHERE NOT "T 1".gone',
    "SELECT 1 FROM u LEFT JOIN s.t ON a = b": "SELECT 1 FROM u LEFT JOIN s.t ON a = b AND NOT t.gone",
    "SELECT 1 FROM u FULL JOIN t USING (a)": (
        "SELECT 1 FROM u FULL JOIN (SELECT * FROM t WHERE NOT gone) AS t USING (a)"
    ),
    "SELECT 1 FROM t a, t b": "SELECT 1 FROM t a, t b WHERE NOT a.gone AND NOT b.gone",
}


@pytest.mark.parametrize("sql", FILTERED)
def test_a_filter_goes_where_it_leaves_out_only_that_tables_rows(sql):
    layout, tree = Layout(sql, DIALECT), sqlglot.parse_one(sql, "duckdb")
    tables = [table for table in tree.find_all(exp.Table) if table.name == "t"]
    assert (
        layout.applied(e for table in tables for e in layout.add_filter(table, "NOT gone")) == FILTERED[sql]
    )


def test_any_expression_is_found_in_its_text():
    lines = Path(__file__).with_name("cases.txt").read_text().partition("[unreadable-sql]")[0].splitlines()
    chance = random.Random(3)
    for sql in chance.sample([line for line in lines if line.startswith(("SELECT", "WITH"))], 40):
        sql = sql.replace(", ", chance.choice([",", ", /* ) */ ", ", -- ,\n"]))
        layout, tree = Layout(sql, DIALECT), sqlglot.parse_one(sql, "duckdb")
        for node in tree.find_all(exp.EQ, exp.Sum, exp.Case, exp.And, exp.Div, exp.Between):
            marked = sqlglot.parse_one(layout.applied(layout.around(node, "mark(", ")")), "duckdb")
            assert next(f for f in marked.find_all(exp.Anonymous) if f.name == "mark").expressions == [
                node
            ], sql

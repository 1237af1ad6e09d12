"""The joins in a view's or a model's SQL."""

import random

import pytest

from reference_agent.catalog import Catalog, Column, Dataset, Kind, Table
from reference_agent.engines.duckdb.dialect import DuckDB
from reference_agent.evidence.lineage.tracing import TableSql, Tracer

COLUMNS = tuple(Column((name,), "INT", Kind.INTEGER) for name in ("id", "x", "y"))
CATALOG = Catalog(DuckDB(), (Dataset("main", "", tuple(Table(n, n, "", COLUMNS) for n in "abc")),))


def joins(sql):
    found = Tracer(CATALOG).trace(TableSql("v", "dbt", sql)).joins
    return "; ".join(" ".join(f"{one}={other}" for one, other in pairs) for pairs in found)


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("a JOIN b ON b.id = a.x", "a.x=b.id"),
        ("a, b WHERE a.x = b.id AND a.y = 1", "a.x=b.id"),
        ("a LEFT JOIN b ON a.x = b.x AND (a.y = b.y) AND a.id < b.id", "a.x=b.x a.y=b.y"),
        ("a JOIN b USING (x) JOIN c USING (id)", "a.id=c.id; a.x=b.x"),
        ("a JOIN b ON LOWER(CAST(a.x AS TEXT)) = TRIM(b.id)", "a.x=b.id"),
        ("a JOIN b p ON a.x = p.id JOIN b q ON a.y = q.id", "a.x=b.id; a.y=b.id"),
        ("a JOIN a p ON a.x = p.id AND a.y = p.y", "a.id=a.x a.y=a.y"),
        ("a JOIN (SELECT x AS id, SUM(y) FROM b GROUP BY 1) s USING (id)", "a.id=b.x"),
        ("a WHERE EXISTS (SELECT 1 FROM b WHERE b.x = a.id)", "a.id=b.x"),
        ("a JOIN a p ON a.x = p.x", ""),
        ("a WHERE x = y", ""),
        ("a JOIN b ON a.x = b.id OR a.y = b.id", ""),
        ("a JOIN b ON a.x + 1 = b.id", ""),
        ("a JOIN (SELECT id FROM b UNION SELECT id FROM c) u ON a.x = u.id", ""),
    ],
)
def test_joins(rest, expected):
    assert joins(f"SELECT 1 FROM {rest}") == expected


def test_renames_and_nesting_do_not_change_a_join():
    rng = random.Random(5)
    for _ in range(60):
        ctes, ends = [], []
        for table, column in rng.sample([("a", "x"), ("b", "id")], 2):
            for _ in range(rng.randrange(4)):
                new = f"n{len(ctes)}{rng.randrange(10**6)}"
                query = f"SELECT {rng.choice(['', '*, '])}{column} AS {new} FROM {table} t"
                ctes.append(f"c{new} AS ({query})")
                table, column = rng.choice([f"c{new}", f"({query})"]), new
            ends.append((table, column))
        (one, ours), (other, theirs) = ends
        start = f"WITH {', '.join(ctes)} " if ctes else ""
        assert joins(f"{start}SELECT 1 FROM {one} l JOIN {other} r ON l.{ours} = r.{theirs}") == "a.x=b.id"

"""Queries of any length, right or wrong, and the bundle that they are for."""

import sqlite3
from contextlib import closing

import reference_agent
from reference_agent.catalog.traps import Trap, TrapKind
from tests.support.query_pairs import state_traps

_SCHEMA = """
CREATE TABLE orders (id INTEGER PRIMARY KEY, status TEXT, total REAL, removed_at TIMESTAMP);
CREATE TABLE lines (id INTEGER PRIMARY KEY, order_id INTEGER REFERENCES orders, quantity INTEGER);
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)
INSERT INTO orders SELECT i, iif(i % 2, 'paid', 'open'), i * 1.5, iif(i % 9, NULL, '2024-05-01') FROM n;
INSERT INTO lines SELECT NULL, a.id, b.id FROM orders a, orders b WHERE b.id < 4;
"""
# Each has its start, the piece that repeats, and its end. `{live}` is the filter that a wrong query lacks.
SHAPES = {
    "a select list": ("SELECT id", ", total * {n} + id AS column_{n}", " FROM orders {live}"),
    "aggregates": (
        "SELECT status",
        ", SUM(CASE WHEN total > {n} THEN quantity END) AS sum_{n}",
        " FROM orders o JOIN lines l ON l.order_id = o.id {live} GROUP BY 1",
    ),
    "a chain of CTEs": (
        "WITH step_0 AS (SELECT id, status, total FROM orders {live})",
        ",\nstep_{n} AS (SELECT id, status, total FROM step_{before} WHERE total > {n})",
        "\nSELECT SUM(total) FROM step_{n}",
    ),
    "UNION arms": ("SELECT 0, 0", "\nUNION ALL SELECT {n}, SUM(total) FROM orders {live}", ""),
    "CTEs that each join": (
        "WITH step_0 AS (SELECT id, total FROM orders {live})",
        ",\nstep_{n} AS (SELECT s.id, s.total FROM step_{before} s"
        " LEFT JOIN (SELECT order_id, SUM(quantity) AS n FROM lines GROUP BY 1) l ON l.order_id = s.id)",
        "\nSELECT SUM(total) FROM step_{n}",
    ),
    "a select list over another": (
        "SELECT {names} FROM (SELECT id",
        ", total * {n} AS column_{n}",
        " FROM orders {live})",
    ),
    "UNION arms that join": (
        "SELECT 0, 0",
        "\nUNION ALL SELECT {n}, o.total FROM lines l JOIN orders o ON o.id = l.order_id {live}",
        "",
    ),
    "conditions": (
        "SELECT SUM(total) FROM (SELECT * FROM orders {live}) WHERE id > 0",
        " AND total <> {n}",
        "",
    ),
    "a CASE": ("SELECT SUM(CASE", " WHEN id = {n} THEN total", " END) FROM orders {live}"),
    "an IN list": ("SELECT SUM(total) FROM (SELECT * FROM orders {live}) WHERE id IN (0", ", {n}", ")"),
    "statements": ("", "SELECT {n}, SUM(total) FROM orders {live};\n", ""),
}


def shop_bundle(folder):
    with closing(sqlite3.connect(folder / "long.sqlite")) as connection:
        connection.executescript(_SCHEMA)
    reference_agent.enrich("sqlite", folder / "long.sqlite", folder / "long", model="none")
    trap = Trap(TrapKind.SOFT_DELETE, ("removed_at",), "removed_at IS NULL")
    state_traps(folder / "long", {"orders": [trap], "lines": []})
    return folder / "long"


def long_query(shape, characters, is_wrong):
    start, piece, end = SHAPES[shape]
    live = "" if is_wrong else "WHERE removed_at IS NULL"
    pieces, length = [start], 0
    while length < characters:
        pieces.append(piece.format(n=len(pieces), before=len(pieces) - 1, live=live))
        length += len(pieces[-1]) + 13 * ("{names}" in start)
    pieces[0] = start.format(live=live, names=", ".join(f"column_{n}" for n in range(1, len(pieces))))
    return "".join([*pieces, end.format(n=len(pieces) - 1, live=live)])

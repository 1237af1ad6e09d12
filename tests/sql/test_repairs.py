"""A repair gives the answer that a query written with care would."""

import sqlite3
from contextlib import closing

import pytest

JOINED = "FROM orders o JOIN lines l ON l.order_id = o.id"
HAS = "EXISTS (SELECT 1 FROM lines l WHERE l.order_id = o.id AND quantity > 3)"
LIVE = "removed_at IS NULL"
RIGHT = {
    f"SELECT SUM(o.freight) {JOINED}": "SELECT SUM(freight) FROM orders",
    f"SELECT SUM(DISTINCT o.freight) {JOINED}": "SELECT SUM(freight) FROM orders",
    f"SELECT COUNT(*) AS orders, AVG(total) {JOINED} WHERE quantity > 3": (
        f"SELECT COUNT(*), AVG(total) FROM orders o WHERE {HAS}"
    ),
    f"SELECT SUM(quantity + freight) {JOINED}": (
        "SELECT (SELECT SUM(quantity) FROM lines) + (SELECT SUM(freight) FROM orders)"
    ),
    f"SELECT quantity % 2, SUM(total) {JOINED} GROUP BY 1": (
        f"SELECT q, SUM(total) FROM (SELECT DISTINCT quantity % 2 AS q, o.id, total {JOINED}) GROUP BY 1"
    ),
    "SELECT SUM(total) FROM orders o LEFT JOIN returns ON order_id = o.id": "SELECT SUM(total) FROM orders",
    f"SELECT SUM(order_total) FROM attempts WHERE {LIVE}": (
        f"SELECT SUM(order_total) FROM (SELECT DISTINCT order_id, order_total FROM attempts WHERE {LIVE})"
    ),
    "SELECT COUNT(*) FROM returns r JOIN lines l ON l.order_id = r.order_id": (
        "SELECT COUNT(*) FROM returns JOIN lines USING (order_id, position)"
    ),
    "SELECT MAX(city) FROM addresses d JOIN accounts a ON d.id = a.score WHERE NOT is_test": (
        "SELECT MAX(city) FROM addresses d JOIN accounts a ON d.account_id = a.id WHERE NOT is_test"
    ),
    "SELECT COUNT(*) FROM orders_old": "SELECT COUNT(*) FROM orders",
    "SELECT COUNT(*) FROM products WHERE price > 9 OR id < 6": (
        f"SELECT COUNT(*) FROM products WHERE (price > 9 OR id < 6) AND {LIVE}"
    ),
    "SELECT COUNT(*), SUM(price) FROM lines LEFT JOIN products p ON p.id = product_id": (
        f"SELECT COUNT(*), SUM(price) FILTER (WHERE {LIVE}) FROM lines JOIN products p ON p.id = product_id"
    ),
}


@pytest.mark.parametrize("sql", RIGHT)
def test_a_repair_gives_the_right_answer(library, shop, sql):
    repaired = sql
    while findings := library.findings(repaired):
        repairs = [finding.repair for finding in findings if finding.repair]
        assert repairs, findings
        repaired = repairs[0]
    with closing(sqlite3.connect(shop.parent / "shop.sqlite")) as database:
        assert repaired != sql
        assert database.execute(repaired).fetchall() == database.execute(RIGHT[sql]).fetchall(), repaired


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT SUM(total) {JOINED} JOIN products p ON p.id = l.product_id WHERE category <> 'A' AND {LIVE}",
        "SELECT COUNT(*) FROM products WHERE removed_at IS NOT NULL",
        "SELECT COUNT(*) FROM tiers WHERE since <= '2024-07-01'",
    ],
)
def test_what_takes_a_decision_or_a_rewriting_has_no_repair(library, sql):
    assert [finding.repair for finding in library.findings(sql)] == [None]

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from reference_agent.catalog.traps import Trap, TrapKind
from tests.support.definitions import define
from tests.support.query_pairs import scripted_bundle

SOLD = "status <> 'void'"
DEFINITIONS = {
    "revenue": {"table": "orders", "measure": "SUM(total - tax)", "filter": SOLD, "time": "placed_on"},
    "order-count": {"table": "orders", "measure": "COUNT(*)", "time": "placed_on"},
    "average_order": {"formula": "revenue / order_count"},
    "web_share": {"formula": "FILTERED(order_count, channel = 'web') / order_count"},
    "void_rate": {"table": "orders", "measure": "AVG(CASE WHEN status = 'void' THEN 1.0 ELSE 0 END)"},
    "big_account": {"table": "accounts", "filter": "seats >= 5"},
    "big_revenue": {"formula": "revenue", "filter": "big_account"},
    "pieces": {"table": "lines", "measure": "SUM(quantity)", "filter": "orders.channel = 'web'"},
    "removed_pieces": {"table": "lines", "measure": "SUM(quantity)", "filter": "removed_at IS NOT NULL"},
    "removed_share": {"table": "orders", "measure": "COUNT(removed_at) / COUNT(*)"},
    "quantity": {"table": "lines", "measure": "SUM(quantity)"},
    "paid": {"table": "payments", "measure": "SUM(amount)"},
    "habit": {"table": "orders", "measure": "SUM(tax)", "origin": "history"},
    "idea": {"table": "orders", "measure": "SUM(tax)", "origin": "model", "unreviewed": True},
}
LIVE_ORDERS = "order_id IN (SELECT id FROM orders WHERE removed_at IS NULL)"
TRAPS = {
    "orders": [Trap(TrapKind.SOFT_DELETE, ("removed_at",), "removed_at IS NULL")],
    "lines": [Trap(TrapKind.INHERITED_FILTER, ("order_id",), LIVE_ORDERS, of="orders")],
    "payments": [
        Trap(TrapKind.MIXED_UNITS, ("amount", "currency"), amounts=("amount",), values=("EUR", "JPY"))
    ],
    **{table: [] for table in ("accounts", "towns", "prices")},
}


@pytest.fixture(scope="package")
def measured(tmp_path_factory):
    bundle = scripted_bundle(Path(__file__).with_name("shop.sql"), tmp_path_factory.mktemp("metrics"), TRAPS)
    for name, keys in DEFINITIONS.items():
        define(bundle, name, **keys)
    return bundle


@pytest.fixture
def bundle(measured, tmp_path):
    return shutil.copytree(measured, tmp_path / "bundle")


@pytest.fixture
def rows(measured):
    with closing(sqlite3.connect(measured.parent / "shop.sqlite")) as connection:
        yield lambda sql: connection.execute(sql).fetchall()

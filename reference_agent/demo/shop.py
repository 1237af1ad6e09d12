"""Builds the shop's warehouse: a year of orders, the same on every run."""

import json
import random
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from importlib.resources import files
from itertools import product
from math import fsum
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import yaml

T = TypeVar("T")
Row = tuple[Any, ...]

FIRST_DAY, LAST_DAY = date(2024, 1, 1), date(2024, 12, 31)
GIVEN_NAMES = "Ada Bram Cleo Dario Elif Finn Greta Hugo Ines Jonas Kaia Luca Mina Noor Otto Pia Ravi Sanne"
FAMILY_NAMES = (
    "Alder Birch Cedar Elm Fir Hazel Juniper Larch Linden Maple Olive Poplar Rowan Spruce Willow Yew"
)
COUNTRIES = {"NL": 30, "DE": 28, "BE": 14, "FR": 14, "AT": 8, "IE": 6}
ORDERS_A_DAY = (3, 3, 2, 2, 2, 1, 1, 2, 2, 3, 4, 5)  # by month: tea sells in the cold
ERASED_CUSTOMERS = (1017, 1088, 1153)  # their orders stay behind as orphans
SCHEMAS = ("main", "raw", "marts")


def build_shop(folder: Path) -> Path:
    """Write `shop.duckdb` in the folder, in place of any earlier one."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "shop.duckdb"
    path.unlink(missing_ok=True)
    with duckdb.connect(path) as database:
        for script in ("shop.sql", "comments.sql"):
            database.execute(_shipped(script))
        products = database.sql(
            "SELECT product_id, list_price::DOUBLE, discontinued_on FROM products ORDER BY 1"
        ).fetchall()
        carriers = database.sql("SELECT carrier_code, promised_days FROM carriers").fetchall()
        shop = _Shop(products, dict(carriers))
        shop.trade()
        for table, rows in shop.rows.items():
            # One statement a table, since DuckDB is slow to take rows or parameters one by one.
            cells = ", ".join(f"row ->> {at}" for at in range(len(rows[0])))
            database.execute(
                f"INSERT INTO {table} SELECT {cells} FROM unnest(?::JSON::JSON[]) AS given(row)",
                [json.dumps(rows, default=str)],
            )
        database.execute(_shipped("feeds.sql"))
        database.execute("CREATE SCHEMA marts")
        for node in _manifest()["nodes"].values():
            if node["resource_type"] == "model":
                database.execute(f"CREATE TABLE marts.{node['name']} AS {node['compiled_code']}")
    return path


def write_manifest(folder: Path) -> Path:
    """Write the `manifest.json` of the shop's dbt project in the folder."""
    path = folder / "manifest.json"
    path.write_text(json.dumps(_manifest(), indent=1), encoding="utf-8")
    return path


def write_query_log(folder: Path) -> Path:
    """Write what the shop's accounts have queried, as `queries.jsonl` in the folder."""
    rows = (
        {"query": entry["query"], "user": user, "count": count}
        for entry in yaml.safe_load(_shipped("queries.yml"))
        for user, count in entry["runs"].items()
    )
    path = folder / "queries.jsonl"
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
    return path


def write_questions(folder: Path) -> None:
    """Write `questions.yaml`, for `eval`, in the folder."""
    (folder / "questions.yaml").write_text(_shipped("questions.yaml"), encoding="utf-8")


def _manifest() -> Any:
    return yaml.safe_load(_shipped("manifest.yml"))


def _shipped(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


class _Shop:
    def __init__(self, products: list[Row], promised_days: dict[str, int]) -> None:
        self._products, self._promised_days = products, promised_days
        tables = ("customers", "orders", "order_items", "shipments", "refunds")  # parents first
        self.rows: dict[str, list[Row]] = {table: [] for table in tables}
        # Python promises the same sequence across versions for random() alone.
        self._chance = random.Random(2024).random

    def trade(self) -> None:
        self._sign_up_customers()
        order_id = 50_000
        for offset in range((LAST_DAY - FIRST_DAY).days + 1):
            day = FIRST_DAY + timedelta(offset)
            count = ORDERS_A_DAY[day.month - 1] + self._between(-1, 2)
            for second in sorted(self._between(7 * 3600, 23 * 3600) for _ in range(count)):
                order_id += 1
                self._order(order_id, datetime.combine(day, time()) + timedelta(seconds=second))
        self.rows["customers"] = [row for row in self.rows["customers"] if row[0] not in ERASED_CUSTOMERS]

    def _sign_up_customers(self) -> None:
        names = sorted(product(GIVEN_NAMES.split(), FAMILY_NAMES.split()), key=lambda _: self._chance())
        for number, (given, family) in enumerate(names):
            email = f"{given}.{family}@example.com".lower()
            segment = self._pick({"consumer": 85, "cafe": 10, "office": 5})
            day = date(2022, 9, 1) + timedelta(number * 11 // 4 + self._between(0, 2))
            country = self._pick(COUNTRIES)
            name, is_test = f"{given} {family}", number % 24 == 5
            self._add("customers", 1001 + number, name, email, country, segment, day, None, is_test)

    def _order(self, order_id: int, moment: datetime) -> None:
        day = moment.date()
        accounts = self.rows["customers"]
        customer_id, segment = self._any(
            [(id_, kind) for id_, *_, kind, since, _, _ in accounts if since <= day]
        )
        totals = self._fill_order(order_id, day, trade=segment != "consumer")
        status = "cancelled" if self._chance() < 0.04 else self._ship(order_id, day, totals)
        channel = self._pick({"web": 60, "app": 32, "phone": 8})
        fee = 0 if fsum(totals) >= 50 else 4.95
        deleted_at = moment + timedelta(minutes=20 + order_id % 300) if order_id % 17 == 0 else None
        self._add("orders", order_id, customer_id, moment, status, channel, fee, deleted_at)

    def _fill_order(self, order_id: int, day: date, trade: bool) -> list[float]:
        """Add the order's lines and return what each cost."""
        on_sale = [(id_, price) for id_, price, last_day in self._products if not last_day or last_day >= day]
        basket = dict(self._any(on_sale) for _ in range(self._pick({1: 35, 2: 33, 3: 20, 4: 9, 5: 3})))
        discount = 0.15 if trade else self._pick({0.0: 80, 0.1: 15, 0.2: 5})
        totals = []
        for line, (product_id, list_price) in enumerate(basket.items(), 1):
            quantity = self._between(2, 12) if trade else self._pick({1: 75, 2: 20, 3: 5})
            price = list_price if day.month >= 7 else round(list_price * 0.95, 1)
            self._add("order_items", order_id, line, product_id, quantity, price, discount)
            totals.append(round(quantity * price * (1 - discount), 2))
        return totals

    def _ship(self, order_id: int, day: date, totals: list[float]) -> str:
        """Take the order as far as it gets by the last day, and return its status."""
        shipped = day + timedelta(self._between(0, 3))
        if shipped > LAST_DAY:
            return "placed"
        carrier = self._pick({"PLVR": 50, "HRON": 35, "SWFT": 11, "ALBA": 4})
        promised = self._promised_days[carrier]
        delivered = shipped + timedelta(max(1, promised + self._pick({-1: 35, 0: 53, 1: 8, 4: 4})))
        self._add_numbered(
            "shipments", order_id, carrier, shipped, delivered if delivered <= LAST_DAY else None
        )
        for line, total in enumerate(totals, 1):
            refunded = delivered + timedelta(self._between(1, 14))
            if self._chance() < 0.04 and refunded <= LAST_DAY:
                reason = self._pick({"DMG": 35, "CHG": 35, "WRG": 18, "QLT": 12})
                self._add_numbered("refunds", order_id, line, reason, total, refunded)
        return "delivered" if delivered <= LAST_DAY else "shipped"

    def _add(self, table: str, *values: object) -> None:
        self.rows[table].append(values)

    def _add_numbered(self, table: str, *values: object) -> None:
        self._add(table, len(self.rows[table]) + 1, *values)

    def _any(self, options: list[T]) -> T:
        return options[self._between(0, len(options) - 1)]

    def _between(self, low: int, high: int) -> int:
        return low + int(self._chance() * (high - low + 1))

    def _pick(self, weights: Mapping[T, int]) -> T:
        return self._any([value for value, weight in weights.items() for _ in range(weight)])

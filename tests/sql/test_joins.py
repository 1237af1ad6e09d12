"""`check` on joins that need more than equal columns, and on what a person decided."""

import pytest

import reference_agent
from tests.support.strict_bigquery.tables import table

TABLES = """
CREATE TABLE stores (code TEXT PRIMARY KEY, region TEXT);
CREATE TABLE prices (product INTEGER, price REAL, since DATE, until DATE);
CREATE TABLE sales (id INTEGER PRIMARY KEY, store TEXT, product INTEGER, sold_on DATE);
INSERT INTO stores SELECT printf('%05d', id), tier FROM customers;
INSERT INTO prices SELECT id % 5, id,
    iif(id > 5, '2024-06-01', '2024-01-01'), iif(id > 5, '2025-01-01', '2024-06-01')
    FROM customers WHERE id <= 10;
INSERT INTO sales SELECT id, customer_id, id % 5, date('2024-01-01', (id * 8) || ' days') FROM orders;
"""
PADDED = "CAST(sales.store AS INTEGER) = CAST(stores.code AS INTEGER)"
RANGED = "sales.product = prices.product AND sales.sold_on >= prices.since AND sales.sold_on < prices.until"


def rules(team, sql):
    return {finding.rule for finding in reference_agent.check(team.bundle, sql)}


@pytest.mark.parametrize(
    ("parent", "whole", "bare"),
    [("stores", PADDED, "sales.store = stores.code"), ("prices", RANGED, "sales.product = prices.product")],
)
def test_a_join_needs_its_cast_or_range(team, parent, whole, bare):
    team.sql(TABLES)
    team.enrich("--model", "none")
    assert team.cli("join", "add", whole, "--bundle", team.bundle).status == 0
    team.enrich("--model", "none")
    assert rules(team, f"SELECT COUNT(*) FROM sales JOIN {parent} ON {whole}") == set()
    assert "join-condition" in rules(team, f"SELECT COUNT(*) FROM sales JOIN {parent} ON {bare}")
    assert whole.split()[-1] in reference_agent.context(team.bundle, f"sales and {parent}").text


def test_a_join_that_a_person_rejected_is_a_finding_from_then_on(team):
    sql = "SELECT COUNT(*) FROM customers c JOIN orders o ON c.id = o.customer_id"
    team.enrich("--model", "none")
    assert rules(team, sql) == set()
    assert (
        team.cli("join", "reject", "orders.customer_id = customers.id", "--bundle", team.bundle).status == 0
    )
    assert rules(team, sql) == {"rejected-join"}
    assert "customer_id =" not in reference_agent.context(team.bundle, "orders of customers").text


def test_a_required_partition_filter_is_asked_for_through_a_cte(cli, strict_bigquery, tmp_path):
    partitioned = {"timePartitioning": {"type": "DAY", "field": "day"}, "requirePartitionFilter": True}
    hits = table("hits", "id INTEGER, day DATE", rows=[(1, "2024-01-01"), (2, "2024-01-02")], **partitioned)
    dataset = strict_bigquery.add("p.d", hits)
    assert (
        cli("enrich", "--source", "bq", "--dataset", dataset, "--out", tmp_path, "--model", "none").status
        == 0
    )
    sql = "WITH h AS (SELECT id, day AS d FROM `p.d.hits`) SELECT COUNT(*) FROM h"
    assert [finding.rule for finding in reference_agent.check(tmp_path, sql)] == ["partition-filter"]
    assert reference_agent.check(tmp_path, f"{sql} WHERE d >= '2024-01-01'") == []

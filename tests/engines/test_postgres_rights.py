"""What a plain reader sees of a database with row policies and column grants is not the whole truth."""

import re
import uuid

import pytest

from reference_agent.okf.bundle import Bundle

psycopg = pytest.importorskip("psycopg")

SHOP = """
CREATE TABLE customers (id int PRIMARY KEY, region text, kind text);
CREATE TABLE orders (id int PRIMARY KEY, customer_id int REFERENCES customers, margin int, size text);
CREATE TABLE audits (id int);
INSERT INTO customers SELECT n, (ARRAY['EU', 'US', 'JP'])[n % 3 + 1], n % 2 FROM generate_series(1, 30) n;
INSERT INTO orders SELECT n, n % 30 + 1, 777, (ARRAY['S', 'XL'])[n % 2 + 1] FROM generate_series(1, 60) n;
INSERT INTO audits VALUES (1);
CREATE VIEW by_owner AS SELECT region FROM customers;
CREATE VIEW by_reader WITH (security_invoker) AS SELECT region FROM customers;
CREATE VIEW stacked AS SELECT region FROM by_reader;
ALTER TABLE customers ENABLE ROW LEVEL SECURITY;
ALTER TABLE audits ENABLE ROW LEVEL SECURITY;
CREATE POLICY europe ON customers USING (region = 'EU');
CREATE ROLE {role} LOGIN PASSWORD 'reads';
GRANT SELECT ON customers, audits, by_owner, by_reader, stacked TO {role};
GRANT SELECT (id, customer_id, size) ON orders TO {role};
"""
TEMPORAL = """
CREATE TABLE prices (product int4range, valid daterange, PRIMARY KEY (product, valid WITHOUT OVERLAPS));
CREATE TABLE offers (product int4range, valid daterange);
ALTER TABLE offers ADD FOREIGN KEY (product, PERIOD valid) REFERENCES prices;
INSERT INTO prices VALUES ('[1,2)', '[2020-01-01,2021-01-01)');
INSERT INTO offers VALUES ('[1,2)', '[2020-03-01,2020-04-01)');
"""


@pytest.fixture
def documents(cli, tmp_path):
    def enrich(url):
        ran = cli("enrich", "--source", "postgres", "--dataset", url, "--out", tmp_path, "--model", "none")
        assert ran.status == 0, ran
        return {name: concept.body for name, concept in Bundle(tmp_path).scan().concepts.items()}

    return enrich


def test_row_policies_and_column_grants(postgres_url, documents):
    role = f"reader_{uuid.uuid4().hex[:8]}"
    with psycopg.connect(postgres_url) as connection:
        connection.execute(SHOP.format(role=role))
    found = documents(f"postgresql://{role}:reads@{postgres_url.partition('@')[2]}")

    for name in ("customers", "by_reader", "stacked"):
        body = found[f"tables/{name}"]
        assert "on the rows that this account sees (10 rows) only" in body
        assert "constant" not in body and "**Rows:**" not in body
    assert "**Rows:** 30" in found["tables/by_owner"]
    assert "see no rows" in found["tables/audits"] and "empty" not in found["tables/audits"]
    orders = re.sub(r"test_[0-9a-f]{12}", "", found["tables/orders"])  # the database's random name
    assert "`XL`" in orders and "**Rows:** 60" in orders and "777" not in orders
    assert "orders.customer_id = customers.id" in orders
    assert not any("33" in line and "match" in line.lower() for line in "\n".join(found.values()).split("\n"))


@pytest.mark.slow
def test_a_temporal_foreign_key_is_no_equality(postgres_18, documents):
    with psycopg.connect(postgres_18) as connection:
        connection.execute(TEMPORAL)
    found = documents(postgres_18)
    assert "overlaps" in found["tables/offers"]
    assert not any("offers.valid = prices.valid" in body for body in found.values())

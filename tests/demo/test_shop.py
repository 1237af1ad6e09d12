import html
import json
import re
from urllib.parse import urljoin

import duckdb
import httpx
import pytest

from reference_agent.demo.shop import SCHEMAS, build_shop, write_manifest
from reference_agent.demo.site import serve_handbook
from reference_agent.documents.traps.fields import traps_in
from reference_agent.okf.bundle import Bundle


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with duckdb.connect(build_shop(tmp_path_factory.mktemp("shop"))) as database:
        yield database


def test_a_second_build_replaces_the_first_with_the_same_rows(tmp_path, shop):
    build_shop(tmp_path / "new")
    with duckdb.connect(build_shop(tmp_path / "new")) as again:
        assert again.sql("FROM refunds").fetchall() == shop.sql("FROM refunds").fetchall() != []


@pytest.mark.parametrize(
    "exceptions",
    [
        "customers WHERE email NOT LIKE '%@example.com' OR loyalty_tier IS NOT NULL",
        "products WHERE typeof(weight_grams) <> 'VARCHAR'",
        "orders JOIN customers USING (customer_id) WHERE ordered_at < signed_up_on",
        "orders LEFT JOIN shipments USING (order_id) WHERE (status = 'delivered') = (delivered_on IS NULL)",
        "refunds LEFT JOIN order_items USING (order_id, line_number) "
        "WHERE quantity IS NULL OR abs(amount - quantity * unit_price * (1 - discount)) > 0.01",
    ],
)
def test_the_data_keeps_the_handbooks_rules(shop, exceptions):
    assert shop.execute(f"SELECT * FROM {exceptions}").fetchall() == []


def test_a_few_orders_are_orphans_and_every_status_occurs(shop):
    orphans = "SELECT AVG((customer_id NOT IN (SELECT customer_id FROM customers))::INT) FROM orders"
    assert 0 < shop.execute(orphans).fetchone()[0] < 0.03
    statuses = {status for (status,) in shop.execute("SELECT status FROM orders").fetchall()}
    assert statuses == {"placed", "shipped", "delivered", "cancelled"}


def test_the_handbooks_links_and_queries_work_quietly(shop, capfd):
    with serve_handbook() as seed, httpx.Client(trust_env=False) as client:
        links = set(re.findall(r'href="(.+?)"', client.get(seed).text))
        pages = [client.get(urljoin(seed, link)).raise_for_status().text for link in links]
    queries = re.findall(r"<pre><code>(.+?)</code>", "".join(pages), re.S)
    assert (len(pages), len(queries)) == (5, 3)
    assert all(shop.execute(html.unescape(query)).fetchone()[0] > 0 for query in queries)
    assert capfd.readouterr() == ("", "")


def test_the_handbook_keeps_its_port_and_moves_when_that_is_taken(monkeypatch):
    monkeypatch.setattr("reference_agent.demo.site.PORT", 0)
    with serve_handbook() as first:
        monkeypatch.setattr("reference_agent.demo.site.PORT", httpx.URL(first).port)
        with serve_handbook() as second:
            assert second != first
            assert httpx.get(first, trust_env=False).text == httpx.get(second, trust_env=False).text
    with serve_handbook() as again:
        assert again == first


def test_every_table_and_column_of_the_manifest_is_in_the_warehouse(shop, tmp_path):
    manifest = json.loads(write_manifest(tmp_path).read_text())
    nodes = [node for node in (manifest["nodes"] | manifest["sources"]).values() if "schema" in node]
    assert {node["schema"] for node in nodes} == set(SCHEMAS)
    for node in nodes:
        assert shop.execute(
            f"SELECT {', '.join(node.get('columns', '*'))} FROM {node['schema']}.{node['name']}"
        ).fetchall()


@pytest.mark.slow
def test_the_demo_shows_its_warehouse_with_no_key(cli, tmp_path):
    ran = cli("demo", "--out", tmp_path)
    concepts = Bundle(tmp_path).scan().concepts
    assert {f"datasets/{name}" for name in SCHEMAS} | {"references/metrics/revenue"} <= concepts.keys()
    assert len({trap.kind for document in concepts.values() for trap in traps_in(document)}) >= 6
    assert "dbt disagrees with the data" in ran.out and concepts["tables/marts/best_sellers"].deprecated
    assert "deprecated-link" not in cli("lint", "--bundle", tmp_path).out

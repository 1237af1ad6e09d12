"""What the team's tests and SQL give to keys, joins and descriptions, along the lineage."""

from tests.support.manifests import data_test, model, save_manifest

SALES = """
CREATE TABLE sales (number INTEGER, slip TEXT);
INSERT INTO sales SELECT id + 100, 'r' || id FROM orders;
CREATE VIEW big_sales AS SELECT number, slip AS sale_slip FROM sales WHERE number > 110;
"""


def test_a_tested_key_replaces_a_guess_and_reaches_a_view(team, tmp_path):
    team.sql(SALES)
    team.enrich("--model", "none")
    assert "**Key:** `number`" in team.text("tables/sales")
    manifest = save_manifest(tmp_path, model("sales"), data_test("unique", "sales", "slip"))
    team.enrich("--model", "none", "--dbt", manifest)
    assert "**Key:** `slip`" in team.text("tables/sales")
    assert "**Key:** `sale_slip`" in team.text("tables/big_sales")
    before = team.files()
    team.enrich("--model", "none")
    assert team.files() == before


def test_the_column_that_an_inferred_join_leads_to_is_the_key(team):
    team.sql("""
        CREATE TABLE planes AS SELECT 'maker' AS made_by, id * 977 AS tail_id FROM orders;
        CREATE TABLE flights AS SELECT id, customer_id * 977 AS tail_id FROM orders;
    """)
    team.enrich("--model", "none")
    assert "**Key:** `tail_id`" in team.text("tables/planes")
    before = team.files()
    team.enrich("--model", "none")
    assert team.files() == before

"""A repair is the whole statement, and a reader sees it once."""

import pytest

import reference_agent
from tests.support.long_queries import long_query, shop_bundle

TWO = "SELECT COUNT(*)\nFROM products, orders_old"
LIVE = "\nWHERE products.removed_at IS NULL"


@pytest.mark.parametrize(
    "statement",
    [
        "{}",
        "-- Größe\nCREATE TABLE t AS /* all */ {};  -- done",
        "CREATE VIEW t (n) AS ({});",
        "INSERT INTO t (n) {} RETURNING n;",
        "EXPLAIN {};",
    ],
)
def test_a_repair_is_its_own_statement_with_its_comments(library, statement):
    naive = "select count(*) from products"
    [finding] = library.findings(f"SELECT 1; -- first\n.mode csv\n{statement.format(naive)}\n")
    assert finding.repair == statement.format(f"{naive} where removed_at IS NULL")


def test_json_has_one_repair_for_each_finding_and_the_terminal_one_for_all(shop, cli):
    findings = cli("check", f"{TWO}; SELECT nope FROM plans", "--bundle", shop, "--json").json["findings"]
    assert {each["rule"]: each["repair"] for each in findings} == {
        "copy": TWO.replace("orders_old", "orders AS orders_old;"),
        "soft-delete": f"{TWO}{LIVE};",
        "unknown-column": None,
    }
    assert cli("check", TWO, "--bundle", shop).out.splitlines()[2:-1] == [
        "  Repaired for copy, soft-delete:",
        "    SELECT COUNT(*)",
        "    FROM products, orders AS orders_old",
        "    WHERE products.removed_at IS NULL",
    ]


def test_a_long_statement_shows_its_changed_lines(shop, cli, library):
    sql = "SELECT 1;\nSELECT\n" + "  price,\n" * 2000 + "  id\nFROM products"
    changed = ["@@ line 2004", "  FROM products", "+ WHERE removed_at IS NULL"]
    assert [line[4:] for line in cli("check", sql, "--bundle", shop).out.splitlines()[2:-1]] == changed
    assert library.check_sql(sql).endswith("\n".join(["```diff", *changed, "```"]))


def test_an_agent_gets_the_repair_in_a_fence_that_the_query_cannot_close(library):
    sql = "SELECT COUNT(*) /*\n```\n*/ FROM products"
    assert library.check_sql(sql).endswith(f"````sql\n{sql} WHERE removed_at IS NULL\n````")


@pytest.fixture(scope="module")
def long_shop(tmp_path_factory):
    return shop_bundle(tmp_path_factory.mktemp("long"))


@pytest.mark.parametrize("shape", ["a chain of CTEs", "UNION arms"])
def test_a_long_chain_is_followed_and_repaired(long_shop, shape):
    wrong = long_query(shape, 25_000, is_wrong=True)
    [finding] = reference_agent.check(long_shop, wrong)
    assert finding.repair.count("WHERE removed_at IS NULL") == wrong.count("FROM orders")

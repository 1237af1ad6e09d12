"""The rules of `check` refuse the model's examples."""

import pytest

JOINED = "FROM customers c JOIN orders o ON o.customer_id = c.id"


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT COUNT(*) AS n FROM orders WHERE status = 'refunds'", "Did you mean `refunded`?"),
        (f"SELECT SUM(c.credit) AS credit {JOINED}", "once for each row of `orders`"),
        (
            f"SELECT SUM(c.credit) AS credit {JOINED} -- check: ignore fan-out",
            "once for each row of `orders`",
        ),
        (
            "SELECT o.id FROM orders o JOIN customers c ON o.id = c.credit",
            "orders.customer_id = customers.id",
        ),
    ],
)
def test_an_example_that_runs_and_is_wrong_is_refused_with_the_reason(team, sql, reason):
    team.sql("ALTER TABLE customers ADD COLUMN credit INTEGER; UPDATE customers SET credit = id % 5 * 3")
    right = f"SELECT c.tier, SUM(o.total) AS total {JOINED} GROUP BY c.tier"
    team.answer("tables/orders", queries=[{"title": "Wrong", "sql": sql}, {"title": "Right", "sql": right}])
    [dropped] = team.enrich()["dropped"]
    assert reason in dropped["message"] and any(
        reason in "".join(r.tool_results) for r in team.model.requests
    )
    assert right in team.text("tables/orders") and "Wrong" not in team.text("tables/orders")


def test_a_model_that_takes_the_filter_it_is_given_costs_one_call_a_table(team):
    team.sql("""
        ALTER TABLE orders ADD COLUMN deleted_at TIMESTAMP;
        UPDATE orders SET deleted_at = datetime('2025-01-01', id || ' hours') WHERE id % 8 = 0""")
    assert team.enrich()["dropped"] == [] and team.asked.count("tables/orders") == 1
    assert "FROM orders WHERE deleted_at IS NULL" in team.text("tables/orders")
    team.answer("tables/orders", queries=[{"title": "All", "sql": "SELECT COUNT(*) AS n FROM orders"}])
    assert "keeps deleted rows" in team.enrich("--concept", "tables/orders")["dropped"][0]["message"]

"""`check` holds an output to the definition that it is named like."""

import pytest

from reference_agent import check, metric, query

LIVE = "FROM orders WHERE removed_at IS NULL"
SOLD = f"{LIVE} AND status <> 'void'"
JOINED = "FROM orders o JOIN accounts a ON a.id = o.account_id WHERE o.removed_at IS NULL"
RIGHT = [
    f"SELECT SUM(total - tax) AS revenue {SOLD}",
    f"SELECT SUM(total) - SUM(tax) AS revenue {SOLD}",
    f"SELECT ROUND(COALESCE(SUM(-tax + total), 0), 2) AS Revenue {LIVE} AND status = 'sold'",
    f"SELECT channel, SUM(total - tax) AS revenue {SOLD} AND id > 7 GROUP BY 1",
    f"SELECT SUM(CASE WHEN status <> 'void' THEN total - tax ELSE 0 END) AS revenue {LIVE}",
    f"SELECT SUM(CASE WHEN status = 'void' THEN 0 ELSE total - tax END) AS revenue {LIVE}",
    f"SELECT SUM(total - tax) FILTER (WHERE status NOT IN ('void')) AS revenue {LIVE}",
    f"WITH s AS (SELECT total - tax AS net {SOLD}) SELECT SUM(net) AS revenue FROM s",
    f"SELECT SUM(revenue) AS revenue FROM (SELECT id, SUM(total - tax) AS revenue {SOLD} GROUP BY 1)",
    f"SELECT total AS revenue {LIVE}",
    "SELECT sku, COUNT(*) AS quantity FROM prices GROUP BY 1",
    f'SELECT COUNT(id) AS order_count, SUM(1) AS order_counts, COUNT(DISTINCT id) AS "order count" {LIVE}',
    f"SELECT 1.0 * SUM(IIF(status = 'sold', total - tax, 0)) / NULLIF(COUNT(*), 0) AS average_order {LIVE}",
    f"SELECT AVG(CASE WHEN channel = 'web' THEN 1.0 ELSE 0 END) AS web_share {LIVE}",
    f"SELECT 1.0 * COUNT(*) FILTER (WHERE status = 'void') / COUNT(*) AS void_rate {LIVE}",
    "SELECT COUNT(*) AS big_accounts FROM accounts WHERE seats > 7",
    "SELECT COUNT(*) AS big_accounts FROM accounts WHERE NOT seats < 5",
    f"SELECT COUNT(DISTINCT o.account_id) AS big_accounts {JOINED} AND a.seats >= 5",
    f"SELECT SUM(tax + 1) AS habit, SUM(total) AS idea, SUM(total) AS gross {LIVE}",
    f"SELECT SUM(total) AS revenue {LIVE} -- check: ignore definition",
]
# The query, what is said, and a query with the same result as the repair.
WRONG = [
    (f"SELECT SUM(total - tax) AS revenue {LIVE}", "lacks the filter `status <> 'void'`", RIGHT[0]),
    (f"SELECT SUM(total) AS revenue {SOLD}", "is computed otherwise", RIGHT[0]),
    (f"SELECT AVG(total - tax) AS revenue {LIVE}", "is computed otherwise", RIGHT[0]),
    (
        f"SELECT SUM(total - tax) AS revenue {LIVE} AND (status <> 'void' OR status = 'void')",
        "lacks",
        RIGHT[0],
    ),
    (f"SELECT SUM(o.total) AS revenue {JOINED}", "otherwise", RIGHT[0]),
    (f"WITH s AS (SELECT total - tax AS net {LIVE}) SELECT SUM(net) AS revenue FROM s", "lacks", RIGHT[0]),
    (f"SELECT SUM(total - tax) AS revenue, COUNT(*) {LIVE}", "lacks", f"SELECT ({RIGHT[0]}), 90"),
    (f"SELECT COUNT(DISTINCT account_id) AS order_count {LIVE}", "otherwise", "SELECT 90"),
    (f"SELECT AVG(total) AS average_order {LIVE}", "otherwise", f"SELECT ({RIGHT[0]}) / 90.0"),
    ("SELECT COUNT(*) AS big_accounts FROM accounts", "lacks the filter `seats >= 5`", "SELECT 6"),
    ("SELECT COUNT(*) AS big_accounts FROM accounts WHERE seats >= 3", "lacks", "SELECT 6"),
    (f"SELECT COUNT(*) AS big_accounts {JOINED} AND a.seats >= 5", "otherwise", "SELECT 6"),
    (
        "SELECT SUM(quantity) AS pieces FROM lines WHERE order_id <= 90",
        "lacks the filter `channel = 'web'`",
        "SELECT 135",
    ),
    ("SELECT SUM(cost) AS revenue FROM prices", "is not computed from `orders`", None),
]


def found(bundle, sql):
    return [each for each in check(bundle, sql) if each.rule == "definition"]


@pytest.mark.parametrize("sql", RIGHT)
def test_the_same_in_other_words_or_a_narrower_slice_passes(measured, sql):
    assert found(measured, sql) == []


@pytest.mark.parametrize(("sql", "said", "right"), WRONG)
def test_a_departure_is_found_and_repaired(measured, rows, sql, said, right):
    [finding] = found(measured, sql)
    assert said in finding.message
    assert (finding.repair and rows(finding.repair)) == (right and rows(right))
    assert not (finding.repair and found(measured, finding.repair))


def test_query_prices_a_departure_and_runs_what_metric_writes(measured):
    def run(sql):
        return query(measured, sql, "sqlite", measured.parent / "shop.sqlite")

    [finding] = run("SELECT COUNT(*) AS big_accounts FROM accounts").findings
    assert (finding.rule, finding.effect) == ("definition", "This returns 10; with the repair it is 6.")
    result = run(metric(measured, ["pieces", "order_count"], by="channel").text)
    assert (result.rows, result.findings) == ([["till", None, 45], ["web", 135, 45]], [])

"""A night says what matters, worst first."""

import pytest

from tests.support.manifests import data_test, model, save_manifest

EVENTS = """
CREATE TABLE events (
    event_id INTEGER, customer_id INTEGER REFERENCES customers, kind TEXT, memo TEXT, n REAL);
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100)
INSERT INTO events SELECT i, i % 12 + 1, iif(i % 4, 'click', 'view'), 'memo ' || i, i * 1.5 FROM n;
"""
GROW = "INSERT INTO events SELECT MAX(event_id) + 1, 1, 'click', 'more', 3 FROM events"


@pytest.fixture
def night(team):
    """Changes the data a week later, and gives the report's changes."""
    team.sql(EVENTS)
    assert team.enrich("--model", "none")["changes"] == []

    def run(sql="", *flags, status=0):
        team.sql(sql)
        team.wait(days=7)
        changes = team.enrich("--model", "none", *flags, status=status)["changes"]
        return [
            (change["kind"], change["concept"].removeprefix("tables/"), change["message"])
            for change in changes
        ]

    return run


def test_a_bad_night_is_told_once_and_worst_first(night, team):
    team.append("tables/orders", "\n# Mine\n\n```sql\nSELECT SUM(total) FROM orders\n```\n")
    team.append("tables/customers", "\n# Mine\n\n```sql\nSELECT * FROM events WHERE kind = 'view'\n```\n")
    changes = night("""
        UPDATE events SET kind = 'tap' WHERE kind = 'view';
        UPDATE events SET memo = NULL, customer_id = event_id WHERE event_id > 70;
        INSERT INTO events SELECT * FROM events WHERE event_id <= 10;
        DELETE FROM coupons;
        ALTER TABLE orders DROP COLUMN total;
    """)
    assert [(kind, table) for kind, table, _ in changes] == [
        ("lost-key", "events"),
        ("duplicates", "events"),
        ("emptied", "coupons"),
        ("dropped", "orders"),
        ("weakened-join", "events"),
        ("broken-example", "customers"),
        ("broken-example", "orders"),
        ("null-jump", "events"),
        ("vanished-category", "events"),
        ("new-category", "events"),
    ]
    assert changes[0][2] == "`event_id` is no longer a key: 110 rows have 100 distinct values."
    assert changes[-1][2] == "`kind` now also has `tap`."
    assert night() == []


@pytest.mark.slow
def test_ordinary_growth_is_no_change_but_its_end_is(night, team):
    assert night(GROW) == night(GROW) == night(GROW) == []
    before = team.files()
    assert night() == [
        ("stopped-growing", "events", "It used to grow, and has had 103 rows since 2026-01-22.")
    ]
    assert team.files() == before
    assert night(GROW) == []


def test_a_broken_rule_and_a_new_trap(night, tmp_path):
    manifest = save_manifest(
        tmp_path, model("events"), data_test("expression_is_true", "events", expression="n > 0")
    )
    assert night("", "--dbt", manifest) == []
    changes = night("UPDATE events SET n = -1 WHERE event_id % 5 = 0")
    assert [kind for kind, _, _ in changes] == ["broken-rule", "new-trap"]
    assert "False for 20 of 100 rows" in changes[0][2] and "`placeholder`" in changes[1][2]


@pytest.mark.parametrize("flags", [("--no-samples",), ("--private-column", "kind")])
def test_no_change_quotes_a_withheld_value(night, flags):
    assert night("UPDATE events SET kind = 'tap' WHERE kind = 'view'", *flags) == []


@pytest.mark.slow
def test_the_summary_and_the_exit_status(night, team, tmp_path):
    summary = tmp_path / "out" / "night.md"
    flags = ("--summary", summary, "--fail-on", "emptied", "--fail-on", "lost-key")
    night("UPDATE events SET kind = '<b>|`x' WHERE event_id < 9", *flags)
    assert "- **new-category** in `tables/events`: `kind` now also has `` <b>|`x ``." in summary.read_text()
    night("DELETE FROM coupons", *flags, status=1)
    assert summary.read_text().startswith("## 1 change to look at\n\n- **emptied** in `tables/coupons`")
    night("", *flags, "--fail-on", "any")
    assert summary.read_text().startswith("## Nothing to look at")
    assert "lost-key" in team.enrich("--fail-on", "lost-keys", status=2)
    assert "lies in the bundle" in team.enrich("--summary", team.path("tables/orders"), status=2)


def test_the_terminal_counts_instead_of_listing(team):
    out = team.cli(*team.command("--model", "none")).out
    assert "3 tables, 1 join, 0 traps" in out and "references/" not in out

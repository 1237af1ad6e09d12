"""A metric that `check` would flag never stands as checked, whoever defines it."""

import pytest

import reference_agent
from reference_agent.documents.editing.typed_text import CHECKED, UNCHECKED, _with_true_standing
from tests.support.findings import reference
from tests.support.manifests import model, save_manifest
from tests.support.model_server import Call, well_behaved
from tests.support.query_logs import write_log

PAYMENTS = """
CREATE TABLE payments (id INTEGER PRIMARY KEY, amount REAL, currency TEXT);
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300)
INSERT INTO payments SELECT i, (i % 17 + 1.5) * iif(i % 3, 1, 150), iif(i % 3, 'EUR', 'JPY') FROM n;
"""
TAKINGS = "SELECT SUM(amount) AS takings FROM payments"
WARNING = "`check` finds that `SUM(amount)` mixes amounts in different units of `currency` (mixed-units)."
BY_CURRENCY = "SELECT\n  currency,\n  SUM(amount) AS takings"
PAGE = "Takings are the sum of all amounts."


@pytest.fixture
def ingest(team, tmp_path):
    team.sql(PAYMENTS)

    def run(*references):
        (tmp_path / "guide.md").write_text(f"# Guide\n\nOn the table payments. {PAGE}\n")
        found = Call("record_findings", references=list(references))
        team.model.respond = lambda asked: found if asked.subject.startswith("Page") else well_behaved(asked)
        ran = team.cli("ingest", tmp_path / "guide.md", "--bundle", team.bundle)
        assert ran.status == 0, ran

    return run


def test_history_gives_no_metric_that_adds_up_currencies(team, tmp_path, ingest):
    in_euros = "SELECT SUM(amount) AS euro_takings FROM payments WHERE currency = 'EUR'"
    log = [(sql, who, 5) for sql in (TAKINGS, in_euros) for who in ("ann", "bob", "cyd")]
    team.enrich("--model", "none", "--query-log", write_log(tmp_path / "log.jsonl", log))
    ingest()  # which finds no traps itself
    assert [each.rule for each in reference_agent.check(team.bundle, TAKINGS)] == ["mixed-units"]
    assert BY_CURRENCY in team.text("references/metrics/takings")
    assert CHECKED in team.text("references/metrics/euro-takings")


def manifest_with(tmp_path, expression):
    measures = [{"name": "amount", "agg": "sum", "expr": expression}]
    layer = {"s": {"name": "s", "depends_on": {"nodes": ["model.shop.payments"]}, "measures": measures}}
    metric = {"name": "takings", "type": "simple", "type_params": {"measure": {"name": "amount"}}}
    metrics = {"metric.shop.takings": metric | {"depends_on": {"nodes": ["s"]}}}
    return save_manifest(tmp_path, model("payments"), semantic_models=layer, metrics=metrics)


def test_dbts_metric_that_cannot_run_stays_and_says_why(team, tmp_path):
    team.sql(PAYMENTS)
    team.enrich("--model", "none", "--dbt", manifest_with(tmp_path, "amont"))
    assert "has a column `amont`" in team.text("references/metrics/takings")


def test_dbts_metric_is_totalled_in_each_unit(team, tmp_path, ingest):
    manifest = manifest_with(tmp_path, "amount")
    team.enrich("--model", "none", "--dbt", manifest)
    text = team.text("references/metrics/takings")
    assert BY_CURRENCY in text
    ingest()
    assert team.text("references/metrics/takings") == text

    team.sql("UPDATE payments SET currency = 'EUR'")
    team.enrich("--model", "none", "--dbt", manifest, "--force")
    assert "SELECT SUM(amount) AS takings" in team.text("references/metrics/takings")


def test_a_pages_metric_stays_and_says_what_check_finds(team, ingest):
    team.enrich("--model", "none")
    ingest(reference("Takings", PAGE, "metric", sql="SUM(amount)") | {"concepts": ["tables/payments"]})
    assert WARNING in team.text("references/metrics/takings")


def test_the_warning_does_not_outlast_an_edit_of_the_sql():
    old = ["```sql\nSELECT 1\n```", f"Use it with care: {WARNING}[^dbt]"]
    new = ["```sql\nSELECT 2\n```", old[1]]
    assert list(_with_true_standing(new, old)) == [new[0], f"{UNCHECKED}[^dbt]"]

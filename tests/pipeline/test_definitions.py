"""Definitions of every origin are run on the engine, and those that fail or differ go to the queue."""

import pytest

from reference_agent.documents.definitions.fields import DEFINITION_KEY
from reference_agent.documents.editing.typed_text import CHECKED, NOT_RUN
from reference_agent.engines.sqlite.source import SQLiteSource
from tests.support.findings import reference
from tests.support.manifests import model, save_manifest
from tests.support.model_server import Call, well_behaved

PAGE = "Revenue is the total of the paid orders."
REVENUE = "references/metrics/revenue"
PAID = {"table": "tables/orders", "measure": "SUM(total)", "filter": "status = 'paid'"}


def by_hand(team, concept_id, definition):
    team.path(concept_id).parent.mkdir(parents=True, exist_ok=True)
    team.path(concept_id).write_text(f"---\ntype: Reference\n{DEFINITION_KEY}: {definition}\n---\n\nOurs.\n")


def queue(team, *flags):
    ran = team.cli("queue", "--bundle", team.bundle, "--json", *flags)
    assert not ran.err, ran
    return ran.json["items"]


def term(name, **parts):
    return {"name": name, "description": f"What {name} is.", "quote": PAGE, **parts}


@pytest.fixture
def ingest(team, tmp_path):
    def run(*definitions, **findings):
        (tmp_path / "guide.md").write_text(f"# Guide\n\nOn the table orders. {PAGE}\n")
        found = Call("record_findings", definitions=list(definitions), **findings)
        team.model.respond = lambda asked: found if asked.subject.startswith("Page") else well_behaved(asked)
        return team.cli("ingest", tmp_path / "guide.md", "--bundle", team.bundle, "--force", "--json").json

    team.enrich("--model", "none")
    return run


@pytest.fixture
def dbt(tmp_path):
    """The flags for a project whose revenue is the total of all orders."""
    measures = [{"name": "total", "agg": "sum"}]
    layer = {"s": {"name": "s", "depends_on": {"nodes": ["model.shop.orders"]}, "measures": measures}}
    metric = {"name": "revenue", "type": "simple", "type_params": {"measure": {"name": "total"}}}
    metrics = {"metric.shop.revenue": metric | {"depends_on": {"nodes": ["s"]}}}
    manifest = save_manifest(tmp_path, model("orders"), semantic_models=layer, metrics=metrics)
    return "--model", "none", "--dbt", manifest


@pytest.fixture
def ran(monkeypatch):
    """The definitions' queries that reached the engine."""
    queries, real = [], SQLiteSource.run_untrusted

    def run_untrusted(source, sql, *limits):
        queries.append(sql)
        return real(source, sql, *limits)

    monkeypatch.setattr(SQLiteSource, "run_untrusted", run_untrusted)
    return queries


def test_a_pages_definitions_get_references_and_go_with_the_page(team, ingest):
    half, gold = (
        term("Half", formula="revenue / 2"),
        term("gold order", table="orders", filter="tier = 'gold'"),
    )
    prose = reference("Revenue", PAGE, "metric", sql="SUM(total)")
    assert ingest(half, term("Revenue", **PAID), gold, references=[prose])["dropped"] == []
    assert team.document(REVENUE).fields[DEFINITION_KEY] == PAID | {"table": "orders", "origin": "page"}
    assert team.text(REVENUE).count("```sql") == 1 and PAGE in team.text(REVENUE)
    assert team.document("references/metrics/half").fields[DEFINITION_KEY]["formula"] == "revenue / 2"
    assert "gold-order.md" in team.text("tables/customers")
    ingest()
    assert all(team.document(name).deprecated for name in (REVENUE, "references/gold-order"))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"measure": "SUM(totl)"}, "Did you mean `total`"),
        ({"measure": "total"}, "outside any aggregate"),
        ({"table": "tables/nothing"}, "no table"),
        ({"filter": "customers.email = 'user1@example.com'"}, "withheld"),
        ({"quote": "Revenue is whatever finance says."}, "quote"),
        ({"name": "../x"}, "plain words"),
    ],
)
def test_a_pages_unsound_definition_is_refused(team, ingest, changes, cause):
    [dropped] = ingest(term("revenue", **PAID) | changes)["dropped"]
    assert cause in dropped["message"]
    assert not team.holds(DEFINITION_KEY) and not team.holds("user1@")


def test_each_is_run_when_it_is_new_or_its_table_is_measured(team, ingest, ran):
    ingest(term("revenue", **PAID))
    by_hand(team, "terms/coupon-count", "{table: coupons, measure: COUNT(*)}")
    assert NOT_RUN in team.text(REVENUE)
    team.enrich("--model", "none")
    assert len(ran) == 2 and CHECKED in team.text(REVENUE)
    before = team.files()
    team.enrich("--model", "none")
    assert len(ran) == 2 and team.files() == before
    team.sql("INSERT INTO orders VALUES (99, 1, 'paid', 5)")
    team.wait(days=8)
    team.enrich("--model", "none")
    assert ran[2:].count("SELECT SUM(total) AS revenue\nFROM orders\nWHERE status = 'paid'") == 1


def test_one_that_does_not_compile_is_in_the_queue_until_it_is_fixed(team):
    team.enrich("--model", "none")
    by_hand(team, REVENUE, "{table: orders, measure: SUM(totl)}")
    [item] = queue(team)
    assert (item["kind"], item["concept"]) == ("broken-definition", REVENUE)
    assert f"{REVENUE}.md" in item["message"] and "`totl`" in item["message"]
    team.edit(REVENUE, "totl", "total")
    assert queue(team) == []


def test_one_that_fails_only_on_the_rows_is_in_the_queue_after_a_run(team, monkeypatch):
    team.enrich("--model", "none")
    by_hand(team, REVENUE, "{table: orders, measure: SUM(id + 4611686018427387904)}")
    assert queue(team) == []
    assert REVENUE in [notice["subject"] for notice in team.enrich("--model", "none")["notices"]]
    [item] = queue(team)
    assert "overflow" in item["message"]
    monkeypatch.setattr("reference_agent.pipeline.measuring.definitions.run_together", None)
    team.enrich("--model", "none")  # which does not try it again
    assert queue(team) == [item]


def test_two_that_differ_are_asked_about_with_both_figures(team, ingest, dbt):
    ingest(term("revenue", **PAID))
    team.enrich(*dbt)
    assert team.document(REVENUE).fields[DEFINITION_KEY]["origin"] == "dbt"
    [item] = queue(team)
    assert "2,050 by dbt, and 1,500 by the documentation" in item["message"]
    team.cli("queue", "--bundle", team.bundle, "--settle", item["id"], "--choose", "page", "--by", "ada")
    team.enrich(*dbt)
    assert team.document(REVENUE).fields[DEFINITION_KEY] == PAID | {"table": "orders"}
    assert queue(team) == []

    [decision] = team.cli("queue", "decisions", "--bundle", team.bundle, "--json").json["decisions"]
    team.cli("queue", "undo", decision["id"], "--bundle", team.bundle, "--by", "ada")
    team.enrich(*dbt)
    assert team.document(REVENUE).fields[DEFINITION_KEY]["origin"] == "dbt"
    assert [each["id"] for each in queue(team)] == [item["id"]]


@pytest.mark.parametrize(("function", "is_shown"), [("abs", True), ("likely", False)])
def test_no_total_is_shown_of_a_function_that_may_be_a_users(team, dbt, function, is_shown):
    team.enrich(*dbt)
    by_hand(team, "terms/revenue", f"{{table: orders, measure: 'SUM({function}(total)) + 1'}}")
    team.enrich(*dbt)
    [item] = queue(team)
    assert ("2,051" in item["message"]) == is_shown


def test_two_files_of_one_name_are_settled_together(team, dbt):
    team.enrich(*dbt)
    by_hand(team, "terms/revenue", "{table: orders, measure: MAX(total)}")
    team.enrich(*dbt)
    [item] = queue(team)
    team.cli("queue", "--bundle", team.bundle, "--settle", item["id"], "--choose", "person", "--by", "ada")
    team.enrich(*dbt)
    assert team.document(REVENUE).fields[DEFINITION_KEY]["measure"] == "MAX(total)"
    assert queue(team) == []


def test_two_in_other_words_that_agree_are_no_item(team, ingest, dbt):
    ingest(term("revenue", table="orders", measure="SUM(total / 10) * 10"))
    team.enrich(*dbt)
    assert queue(team) == []


@pytest.mark.parametrize("flags", [["--no-samples"], ["--private-column", "orders.total"]])
def test_figures_go_when_values_turn_private(team, dbt, flags):
    team.enrich(*dbt)
    by_hand(team, "terms/revenue", "{table: orders, measure: SUM(total * id)}")
    team.enrich(*dbt)
    assert team.holds("55,350")
    team.enrich(*dbt, *flags)
    [item] = queue(team)
    assert "withheld" in item["message"] and "55,350" not in str(item) and not team.holds("55,350")


def test_the_table_agent_can_give_no_metric(team):
    team.answer("tables/orders", definitions=[term("revenue", **PAID)], metrics=[term("revenue", **PAID)])
    team.enrich()
    assert team.document("tables/orders").text("description").startswith("Scripted")
    assert not team.holds(DEFINITION_KEY) and not (team.bundle / "references/metrics").exists()

"""Which metrics get a document, and which one."""

import re
import sqlite3
from contextlib import closing

import pytest

from reference_agent.pipeline.facts import metrics as written
from tests.support.manifests import model, save_manifest

LAYER = {
    "s": {
        "name": "s",
        "depends_on": {"nodes": ["model.shop.orders"]},
        "measures": [{"name": "total", "agg": "sum"}, {"name": "nothing", "agg": "sum", "expr": "NULL"}],
    }
}
USD, EUR = {"sales_usd": "Sales ($)"}, {"sales_eur": "Sales (€)"}


def metric(name, label=None, kind="simple", **params):
    node = {"name": name, "label": label, "description": f"About {name}.", "type": kind}
    node |= {"type_params": params or {"measure": {"name": "total"}}, "depends_on": {"nodes": ["s"]}}
    return {f"metric.shop.{name}": node}


@pytest.fixture
def night(team, tmp_path):
    """Run with these metrics, or labels by name. Gives the current documents by the stems of their files."""

    def run(*nodes, **labels):
        nodes = [*nodes, *(metric(name, label) for name, label in labels.items())]
        metrics = {node_id: node for each in nodes for node_id, node in each.items()}
        manifest = save_manifest(tmp_path, model("orders"), semantic_models=LAYER, metrics=metrics)
        team.enrich("--dbt", manifest, "--model", "none")
        stems = (path.stem for path in team.bundle.glob("references/metrics/*.md") if path.stem != "index")
        documents = {stem: team.document(f"references/metrics/{stem}") for stem in stems}
        return {stem: document for stem, document in documents.items() if not document.deprecated}

    return run


def metrics_in(documents):
    return {stem: re.findall(r"The metric `(\w+)`", document.body) for stem, document in documents.items()}


@pytest.mark.parametrize("version", ["0.3", "0.1"])
@pytest.mark.parametrize(
    "labels",
    [("Sales ($)", "Sales (€)"), ("Order", "Orders"), ("Sales", "Sales"), ("A / B", "A - B"), ("?", "!")],
)
def test_metrics_whose_labels_give_one_slug_get_a_concept_each(team, night, labels, version):
    team.enrich("--model", "none", "--okf-version", version)
    documents = night(one=labels[0], two=labels[1])
    said = {document.text("description"): document.text("title") for document in documents.values()}
    assert said == {"About one.": labels[0], "About two.": labels[1]}
    before = team.files()
    night(one=labels[0], two=labels[1])
    assert team.files() == before


@pytest.mark.parametrize("label", ["Sales (€)", "Sales ($)"])
def test_a_metric_keeps_its_file_as_others_come_and_go(night, label):
    night(**USD)
    assert metrics_in(night(**USD, sales_eur=label)) == {"sales": ["sales_usd"], "sales-eur": ["sales_eur"]}
    assert metrics_in(night(sales_eur=label)) == {"sales-eur": ["sales_eur"]}
    assert metrics_in(night(**USD, sales_eur=label)) == {"sales": ["sales_usd"], "sales-eur": ["sales_eur"]}


def test_a_metric_keeps_its_file_under_a_persons_title(team, night):
    before = metrics_in(night(**USD, **EUR))
    team.edit("references/metrics/sales", "Sales (€)", "European takings")
    team.edit("references/metrics/sales-usd", "Sales ($)", "American takings")
    assert metrics_in(night(**USD, **EUR)) == before


def test_a_concept_that_held_two_metrics_is_parted_and_keeps_its_edits(team, night, monkeypatch):
    with monkeypatch.context() as released:
        released.setattr(written, "_by_reference", lambda workspace, said: {"references/metrics/sales": said})
        night(**USD, **EUR)
    team.append("references/metrics/sales", "\n# Audit\n\nAsk finance first.\n")
    documents = night(**USD, **EUR)
    assert metrics_in(documents) == {"sales": ["sales_usd"], "sales-eur": ["sales_eur"]}
    kept = documents["sales"]
    assert (kept.text("title"), kept.text("description")) == ("Sales ($)", "About sales_usd.")
    assert "Ask finance first." in kept.body
    assert "AS sales_eur" not in kept.body


def value_of(team, document):
    with closing(sqlite3.connect(team.database)) as database:
        return database.execute(re.search(r"```sql\n(.*?)```", document.body, re.DOTALL)[1]).fetchone()[0]


@pytest.mark.parametrize(
    "params",
    [
        {"measure": {"name": "nothing", "fill_nulls_with": 0}},
        {
            "metric_aggregation_params": {"semantic_model": "s", "agg": "sum"},
            "expr": "NULL",
            "fill_nulls_with": 0,
        },
    ],
)
def test_nulls_are_filled_also_inside_a_derived_metric(team, night, params):
    net = metric("net", kind="derived", expr="gross - lost", metrics=[{"name": "gross"}, {"name": "lost"}])
    documents = night(metric("gross"), metric("lost", **params), net)
    assert value_of(team, documents["lost"]) == 0
    assert value_of(team, documents["net"]) == 2050


def test_a_hidden_metric_has_no_document_and_still_serves_others(team, night):
    twice = metric("twice", kind="derived", expr="2 * part", metrics=[{"name": "part"}])
    documents = night(metric("part", measure={"name": "total"}, is_private=True), twice)
    assert list(documents) == ["twice"]
    assert value_of(team, documents["twice"]) == 4100

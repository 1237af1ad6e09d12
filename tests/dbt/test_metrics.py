"""Which metrics get a document, and which one."""

import re
import sqlite3
from contextlib import closing

import pytest

import reference_agent
from reference_agent.documents.definitions.fields import DEFINITION_KEY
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


def test_a_file_is_named_after_its_metric_and_carries_its_definition(team, night):
    assert metrics_in(night(**USD, **EUR)) == {"sales-usd": ["sales_usd"], "sales-eur": ["sales_eur"]}
    field = team.document("references/metrics/sales-usd").fields[DEFINITION_KEY]
    assert field == {"table": "orders", "measure": "SUM(total)", "origin": "dbt"}
    assert list(night(**EUR)) == ["sales-eur"]
    assert DEFINITION_KEY not in team.document("references/metrics/sales-usd").fields


def test_a_metric_stays_in_a_file_that_a_person_has_renamed(team, night):
    night(**USD)
    team.path("references/metrics/sales-usd").rename(team.path("references/metrics/dollars"))
    documents = night(**USD)
    assert metrics_in(documents) == {"dollars": ["sales_usd"]}
    assert "AS dollars" in documents["dollars"].body


def test_a_deleted_file_does_not_return(team, night):
    night(**USD)
    team.path("references/metrics/sales-usd").unlink()
    assert night(**USD) == {}


def test_a_file_that_was_named_after_its_title_moves_with_its_edits(team, night):
    night(metric("sales_usd", "Sales ($)", kind="cumulative"))  # as at a release that wrote no definition
    team.path("references/metrics/sales-usd").rename(team.path("references/metrics/sales"))
    team.append("references/metrics/sales", "\n# Audit\n\nAsk finance first.\n")
    assert list(night(metric("sales_usd", "Sales ($)", kind="cumulative"))) == ["sales"]
    documents = night(**USD)
    assert metrics_in(documents) == {"sales-usd": ["sales_usd"]}
    assert "Ask finance first." in documents["sales-usd"].body
    assert team.document("references/metrics/sales").text("superseded_by") == "sales-usd.md"
    assert "sales.md" not in team.text("tables/orders")
    before = team.files()
    night(**USD)
    assert team.files() == before


def test_an_edited_definition_stays_and_is_a_persons(team, night):
    night(**USD)
    team.edit("references/metrics/sales-usd", "measure: SUM(total)", "measure: SUM(total) / 2")
    document = night(**USD)["sales-usd"]
    assert document.fields[DEFINITION_KEY] == {"table": "orders", "measure": "SUM(total) / 2"}
    assert "```sql" not in document.body
    assert night()["sales-usd"].fields[DEFINITION_KEY]["measure"] == "SUM(total) / 2"


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"kind": "cumulative"}, "depends on a period"),
        ({"kind": "conversion"}, "matches events"),
        (
            {"kind": "derived", "expr": "a", "metrics": [{"name": "a", "offset_window": "1 day"}]},
            "compares periods",
        ),
        ({"kind": "derived", "expr": "odd", "metrics": [{"name": "odd"}]}, "defined by itself"),
        ({"kind": "derived", "expr": "(", "metrics": [{"name": "a"}]}, "cannot be read"),
    ],
)
def test_what_no_definition_can_express_stays_prose(team, night, params, reason):
    document = night(metric("a"), metric("odd", **params))["odd"]
    assert reason in document.body and DEFINITION_KEY not in document.fields
    with pytest.raises(reference_agent.UsageError, match=reason):
        reference_agent.metric(team.bundle, "odd")


def test_a_metric_by_period_tells_that_it_lists_no_empty_one(team, night):
    with closing(sqlite3.connect(team.database)) as database:
        database.execute("ALTER TABLE orders ADD ordered_on DATE DEFAULT '2024-01-02'")
    night(metric("a", measure={"name": "total", "join_to_timespine": True}))
    notes = [reference_agent.metric(team.bundle, "a", by=by).notes for by in ([], "ordered_on:day")]
    assert ["Periods with no rows" in " ".join(each) for each in notes] == [False, True]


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


def test_a_hidden_metric_or_a_measure_has_a_document_only_if_a_formula_needs_it(team, night):
    parts = [{"name": "part"}, {"name": "total"}]
    hidden = (metric(name, measure={"name": "total"}, is_private=True) for name in ("part", "spare"))
    documents = night(*hidden, metric("thrice", kind="derived", expr="2 * part + total", metrics=parts))
    assert sorted(documents) == ["part", "thrice", "total"]
    assert value_of(team, documents["thrice"]) == 6150

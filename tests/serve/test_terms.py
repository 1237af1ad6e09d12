"""The routes behind the app's form for terms, segments and metrics."""

import pytest

import reference_agent
from reference_agent.cli import main
from tests.support.web_app import serving

FEES = {"kind": "metric", "table": "orders", "measure": "SUM(shipping_fee)"}
TERM = {"kind": "term"}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    bundle = tmp_path_factory.mktemp("terms") / "shop"
    assert main(["demo", "--out", str(bundle)]) == 0
    with serving(bundle, "--writable") as app:
        app.bundle = bundle
        yield app


def add(app, title, meaning, description="Words."):
    return app.send("add-term", name="Ada", title=title, description=description, meaning=meaning)


def correct(app, concept_id, meaning, description):
    version = app.send("concept", id=concept_id)["version"]
    request = {"id": concept_id, "version": version, "description": description, "meaning": meaning}
    return app.send("correct-term", name="Ada", **request)


def undo_last(app, cli, concept_id):
    made = cli("queue", "decisions", "--bundle", app.bundle, "--json").json["decisions"]
    [last] = [each for each in made if each["concept"] == concept_id]
    assert cli("queue", "undo", last["id"], "--bundle", app.bundle, "--by", "bo").status == 0


@pytest.mark.parametrize(
    ("title", "meaning", "cause"),
    [
        ("Fees", FEES | {"table": ""}, "Choose its table"),
        ("Fees", FEES | {"measure": "shipping_fee"}, "shipping_fee"),
        ("Fees", FEES | {"filter": "1 = 1; DROP TABLE orders"}, "filter"),
        ("Fees", {"kind": "segment", "table": "orders"}, "which rows"),
        ("Fees", {"kind": "formula", "formula": "fees * 2"}, "fees"),
        ("Index", TERM, "another name"),
        ("../..", TERM, "another name"),
    ],
)
def test_a_refusal_gives_the_cause_and_writes_nothing(app, title, meaning, cause):
    before = sorted(app.bundle.rglob("*"))
    assert cause in add(app, title, meaning)["refused"]
    assert sorted(app.bundle.rglob("*")) == before


def test_an_added_metric_works_at_once_and_can_be_taken_back(app, cli):
    concept_id = add(app, "30-day fees (net)", FEES | {"formula": "left from another kind"})["concept"]["id"]
    assert "SUM(shipping_fee)" in reference_agent.metric(app.bundle, "30_day_fees_net").sql
    assert add(app, "30 DAY fees net", TERM) == {"taken": concept_id}
    undo_last(app, cli, concept_id)
    assert not (app.bundle / f"{concept_id}.md").exists()


def test_a_correction_of_dbts_metric_is_a_decision(app, cli):
    concept_id = "references/metrics/revenue"
    before = app.send("concept", id=concept_id)
    correct(app, concept_id, FEES, before["concept"]["description"])
    assert "SUM(shipping_fee)" in reference_agent.metric(app.bundle, "revenue").sql
    undo_last(app, cli, concept_id)
    assert app.send("concept", id=concept_id)["definition"] == before["definition"]
    assert "no term" in correct(app, "tables/main/orders", FEES, "Words.")["refused"]

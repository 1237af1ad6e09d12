"""A bundle that release 0.1.0 wrote opens whole. Later releases may add to it, and reword measurements."""

import json
import re

import pytest

import reference_agent
from tests.release import scene
from tests.release.freeze import ADDITIONS, EDITS
from tests.support.model_server import well_behaved
from tests.support.team_fixtures import files_of

BY_PEOPLE = [(name, new.strip()) for name, _, new in EDITS if new] + list(ADDITIONS.items())
PROSE = re.compile(
    "|".join(
        [
            r"Scripted \w+ of \w+\.",
            r"What [\w ./]+ (?:holds|means)\.",
            r"SELECT [^\n]+",
            r"\[\^orders-docs\]: [^\n]+",
            *map(re.escape, scene.SENTENCES.values()),
        ]
    )
)
JOINS = {
    ("orders", "customer_id", "customers", "id"): "declared",
    ("orders", "product_id", "products", "product_id"): "inferred",
    ("orders", "origin", "depots", "id"): "proposed",
    ("orders", "promo", "coupons", "id"): "documented",
}


@pytest.fixture
def enrich(frozen, cli, model_server):
    def run(*flags):
        model_server.requests.clear()
        source = ["--source", "sqlite", "--dataset", frozen.database]
        ran = cli("enrich", *source, "--out", frozen.bundle, "--json", *flags)
        assert ran.status == 0, ran
        return ran.json

    return run


def texts_of(bundle):
    return {name[:-3]: data.decode() for name, data in files_of(bundle).items() if name.endswith(".md")}


def joins_of(bundle):
    return {
        (join["from"], *join["columns"], join["to"], *join["to_columns"]): join["basis"]
        for concept in reference_agent.open_bundle(bundle).concepts.values()
        if concept.frontmatter.get("status") != "deprecated"
        for join in concept.frontmatter.get("x-reference-agent-joins", [])
    }


def assert_peoples_text_stays(bundle):
    texts = texts_of(bundle)
    for name, text in BY_PEOPLE:
        assert text.strip() in texts[name], name
    assert "meaning of percent" not in texts["tables/coupons"]  # a person deleted it


def assert_whole(bundle):
    assert_peoples_text_stays(bundle)
    released, today = texts_of(scene.HERE / "bundle"), texts_of(bundle)
    for name, text in released.items():
        assert [piece for piece in PROSE.findall(text) if piece not in today[name]] == [], name
    assert set(released["log"].splitlines()) <= set(today["log"].splitlines())
    opened = reference_agent.open_bundle(bundle)
    assert not opened.unreadable and opened.concepts["tables/orders"].trust == "human-reviewed"
    joins = joins_of(bundle)
    for join, basis in JOINS.items():
        assert joins.get(join) in (basis, "inferred"), join  # inference may have learnt to find it
    for name in ("orders", "customers"):
        body = opened.concepts[f"tables/{name}"].body
        assert body.count("**Rows:**") == body.count("customers__orders.md") == 1, "a measurement is doubled"


def test_the_reading_commands_take_it_as_it_is(frozen, cli):
    before = files_of(frozen.bundle)
    assert joins_of(frozen.bundle) == JOINS
    assert reference_agent.validate(frozen.bundle) == []
    assert cli("lint", "--bundle", frozen.bundle).status == 0
    assert reference_agent.search(frozen.bundle, "net revenue")[0].id == "references/metrics/net-revenue"
    source = ["--source", "sqlite", "--dataset", frozen.database]
    assert cli("diff", *source, "--bundle", frozen.bundle, "--json").json == []
    assert files_of(frozen.bundle) == before


@pytest.mark.parametrize("flags", [(), ("--refresh-after", "0"), ("--model", "none")])
def test_a_night_loses_nothing_and_calls_no_model(frozen, enrich, model_server, flags):
    report = enrich(*flags)
    assert [request.subject for request in model_server.requests] == []
    assert report["deprecated"] == report["dropped"] == []
    assert_whole(frozen.bundle)
    settled = files_of(frozen.bundle)
    enrich(*flags)
    assert files_of(frozen.bundle) == settled and not model_server.requests


def test_only_a_write_raises_the_state_s_version(frozen, enrich, cli):
    def version():
        return json.loads((frozen.bundle / ".reference-agent" / "format.json").read_text())["version"]

    assert cli("lint", "--bundle", frozen.bundle).status == 0 and version() == 1
    enrich()
    assert version() > 1  # so that the old release refuses records which it would misread


def test_its_page_counts_as_read(frozen, enrich, model_server):
    with scene.handbook() as site:
        report = enrich("--web-seed", f"{site.url}/orders.html")
    assert (report["pages_read"], report["pages_unchanged"], model_server.requests) == (0, 1, [])
    assert_whole(frozen.bundle)


@pytest.mark.parametrize("after_a_night", [False, True])
def test_force_rewrites_the_models_text_and_no_other(frozen, enrich, model_server, after_a_night):
    def reworded(request):
        call = well_behaved(request)
        if request.subject.startswith("Concept: "):
            for part in (call.args, *call.args["columns"]):
                for key in {"description", "overview"} & set(part):
                    part[key] = part[key].replace("Scripted", "Fresh")
        return call

    if after_a_night:
        enrich()
    model_server.respond = reworded
    enrich("--force")
    assert_peoples_text_stays(frozen.bundle)
    texts = texts_of(frozen.bundle)
    assert [name for name, text in texts.items() if "Scripted" in text] == []
    assert "Fresh meaning of placed_on." in texts["tables/orders"]
    assert scene.SENTENCES["status"] in texts["tables/orders"]


def test_a_new_private_column_costs_only_its_own_table(frozen, enrich, model_server):
    enrich("--private-column", "customers.tier")
    asked = {request.subject for request in model_server.requests}
    assert "Concept: tables/customers" in asked
    assert asked <= {"Concept: tables/customers", "Concept: datasets/shop"}
    assert not any(b"gold" in data for data in files_of(frozen.bundle).values())
    assert_peoples_text_stays(frozen.bundle)

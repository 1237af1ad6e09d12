import pytest
import yaml

import reference_agent
from reference_agent.errors import UsageError
from reference_agent.okf import links, markdown
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.export import export
from tests.support.strict_bigquery.tables import table
from tests.support.team_fixtures import files_of

ORDERS = "assets/sqlite/shop/orders"


def pages_and_links(folder):
    """Asserts what Google's checklist asks of a context set."""
    pages = Bundle(folder).scan().concepts
    listed = yaml.safe_load((folder / "_links.yaml").read_text())["links"]
    related = {frozenset(link["entries"]) for link in listed if link["type"] == "related"}
    assert set().union(*related) == set(pages)
    assert 50 <= len(pages["agents"].text("description")) <= 1024 and "extra" not in pages["agents"].fields
    for name, page in pages.items():
        inside = {links.resolve(f"{name}.md", target) for target in markdown.link_targets(page.body)} - {None}
        assert {links.id_of(path) for path in inside} <= set(pages)
        assert page.text("title") and page.text("description")
        if name != "agents":
            parent = page.fields["extra"]["resource"]["parent"]
            assert frozenset((name, parent)) in related and f"(/{name}.md)" in pages[parent].body
    return pages, listed


@pytest.mark.slow
def test_a_bigquery_table_refers_to_its_own_entry(strict_bigquery, model_server, tmp_path):
    shards = (table(f"log_2024010{day}", "n INTEGER", rows=[(1,)]) for day in (1, 2))
    dataset = strict_bigquery.add(
        "p.d", table("orders", "id INTEGER", rows=[(1,), (2,)]), *shards, location="EU"
    )
    reference_agent.enrich("bq", dataset, tmp_path / "b")
    report = export(tmp_path / "b", "catalog", tmp_path / "set")
    pages, listed = pages_and_links(tmp_path / "set")
    entry = "projects/p/locations/eu/entryGroups/@bigquery/entries/"
    entry += "bigquery.googleapis.com/projects/p/datasets/d/tables/orders"
    orders = pages["assets/bigquery/p/d/orders"]
    assert (orders.text("type"), orders.text("resource")) == ("Table Context", entry)
    assert [link for link in listed if link["type"] == "reference"] == [
        {"type": "reference", "source": "assets/bigquery/p/d/orders", "target": entry}
    ]
    [query] = orders.fields["extra"]["aspects"]["dataplex-types.global.queries"]["queries"]
    assert (query["sqlDialect"], query["source"], "orders" in query["sql"]) == ("GOOGLE_SQL", "USER", True)
    assert "p.d.log_" in report.notices[0].message and "has not met" in report.notices[1].message


def test_a_second_export_follows_the_bundle_and_keeps_what_others_wrote(team, tmp_path):
    team.enrich("--model", "none")
    team.append("tables/orders", "\nSee [*coupons*](coupons.md) and [the plan](../plan.md).\n")
    out = tmp_path / "set"
    export(team.bundle, "catalog", out)
    pages, listed = pages_and_links(out)
    assert "See [*coupons*](/assets/sqlite/shop/coupons.md) and the plan." in pages[ORDERS].body
    assert {"type": "related", "entries": ["assets/sqlite/shop/customers", ORDERS]} in listed
    assert export(team.bundle, "catalog", out).files == []

    (out / "documents.md").write_text("Mine.")
    (out / "catalog.yaml").write_text("scope: x")
    team.sql("DROP TABLE coupons")
    team.enrich("--model", "none")
    assert export(team.bundle, "catalog", out).notices[0].subject == "documents.md"
    files = files_of(out)
    assert (files["documents.md"], files["catalog.yaml"]) == (b"Mine.", b"scope: x")
    assert "assets/sqlite/shop/coupons.md" not in files
    with pytest.raises(UsageError, match="inside the bundle"):
        export(team.bundle, "catalog", team.bundle / "set")


@pytest.mark.parametrize("name", ["google-ga4-v0.1", "google-stackoverflow-v0.2", "ochakai-demo"])
def test_another_tools_bundle_gives_a_sound_set(shared_data, tmp_path, name):
    export(shared_data / "bundles" / name, "catalog", tmp_path)
    assert len(pages_and_links(tmp_path)[0]) > 5

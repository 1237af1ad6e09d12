"""Real documentation, served on loopback and read by a stand-in that copies from the page."""

import itertools
from dataclasses import replace
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

from reference_agent.agents.web.agent import WebAgent
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.engines import SourceOptions, open_source
from reference_agent.okf.document import Document
from reference_agent.store.workspace import Workspace
from reference_agent.web.formats import read_page
from tests.support.findings import copying_reader, offered_tables, reference
from tests.support.needs import TOOLS

MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")


def test_the_flights_site_gives_footnoted_notes_and_a_reference(
    cli, serve_site, model_server, shared_data, outside_judge, tmp_path
):
    if not (TOOLS / "flights").is_dir():
        pytest.skip("the flights data is not installed: run `make tools`")
    (tmp_path / "flights").mkdir()
    for file in (TOOLS / "flights").glob("*.csv"):
        with file.open() as lines:
            (tmp_path / "flights" / file.name).write_text("".join(itertools.islice(lines, 2000)))
    folder, bundle = shared_data / "docs/nycflights13", tmp_path / "bundle"
    site = serve_site(folder=folder)

    def respond(request):
        call = copying_reader(request)
        if request.subject.endswith("/flights.html"):
            meaning = "Negative times represent early departures/arrivals."
            call.args["references"] = [
                reference("Delay", meaning, "metric", ["tables/flights"], sql="AVG(dep_delay)")
            ]
        return call

    model_server.respond = respond
    source = ("--source", "files", "--dataset", tmp_path / "flights")
    ran = cli("enrich", *source, "--out", bundle, "--web-seed", site.url, "--json")
    assert (ran.status, ran.json["dropped"]) == (0, [])
    for name in ("airlines", "airports", "flights", "planes", "weather"):
        rows = (bundle / f"tables/{name}.md").read_text().splitlines()
        terms = LexborHTMLParser((folder / f"reference/{name}.html").read_bytes()).css("main dt")
        for column in (column for term in terms for column in term.text().split(", ")):
            assert any(row.startswith(f"| `{column}` ") and f"[^{name}-docs]" in row for row in rows), column
    assert "references/metrics/delay" in ran.json["created"]
    assert cli("lint", "--bundle", bundle).status == 0
    outside_judge(bundle)


def test_each_page_of_the_postgres_manual_keeps_its_columns_and_finds_its_table(postgres_url, tmp_path):
    if not MANUAL.is_dir():
        pytest.skip("postgresql-doc-15 is not installed")
    source = open_source("postgres", SourceOptions(postgres_url, schemas=("pg_catalog",)))
    dataset = source.read_catalog()
    source.close()
    knowledge = Knowledge(replace(dataset, ids={name: f"tables/{name}" for name in dataset.by_ref}))
    workspace = Workspace(tmp_path)
    workspace.concepts.update(dict.fromkeys(knowledge.catalog.by_id, Document()))
    agent = WebAgent(None, workspace, knowledge, None)
    files = [*MANUAL.glob("catalog-pg-*.html"), *MANUAL.glob("view-pg-*.html")]
    assert len(files) > 90
    for file in files:
        tree = LexborHTMLParser(file.read_bytes())
        name = tree.css_first("h2 code").text()
        page = read_page(f"http://docs.test/{file.name}", file.read_bytes(), "html")
        for row in tree.css("td p.column_definition"):
            assert f"\n| `{row.css_first('code').text()}` " in page.text, file.name
        assert "Prev" not in page.text.split()
        assert next(iter(offered_tables(agent.first_messages(page, [], [])[0]))) == f"tables/{name}"

"""Layers: from the graph of models and views, and marts first."""

import pytest

from reference_agent.catalog import Catalog, Column, Dataset, Kind, Origin, Table
from reference_agent.catalog.claims import BuiltFrom, Claim, Exposure
from reference_agent.catalog.lineage import Derivation, Lineage
from reference_agent.documents.tables.layers import layer_of
from reference_agent.engines.duckdb.dialect import DuckDB
from reference_agent.evidence.lineage.layers import layers_of
from reference_agent.evidence.lineage.tracing import Tracer, trace_views
from reference_agent.okf.document import Document
from reference_agent.okf.index import PROMINENCE_KEY, _wanted_lines, folders_of
from tests.support.manifests import model, save_manifest


def layers(graph):
    """`a<b,c` is a dbt model, `a=b,c` a view, `x/a` has a folder, and `a!` a dashboard."""
    tables, claims, models = {}, [], []
    for entry in graph.split():
        path, _, read = entry.replace("=", "<").partition("<")
        *folders, name = path.rstrip("!").split("/")
        inputs = tuple(filter(None, read.split(",")))
        for each in (name, *inputs):
            tables.setdefault(each, Table(each, each, "", (Column(("id",), "INT", Kind.INTEGER),)))
        if "=" in entry:
            sql = f"SELECT {inputs[0]}.id FROM {read}"
            tables[name] = Table(name, name, "", tables[name].columns, "view", view_sql=sql, inputs=inputs)
        elif "<" in entry:
            claims.append(Claim(name, BuiltFrom(inputs, folders=tuple(folders)), Origin.DBT))
            models.append(Derivation(name, "dbt", inputs))
        claims += [Claim(name, Exposure("board"), Origin.DBT)] * path.endswith("!")
    catalog = Catalog(DuckDB(), (Dataset("main", "", tuple(tables.values())),))
    lineage = Lineage(catalog, [*trace_views(catalog, Tracer(catalog)), *models])
    found = layers_of(catalog, lineage, claims)
    return " ".join(f"{name}:{found[name][:3]}" for name in sorted(found))


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        ("b<a x/c<b y/d<c z", "a:sou b:sta c:int d:mar"),
        ("b<a x/c!<b y/d<c", "a:sou b:sta c:mar d:mar"),
        ("b<a x/c<b x/d<c", "a:sou b:sta c:mar d:mar"),
        ("b<a int_c<b x/d<int_c y/e<d", "a:sou b:sta d:mar e:mar int_c:int"),
        ("staging/b<a marts/c<a d<c", "a:sou b:sta c:mar d:mar"),
        ("b<a v=b", "a:sou b:mar v:mar"),
        ("days<", "days:mar"),
        ("a b", ""),
        ("v=a w=a,b x=v", ""),
        ("v=a w=b x=v,w", "a:sou b:sou v:sta w:sta x:mar"),
        ("stg_a=a b", "a:sou stg_a:sta"),
        ("raw_a=a b", "a:sou raw_a:sta"),
    ],
)
def test_a_layer_comes_from_the_graph(graph, expected):
    assert layers(graph) == expected


def test_marts_come_first_also_on_a_night_without_the_manifest(team, tmp_path):
    manifest = save_manifest(
        tmp_path, model("customers", fqn=["shop", "staging", "customers"]), model("orders")
    )
    team.enrich("--dbt", manifest, "--model", "none")
    team.enrich("--model", "none", "--force")
    assert [layer_of(team.document(f"tables/{name}")) for name in ("orders", "customers")] == [
        "mart",
        "staging",
    ]
    [dataset] = (team.bundle / "datasets").glob("[!i]*.md")
    for text in (team.text("tables/index"), dataset.read_text()):
        assert text.index("orders.md") < text.index("customers.md")


def test_the_folder_with_marts_comes_first():
    ranked = Document.parse(f"---\ntype: Table\n{PROMINENCE_KEY}: 2\n---\n".encode())
    tables = folders_of({"tables/a/t": Document(), "tables/b/t": ranked})["tables"]
    [lines] = _wanted_lines(tables, dict.fromkeys(tables.subfolders, "")).values()
    assert list(lines) == ["tables/b/index.md", "tables/a/index.md"]

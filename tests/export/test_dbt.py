import json
import random
import shutil

import duckdb
import pytest
import yaml

import reference_agent
from reference_agent.catalog import Origin
from reference_agent.catalog.claims import Description
from reference_agent.pipeline.export import export
from reference_agent.store.claims import ClaimStore
from reference_agent.store.workspace import Workspace
from tests.dbt.test_real_dbt import HERE, dbt, enrich
from tests.support.manifests import model, save_manifest
from tests.support.strict_bigquery.tables import field, table
from tests.support.team_fixtures import files_of

AWKWARD = 'Say "hi": {{ x }} {% y %} {# z #} \\ é 金 # no comment'
COMMENTS = """
CREATE TABLE orders (id INT, total INT, "on" INT); CREATE TABLE people (id INT); CREATE TABLE bare (id INT);
CREATE SCHEMA raw; CREATE TABLE raw.people (id INT);
COMMENT ON TABLE orders IS 'An order.'; COMMENT ON COLUMN orders.id IS 'Its id.';
COMMENT ON COLUMN orders.total IS 'Cents.'; COMMENT ON COLUMN orders."on" IS 'A flag.';
COMMENT ON TABLE people IS 'A person.'; COMMENT ON TABLE raw.people IS 'As loaded.'
"""


@pytest.fixture(scope="module")
def described(tmp_path_factory):
    folder = tmp_path_factory.mktemp("described")
    with duckdb.connect(folder / "shop.duckdb") as database:
        database.execute(COMMENTS)
    reference_agent.enrich("duckdb", folder / "shop.duckdb", folder / "b", schema=["*"], model="none")
    return folder / "b"


@pytest.fixture
def bundle(described, tmp_path):
    return shutil.copytree(described, tmp_path / "bundle")


@pytest.fixture
def project(tmp_path):
    def project(files, settings=""):
        root = tmp_path / "project"
        (root / "models").mkdir(parents=True, exist_ok=True)
        (root / "dbt_project.yml").write_text(f"name: shop\n{settings}")
        for name, text in files.items():
            (root / "models" / name).write_bytes(text.encode())
        return root

    return project


def only_added(old, new):
    remaining = iter(new.splitlines())
    return all(line in remaining for line in old.splitlines())


def texts_in(entry):
    return {"": entry.get("description")} | {
        c["name"]: c.get("description") for c in entry.get("columns") or ()
    }


def test_it_shows_the_diff_and_writes_only_when_told_to(bundle, project, cli):
    root = project(
        {
            "s.yml": "models:\n  - name: orders  # ours\n"
            "    columns:\n      - name: ID\n        tests: [unique]\n"
        }
    )
    command, before = ("export", "--bundle", bundle, "--format", "dbt", "--out", root), files_of(root.parent)
    shown = cli(*command).out
    assert '+        description: "Its id."' in shown and "--apply adds 4 descriptions" in shown
    assert "@@ -1,5 +1,12 @@\n models:\n" in shown and files_of(root.parent) == before
    assert cli(*command, "--apply", "--json").json["files"] == ["models/s.yml"]
    assert (root / "models/s.yml").read_text() == (
        'models:\n  - name: orders  # ours\n    description: "An order."\n    columns:\n'
        '      - name: ID\n        description: "Its id."\n        tests: [unique]\n'
        '      - name: total\n        description: "Cents."\n'
        '      - name: "on"\n        description: "A flag."\n        quote: true\n'
    )
    assert cli(*command, "--apply").out.startswith("Nothing to write")


@pytest.mark.parametrize("seed", range(40))
def test_any_layout_only_gains_lines(bundle, project, seed):
    chance = random.Random(seed)
    step, dash = " " * chance.choice([2, 4]), " " * chance.choice([0, 2])
    ending = ["", "", "  # why", "\n", "\n# a remark", "\n\n      # deeper"]
    extras = [
        "tests: [a,\n{0}  b\n{0} ]",
        "meta:\n{0}  note: |\n{0}    é text\n",
        "x: *shared",
        "x: >-\n{0}  folded",
        "x:",
    ]

    def item(indent, pairs):
        pairs = [*pairs, chance.choice(extras).format(indent + "  ")]
        chance.shuffle(pairs)
        lines = [pair + chance.choice(ending if pair.startswith("name") else [""]) for pair in pairs]
        return f"{indent}- " + f"\n{indent}  ".join(lines)

    inner = step + "  " + dash
    own = chance.choice([[], ["description:"], ["description: Theirs."]])
    listed = [
        item(inner, [f"name: {name}", *own]) for name in chance.sample(["id", "total"], chance.randint(0, 2))
    ]
    columns = ["\n".join(["columns:", *listed])] if listed or chance.random() < 0.5 else []
    old = f"shared: &shared [1]\nmodels:\n{item(step, ['name: orders', *columns])}"
    old += chance.choice(["", "\n", f"\n{step}- name: other\n", "\n\n# The end\nversion: 2\n"])
    old = chance.choice(["", "\ufeff"]) + old.replace("\n", chance.choice(["\n", "\r\n"]))
    root = project({"s.yml": old})
    assert export(bundle, "dbt", root, apply=True).notices == []
    new = (root / "models/s.yml").read_bytes().decode()
    assert only_added(old, new) and ("\r" in old) == (new.count("\r\n") == new.count("\n"))
    theirs = {name: "Theirs." for name in ("id", "total") if f"name: {name}" in old and "Theirs" in old}
    ours = {"": "An order.", "id": "Its id.", "total": "Cents.", "on": "A flag."}
    assert texts_in(yaml.safe_load(new)["models"][0]) == ours | theirs


@pytest.mark.parametrize(
    "entry",
    [
        "{name: orders}",
        "&o\n    name: orders",
        "name: orders\n    description: ''\n    columns: [{name: id}]",
    ],
)
def test_where_a_line_would_have_to_change_it_says_so(bundle, project, entry):
    root = project({"s.yml": f"models:\n  - {entry}\n"})
    report = export(bundle, "dbt", root, apply=True)
    assert report.files == [] and "would change a line" in report.notices[0].message


def test_a_model_with_no_entry_gets_a_file_and_a_source_its_own_table(bundle, project):
    sources = "sources:\n  - name: raw\n    tables:\n      - name: users\n        identifier: people\n"
    root = project({"s.yml": sources, "dim.sql": "{{ config(alias='people') }}", "bare.sql": "", "x.sql": ""})
    assert export(bundle, "dbt", root, apply=True).files == ["models/dim.yml", "models/s.yml"]
    assert yaml.safe_load((root / "models/dim.yml").read_text())["models"] == [
        {"name": "dim", "description": "A person."}
    ]
    assert (root / "models/s.yml").read_text().count('"As loaded."') == 1


def test_beside_a_file_that_cannot_be_read_no_entry_is_doubled(bundle, project):
    report = export(bundle, "dbt", project({"s.yml": "models: [", "orders.sql": ""}), apply=True)
    assert report.files == [] and report.notices[0].subject == "models/s.yml"


def test_our_text_keeps_its_origin_when_a_manifest_brings_it_back(team, project):
    team.enrich()
    root = project({"orders.sql": ""})
    export(team.bundle, "dbt", root, apply=True)
    sent = texts_in(yaml.safe_load((root / "models/orders.yml").read_text())["models"][0])
    columns = {"id": {"description": sent["id"]}, "total": {"description": "Theirs."}}
    team.enrich("--dbt", save_manifest(root, model("orders", columns=columns, description=sent[""])))
    said = ClaimStore(Workspace(team.bundle).state).said("orders", Description)
    assert [each for each, checked in said if checked.claim.origin is Origin.DBT] == [
        Description("Theirs.", "total")
    ]


@pytest.mark.slow
def test_a_column_is_not_listed_where_dbt_would_clear_its_policy_tag(strict_bigquery, project, tmp_path):
    tag = {"names": ["projects/p/locations/us/taxonomies/1/policyTags/2"]}
    fields = [
        field("n", "INTEGER", description="x" * 2000),
        field("pay", "STRING", description="Pay.", policyTags=tag),
    ]
    dataset = strict_bigquery.add("p.d", table("staff", fields, rows=[(1, "a")]))
    reference_agent.enrich("bq", dataset, tmp_path / "b", model="none")
    assert "name: pay" in export(tmp_path / "b", "dbt", project({"staff.sql": ""})).diff
    report = export(tmp_path / "b", "dbt", project({}, "models:\n  +persist_docs: {columns: true}\n"))
    assert "name: pay" not in report.diff and "clears the policy tag" in report.notices[0].message
    assert "x" * 1023 + "…" in report.diff


@pytest.mark.slow
def test_real_dbt_parses_the_project_and_shows_the_text(tmp_path, cli):
    root = shutil.copytree(HERE / "project", tmp_path / "cycles")
    with duckdb.connect(root / "cycles.duckdb") as database:
        database.execute((HERE / "raw.sql").read_text())
    (root / "models" / "plans.sql").write_text("SELECT plan || '!' AS plan FROM {{ ref('riders') }}")
    dbt(root, "build")
    bundle = enrich(root, tmp_path / "bundle").bundle
    cell = AWKWARD.replace('"', '""')
    rows = f'table,column,description\nplans,plan,"{cell}"\nraw.app_accounts,id,The account.\n'
    (tmp_path / "d.csv").write_text(rows)
    assert cli("ingest", tmp_path / "d.csv", "--bundle", bundle).status == 0
    old = (root / "models" / "schema.yml").read_text()
    assert cli("export", "--bundle", bundle, "--format", "dbt", "--out", root, "--apply").status == 0
    assert only_added(old, (root / "models" / "schema.yml").read_text())
    dbt(root, "parse")
    manifest = json.loads((root / "target" / "manifest.json").read_text())
    assert manifest["nodes"]["model.cycles.plans"]["columns"]["plan"]["description"] == AWKWARD
    assert manifest["sources"]["source.cycles.app.accounts"]["columns"]["id"]["description"] == "The account."

"""`enrich` through the real BigQuery client, against the emulator."""

import shutil

import pytest

from reference_agent.okf.bundle import Bundle
from reference_agent.okf.schema import schema_entries
from tests.support.model_server import well_behaved
from tests.support.site_fixtures import page
from tests.support.team_fixtures import files_of

MIB = 2**20


@pytest.fixture
def enrich(cli, tmp_path, model_server):
    def run(dataset, *flags, status=0):
        model_server.requests.clear()
        ran = cli("enrich", "--source", "bq", "--dataset", dataset, "--out", tmp_path / "b", "--json", *flags)
        assert ran.status == status, ran
        return ran.json

    return run


@pytest.mark.parametrize(
    ("snapshot", "concept_id", "fields"),
    [
        ("ga4_obfuscated_sample_ecommerce", "tables/events_", 108),
        ("stackoverflow", "tables/votes", 4),
        ("crypto_bitcoin", "tables/blocks", 13),
    ],
)
def test_the_three_commands(
    enrich,
    cli,
    bigquery,
    shared_data,
    model_server,
    site,
    outside_judge,
    tmp_path,
    snapshot,
    concept_id,
    fields,
):
    dataset, bundle = bigquery.load_snapshot(shared_data / "bigquery" / f"{snapshot}.json"), tmp_path / "b"
    site.pages["/docs"] = page("Docs", "All about the data.")
    (tmp_path / "seeds.txt").write_text(f"{site.url}/docs\n")
    report = enrich(dataset, "--web-seed-file", tmp_path / "seeds.txt")
    assert (report["dropped"], report["pages_read"], report["undescribed_columns"]) == ([], 1, 0)
    document = Bundle(bundle).read(f"{concept_id}.md")
    assert document.body.count("\n| `") == len(schema_entries(document.body)) == fields

    before = files_of(bundle)
    model_server.respond = reworded
    enrich(dataset, "--concept", concept_id, "--no-web")
    assert [request.subject for request in model_server.requests] == [f"Concept: {concept_id}"]
    changed = [
        path for path, data in files_of(bundle).items() if path.startswith("tables/") and data != before[path]
    ]
    assert changed == [f"{concept_id}.md"]

    assert cli("visualize", "--bundle", bundle).status == cli("lint", "--bundle", bundle).status == 0
    assert cli("diff", "--source", "bq", "--dataset", dataset, "--bundle", bundle).status == 0
    outside_judge(bundle)


def reworded(request):
    call = well_behaved(request)
    call.args["overview"] = "Another overview."
    return call


@pytest.mark.parametrize(
    ("name", "snapshot", "version"),
    [
        ("google-ga4-v0.1", "ga4_obfuscated_sample_ecommerce", "0.1"),
        ("google-stackoverflow-v0.2", "stackoverflow", "0.2"),
    ],
)
def test_adoption_loses_nothing(
    enrich, bigquery, shared_data, outside_judge, tmp_path, name, snapshot, version
):
    theirs, bundle = Bundle(shared_data / "bundles" / name), Bundle(tmp_path / "b")
    for path, data in files_of(theirs.root).items():
        bundle.write(path, data)
    dataset = bigquery.load_snapshot(shared_data / "bigquery" / f"{snapshot}.json")
    enrich(dataset)
    enrich(dataset, "--force")
    concepts = bundle.scan().concepts
    assert bundle.version(concepts.values()) == version
    for concept_id, old in theirs.scan().concepts.items():
        new = concepts[concept_id]
        remaining = iter(new.body.split("\n"))
        assert all(line in remaining for line in old.body.split("\n") if line.strip()), concept_id
        assert all(
            new.fields[key] == old.fields[key] for key in old.fields.keys() - {"generated", "timestamp"}
        )
        assert not concept_id.startswith("tables/") or "| Nulls | Values |" in new.body
    assert set((theirs.root / "index.md").read_text().split("\n")) <= set(
        bundle.read("index.md").body.split("\n")
    )
    outside_judge(bundle.root)


def test_a_bundle_on_another_dataset_is_refused(cli, bigquery, shared_data, tmp_path):
    shutil.copytree(
        shared_data / "bundles" / "google-ga4-v0.1", tmp_path / "b", copy_function=shutil.copyfile
    )
    (tmp_path / "b").chmod(0o755)
    before, dataset = files_of(tmp_path), bigquery.new_dataset("CREATE TABLE `{d}.t` AS SELECT 1 AS a")
    ran = cli("enrich", "--source", "bq", "--dataset", dataset, "--out", tmp_path / "b", "--model", "none")
    assert (ran.status, files_of(tmp_path)) == (2, before) and "ga4_obfuscated" in ran.err


def test_a_description_from_the_source_outranks_the_model_s(enrich, bigquery, tmp_path):
    dataset = bigquery.new_dataset(
        "CREATE TABLE `{d}.t` (a INT64 OPTIONS (description = 'In <b>cents</b>.'), b ARRAY<STRING>) "
        "OPTIONS (description = 'From the source.')"
    )
    enrich(dataset)
    document = Bundle(tmp_path / "b").read("tables/t.md")
    assert document.text("description") == "From the source."
    assert [(entry.type, entry.description) for entry in schema_entries(document.body)] == [
        ("INTEGER", "In &lt;b>cents&lt;/b>."),
        ("ARRAY<STRING>", "Scripted meaning of b."),
    ]


def test_the_budget_holds_and_an_unchanged_night_bills_nothing(
    enrich, bigquery, billing_proxy, tmp_path, monkeypatch
):
    names = [f"t{number}" for number in range(6)]
    dataset = bigquery.new_dataset(*(f"CREATE TABLE `{{d}}.{name}` AS SELECT 1 AS a" for name in names))
    billing_proxy.sizes = dict.fromkeys(names, 40 * MIB)
    plan = enrich(dataset, "--dry-run")["plan"]
    assert (plan["bytes"], billing_proxy.billed) == (240 * MIB, 0)

    report = enrich(dataset, "--max-bytes", "100MiB")
    assert 0 < report["bytes_billed"] == billing_proxy.billed <= 100 * MIB
    assert any("--max-bytes" in notice["message"] for notice in report["notices"])
    before = files_of(tmp_path / "b")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "4000000000")
    assert enrich(dataset, "--max-bytes", "100MiB")["bytes_billed"] == 0
    assert files_of(tmp_path / "b") == before

    report = enrich(dataset)
    assert (report["notices"], report["model_calls"]) == ([], 0)


def test_a_table_denied_tonight_is_left_alone(enrich, bigquery, billing_proxy, tmp_path):
    dataset = bigquery.new_dataset(*(f"CREATE TABLE `{{d}}.{name}` AS SELECT 1 AS a" for name in "tu"))
    enrich(dataset)
    before = files_of(tmp_path / "b")
    billing_proxy.denied = {"t"}
    assert [remark["subject"] for remark in enrich(dataset, status=1)["failed"]] == ["tables/t"]
    assert files_of(tmp_path / "b") == before

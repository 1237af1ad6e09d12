"""The project beside this file, built by dbt itself."""

import shutil
from pathlib import Path

import duckdb
import pytest

import reference_agent
from reference_agent.okf import markdown
from reference_agent.okf.schema import schema_entries
from tests.support.real_dbt import dbt
from tests.support.team_fixtures import files_of

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent


def enrich(project, out, manifest="target", **options):
    return reference_agent.enrich(
        "duckdb",
        project / "cycles.duckdb",
        out,
        schema=["raw", "marts"],
        model="none",
        dbt=project / manifest / "manifest.json",
        **options,
    )


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = shutil.copytree(HERE / "project", tmp_path_factory.mktemp("dbt") / "cycles")
    with duckdb.connect(folder / "cycles.duckdb") as database:
        database.execute((HERE / "raw.sql").read_text())
    dbt(folder, "build")
    return folder


@pytest.fixture(scope="module")
def report(project):
    return enrich(project, project / "bundle")


@pytest.fixture(scope="module")
def concepts(report):
    return reference_agent.open_bundle(report.bundle).concepts


def descriptions(concepts):
    return {
        f"{name.removeprefix('tables/')}.{entry.name}": entry.description
        for name, concept in concepts.items()
        for entry in schema_entries(concept.body)
        if entry.description
    }


def test_every_described_column_is_described(concepts):
    found = descriptions(concepts)
    assert found.keys() == {
        *("raw/app_accounts.handle", "raw/rentals.account", "raw/docks.code", "marts/dock_days.dock"),
        "marts/trips_legacy.trip_id",  # which passes on that of `trips`
        *(f"marts/riders.{name}" for name in ("rider_id", "handle", "plan")),
        *(f"marts/trips.{name}" for name in ("trip_id", "taken_by", "start_dock", "minutes", "state")),
    }
    assert found["marts/trips.minutes"] == "How long the lock was open."
    assert concepts["tables/marts/trips"].description.startswith("One row for each trip that a paying")


def test_the_report_names_the_two_false_tests_and_nothing_else(report):
    assert report.ok
    assert [notice for notice in report.notices if "dbt" in notice.message] == []
    about_dbt = sorted(report.changes, key=lambda change: change.concept)
    assert [change.concept for change in about_dbt] == ["tables/marts/dock_days", "tables/marts/trips"]
    assert "`unique_dock_days_dock`" in about_dbt[0].message
    assert (
        "False for 6 of 280 rows" in about_dbt[1].message and "Not documented: `lost`" in about_dbt[1].message
    )


def test_true_tests_and_constraints_are_stated(concepts):
    for table, rule in [
        ("trips", "`trip_id` is unique"),
        ("trips", "`fare > 0`, where `state = 'ended'`"),
        ("trips", "`minutes >= 1 AND minutes <= 600`"),
        ("dock_days", "`dock`, `day` are unique together"),
        ("riders", "`plan <> ''`"),
        ("riders", "Never null: `rider_id`"),
    ]:
        assert f"- {rule}. From dbt; holds on all rows." in concepts[f"tables/marts/{table}"].body


def test_owners_tags_status_exposures_and_lineage_through_an_ephemeral_model(concepts):
    trips, days = concepts["tables/marts/trips"], concepts["tables/marts/dock_days"]
    assert trips.tags == ["core", "daily"] and "**Owner:** Operations analytics" in trips.body
    assert "**Owner:** Growth" in concepts["tables/marts/riders"].body
    assert concepts["tables/marts/trips_legacy"].frontmatter["status"] == "deprecated"
    assert "[Morning report](https://example.com/morning)" in days.body
    assert "**Built from:** [raw.rentals]" in trips.body
    assert "**Feeds:** [marts.trips]" in concepts["tables/raw/rentals"].body


def test_marked_columns_show_no_value(report):
    assert not [path for path, data in files_of(Path(report.bundle)).items() if b"quokka" in data]


@pytest.mark.parametrize(
    ("name", "by_hand"),
    [
        ("takings", "SUM(fare) FILTER (state <> 'refunded')"),
        ("trip-count", "COUNT(*)"),
        ("active-members", "COUNT(DISTINCT taken_by) FILTER (taken_by % 2 = 1)"),
        ("takings-per-trip", "SUM(fare) FILTER (state <> 'refunded') / COUNT(*)"),
        ("takings-before-tax", "SUM(fare) FILTER (state <> 'refunded') / 1.25"),
    ],
)
def test_a_metric_s_query_gives_its_value(project, concepts, name, by_hand):
    [metric] = [c for c in concepts.values() if c.id.replace("_", "-") == f"references/metrics/{name}"]
    assert metric.id in concepts["tables/marts/trips"].links
    [query] = markdown.code_blocks(metric.body)
    with duckdb.connect(project / "cycles.duckdb", read_only=True) as database:
        [(found,)] = database.execute(query.text).fetchall()
        [(right,)] = database.execute(f"SELECT {by_hand} FROM marts.trips").fetchall()
    assert float(found) == pytest.approx(float(right))


def test_a_metric_over_a_window_is_described_without_a_query(concepts):
    [metric] = [concept for concept in concepts.values() if concept.title == "Weekly riders"]
    assert "7 × day" in metric.body and not markdown.code_blocks(metric.body)


def test_a_second_night_changes_no_byte_and_the_bundle_is_sound(project, report, cli):
    before = files_of(project / "bundle")
    assert enrich(project, project / "bundle").changes == []
    assert files_of(project / "bundle") == before
    assert cli("lint", "--bundle", project / "bundle").status == 0


def test_an_uncompiled_manifest_of_a_development_target_can_be_mapped(project, concepts, tmp_path):
    dbt(project, "parse", "--target", "dev", "--target-path", "dev")
    with pytest.raises(reference_agent.UsageError, match="--dbt-schema dbt_kim_marts=marts"):
        reference_agent.enrich(
            "duckdb",
            project / "cycles.duckdb",
            tmp_path,
            schema="marts",
            model="none",
            dbt=project / "dev/manifest.json",
        )
    enrich(project, tmp_path, "dev", dbt_schemas=["dbt_kim_*=*"])
    assert descriptions(reference_agent.open_bundle(tmp_path).concepts) == descriptions(concepts)

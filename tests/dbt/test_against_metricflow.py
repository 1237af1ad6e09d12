"""The semantic layer beside this file: what we compile gives what MetricFlow's SQL gives."""

import shutil
from pathlib import Path

import duckdb
import pytest

import reference_agent
from reference_agent.documents.reading.view import BundleView
from reference_agent.sql.metrics.compiling import compile_metrics
from reference_agent.store.workspace import Workspace
from tests.dbt.test_real_dbt import dbt
from tests.support.metricflow import answer, metricflow_sql

pytestmark = pytest.mark.slow

METRICS = [
    *("takings", "cash_in", "priced", "sold_sailings", "mean_fare", "top_fare", "median_fare", "high_seats"),
    *("seats", "fuel", "sailings", "late"),
    *("vehicle_takings", "dear_takings", "northern_takings", "spring_takings", "early_takings"),
    *("late_share", "takings_a_sailing", "car_share", "margin", "fast_margin"),
]
GRAINS = ("day", "week", "month", "quarter", "year")
# As we name them, and as MetricFlow does.
CUTS = [
    ([], []),
    *(([f"time:{grain}"], [f"metric_time__{grain}"]) for grain in GRAINS),
    (["vessel_kind"], ["sailing__vessel_kind"]),
    (["sailed_at:month", "vessel_kind"], ["sailing__sailed_at__month", "sailing__vessel_kind"]),
]
QUESTIONS = [
    *(([name], *cut) for name in METRICS for cut in CUTS),
    *((["takings", "fuel", "late_share", "dear_takings"], *cut) for cut in CUTS),
    (["takings", "car_share"], ["fare_class"], ["ticket__fare_class"]),
    (["takings"], ["sailings.from_port.coast"], ["sailing__origin__coast"]),
    (["fuel"], ["from_port.coast"], ["origin__coast"]),
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = shutil.copytree(Path(__file__).parent / "layer", tmp_path_factory.mktemp("dbt") / "ferries")
    dbt(folder, "run")
    manifest = folder / "target/manifest.json"
    reference_agent.enrich("duckdb", folder / "ferries.duckdb", folder / "bundle", model="none", dbt=manifest)
    return folder


@pytest.fixture(scope="module")
def knowledge(project):
    workspace = Workspace(project / "bundle")
    return BundleView(workspace.concepts, workspace.state).knowledge[0]


@pytest.fixture(scope="module")
def theirs(project):
    return metricflow_sql(project, [(metrics, by) for metrics, _, by in QUESTIONS])


def test_all_but_running_totals_and_offsets_are_defined(knowledge):
    assert sorted(knowledge.definitions) == sorted(METRICS)


@pytest.mark.parametrize("at", range(len(QUESTIONS)), ids=["-".join(m + by) for m, by, _ in QUESTIONS])
def test_the_results_are_equal(project, knowledge, theirs, at):
    metrics, by, _ = QUESTIONS[at]
    with duckdb.connect(project / "ferries.duckdb", read_only=True) as database:
        ours = answer(database, compile_metrics(knowledge, metrics, by).sql, metrics)
        assert ours == pytest.approx(answer(database, theirs[at], metrics))
        assert any(ours.values())

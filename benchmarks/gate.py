"""`check --dbt` on a large project with a few changed models, against loading the manifest's JSON."""

import json
import tempfile
from pathlib import Path
from typing import Any

import duckdb

import reference_agent
from benchmarks.dbt import COLUMNS, cpu_seconds, manifest
from benchmarks.figures import Figure
from reference_agent.gate import ProjectCheck, check_project
from reference_agent.retrieval.cache import open_cache
from reference_agent.retrieval.table_graph import TableGraph

MODELS = 2_000
CHANGED = range(500, 1_000, 50)  # each has two readers


def build(folder: Path) -> None:
    with duckdb.connect(folder / "shop.duckdb") as database:
        database.execute("CREATE SCHEMA marts")
        columns = ", ".join(f"{name} TEXT" for name in COLUMNS)
        database.execute(";".join(f"CREATE TABLE marts.model_{n} ({columns})" for n in range(MODELS)))
    (path := folder / "main.json").write_text(json.dumps(manifest(MODELS)))
    reference_agent.enrich(
        "duckdb", folder / "shop.duckdb", folder / "bundle", schema="marts", model="none", dbt=path
    )


def figures(folder: Path) -> list[Figure]:
    """Each changed model renames a column."""
    changed: Any = manifest(MODELS)
    for node in (changed["nodes"][f"model.shop.model_{number}"] for number in CHANGED):
        node["raw_code"] = node["compiled_code"] = node["raw_code"].replace("figure_3", "figure_3 as third")
    (path := folder / "manifest.json").write_text(json.dumps(changed))

    def judged() -> ProjectCheck:
        with open_cache(folder / "bundle") as cache:
            return check_project(TableGraph(cache), path)

    assert [each.rule for each in judged().findings] == ["broken-model"] * 2 * len(CHANGED)
    baseline = cpu_seconds(lambda: json.loads(path.read_bytes()))
    name = f"`check --dbt` on {MODELS:,} models with {len(CHANGED)} changed, against `json.load`"
    return [Figure(name, cpu_seconds(judged) / baseline, "×", at_most=5, baseline=f"{baseline:.2f} s")]


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        build(Path(folder))
        return figures(Path(folder))

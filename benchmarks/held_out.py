"""Traps, `check` and `context` on a warehouse and queries that were written without sight of the code."""

import re
import tempfile
from pathlib import Path

import duckdb
import yaml

import reference_agent
from benchmarks.figures import Figure

FILES = Path(__file__).with_name("warehouses")


def measure() -> list[Figure]:
    script = (FILES / "bikes.sql").read_text()
    planted = {
        name: set(kinds.split()) for name, kinds in re.findall(r"CREATE TABLE (\w+) AS(?:  -- (.*))?", script)
    }
    pairs = yaml.safe_load((FILES / "bikes.yml").read_text())
    with tempfile.TemporaryDirectory() as folder:
        database, bundle = Path(folder, "bikes.duckdb"), Path(folder, "bundle")
        with duckdb.connect(database) as connection:
            connection.execute(script)
        reference_agent.enrich("duckdb", database, bundle, model="none")
        concepts = reference_agent.open_bundle(bundle).concepts
        naive, right = (
            [bool(reference_agent.check(bundle, p[key])) for p in pairs] for key in ("naive", "sql")
        )
        complete = [
            {f"tables/{name}" for name in re.findall(r"(?:FROM|JOIN) (\w+)", pair["sql"]) if name in planted}
            <= set(reference_agent.context(bundle, pair["question"]).concepts)
            for pair in pairs
        ]
    stated = {
        name: {
            trap["kind"]
            for trap in concepts[f"tables/{name}"].frontmatter.get("x-reference-agent-traps", ())
            if not trap.get("suspected")
        }
        for name in planted
    }
    found = [kind in stated[name] for name, kinds in planted.items() for kind in kinds]
    alarms = [bool(stated[name]) for name, kinds in planted.items() if not kinds]
    return [
        _share("traps stated", found, at_least=0.9),
        _share("clean tables with a trap", alarms, at_most=0.05),
        _share("naive queries flagged", naive, at_least=0.85),
        _share("right queries flagged", right, at_most=0.08),
        _share("contexts with every table needed", complete, at_least=0.9),
    ]


def _share(name: str, outcomes: list[bool], **target: float) -> Figure:
    return Figure(
        f"Bicycle hire: {name} ({sum(outcomes)} of {len(outcomes)})", sum(outcomes) / len(outcomes), **target
    )

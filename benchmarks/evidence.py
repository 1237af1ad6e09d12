"""What profiles and joins cost, on real data and over many tables."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

from benchmarks.figures import Figure, run_command, run_process
from benchmarks.workload import build_database
from tests.support.needs import TOOLS

SUMMARIZE = """
import duckdb, pathlib, sys
for path in pathlib.Path(sys.argv[1]).glob("*.csv"):
    duckdb.execute(f"CREATE TABLE {path.stem} AS FROM read_csv(?, nullstr = 'NA')", [str(path)])
    duckdb.execute(f"SUMMARIZE {path.stem}").fetchall()
"""


def measure() -> list[Figure]:
    flights = TOOLS / "flights"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        theirs = min(run_process(sys.executable, "-c", SUMMARIZE, flights).seconds for _ in range(3))
        runs = [_facts_alone("files", flights, folder / f"flights{attempt}") for attempt in range(3)]
        databases = [build_database(folder, tables) for tables in (100, 1_000)]
        few, many = (_facts_alone("sqlite", path, path.with_suffix("")).seconds for path in databases)
        few_queries, many_queries = map(_count_queries, databases)
    ours = min(run.seconds for run in runs)
    return [
        Figure("Flights, whole command with no model", ours, "s"),
        Figure("The same against DuckDB's load and `SUMMARIZE`", ours / theirs, "×", at_most=5),
        Figure("Flights, peak memory", max(run.peak_mb for run in runs), "MB", at_most=1_000),
        Figure("Queries, 1,000 tables against 100", many_queries / few_queries, "×", at_most=12),
        Figure("Time, 1,000 tables against 100", many / few, "×", at_most=12),
    ]


def _facts_alone(kind: str, dataset: Path, out: Path):
    return run_command("enrich", "--source", kind, "--dataset", dataset, "--out", out, "--model", "none")


def _count_queries(database: Path) -> int:
    from reference_agent.catalog.privacy import Privacy
    from reference_agent.engines import SourceOptions, open_source
    from reference_agent.evidence.profile.profiler import profile_table
    from tests.support.join_trials import find_joins

    with closing(open_source("sqlite", SourceOptions(str(database)))) as source:
        dataset = source.read_catalog()
        with mock.patch.object(source, "query", wraps=source.query) as query:
            profiles = {
                table.name: profile_table(source, dataset, table, Privacy()) for table in dataset.tables
            }
            find_joins(source, dataset, profiles)
    return len(query.call_args_list)

"""How many of a database's true joins are found without its declared keys, and at what cost."""

import runpy
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from benchmarks.figures import Figure, run_command
from reference_agent.engines import SourceOptions, open_source
from tests.support.generated_schemas import SCHEMAS, generate, lookalikes
from tests.support.join_trials import CountingSource, find_joins, infer, profile_all, strip_keys
from tests.support.needs import SHARED_DATA

PUBLIC = (
    ("Mondial", "mondial.sqlite", ("--source", "sqlite")),
    ("AdventureWorks in five schemas", "adventureworks", ("--source", "files", "--schema", "*")),
    ("OMOP", "omop", ("--source", "files")),
)


def measure() -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for original in sorted((SHARED_DATA / "databases").glob("*.sqlite")):
            truth = strip_keys(original, folder / original.name)
            figures += accuracy(original.stem.title(), infer(folder / original.name), truth)
        for title, stem, flags in PUBLIC:
            if (SHARED_DATA / "joins").is_dir():
                figures += scored(title, stem, flags, folder)
        found, truth = set(), set()
        for schema in SCHEMAS:
            path = folder / f"{schema.stem}.sqlite"
            truth |= {(schema.stem, join) for join in generate(schema.read_text("utf-8"), path)}
            found |= {(schema.stem, join) for join in infer(path)}
        figures += accuracy(f"{len(SCHEMAS)} generated schemas", found, truth)
        few, many = trial(folder, 100), trial(folder, 1000)
        # In turn, so that a slow spell of the machine does not fall on one size alone.
        rounds = [(few(), many()) for _ in range(5)]
        (few_queries, few_seconds), (queries, seconds) = map(min, zip(*rounds, strict=True))
    return [
        *figures,
        Figure("Joins: queries for 1,000 tables against 100", queries / few_queries, "×", at_most=12),
        Figure("Joins: CPU time for 1,000 tables against 100", seconds / few_seconds, "×", at_most=12),
    ]


def accuracy(name: str, found: set, truth: set) -> list[Figure]:
    right = len(found & truth)
    return [
        Figure(f"Join precision: {name} ({len(found)} found)", right / max(len(found), 1), at_least=0.95),
        Figure(f"Join recall: {name} ({len(truth)} true)", right / len(truth), at_least=0.90),
    ]


def scored(title: str, name: str, flags: tuple[str, ...], folder: Path) -> list[Figure]:
    """The whole command, judged by the scorer that comes with the data."""
    dataset = SHARED_DATA / "joins" / name
    run_command("enrich", *flags, "--dataset", dataset, "--out", folder / dataset.stem, "--model", "none")
    score = runpy.run_path(str(SHARED_DATA.parent / "tools" / "score_joins.py"))["score"]
    stated, wrong, asked, missed = map(len, score(folder / dataset.stem, dataset.with_suffix(".txt")))
    return [
        Figure(f"Join precision: {title} ({stated} found)", 1 - wrong / max(stated, 1), at_least=0.97),
        Figure(f"Join recall: {title} ({asked} true)", 1 - missed / asked, at_least=0.90),
    ]


def trial(folder: Path, count: int) -> Callable[[], tuple[int, float]]:
    """A function that finds the joins of `count` tables, and returns its queries and CPU seconds."""
    path = folder / f"{count}.sqlite"
    generate(lookalikes(count), path)
    with closing(open_source("sqlite", SourceOptions(str(path)))) as source:
        dataset, profiles = profile_all(source)
    repeats = 1000 // count  # equally long timings meet the same noise and garbage collections

    def cost() -> tuple[int, float]:
        start = time.process_time()
        for _ in range(repeats):
            # SQLite remembers 128 statements, which would favour the small database on a used connection.
            with closing(open_source("sqlite", SourceOptions(str(path)))) as source:
                counting = CountingSource(source)
                find_joins(counting, dataset, profiles)
        return len(counting.queries), (time.process_time() - start) / repeats

    return cost

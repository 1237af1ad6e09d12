"""`check` and `context`: how often they are right, and their speed on a bundle of 2,000 tables."""

import asyncio
import re
import runpy
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from mcp import Client, StdioServerParameters

from benchmarks.figures import Figure, run_command
from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library
from tests.support import query_pairs
from tests.support.needs import SHARED_DATA
from tests.support.query_pairs import Pair
from tests.support.trap_warehouses import SUBJECTS, Warehouse, warehouse

TABLES = 2_000
TIMED = 12  # pairs
PUBLIC = (("BEAVER", 0.55), ("ACME", 0.9), ("BIRD", 0.97))


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, houses = Path(scratch), [warehouse(subject) for subject in SUBJECTS]
        bundles = [query_pairs.bundle_of(house, folder) for house in houses]
        return [*accuracy(houses, bundles), *on_public_questions(), *speed(houses[0], bundles[0], folder)]


def accuracy(houses: list[Warehouse], bundles: list[Path]) -> list[Figure]:
    """With the traps and joins that `enrich` finds. The questions are in the first warehouse's words."""
    scores, held = [], []
    for house, bundle in zip(houses, bundles, strict=True):
        pairs = query_pairs.pairs_for(house, "seen")
        with closing(Library(Bundle(bundle))) as library:
            scores.append(query_pairs.score(pairs, library.findings))
            for pair in pairs if house is houses[0] else ():
                context = library.context_for(pair.question)
                held.append(not query_pairs.tables_missing_from(context, house, pair.right))
    total = sum(score.pairs for score in scores)
    of = f"{scores[0].pairs} pairs on {len(houses)} warehouses"
    return [
        Figure(
            f"`check`, naive queries flagged, {of}",
            1 - sum(len(s.missed) for s in scores) / total,
            at_least=0.85,
        ),
        Figure(
            f"`check`, right queries flagged, {of}", sum(len(s.blamed) for s in scores) / total, at_most=0.08
        ),
        Figure(f"`context` holds every table, {len(held)} questions", statistics.mean(held), at_least=0.9),
    ]


def on_public_questions() -> Iterator[Figure]:
    """By the scorer that comes with the data, where that is at hand."""
    for name, target in PUBLIC:
        if (folder := SHARED_DATA / "queries" / name.lower()).is_dir():
            score = runpy.run_path(str(SHARED_DATA.parent / "tools" / "score_queries.py"))["score"]
            counts = score(folder, verbose=False)
            held, asked = counts["whole_contexts"], counts["questions"]
            title = f"`context` holds every table and column: {name} ({held} of {asked})"
            yield Figure(title, held / asked, at_least=target)


def speed(house: Warehouse, small: Path, folder: Path) -> list[Figure]:
    bundle, env = folder / "large", {"XDG_CACHE_HOME": str(folder / "cache")}
    multiply(house, small, bundle)
    pairs = query_pairs.pairs_for(house, "seen")
    pairs = pairs[:: len(pairs) // TIMED][:TIMED]
    run_command("search", "orders", "--bundle", bundle, env=env)  # builds the cache
    served, shell = asyncio.run(_served(bundle, pairs, env)), _from_the_shell(bundle, pairs[:5], env)
    sizes = [
        len(run_command("context", pairs[0].question, "--bundle", b, env=env).stdout) for b in (small, bundle)
    ]
    figures = [
        Figure("`context`, its size on 2,000 tables against 19", sizes[1] / sizes[0], "×", at_most=1.5)
    ]
    for place, seconds, limit in (("in the server", served, 5), ("from the shell", shell, 2)):
        baseline = f"search: {seconds['search'] * 1000:.0f} ms"
        for name in ("check", "context"):
            ratio = seconds[name] / seconds["search"]
            figures.append(
                Figure(f"`{name}` {place}, against `search`, 2,000 tables", ratio, "×", limit, None, baseline)
            )
    return figures


def multiply(house: Warehouse, small: Path, large: Path) -> None:
    """The bundle, and copies of its tables and joins under other names, with their measurements."""
    names = re.compile(
        rf"(?<![a-z])(?<![a-z]_)({'|'.join(sorted(house.planted, key=len, reverse=True))})(?!_?[a-z0-9])"
    )
    files = {
        path.relative_to(small).as_posix(): path.read_text() for path in small.rglob("*.*") if path.is_file()
    }
    for copy in range(-(-TABLES // len(house.planted))):
        renamed = rf"team{copy}_\1" if copy else r"\1"
        for name, text in files.items():
            path = large / names.sub(renamed, name)
            if not copy or (path != large / name):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(names.sub(renamed, text))


async def _served(bundle: Path, pairs: list[Pair], env: dict[str, str]) -> dict[str, float]:
    """The median round trip through the real client. No request is made twice."""
    arguments = ["-m", "reference_agent", "serve", "--bundle", str(bundle)]
    seconds: dict[str, list[float]] = {"search": [], "check": [], "context": []}
    async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=env)) as client:
        for pair in pairs:
            calls = {
                "search": ("search", {"query": pair.question}),
                "check": ("check_sql", {"sql": pair.naive}),
                "context": ("context", {"question": pair.question}),
            }
            for name, call in calls.items():
                start = time.perf_counter()
                if (reply := await client.call_tool(*call)).is_error:
                    raise RuntimeError(reply.content)
                seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in seconds.items()}


def _from_the_shell(bundle: Path, pairs: list[Pair], env: dict[str, str]) -> dict[str, float]:
    seconds: dict[str, list[float]] = {"search": [], "check": [], "context": []}
    for pair in pairs:
        for name, text in (("search", pair.question), ("check", pair.naive), ("context", pair.question)):
            seconds[name].append(run_command(name, text, "--bundle", bundle, env=env, ok=(0, 1)).seconds)
    return {name: statistics.median(times) for name, times in seconds.items()}

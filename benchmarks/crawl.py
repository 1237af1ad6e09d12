"""The web pass: calls and request bytes a page, and memory under huge responses.

The site's pages hold 12 KB of text. The seed links to all the others, and every third adds to one table.
"""

import itertools
import json
import random
import sqlite3
import tempfile
import zlib
from contextlib import closing
from pathlib import Path

from benchmarks.figures import Figure, Finished, run_command
from tests.support.findings import note, offered_links
from tests.support.model_server import Call, ModelServer, Request
from tests.support.site_fixtures import Reply, Site, page

TABLES = 16
WORDS = ("value", "holds", "each", "record", "daily", "source", "amount", "period", "when", "loaded", "the")


def measure() -> list[Figure]:
    (_, small, _), (calls, large, again) = _crawl(10), _crawl(100)
    return [
        Figure("Model calls a page, 100 pages", calls, at_most=1, baseline="0.43 to 1.34"),
        Figure("Request a page, 10 pages", small, "KB", at_most=25, baseline="76 KB at best"),
        Figure("Request a page, 100 pages", large, "KB", at_most=25, baseline="342 KB at best"),
        Figure("Its growth from 10 to 100 pages", round(100 * (large / small - 1)), "%", at_most=20),
        Figure("Model calls for the 100 pages, unchanged", again, at_most=0),
        Figure("Peak memory, refusing 200 MB responses", _refuse_huge_responses(), "MB", at_most=500),
    ]


def _crawl(count: int) -> tuple[float, float, int]:
    """Calls and KB a page, and the calls of a second run."""
    chance = random.Random(count)
    pages = {}
    for number in range(count):
        paragraphs = "".join(f"<p>{' '.join(chance.choices(WORDS, k=200))}.</p>" for _ in range(10))
        links = [] if number else [f"/{other}" for other in range(1, count)]
        pages[f"/{number}"] = page(f"Page {number}", _claim(number) + paragraphs, links)
    with tempfile.TemporaryDirectory() as folder, Site(pages) as site, ModelServer() as model:
        model.respond = _answer
        _enrich(Path(folder), model, [f"{site.url}/0"])
        sizes = [request.size for request in model.requests if request.subject.startswith("Page: ")]
        assert len(site.asked) == count
        model.requests.clear()
        _enrich(Path(folder), model, [f"{site.url}/0"])
        return len(sizes) / count, sum(sizes) / count / 1000, len(model.requests)


def _refuse_huge_responses() -> float:
    megabyte = b"x" * 1_000_000
    pages = {
        "/declared": Reply(itertools.repeat(megabyte, 200), headers={"Content-Length": 200_000_000}),
        "/streamed": Reply(itertools.repeat(megabyte, 200)),
        "/endless": Reply(itertools.repeat(megabyte)),
        "/inflating": Reply(_inflating(megabyte, 200), headers={"Content-Encoding": "gzip"}),
    }
    with tempfile.TemporaryDirectory() as folder, Site(pages) as site, ModelServer() as model:
        finished = _enrich(Path(folder), model, [site.url + path for path in pages], status=1)
    assert sum("too large" in each["message"] for each in json.loads(finished.stdout)["failed"]) == len(pages)
    return finished.peak_mb


def _inflating(chunk: bytes, times: int) -> bytes:
    packer = zlib.compressobj(wbits=zlib.MAX_WBITS | 16)
    return b"".join(packer.compress(chunk) for _ in range(times)) + packer.flush()


def _claim(number: int) -> str:
    return f"In table_{number % TABLES}, c1 follows rule {number}."


def _answer(request: Request) -> Call | None:
    if not request.subject.startswith("Page: "):
        return None
    number = int(request.subject.rpartition("/")[2])
    notes = [] if number % 3 else [note(_claim(number), "c1", f"tables/table_{number % TABLES}")]
    return Call("record_findings", notes=notes, references=[], follow=offered_links(request.first_message))


def _enrich(folder: Path, model: ModelServer, seeds: list[str], status: int = 0) -> Finished:
    columns = ", ".join(f"c{number} TEXT" for number in range(15))
    with closing(sqlite3.connect(folder / "data.sqlite")) as connection:
        for number in range(TABLES):
            connection.execute(f"CREATE TABLE IF NOT EXISTS table_{number} ({columns})")
    source = ("--source", "sqlite", "--dataset", folder / "data.sqlite")
    seeded = [word for seed in seeds for word in ("--web-seed", seed)]
    return run_command(
        "enrich", *source, "--out", folder / "bundle", "--json", *seeded, env=model.env, ok=(status,)
    )

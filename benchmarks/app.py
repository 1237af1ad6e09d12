"""The web app: an edit must not cost more in a larger bundle."""

import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.figures import Figure
from reference_agent.visualization import visualize
from tests.support.web_app import serving

SMALL, LARGE = 100, 10_000
EDITS = 30


def measure() -> list[Figure]:
    small, large = map(seconds_an_edit, (SMALL, LARGE))
    return [
        Figure(f"An edit in the web app, {LARGE:,} concepts", large * 1000, "ms"),
        Figure(f"The same, against {SMALL} concepts", large / small, "×", at_most=3),
    ]


def seconds_an_edit(concepts: int) -> float:
    """Until it is saved and shown. The log, indexes and viewer follow later, and do grow with the bundle."""
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Path(scratch, "bundle")
        for number in range(concepts):
            path = bundle / f"f{number % 20}" / f"c{number}.md"
            path.parent.mkdir(parents=True, exist_ok=True)
            body = (
                f"See [another](/f{(number + 1) % 20}/c{(number + 1) % concepts}.md). " + "Some words. " * 60
            )
            path.write_text(
                f"---\ntype: Note\ntitle: Note {number}\ndescription: One of many.\n---\n{body}\n"
            )
        visualize(bundle)
        seconds = []
        with serving(bundle, "--writable", XDG_CACHE_HOME=scratch) as app:
            for number in range(EDITS):
                concept_id = f"f{number % 20}/c{number}"
                seen, start = app.part(concept_id, "description"), time.perf_counter()
                assert app.edit(concept_id, seen, "Edited.")["concept"]["description"] == "Edited."
                seconds.append(time.perf_counter() - start)
        return statistics.median(seconds)

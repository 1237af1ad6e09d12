"""How many personal columns are withheld, and how many harmless look-alikes."""

import tempfile
from pathlib import Path

from benchmarks.figures import Figure
from tests.support.people import cases, withheld


def measure() -> list[Figure]:
    figures = []
    for part, chosen in zip(("tuned on", "set aside"), cases(), strict=True):
        with tempfile.TemporaryDirectory() as folder:
            hidden = withheld(chosen, Path(folder))
        personal = [case in hidden for case in chosen if case.is_personal]
        harmless = [case in hidden for case in chosen if not case.is_personal]
        figures += [
            Figure(f"Withheld: {len(personal)} personal columns, {part}", _share(personal), at_least=0.95),
            Figure(f"Withheld: {len(harmless)} harmless columns, {part}", _share(harmless), at_most=0.05),
        ]
    return figures


def _share(outcomes: list[bool]) -> float:
    return sum(outcomes) / len(outcomes)

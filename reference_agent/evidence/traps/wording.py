"""Pieces of the sentences in which detectors give their evidence. None may quote a value of the data."""

from collections.abc import Sequence

from reference_agent.okf.markup import code


def codes(names: Sequence[str]) -> str:
    """`a`, `b` and `c`."""
    *front, last = map(code, names)
    return f"{', '.join(front)} and {last}" if front else last

"""What a guard finds: a `Finding` whose text tells the writer what to fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from reference_agent.findings import Finding

_MOST_TOLD = 40


class BadPiece(Exception):
    """What the model must fix in one piece of its call, such as a note or a join. The others stand."""

    def __init__(self, rule: str, message: str) -> None:
        super().__init__(message)
        self.problem = refused(rule, message)


@contextmanager
def judging(piece: str, problems: list[Finding]) -> Iterator[None]:
    """Adds a `BadPiece` to `problems`, under the piece's name."""
    try:
        yield
    except BadPiece as bad:
        problems += within(f"{piece}: ", [bad.problem])


def refused(rule: str, message: str) -> Finding:
    return Finding(rule, "", message, severity="error")


def within(opening: str, problems: Iterable[Finding]) -> list[Finding]:
    """The same, after words that name the piece."""
    return [replace(problem, message=opening + problem.message) for problem in problems]


def first_few(problems: Iterable[Finding]) -> list[str]:
    """The texts, for a model or a report. A runaway answer may have thousands."""
    texts = list(dict.fromkeys(problem.text for problem in problems))
    more = len(texts) - _MOST_TOLD
    return [*texts[:_MOST_TOLD], f"And {more:,} more."] if more > 0 else texts

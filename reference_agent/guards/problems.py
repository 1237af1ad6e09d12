"""What a guard finds: a `Finding` whose text tells the writer what to fix."""

from collections.abc import Iterable
from dataclasses import replace

from reference_agent.findings import Finding


def refused(rule: str, message: str) -> Finding:
    return Finding(rule, "", message, severity="error")


def within(opening: str, problems: Iterable[Finding]) -> list[Finding]:
    """The same, after words that name the piece."""
    return [replace(problem, message=opening + problem.message) for problem in problems]


def first_few(problems: Iterable[Finding], most: int = 40) -> list[str]:
    """The texts, for a model or a report. A runaway answer may have thousands."""
    texts = list(dict.fromkeys(problem.text for problem in problems))
    return texts if len(texts) <= most else [*texts[:most], f"And {len(texts) - most:,} more."]

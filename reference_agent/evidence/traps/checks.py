"""The question that confirms a suspicion, and the one statement that asks all of a table's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from reference_agent.catalog import Dialect
from reference_agent.catalog.detection import Pattern
from reference_agent.catalog.traps import Trap
from reference_agent.engines.protocol import Row
from reference_agent.evidence.traps.subject import Subject

_CHECKS_A_STATEMENT = 60


@dataclass(frozen=True)
class Reading:
    """One row of a check's answer."""

    label: str | None
    figures: tuple[float, ...]  # 0 where the engine gave NULL


@dataclass(frozen=True)
class Check:
    """`SELECT label, figures… rest`, and what to make of its rows. It names the table only once."""

    figures: Sequence[str]
    rest: str
    judge: Callable[[list[Reading]], Trap | Sequence[Pattern] | None]
    label: str = "''"  # SQL for a text


def batches(checks: Sequence[Check], subject: Subject) -> list[Sequence[Check]]:
    """One for each statement. BigQuery lets a statement name a sample only once."""
    size = 1 if subject.is_sample else _CHECKS_A_STATEMENT
    return [checks[start : start + size] for start in range(0, len(checks), size)]


def statement(checks: Sequence[Check], dialect: Dialect) -> str:
    """In one statement, BigQuery bills each column once."""
    width = max(len(check.figures) for check in checks)
    parts = []
    for place, check in enumerate(checks):
        figures = [*check.figures, *["0"] * (width - len(check.figures))]
        cells = ", ".join(f"CAST({sql} AS {dialect.real_type}) AS _f{i}" for i, sql in enumerate(figures))
        select = f"SELECT {place} AS _place, {check.label} AS _label, {cells} {check.rest}"
        parts.append(f"SELECT * FROM ({select}) AS _c{place}")
    return " UNION ALL ".join(parts)


def confirmed(checks: Sequence[Check], rows: Sequence[Row]) -> Iterator[Trap | Pattern]:
    """What the rows of `statement` bear out."""
    readings: list[list[Reading]] = [[] for _ in checks]
    for place, label, *figures in rows:
        own = figures[: len(checks[place].figures)]
        readings[place].append(Reading(label, tuple(float(figure or 0) for figure in own)))
    for check, found in zip(checks, readings, strict=True):
        judged = check.judge(found) if found else None
        yield from [judged] if isinstance(judged, Trap) else judged or ()


def count_if(condition: str) -> str:
    return f"COUNT(CASE WHEN {condition} THEN 1 END)"


def differ(one: str, other: str) -> str:
    """True unless two sums agree but for rounding."""
    return f"ABS({one} - ({other})) > 0.011 + 0.0005 * ABS({one})"

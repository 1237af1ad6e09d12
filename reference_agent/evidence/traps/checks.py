"""The question that confirms a suspicion, and the one statement that asks all of a table's."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, compress, islice

from reference_agent.catalog import Dialect
from reference_agent.catalog.detection import Pattern
from reference_agent.catalog.traps import Trap
from reference_agent.engines.protocol import QueryError, Row, Source
from reference_agent.evidence.traps.subject import Subject

_PASSES_A_STATEMENT = 60
_FIGURES_A_PASS = 150
_FEW_ROWS = 10_000


@dataclass(frozen=True)
class Reading:
    """One row of a check's answer."""

    label: str | None
    figures: tuple[float, ...]  # 0 where the engine gave NULL


@dataclass(frozen=True, eq=False)
class Check:
    """`SELECT label, figures… rest`, and what to make of its rows. It names the table only once."""

    figures: Sequence[str]
    rest: str
    judge: Callable[[list[Reading]], Trap | Sequence[Pattern] | None]
    label: str = "''"  # SQL for a text
    refutation: str = ""  # a much cheaper query, which gives a row only if the check would find nothing


def batches(checks: Sequence[Check], subject: Subject) -> list[Sequence[Check]]:
    """One for each statement. BigQuery lets a statement name a sample only once."""
    size, passes = 1 if subject.is_sample else _PASSES_A_STATEMENT, _passes(checks)
    shares = ({*chain(*passes[start : start + size])} for start in range(0, len(passes), size))
    return [[check for check in checks if check in share] for share in shares]


def statement(checks: Sequence[Check], dialect: Dialect) -> str:
    """In one statement, BigQuery bills each column once."""
    passes = _passes(checks)
    wanted = [[sql for check in sharing for sql in check.figures] for sharing in passes]
    width, parts = max(map(len, wanted)), []
    for place, ((check, *_), own) in enumerate(zip(passes, wanted, strict=True)):
        figures = [*own, *["0"] * (width - len(own))]
        cells = ", ".join(f"CAST({sql} AS {dialect.real_type}) AS _f{i}" for i, sql in enumerate(figures))
        select = f"SELECT {place} AS _place, {check.label} AS _label, {cells} {check.rest}"
        parts.append(f"SELECT * FROM ({select}) AS _c{place}")
    return " UNION ALL ".join(parts)


def confirmed(checks: Sequence[Check], rows: Sequence[Row]) -> Iterator[Trap | Pattern]:
    """What the rows of `statement` bear out."""
    passes = _passes(checks)
    readings: dict[Check, list[Reading]] = {check: [] for check in checks}
    for place, label, *cells in rows:
        figures = (float(cell or 0) for cell in cells)
        for check in passes[place]:
            readings[check].append(Reading(label, tuple(islice(figures, len(check.figures)))))
    for check, found in readings.items():
        judged = check.judge(found) if found else None
        yield from [judged] if isinstance(judged, Trap) else judged or ()


def unrefuted(checks: Sequence[Check], subject: Subject, source: Source) -> list[Check]:
    """A small table is not worth the extra query. Where bytes are billed, a few rows cost as much as all."""
    tried = [check for check in checks if check.refutation]
    if tried and subject.rows > _FEW_ROWS and source.bytes_left is None and not subject.table.is_view:
        with suppress(QueryError):
            counts = (f"(SELECT COUNT(*) FROM ({check.refutation}) AS _r)" for check in tried)
            refuted = set(compress(tried, source.query(f"SELECT {', '.join(counts)}")[0]))
            return [check for check in checks if check not in refuted]
    return list(checks)


def _passes(checks: Sequence[Check]) -> list[list[Check]]:
    """Checks on the same rows share one pass over them."""
    passes: dict[tuple[str, str, int], list[Check]] = {}
    figures: Counter[str] = Counter()
    for check in checks:
        passes.setdefault((check.label, check.rest, figures[check.rest] // _FIGURES_A_PASS), []).append(check)
        figures[check.rest] += len(check.figures)
    return list(passes.values())


def count_if(condition: str) -> str:
    return f"COUNT(CASE WHEN {condition} THEN 1 END)"


def differ(one: str, other: str) -> str:
    """True unless two sums agree but for rounding."""
    return f"ABS({one} - ({other})) > 0.011 + 0.0005 * ABS({one})"

"""How two results of one question differ, in a sentence."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from reference_agent.okf.markup import code, count, shortened
from reference_agent.querying.results import QueryResult

_DIGITS = 10  # an engine adds in any order, so the last digits of a sum vary


def shown(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return code(shortened(str(value), 60))
    if isinstance(value, int) or value.is_integer():
        return f"{int(value):,}"
    return f"{value:,.2f}" if abs(value) >= 100 else f"{value:.4g}"


def difference(before: QueryResult, after: QueryResult, how: str = "with the repair") -> str:
    """Empty if they have the same rows, in any order."""
    ours, theirs = before.rows or [], after.rows or []
    lost, gained = _lacking(ours, theirs), _lacking(theirs, ours)
    if not (lost or gained):
        return ""
    if len(ours) != len(theirs) or len(lost[0]) != len(gained[0]):
        return f"This returns {_rows(before)}; {how} it returns {_rows(after)}."
    old = lost[0]
    new = max(gained, key=lambda row: sum(a == b for a, b in zip(_key(old), _key(row), strict=True)))
    at = next(at for at, pair in enumerate(zip(_key(old), _key(new), strict=True)) if pair[0] != pair[1])
    was, now = _told_apart(old[at], new[at])
    if len(ours) == len(old) == 1:
        return f"This returns {was}; {how} it is {now}."
    change = f"{code(before.columns[at])} is {was}; {how} it is {now}."
    if len(ours) == 1:
        return change
    label = f"For {shown(old[0])}, " if at else "In the first, "
    among = f"the first {len(ours):,}" if before.truncated else f"{len(ours):,}"
    return f"{len(lost):,} of {among} rows {'change' if lost[1:] else 'changes'}. {label}{change}"


def _told_apart(one: Any, other: Any) -> tuple[str, str]:
    texts = shown(one), shown(other)
    is_rounded_away = texts[0] == texts[1] and isinstance(one, float) and isinstance(other, float)
    return (f"{one:,.{_DIGITS}g}", f"{other:,.{_DIGITS}g}") if is_rounded_away else texts


def _rows(result: QueryResult) -> str:
    rows = len(result.rows or [])
    return f"more than {count(rows, 'row')}" if result.truncated else count(rows, "row") if rows else "no row"


def _key(row: Sequence[Any]) -> tuple[str, ...]:
    def text(value: Any) -> str:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return repr(value) if not is_number else str(int(value)) if value % 1 == 0 else f"{value:.{_DIGITS}g}"

    return tuple(map(text, row))


def _lacking(rows: Sequence[Sequence[Any]], others: Sequence[Sequence[Any]]) -> list[Sequence[Any]]:
    left, found = Counter(map(_key, others)), []
    for row in rows:
        left[key := _key(row)] -= 1
        found += [row] if left[key] < 0 else []
    return found

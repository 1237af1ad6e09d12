"""Whether an aggregate over a snapshot meets only one of its dates."""

import re
from datetime import date, timedelta

from sqlglot import exp

from reference_agent.catalog.days import day_of
from reference_agent.sql.checks.query import Query
from reference_agent.sql.checks.samples import Sample
from reference_agent.sql.flow.model import Aggregate, ReadColumn, Value

# How SQL names a period, shortest first, and the days that it has at least.
_PERIODS = {
    r"day|%d|%j|%F|\bdd\b": 1,
    r"week|%[WUV]": 7,
    r"month|%m|\bmm\b": 28,
    "quarter": 89,
    r"year|%Y|yyyy": 365,
}
_PREFIXES = {"4": 365, "7": 28}  # the days that so many characters of an ISO date stand for
_DAY = timedelta(days=1)


def is_one_date(query: Query, aggregate: Aggregate, column: ReadColumn) -> bool:
    """True also where the query does something with the date that is not worked out here."""
    if column in query.fixed_in_a_group(aggregate):
        return True
    first, last, step = _calendar(query, column)
    if any(_is_within_a_step(group, column, step) for group in aggregate.groups if column in group.fields):
        return True
    days = [first, last, *([last - step * _DAY] if last and step in (1, 7) and last != first else [])]
    samples = (Sample(query, {column: day.isoformat()}) for day in set(days) if day)
    if column.kind.has_day and sum(bool(each.passes() and each.counts_in(aggregate)) for each in samples) > 1:
        return False
    if column in aggregate.value.guards:
        return True
    for condition in query.conditions_on(frozenset([column])):
        if column.read in condition.spares:
            continue
        if not condition.comparisons and not _is_open_range(condition.node, condition.value):
            return True
        for test in condition.comparisons:
            if len(test.literals) != 1:
                continue
            if test.operator == "=" and _is_within_a_step(test.value, column, step):
                return True
            day = day_of(test.literals[0])
            if day and test.operator in (">", ">="):
                first = max(first or day, day + _DAY if test.operator == ">" and day < date.max else day)
            elif day and test.operator in ("<", "<="):
                last = min(last or day, day - _DAY if test.operator == "<" and day > date.min else day)
    return bool(first and last and (last - first).days < step + step // 10)


def _calendar(query: Query, column: ReadColumn) -> tuple[date | None, date | None, int]:
    """The snapshot's first and last date, and the days from one to the next."""
    figures = query.figures(column)
    ends = [figures.low, figures.high] if figures.low else sorted(figures.values)
    first, last = (day_of(ends[0] or ""), day_of(ends[-1] or "")) if ends else (None, None)
    if not first or not last or (figures.distinct or 0) < 2:
        return first, last, 1
    return first, last, max(1, round((last - first).days / ((figures.distinct or 2) - 1)))


def _is_open_range(node: exp.Expr, value: Value) -> bool:
    """Such as `day >= CURRENT_DATE - 30`."""
    is_range = isinstance(node, exp.GT | exp.GTE | exp.Between) and bool(node.find(exp.Sub, exp.DateSub))
    return is_range and len(value.fields) == 1 and not value.is_computed


def _is_within_a_step(value: Value, column: ReadColumn, step: int) -> bool:
    """Whether the rows that share this function of the date lie on one date of the snapshot."""
    return value.origin == column or _days_of(value.node) <= step


def _days_of(node: exp.Expr | None) -> int:
    """The length of the period to which an expression cuts a date; 1 if it is none that is known."""
    if node is None:
        return 1
    if isinstance(node, exp.Substring | exp.Left):
        length = node.args.get("length") or node.expression
        return _PREFIXES.get(length.name, 1) if length else 1
    # Without the column's own name, which may hold a period's.
    parts = (part for part in node.walk() if not isinstance(part, exp.Column | exp.Identifier))
    text = " ".join(f"{part.key} {part.name if part.is_leaf() else ''}" for part in parts)
    return next((days for pattern, days in _PERIODS.items() if re.search(pattern, text, re.IGNORECASE)), 1)

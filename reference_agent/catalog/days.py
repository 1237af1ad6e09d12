"""The days that a column of times covers."""

import re
from datetime import date

from reference_agent.catalog import Column, ColumnProfile
from reference_agent.catalog.quirks import QuirkKind

_DAY = re.compile(r"(\d{4})[-/]?(\d\d)[-/]?(\d\d)(?:$|[ T])")


def day_of(text: str | None) -> date | None:
    """The day with which a date or timestamp begins."""
    match = _DAY.match(text or "")
    try:
        return date(*map(int, match.groups())) if match else None
    except ValueError:
        return None


def days_of(column: Column, figures: ColumnProfile | None) -> tuple[date, date] | None:
    """The first and last day in a column of times, if they may be shown."""
    if not figures or not (column.kind.has_day or figures.has(QuirkKind.DATES_AS_TEXT)):
        return None
    first, last = day_of(figures.low), day_of(figures.high)
    return (first, last) if first and last else None

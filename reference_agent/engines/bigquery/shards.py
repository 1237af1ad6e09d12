"""Families of tables that differ only in a date at the end of their names."""

import re
from collections import defaultdict
from collections.abc import Iterable

from reference_agent.catalog.days import day_of

DATED = re.compile(r"(.*[^0-9]|)((?:19|20)[0-9]{6})")


def find_families(names: Iterable[str]) -> dict[str, list[str]]:
    """The ascending dates of each prefix that has at least two. One dated table is a backup, not a family."""
    suffixes = defaultdict(list)
    for name in sorted(names):
        if (match := DATED.fullmatch(name)) and day_of(match[2]):
            suffixes[match[1]].append(match[2])
    return {prefix: dates for prefix, dates in suffixes.items() if len(dates) > 1}


def narrowing_digits(dates: list[str], misfits: list[str]) -> str | None:
    """The fewest leading digits of the dates that keep these suffixes out of a wildcard, if any do."""
    for length in (0, 2, 3, 4, 5, 6, 7):  # `events_20*` reads better than `events_2*`
        digits = dates[0][:length]
        if dates[-1].startswith(digits) and not any(suffix.startswith(digits) for suffix in misfits):
            return digits
    return None

"""Families of tables that differ only in a date at the end of their names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import date

DATED = re.compile(r"(.*[^0-9]|)((?:19|20)[0-9]{6})")


def find_families(names: Iterable[str]) -> dict[str, list[str]]:
    """The ascending dates of each prefix that has at least two. One dated table is a backup, not a family."""
    suffixes = defaultdict(list)
    for name in sorted(names):
        if (match := DATED.fullmatch(name)) and _is_date(match[2]):
            suffixes[match[1]].append(match[2])
    return {prefix: dates for prefix, dates in suffixes.items() if len(dates) > 1}


def _is_date(digits: str) -> bool:
    try:
        date.fromisoformat(digits)
    except ValueError:
        return False
    return True

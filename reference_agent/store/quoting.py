"""Quoting replaced text in a report, without private values that a merge may have brought back."""

import re
from collections.abc import Collection

ALL_VALUES = "*"  # among a record's withheld columns, for `--no-samples`

# A value stands in a code span, in quotes or as a figure. A label follows its code, or fills a cell.
_VALUE = re.compile(
    r"`[^`\n]+`(?: [^`(;]+?(?= \(|, `|; labels in))?|'[^']*'|(?<!\w)\d[\w.:/-]*|(?<=\| )[^|\n]+(?= \|)"
)
_QUERY = re.compile(r"```.*\bselect\b", re.DOTALL | re.IGNORECASE)


def without_values(text: str) -> str:
    return _VALUE.sub("…", text)


def safe_to_quote(text: str, withheld: Collection[str]) -> str:
    """The text itself, unless it speaks of a withheld column, is a table's rows, or is a view's SQL."""
    is_named = ALL_VALUES in withheld or any(name in text for name in withheld)
    is_rows = withheld and text.lstrip().startswith("|")
    return without_values(text) if is_named or is_rows or _QUERY.search(text) else text

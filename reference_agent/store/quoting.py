"""Quoting replaced text in a report, without private values that a merge may have brought back."""

import re
from collections.abc import Collection

ALL_VALUES = "*"  # among a record's withheld columns, for `--no-samples`

# A value stands in a code span, in quotes or as a figure. A label follows its code, or fills a cell.
_VALUE = re.compile(
    r"`[^`\n]+`(?: [^`(;]+?(?= \(|, `|; labels in))?|'[^']*'|\d[\d.:/-]*|(?<=\| )[^|\n]+(?= \|)"
)


def without_values(text: str) -> str:
    return _VALUE.sub("…", text)


def safe_to_quote(text: str, withheld: Collection[str]) -> str:
    """The text itself, unless it speaks of a withheld column, is a table's rows, or is a view's SQL."""
    may_quote = ALL_VALUES in withheld or any(name in text for name in withheld)
    may_quote = may_quote or (bool(withheld) and text.lstrip().startswith("|")) or "```" in text
    return without_values(text) if may_quote else text

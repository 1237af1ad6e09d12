"""Telling a document with newer figures from one that says something else. Only the latter is logged."""

import re

_DATE = re.compile(r"\b(?:\d{4}-\d\d-\d\d|(?:19|20)\d{6})\b")
_CODE_OR_FIGURE = re.compile(r"(?s:(`+).+?\1)|(?:(?:under|over) )?(?P<share>\d+(?:\.\d+)?)%|\d[\d,.]*")
_NOTABLE_POINTS = 5  # the step to which the shares of values are rounded


def has_only_newer_figures(old: str, new: str) -> bool:
    """Whether only counts, dates and shares differ, and no share by much. A number in code is no figure."""
    if old.count("\n") != new.count("\n"):  # the usual case, and quick to tell
        return False
    (old_words, old_shares), (new_words, new_shares) = _split(old), _split(new)
    return old_words == new_words and all(map(_is_near, old_shares, new_shares))


def _split(text: str) -> tuple[str, list[float]]:
    """The text without its figures, and its percentages."""
    text = _DATE.sub("0", text)
    shares = [float(found["share"]) for found in _CODE_OR_FIGURE.finditer(text) if found["share"]]
    return _CODE_OR_FIGURE.sub(lambda found: found[0] if found[1] else "0", text), shares


def _is_near(old: float, new: float) -> bool:
    """All and none mean more than a figure does."""
    return old == new or (0 < old < 100 and 0 < new < 100 and abs(old - new) <= _NOTABLE_POINTS)

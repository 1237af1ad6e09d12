"""Telling a description that explains a column from one that only names it."""

import re
from collections.abc import Iterable

from reference_agent.catalog import Column, Origin
from reference_agent.catalog.claims import CheckedClaim, Description
from reference_agent.evidence.lineage.descriptions import as_written

_UNWRITTEN = re.compile(
    r"\W*(?:todo|tbd|tba|fixme|to be (?:done|defined|documented|written))\b", re.IGNORECASE
)
_FILLERS = {"a", "an", "the", "of", "for", "this", "s", "column", "field"}
_LONGEST_LABEL = 2  # words
_LONGEST_WORD = 12  # characters, for scripts that have no spaces


def is_only_labelled(column: Column) -> bool:
    """Whether its description is a TODO, a word or two, or its name again."""
    text = as_written(column.description).strip()
    if not text:
        return False
    words = _words(text)
    is_short = len(words) <= _LONGEST_LABEL and all(len(w) <= _LONGEST_WORD or w.isascii() for w in words)
    is_caption = is_short and not text.endswith((".", "。"))
    return is_caption or bool(_UNWRITTEN.match(text)) or {*words} <= {*_words(column.name)}


def explained_by_model(claims: Iterable[CheckedClaim]) -> dict[str, str]:
    """What the model has put beside the labels of a table, by column."""
    said = (each.claim.statement for each in claims if each.claim.origin is Origin.MODEL)
    return {each.column: each.text for each in said if isinstance(each, Description)}


def adds_nothing(text: str, *known: str) -> bool:
    """Whether it has no word that the others lack."""
    return {*_words(text)} <= {*_words(" ".join(known)), *_FILLERS}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())

"""Finding recorded text inside a block to which a person may have added.

A piece is a fence, a table row, or a paragraph. Its mark holds a word count and a hash, so it is found
again after a formatter has wrapped it, and with any text behind it. A mark reveals no value.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice

from reference_agent.store.normal_form import normal_form
from reference_agent.store.ownership import UNSURE, digest

Span = tuple[int, int]

_PIECE = re.compile(
    r"(`{3,})[^`\n]*\n.*?\n *\1|\|[^\n]*|\S[^\n]*(?:\n *(?![-*+] |\d+[.)] |```|\|)\S[^\n]*)*", re.DOTALL
)
_WORD = re.compile(r"\S+")
_LINE = re.compile(r"^[^\S\n]*(\S.*)", re.MULTILINE)
_COMPARED_WORDS = 300


def split(text: str) -> list[Span]:
    return [match.span() for match in _PIECE.finditer(text)]


def mark(piece: str) -> str:
    return f"{len(piece.split())}:{digest(piece)}"


def marks(text: str) -> list[str]:
    return [mark(text[start:end]) for start, end in split(text)]


def is_fence(piece: str) -> bool:
    return piece.startswith("```")


def opening(text: str, wanted: str) -> Span | None:
    """Where the piece with this mark stands, if the text opens with it."""
    return _span_at(text, len(text) - len(text.lstrip()), wanted)


def search(text: str, wanted: str, start: int = 0) -> Span | None:
    """Where the piece with this mark first stands at the beginning of a line."""
    spans = (_span_at(text, line.start(1), wanted) for line in _LINE.finditer(text, start))
    return next(filter(None, spans), None)


def likeliest(text: str, piece: str, candidates: Sequence[Span]) -> tuple[float, Span | None]:
    """The share of words that `piece` has in common with the most similar candidate, and that candidate.

    A paragraph is also tried without its last lines, which may be a remark under the piece.
    """
    words = _words(piece)
    scored = [
        (SequenceMatcher(None, words, _words(text[start:end]), autojunk=False).ratio(), (start, end))
        for span in candidates
        if is_fence(text[span[0] :]) == is_fence(piece)
        for start, end in _shortenings(text, span)
    ]
    return max(scored, key=lambda pair: pair[0], default=(0, None))


def _span_at(text: str, start: int, wanted: str) -> Span | None:
    count, _, hashed = wanted.removeprefix(UNSURE).partition(":")
    if not count.isdecimal():
        return None
    ends = [word.end() for word in islice(_WORD.finditer(text, start), int(count))][-1:]
    if text.startswith("|", start):  # aligning a table changes the number of words in a row
        ends.append(start + len(text[start:].partition("\n")[0].rstrip()))
    return next(((start, end) for end in ends if digest(text[start:end]) == hashed), None)


def _shortenings(text: str, span: Span) -> Iterator[Span]:
    start, end = span
    if not is_fence(text[start:end]):
        breaks = re.finditer(r"\s*\n", text[start:end])
        yield from ((start, start + found.start()) for found in islice(breaks, 20))
    yield span


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s·¶]+", normal_form(text).removeprefix("- "))[:_COMPARED_WORDS]

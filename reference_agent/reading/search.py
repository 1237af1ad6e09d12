"""Full-text search, ranked by BM25."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

from reference_agent.errors import UsageError
from reference_agent.okf import markdown, markup
from reference_agent.okf.document import Document
from reference_agent.okf.errors import DocumentError
from reference_agent.reading import words
from reference_agent.reading.cache import Cache, label
from reference_agent.reading.findings import open_bundle

MAX_QUERY_CHARACTERS = 2_000
MAX_RANKED = 8_000  # scoring is the cost of a search, and grows with the matches

_WEIGHTS = "12, 6, 3, 1"  # title, column names, description and tags, body
_FIELDS = ("", "{title columns summary}: ", "{title}: ")
_SNIPPET = 200
_PASSAGE = re.compile(
    r"\S.*(?:\n(?![ \t]*(?:[\n|#*+-]|```|\d+\. ))[ \t]*\S.*){0,8}"
)  # a paragraph, item or row
_LINK_TARGET = re.compile(r"(?<=\])\([^()\s]*\)")
_NO_WORDS = re.compile(r"\[\^[^\]]*\]:?|(?<!\\)\||```\w*")


@dataclass(frozen=True)
class Hit:
    id: str
    type: str
    title: str
    snippet: str  # plain text
    deprecated: bool


def search(
    bundle: str | os.PathLike[str],
    query: str,
    *,
    type: str | None = None,
    tag: str | None = None,
    limit: int = 10,
) -> list[Hit]:
    """The best concepts first: those with every word of the query, then those with some."""
    with closing(Cache(open_bundle(bundle))) as cache:
        cache.refresh()
        return find(cache, query, type=type, tag=tag, limit=limit)


def find(
    cache: Cache, query: str, *, type: str | None = None, tag: str | None = None, limit: int, skip: int = 0
) -> list[Hit]:
    if not query.strip() or len(query) > MAX_QUERY_CHARACTERS:
        raise UsageError(f"Give a query of 1 to {MAX_QUERY_CHARACTERS:,} characters.")
    terms = words.terms(query)
    labels = [label(kind, value) for kind, value in (("type", type), ("tag", tag)) if value]
    wanted = min(max(limit, 0) + skip, 2**31)
    numbers: dict[int, None] = {}
    for expression in _expressions(cache, terms, labels):
        numbers |= dict.fromkeys(_ranked(cache, expression, labels, wanted))
        if len(numbers) >= wanted:
            break
    return [hit for number in list(numbers)[skip:wanted] for hit in _hit(cache, number, terms)]


def _expressions(cache: Cache, terms: list[words.Term], labels: list[str]) -> Iterator[str]:
    """Ever wider readings of the query. Where one matches too much, its weightiest fields go first."""
    if not terms:
        return

    def is_narrow(expression: str) -> bool:
        return not cache.query(f"{_matches(labels)} LIMIT 1 OFFSET {MAX_RANKED}", expression, *labels)

    def by_field(expression: str) -> list[str]:
        readings = [f"{fields}({expression})" for fields in _FIELDS]
        first = next(
            (at for at, reading in enumerate(readings[:-1]) if is_narrow(reading)), len(readings) - 1
        )
        return readings[first::-1]

    every = " AND ".join(term.exact for term in terms)
    yield from by_field(every)
    if len(terms) > 1 or terms[0].loose != every:
        telling = [term for term in terms if is_narrow(term.loose)] or terms
        yield from by_field(" OR ".join(term.loose for term in telling))


def _matches(labels: list[str]) -> str:
    has_label = " AND EXISTS (SELECT 1 FROM labels WHERE number = texts.rowid AND label = ?)"
    return "SELECT rowid FROM texts WHERE texts MATCH ?" + has_label * len(labels)


def _ranked(cache: Cache, expression: str, labels: list[str], limit: int) -> list[int]:
    sql = f"{_matches(labels)} ORDER BY bm25(texts, {_WEIGHTS}), rowid LIMIT ?"
    return [number for (number,) in cache.query(sql, expression, *labels, limit)]


def _hit(cache: Cache, number: int, terms: list[words.Term]) -> Iterator[Hit]:
    """Nothing, if the file has just gone."""
    for concept_id, listing in cache.listings("number = ?", number).items():
        with suppress(DocumentError):
            if document := cache.bundle.read(f"{concept_id}.md"):
                snippet = _snippet(document, {word for term in terms for word in term.words})
                yield Hit(concept_id, listing.type, listing.title, snippet, document.deprecated)


def _snippet(document: Document, sought: set[str]) -> str:
    """The first passage with the most of these words. SQLite's own would show the folded text."""
    stems = [word[: max(4, len(word) - 3)] for word in sought]
    description = document.text("description")
    passages = [description, *_PASSAGE.findall(document.body)]
    counts = [sum(map(words.fold(_LINK_TARGET.sub("", text)).__contains__, stems)) for text in passages]
    best = counts.index(max(counts)) if description or max(counts) else min(1, len(passages) - 1)
    text = (
        markdown.plain(_NO_WORDS.sub(" ", passages[best]).strip()) if best else markup.one_line(description)
    )
    first = min((at for at in map(words.fold(text).find, stems) if at >= 0), default=0)
    start = max(0, min(first - _SNIPPET // 4, len(text) - _SNIPPET))
    return "…" * (start > 0) + text[start : start + _SNIPPET] + "…" * (start + _SNIPPET < len(text))

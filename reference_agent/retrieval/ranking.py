"""Full-text search, ranked by BM25."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from reference_agent.catalog.layers import Layer
from reference_agent.errors import UsageError
from reference_agent.okf import markdown, markup
from reference_agent.okf.document import Document
from reference_agent.retrieval import words
from reference_agent.retrieval.cache import Cache, open_cache
from reference_agent.retrieval.cache_rows import label

MAX_QUERY_CHARACTERS = 2_000
MAX_SCORED = 10_000  # matches of one expression; scoring them is the cost of a search

_WEIGHTS = "12, 6, 3, 1"  # title, column names, description and tags, body
# A table that is much read counts twice, and one that nobody reads half.
_SCORE = f"bm25(texts, {_WEIGHTS}) * (SELECT 1 + prominence / 4.0 FROM concepts WHERE number = texts.rowid)"
_EXACT_EXPRESSIONS = 4  # how many of `_expressions` need every word of the query
_IS_A_JOIN = "EXISTS (SELECT 1 FROM join_stubs WHERE number = texts.rowid)"
_IS_A_TABLE = "EXISTS (SELECT 1 FROM tables WHERE number = texts.rowid)"
_IS_DEPRECATED = "EXISTS (SELECT 1 FROM tables WHERE number = texts.rowid AND is_deprecated)"
_IS_NOT_BELOW = f"NOT EXISTS (SELECT 1 FROM tables WHERE number = texts.rowid AND layer <> '{Layer.MART}')"
_SNIPPET = 200
# A paragraph, a list item or a table row.
_PASSAGE = re.compile(r"\S.*(?:\n(?![ \t]*(?:[\n|#*+-]|```|\d+\. ))[ \t]*\S.*){0,8}")
_LINK_TARGET = re.compile(r"(?<=\])\([^()\s]*\)")
_NO_WORDS = re.compile(r"\[\^[^\]]*\]:?|(?<!\\)\||```\w*")


@dataclass(frozen=True)
class Hit:
    id: str
    type: str
    title: str
    snippet: str  # plain text
    deprecated: bool

    @property
    def kind(self) -> str:
        return f"{self.type}, deprecated" if self.deprecated else self.type


def search(
    bundle: str | os.PathLike[str],
    query: str,
    *,
    type: str | None = None,
    tag: str | None = None,
    limit: int = 10,
) -> list[Hit]:
    """The best concepts first: those with every word of the query, then those with some."""
    with open_cache(bundle) as cache:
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
    for expression, condition in _searches(cache, query, terms):
        numbers |= dict.fromkeys(_ranked(cache, expression, condition, labels, wanted))
        if len(numbers) >= wanted:
            break
    return [hit for number in list(numbers)[skip:wanted] for hit in _hit(cache, number, terms)]


def _searches(cache: Cache, query: str, terms: list[words.SearchTerm]) -> Iterator[tuple[str, str]]:
    """The FTS5 expressions to try, in order, each with an SQL condition on its matches.

    Join documents come late: they are short and have their tables in their titles, so they would push those
    tables off the first page.
    """
    yield from _by_layer(cache, query, terms)
    expressions = _expressions(cache, query, terms)
    if any("join" in term.words for term in terms) or not cache.query("SELECT 1 FROM join_stubs LIMIT 1"):
        yield from ((expression, "TRUE") for expression in expressions)
        return
    for place, expression in enumerate(expressions, 1):
        yield expression, f"NOT {_IS_A_JOIN}"
        if place == _EXACT_EXPRESSIONS and _ranked(cache, expression, _IS_A_JOIN, [], 1):
            yield f"title: ({' OR '.join(term.exact for term in terms)})", _IS_A_TABLE
        if place >= _EXACT_EXPRESSIONS:
            yield expression, _IS_A_JOIN


def _by_layer(cache: Cache, query: str, terms: list[words.SearchTerm]) -> Iterator[tuple[str, str]]:
    """A mart with the words in its title comes before a source that has just that name.

    A name as only SQL would write it, such as `stg_orders`, asks for that very table.
    """
    if not terms or not cache.query("SELECT 1 FROM tables WHERE layer IS NOT NULL LIMIT 1"):
        return
    whole, every = f"title: {words.whole_name(query)}", " AND ".join(term.exact for term in terms)
    if re.fullmatch(r"\S+[_.]\S+", query.strip()):
        yield whole, "TRUE"
    # "orders" is `shop__orders` before `shop__order_lines`. A phrase has only letters, digits and spaces.
    ends_so = f"(SELECT ' ' || name FROM layouts WHERE number = texts.rowid) LIKE '% {words.phrase(query)}'"
    for layer in reversed(Layer):
        has_layer = f"EXISTS (SELECT 1 FROM tables WHERE number = texts.rowid AND layer = '{layer}')"
        condition = _IS_NOT_BELOW if layer is Layer.MART else has_layer
        condition += f" AND NOT {_IS_A_JOIN} AND NOT {_IS_DEPRECATED}"
        yield whole, condition
        yield f"title: ({every})", f"{condition} AND {ends_so}"
        yield f"title: ({every})", condition


def _expressions(cache: Cache, query: str, terms: list[words.SearchTerm]) -> Iterator[str]:
    """From the strictest to the loosest. BM25 alone would rank a short mention above a long concept."""
    if not terms:
        return
    every = " AND ".join(term.exact for term in terms)
    yield f"title: {words.whole_name(query)}"
    yield f"title: ({every})"
    yield f"{{title columns summary}}: ({every})"
    yield every
    if len(terms) > 1 or terms[0].loose != every:
        too_many = f"SELECT 1 FROM texts WHERE texts MATCH ? LIMIT 1 OFFSET {MAX_SCORED}"
        telling = [term for term in terms if not cache.query(too_many, term.loose)]
        yield " OR ".join(term.loose for term in telling or terms)


def _ranked(cache: Cache, expression: str, condition: str, labels: list[str], limit: int) -> list[int]:
    has_label = " AND EXISTS (SELECT 1 FROM labels WHERE number = texts.rowid AND label = ?)"
    rows = cache.query(
        f"SELECT found FROM (SELECT rowid AS found, {_SCORE} AS score FROM texts"
        f" WHERE texts MATCH ? AND {condition}{has_label * len(labels)} LIMIT ?)"
        " ORDER BY score, found LIMIT ?",
        expression,
        *labels,
        max(limit, MAX_SCORED),
        limit,
    )
    return [number for (number,) in rows]


def _hit(cache: Cache, number: int, terms: list[words.SearchTerm]) -> Iterator[Hit]:
    """Nothing, if the file has just gone."""
    for concept_id, listing in cache.listings("number = ?", number).items():
        if document := cache.bundle.try_read(f"{concept_id}.md"):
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
    end = start + _SNIPPET
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"

"""`context`: what a question needs of a bundle, as one text within a budget."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from reference_agent.defaults import BYTES_A_TOKEN, CONTEXT_TOKENS
from reference_agent.documents.reading.view import BundleView
from reference_agent.errors import UsageError
from reference_agent.okf import markup
from reference_agent.retrieval.cache import open_cache
from reference_agent.retrieval.digests import Length, PageDigest, TableDigest
from reference_agent.retrieval.join_lines import Pair, join_lines
from reference_agent.retrieval.lessons import unreviewed
from reference_agent.retrieval.marks import breakage, marks_of
from reference_agent.retrieval.mentions import Mentions
from reference_agent.retrieval.ranking import MAX_QUERY_CHARACTERS
from reference_agent.retrieval.relevance import Selection, choose
from reference_agent.retrieval.table_graph import TableGraph
from reference_agent.retrieval.table_texts import ByPeople, by_people, texts_of

_FOR_THE_LAST_LINE = 300  # bytes
_LIKELIEST = 8  # of the nearby tables, which come before the details of those needed
_DIALECT, _NEARBY, _JOINS = "SQL dialect: ", "# Tables that may also bear on it", "# Joins"

Digest = TableDigest | PageDigest


@dataclass(frozen=True)
class Context:
    concepts: list[str]  # the ids of those in the text, best first
    text: str


def context(bundle: str | os.PathLike[str], question: str, *, tokens: int = CONTEXT_TOKENS) -> Context:
    """The tables, traps, columns, joins, metrics and terms that a question needs, in about `tokens`."""
    with open_cache(bundle) as cache:
        return context_of(TableGraph(cache), question, tokens)


def context_of(
    graph: TableGraph, question: str, tokens: int = CONTEXT_TOKENS, is_a_test: bool = False
) -> Context:
    """In a test, it has no query that was accepted for this very question, and nothing unreviewed."""
    if not question.strip() or len(question) > MAX_QUERY_CHARACTERS:
        raise UsageError(f"Ask a question of 1 to {MAX_QUERY_CHARACTERS:,} characters.")
    if tokens < 1:
        raise UsageError(f"The budget must be 1 token or more, not {tokens}.")
    mentions = Mentions(graph, question)
    selection = choose(graph, mentions, is_a_test)
    budget, about = int(tokens * BYTES_A_TOKEN), {*selection.needed, *selection.pages.first}
    suggested = "" if is_a_test else unreviewed(graph, question, about, budget // 3)
    view = graph.view(dict.fromkeys([*selection.needed, *selection.nearby]))
    digests = dict(_digests(graph, view, selection, mentions))
    joins = join_lines(graph, view, selection.needed, mentions.stems)
    dialects = dict.fromkeys(catalog.dialect.title for catalog in view.catalogs)
    return _Composer(selection, digests, joins, ", ".join(dialects), budget, suggested).compose()


def _digests(
    graph: TableGraph, view: BundleView, selection: Selection, mentions: Mentions
) -> Iterator[tuple[str, Digest]]:
    for knowledge in view.knowledge:
        for name, table in knowledge.catalog.by_id.items():
            texts, marks = graph.remembered(texts_of, name), list(marks_of(graph.document(name)))
            theirs = graph.remembered(by_people, name) if name in selection.needed else ByPeople()
            values = mentions.values.get(name, {})
            yield name, TableDigest(name, texts, table, knowledge, mentions.stems, values, marks, theirs)
    for name in (*selection.pages.first, *selection.pages.others):
        document = graph.document(name)
        yield name, PageDigest(name, document, list(marks_of(document)), graph.remembered(breakage, name))


class _Composer:
    """Takes in what matters most at its shortest, then spends what is left on detail."""

    def __init__(
        self,
        selection: Selection,
        digests: dict[str, Digest],
        joins: dict[Pair, str],
        dialect: str,
        budget: int,
        suggested: str,
    ) -> None:
        self._selection, self._digests, self._joins = selection, digests, joins
        self._dialect, self._budget, self._suggested = dialect, budget, suggested
        self._texts: dict[str, str] = {}
        self._room = budget - _FOR_THE_LAST_LINE - len(f"{dialect}{_DIALECT}{_NEARBY}{_JOINS}") - 6
        self._room -= len(suggested.encode()) + 2 if suggested else 0

    def compose(self) -> Context:
        needed, nearby, pages = self._selection.needed, self._selection.nearby, self._selection.pages
        rounds = [
            (pages.first, Length.BRIEF),
            (pages.first, Length.SHORT),
            (needed, Length.BRIEF),
            (needed, Length.SHORT),
            (pages.first, Length.MEDIUM),
            (pages.others, Length.SHORT),
            (nearby[:_LIKELIEST], Length.BRIEF),
            (needed, Length.MEDIUM),
            (nearby[_LIKELIEST:], Length.BRIEF),
            (pages.others, Length.MEDIUM),
            ([*pages.first, *needed], Length.LONG),
            (nearby[:3], Length.MEDIUM),
            (pages.others, Length.LONG),
        ]
        for concept_ids, length in rounds:
            for concept_id in concept_ids:
                if concept_id in self._digests and (length <= Length.SHORT or concept_id in self._texts):
                    self._try(concept_id, self._digests[concept_id].text(length))
        ending = "\n".join(filter(None, self._closing_lines()))
        ending = _cut(ending, min(_FOR_THE_LAST_LINE, self._budget // 2))
        body = _cut(self._body(), self._budget - len(ending.encode()) - 2)
        return Context(list(self._texts), "\n\n".join(filter(None, (body, ending))))

    def _try(self, concept_id: str, text: str) -> None:
        """The best concept is always taken, and cut if it must be. A table brings its joins."""
        if concept_id in self._texts:
            cost = len(text.encode()) - len(self._texts[concept_id].encode())
        else:
            present = {*self._texts, concept_id}
            joins = (lines for pair, lines in self._joins.items() if concept_id in pair and pair <= present)
            cost = len("\n".join([text, *joins]).encode()) + 2
        if cost <= self._room or not self._texts:
            self._texts[concept_id] = text
            self._room -= cost

    def _body(self) -> str:
        texts, nearby = self._texts, self._selection.nearby
        joins = [lines for pair, lines in self._joins.items() if pair <= texts.keys()]
        further = [text for concept_id, text in texts.items() if concept_id in nearby]
        parts = [
            _DIALECT + self._dialect if self._dialect else "",
            *(text for concept_id, text in texts.items() if concept_id not in nearby),
            _NEARBY if further and len(further) < len(texts) else "",
            *further,
            "\n".join([_JOINS, *joins]) if joins else "",
            self._suggested,
        ]
        return "\n\n".join(filter(None, parts))

    def _closing_lines(self) -> Iterator[str]:
        selection, pages = self._selection, self._selection.pages
        if not (found := [*pages.first, *selection.needed, *pages.others]):
            yield "No concept matches the question's words."
        chosen = [*found, *selection.nearby, *selection.passed_over]
        if left := [concept_id for concept_id in dict.fromkeys(chosen) if concept_id not in self._texts]:
            yield f"Left out: {markup.some(left, 5)}. Read a concept by its id for all of it."
        elif self._texts:
            yield "Left out: lesser details, and concepts that do not match. Read a concept for all of it."


def _cut(text: str, size: int) -> str:
    if len(text.encode()) <= size:
        return text
    return text.encode()[: size - 3].decode(errors="ignore") + "…" if size > 3 else ""

"""`context`: what a question needs of a bundle, as one text within a budget."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from reference_agent.defaults import BYTES_A_TOKEN, CONTEXT_TOKENS
from reference_agent.documents.reading.view import BundleView, RecordedJoin
from reference_agent.errors import UsageError
from reference_agent.okf import markup
from reference_agent.retrieval.cache import open_cache
from reference_agent.retrieval.digests import LENGTHS, PageDigest, TableDigest, TableTexts
from reference_agent.retrieval.ranking import MAX_QUERY_CHARACTERS
from reference_agent.retrieval.relevance import Selection, choose
from reference_agent.retrieval.table_graph import TableGraph
from reference_agent.retrieval.words import stems
from reference_agent.sql.joins import on_clause

_FOR_THE_LAST_LINE = 300  # bytes


@dataclass(frozen=True)
class Context:
    concepts: list[str]  # the ids of those in the text, best first
    text: str


def context(bundle: str | os.PathLike[str], question: str, *, tokens: int = CONTEXT_TOKENS) -> Context:
    """The tables, traps, columns, joins, metrics and terms that a question needs, in about `tokens`."""
    with open_cache(bundle) as cache:
        return context_of(TableGraph(cache), question, tokens)


def context_of(graph: TableGraph, question: str, tokens: int = CONTEXT_TOKENS) -> Context:
    if not question.strip() or len(question) > MAX_QUERY_CHARACTERS:
        raise UsageError(f"Ask a question of 1 to {MAX_QUERY_CHARACTERS:,} characters.")
    if tokens < 1:
        raise UsageError(f"The budget must be 1 token or more, not {tokens}.")
    selection = choose(graph, question)
    _follow_traps(graph, selection, stems(question))
    view = graph.view(dict.fromkeys([*selection.needed, *selection.nearby]))
    digests: dict[str, TableDigest | PageDigest] = {
        concept_id: TableDigest(
            concept_id, graph.parsed(TableTexts, concept_id), table, knowledge, stems(question)
        )
        for knowledge in view.knowledge
        for concept_id, table in knowledge.catalog.by_id.items()
    }
    for concept_id, document in graph.cache.documents(selection.others).items():
        digests[concept_id] = PageDigest(concept_id, document)
    return _Composer(view, selection, digests, int(tokens * BYTES_A_TOKEN)).compose()


def _follow_traps(graph: TableGraph, selection: Selection, asked: frozenset[str]) -> None:
    """Put originals in the place of copies, and add the parents whose usual filter bears on the tables."""
    for tables in (selection.needed, selection.nearby):
        for table in [table for table in tables if table in graph.originals]:
            original, place = graph.originals[table], tables.index(table)
            if not stems(graph.refs[table]) <= asked:  # a copy stays only if the question names it
                tables.remove(table)
            if original not in tables:
                tables.insert(place, original)
    above = set(selection.needed)
    for _ in range(2):  # test accounts bear on orders, and so on their lines
        above |= {parent for table in above for parent in graph.parents(table)}
    filtered = sorted(above & graph.usually_filtered - set(selection.needed))
    for parent in filtered[:3]:
        way = min(graph.ways(parent, selection.needed), key=len, default=[parent])
        selection.needed += [table for table in way if table not in selection.needed]
    selection.nearby = [table for table in dict.fromkeys(selection.nearby) if table not in selection.needed]


class _Composer:
    """Takes in what matters most at its shortest, then spends what is left on detail."""

    def __init__(
        self,
        view: BundleView,
        selection: Selection,
        digests: dict[str, TableDigest | PageDigest],
        budget: int,
    ) -> None:
        self._view, self._selection, self._digests, self._budget = view, selection, digests, budget
        self._texts: dict[str, str] = {}
        self._joins = [(found, _join_line(found)) for found in view.joins if found.join.columns]

    def compose(self) -> Context:
        selection = self._selection
        first = [*selection.needed, *selection.others]
        rounds = [
            (first, 0),
            (selection.nearby, 0),
            (first, 1),
            (selection.nearby[:3], 1),
            (first, LENGTHS - 1),
        ]
        for concept_ids, length in rounds:
            for concept_id in concept_ids:
                if concept_id in self._digests and (not length or concept_id in self._texts):
                    self._try(concept_id, self._digests[concept_id].text(length))
        ending = "\n".join(filter(None, self._closing_lines()))
        ending = _cut(ending, min(_FOR_THE_LAST_LINE, self._budget // 2))
        body = _cut(self._body(), self._budget - len(ending.encode()) - 2)
        return Context(list(self._texts), "\n\n".join(filter(None, (body, ending))))

    def _try(self, concept_id: str, text: str) -> None:
        """The best concept is always taken, and cut if it must be."""
        before = dict(self._texts)
        self._texts[concept_id] = text
        if before and len(self._body().encode()) > self._budget - _FOR_THE_LAST_LINE:
            self._texts = before

    def _body(self) -> str:
        texts, nearby = self._texts, self._selection.nearby
        joins = [
            line
            for found, line in self._joins
            if all(found.catalog.ids.get(end) in texts for end in (found.join.table, found.join.to_table))
        ]
        dialects = dict.fromkeys(catalog.dialect.title for catalog in self._view.catalogs)
        further = [text for concept_id, text in texts.items() if concept_id in nearby]
        parts = [
            f"SQL dialect: {', '.join(dialects)}" if dialects else "",
            *(text for concept_id, text in texts.items() if concept_id not in nearby),
            "# Tables that may also bear on it" if further and len(further) < len(texts) else "",
            *further,
            "\n".join(["# Joins", *dict.fromkeys(joins)]) if joins else "",
        ]
        return "\n\n".join(filter(None, parts))

    def _closing_lines(self) -> Iterator[str]:
        selection = self._selection
        if not selection.needed and not selection.others:
            yield "No concept matches the question's words."
        chosen = [*selection.needed, *selection.others, *selection.nearby, *selection.passed_over]
        if left := [concept_id for concept_id in dict.fromkeys(chosen) if concept_id not in self._texts]:
            yield f"Left out: {markup.some(left, 5)}. Read a concept by its id for all of it."
        elif self._texts:
            yield "Left out: lesser details, and concepts that do not match. Read a concept for all of it."


def _join_line(found: RecordedJoin) -> str:
    join = found.join
    match = "unmeasured" if join.match is None else f"{markup.percent(join.match)} match"
    return f"- {on_clause(join, found.catalog)} ({', '.join(filter(None, (join.cardinality, match)))})"


def _cut(text: str, size: int) -> str:
    if len(text.encode()) <= size:
        return text
    return text.encode()[: size - 3].decode(errors="ignore") + "…" if size > 3 else ""

"""The metrics, terms and other pages that a question needs."""

from dataclasses import dataclass, field
from heapq import nsmallest

from reference_agent.documents.definitions.fields import definition_in
from reference_agent.documents.lessons.queries import QUESTION_KEY
from reference_agent.okf import trust
from reference_agent.okf.document import Document
from reference_agent.retrieval.lessons import are_alike
from reference_agent.retrieval.mentions import Hits, Mentions
from reference_agent.retrieval.table_graph import TableGraph
from reference_agent.retrieval.words import phrase, stems

MAX_PAGES = 4  # besides those that the question names

_MAX_NAMED = 8
_MAX_QUERIES = 3
_CONSIDERED = 40
_ENOUGH = 1.5  # a score at which a page matches, however much better a table does


@dataclass
class Pages:
    """Concept ids, best first."""

    first: list[str] = field(default_factory=list)  # those that the question names, and those by people
    others: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)  # that the named ones are about


def choose_pages(graph: TableGraph, mentions: Mentions, scores: Hits, is_a_test: bool = False) -> Pages:
    ranked = nsmallest(_CONSIDERED, scores.keys() - graph.refs.keys(), lambda p: (-scores[p], len(p), p))
    asked = stems(mentions.question)
    # Accepted queries have places of their own, or many on one table would crowd out its metrics.
    questions = {page: text for page in ranked if (text := graph.document(page).text(QUESTION_KEY))}
    answers = [page for page, text in questions.items() if are_alike(stems(text), asked)]
    answers = [p for p in answers if not (is_a_test and phrase(questions[p]) == phrase(mentions.question))]
    ranked = [page for page in ranked if page not in questions or page in answers[:_MAX_QUERIES]]
    if not ranked:
        return Pages()
    titles = graph.cache.listings(f"id IN ({', '.join('?' * len(ranked))})", *ranked)
    named = [
        page
        for page in ranked
        if any(name and name <= asked for name in map(stems, (titles[page].title, page.rpartition("/")[2])))
    ][:_MAX_NAMED]
    queries = [page for page in answers[:_MAX_QUERIES] if page not in named]
    least = min(max(scores.values()) / 3, _ENOUGH)
    rest = [page for page in ranked if page not in (*named, *queries) and scores[page] >= least]
    is_by_people = {page: _is_by_people(graph.document(page)) for page in rest[: 3 * MAX_PAGES]}
    rest = [page for page in rest if is_by_people.get(page) or scores[page] >= scores[ranked[0]] / 3]
    rest.sort(key=lambda page: not is_by_people.get(page))
    by_people = [page for page in rest[:MAX_PAGES] if is_by_people.get(page)]
    tables = dict.fromkeys(table for page in named for table in _tables_of(graph, page))
    return Pages(
        [*named, *queries, *by_people], rest[len(by_people) : MAX_PAGES], rest[MAX_PAGES:], list(tables)
    )


def _is_by_people(document: Document) -> bool:
    return trust.is_by_a_person(document) or trust.trust_of(document) == "human-reviewed"


def _tables_of(graph: TableGraph, page: str) -> list[str]:
    """A metric that the question names stands for the tables that it is computed from."""
    own = definition_in(page, graph.document(page))
    defined = [t for each in (own, *graph.defined_in(own.text)) for t in graph.tables_of(each)] if own else []
    linked = (table for table in graph.cache.linked_with(page) if table in graph.refs)
    return [*defined, *sorted((table for table in linked if table not in graph.deprecated), key=graph.depth)]

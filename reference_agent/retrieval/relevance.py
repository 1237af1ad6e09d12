"""The tables and other concepts that a question needs, chosen from the search cache with no model."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from reference_agent.catalog.words import split_words
from reference_agent.retrieval import words as search_words
from reference_agent.retrieval.table_graph import TableGraph

MAX_NEEDED = 6  # before those that connect them
MAX_TABLES = 10
MAX_OTHERS = 4

_MAX_MATCHES = 150  # of one word in one field; a word with more tells no table from another
_WEIGHTS = {"title": 4.0, "columns": 2.0, "summary": 1.2, "body": 1.0}
_PART_OF_A_WORD = 0.6  # of a field's weight, as `cust` for "customers"
_VIA_SHARED_PARENT = 1.5  # added steps, for a way up to a parent and down to another of its children

_Hits = dict[str, float]  # by concept id, how strongly one word of the question points to it


@dataclass
class Selection:
    """Concept ids, best first."""

    needed: list[str] = field(default_factory=list)  # the tables that the question names, and those between
    nearby: list[str] = field(default_factory=list)  # tables that it may need
    others: list[str] = field(default_factory=list)  # metrics, terms and other pages
    passed_over: list[str] = field(default_factory=list)  # those that match too, but less


def choose(graph: TableGraph, question: str) -> Selection:
    asked = search_words.stems(question)
    terms = search_words.terms(
        " ".join(w for w in question.split() if not search_words.FILLERS.issuperset(split_words(w)))
    )
    hits = [_hits(graph, term, asked) for term in terms or search_words.terms(question)]
    scores: _Hits = defaultdict(float)
    for found in hits:
        for concept_id, strength in found.items():
            scores[concept_id] += strength
    ranked = sorted(scores, key=lambda concept_id: (-scores[concept_id], len(concept_id), concept_id))
    tables = [concept_id for concept_id in ranked if concept_id in graph.refs]
    others = [concept_id for concept_id in ranked if concept_id not in graph.refs]
    others = [concept_id for concept_id in others if scores[concept_id] >= scores[ranked[0]] / 3]

    # A metric that the question names stands for the tables that it is computed from.
    titles = {
        name: search_words.stems(each.title)
        for one in others[:MAX_OTHERS]
        for name, each in graph.cache.listings("id = ?", one).items()
    }
    named = [concept_id for concept_id, title in titles.items() if title and title <= asked]
    cited = [table for concept_id in named for table in graph.cache.linked_with(concept_id)]
    cited = [table for table in cited if table in graph.refs and table not in graph.deprecated]
    needed = _covering(graph, hits, tables[:_MAX_MATCHES], list(dict.fromkeys(cited))[:3])
    needed = sorted(needed, key=lambda table: -scores[table])
    needed, detours = _connected(graph, needed, scores)
    nearby = _nearby(graph, needed, [*detours, *cited], tables, scores)
    passed_over = [table for table in tables if table not in needed and table not in nearby]
    passed_over = [table for table in passed_over if scores[table] >= scores[tables[0]] / 3]
    return Selection(needed, nearby, others[:MAX_OTHERS], [*passed_over, *others[MAX_OTHERS:]])


def _hits(graph: TableGraph, term: search_words.Term, asked: frozenset[str]) -> _Hits:
    readings = [(place, term.loose, weight) for place, weight in _WEIGHTS.items()]
    if len(term.words) == 1 and len(word := term.words[0]) > 3 and word.isalpha():
        beginnings = [f'"{word[:length]}"' for length in range(3, min(len(word), 10))]
        partial = " OR ".join([f'"{search_words.stem(word)}" *', *beginnings])
        readings += [(place, partial, _WEIGHTS[place] * _PART_OF_A_WORD) for place in ("title", "columns")]
    found: _Hits = {}
    for place, expression, weight in readings:
        matches = graph.cache.subjects_matching(f"{place}: ({expression})", _MAX_MATCHES)
        rarity = 1 / (1 + math.log(len(matches) or 1) / 2)
        for concept_id in matches:
            strength = weight * rarity
            if place == "title" and concept_id in graph.refs:
                strength *= _share_of_name(graph.refs[concept_id], asked)
            found[concept_id] = max(strength, found.get(concept_id, 0))
    return found


def _share_of_name(ref: str, asked: frozenset[str]) -> float:
    """From a half to one: "orders" means `orders` before `order_lines`, and that before `orders_old_v2`."""
    name = search_words.stems(ref.rpartition(".")[2])
    return 0.5 + 0.5 * len(name & asked) / max(len(name), 1)


def _covering(graph: TableGraph, hits: list[_Hits], tables: list[str], chosen: list[str]) -> list[str]:
    """Add tables while one explains a word of the question clearly better than those chosen do."""

    def gain(table: str) -> float:
        better = [found.get(table, 0) - best for found, best in zip(hits, explained, strict=True)]
        is_joined = not graph.neighbours(table).isdisjoint(chosen)
        return sum(each for each in better if each > 0) * (1.3 if is_joined else 1)

    while tables and len(chosen) < MAX_NEEDED:
        explained = [max((found.get(table, 0) for table in chosen), default=0) for found in hits]
        best = max(tables, key=gain)
        if chosen and gain(best) < 0.35:
            break
        chosen.append(best)
    return chosen


def _connected(graph: TableGraph, tables: list[str], scores: _Hits) -> tuple[list[str], list[str]]:
    """The tables with those that join them up, and the tables on other ways between them."""

    def cost(way: list[str]) -> float:
        passed = zip(way, way[1:], way[2:], strict=False)
        shared = sum(
            at in graph.parents(before) and at in graph.parents(after) for before, at, after in passed
        )
        return len(way) + _VIA_SHARED_PARENT * shared - sum(min(scores[table], 2) / 4 for table in way)

    joined, between, detours = tables[:1], [], []
    for table in tables[1:]:
        ways = sorted(graph.ways(table, joined), key=cost) if table not in joined else []
        between += ways[0][1:-1] if ways else []
        detours += [other for way in ways[1:3] if len(ways[0]) > 2 for other in way[1:-1]]
        joined = list(dict.fromkeys([*joined, table, *between]))
    return list(dict.fromkeys([*tables, *between])), detours


def _nearby(
    graph: TableGraph, needed: list[str], first: Iterable[str], ranked: list[str], scores: _Hits
) -> list[str]:
    """A question seldom names all that it needs: "revenue by country" is also about orders."""
    if not needed:
        # With no word to go by, the best-joined tables are the likeliest.
        live = [table for table in graph.refs if table not in graph.deprecated]
        return sorted(live, key=lambda table: -len(graph.neighbours(table)))[: MAX_TABLES // 2]
    closeness: _Hits = defaultdict(float)
    for table in first:
        closeness[table] = 3
    for table in needed:
        around = graph.neighbours(table)
        for other in around if len(around) <= _MAX_MATCHES else graph.parents(table):
            closeness[other] += 1 / math.sqrt(len(around)) + min(len(graph.neighbours(other)), 5) / 10
    # A large bundle has many tables that match as well and join nothing chosen, so few are taken.
    rivals = [table for table in ranked[:_MAX_MATCHES] if table not in closeness and table not in needed]
    closeness |= {table: 0 for table in rivals[:2] if scores[table] >= scores[ranked[0]] / 3}
    candidates = (table for table in closeness if table not in needed)
    best = sorted(candidates, key=lambda table: (-closeness[table] - scores[table], table))
    return best[: max(MAX_TABLES - len(needed), 2)]

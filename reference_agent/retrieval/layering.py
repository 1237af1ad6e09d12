"""Marts first: of the tables that hold one thing at several layers, a question gets the most finished."""

from collections import defaultdict
from collections.abc import Collection
from heapq import nsmallest

from reference_agent.catalog.graphs import reachable
from reference_agent.retrieval.mentions import Hits, Mentions
from reference_agent.retrieval.table_graph import TableGraph

_BY_DEPTH = (1, 0.55, 0.5, 0.45)  # of a match, by how many layers are above its table
_HANDED_UP = 0.8  # of a strong match, to the finished tables that are made from its table
_STRONG = 0.7  # of a word's best match
_MOST_HANDING = 10
_MOST_LOWER, _BEFORE_THE_LOWER = 2, 3  # nearby tables


class Layering:
    def __init__(self, graph: TableGraph, mentions: Mentions) -> None:
        self._graph, self._mentions = graph, mentions
        self._hits: list[tuple[Hits, Hits]] = []  # as they were found, and as they were weighed

    def weighed(self, hits: Hits) -> Hits:
        """A source may have the question's word where its mart has another: `patients` and `person`."""
        graph = self._graph
        if not (graph.layers and hits):
            return hits
        found = {name: strength * _BY_DEPTH[graph.depth(name)] for name, strength in hits.items()}
        best = max(hits.values())
        if all(graph.depth(name) for name, strength in hits.items() if strength >= _STRONG * best):
            for table in sorted(hits, key=lambda name: (-hits[name], name))[:_MOST_HANDING]:
                finished = self._finished(table) if hits[table] >= _STRONG * best else []
                for mart in finished:
                    found[mart] = max(found.get(mart, 0), _HANDED_UP * hits[table] / len(finished) ** 0.5)
        self._hits.append((hits, found))
        return found

    def is_superseded(self, table: str, others: Collection[str]) -> bool:
        """Whether tables of a higher layer, one of them made from it, have all the words that it has."""
        graph = self._graph
        if not graph.depth(table) or self._mentions.spells(graph.refs[table]):
            return False
        above = [other for other in others if graph.depth(other) < graph.depth(table)]
        if not any(table in graph.layouts.upstream(other) for other in above):
            return False
        return all(
            max(weighed.get(other, 0) for other in above) >= found[table] / 3
            for found, weighed in self._hits
            if found.get(table, 0) >= _STRONG * max(found.values())
        )

    def without_repeats(self, nearby: list[str], needed: list[str]) -> list[str]:
        """Of other layers than the top one and those needed, only what no mart can replace stays."""
        graph = self._graph
        depths = {0, *map(graph.depth, needed)}
        upstream = {each for table in needed for each in graph.layouts.upstream(table)}
        kept = [
            table
            for table in nearby
            if graph.depth(table) in depths
            if not (graph.depth(table) and table in upstream and graph.neighbours(table).isdisjoint(needed))
        ]
        lower: list[str] = []
        for table in sorted(self._best_matches(max(depths)), key=graph.depth):
            is_a_stage = any(table in graph.layouts.upstream(other) for other in lower)
            if not (
                is_a_stage or any(graph.layouts.are_alike(table, mart) for mart in self._finished(table))
            ):
                lower.append(table)
        return [*kept[:_BEFORE_THE_LOWER], *lower[:_MOST_LOWER], *kept[_BEFORE_THE_LOWER:]]

    def _best_matches(self, lowest: int) -> list[str]:
        """The tables below this depth that have some word of the question clearly better than any above."""
        depth, scores = self._graph.depth, defaultdict[str, float](float)
        for found, _ in self._hits:
            above = max((strength for name, strength in found.items() if depth(name) <= lowest), default=0)
            for name, strength in found.items():
                if strength >= 1 and _STRONG * strength > above:
                    scores[name] += strength
        best = nsmallest(_MOST_HANDING, scores, lambda name: (-scores[name], name))
        return [name for name in best if scores[name] >= _STRONG * scores[best[0]]]

    def _finished(self, table: str) -> list[str]:
        """The nearest top-layer tables that are made from this one; only those that are alike, if any is."""
        graph = self._graph
        below = reachable([table], lambda each: graph.layouts.readers(each) if graph.depth(each) else ())
        finished = [each for each in below if not graph.depth(each)]
        return [each for each in finished if graph.layouts.are_alike(table, each)] or finished

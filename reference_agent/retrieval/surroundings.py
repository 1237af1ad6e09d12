"""The tables that a question may need without naming them: "revenue by country" is also about orders."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator

from reference_agent.retrieval.mentions import MAX_MATCHES, Hits, Mentions
from reference_agent.retrieval.table_graph import TableGraph

MAX_TABLES = 30
SMALL_BUNDLE = 40  # tables

_LEAST_CHANCE = 0.12
_SPREADING = 16  # the likeliest tables pass some of their chance on
_SUBTYPE, _LINK, _PARENT, _CHILD, _SAME_KEY = 0.6, 0.5, 0.5, 0.35, 0.4
_UNJOINED = 0.5  # of the chance of a table that no join ties to those needed, where joins are known
_AT_LEAST, _A_WORD = 4, 2  # tables, since a short question needs few
_HUBS = 5


def surroundings(
    graph: TableGraph,
    mentions: Mentions,
    hits: list[Hits],
    needed: list[str],
    likely: Iterable[str],
    matching: list[str],
) -> list[str]:
    """The likeliest first. `likely` are on other ways between those needed, or cited by a definition."""
    if not needed:
        return _hubs(graph, graph.layouts.names)[:_HUBS]
    near = set(needed).union(*map(graph.neighbours, needed))
    by_words = _by_words(hits, matching)
    if any(map(graph.neighbours, needed)):
        for table in [table for table in by_words if table not in near]:
            is_close = not near.isdisjoint(graph.neighbours(table))
            by_words[table] *= 1 if is_close else _UNJOINED * (graph.layouts.twins(table) < 2)
    own = by_words | {table: max(0.7, by_words.get(table, 0)) for table in likely} | dict.fromkeys(needed, 1)
    chances = own
    for _ in range(2):  # so that it passes through a link table
        chances = _spread(graph, own, chances, mentions.values) | dict.fromkeys(needed, 1)
    found = sorted(chances.keys() - needed, key=lambda table: (-chances[table], table))
    found = [table for table in found if chances[table] >= _LEAST_CHANCE]
    found = found[: _AT_LEAST + _A_WORD * len(mentions.by_word)]
    if len(graph.layouts.names) <= SMALL_BUNDLE and not all(mentions.by_word):
        # A word that matches nothing may be a role, a kind or a name, in the rows of any table.
        found += _hubs(graph, graph.layouts.names.keys() - {*needed, *found})
    return found[: max(MAX_TABLES - len(needed), 2)]


def _by_words(hits: list[Hits], tables: list[str]) -> Hits:
    """From 0 to 1: how nearly each table is the best one for some words of the question."""
    sums: Hits = dict.fromkeys(tables, 0)
    for found in hits:
        strengths = {table: found[table] for table in sums.keys() & found.keys()}
        best = max(strengths.values(), default=0)
        for table, strength in strengths.items():
            sums[table] += strength * strength / best
    return {table: 1 - math.exp(-total / 4) for table, total in sums.items()}


def _spread(graph: TableGraph, own: Hits, chances: Hits, by_value: Container[str]) -> Hits:
    """Each table's own chance, raised by each of the likely tables that it is tied to."""
    misses: Hits = defaultdict(lambda: 1, {table: 1 - chance for table, chance in own.items()})
    for table in sorted(chances, key=lambda table: (-chances[table], table))[:_SPREADING]:
        for other, tie in _ties(graph, table, table in by_value):
            misses[other] *= 1 - tie * chances[table] ** 2
    return {table: 1 - miss for table, miss in misses.items()}


def _ties(graph: TableGraph, table: str, is_looked_up: bool) -> Iterator[tuple[str, float]]:
    """How often a query on a table also reads each of its neighbours.

    Where the question has a table's label, the facts are more likely in those that refer to it.
    """
    around, parents = graph.neighbours(table), graph.parents(table)
    crowd = min(1, 2 / math.sqrt(len(around) or 1))
    for other in sorted(around if len(around) <= MAX_MATCHES else around.intersection(parents)):
        if graph.are_one_to_one(table, other):
            yield other, _SUBTYPE * crowd
        elif other in parents:
            yield other, 0.9 if graph.is_link(table) else _PARENT * crowd
        else:
            yield other, (_LINK if is_looked_up or graph.is_link(other) else _CHILD) * crowd
    # No join is measured on an empty table, or beyond the budget. Then only names tell what belongs together.
    for other, tie in sorted(graph.layouts.sharing_a_key(table).items()):
        if not (around and graph.neighbours(other)):
            yield other, _SAME_KEY * tie


def _hubs(graph: TableGraph, tables: Iterable[str]) -> list[str]:
    """With no word to go by, the best-joined tables of the top layer are the likeliest."""
    return sorted(tables, key=lambda table: (graph.depth(table), -len(graph.neighbours(table)), table))

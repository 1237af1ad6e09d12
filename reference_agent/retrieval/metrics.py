"""`metric`: SQL for a bundle's metrics, with no model and no connection."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from reference_agent.catalog.definitions import Definition, definition_name
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.documents.definitions.fields import DEFINITION_KEY, name_of
from reference_agent.errors import UsageError
from reference_agent.retrieval.cache import open_cache
from reference_agent.retrieval.lessons import suggested_definitions
from reference_agent.retrieval.table_graph import TableGraph
from reference_agent.sql.metrics.compiling import MetricSql, compile_metrics, query_for
from reference_agent.sql.metrics.expansion import BadDefinition
from reference_agent.sql.metrics.routes import OutOfReach

_MOST_NEARBY = 150  # tables that are read in order to say what would work


def metric(
    bundle: str | os.PathLike[str],
    names: str | Sequence[str],
    *,
    by: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
) -> MetricSql:
    """One query for these metrics, by dimensions, under conditions or segments. Stated traps are applied.

    Raises `UsageError` if there is no right query, with what would work.
    """
    names, by, where = ([each] if isinstance(each, str) else list(each) for each in (names, by, where))
    with open_cache(bundle) as cache:
        return metric_sql(TableGraph(cache), names, by, where)


def metric_sql(graph: TableGraph, names: Sequence[str], by: Sequence[str], where: Sequence[str]) -> MetricSql:
    asked = {definition_name(each) for each in (*names, *where)} - graph.definitions.keys()
    for concept_id, problem in graph.cache.skipped().items() if asked else ():
        if name_of(concept_id) in asked:
            raise UsageError(problem)
    # An agent's metric serves only where it is asked for by a name that nobody else has defined.
    unknown = asked.intersection(map(definition_name, names))
    suggested = {d.name: d for d in suggested_definitions(graph) if d.name in unknown} if unknown else {}
    for name in unknown - suggested.keys():
        files = graph.cache.query("SELECT id FROM files WHERE id LIKE ?", f"%{name}")
        for concept_id in (each for (each,) in files if name_of(each) == name and each not in graph.refs):
            why = re.search(r"It has no query here, since .*?\.(?![\w`])", graph.document(concept_id).body)
            lacks = f"{concept_id}.md is deprecated, or its frontmatter has no `{DEFINITION_KEY}`."
            raise UsageError(f"{concept_id}.md only describes it. {why[0]}" if why else lacks)
    if not (graph.definitions or suggested):
        raise UsageError("The bundle has no definitions. They come from dbt, history, pages or a person.")
    words = " ".join([*(f'"{definition_name(each)}"' for each in (*names, *where)), *by, *where])
    more = list(suggested.values())
    text = " ".join([words, *(each.text for each in more)])
    return _with_knowledge(graph, text, more, lambda known: compile_metrics(known, names, by, where))


def checked(graph: TableGraph, definition: Definition) -> MetricSql:
    """The total of a definition that need not be in the bundle. Raises `UsageError` with the cause."""
    return _with_knowledge(graph, definition.text, [definition], partial(query_for, definition))


def _with_knowledge(
    graph: TableGraph, text: str, more: list[Definition], work: Callable[[Knowledge], MetricSql]
) -> MetricSql:
    """Only the tables above the definitions are read. Those around them are, if a name is not found there."""
    definitions = graph.defined_in(text)
    used = [*definitions, *more]
    others = dict.fromkeys(graph.definitions, ())  # so that a misspelt name gets a suggestion

    def on(tables: list[str]) -> MetricSql:
        knowledge = _knowledge(graph, tables, definitions, used).defining(*more)
        return work(replace(knowledge, definitions={**others, **knowledge.definitions}))

    tables = [*graph.under(used), *graph.named_in(text)]
    try:
        return on(tables)
    except UsageError as error:
        if not isinstance(error.cause if isinstance(error, BadDefinition) else error, OutOfReach):
            raise
        starts = [table for each in used for table in graph.tables_of(each)]
        nearby = reachable(starts, graph.neighbours)[:_MOST_NEARBY]
        misspelt = graph.nearest_to(each.table for each in used)
        if {*nearby, *misspelt} <= {*tables}:
            raise
    return on([*tables, *nearby, *misspelt])


def _knowledge(
    graph: TableGraph, tables: list[str], stored: Sequence[Definition], used: Sequence[Definition]
) -> Knowledge:
    tables = [table for table in tables if not graph.is_dropped(table)]
    view = graph.view(dict.fromkeys(tables or graph.any_table), with_parents=True, definitions=stored)
    return max(
        view.knowledge, key=lambda each: sum(bool(each.catalog.find(d.table)) for d in used if d.table)
    )

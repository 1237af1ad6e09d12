"""The definitions and accepted queries that may read some tables."""

from collections.abc import Collection, Iterator

from reference_agent.catalog import TableRef
from reference_agent.catalog.definitions import Definition
from reference_agent.documents.definitions.fields import definition_in
from reference_agent.documents.lessons.queries import AcceptedQuery, accepted_queries
from reference_agent.errors import UsageError
from reference_agent.retrieval.table_graph import TableGraph
from reference_agent.sql.metrics.uses import Uses, uses_of


def definitions_on(graph: TableGraph, refs: Collection[TableRef]) -> Iterator[tuple[Definition, Uses | None]]:
    """Each with what it uses, or with None if it is broken already."""
    tables = {table for ref in refs for table in graph.documents_of(ref)}
    ids = [concept_id for each in graph.definitions.values() for concept_id in each] if tables else []
    near, needed = [], dict[Definition, None]()
    for definition in filter(None, (definition_in(each, graph.document(each)) for each in ids)):
        below = [definition, *graph.defined_in(definition.text)]
        if not tables.isdisjoint(graph.under(below)):
            near.append(definition)
            needed |= dict.fromkeys(below)
    if not near:
        return
    knowledge = graph.view(dict.fromkeys(graph.under(needed)), True, needed).knowledge[0]
    for definition in near:
        try:
            yield definition, uses_of(definition, knowledge)
        except UsageError:
            yield definition, None


def queries_on(graph: TableGraph, refs: Collection[TableRef]) -> list[AcceptedQuery]:
    """Those that have one of the tables' names in them."""
    if not (names := {ref.rpartition(".")[2].casefold() for ref in refs}):
        return []
    pages = graph.cache.query(
        "SELECT id FROM concepts WHERE is_subject AND id NOT IN (SELECT id FROM tables)"
    )
    queries = accepted_queries(graph.cache.documents(concept_id for (concept_id,) in pages))
    return [query for query in queries if any(name in query.sql.casefold() for name in names)]

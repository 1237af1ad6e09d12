"""Tables and columns that do not exist, or should not be used."""

from collections.abc import Iterator

from reference_agent.catalog import TableRef
from reference_agent.catalog.traps import TrapKind
from reference_agent.sql.checks.query import Flaw, Query, with_evidence


def unknown_table(query: Query) -> Iterator[Flaw]:
    return (Flaw(name.node, name.message, name.remedy) for name in query.names.missing if name.is_table)


def unknown_column(query: Query) -> Iterator[Flaw]:
    return (Flaw(name.node, name.message, name.remedy) for name in query.names.missing if not name.is_table)


def deprecated_table(query: Query) -> Iterator[Flaw]:
    for read in query.flow.reads:
        if query.knowledge.deprecated.get(read.table.ref):
            concept_id = query.knowledge.catalog.ids.get(read.table.ref, read.table.ref)
            remedy = f"Read {concept_id} for what to use in its place."
            yield Flaw(read.node, f"`{read.table.name}` is deprecated.", remedy)


def copy(query: Query) -> Iterator[Flaw]:
    """A query that reads the original too is comparing them."""
    knowledge, read_tables = query.knowledge, {read.table.ref for read in query.flow.reads}
    for read, trap in query.trapped(TrapKind.COPY):
        if trap.of not in read_tables:
            original = knowledge.catalog.by_ref.get(TableRef(trap.of))
            name = f"`{original.sql_name if original else trap.of}`" if trap.of else "the original"
            message = with_evidence(f"`{read.table.name}` is a copy of {name}.", trap)
            yield Flaw(read.node, message, f"Read {name}.")

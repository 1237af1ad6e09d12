"""Tables and columns that do not exist, or should not be used."""

from collections.abc import Iterator
from functools import partial

from reference_agent.catalog import TableRef
from reference_agent.catalog.traps import TrapKind
from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Query, found_at, with_evidence
from reference_agent.sql.layout import Layout
from reference_agent.sql.lenient import LenientResolution


def unknown_table(query: Query) -> Iterator[Finding]:
    """Its subject is the table as it is written."""
    for name in query.names.missing:
        if name.is_table:
            yield found_at(name.node, name.message, name.remedy, ".".join(p.name for p in name.node.parts))


def unknown_column(query: Query) -> Iterator[Finding]:
    missing = (name for name in query.names.missing if not name.is_table)
    return (found_at(name.node, name.message, name.remedy) for name in missing)


def outside_table(query: Query) -> Iterator[Finding]:
    for node in query.names.outside if isinstance(query.names, LenientResolution) else ():
        written = ".".join(part.name for part in node.parts)
        message = f"The bundle cannot tell what `{written}` is, so its use was not checked."
        yield found_at(node, message, "Give a table's schema, and add that schema to the bundle.")


def quoted_text(query: Query) -> Iterator[Finding]:
    for node, near in query.names.misspelt_as_text if isinstance(query.names, LenientResolution) else ():
        message = f"There is no column `{node.name}`, so the engine takes it for text."
        yield found_at(node, message, f"Did you mean `{near}`? Text is safer in single quotes.")


def deprecated_table(query: Query) -> Iterator[Finding]:
    for read in query.flow.reads:
        if query.knowledge.deprecated.get(read.table.ref):
            concept_id = query.knowledge.catalog.ids.get(read.table.ref, read.table.ref)
            remedy = f"Read {concept_id} for what to use in its place."
            yield found_at(read.node, f"`{read.table.name}` is deprecated.", remedy, read.table.ref)


def copy(query: Query) -> Iterator[Finding]:
    """A query that reads the original too is comparing them."""
    knowledge, read_tables = query.knowledge, {read.table.ref for read in query.flow.reads}
    for read, trap in query.trapped(TrapKind.COPY):
        if trap.of not in read_tables:
            original = knowledge.catalog.by_ref.get(TableRef(trap.of))
            name = f"`{original.sql_name if original else trap.of}`" if trap.of else "the original"
            message = with_evidence(f"`{read.table.name}` is a copy of {name}.", trap)
            fix = (
                partial(Layout.read_instead, table=read.node, relation=original.sql_name)
                if original
                else None
            )
            yield found_at(read.node, message, f"Read {name}.", read.table.ref, fix)

"""The columns that a definition rests on."""

from typing import NamedTuple

from reference_agent.catalog import TableRef
from reference_agent.catalog.definitions import Definition
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.lineage import ColumnRef
from reference_agent.sql.metrics.expansion import Expander, columns_in, totals_in


class Uses(NamedTuple):
    tables: set[TableRef]
    named: dict[ColumnRef, Definition]  # each with the definition that names it
    joined_by: set[ColumnRef]


def uses_of(definition: Definition, knowledge: Knowledge) -> Uses:
    """Also through the definitions that it names. Raises `UsageError` if it is broken."""
    expander, uses = Expander(knowledge), Uses(set(), {}, set())
    for total in totals_in(expander.metric(definition)):
        time = [expander.time(total.definition, total.routes)] if total.definition.time else []
        uses.tables.add(total.table.ref)
        for column in columns_in(total.node, *total.conditions, *time):
            uses.named[ColumnRef(*column.identity)] = total.definition
            for ref, names in (end for step in column.route.steps for end in step.join.ends):
                uses.tables.add(ref)
                uses.joined_by.update(ColumnRef(ref, name) for name in names)
    return uses

"""A column that only passes another on means what that one means."""

import re
from collections.abc import Mapping

from reference_agent.catalog import Catalog, Table, TableRef
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.layers import Layer
from reference_agent.catalog.lineage import ColumnRef, Lineage
from reference_agent.evidence.profile.key_hints import NO_HINTS, KeyHints


def inherited_descriptions(
    catalog: Catalog, lineage: Lineage, layers: Mapping[TableRef, Layer], hints: Mapping[TableRef, KeyHints]
) -> dict[TableRef, dict[str, str]]:
    """For the columns that have none: that of the nearest column above, with its name."""

    def text_of(ref: ColumnRef) -> str:
        column = catalog.column(*ref)
        return column.description.strip() if column else ""

    def above(ref: ColumnRef) -> list[ColumnRef]:
        links = lineage.sources(ref)
        if text_of(ref) or len(links) != 1 or not links[0].is_same or ref in lineage.untraced(ref.table):
            return []
        # A cast keeps the meaning and `MIN` does not. Under a new name, only a staging model is trusted.
        is_plain = ref not in lineage.reworked or layers.get(ref.table) is Layer.STAGING
        return [links[0].to] if is_plain or ref.column.casefold() == links[0].to.column.casefold() else []

    def is_key(table: Table, name: str) -> bool:
        return (name,) in (table.primary_key, *hints.get(table.ref, NO_HINTS).tested)

    found: dict[TableRef, dict[str, str]] = {}
    for table in (table for table in catalog.tables if lineage.inputs(table.ref)):
        for name in (column.name for column in table.columns if not column.description.strip()):
            origin = reachable([ColumnRef(table.ref, name)], above)[-1]
            # What is said of a key, such as that it is one, is false where it is only a reference.
            if (text := text_of(origin)) and is_key(table, name) >= is_key(
                catalog.by_ref[origin.table], origin.column
            ):
                found.setdefault(table.ref, {})[name] = f"{text} (From {origin}.)"
    return found


def as_written(text: str) -> str:
    """A description without the remark on where it was carried from."""
    return re.sub(r" \(From [^()]+\.\)$", "", text)

"""The text that the engine gets, which must mean to it what it meant to us."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from reference_agent.catalog import Catalog, Table
from reference_agent.catalog.lookup import name_parts
from reference_agent.sql.layout import Layout, TextEdit
from reference_agent.sql.resolution import Resolution


def pinned(layout: Layout, names: Resolution | None, catalog: Catalog) -> str:
    """Without comments, on whose ends engines differ, and with tables' full names. Raises `NoRepair`."""
    edits = [*_comments(layout)]
    for node, table in short_names(names) if names else ():
        full = table.sql_name
        if catalog.dialect.has_wildcard_tables:  # the name may be that of a shard
            full = catalog.dialect.dotted((*catalog.dataset_of(table).qualifier, node.name))
        edits += (replace(edit, text=full) for edit in layout.read_instead(node, full))
    return layout.applied(edits) if edits else layout.sql


def short_names(names: Resolution) -> list[tuple[exp.Table, Table]]:
    """An engine would complete them from its own search path, and might find another table."""
    return [
        (node, table) for node, table in names.tables if len(node.parts) < len(name_parts(table.sql_name))
    ]


def _comments(layout: Layout) -> Iterator[TextEdit]:
    starts = [0, *(token.end + 1 for token in layout.tokens)]
    ends = [*(token.start for token in layout.tokens), len(layout.sql)]
    for start, end in zip(starts, ends, strict=True):
        if (gap := layout.sql[start:end]).strip():
            yield TextEdit(start, end, "\n" * gap.count("\n") or " ")

"""What a query may do with private columns, and what its result may show."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sqlglot import exp

from reference_agent.evidence.privacy.values import holds_private_value
from reference_agent.findings import Finding
from reference_agent.querying.cells import as_text
from reference_agent.sql.checks.query import Query, found_at

WITHHELD = "(withheld)"


def private_uses(query: Query) -> Iterator[Finding]:
    """Any use of a private column, and whatever could hide one in a query that reads such a table."""
    hides_all = query.knowledge.privacy.no_samples
    tables = [table for _, table in query.names.tables]
    private = {
        (t.ref, name) for t in tables for name in t.by_name if hides_all or query.is_private(t.ref, name)
    }
    for node in query.names.tree.walk() if private else ():
        if _may_show(node, query, private):
            message = f"{query.sql(node)} may use a private column."
            finding = found_at(node, message, "Name the columns that you need, and no private one.")
            yield replace(finding, rule="private-column", severity="error")


def screened(columns: Sequence[str], rows: list[list[Any]], query: Query) -> list[list[Any]]:
    """A column whose values look private is withheld as a whole."""
    hidden = [
        holds_private_value(
            (as_text(row[at]) for row in rows if isinstance(row[at], str | list | dict)), name
        )
        for at, name in enumerate(columns)
    ]
    return [[WITHHELD if hides else cell for cell, hides in zip(row, hidden, strict=True)] for row in rows]


def _may_show(node: exp.Expr, query: Query, private: set[tuple[Any, str]]) -> bool:
    if isinstance(node, exp.Star):
        return not isinstance(node.parent, exp.Count)
    if isinstance(node, exp.Column):
        shape = query.names.shape_of(node)
        return not shape.is_traced or bool(shape.fields) or not private.isdisjoint(shape.origins)
    if isinstance(node, exp.Join):
        using = {name.name.lower() for name in node.args.get("using") or ()}
        return node.method == "NATURAL" or any(name.lower() in using for _, name in private)
    if isinstance(node, exp.Dot):
        return isinstance(node.this, exp.Identifier)
    return isinstance(node, exp.Columns | exp.PositionalColumn | exp.Pivot)

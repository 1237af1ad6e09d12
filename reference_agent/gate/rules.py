"""The SQL rules that only `check --dbt` has: for what breaks when a table's columns change."""

from collections.abc import Iterator

from sqlglot import exp

from reference_agent.catalog.lineage import OTHERS
from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Query, found_at
from reference_agent.sql.resolution import Resolution
from reference_agent.sql.shapes import descend
from reference_agent.sql.trees import union_chain


def unknown_column(query: Query) -> Iterator[Finding]:
    """In USING, which a change to a table breaks like any other name."""
    for select in query.nodes(exp.Select):
        relations = query.names.relations_of(select)
        for at, added in enumerate(relations):
            for name in (added.join and added.join.args.get("using")) or ():
                path = [query.names.key(name)]
                has_it = [descend(each.shape, path) is not None for each in relations[: at + 1]]
                if at and not (has_it[-1] and any(has_it[:-1])) and query.names.is_run(select):
                    message = f"One side of the join has no column `{name.name}`."
                    yield found_at(name, message, "Join with ON.")


def uneven_union(query: Query) -> Iterator[Finding]:
    for union in query.nodes(exp.Union, exp.Except, exp.Intersect):
        sides = (union_chain(union)[0].this, union.expression)
        first, other = (_width(side.unnest(), query.names) for side in sides)
        is_by_name = any(link.args.get("by_name") for link in union_chain(union))
        if first and other and first != other and not is_by_name and query.names.is_run(union):
            message = f"One side of the {union.key.upper()} has {first} columns, and another has {other}."
            yield found_at(union.expression, message, "List the same columns on each side.")


def _width(select: exp.Expr, names: Resolution, depth: int = 0) -> int:
    """0 if it cannot be told for sure."""
    if not isinstance(select, exp.Select) or select.find(exp.Columns, exp.Explode) or depth > 50:
        return 0
    stars = [item for item in select.expressions if item.is_star]
    if not stars:
        return len(select.expressions)
    relations = names.relations_of(select)
    if len(relations) != 1 or any(
        any(star.args.values()) for item in stars for star in item.find_all(exp.Star)
    ):
        return 0
    [only] = relations
    if OTHERS in (only.shape.fields or [OTHERS]) or any(len(getattr(s, "parts", ())) > 2 for s in stars):
        return 0
    inner = only.reads.this if isinstance(only.reads, exp.CTE) else only.reads
    each = (
        _width(inner.unnest(), names, depth + 1)
        if isinstance(inner, exp.Expr)
        else len(only.shape.fields or ())
    )
    return each and len(select.expressions) + len(stars) * (each - 1)

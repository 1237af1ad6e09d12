"""The rule against a query that would fill the memory with one text or list."""

from collections.abc import Iterator
from math import inf

from sqlglot import exp

from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Query, found_at

LONGEST_MADE = 1_000_000  # characters or elements, of one value


def huge_value(query: Query) -> Iterator[Finding]:
    """DuckDB makes such values for 2,048 rows at once, beyond its limit on memory and deaf to interrupts."""
    for node in query.names.tree.find_all(exp.Repeat, exp.Pad, exp.GenerateSeries):
        numbers = [float(each.name) for each in node.find_all(exp.Literal) if each.is_number]
        start = float(first.name) if (first := node.args.get("start")) and first.is_number else 0
        if max(numbers, default=0) - start > LONGEST_MADE and not isinstance(node.parent, exp.Table):
            yield found_at(node, f"{query.sql(node)} makes too large a value.", "Make a smaller one.")
        elif not isinstance(node, exp.GenerateSeries) and _most_made(node) > LONGEST_MADE:
            remedy = "Give its length as a number, or cap it as in LEAST(n, 100)."
            yield found_at(node, f"{query.sql(node)} may make too large a value.", remedy)


def _most_made(node: exp.Expr) -> float:
    """A length, or how many times a text is repeated, also by the calls inside this one."""
    size = (node.args.get("times") or node.expression).unnest()
    bounds = [size.this, *size.expressions] if isinstance(size, exp.Least) else [size]
    most = min(
        (float(each.name) for each in bounds if isinstance(each, exp.Literal) and each.is_number), default=inf
    )
    inner = (_most_made(each) for each in node.this.find_all(exp.Repeat, exp.Pad))
    return most * max(inner, default=1) if isinstance(node, exp.Repeat) else most

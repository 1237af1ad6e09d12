"""Which parts of an expression show in its result."""

from collections.abc import Iterator

from sqlglot import exp

# By kind of expression, the arguments whose values come through, at most with another type, case or padding.
_UNCHANGED: dict[tuple[type[exp.Expr], ...], tuple[str, ...]] = {
    (exp.Alias, exp.Paren, exp.Subquery, exp.Cast, exp.Collate, exp.Nullif): ("this",),
    (exp.Lower, exp.Upper, exp.Initcap, exp.Trim): ("this",),
    (exp.Min, exp.Max, exp.AnyValue, exp.ArgMax, exp.ArgMin, exp.First, exp.Last): ("this",),
    (exp.FirstValue, exp.LastValue, exp.NthValue, exp.Lag, exp.Lead): ("this",),
    (exp.ArrayAgg, exp.GroupConcat, exp.Window, exp.Filter, exp.Order, exp.IgnoreNulls): ("this",),
    (exp.Coalesce, exp.Greatest, exp.Least, exp.Distinct, exp.Select): ("this", "expressions"),
    (exp.Case,): ("ifs", "default"),
    (exp.If,): ("true", "false"),
}
_ORDERINGS = (exp.Window, exp.Order, exp.Filter)


def shown_parts(node: exp.Expr) -> Iterator[exp.Expr]:
    """Those whose values may show. A count, an order and a test hide them, unless the test picks a label."""
    pending = [node]
    while pending:
        yield (part := pending.pop())
        if not _hides(part):
            # A percentile is one of the values that it orders.
            is_ordering = isinstance(part, _ORDERINGS) and not isinstance(part.parent, exp.WithinGroup)
            pending += (each for each in part.iter_expressions() if not is_ordering or each.arg_key == "this")


def unchanged_columns(node: exp.Expr) -> Iterator[exp.Column]:
    """The columns of which the result may be a value, or a list of values."""
    if isinstance(node, exp.Column):
        yield node
    kept = next((names for kinds, names in _UNCHANGED.items() if isinstance(node, kinds)), ())
    for child in node.iter_expressions() if kept else ():
        if child.arg_key in kept:
            yield from unchanged_columns(child)


def _hides(part: exp.Expr) -> bool:
    if isinstance(part, exp.Count | exp.Length | exp.Is | exp.Exists):
        return True
    return isinstance(part, exp.Predicate) and not _chooses_a_label(part)


def _chooses_a_label(test: exp.Expr) -> bool:
    """As in `CASE WHEN pay > 90000 THEN 'high' END`, which says the same in other words."""
    branch = test.find_ancestor(exp.If, exp.Select)
    result = branch.args.get("true") if branch else None
    return isinstance(result, exp.Literal) and result.name not in ("", "0", "1")

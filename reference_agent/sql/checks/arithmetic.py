"""Arithmetic that gives another figure than it seems to."""

import re
from collections.abc import Iterator
from functools import partial

from sqlglot import exp

from reference_agent.catalog import Kind
from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Query, found_at
from reference_agent.sql.flow.model import Aggregate, Function, ReadColumn
from reference_agent.sql.layout import Layout, TextEdit

_ALWAYS_WHOLE = (exp.Count, exp.CountIf, exp.Length, exp.RowNumber, exp.Rank, exp.Predicate, exp.Connector)
_AS_ITS_ARGUMENT = (
    *(exp.Paren, exp.Alias, exp.Subquery, exp.Neg, exp.Abs, exp.Nullif),
    *(exp.Min, exp.Max, exp.Window, exp.Filter),
)


def integer_division(query: Query) -> Iterator[Finding]:
    if not query.knowledge.catalog.dialect.truncates_division:
        return
    numbers = WholeNumbers(query)
    remainders = {node.expression.unnest() for node in query.nodes(exp.Mod)}
    for node in query.nodes(exp.Div):
        is_unmeant = wants_a_fraction(node) and node.right.unnest() not in remainders
        if isinstance(first := node.left.unnest(), exp.Div) and _is_ratio(first):
            continue  # the repair of the first division does for both
        if is_unmeant and numbers.is_whole(node.left) and numbers.is_whole(node.right):
            message = f"{query.sql(node)} divides whole numbers, so the engine drops the fraction."
            yield found_at(node, message, multiply_first(query), fix=partial(as_fraction, node))


def multiply_first(query: Query) -> str:
    return f"Multiply by `{query.knowledge.catalog.dialect.real_one}` first."


def as_fraction(node: exp.Div, layout: Layout) -> list[TextEdit]:
    return layout.around(node.left, "", f" * {layout.dialect.real_one}")


def wants_a_fraction(node: exp.Div) -> bool:
    """`year / 10` is a way to make buckets. A ratio is not, nor what is then rounded to decimals."""
    outer = node.parent
    while isinstance(outer, exp.Paren | exp.Mul | exp.Add | exp.Sub):
        outer = outer.parent
    if isinstance(outer, exp.Floor | exp.Limit | exp.Offset | exp.Group):
        return False
    if isinstance(outer, exp.Cast):
        return outer.to.is_type(*exp.DataType.REAL_TYPES) or (_is_ratio(node) and not _is_to_whole(outer))
    decimals = outer.args.get("decimals") if isinstance(outer, exp.Round) else None
    return _is_ratio(node) or bool(decimals and decimals.is_int and decimals.name != "0")


def _is_ratio(node: exp.Div) -> bool:
    divisor, dividend = node.right.unnest(), node.left.unnest()
    rounds_up = isinstance(dividend, exp.Sub) and dividend.right.name == "1" and divisor in dividend.walk()
    return bool(divisor.find(exp.Column, exp.AggFunc)) and not rounds_up


def _is_to_whole(cast: exp.Cast) -> bool:
    return cast.to.is_type(*exp.DataType.INTEGER_TYPES)


class WholeNumbers:
    """Which expressions surely have a type of whole numbers."""

    def __init__(self, query: Query) -> None:
        self._query = query
        self._known: dict[tuple[int, bool], bool] = {}  # since a chain of CTEs may use each value twice

    def is_whole(self, node: exp.Expr, is_summed: bool = False) -> bool:
        if (key := (id(node), is_summed)) not in self._known:
            self._known[key] = False
            self._known[key] = self._is_whole(node, is_summed)
        return self._known[key]

    def _is_whole(self, node: exp.Expr, is_summed: bool) -> bool:
        # PostgreSQL sums a bigint, which a count or another sum is, as a decimal.
        widens = is_summed and self._query.knowledge.catalog.dialect.name == "postgres"
        if isinstance(node, exp.Column):
            value = self._query.value_of(node)
            if value.copied:
                return self._holds_whole_numbers(value.copied, widens)
            return bool(value.term and self.is_whole(value.term.node, is_summed))
        if isinstance(node, exp.Cast):
            return _is_to_whole(node) and not (widens and node.to.is_type("bigint"))
        if isinstance(node, exp.Sum):
            return not widens and self.is_whole(node.this, True)
        if isinstance(node, _ALWAYS_WHOLE):
            return not widens
        if parts := deciding_parts(node):
            return all(self.is_whole(part, is_summed) for part in parts)
        return isinstance(node, exp.Null) or node.is_int

    def _holds_whole_numbers(self, origin: ReadColumn, widens: bool) -> bool:
        column, figures = origin.declared, self._query.figures(origin)
        if not column or column.kind not in (Kind.INTEGER, Kind.BOOLEAN):
            return False
        # SQLite keeps a fraction whatever the column's type.
        has_fractions = any(re.search(r"\.\d*[1-9]", text) for text in figures.quoted_values)
        return not has_fractions and not (widens and column.type not in ("integer", "smallint"))


def deciding_parts(node: exp.Expr) -> list[exp.Expr]:
    """Those of which the expression has the widest type."""
    if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Mod):
        return [node.left, node.right]
    if isinstance(node, exp.Select):
        return node.expressions[:1]
    if isinstance(node, exp.Case):
        return [*node.args["ifs"], node.args.get("default") or exp.null()]
    if isinstance(node, exp.If):
        return [node.args["true"], node.args.get("false") or exp.null()]
    if isinstance(node, (exp.Coalesce, *_AS_ITS_ARGUMENT)):
        return [node.this, *node.expressions]
    return []


def average_of_averages(query: Query) -> Iterator[Finding]:
    averages = {id(each.node): each for each in query.flow.aggregates if isinstance(each.node, exp.Avg)}
    for outer in averages.values():
        inner = averages.get(id(_computed_by(query, outer.node.this)))
        if not inner or not inner.block.groups or inner.partition is not None or outer.partition is not None:
            continue
        # The average of each customer's average is often meant, but hardly beside totals of all the rows.
        sums = (each for each in outer.block.aggregates if each.function is Function.SUM)
        has_totals = any(isinstance(_computed_by(query, s.node.this), exp.Count | exp.Sum) for s in sums)
        if has_totals or not _is_of_things(query, inner):
            message = (
                f"{query.sql(outer.node)} averages averages, so a small group counts as much as a large one."
            )
            yield found_at(outer.node, message, "Average the rows, or divide a total by a count.")


def _computed_by(query: Query, name: exp.Expr | None) -> exp.Expr | None:
    term = query.value_of(name).term if name else None
    node = term.node.unalias().unnest() if term else None
    return node.this.unnest() if isinstance(node, exp.Round) else node


def _is_of_things(query: Query, average: Aggregate) -> bool:
    """Whether a key, or a reference to one, is among its groups."""
    for column in (column for group in average.groups for column in group.fields):
        table = column.read.table
        keys = [*query.knowledge.keys(table), *(join.columns for join in query.knowledge.joins_from(table))]
        if any(column.column in key for key in keys):
            return True
    return False

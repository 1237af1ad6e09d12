"""Counts and groups that do not give what they seem to."""

from collections.abc import Iterator
from functools import partial

from sqlglot import exp

from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Query, found_at
from reference_agent.sql.flow.model import Aggregate
from reference_agent.sql.layout import Layout, TextEdit


def counted_condition(query: Query) -> Iterator[Finding]:
    for node in query.nodes(exp.Count):
        counted = node.this.unnest() if node.this else node
        message = f"{query.sql(node)} also counts the rows that fail the test: COUNT skips only nulls."
        if isinstance(counted, exp.Predicate | exp.And | exp.Not):
            yield found_at(node, message, "Count `CASE WHEN … THEN 1 END`.", fix=partial(_as_case, counted))
        elif isinstance(counted, exp.Case | exp.If):
            otherwise = counted.args.get("default") or counted.args.get("false")
            results = [each.args["true"] for each in counted.args.get("ifs") or [counted]]
            if otherwise and otherwise.name == "0" and not any(isinstance(r, exp.Null) for r in results):
                yield found_at(node, message, "Give `NULL` in place of 0.", fix=partial(_as_null, otherwise))


def _as_case(test: exp.Expr, layout: Layout) -> list[TextEdit]:
    return layout.around(test, layout.keyword("CASE WHEN "), layout.keyword(" THEN 1 END"))


def _as_null(zero: exp.Expr, layout: Layout) -> list[TextEdit]:
    return layout.replace(zero, layout.keyword("NULL"))


def grouped_count(query: Query) -> Iterator[Finding]:
    remedy = "To count the groups, put the query in a subquery and count its rows."
    counts = [a for a in query.flow.aggregates if isinstance(a.node, exp.Count) and a.partition is None]
    for count in (each for each in counts if each.groups and _has_plain_groups(each.node.parent_select)):
        if _is_of_its_group(query, count):
            message = f"{query.sql(count.node)} is 1 in every group, since it counts what is grouped by."
            yield found_at(count.node, message, remedy)
        elif _is_shown_alone(query, count):
            message = f"{query.sql(count.node)} gives a count for each group, and nothing tells them apart."
            yield found_at(count.node, message, remedy)


def _has_plain_groups(select: exp.Select | None) -> bool:
    group = select.args.get("group") if select else None
    return bool(group and not group.find(exp.Rollup, exp.Cube, exp.GroupingSets))


def _is_of_its_group(query: Query, count: Aggregate) -> bool:
    column, groups = count.value.copied, {group.copied for group in count.groups}
    if not column or column.read.is_optional or count.filters:
        return False
    if not count.is_distinct:  # a test for more than one row is how people look for duplicates
        key = column.read.fields(column.read.table.primary_key)
        test = count.node.parent
        is_for_many = isinstance(test, exp.GT) and test.right.is_int and int(test.right.name) > 1
        return is_for_many and bool(key) and key <= groups and count.block.grains == [column.read]
    conditions = query.conditions_on(frozenset([column]))
    equal = {side.copied for each in conditions if not each.is_in_outer_join for side in each.sides}
    return len(count.node.this.expressions) == 1 and not groups.isdisjoint({column, *equal} - {None})


def _is_shown_alone(query: Query, count: Aggregate) -> bool:
    """As in `SELECT COUNT(*) … GROUP BY customer HAVING …`, which is meant to count the customers."""
    select = query.names.tree
    if not isinstance(select, exp.Select) or not select.args.get("having") or select.args.get("limit"):
        return False
    is_alone = len(select.expressions) == 1 and select.expressions[0].unalias() is count.node
    return is_alone and not {group.identity for group in count.groups} <= query.fixed_by(())

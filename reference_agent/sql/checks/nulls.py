"""Nulls that a query overlooks."""

from collections.abc import Collection, Iterator
from functools import partial

from sqlglot import exp

from reference_agent.catalog.quirks import QuirkKind
from reference_agent.findings import Finding
from reference_agent.sql.checks.emptiness import Emptiness
from reference_agent.sql.checks.query import Query, found_at, named
from reference_agent.sql.checks.samples import Sample
from reference_agent.sql.flow.model import Condition, Function, Read, ReadColumn
from reference_agent.sql.layout import Layout, TextEdit
from reference_agent.sql.trees import clause_of

_FEWEST_ROWS = 20  # in fewer, a column may be empty by chance
_SAME_AS_NO_MATCH = ([exp.Literal.number(0)], [exp.Literal.string("")])


def null_comparison(query: Query) -> Iterator[Finding]:
    for test in query.nodes(exp.EQ, exp.NEQ):
        sides = [side for side in (test.left, test.right) if not isinstance(side, exp.Null)]
        if len(sides) == 1 and sides[0].find(exp.Column):
            words = "IS NULL" if isinstance(test, exp.EQ) else "IS NOT NULL"
            message = f"{query.sql(test)} is never true, not even of a null."
            yield found_at(test, message, f"Use `{words}`.", fix=partial(_with_is, test, sides[0], words))
    for case in query.nodes(exp.Case):
        if case.this and any(isinstance(branch.this, exp.Null) for branch in case.args["ifs"]):
            message = f"`WHEN NULL` is never true, not even where {query.sql(case.this)} is null."
            yield found_at(case, message, "Use `CASE WHEN … IS NULL`.")
    for node in query.nodes(exp.In):
        outer = node.parent.parent if isinstance(node.parent, exp.Paren) else node.parent
        if isinstance(outer, exp.Not) or node.args.get("negate"):
            yield from _null_in_list(query, node)


def _with_is(test: exp.Expr, subject: exp.Expr, words: str, layout: Layout) -> list[TextEdit]:
    return layout.replace(test, f"{layout.text(subject)} {layout.keyword(words)}")


def _null_in_list(query: Query, node: exp.In) -> Iterator[Finding]:
    if any(isinstance(each, exp.Null) for each in node.expressions):
        yield found_at(node, "`NOT IN` is never true of a list that has `NULL`.", "Take it out of the list.")
    select = node.args["query"].unnest() if node.args.get("query") else None
    if not isinstance(select, exp.Select) or len(select.expressions) != 1:
        return
    column = query.value_of(select.expressions[0].unalias()).copied
    if column and _keeps_its_nulls(query, column, node):
        message = f"`NOT IN` is never true here, since {named(column)} has nulls."
        remedy = f"Add `{column.column} IS NOT NULL` to the subquery, or use `NOT EXISTS`."
        yield found_at(node, message, remedy, fix=partial(_without_nulls, column))


def _keeps_its_nulls(query: Query, column: ReadColumn, but_for: exp.Expr | None = None) -> bool:
    """Whether it has some, and no condition may take them all. One on another column may, unless many are."""
    share = query.figures(column).null_share or 0
    conditions = [
        each
        for each in query.conditions_of(column.read)
        if column.read not in each.spares and not (but_for and each.node.find(exp.In) is but_for)
    ]
    if not share or any(column in each.value.fields and not each.value.is_ranked for each in conditions):
        return False
    return share >= 0.2 or all(each.sides or each.value.is_ranked for each in conditions)


def _without_nulls(column: ReadColumn, layout: Layout) -> list[TextEdit]:
    test = f"{layout.dialect.quote(column.column)} {layout.keyword('IS NOT NULL')}"
    return layout.add_filter(column.read.node, test)


def nulls_first(query: Query) -> Iterator[Finding]:
    for first in query.flow.aggregates:
        key, column = first.node, first.value.copied
        if not (isinstance(key, exp.Ordered) and key.args.get("nulls_first") and column):
            continue
        # Where the engine would put them last, the author asked for them.
        is_asked_for = "NULLS FIRST" in key.sql(query.knowledge.catalog.dialect.name)
        if is_asked_for or column.read not in first.reads or not _keeps_its_nulls(query, column):
            continue
        if column.read not in query.fixed_by(first.block.outer):
            message = f"{named(column)} has nulls, which this order puts first, so `LIMIT` takes those."
            is_safe = not (column.read.is_optional or query.nodes(exp.Window))  # to take rows away
            fix = partial(_without_nulls, column) if is_safe else None
            yield found_at(key, message, f"Add `{column.column} IS NOT NULL`.", fix=fix)


def always_null(query: Query) -> Iterator[Finding]:
    empty = {column for column in query.flow.used if _is_always_null(query, column)}
    if not empty:
        return
    failing = [
        (condition, column)
        for column in empty
        for condition in query.conditions_on(frozenset([column]))
        if _turns_away(query, condition, {column})
    ]
    emptiness = Emptiness(query, [condition.node for condition, _ in failing])
    spoilt = [
        (condition.node, column, "is never true")
        for condition, column in failing
        if (condition.sides and condition.is_join) or emptiness.follows_from(condition.node)
    ]
    spoilt += [
        (each.node, each.value.copied, "has nothing to go by")
        for each in query.flow.aggregates
        if each.value.copied and each.value.copied in empty and each.block is query.flow.result
        if each.function in (Function.SUM, Function.AVERAGE)
    ]
    for node, column, verdict in spoilt:
        day = query.knowledge.measured_on.get(column.read.table.ref)
        message = f"{query.sql(node)} {verdict}: {named(column)} was null in every row"
        yield found_at(node, f"{message} on {day}." if day else f"{message}.", "Use another column.")


def _is_always_null(query: Query, column: ReadColumn) -> bool:
    if not query.figures(column).has(QuirkKind.ALWAYS_NULL):
        return False
    profile = query.knowledge.profile(column.read.table)
    return not profile.scope and (profile.measured_rows or 0) >= _FEWEST_ROWS


def _turns_away(query: Query, condition: Condition, nulls: Collection[ReadColumn]) -> bool:
    sample = Sample(query, dict.fromkeys(nulls))
    return bool(condition.term and not sample.evaluator.test(condition.term).may_hold)


def undone_outer_join(query: Query) -> Iterator[Finding]:
    """Many write LEFT JOIN for any join. So the query must show that it wants the rows without a match."""
    for read in (read for read in query.flow.reads if read.is_optional):
        select = read.node.parent_select
        if not (isinstance(clause_of(read.node), exp.Join) and select and _expects_no_match(query, read)):
            continue
        for condition in query.conditions_of(read):
            own = {one for one in condition.value.fields if one.read is read}
            clause = condition.node.find_ancestor(exp.Where, exp.Join, exp.Having, exp.Select)
            is_meant = any(test.operator == "IS NOT NULL" for test in condition.comparisons)
            if clause is select.args.get("where") and not is_meant and _turns_away(query, condition, own):
                message = (
                    f"{query.sql(condition.node)} drops the rows that the LEFT JOIN keeps"
                    f" without a match in `{read.table.name}`."
                )
                yield found_at(condition.node, message, "Move it to the `ON`, or use an inner join.")
                break


def zero_for_null(query: Query) -> Iterator[Finding]:
    """Only where the query counts on a null. A sum, a label or a test for 0 does as well without."""
    setting = query.knowledge.catalog.dialect.outer_join_setting
    if not setting or query.switches_on(setting):
        return
    for node, value in query.flow.columns:
        one = value.copied
        if not (one and one.read.table.by_name[one.column].required and _may_lack_a_match(one.read, node)):
            continue
        use = node.parent.parent if isinstance(node.parent, exp.Distinct) else node.parent
        is_replaced = isinstance(use, exp.Coalesce) and use.expressions[:1] not in _SAME_AS_NO_MATCH
        if use and (is_replaced or isinstance(use, exp.Is | exp.Count | exp.Avg | exp.Min)):
            message = f"Without a match, the outer join gives {named(one)} as 0 or '', and not as null."
            fix = partial(Layout.with_setting, name=setting)
            yield found_at(use, message, f"End the query with `SETTINGS {setting} = 1`.", fix=fix)


def _may_lack_a_match(read: Read, use: exp.Expr) -> bool:
    """At the place of this use, which may lie inside the subquery that is joined, or in the join's ON."""
    select, own = use.parent_select, read.node.find_ancestor(exp.Join, exp.From)
    if not select or not own or isinstance(use.find_ancestor(exp.Join, exp.Select), exp.Join):
        return False
    joins = select.args.get("joins") or []
    if own.parent is not select:
        return read.is_optional and any(join.side == "LEFT" for join in joins)
    place = (own.index or 0) + 1 if isinstance(own, exp.Join) else 0
    is_optional = isinstance(own, exp.Join) and own.side in ("LEFT", "FULL")
    return is_optional or any(join.side in ("RIGHT", "FULL") for join in joins[place:])


def _expects_no_match(query: Query, read: Read) -> bool:
    """It looks for such rows, or counts matches for each row of the other side, or makes zero of none."""
    select = read.node.parent_select
    for condition in query.conditions_of(read):
        for test in condition.comparisons:
            column = test.value.copied
            if test.operator == "IS NULL" and column and query.figures(column).null_share == 0:
                return True
    if not select or select.args.get("having") or select.args.get("limit"):
        return False
    return any(
        isinstance(each.node, exp.Count) or isinstance(each.node.parent, exp.Coalesce)
        for each in query.aggregates_of(read)
        if {one.read for one in each.value.fields} == {read}
        if each.groups and not any(read in group.grains for group in each.groups)
    )

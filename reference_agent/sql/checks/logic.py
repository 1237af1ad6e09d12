"""Conditions whose AND and OR do not say what was meant."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from sqlglot import exp

from reference_agent.findings import Finding
from reference_agent.sql.checks.literals import as_number
from reference_agent.sql.checks.query import Query, found_at, named
from reference_agent.sql.layout import Layout, TextEdit


def and_or(query: Query) -> Iterator[Finding]:
    """`a AND x = 1 OR x = 2`: values of one column, of which only some are held to the other conditions."""
    for node in query.nodes(exp.Or):
        if isinstance(node.parent, exp.Or):
            continue
        branches = [_operands(branch, exp.And) for branch in _operands(node, exp.Or)]
        run = [branches[0][-1], *(branch[0] for branch in branches[1:])]
        before, after = branches[0][:-1], branches[-1][1:]
        subject = _subject(run[0])
        if not subject or any(len(each) > 1 for each in branches[1:-1]) or not before + after:
            continue
        if any(_subject(test) != subject for test in run) or _is_laid_out(branches):
            continue
        first, last = ({c.name.lower() for t in ts for c in t.find_all(exp.Column)} for ts in (before, after))
        if first.isdisjoint(last) and not any(subject in test.walk() for test in before + after):
            message = (
                f"AND binds before OR, so {query.sql((before + after)[0])} does not hold"
                f" for the rows of {query.sql(run[-1] if before else run[0])}."
            )
            yield found_at(node, message, "Put the alternatives in parentheses.", fix=partial(_bracket, run))


def _operands(node: exp.Expr, kind: type[exp.Expr]) -> list[exp.Expr]:
    return list(node.flatten(unnest=False)) if isinstance(node, kind) else [node]


def _subject(test: exp.Expr) -> exp.Expr | None:
    """What a test compares with literals."""
    if not isinstance(test, exp.Predicate) or isinstance(test, exp.Exists):
        return None
    others = (part for part in test.iter_expressions() if part is not test.this)
    return None if any(part.find(exp.Column) for part in others) else test.this


def _is_laid_out(branches: list[list[exp.Expr]]) -> bool:
    """Whether each alternative has a line of its own, which shows that the author knows."""
    lines = [
        {part.meta["line"] for test in branch for part in test.walk() if "line" in part.meta}
        for branch in branches
    ]
    return all(len(each) == 1 for each in lines) and all(one != other for one, other in pairwise(lines))


def _bracket(run: list[exp.Expr], layout: Layout) -> list[TextEdit]:
    return layout.around(run[0], "(", "") + layout.around(run[-1], "", ")")


def constant_condition(query: Query) -> Iterator[Finding]:
    yield from _two_values(query, exp.And, exp.EQ, "is never true", "Use `IN`, or test two rows.")
    yield from _two_values(query, exp.Or, exp.NEQ, "is true of every value", "Use `NOT IN`.")
    for node in query.nodes(exp.Or):
        if node.right.is_string:
            message = f"In {query.sql(node)}, {query.sql(node.right)} is compared with nothing."
            yield found_at(node, message, "Use `IN`.")
    yield from _outer_names(query)
    for test in query.nodes(exp.EQ):
        if isinstance(test.left, exp.EQ) and not isinstance(test.right, exp.Boolean):
            message = f"{query.sql(test)} compares {query.sql(test.right)} with true or false."
            yield found_at(test, message, "Write two comparisons, with AND.")
    for between in query.nodes(exp.Between):
        low, high = between.args["low"], between.args["high"]
        are_days = all(end.is_string and _is_day(end.name) for end in (low, high))
        is_reversed = low.name > high.name if are_days else low.is_number and high.is_number
        if is_reversed and (are_days or low.to_py() > high.to_py()) and not between.args.get("symmetric"):
            message = f"{query.sql(between)} is never true, since its higher end comes first."
            yield found_at(between, message, "Swap the ends.", fix=partial(_swapped, low, high))


def _outer_names(query: Query) -> Iterator[Finding]:
    """In `x IN (SELECT x FROM t)`, where `t` has no `x`, the engine takes that of the outer query."""
    for node in query.nodes(exp.In):
        select = node.args["query"].unnest() if node.args.get("query") else None
        column = query.value_of(node.this).copied
        if not (column and isinstance(select, exp.Select) and len(select.expressions) == 1):
            continue
        is_from_outside = column.read.node.parent_select is node.parent_select
        if is_from_outside and query.value_of(name := select.expressions[0].unalias()).copied == column:
            message = f"{query.sql(name)} in the subquery is the outer {named(column)}, which equals itself."
            yield found_at(name, message, "Select a column of the subquery's own tables.")


def _is_day(text: str) -> bool:
    return len(text) == 10 and text[4] == text[7] == "-"


def _swapped(one: exp.Expr, other: exp.Expr, layout: Layout) -> list[TextEdit]:
    return layout.replace(one, layout.text(other)) + layout.replace(other, layout.text(one))


def _two_values(
    query: Query, joint: type[exp.Connector], kind: type[exp.Binary], verdict: str, remedy: str
) -> Iterator[Finding]:
    for node in (node for node in query.nodes(joint) if not isinstance(node.parent, joint)):
        by_column = defaultdict[exp.Expr, dict[str, exp.Expr]](dict)
        for test in node.flatten():
            if isinstance(test, kind) and isinstance(test.right, exp.Literal) and test.left.find(exp.Column):
                by_column[test.left][as_number(test.right.name).casefold().rstrip()] = test
        for one, other, *_ in (list(tests.values()) for tests in by_column.values() if len(tests) > 1):
            yield found_at(one, f"{query.sql(one)} {node.key.upper()} {query.sql(other)} {verdict}.", remedy)

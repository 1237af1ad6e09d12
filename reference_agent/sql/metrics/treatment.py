"""Which of its table's traps bear on a total. One that asks for the excluded rows is given them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.errors import UsageError
from reference_agent.sql.checks.excluded import excluded_by
from reference_agent.sql.checks.query import Query
from reference_agent.sql.metrics.expansion import Total, blaming, columns_in, reached
from reference_agent.sql.metrics.routes import Reached, Route
from reference_agent.sql.metrics.rows import Rows
from reference_agent.sql.parsing import UnreadableSql, resolve


@dataclass(frozen=True)
class Treatment:
    waived: frozenset[tuple[Route, Trap]]  # of its table and of its parents
    snapshot: Trap | None  # of which only the last date counts
    repeated: Trap | None  # whose amount counts once for each parent


def treatment(total: Total, waived: frozenset[tuple[Route, Trap]], knowledge: Knowledge) -> Treatment:
    traps = knowledge.traps.get(total.table.ref, ())
    snapshots = (trap for trap in traps if trap.kind is TrapKind.SNAPSHOT and _adds_up_dates(trap, total))
    repeated = (t for t in traps if t.kind is TrapKind.REPEATED_AMOUNT and _adds_up_repeats(t, total))
    return Treatment(waived, next(snapshots, None), next(repeated, None))


def asked_for(
    total: Total, conditions: Sequence[exp.Expr], knowledge: Knowledge
) -> Iterator[tuple[Route, Trap]]:
    """The traps whose excluded rows it wants, and the filters that are inherited from those."""
    for route in dict.fromkeys(each.route for each in columns_in(total.node, *conditions)):
        for trap in knowledge.traps.get(route.table.ref, ()):
            if _is_asked_for(trap, route, total, conditions, knowledge):
                yield route, trap
                parent = route
                while child := parent.before:
                    for each in knowledge.traps.get(child.table.ref, ()):
                        if each.kind is TrapKind.INHERITED_FILTER and each.of == parent.table.ref:
                            yield child, each
                    parent = child


def parent_key(trap: Trap, total: Total) -> tuple[str, ...]:
    return trap.key or tuple(name for name in trap.columns if name not in trap.amounts_in(total.table))


def function_of(total: Total) -> exp.Expr:
    return total.node.find(exp.AggFunc) or total.node


def _is_asked_for(
    trap: Trap, route: Route, total: Total, conditions: Sequence[exp.Expr], knowledge: Knowledge
) -> bool:
    def own(*trees: exp.Expr) -> set[str]:
        return {each.column.name for each in columns_in(*trees) if each.route == route}

    marks = {*trap.marks} - {*trap.key}
    if (
        not trap.kind.hides_rows
        or trap.kind is TrapKind.INHERITED_FILTER
        or not marks & own(total.node, *conditions)
    ):
        return False
    if not trap.filter or (trap.kind is TrapKind.VERSIONS and {*trap.marks[1:]} & own(*conditions)):
        return bool(marks & own(*conditions))
    rows = Rows(Knowledge(knowledge.catalog), total.routes.start, [total.node, *conditions], lambda _: None)
    sql = f"SELECT {rows.values.sql(total.node)} {rows.clauses((), list(map(rows.values.sql, conditions)))}"
    try:
        query = Query(resolve(sql, knowledge.catalog), knowledge)
    except UnreadableSql:
        return False
    reads = (read for read in query.flow.reads if read.table is route.table)
    return any(each.is_wanted() for read in reads for each in excluded_by(query, read, trap))


def _amounts(node: exp.Expr) -> Iterator[tuple[exp.Expr, Reached]]:
    """The columns whose size an aggregate's argument carries."""
    for each in node.walk(prune=lambda part: isinstance(part, exp.Predicate | exp.Where)):
        if (found := reached(each)) and not (isinstance(each.parent, exp.If) and each.arg_key == "this"):
            yield each, found


def _adds_up_dates(trap: Trap, total: Total) -> bool:
    """As `check` has it: an average or a maximum over all dates is a fair question."""
    function, stocks = function_of(total), trap.amounts_in(total.table)
    amounts = [each for _, each in _amounts(total.node)]
    if isinstance(function, exp.Sum):
        return not amounts or any(not each.route.steps and each.column.name in stocks for each in amounts)
    return isinstance(function, exp.Count | exp.CountIf) and not isinstance(function.this, exp.Distinct)


def _adds_up_repeats(trap: Trap, total: Total) -> bool:
    function, names, key = function_of(total), trap.amounts_in(total.table), parent_key(trap, total)
    if isinstance(function, exp.Count | exp.CountIf | exp.Min | exp.Max):
        return False
    amounts = list(_amounts(total.node))
    repeated = [node for node, each in amounts if not each.route.steps and each.column.name in names]
    finer = [node for node, each in amounts if node not in repeated and not {*each.first_columns} <= {*key}]
    if not repeated or not finer:
        return bool(repeated and key)
    if all(any(_are_factors(one, other) for other in finer) for one in repeated):
        return False  # as in a line's share of the order's total
    with blaming(total.definition):
        raise UsageError(
            f"`{repeated[0].name}` is repeated on each row of its parent, and `{finer[0].name}` is not."
            " Give each an aggregate of its own, as in `SUM(a) + SUM(b)`."
        )


def _are_factors(one: exp.Expr, other: exp.Expr) -> bool:
    around: exp.Expr | None = one
    while around and not any(node is other for node in around.walk()):
        around = around.parent
    return isinstance(around, exp.Mul | exp.Div | exp.SafeDivide)

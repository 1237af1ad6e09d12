"""A value that stands for none, taken for a real one."""

from collections.abc import Iterator
from decimal import Decimal

from sqlglot import exp

from reference_agent.catalog.days import day_of
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.findings import Finding
from reference_agent.sql.checks.excluded import excluded_by
from reference_agent.sql.checks.filters import filter_fix
from reference_agent.sql.checks.query import Query, found_at, listed, named, with_evidence
from reference_agent.sql.checks.samples import Sample, stored
from reference_agent.sql.flow.evaluation import ANY, FALSE, Cell, Row
from reference_agent.sql.flow.model import Aggregate, Function, LiteralTest, ReadColumn, merged
from reference_agent.sql.layout import Fix, Layout, TextEdit

_RANGES = ("<", "<=", ">", ">=")


def placeholder(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.PLACEHOLDER):
        for column in read.fields(trap.columns) & query.flow.used:
            values = listed(trap.values, " or ") or "a placeholder"
            remedy = f"Add `{trap.filter}`." if trap.filter else "Leave those rows out."
            if trap.expression:
                remedy = (
                    f"{remedy} Or use `{trap.expression}`." if trap.filter else f"Use `{trap.expression}`."
                )
            for node in dict.fromkeys(
                n for row in _rows(query, column, trap) for n in _spoilt(query, column, row)
            ):
                message = f"{query.sql(node)} takes {values} in {named(column)} for a real value."
                fix = (
                    filter_fix(read, trap) if isinstance(node, exp.Ordered) else _as_null(query, column, trap)
                )
                yield found_at(node, with_evidence(message, trap), remedy, fix=fix)


def _rows(query: Query, column: ReadColumn, trap: Trap) -> Iterator[Row]:
    """One for each placeholder. The open end of a version is also told by its flag."""
    versions = (t for t in query.traps_of(column.read) if t.kind is TrapKind.VERSIONS)
    current = [
        row
        for each in versions
        if column.column in each.marks[1:]
        for excluded in excluded_by(query, column.read, each)
        for row in excluded.good
    ]
    for value in [stored(column, text) for text in trap.values] or [ANY]:
        yield {**(current[0] if current else {}), column: value}


def _spoilt(query: Query, column: ReadColumn, row: Row) -> Iterator[exp.Expr]:
    """The aggregates that the row moves, or else the range that lets it into a list."""
    sample, value = Sample(query, row), row[column]
    if not sample.passes():
        return
    tested = [test for each in query.conditions_on(frozenset([column])) for test in each.comparisons]
    if any(_seeks(column, test, value) for test in tested):
        return
    is_sought = any(_seeks(column, test, value) for test in query.tests_on(column))
    as_null = Sample(query, {**row, column: None})
    ranges = [test for test in query.tests_on(column) if test.operator in _RANGES]
    is_let_in = bool(ranges) and not is_sought and as_null.passes() is False
    is_open_end = len(row) > 1 or any(
        trap.kind is TrapKind.VERSIONS and column.column in trap.marks for trap in query.traps_of(column.read)
    )
    if is_open_end:  # which rightly comes last, and after any date
        ranges, is_let_in = [], False
    for each in query.flow.aggregates:
        groups = merged(each.groups)
        if row.keys() & (groups.guards | groups.fields) or (
            is_open_end and isinstance(each.node, exp.Ordered)
        ):
            continue
        if column in each.value.amounts and not (each.function is Function.SUM and each.value.is_computed):
            if _is_moved(query, each, column, sample):
                yield each.node
        elif column.read in each.reads and each.counts_repeats and sample.counts_in(each):
            is_ranged = bool(ranges) and not is_sought and as_null.counts_in(each) is False
            if is_let_in or is_ranged:
                yield each.node
    if is_let_in and column.read in query.flow.listed and column not in query.flow.shown:
        yield ranges[0].node


def _seeks(column: ReadColumn, test: LiteralTest, value: Cell) -> bool:
    """As `= 999` does, and `< 0` or `> 900`, which leave the placeholder alone."""
    bounds = [stored(column, text) for text in test.literals]
    if test.operator == "=":
        return value in bounds
    if test.operator not in _RANGES or not isinstance(value, Decimal) or not isinstance(bounds[0], Decimal):
        return False
    if test.operator[0] == "<":
        return value <= bounds[0] <= 0 and (test.operator == "<=" or value < bounds[0])
    return 0 < value / 2 <= bounds[0] <= value


def _is_moved(query: Query, aggregate: Aggregate, column: ReadColumn, sample: Sample) -> bool:
    """MIN is not moved by a high placeholder, MAX by a low one, or SUM by a zero."""
    given, function = sample.gives(aggregate), aggregate.function
    if aggregate.value.is_computed and column not in aggregate.value.fields:  # of a sum that holds it
        return function is not Function.OTHER and column not in aggregate.value.guards
    if given.is_null or given.is_unsure or function is Function.OTHER:
        return False
    if not given.is_marked:  # it was turned into another value, which only zero makes surely wrong
        return FALSE in given.values and function in (Function.AVERAGE, Function.MIN, Function.COUNT)
    value = sample.row[column]
    if function.is_extreme and value != ANY and given.values == {value}:
        return _is_low(query, column, value) == (function is Function.MIN)
    return not (function is Function.SUM and given.is_nothing)


def _is_low(query: Query, column: ReadColumn, value: Cell) -> bool:
    if isinstance(value, Decimal):
        low = query.figures(column).low
        return value <= 0 or value == stored(column, low or "")
    day = day_of(str(value))
    return day is None or day.year < 2000


def _as_null(query: Query, column: ReadColumn, trap: Trap) -> Fix | None:
    """Wherever the query computes with the column. A filter would also take the rows from other figures."""
    expression = trap.expression
    if not expression and trap.filter:
        dialect = query.knowledge.catalog.dialect
        expression = f"CASE WHEN {trap.filter} THEN {dialect.quote(column.column)} END"

    def fix(layout: Layout) -> Iterator[TextEdit]:
        for node, value in query.flow.columns:
            if value.copied == column and not isinstance(node.parent, exp.Select | exp.Alias | exp.Group):
                yield from layout.replace_with(node, expression)

    return fix if expression else None

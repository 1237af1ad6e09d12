"""Text that is taken for the number that it spells, or for the code without its spaces."""

import re
from collections.abc import Iterator
from functools import partial

from sqlglot import exp

from reference_agent.catalog import Kind
from reference_agent.catalog.quirks import QuirkKind
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.findings import Finding
from reference_agent.sql.checks.literals import as_compared, converted
from reference_agent.sql.checks.query import Query, found_at, named, use_expression, with_evidence
from reference_agent.sql.flow.model import LiteralTest, ReadColumn
from reference_agent.sql.layout import Fix, Layout, TextEdit

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_RANGES = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)
_ARITHMETIC = (exp.Sum, exp.Avg, exp.Add, exp.Sub, exp.Mul, exp.Div)
_GIVES_TEXT = (exp.TimeToStr, exp.Substring)


def number_as_text(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.NUMBER_AS_TEXT):
        for column in read.fields(trap.columns) & query.flow.used:
            remedy = use_expression(trap, "Convert it first.")
            for node, verdict in _uses_as_a_number(query, column, trap):
                message = with_evidence(f"{query.sql(node)} {verdict}.", trap)
                yield found_at(node, message, remedy, fix=_as_number(query, column, trap, node))
    yield from _without_a_trap(query)
    if query.knowledge.catalog.dialect.ranks_text_above_numbers:
        yield from _text_against_numbers(query)


def _without_a_trap(query: Query) -> Iterator[Finding]:
    """Digits may be a code, which is rightly sorted as text. So the query must go by their size."""
    dialect, result = query.knowledge.catalog.dialect, query.flow.result
    uses = [(test.node, test.value.copied) for test in query.flow.comparisons if _is_by_size(query, test)]
    uses += [
        (each.node, each.value.copied)
        for each in query.flow.aggregates
        if each.function.is_extreme and each.block is result and not result.groups
    ]
    for node, column in uses:
        if column and _has_numbers_of_several_lengths(query, column):
            number = f"CAST({dialect.quote(column.column)} AS {dialect.real_type})"
            fix = _as_number(query, column, Trap(TrapKind.NUMBER_AS_TEXT, expression=number), node)
            yield found_at(node, f"{query.sql(node)} {_as_text(column)}.", f"Use `{number}`.", fix=fix)


def _is_by_size(query: Query, test: LiteralTest) -> bool:
    is_range = isinstance(test.node, _RANGES) and all(map(_NUMBER.fullmatch, test.literals))
    return is_range and not _is_converted(query, test.node)


def _has_numbers_of_several_lengths(query: Query, column: ReadColumn) -> bool:
    figures = query.figures(column)
    if not figures.has(QuirkKind.NUMBERS_AS_TEXT):
        return False
    if any(column.column in trap.columns for trap in query.traps_of(column.read)):
        return False
    wholes = [text.partition(".")[0] for text in figures.quoted_values]
    return len(set(map(len, wholes))) > 1 and not any(re.match(r"0\d", text) for text in wholes)


def _is_converted(query: Query, test: exp.Expr) -> bool:
    """MySQL compares text with a number as a number."""
    is_loose = query.knowledge.catalog.dialect.compares_text_loosely
    return is_loose and any(part.is_number or _is_numeric(query, part) for part in test.iter_expressions())


def _is_numeric(query: Query, name: exp.Expr) -> bool:
    column = query.value_of(name).copied
    return bool(column and column.kind.is_number)


def _as_text(column: ReadColumn) -> str:
    return f"compares {named(column)} as text, in which 9 comes after 10"


def _uses_as_a_number(query: Query, column: ReadColumn, trap: Trap) -> Iterator[tuple[exp.Expr, str]]:
    is_text, dialect = column.kind is Kind.TEXT, query.knowledge.catalog.dialect
    is_filtered = any(test.operator == "<>" for test in query.tests_on(column))
    has_signs, has_words = "REPLACE(" in trap.expression.upper(), bool(trap.values) and not is_filtered
    for each in query.flow.aggregates:  # ORDER BY 1
        if (
            is_text
            and isinstance(each.node, exp.Ordered)
            and each.node.this.is_int
            and each.value.copied == column
        ):
            yield each.node, _as_text(column)
    for name, value in query.flow.columns:
        use = name.parent
        if value.copied != column or use is None:
            continue
        is_to_number = isinstance(use, exp.Cast) and use.to.is_type(*exp.DataType.NUMERIC_TYPES)
        if isinstance(use, (exp.Min, exp.Max, exp.Ordered, *_RANGES)):
            # So does SQLite, if the number is a column's.
            is_converted = _is_converted(query, use) or (
                dialect.ranks_text_above_numbers
                and any(_is_numeric(query, p) for p in use.iter_expressions())
            )
            comes_last = isinstance(use, exp.Max | exp.GT | exp.GTE) or use.args.get("desc")
            if (is_text and not is_converted) or (not is_text and comes_last and not is_filtered):
                yield use, _as_text(column)
        elif (is_to_number or isinstance(use, _ARITHMETIC)) and (
            has_signs or (has_words and isinstance(use, exp.Avg))
        ):
            yield use, f"misreads the values of {named(column)} that are more than digits"


def _as_number(query: Query, column: ReadColumn, trap: Trap, use: exp.Expr) -> Fix | None:
    convert = converted(query, column, trap, use)
    quoted = [part for part in use.iter_expressions() if part.is_string]
    if not convert or not all(_NUMBER.fullmatch(part.name) for part in quoted):
        return None
    return lambda layout: [*convert(layout), *(e for part in quoted for e in layout.replace(part, part.name))]


def _text_against_numbers(query: Query) -> Iterator[Finding]:
    for node in query.nodes(*_GIVES_TEXT):
        test = node.parent
        if test and type(test) in (exp.EQ, exp.NEQ, exp.In, *_RANGES):
            others = [part for part in test.iter_expressions() if part.arg_key != node.arg_key]
            if others and all(part.is_number for part in others):
                message = f"{query.sql(test)} compares text with a number, and any text is the greater."
                yield found_at(test, message, "Cast it to a number.", fix=partial(_cast, node, others))


def _cast(text: exp.Expr, numbers: list[exp.Expr], layout: Layout) -> list[TextEdit]:
    kind = "INTEGER" if all(each.is_int for each in numbers) else "REAL"
    return layout.around(text, layout.keyword("CAST("), layout.keyword(f" AS {kind})"))


def padded(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.PADDED):
        for column in read.fields(trap.columns) & query.flow.used:
            remedy = use_expression(trap, "Trim it first.")
            for node in _exact_matches(query, column):
                message = f"{query.sql(node)} does not match the values of {named(column)} that have spaces."
                fix = converted(query, column, trap, node)
                yield found_at(node, with_evidence(message, trap), remedy, fix=fix)


def _exact_matches(query: Query, column: ReadColumn) -> Iterator[exp.Expr]:
    figures = query.figures(column)
    for test in query.tests_on(column):
        is_bare = all(literal and literal == literal.strip() for literal in test.literals)
        if test.value.copied and test.operator in ("=", "<>") and is_bare:
            same = as_compared(query, column) if column.declared else str
            missed = (
                v for v in figures.values if v.strip() in test.literals and same(v) not in test.literals
            )
            if not figures.values_are_complete or any(missed):
                yield test.node
    for condition in query.conditions_on(frozenset([column])):
        others = [side.origin for side in condition.sides if side.copied != column]
        if len(others) == 1 and others[0] and not _is_padded_too(query, others[0]):
            yield condition.node


def _is_padded_too(query: Query, column: ReadColumn) -> bool:
    return any(t.kind is TrapKind.PADDED and column.column in t.columns for t in query.traps_of(column.read))

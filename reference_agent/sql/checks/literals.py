"""Literals that do not meet the values as they are stored."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches

from sqlglot import exp

from reference_agent.catalog import Kind
from reference_agent.catalog.traps import TrapKind
from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Query, found_at, listed, named, with_evidence
from reference_agent.sql.flow.model import Aggregate, Function, LiteralTest, ReadColumn, Value

MAX_VALUES_SHOWN = 12

_Spelling = Callable[[str], str]
_PACKED_DIGITS = re.compile(r"YYYYMM(DD(HHMMSS)?)?|HHMM")
_ISO_DAY = re.compile(r"\d{4}-\d\d(-\d\d.*)?")


def unknown_value(query: Query) -> Iterator[Finding]:
    for test in query.flow.comparisons:
        origin, spell = test.value.origin, _spelling(query, test.value)
        if origin and spell and test.operator in ("=", "<>") and (values := _all_values(query, origin)):
            is_number = origin.read.table.by_name[origin.column].kind is Kind.INTEGER
            same = as_number if is_number else _as_compared(query, origin)
            stored = {same(spell(value)) for value in values}
            written = {same(literal) for literal in _literals_on(query, origin)}
            is_varied = any(
                t.kind is TrapKind.VARIANTS and origin.column in t.columns
                for t in query.traps_of(origin.read)
            )
            if is_varied and not stored.isdisjoint(map(same, test.literals)):
                continue  # a list of spellings may well have one to spare
            for literal in test.literals:
                near = _nearest(literal, values)
                # A query that also names the true spelling is only being careful.
                if same(literal) in stored or not literal.strip() or (near and same(spell(near)) in written):
                    continue
                if is_number and (test.operator == "<>" or not as_number(literal).lstrip("-").isdecimal()):
                    continue
                shown = listed(values[:MAX_VALUES_SHOWN]) + (", …" if values[MAX_VALUES_SHOWN:] else "")
                message = f"{named(origin)} never holds `{literal}`. All its values are: {shown}."
                yield found_at(
                    test.node, message, f"Did you mean `{spell(near)}`?" if near else "Use one of those."
                )


def variants(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.VARIANTS):
        for column in read.fields(trap.columns):
            remedy = f"Use `{trap.expression}`." if trap.expression else "Bring them to one spelling first."
            for node, sentence in _missed_spellings(query, column, trap.spellings):
                yield found_at(node, sentence, remedy if trap.expression else "List every spelling with IN.")
            for node in _counts_of_spellings(query, column):
                message = f"{named(column)} spells a category in several ways, and each counts apart."
                yield found_at(node, with_evidence(message, trap), remedy)


def encoded_time(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.ENCODED_TIME):
        for column in read.fields(trap.columns):
            for node in _uses_as_a_time(query, column, trap.encoding):
                message = (
                    f"{named(column)} holds {trap.encoding or 'encoded times'}, and is read as a plain time."
                )
                remedy = f"Use `{trap.expression}`." if trap.expression else "Convert it first."
                yield found_at(node, with_evidence(message, trap), remedy)


def as_number(text: str) -> str:
    """One spelling for each number; any other text as it is."""
    try:
        number = Decimal({"true": "1", "false": "0"}.get(text, text))
        return f"{number.normalize():f}" if abs(number.adjusted()) < 40 else text
    except InvalidOperation:
        return text


def _all_values(query: Query, origin: ReadColumn) -> tuple[str, ...]:
    """Nothing unless the list is complete. Keys are left out, since new ones arrive by the day."""
    knowledge, table = query.knowledge, origin.read.table
    column, figures = table.by_name.get(origin.column), knowledge.figures(table, origin.column)
    if not column or not figures.values_are_complete or knowledge.profile(table).scope or column.repeated:
        return ()
    references = (name for join in knowledge.joins_from(table) for name in join.columns)
    is_code = column.kind is Kind.INTEGER and column.name not in (*references, *knowledge.profile(table).key)
    return figures.values if column.kind is Kind.TEXT or is_code else ()


def _as_compared(query: Query, origin: ReadColumn) -> _Spelling:
    is_padded = re.match(
        r"(n?char|character|bpchar)\b(?! varying)", origin.read.table.by_name[origin.column].type, re.I
    )
    if query.knowledge.catalog.dialect.compares_text_loosely:
        return lambda text: text.casefold().rstrip()
    return str.rstrip if is_padded else str


def _spelling(query: Query, value: Value) -> _Spelling | None:
    """What the functions around a column do to a stored text. None if that is not known."""
    steps: list[_Spelling] = []
    for node in value.respellings:
        if isinstance(node, exp.Trim) and not node.expression and not node.args.get("position"):
            steps.append(str.strip)
        elif isinstance(node, exp.Lower | exp.Upper):
            steps.append(str.lower if isinstance(node, exp.Lower) else str.upper)
        else:
            return None

    def spell(text: str) -> str:
        for step in steps:
            text = step(text)
        return text

    return spell


def _nearest(literal: str, values: tuple[str, ...]) -> str:
    by_folded = {value.casefold().strip(): value for value in reversed(values)}
    return next(
        (by_folded[near] for near in get_close_matches(literal.casefold().strip()[:200], by_folded, 1)), ""
    )


def _tests_on(query: Query, column: ReadColumn) -> list[LiteralTest]:
    return [test for test in query.flow.comparisons if test.value.origin == column]


def _literals_on(query: Query, column: ReadColumn) -> set[str]:
    return {literal for test in _tests_on(query, column) for literal in test.literals}


def _missed_spellings(
    query: Query, column: ReadColumn, categories: tuple[tuple[str, ...], ...]
) -> Iterator[tuple[exp.Expr, str]]:
    tests = [test for test in _tests_on(query, column) if test.operator in ("=", "<>")]
    if column.column not in column.read.table.by_name:
        return
    same = _as_compared(query, column)
    for spellings in categories:
        met = {
            spelling: test
            for test in tests
            if (spell := _spelling(query, test.value)) and not _renames(test)
            for spelling in spellings
            if same(spell(spelling)) in map(same, test.literals)
        }
        if met and (missed := [spelling for spelling in spellings if spelling not in met]):
            test = next(iter(met.values()))
            others = listed(f"'{spelling}'" for spelling in missed)
            yield test.node, f"{query.sql(test.node)} misses rows: {named(column)} also spells that {others}."


def _renames(test: LiteralTest) -> bool:
    """Whether it is a branch of a CASE that maps spellings to a text, which is one way to unite them."""
    branch = test.node.find_ancestor(exp.If, exp.Select)
    return isinstance(branch, exp.If) and branch.args["true"].is_string


def _counts_of_spellings(query: Query, column: ReadColumn) -> Iterator[exp.Expr]:
    if query.conditions_on(frozenset([column])) or query.knowledge.catalog.dialect.compares_text_loosely:
        return
    for each in query.flow.aggregates:
        if each.function is Function.COUNT and each.is_distinct and each.value.copied == column:
            yield each.node
    result = query.flow.result
    if result.aggregates and any(group.copied == column for group in result.groups):
        # Beside a row's key the column is only a label, and splits no group.
        others = [group.identity for group in result.groups if group.copied != column]
        if column not in query.fixed_by(others):
            yield next(
                (node for node, value in query.flow.columns if value.copied == column), column.read.node
            )


def _uses_as_a_time(query: Query, column: ReadColumn, encoding: str) -> Iterator[exp.Expr]:
    is_unordered = encoding.startswith(("DD", "MM", "D/", "M/"))
    is_packed = bool(_PACKED_DIGITS.fullmatch(encoding))
    for test in _tests_on(query, column):
        is_iso = any(map(_ISO_DAY.fullmatch, test.literals)) and not encoding.startswith(("YYYY-", "ISO"))
        is_epoch = encoding.startswith("epoch") and any(
            _is_another_unit(each, encoding) for each in test.literals
        )
        if test.value.copied and (
            is_iso or is_epoch or (is_unordered and test.operator in ("<", "<=", ">", ">="))
        ):
            yield test.node
    for aggregate in query.flow.aggregates:
        is_wrong = is_unordered if aggregate.function.is_extreme else is_packed and _adds_up(aggregate)
        if is_wrong and aggregate.value.copied == column:
            yield aggregate.node
    if is_packed:
        yield from _differences(query, column)
    for node, value in query.flow.columns:
        if value.copied == column and encoding.startswith("epoch") and node.parent:
            unit = _epoch_unit(node.parent)
            if unit and unit != encoding.removeprefix("epoch "):
                yield node.parent


def _adds_up(aggregate: Aggregate) -> bool:
    return aggregate.function is Function.SUM or isinstance(aggregate.node, exp.Avg)


def _differences(query: Query, column: ReadColumn) -> Iterator[exp.Expr]:
    """Of the column and a later or earlier time, where its size counts: 1000 - 959 is one minute."""
    copies = {id(node): value.copied for node, value in query.flow.columns if value.copied}
    for node in (node.parent for node, value in query.flow.columns if value.copied == column):
        if not (isinstance(node, exp.Sub) and {id(node.this), id(node.expression)} <= copies.keys()):
            continue
        around = node.parent.parent if isinstance(node.parent, exp.Paren) else node.parent
        operands = {each.name for each in around.iter_expressions() if each.is_number} if around else set()
        takes_sign = isinstance(around, exp.Predicate) and operands == {"0"}
        takes_years = isinstance(around, exp.Div | exp.IntDiv) and operands == {"10000"}
        if copies[id(node.this)] == column and not (takes_sign or takes_years):
            yield node


def _is_another_unit(literal: str, encoding: str) -> bool:
    """Since 2001 a time has had 10 digits in seconds, and 13 in milliseconds."""
    unit = {10: "seconds", 13: "milliseconds", 16: "microseconds"}.get(len(literal))
    return literal.startswith("1") and literal.isdecimal() and bool(unit) and encoding != f"epoch {unit}"


def _epoch_unit(call: exp.Expr) -> str:
    """The unit in which a function takes its argument to count from 1970, if it is such a function."""
    if isinstance(call, exp.UnixToTime):
        scale = call.args.get("scale")
        units = {"0": "seconds", "3": "milliseconds", "6": "microseconds"}
        return units.get(scale.name if scale else "0", "")
    return "seconds" if any(part.name == "unixepoch" for part in call.iter_expressions()) else ""

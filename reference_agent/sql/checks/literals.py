"""Literals that do not meet the values as they are stored."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal, InvalidOperation

from sqlglot import exp

from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Query, found_at, listed, named, use_expression, with_evidence
from reference_agent.sql.flow.model import Aggregate, Function, LiteralTest, ReadColumn, Value
from reference_agent.sql.layout import Fix, Layout, TextEdit

Spelling = Callable[[str], str]
_PACKED_DIGITS = re.compile(r"YYYYMM(DD(HHMMSS)?)?|HHMM")
_UNITS = {10: "seconds", 13: "milliseconds", 16: "microseconds"}  # of an epoch, by its digits
_DIGITS = {f"epoch {unit}": digits for digits, unit in _UNITS.items()}  # by a trap's encoding
_ISO_DAY = re.compile(r"\d{4}-\d\d(-\d\d.*)?")


def variants(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.VARIANTS):
        for column in read.fields(trap.columns):
            remedy = use_expression(trap, "Bring them to one spelling first.")
            for test, spellings, sentence in _missed_spellings(query, column, trap.spellings):
                advice = remedy if trap.expression else "List every spelling with IN."
                yield found_at(test.node, sentence, advice, fix=_with_spellings(test, spellings))
            for node in _counts_of_spellings(query, column):
                message = f"{named(column)} spells a category in several ways, and each counts apart."
                fix = converted(query, column, trap) if _may_be_respelled(query, column) else None
                yield found_at(node, with_evidence(message, trap), remedy, fix=fix)


def encoded_time(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.ENCODED_TIME):
        for column in read.fields(trap.columns):
            for node in _uses_as_a_time(query, column, trap.encoding):
                message = (
                    f"{named(column)} holds {trap.encoding or 'encoded times'}, and is read as a plain time."
                )
                remedy = use_expression(trap, "Convert it first.")
                fix = _as_a_time(query, column, trap, node)
                yield found_at(node, with_evidence(message, trap), remedy, fix=fix)


def as_number(text: str) -> str:
    """One spelling for each number; any other text as it is."""
    try:
        number = Decimal({"true": "1", "false": "0"}.get(text, text))
        return f"{number.normalize():f}" if abs(number.adjusted()) < 40 else text
    except InvalidOperation:
        return text


def as_compared(query: Query, origin: ReadColumn) -> Spelling:
    """One spelling for all the texts that the engine takes for equal in this column."""
    column = origin.read.table.by_name[origin.column]
    is_loose = column.ignores is None and query.knowledge.catalog.dialect.compares_text_loosely
    ignored = {"case", "accents", "padding"} if is_loose else set[str](column.ignores or ())
    if re.match(r"(n?char|character|bpchar)\b(?! varying)", column.type, re.I):
        ignored.add("padding")

    def spell(text: str) -> str:
        text = without_marks(text) if "accents" in ignored else text
        text = text.casefold() if "case" in ignored else text
        return text.rstrip() if "padding" in ignored else text

    return spell


def without_marks(text: str) -> str:
    """In any script, as a collation that ignores accents has it."""
    return "".join(each for each in unicodedata.normalize("NFD", text) if not unicodedata.combining(each))


def respelling(value: Value) -> Spelling | None:
    """What the functions around a column do to a stored text. None if that is not known."""
    steps: list[Spelling] = []
    for node in value.respellings:
        if isinstance(node, exp.Trim) and not node.expression and not node.args.get("position"):
            steps.append(str.strip)
        elif isinstance(node, exp.Lower | exp.Upper):
            steps.append(str.lower if isinstance(node, exp.Lower) else str.upper)
        elif not (isinstance(node, exp.Cast) and node.to.is_type("text", "varchar")) or node.to.expressions:
            return None

    def spell(text: str) -> str:
        for step in steps:
            text = step(text)
        return text

    return spell


def _missed_spellings(
    query: Query, column: ReadColumn, categories: tuple[tuple[str, ...], ...]
) -> Iterator[tuple[LiteralTest, list[str], str]]:
    tests = [test for test in query.tests_on(column) if test.operator in ("=", "<>")]
    if not column.declared:
        return
    same = as_compared(query, column)
    for spellings in categories:
        met = {
            spelling: test
            for test in tests
            if (spell := respelling(test.value)) and not _renames(test)
            for spelling in spellings
            if same(spell(spelling)) in map(same, test.literals)
        }
        if met and (missed := [spelling for spelling in spellings if spelling not in met]):
            test = next(iter(met.values()))
            others = listed(f"'{spelling}'" for spelling in missed)
            sentence = f"{query.sql(test.node)} misses rows: {named(column)} also spells that {others}."
            yield test, missed, sentence


def _with_spellings(test: LiteralTest, missed: list[str]) -> Fix | None:
    node = test.node

    def fix(layout: Layout) -> list[TextEdit]:
        more = "".join(f", {layout.dialect.literal(each)}" for each in missed)
        if isinstance(node, exp.In):
            return layout.around(node.expressions[-1], "", more)
        literal, column = (
            (node.this, node.expression) if node.this.is_string else (node.expression, node.this)
        )
        word = layout.keyword("IN" if isinstance(node, exp.EQ) else "NOT IN")
        return layout.replace(node, f"{layout.text(column)} {word} ({layout.text(literal)}{more})")

    return fix if test.value.copied and isinstance(node, exp.In | exp.EQ | exp.NEQ) else None


def _may_be_respelled(query: Query, column: ReadColumn) -> bool:
    """Whether nothing else in the query counts on its raw spellings."""
    return not query.tests_on(column) and len(query.nodes(exp.Select)) == 1


def _as_a_time(query: Query, column: ReadColumn, trap: Trap, node: exp.Expr) -> Fix | None:
    """For a comparison with a date or an epoch in another unit, for the extremes, and for a function."""
    test = next((each for each in query.tests_on(column) if each.node is node), None)
    if test and trap.encoding.startswith("epoch") and all(map(str.isdecimal, test.literals)):
        digits = _DIGITS.get(trap.encoding, 0)
        wrong = [each for each in node.find_all(exp.Literal) if _is_another_unit(each.name, trap.encoding)]
        if not digits or any(each.name[digits:].strip("0") for each in wrong):
            return None
        return lambda layout: [
            edit for each in wrong for edit in layout.replace(each, each.name.ljust(digits, "0")[:digits])
        ]
    if test:  # a day against a time of day takes a decision, unless the day is where a range begins or ends
        has_hours = trap.encoding.startswith("epoch") or "HH" in trap.encoding
        is_plain = not has_hours or (test.operator in (">=", "<") and not isinstance(node, exp.Between))
        is_iso = all(_ISO_DAY.fullmatch(each.name) for each in node.find_all(exp.Literal))
        return converted(query, column, trap, node) if is_plain and is_iso else None
    if isinstance(node, exp.UnixToTime) and trap.expression:
        name = next(each for each in node.find_all(exp.Column) if query.value_of(each).copied == column)
        return lambda layout: layout.replace(
            node, layout.with_columns(trap.expression, lambda _: layout.text(name))
        )
    is_plain = isinstance(node, exp.Min | exp.Max | exp.Ordered | exp.Date | exp.TimeToStr)
    return converted(query, column, trap, node) if is_plain and not node.args.get("zone") else None


def converted(query: Query, column: ReadColumn, trap: Trap, within: exp.Expr | None = None) -> Fix | None:
    """The trap's expression in place of the column, in one expression or in the whole query."""

    def fix(layout: Layout) -> Iterator[TextEdit]:
        for node in (within or query.names.tree).find_all(exp.Column):
            if query.value_of(node).copied == column:
                [edit] = layout.replace_with(node, trap.expression)
                alias = f" {layout.keyword('AS')} {layout.text(node.this)}"
                yield replace(edit, text=edit.text + alias) if isinstance(node.parent, exp.Select) else edit

    return fix if trap.expression else None


def _renames(test: LiteralTest) -> bool:
    """Whether it is a branch of a CASE that maps spellings to a text, which is one way to unite them."""
    branch = test.node.find_ancestor(exp.If, exp.Select)
    return isinstance(branch, exp.If) and branch.args["true"].is_string


def _counts_of_spellings(query: Query, column: ReadColumn) -> Iterator[exp.Expr]:
    if query.conditions_on(frozenset([column])) or not column.declared:
        return
    if as_compared(query, column)("A") == "a":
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
    for test in query.tests_on(column):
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
        if value.copied == column and (use := _misread(query, node, encoding)):
            yield use


def _misread(query: Query, name: exp.Expr, encoding: str) -> exp.Expr | None:
    """The function or comparison that takes the column for a time of another kind."""
    use, digits = name.parent, _DIGITS.get(encoding, 0)
    is_iso = encoding.startswith(("YYYY-", "ISO"))
    if use and not query.knowledge.catalog.dialect.has_time_types and not is_iso:
        call = use.parent if isinstance(use, exp.TsOrDsToTimestamp) else use
        arguments = len(list(call.iter_expressions())) if call else 0
        if (isinstance(call, exp.Date) and arguments == 1) or (
            isinstance(call, exp.TimeToStr) and arguments == 2
        ):
            return call
    if not digits:
        return None
    if isinstance(use, exp.Div | exp.IntDiv | exp.Mul) and re.fullmatch(r"1(000)+(\.0)?", use.right.name):
        zeros = use.right.name.partition(".")[0].count("0")
        digits, use = digits + (zeros if isinstance(use, exp.Mul) else -zeros), use.parent
    if isinstance(use, exp.Predicate):
        is_against_seconds = any(map(_gives_seconds, use.iter_expressions()))
        return use if is_against_seconds and digits != 10 else None
    unit = _epoch_unit(use) if use else ""
    return use if unit and unit != _UNITS.get(digits) else None


def _gives_seconds(call: exp.Expr) -> bool:
    """Since 1970."""
    call = call.this if isinstance(call, exp.Cast) else call
    if isinstance(call, exp.TimeToStr):
        return call.text("format") == "%s"
    name = call.name.lower() if isinstance(call, exp.Extract | exp.Anonymous) else ""
    return isinstance(call, exp.TimeToUnix | exp.UnixSeconds) or name in (
        "epoch",
        "unixepoch",
        "unix_timestamp",
    )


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
    unit = _UNITS.get(len(literal))
    return literal.startswith("1") and literal.isdecimal() and bool(unit) and encoding != f"epoch {unit}"


def _epoch_unit(call: exp.Expr) -> str:
    """The unit in which a function takes its argument to count from 1970, if it is such a function."""
    if isinstance(call, exp.UnixToTime):
        scale = call.args.get("scale")
        units = {"0": "seconds", "3": "milliseconds", "6": "microseconds"}
        return units.get(scale.name if scale else "0", "")
    return "seconds" if any(part.name == "unixepoch" for part in call.iter_expressions()) else ""

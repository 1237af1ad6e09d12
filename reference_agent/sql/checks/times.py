"""Days and ranges of time that leave out rows which were meant."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial

from sqlglot import exp

from reference_agent.catalog import Kind
from reference_agent.catalog.days import day_of, days_of
from reference_agent.catalog.quirks import QuirkKind
from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Query, found_at, named
from reference_agent.sql.flow.model import LiteralTest, ReadColumn
from reference_agent.sql.layout import Fix, Layout, TextEdit

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T](\d\d:\d\d[:.\d]*)")
_YEAR_FIRST = re.compile(r"([12]\d{3})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))")
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?")


def time_of_day(query: Query) -> Iterator[Finding]:
    for test in query.flow.comparisons:
        column = test.value.copied
        if not column or test.operator not in ("=", "<=") or not _has_times_of_day(query, column):
            continue
        day = day_of(test.literals[0]) if all(map(_DAY.fullmatch, test.literals)) else None
        if not day or not _may_miss_rows(query, column, day, is_range=test.operator == "<="):
            continue
        lost = "that day" if test.operator == "=" else "its last day"
        message = f"{query.sql(test.node)} misses the rows of {lost}: {named(column)} has a time of day."
        after = day + timedelta(1)
        dialect = query.knowledge.catalog.dialect
        literal = dialect.literal if _is_text(query, column) else dialect.time_literal
        start = f"`>= {literal(str(day))}` and " if test.operator == "=" else ""
        yield found_at(
            test.node, message, f"Use {start}`< {literal(str(after))}`.", fix=_to_the_next_day(test, after)
        )


def _may_miss_rows(query: Query, column: ReadColumn, day: date, is_range: bool) -> bool:
    if day.year > 2900 or (str(day) in _midnights(query, column) and not _is_text(query, column)):
        return False  # such as a placeholder
    table = column.read.table
    days = days_of(table.by_name[column.column], query.figures(column))
    if not is_range or not days:
        return not is_range
    most_days_have_rows = 2 * (query.knowledge.profile(table).rows or 0) > (days[1] - days[0]).days
    is_to_come = str(day) >= query.knowledge.measured_on.get(table.ref, "9")
    # Up to the first of a month, a range is meant to end where that day begins.
    return day.day != 1 and most_days_have_rows and (days[0] <= day <= days[1] or is_to_come)


def _midnights(query: Query, column: ReadColumn) -> set[str]:
    return {text[:10] for text in query.figures(column).quoted_values if not _is_past_midnight(text)}


def _is_text(query: Query, column: ReadColumn) -> bool:
    """Whether its times are compared letter by letter."""
    if column.kind.has_day:
        return not query.knowledge.catalog.dialect.has_time_types
    return column.kind is Kind.TEXT and query.figures(column).has(QuirkKind.DATES_AS_TEXT)


def _is_past_midnight(text: str) -> bool:
    return bool((time := _TIME.match(text)) and time[1].strip("0:."))


def _has_times_of_day(query: Query, column: ReadColumn) -> bool:
    seen = query.figures(column).quoted_values
    if _is_text(query, column):  # as text, even midnight comes after the bare day
        return bool(seen) and all(map(_TIME.match, seen))
    # Days in another time zone all have the same time, or two.
    times = {time[1] for text in seen if (time := _TIME.match(text))}
    is_varied = any(time[3:].strip("0:.") for time in times) or len(times) > 1
    return column.kind is Kind.TIMESTAMP and is_varied


def _to_the_next_day(test: LiteralTest, after: date) -> Fix | None:
    node = test.node

    def fix(layout: Layout) -> list[TextEdit]:
        bounds = [layout.text(node.args[end]) for end in ("low", "high", "expression") if node.args.get(end)]
        column = layout.text(node.this)
        text = f"{column} < {bounds[-1].replace(test.literals[0], str(after))}"
        if not isinstance(node, exp.LTE):
            text = f"{column} >= {bounds[0]} {layout.keyword('AND')} {text}"
        return layout.replace(node, _in_place_of(node, text))

    is_plain = isinstance(node, exp.EQ | exp.LTE | exp.Between) and isinstance(node.this, exp.Column)
    return fix if is_plain and not isinstance(node.parent, exp.Not) else None


def _in_place_of(test: exp.Expr, conjunction: str) -> str:
    stands_alone = isinstance(test.parent, exp.And | exp.Where | exp.Having | exp.Join | exp.If | exp.Paren)
    return conjunction if stands_alone else f"({conjunction})"


def date_format(query: Query) -> Iterator[Finding]:
    yield from _without_zero(query)
    for test in query.flow.comparisons:
        column = test.value.copied
        if not column or not test.literals or not _is_text(query, column):
            continue
        seen = query.figures(column).quoted_values
        if not seen or not all(map(_DAY.match, seen)):
            continue
        for node in test.node.find_all(exp.Literal):
            if node.parent is test.node and (spelled := _as_stored(node.name, test, seen[0])) is not None:
                message = f"{named(column)} holds text such as `{seen[0]}`, unlike {query.sql(node)}."
                fix = partial(_respelled, node, spelled) if spelled else None
                remedy = f"Write `'{spelled}'`." if spelled else "Write it in that form, or use a range."
                yield found_at(node, message, remedy, fix=fix)


def _without_zero(query: Query) -> Iterator[Finding]:
    for call in query.nodes(exp.TimeToStr):
        test, form = call.parent, call.args.get("format")
        if isinstance(test, exp.EQ | exp.NEQ | exp.In) and form and form.name in ("%m", "%d", "%H"):
            short = [p for p in test.iter_expressions() if p.is_string and re.fullmatch(r"\d", p.name)]
            for node in short:
                message = f"{query.sql(call)} has two digits, unlike {query.sql(node)}."
                fix = partial(_respelled, node, f"0{node.name}")
                yield found_at(node, message, f"Write `'0{node.name}'`.", fix=fix)


def _as_stored(literal: str, test: LiteralTest, stored: str) -> str | None:
    """None if the literal will do. Empty if it will not, and what it means is not sure."""
    if _TIME.match(literal) and _TIME.match(stored) and literal[10] != stored[10]:
        is_start_of_day = (
            test.operator in (">=", "<") and literal[10] == " " and not _is_past_midnight(literal)
        )
        return None if is_start_of_day else literal[:10] + stored[10] + literal[11:]
    if not _DAY.fullmatch(literal) and (parts := _YEAR_FIRST.fullmatch(literal)):
        return "-".join(part.zfill(2) for part in parts.groups() if part)
    is_period = test.operator in ("=", "<=") and re.fullmatch(r"[12]\d{3}(-\d\d)?", literal)
    return "" if is_period or _YEAR_LAST.fullmatch(literal) else None


def _respelled(node: exp.Expr, text: str, layout: Layout) -> list[TextEdit]:
    return layout.replace(node, layout.dialect.literal(text))


def open_end(query: Query) -> Iterator[Finding]:
    """A moment between a row's start and its end, where the rows that still last have no end."""
    starts = defaultdict[tuple[int, exp.Expr], list[ReadColumn]](list)
    ends = []
    for condition in query.flow.conditions:
        for earlier, later in _ordered(condition.node):
            if (start := query.value_of(earlier).copied) and _is_time(query, start):
                starts[id(start.read), later].append(start)
            if (end := query.value_of(later).copied) and _is_time(query, end):
                ends.append((condition.node, earlier, later, end))
    for node, moment, name, end in ends:
        share = query.figures(end).null_share or 0
        begun = (start for start in starts.get((id(end.read), moment), ()) if start != end)
        if not (0 < share < 1 and any(query.figures(start).null_share == 0 for start in begun)):
            continue
        if not any(test.operator == "IS NOT NULL" for test in query.tests_on(end)):
            message = f"{query.sql(node)} drops the rows that have not ended, where {named(end)} is null."
            remedy = f"Allow for `{end.column} IS NULL`."
            yield found_at(node, message, remedy, fix=partial(_or_open, node, name))


def _is_time(query: Query, column: ReadColumn) -> bool:
    return column.kind.has_day or _is_text(query, column)


def _ordered(test: exp.Expr) -> list[tuple[exp.Expr, exp.Expr]]:
    """The pairs of which it wants the first to be the earlier."""
    if isinstance(test, exp.Between):
        return [(test.args["low"], test.this), (test.this, test.args["high"])]
    if isinstance(test, exp.LT | exp.LTE):
        return [(test.left, test.right)]
    return [(test.right, test.left)] if isinstance(test, exp.GT | exp.GTE) else []


def _or_open(test: exp.Expr, end: exp.Expr, layout: Layout) -> list[TextEdit]:
    is_open = f" {layout.keyword('OR')} {layout.text(end)} {layout.keyword('IS NULL')})"
    if not isinstance(test, exp.Between):
        return layout.around(test, "(", is_open)
    moment, start = layout.text(test.this), layout.text(test.args["low"])
    ended = f"({moment} <= {layout.text(end)}{is_open}"
    return layout.replace(test, f"{moment} >= {start} {layout.keyword('AND')} {ended}")

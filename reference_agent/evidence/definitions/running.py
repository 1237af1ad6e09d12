"""Running the queries that share a name, and telling whether they agree."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal

from sqlglot import exp

from reference_agent.catalog.knowledge import Knowledge
from reference_agent.engines.protocol import QUERY_SECONDS, NotAffordable, OverLimit, QueryError, Row, Source
from reference_agent.evidence.review import engine_refusal, privacy_test, review
from reference_agent.evidence.traps.allowance import Allowance
from reference_agent.okf import markup
from reference_agent.sql.checks import SAFETY
from reference_agent.sql.checks.examples import private_literal
from reference_agent.sql.checks.query import Query
from reference_agent.sql.parsing import resolve

_MOST_UNITS = 200  # a total is one row, or one for each unit
_Number = int | float | Decimal


@dataclass(frozen=True)
class Result:
    """What the engine made of a definition's query. It is stored, so it holds no private value."""

    problem: str = ""
    was_run: bool = False  # if not, and there is no problem, the engine has only accepted it
    group: int = 0  # the same for the queries of one name that give the same total
    figure: str = ""  # the total, if another query of that name gives another, and if it may be shown


def run_together(
    queries: Sequence[str], knowledge: Knowledge, source: Source, allowance: Allowance | None
) -> list[Result]:
    ran = [_run(sql, knowledge, source, allowance) for sql in queries]
    totals = [rows for result, rows in ran if result.was_run]
    if all(_are_equal(rows, totals[0]) for rows in totals):
        return [result for result, _ in ran]
    return [
        replace(
            result,
            group=next(at for at, other in enumerate(totals) if _are_equal(rows, other)),
            figure=_as_figure(rows) if _may_be_shown(sql, knowledge) else "",
        )
        if result.was_run
        else result
        for sql, (result, rows) in zip(queries, ran, strict=True)
    ]


def _run(
    sql: str, knowledge: Knowledge, source: Source, allowance: Allowance | None
) -> tuple[Result, list[Row]]:
    if found := review(sql, knowledge, rules=SAFETY):
        return Result(found[0].text), []
    query = _read(sql, knowledge)
    is_measured = all(knowledge.profile(table).measured_rows is not None for _, table in query.names.tables)
    try:
        source.check(sql)
        with suppress(NotAffordable, OverLimit):
            if is_measured and (allowance is None or allowance.affords(sql)):
                return Result(was_run=True), source.run_untrusted(sql, _MOST_UNITS, QUERY_SECONDS).rows
    except QueryError as error:
        may_quote = not any(private_literal(query))  # a person's own definition may have one
        return Result(engine_refusal(error, sql if may_quote else "", query).text), []
    return Result(), []


def _read(sql: str, knowledge: Knowledge) -> Query:
    return Query(resolve(sql, knowledge.catalog), knowledge, privacy_test(knowledge))


def _are_equal(one: object, other: object) -> bool:
    """Sums of floats depend on the order of the rows."""
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_are_equal, one, other))
    if isinstance(one, _Number) and isinstance(other, _Number):
        is_whole = isinstance(one, int) and isinstance(other, int)
        if not is_whole and math.isclose(one, other, rel_tol=1e-9):
            return True
    return str(one) == str(other)


def _as_figure(rows: list[Row]) -> str:
    """Each total with its unit, if it has one. A text or a date is some row's own value, and is not shown."""
    texts = []
    for *unit, total in rows:
        if not isinstance(total, _Number | None):
            return ""
        number = (
            "NULL" if total is None else f"{total:,}" if isinstance(total, int) else f"{float(total):,.12g}"
        )
        texts.append(" ".join([number, *(markup.code(str(cell)) for cell in unit)]))
    return markup.some(texts, 5) if texts else "no row"


def _may_be_shown(sql: str, knowledge: Knowledge) -> bool:
    """Private columns may be counted and joined on. The least or most of people's values is one person's."""
    query = _read(sql, knowledge)
    for column in query.names.tree.find_all(exp.Column):
        user = column.parent.parent if isinstance(column.parent, exp.Distinct) else column.parent
        if isinstance(user, exp.Count) or isinstance(column.find_ancestor(exp.Join, exp.Select), exp.Join):
            continue
        picks = not isinstance(column.find_ancestor(exp.AggFunc, exp.Where), exp.Sum | exp.Avg | exp.Where)
        for ref, name in query.names.shape_of(column).origins:
            figures = knowledge.figures(knowledge.catalog.by_ref[ref], name)
            if query.is_private(ref, name) or (picks and figures.of_people):
                return False
    return not (knowledge.privacy.no_samples or query.may_call_a_routine)

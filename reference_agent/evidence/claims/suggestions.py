"""Testing an agent's suggestion, or an accepted query, on the engine. No value of a result is kept."""

from collections.abc import Callable
from dataclasses import replace

from reference_agent.catalog import Join, Origin, Table
from reference_agent.catalog.claims import Claim, Example, Obstacle, Outcome, Verdict
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.suggestions import Suggestion
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.engines.protocol import Row, Source
from reference_agent.evidence.claims.conditions import columns_in, enclosed
from reference_agent.evidence.claims.screening import Screen
from reference_agent.evidence.joins.meter import Meter
from reference_agent.evidence.joins.stated import measure_stated
from reference_agent.evidence.joins.verdicts import why_not_borne_out
from reference_agent.evidence.review import privacy_test, review
from reference_agent.okf.markup import count, percent
from reference_agent.sql.checks import SAFETY
from reference_agent.sql.joins import on_clause

FirstRow = Callable[[str], Row | None]  # runs untrusted SQL; raises `Refuted` or `NotRun`


class Refuted(Exception):
    """The message holds no private value."""


class NotRun(Exception):
    """Through no fault of the SQL, as when the budget is spent."""


def trap_query(trap: Trap, table: Table, knowledge: Knowledge) -> str:
    """It counts the rows, and those that the trap's advice keeps. Empty if it gives no such advice."""
    dialect, scope = knowledge.catalog.dialect, knowledge.profile(table).example_filter
    rows = f"FROM {table.sql_name} AS {dialect.quote(table.name)}" + (f" WHERE {scope}" if scope else "")
    if trap.filter:
        return f"SELECT COUNT(*), COUNT(CASE WHEN {enclosed(trap.filter)} THEN 1 END) {rows}"
    if trap.kind is not TrapKind.DUPLICATES:
        return ""
    key = ", ".join(dialect.dotted(table.by_name[name].path) for name in trap.key)
    return f"SELECT SUM(n), COUNT(*) FROM (SELECT COUNT(*) AS n {rows} GROUP BY {key}) AS things"


def quotes_private(suggestion: Suggestion, knowledge: Knowledge) -> bool:
    """Whether its SQL compares a column whose values are withheld with a value."""
    if not suggestion.sql:
        return False
    claim = Claim(suggestion.table, suggestion.join or Example("", suggestion.sql), Origin.MODEL)
    return Screen(knowledge).withholds(claim)


def tested(suggestion: Suggestion, knowledge: Knowledge, source: Source, first_row: FirstRow) -> Suggestion:
    """With its verdict. A join that was written from the parent's end is turned round."""
    try:
        if suggestion.join:
            return _with_measured_join(suggestion, knowledge, source)
        if found := review(suggestion.sql, knowledge, rules=SAFETY):
            raise Refuted(found[0].text)
        row = first_row(suggestion.sql)
        detail = "It runs." if row else "It runs, and gives no row."
        if suggestion.trap and row:
            detail = _on_trap(suggestion.trap, knowledge.catalog.by_ref[suggestion.table], knowledge, row)
        verdict = Verdict(Outcome.HOLDS, detail=detail)
    except Refuted as error:
        verdict = Verdict(Outcome.REFUTED, detail=str(error))
    except NotRun as error:
        verdict = Verdict(obstacle=Obstacle.FAILED, detail=str(error))
    return replace(suggestion, verdict=verdict)


def _on_trap(trap: Trap, table: Table, knowledge: Knowledge, row: Row) -> str:
    is_private = privacy_test(knowledge)
    if any(is_private(table.ref, name) for name in columns_in(trap.filter, table, knowledge.catalog.dialect)):
        return "Its filter runs."  # a count could tell of a value
    rows, kept = (int(float(figure or 0)) for figure in row)
    if rows and not knowledge.profile(table).example_filter:  # a part of the table refutes nothing
        if not kept:
            raise Refuted("Its filter keeps no row.")
        if kept == rows:
            raise Refuted(
                "Its filter leaves out no row." if trap.filter else "No two rows are the same there."
            )
    return f"Its advice keeps {kept:,} of {count(rows, 'row')}."


def _with_measured_join(suggestion: Suggestion, knowledge: Knowledge, source: Source) -> Suggestion:
    said, catalog = suggestion.join, knowledge.catalog
    assert said
    # As a person's, so that it may be written from either end.
    given = Join(suggestion.table, said.columns, said.to_table, said.to_columns, Origin.PERSON, on=said.on)
    for ref, names in given.ends:
        if ref not in catalog.ids or not {*names} <= catalog.by_ref[ref].by_name.keys():
            raise Refuted(f"{ref} is gone, or one of those columns is.")
    join = measure_stated(given, Meter(source, catalog, knowledge.profiles, shows_values=False))
    if join.match is None:
        raise NotRun(f"It could not be measured: {join.unmeasured}.")
    if reason := why_not_borne_out(join, catalog, knowledge.profiles):
        raise Refuted(reason)
    detail = f"It is {join.cardinality}, and {percent(join.match)} of the rows of {join.table} match."
    return replace(
        suggestion,
        table=join.table,
        concept=catalog.ids[join.table],
        sql=on_clause(join, catalog),
        join=replace(
            said, columns=join.columns, to_table=join.to_table, to_columns=join.to_columns, on=join.on
        ),
        verdict=Verdict(Outcome.HOLDS, detail=detail),
    )

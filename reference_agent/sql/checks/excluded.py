"""The rows that a trap's filter leaves out, and what a query does with them."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from sqlglot import exp

from reference_agent.catalog import Kind
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.catalog.words import words
from reference_agent.sql.checks.query import Query
from reference_agent.sql.checks.samples import Sample, sorted_by, stored
from reference_agent.sql.flow.evaluation import FALSE, TRUE, Cell, Row, Some
from reference_agent.sql.flow.model import Aggregate, Fields, Function, Read, ReadColumn, merged
from reference_agent.sql.parsing import UnreadableSql, parse
from reference_agent.sql.trees import conjuncts


class Effect(Enum):
    NONE = auto()  # they are left out, told apart, or dealt with in a way that is not worked out here
    MIXED_IN = auto()
    ALONE = auto()  # the query takes them, and no others


@dataclass(frozen=True)
class Excluded:
    """Samples of the rows that one condition of a filter keeps, and of those that it leaves out."""

    query: Query
    read: Read
    marks: Fields
    good: list[Row]
    bad: list[Row]  # empty if they cannot be told

    def effect(self) -> Effect:
        query = self.query
        if not self.bad:  # so only a query that does not look at the marks is surely wrong
            return Effect.NONE if not self.marks or self.marks & query.flow.used else Effect.MIXED_IN
        passing = [sample for row in self.bad if (sample := Sample(query, row)).passes()]
        if passing and self.good and all(Sample(query, row).passes() is False for row in self.good):
            return Effect.ALONE
        if all(map(self._is_asked_for, passing)) or self.marks & query.flow.named:
            return Effect.NONE
        aggregates = [each for each in query.aggregates_of(self.read) if each.partition is None]
        if not aggregates or self.read in query.flow.listed:
            return Effect.MIXED_IN
        return Effect.MIXED_IN if self.spoilt(aggregates) else Effect.NONE

    def is_wanted(self) -> bool:
        """Whether the query names such rows, or has an aggregate to which no other row adds."""
        query, aggregates = self.query, self.query.aggregates_of(self.read)
        passing = (sample for row in self.bad if (sample := Sample(query, row)).passes())
        only_bad = (e for e in aggregates if self.good and self._counts(self.good, e) is False)
        return any(map(self._is_asked_for, passing)) or any(
            self._counts(self.bad, e) is not False for e in only_bad
        )

    def spoilt(self, aggregates: list[Aggregate]) -> list[Aggregate]:
        """Those that take both kinds of row, unless the query compares the kinds."""
        bad = {id(each): self._counts(self.bad, each) for each in aggregates}
        for each in aggregates:
            is_of_the_mark = each.value.amounts & self.marks or self._counts(self.good, each) is False
            if self.marks & merged(each.groups).fields or (is_of_the_mark and bad[id(each)] is not False):
                return []
        guarded = [each for each in aggregates if not bad[id(each)] and each.value.fields & self.marks]
        return [e for e in aggregates if bad[id(e)] and not any(_measure_alike(e, g) for g in guarded)]

    def _counts(self, rows: list[Row], aggregate: Aggregate) -> bool | None:
        found = {Sample(self.query, row).counts_in(aggregate) for row in rows}
        return True if True in found else False if found == {False} else None

    def _is_asked_for(self, sample: Sample) -> bool:
        """As in `state IN ('open', 'deleted')`."""
        return any(
            test.operator == "=" and sample.row[mark] in (stored(mark, text) for text in test.literals)
            for mark in self.marks & sample.row.keys()
            for test in self.query.tests_on(mark)
            if len(test.literals) > 1 or isinstance(test.node.parent, exp.Or)
            if not _is_negated(test.node)
        )


def excluded_by(query: Query, read: Read, trap: Trap) -> Iterator[Excluded]:
    """For each of the filter's conditions."""
    companions = _companions(query, read, trap)
    try:
        tests = list(conjuncts(parse(trap.filter, query.knowledge.catalog.dialect))) if trap.filter else []
    except UnreadableSql:
        tests = []
    for test in tests:
        good, bad = sorted_by(query, read, test)
        marks = frozenset(mark for row in (*good, *bad) for mark in row) or read.fields(trap.marks)
        others = {mark: cells for mark, cells in companions.items() if mark not in marks}
        good = [{mark: cells[0] for mark, cells in others.items()} | dict(row) for row in good]
        bad = [{mark: cells[1] for mark, cells in others.items()} | dict(row) for row in bad]
        yield Excluded(query, read, marks | others.keys(), good, bad)
    if not tests:
        yield _without_a_filter(query, read, trap, companions)


def _without_a_filter(
    query: Query, read: Read, trap: Trap, companions: dict[ReadColumn, tuple[Cell, Cell]]
) -> Excluded:
    """It was withheld, or a person gave only the columns."""
    marks = read.fields({*trap.marks} - {*trap.key, *trap.amounts_in(read.table)} or trap.marks)
    if trap.kind is TrapKind.ROLLUP and trap.values and len(marks) == 1:
        [label] = marks
        totals = [stored(label, value) for value in trap.values]
        return Excluded(query, read, marks, [{label: Some(frozenset(totals))}], [{label: t} for t in totals])
    if not companions:
        return Excluded(query, read, marks, [], [])
    good, bad = ({mark: cells[side] for mark, cells in companions.items()} for side in (0, 1))
    return Excluded(query, read, frozenset(companions), [good], [bad])


def _companions(query: Query, read: Read, trap: Trap) -> dict[ReadColumn, tuple[Cell, Cell]]:
    """The columns that tell the same, as `is_deleted` beside `deleted_at`: their good value and their bad."""
    names = set(trap.marks[1:]) if trap.kind is TrapKind.VERSIONS else set()
    if trap.kind is TrapKind.SOFT_DELETE:
        telling = {max(words(name), key=len, default="") for name in trap.marks}
        names = {name for name in read.table.by_name if max(words(name), key=len, default="") in telling}
    found: dict[ReadColumn, tuple[Cell, Cell]] = {}
    for mark in read.fields(names & read.table.by_name.keys() - {*trap.key}):
        figures = query.figures(mark)
        values = {stored(mark, text) for text in figures.values}
        if mark.kind is Kind.BOOLEAN or values == {TRUE, FALSE}:
            found[mark] = (TRUE, FALSE) if trap.kind is TrapKind.VERSIONS else (FALSE, TRUE)
        elif figures.null_share:
            found[mark] = None, Some()
        elif trap.kind is TrapKind.VERSIONS and figures.high and (figures.distinct or 0) > 2:
            found[mark] = (end := stored(mark, figures.high)), Some(frozenset([end]))
        else:
            found[mark] = Some(), Some()
    return found


def _measure_alike(one: Aggregate, other: Aggregate) -> bool:
    """As all rows beside the live ones."""
    if all(each.function is Function.COUNT or not each.value.amounts for each in (one, other)):
        return one.is_distinct == other.is_distinct
    return (one.function, one.value.amounts) == (other.function, other.value.amounts)


def _is_negated(node: exp.Expr) -> bool:
    return isinstance(node.find_ancestor(exp.Not, exp.Select), exp.Not)

"""Which of a table's rows reach an aggregate or the result. Sample rows are put through the query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice, product

from sqlglot import exp

from reference_agent.catalog import Kind
from reference_agent.sql.checks.query import Query
from reference_agent.sql.flow.evaluation import ANY, FALSE, TRUE, Cell, Evaluator, Possible, Row, Some, cell
from reference_agent.sql.flow.model import Aggregate, Condition, Function, Read, ReadColumn, Term, Value

_MOST_SAMPLES = 200


@dataclass(frozen=True)
class Sample:
    """A row of which a few columns are known."""

    query: Query
    row: Row

    @property
    def evaluator(self) -> Evaluator:
        by_default = self.query.knowledge.catalog.dialect.compares_text_loosely
        columns = filter(None, (one.declared for one in self.row))
        return Evaluator(
            self.row, any(by_default if c.ignores is None else "case" in c.ignores for c in columns)
        )

    def passes(self, aggregate: Aggregate | None = None) -> bool | None:
        """Whether the conditions before the aggregate, or all, may let it through. None if that is unsure."""
        evaluator = self.evaluator
        tests = [evaluator.test(each.term) if each.term else None for each in self._gates(aggregate)]
        if any(test and not test.may_hold for test in tests):
            return False
        return None if any(not test or test.is_unsure for test in tests) else True

    def gives(self, aggregate: Aggregate) -> Possible:
        """What the aggregate takes from it, if it gets there: null if its FILTER turns it away."""
        evaluator = self.evaluator
        tests = [evaluator.test(each) for each in aggregate.filters]
        if not all(test.may_hold for test in tests):
            return Possible(frozenset([None]))
        if aggregate.argument:
            found = evaluator.result(aggregate.argument)
        else:  # the key of ORDER BY, or the star of COUNT(*)
            found = (
                evaluator.of_value(aggregate.value) if aggregate.value.fields else Possible(frozenset([ANY]))
            )
        if isinstance(aggregate.node, exp.CountIf):
            found = Possible(frozenset([TRUE if found.may_hold else None]), is_unsure=found.is_unsure)
        return Possible(found.values, found.is_marked, found.is_unsure or any(t.is_unsure for t in tests))

    def counts_in(self, aggregate: Aggregate) -> bool | None:
        """Whether the aggregate would be another without it. None if that is unsure."""
        if (passes := self.passes(aggregate)) is False:
            return False
        given = self.gives(aggregate)
        # The average of ones and zeros is a share, in which both are meant to count.
        is_share = aggregate.function is not Function.COUNT and not aggregate.value.amounts
        if given.is_null or (given.is_nothing and (aggregate.function is Function.SUM or is_share)):
            return False
        return None if given.is_unsure else passes

    def _gates(self, aggregate: Aggregate | None) -> Iterator[Condition]:
        reads = {column.read for column in self.row}
        for condition in self.query.conditions_on(frozenset(self.row)):
            is_before = aggregate is None or aggregate.block.comes_after(condition)
            if is_before and not reads <= condition.spares:
                yield condition


def stored(column: ReadColumn, text: str) -> Cell:
    """A value that a profile or a trap gives."""
    return cell(text, not (column.kind.is_number or column.kind is Kind.BOOLEAN))


def sorted_by(query: Query, read: Read, test: exp.Expr) -> tuple[list[Row], list[Row]]:
    """Rows that the table may hold: those of which a condition on it is true, and those that fail it."""
    names = {name.lower(): name for name in read.table.by_name}
    columns: dict[int, Value] = {}
    for node in test.find_all(exp.Column):
        path = ".".join(part.name for part in node.parts)  # a nested field, or a name after its table
        if node.find_ancestor(exp.Select) or not (
            name := names.get(path.lower()) or names.get(node.name.lower())
        ):
            return [], []
        columns[id(node)] = Value(frozenset([origin := ReadColumn(read, name)]), origin=origin)
    marks = list(dict.fromkeys(value.origin for value in columns.values() if value.origin))
    domains = [_domain(query, mark, test) for mark in marks]
    kept, dropped, open_ = list[Row](), list[Row](), list[Row]()
    for cells in islice(product(*domains), _MOST_SAMPLES):
        row = dict(zip(marks, cells, strict=True))
        result = Sample(query, row).evaluator.test(Term(test, columns))
        if len(result.values) == 1:
            (kept if result.may_hold else open_ if result.is_null else dropped).append(row)
    return kept, dropped or open_  # whether `NOT is_test` means to drop a null, nobody has said


def _domain(query: Query, mark: ReadColumn, test: exp.Expr) -> Sequence[Cell]:
    figures = query.figures(mark)
    nulls = [None] if figures.null_share != 0 or test.find(exp.Null) else []
    if mark.kind is Kind.BOOLEAN:
        return [FALSE, TRUE, *nulls]
    written = (
        node.parent if isinstance(node.parent, exp.Neg) else node for node in test.find_all(exp.Literal)
    )
    named = [stored(mark, node.name if node.is_string else node.sql()) for node in written if node]
    if figures.values_are_complete and figures.values:
        return list(dict.fromkeys([*(stored(mark, text) for text in figures.values), *named, *nulls]))
    ends = [stored(mark, end) for end in (figures.low, figures.high) if end]
    beside = [each + step for each in named if isinstance(each, Decimal) for step in (-1, 1)]
    in_range = [*ends, *beside] if test.find(exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between) else []
    return list(dict.fromkeys([*named, *in_range, Some(frozenset(named)), *nulls]))

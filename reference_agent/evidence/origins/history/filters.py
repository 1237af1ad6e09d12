"""The filter that nearly everyone puts on a table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from reference_agent.catalog import Kind, Table, TableRef
from reference_agent.catalog.claims import FilteredThrough, UsualFilter
from reference_agent.evidence.origins.history.habits import Habits, Support
from reference_agent.evidence.origins.history.queries import ParsedQuery
from reference_agent.evidence.origins.history.tally import Variant

NEARLY_ALL = 0.8  # of one account's queries on the table

_STILL_NEARLY_ALL = 0.65
_MOST = 0.55
_FEWEST_RUNS = 3
_FEWEST_QUERIES = 2
_FEWEST_FOR_A_CATEGORY = 3
_RANGES = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_TRUTHS = {"TRUE": True, "FALSE": False, "1": True, "0": False}


class FilterMeaning(NamedTuple):
    """What a filter tests, in one form for `NOT is_test` and `is_test = FALSE`."""

    subject: str
    is_negated: bool
    value: str  # as SQL; TRUE for a flag, or for a test that is no equality

    @property
    def only_excludes(self) -> bool:
        """As `state <> 'void'` and `deleted_at IS NULL` do, unlike a test that picks one category."""
        return self.is_negated or self.value == "NULL"

    def rules_out(self, other: "FilterMeaning") -> bool:
        """Whether no row passes both: a test and its opposite, or two that each pick another value."""
        if self.subject != other.subject:
            return False
        if self.value == other.value:
            return self.is_negated != other.is_negated
        return not (self.is_negated or other.is_negated)


FilterKey = tuple[TableRef, FilterMeaning]


class Filter(NamedTuple):
    table: TableRef
    meaning: FilterMeaning
    text: str
    columns: tuple[str, ...] = ()

    @property
    def key(self) -> FilterKey:
        """The same for all spellings of one filter."""
        return self.table, self.meaning


def filters_in(query: ParsedQuery) -> set[Filter]:
    found = set()
    for _, test in query.tests():
        if (table := query.table_of(test)) and not _chooses_a_period(query, table, test):
            plain = _ordered(query.respelled(test))
            columns = {origin[1].name for node in test.find_all(exp.Column) if (origin := query.origin(node))}
            meaning = _meaning(query, test, plain)
            found.add(Filter(table.ref, meaning, query.text(plain), tuple(sorted(columns))))
    return found


class Filters:
    def __init__(self, habits: Habits) -> None:
        self._habits = habits
        self._meanings: dict[FilterKey, Support] = defaultdict(Support)
        self._spellings: dict[FilterKey, dict[str, Support]] = defaultdict(lambda: defaultdict(Support))
        self._beside: dict[tuple[TableRef, FilterKey, tuple[str, ...]], Support] = defaultdict(Support)

    def see(self, query: ParsedQuery, filters: set[Filter], variant: Variant) -> None:
        if not any(join.side for join in query.tree.find_all(exp.Join)):  # an outer join keeps the rows
            others = ((ref, each) for each in filters for ref in query.tables - {each.table})
            for beside in {(ref, each.key, each.columns) for ref, each in others}:
                self._beside[beside].add(variant)
        for key in {each.key for each in filters}:
            self._meanings[key].add(variant)
        for each in filters:
            self._spellings[each.key][each.text].add(variant)

    def usual(self) -> Iterator[Filter]:
        for (table, meaning), support in sorted(self._meanings.items()):
            spellings = self._spellings[table, meaning]
            earlier = [
                s.condition for s in self._habits.earlier(table, UsualFilter) if s.condition in spellings
            ]
            share = _STILL_NEARLY_ALL if earlier else NEARLY_ALL
            if self._is_usual(support, self._habits.tables[table], share, meaning):
                commonest = max(sorted(spellings), key=lambda text: self._habits.weight(spellings[text]))
                yield Filter(table, meaning, earlier[0] if earlier else commonest)

    def through_others(self, usual: Sequence[Filter]) -> Iterator[tuple[TableRef, FilteredThrough]]:
        """For the tables that most queries read together with another, whose rows they leave out."""
        usual_keys = {each.key for each in usual}
        for (table, (other, meaning), columns), support in sorted(self._beside.items()):
            keeps_the_marked = meaning.is_negated and meaning.value == "NULL"
            excludes = (other, meaning) in usual_keys or (meaning.only_excludes and not keeps_the_marked)
            if excludes and self._is_usual(support, self._habits.tables[table], _MOST, meaning):
                yield table, FilteredThrough(other, columns)

    def _is_usual(self, support: Support, on_table: Support, share: float, meaning: FilterMeaning) -> bool:
        faithful = sum(count >= share * on_table.runs[account] for account, count in support.runs.items())
        # One query is a report, however many run it. To pick a category is more often part of the question.
        is_varied = len(support.shapes) >= (
            _FEWEST_QUERIES if meaning.only_excludes else _FEWEST_FOR_A_CATEGORY
        )
        is_enough = is_varied and support.runs.total() >= _FEWEST_RUNS and self._habits.is_shared(support)
        return is_enough and 2 * faithful > len(on_table.runs)


def _chooses_a_period(query: ParsedQuery, table: Table, test: exp.Expr) -> bool:
    """That belongs to the question, not to the table. So does a filter on its partitions."""
    columns = [origin[1] for node in test.find_all(exp.Column) if (origin := query.origin(node))]
    if table.partitioning and any(column.name == table.partitioning.column for column in columns):
        return True
    values = [literal.name for literal in test.find_all(exp.Literal)]
    dates = [value for value in values if value[4:5] == "-" or (len(value) == 4 and value.isdigit())]
    is_about_time = dates or any(column.kind.has_day for column in columns)
    is_open_end = bool(dates) and all(not "1971" <= value[:4] <= "2099" for value in dates)
    return bool(is_about_time and test.find(*_RANGES, exp.EQ, exp.In)) and not is_open_end


def _ordered(test: exp.Expr) -> exp.Expr:
    """With the column first, and a list in order."""
    if isinstance(test, exp.EQ | exp.NEQ) and not test.left.find(exp.Column):
        return type(test)(this=test.right, expression=test.left)
    for listed in test.find_all(exp.In):
        listed.set("expressions", sorted(listed.expressions, key=str))
    return test


def _meaning(query: ParsedQuery, test: exp.Expr, plain: exp.Expr) -> FilterMeaning:
    """The same for the usual ways to test a flag or leave out a value. `plain` is `test` respelled."""
    is_true = True
    while isinstance(plain, exp.Not | exp.Paren):
        is_true, plain = is_true != isinstance(plain, exp.Not), plain.this
    subject, value = plain, "TRUE"
    if isinstance(plain, exp.EQ | exp.NEQ | exp.Is):
        subject, value = plain.left, query.text(plain.right)
        is_true = is_true != (isinstance(plain, exp.NEQ) or bool(plain.args.get("negate")))
    elif isinstance(plain, exp.In) and len(plain.expressions) == 1:
        subject, value = plain.this, query.text(plain.expressions[0])
    if isinstance(subject, exp.Coalesce) and query.text(subject.expressions[0]) in ("FALSE", "0"):
        subject = subject.this
    if value in _TRUTHS and isinstance(subject, exp.Column) and _is_a_flag(query, test):
        is_true, value = is_true == _TRUTHS[value], "TRUE"
    return FilterMeaning(query.text(subject), not is_true, value)


def _is_a_flag(query: ParsedQuery, test: exp.Expr) -> bool:
    if not (origin := query.origin(next(test.find_all(exp.Column)))):
        return False
    table, column = origin
    figures = query.literals.figures(table.ref, column.name)
    return column.kind is Kind.BOOLEAN or bool(figures and figures.values and {*figures.values} <= {"0", "1"})

"""Whether claims hold. What the profile or a measured join shows already costs no query."""

from collections.abc import Sequence
from dataclasses import replace

from reference_agent.catalog import Join, Origin, Table
from reference_agent.catalog.claims import (
    Claim,
    Example,
    JoinsTo,
    Key,
    Obstacle,
    Outcome,
    RowRule,
    UsualFilter,
    Values,
    Verdict,
    Withheld,
)
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.engines.protocol import Source
from reference_agent.evidence.claims import value_lists
from reference_agent.evidence.claims.conditions import (
    columns_in,
    condition_problem,
    conditions_of,
    enclosed,
    never_null,
)
from reference_agent.evidence.claims.counting import ExceptionCounter, RowTest
from reference_agent.evidence.review import review
from reference_agent.evidence.traps.allowance import Allowance
from reference_agent.sql.checks import ERRORS

# A test in dbt allows no exception. Prose and beliefs are not meant so strictly.
LOWEST_SHARE_FOR_THE_MODEL = 0.99
LOWEST_MATCH_FOR_PROSE = 0.9

_NOT_MEASURED = Verdict(obstacle=Obstacle.NOT_MEASURED)
_Testable = Key | JoinsTo | Values | RowRule | UsualFilter


def check(
    claims: Sequence[Claim],
    table: Table,
    knowledge: Knowledge,
    source: Source | None,
    for_rules: Allowance | None = None,
) -> list[Verdict]:
    """A verdict for each claim on the table. All conditions on rows share one query.

    `for_rules` limits that query if only the model asks for it.
    """
    checker = _Checker(table, knowledge, source)
    plans = [checker.verdict_or_test(claim) for claim in claims]
    tests = list(dict.fromkeys(plan for plan in plans if isinstance(plan, RowTest)))
    origins = {claim.origin for claim, plan in zip(claims, plans, strict=True) if isinstance(plan, RowTest)}
    if checker.counter and origins == {Origin.MODEL}:
        checker.counter.allowance = for_rules
    counted = checker.counter.rows(tests) if checker.counter else [_NOT_MEASURED] * len(tests)
    verdicts = dict(zip(tests, counted, strict=True))
    return [
        checker.judged(claim, verdicts[plan]) if isinstance(plan, RowTest) else plan
        for claim, plan in zip(claims, plans, strict=True)
    ]


class _Checker:
    def __init__(self, table: Table, knowledge: Knowledge, source: Source | None) -> None:
        self._table, self._knowledge, self._catalog = table, knowledge, knowledge.catalog
        self._profile = profile = knowledge.profile(table)
        self._holds = Verdict(Outcome.HOLDS, exceptions=0, scope=profile.scope)
        self._source = source
        self.counter = (
            ExceptionCounter(source, self._catalog, table, profile)
            if source and profile.measured_rows
            else None
        )

    def verdict_or_test(self, claim: Claim) -> Verdict | RowTest:
        statement = claim.statement
        if isinstance(statement, Example) and statement.sql:
            # A verdict is stored, and traps come and go. So warnings are looked for where the SQL is written.
            found = review(statement.sql, self._knowledge, self._source, ERRORS)
            return _invalid(found[0].text) if found else Verdict(Outcome.HOLDS)
        if isinstance(statement, Withheld):
            return Verdict(obstacle=Obstacle.NOT_GIVEN)
        if not isinstance(statement, _Testable):
            return Verdict(obstacle=Obstacle.MEANING)
        if self._profile.measured_rows == 0:
            return Verdict(obstacle=Obstacle.NO_ROWS)
        column = never_null(statement, self._table, self._catalog.dialect)
        if column and self._knowledge.figures(self._table, column).null_share == 0:
            return self._holds
        if problem := self._problem(statement):
            return _invalid(problem)
        if self._is_on_a_mask(statement):
            return Verdict(obstacle=Obstacle.MASKED)
        match statement:
            case Key():
                return self._key(statement)
            case JoinsTo():
                return self._join(statement, claim.origin)
            case Values():
                return self._values(statement, claim.origin)
            case RowRule():
                return RowTest(statement.condition, statement.where)
            case UsualFilter():
                return RowTest(self._catalog.dialect.is_true(enclosed(statement.condition)))

    def judged(self, claim: Claim, counted: Verdict) -> Verdict:
        """What a count of exceptions means for this claim."""
        statement = claim.statement
        if isinstance(statement, Values) and counted.outcome is not Outcome.HOLDS:
            seen = value_lists.compared(statement, self._profile, must_occur=False)
            if seen and seen.outcome is Outcome.REFUTED:
                return replace(seen, rows=counted.rows, exceptions=counted.exceptions)
        if not (counted.rows and counted.exceptions):
            return counted
        kept = 1 - counted.exceptions / counted.rows
        if isinstance(statement, UsualFilter):  # it is meant to leave rows out, only not all
            return replace(counted, outcome=Outcome.HOLDS) if kept else counted
        if claim.origin is Origin.MODEL and kept >= LOWEST_SHARE_FOR_THE_MODEL:
            return replace(counted, outcome=Outcome.HOLDS)
        return counted

    def _problem(self, statement: _Testable) -> str:
        if gone := [name for name in _named(statement) if name not in self._table.by_name]:
            return f"The table has no column `{gone[0]}`."
        problems = (condition_problem(text, self._table, self._catalog) for text in conditions_of(statement))
        return next(filter(None, problems), "")

    def _is_on_a_mask(self, statement: _Testable) -> bool:
        table, dialect = self._table, self._catalog.dialect
        read = [
            (table, name) for text in conditions_of(statement) for name in columns_in(text, table, dialect)
        ]
        read += ((table, name) for name in _named(statement))
        if isinstance(statement, JoinsTo) and (parent := self._catalog.by_ref.get(statement.to_table)):
            read += ((parent, name) for name in statement.to_columns)
        return any(self._knowledge.figures(*each).may_be_masked for each in read)

    def _key(self, key: Key) -> Verdict:
        figures = [self._knowledge.figures(self._table, name) for name in key.columns]
        holds_the_key = self._profile.key and set(self._profile.key) <= set(key.columns)
        if holds_the_key or any(each.is_surely_unique(self._profile.measured_rows) for each in figures):
            return self._holds
        return self.counter.key(key) if self.counter else _NOT_MEASURED

    def _values(self, listed: Values, origin: Origin) -> Verdict | RowTest:
        is_prose = origin is Origin.PAGE
        seen = value_lists.compared(listed, self._profile, must_occur=is_prose)
        if is_prose:  # a page's list is not worth a query
            return seen or (Verdict(obstacle=Obstacle.MEANING) if self._profile.columns else _NOT_MEASURED)
        if seen and seen.outcome is Outcome.HOLDS:
            return seen
        column = self._table.by_name[listed.column]
        return RowTest(value_lists.as_condition(listed, column, self._catalog.dialect), listed.where)

    def _join(self, stated: JoinsTo, origin: Origin) -> Verdict:
        wanted = Join(self._table.ref, stated.columns, stated.to_table, stated.to_columns, Origin.PAGE)
        joins = self._knowledge.joins.get(self._table.ref, ())
        measured = next((join for join in joins if join.is_same(wanted) and join.match is not None), None)
        if origin.rank >= Origin.PAGE.rank or stated.on:
            if not measured or measured.match is None:
                return _NOT_MEASURED
            if measured.match >= LOWEST_MATCH_FOR_PROSE:
                return Verdict(Outcome.HOLDS, scope=measured.scope)
            return Verdict(Outcome.REFUTED, match=measured.match, scope=measured.scope)
        if measured and measured.identity == wanted.identity and measured.match == 1 and not stated.to_where:
            return Verdict(Outcome.HOLDS, exceptions=0, scope=measured.scope)
        parent = self._catalog.by_ref.get(stated.to_table)
        if not (self.counter and parent and parent.ref in self._knowledge.profiles):
            return _NOT_MEASURED
        if gone := [name for name in stated.to_columns if name not in parent.by_name]:
            return _invalid(f"{parent.ref} has no column `{gone[0]}`.")
        if stated.to_where and (problem := condition_problem(stated.to_where, parent, self._catalog)):
            return _invalid(problem)
        counted = self.counter.join(stated, parent)
        # Where row-level security hides parents, an orphan proves nothing.
        if counted.outcome is Outcome.REFUTED and self._knowledge.profiles[parent.ref].scope:
            return Verdict(obstacle=Obstacle.PARTLY_SEEN)
        return counted


def _named(statement: _Testable) -> tuple[str, ...]:
    if isinstance(statement, Values):
        return (statement.column,)
    return statement.columns if isinstance(statement, Key | JoinsTo) else ()


def _invalid(problem: str) -> Verdict:
    return Verdict(obstacle=Obstacle.INVALID, detail=problem)

"""Bound expressions as SQL, with each column read as its traps advise."""

from collections.abc import Callable, Iterable
from functools import lru_cache

from sqlglot import exp

from reference_agent.catalog import Dialect, Kind
from reference_agent.catalog.days import day_of
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.errors import UsageError
from reference_agent.sql.layout import Layout, NoRepair
from reference_agent.sql.metrics.expansion import reached
from reference_agent.sql.metrics.formulas import as_sql
from reference_agent.sql.metrics.routes import Reached

_RESPELT = (TrapKind.VARIANTS, TrapKind.PADDED)
_EQUALITIES = (exp.EQ, exp.NEQ, exp.In)
_COMPARISONS = (*_EQUALITIES, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_OF_NUMBERS = (exp.Sum, exp.Avg, exp.Min, exp.Max, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Cast, exp.If)


@lru_cache(1000)
def with_prefix(sql: str, prefix: str, dialect: Dialect) -> str:
    """A trap's SQL, with an alias before its own table's columns."""
    return _with_columns(sql, lambda name: prefix + name, dialect) if prefix else sql


def _with_columns(sql: str, spelled: Callable[[str], str], dialect: Dialect) -> str:
    try:
        return Layout(sql, dialect).with_columns(sql, spelled)
    except NoRepair:
        raise UsageError(f"A trap's SQL cannot be read: `{sql}`. Fix it in its table's document.") from None


class ValueWriter:
    def __init__(
        self, knowledge: Knowledge, name: Callable[[Reached], str], note: Callable[[str], None]
    ) -> None:
        self._knowledge, self._dialect = knowledge, knowledge.catalog.dialect
        self._name, self._note = name, note

    def sql(self, tree: exp.Expr) -> str:
        return as_sql(self.tree(tree), self._dialect)

    def tree(self, tree: exp.Expr) -> exp.Expr:
        whole = exp.Paren(this=tree.copy())
        texts = [
            (node, self._column(node, found))
            for node in whole.find_all(exp.Column)
            if (found := reached(node))
        ]
        for node, text in texts:
            node.replace(exp.var(text))
        spelled: exp.Expr = whole.this.pop()
        return spelled

    def period(self, tree: exp.Expr, grain: str) -> str:
        """The first day of the period that a time falls in."""
        if not (found := reached(tree)):
            return self._dialect.period_start(self.sql(tree), grain)
        kinds, column = (TrapKind.PLACEHOLDER, TrapKind.ENCODED_TIME), found.column
        value, traps = self._advised(found, kinds), self._traps(found, [TrapKind.ENCODED_TIME])
        if not (column.kind.has_day or any(trap.expression for trap in traps)):
            figures = self._knowledge.figures(found.route.table, column.name)
            known = next(filter(None, (figures.low, *figures.values)), "")
            if column.kind is not Kind.TEXT or traps or (known and not day_of(known)):
                raise UsageError(f"{found} holds no dates, so it has no {grain}.")
            value = self._dialect.as_time(value) if self._dialect.has_time_types else value
        return self._dialect.period_start(value, grain)

    def _column(self, node: exp.Column, found: Reached) -> str:
        user, kinds = node.parent, list[TrapKind]()
        compared = _compared_with(node)
        literals = [each for each in compared if isinstance(each, exp.Literal | exp.Neg)]
        written = {each.name if each.is_string else each.sql() for each in literals}
        placeholders = {value for trap in self._traps(found, [TrapKind.PLACEHOLDER]) for value in trap.values}
        is_open_end = compared and self._traps(found, [TrapKind.VERSIONS])
        if not (is_open_end or (isinstance(user, _EQUALITIES) and written & placeholders)):
            kinds.append(TrapKind.PLACEHOLDER)
        is_text = any(each.is_string for each in literals)
        if isinstance(user, _OF_NUMBERS) or (literals and not is_text):
            kinds.append(TrapKind.NUMBER_AS_TEXT)
        is_timed = any("-" in text and day_of(text) for text in written) or any(
            each.find(exp.CurrentDate, exp.CurrentTimestamp, exp.Cast) for each in compared
        )
        if is_timed or isinstance(user, exp.Min | exp.Max):
            kinds.append(TrapKind.ENCODED_TIME)
        is_whole = user is not None and (user.parent is None and isinstance(user, exp.Paren))
        if is_whole or isinstance(user, exp.Distinct):
            kinds += _RESPELT
        elif isinstance(user, _EQUALITIES) and is_text and len(literals) == len(compared):
            kinds += _RESPELT
            for literal in literals:
                literal.replace(exp.var(self._respelt(found, literal)))
        return self._advised(found, kinds)

    def _respelt(self, found: Reached, literal: exp.Expr) -> str:
        text = as_sql(literal, self._dialect)
        for expression in filter(None, map(self._expression, self._traps(found, _RESPELT))):
            is_plain = expression.upper().startswith(("LOWER(TRIM(", "TRIM(")) and "," not in expression
            if not (is_plain and text.isascii() and literal.name == literal.name.strip().lower()):
                text = self._around(text, expression)
        return text

    def _advised(self, found: Reached, kinds: Iterable[TrapKind]) -> str:
        sql = self._name(found)
        for trap in self._traps(found, kinds):
            if expression := self._expression(trap):
                sql = self._around(sql, expression)
                self._note(f"{found} is read as `{expression}` ({trap.kind}).")
        return sql

    def _around(self, sql: str, expression: str) -> str:
        return _with_columns(expression, lambda _: sql, self._dialect)

    def _expression(self, trap: Trap) -> str:
        column = self._dialect.quote(trap.columns[0])
        if trap.expression:
            return trap.expression
        if trap.kind is TrapKind.PLACEHOLDER and trap.filter:
            return f"CASE WHEN {trap.filter} THEN {column} END"
        literal = self._dialect.literal
        cases = [
            f"WHEN {column} IN ({', '.join(map(literal, others))}) THEN {literal(first)}"
            for first, *others in filter(None, trap.spellings)
            if others
        ]
        return f"CASE {' '.join(cases)} ELSE {column} END" if cases else ""

    def _traps(self, found: Reached, kinds: Iterable[TrapKind]) -> list[Trap]:
        traps = self._knowledge.traps.get(found.route.table.ref, ())
        return [t for kind in kinds for t in traps if t.kind is kind and found.column.name in t.columns]


def _compared_with(node: exp.Expr) -> list[exp.Expr]:
    test = node.parent
    return (
        [each for each in test.iter_expressions() if each is not node]
        if isinstance(test, _COMPARISONS)
        else []
    )

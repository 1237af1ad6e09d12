"""What an expression can come to on a row of which only a few columns are known: the marked ones."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import product
from typing import Any

from sqlglot import exp

from reference_agent.sql.flow.model import ReadColumn, Term, Value


@dataclass(frozen=True)
class Some:
    """A value that is not null, of which nothing is known but what it is not."""

    other_than: frozenset["Cell"] = frozenset()


Cell = Decimal | str | Some | None  # true and false are 1 and 0
Row = Mapping[ReadColumn, Cell]

TRUE, FALSE, ANY = Decimal(1), Decimal(0), Some()

_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
}
_ARITHMETIC: dict[type, Callable[[Any, Any], Decimal]] = {
    exp.Add: operator.add,
    exp.Sub: operator.sub,
    exp.Mul: operator.mul,
    exp.Div: operator.truediv,
}
_RESPELLINGS: dict[type, Callable[[str], str]] = {
    exp.Lower: str.lower,
    exp.Upper: str.upper,
    exp.Trim: str.strip,
}
_TRANSPARENT = (exp.Paren, exp.Alias, exp.Ordered, exp.Where, exp.Cast, exp.Collate, exp.TsOrDsToDate)
_OVER_ROWS = (exp.Query, exp.Exists, exp.AggFunc, exp.Window, exp.Filter, exp.Least, exp.Greatest)
_MIDNIGHT = re.compile(r"(?<=^\d{4}-\d\d-\d\d)[ T]00:00:00\b.*")
_TRUTHS = {"true": TRUE, "t": TRUE, "false": FALSE, "f": FALSE}
_MOST_VALUES = 16


@dataclass(frozen=True)
class Possible:
    """The values that an expression may come to."""

    values: frozenset[Cell]
    is_marked: bool = False  # it is, or is computed from, a marked column's value
    is_unsure: bool = False  # it turns on a marked column in a way that is not worked out here

    @property
    def truths(self) -> frozenset[Cell]:
        found: set[Cell] = set()
        for value in self.values:
            number = _as_number(value)
            found |= {None} if value is None else {TRUE, FALSE} if number is None else {Decimal(bool(number))}
        return frozenset(found)

    @property
    def may_hold(self) -> bool:
        return TRUE in self.truths

    @property
    def is_null(self) -> bool:
        return self.values == {None}

    @property
    def is_nothing(self) -> bool:
        """Null or zero, so that a sum is the same without it."""
        return self.values <= {None, FALSE}


_UNKNOWN = Possible(frozenset([ANY, None]))


def cell(text: str, is_text: bool) -> Cell:
    """A value as a profile or a literal spells it."""
    number = None if is_text else _as_number(text)
    return _MIDNIGHT.sub("", text) if number is None else number


class Evaluator:
    def __init__(self, row: Row, ignores_case: bool = False) -> None:
        self._row, self._ignores_case = row, ignores_case
        self._known: dict[int, Possible] = {}  # by value, since a chain of CTEs may use each one twice

    def test(self, term: Term) -> Possible:
        """A whole condition. Where one alternative surely lets a row through, the others do not matter."""
        node = term.node.unnest()
        for part in node.flatten() if isinstance(node, exp.Or) else ():
            if (found := self.test(Term(part, term.columns))).may_hold and not found.is_unsure:
                return found
        return self._truth(self.result(term))

    def of_value(self, value: Value) -> Possible:
        if value.copied and value.copied in self._row:
            return Possible(frozenset([self._row[value.copied]]), is_marked=True)
        if value.copied or self._row.keys().isdisjoint(value.fields):
            return _UNKNOWN
        if id(value) not in self._known:
            self._known[id(value)] = self.result(value.term) if value.term else _unsure()
        return self._known[id(value)]

    def result(self, term: Term) -> Possible:
        node = term.node

        def of(part: exp.Expr | None) -> Possible:
            return self.result(Term(part or exp.null(), term.columns))

        if isinstance(node, exp.Column):
            return self.of_value(term.columns[id(node)]) if id(node) in term.columns else _UNKNOWN
        if isinstance(node, exp.Null | exp.Boolean | exp.Literal):
            return Possible(frozenset([_literal(node)]))
        if isinstance(node, _TRANSPARENT):
            return of(node.this)
        if isinstance(node, _OVER_ROWS):
            return _unsure() if any(of(each).is_marked for each in node.find_all(exp.Column)) else _UNKNOWN
        if isinstance(node, exp.Predicate | exp.Connector | exp.Not):
            tested = self._predicate(node, of)
            return _negated(tested) if node.args.get("negate") else tested
        if isinstance(node, exp.Case | exp.If):
            return self._choice(node, of)
        if isinstance(node, exp.Coalesce):
            return _first_filled(map(of, [node.this, *node.expressions]))
        if isinstance(node, exp.Nullif):
            given = of(node.this)
            return _chosen([(self._compared(exp.EQ, given, of(node.expression)), of(None))], given)
        return _computed(node, [of(part) for part in node.iter_expressions()])

    def _predicate(self, node: exp.Expr, of: Callable[[exp.Expr | None], Possible]) -> Possible:
        if isinstance(node, exp.Not):
            return _negated(self._truth(of(node.this)))
        if isinstance(node, exp.And | exp.Or):
            parts = [self._truth(of(part)) for part in node.flatten()]
            return _all(parts) if isinstance(node, exp.And) else _any(parts)
        given = of(node.this)
        if type(node) in _COMPARISONS:
            return self._compared(type(node), given, of(node.expression))
        if isinstance(node, exp.Is | exp.NullSafeEQ | exp.NullSafeNEQ):
            given = self._truth(given) if isinstance(node.expression, exp.Boolean) else given
            same = self._compared(exp.EQ, given, of(node.expression), is_null_safe=True)
            return _negated(same) if isinstance(node, exp.NullSafeNEQ) else same
        if isinstance(node, exp.In) and node.expressions:
            return _any([self._compared(exp.EQ, given, of(each)) for each in node.expressions])
        if isinstance(node, exp.Between):
            low, high = of(node.args["low"]), of(node.args["high"])
            return _all([self._compared(exp.GTE, given, low), self._compared(exp.LTE, given, high)])
        if isinstance(node, exp.Like | exp.ILike) and node.expression.is_string and len(given.values) == 1:
            [text] = given.values
            if isinstance(text, str) and node.expression.name.count("%") <= 4:
                pattern = re.escape(node.expression.name).replace("%", ".*").replace("_", ".")
                return Possible(frozenset([Decimal(bool(re.fullmatch(pattern, text, re.I | re.S)))]))
        return self._truth(_computed(node, [of(part) for part in node.iter_expressions()]))

    def _truth(self, result: Possible) -> Possible:
        is_vague = result.is_marked and any(isinstance(value, Some | str) for value in result.values)
        return Possible(result.truths, is_unsure=result.is_unsure or is_vague)

    def _compared(self, kind: type, left: Possible, right: Possible, is_null_safe: bool = False) -> Possible:
        values, is_unsure = set[Cell](), left.is_unsure or right.is_unsure
        for one, other in product(left.values, right.values):
            if one is None or other is None:
                values.add(Decimal(one is other) if is_null_safe else None)
            elif (holds := self._holds(kind, one, other)) is not None:
                values.add(Decimal(holds))
            else:
                values |= {TRUE, FALSE}
                is_unsure |= left.is_marked or right.is_marked
        return Possible(frozenset(values), is_unsure=is_unsure)

    def _holds(self, kind: type, one: Cell, other: Cell) -> bool | None:
        if isinstance(one, Some) or isinstance(other, Some):
            pairs = ((one, other), (other, one))
            differ = any(isinstance(a, Some) and {b, _as_number(b)} & a.other_than for a, b in pairs)
            return kind is exp.NEQ if differ and kind in (exp.EQ, exp.NEQ) else None
        if isinstance(one, str) and isinstance(other, str):
            if self._ignores_case:
                one, other = one.casefold().rstrip(), other.casefold().rstrip()
            return _COMPARISONS[kind](one, other)
        numbers = _as_number(one), _as_number(other)
        return None if None in numbers else _COMPARISONS[kind](*numbers)

    def _choice(self, node: exp.Case | exp.If, of: Callable[[exp.Expr | None], Possible]) -> Possible:
        subject = of(node.this) if isinstance(node, exp.Case) and node.this else None
        branches = [
            (
                self._compared(exp.EQ, subject, of(each.this)) if subject else self._truth(of(each.this)),
                of(each.args.get("true")),
            )
            for each in (node.args["ifs"] if isinstance(node, exp.Case) else [node])
        ]
        return _chosen(branches, of(node.args.get("default") or node.args.get("false")))


def _unsure() -> Possible:
    return Possible(_UNKNOWN.values, is_marked=True, is_unsure=True)


def _literal(node: exp.Expr) -> Cell:
    if isinstance(node, exp.Literal):
        return cell(node.name, node.is_string)
    return Decimal(node.this) if isinstance(node, exp.Boolean) else None


def _as_number(value: Cell) -> Decimal | None:
    if not isinstance(value, str):
        return value if isinstance(value, Decimal) else None
    try:
        number = _TRUTHS[value.lower()] if value.lower() in _TRUTHS else Decimal(value)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def _negated(test: Possible) -> Possible:
    values = frozenset(None if value is None else Decimal(not value) for value in test.values)
    return Possible(values, is_unsure=test.is_unsure)


def _all(tests: list[Possible]) -> Possible:
    values: frozenset[Cell] = frozenset([TRUE])
    for test in tests:
        pairs = product(values, test.values)
        values = frozenset(FALSE if FALSE in pair else None if None in pair else TRUE for pair in pairs)
    return Possible(values, is_unsure=len(values) > 1 and any(test.is_unsure for test in tests))


def _any(tests: list[Possible]) -> Possible:
    return _negated(_all([_negated(test) for test in tests]))


def _either(results: list[Possible], is_unsure: bool = False) -> Possible:
    values = frozenset(value for each in results for value in each.values)
    return Possible(
        values if len(values) <= _MOST_VALUES else _UNKNOWN.values,
        any(each.is_marked for each in results),
        is_unsure or any(each.is_unsure for each in results),
    )


def _chosen(branches: list[tuple[Possible, Possible]], otherwise: Possible) -> Possible:
    taken, is_unsure = [], False
    for test, result in branches:
        is_unsure |= test.is_unsure
        taken += [result] if test.may_hold else []
        if test.values == {TRUE}:
            return _either(taken, is_unsure)
    return _either([*taken, otherwise], is_unsure)


def _first_filled(results: Iterable[Possible]) -> Possible:
    taken = []
    for result in results:
        if not result.is_null:
            taken.append(Possible(result.values - {None}, result.is_marked, result.is_unsure))
        if None not in result.values:
            return _either(taken)
    return _either([*taken, Possible(frozenset([None]))])


def _computed(node: exp.Expr, parts: list[Possible]) -> Possible:
    """By a function or an operator. Most give null for null."""
    about = _either(parts)
    values = _UNKNOWN.values
    cells = [next(iter(part.values)) for part in parts if len(part.values) == 1]
    if any(part.is_null for part in parts) and not isinstance(node, exp.Concat | exp.Anonymous):
        values = frozenset([None])
    elif isinstance(node, exp.Mul) and FALSE in cells:
        return Possible(frozenset([FALSE, None]), is_unsure=about.is_unsure)
    elif len(cells) == len(parts) and (value := _worked_out(node, cells)) is not None:
        values = frozenset([value])
    elif about.is_marked and all(None not in part.values for part in parts):
        values = frozenset([ANY])
    return Possible(values, about.is_marked, about.is_unsure)


def _worked_out(node: exp.Expr, cells: list[Cell]) -> Cell:
    match cells:
        case [Decimal() as number] if isinstance(node, exp.Neg):
            return -number
        case [str() as text] if type(node) in _RESPELLINGS:
            return _RESPELLINGS[type(node)](text)
        case [str() as text] if isinstance(node, exp.Date | exp.Timestamp):
            return text
        case [Decimal() as one, Decimal() as other] if type(node) in _ARITHMETIC:
            try:
                return _ARITHMETIC[type(node)](one, other)
            except ArithmeticError:
                return None
    return None

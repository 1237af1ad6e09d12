"""Quotients on engines that give them no more decimal places than their operands have."""

import re
from collections.abc import Iterator
from functools import partial

from sqlglot import exp

from reference_agent.findings import Finding
from reference_agent.okf.markup import count
from reference_agent.sql.checks.arithmetic import WholeNumbers, as_fraction, deciding_parts, multiply_first
from reference_agent.sql.checks.query import Query, found_at
from reference_agent.sql.layout import Layout, TextEdit

_OF_AN_AMOUNT = 2  # the places that will do, unless ROUND asks for a number of them
_OF_A_SHARE = 3
_DECIMAL = re.compile(r"\bdecimal\(\d+(?:, ?(\d+))?\)", re.IGNORECASE)


def rounded_quotient(query: Query) -> Iterator[Finding]:
    dialect = query.knowledge.catalog.dialect
    if not dialect.rounds_quotients:
        return
    places, found = Places(query), set[int]()
    averages = query.nodes(exp.Avg) if dialect.rounds_averages else []
    for node in [*averages, *query.nodes(exp.Div)[::-1]]:
        is_mended = any(id(each) in found for each in node.walk())  # by the repair of a part
        if (kept := places.of(node)) and kept < _places_wanted(node, places) and not is_mended:
            found.add(id(node))
            message = f"{query.sql(node)} is a decimal, of which the engine keeps {count(kept, 'place')}."
            fix = partial(as_fraction, node) if isinstance(node, exp.Div) else partial(_of_floats, node)
            yield found_at(node, message, multiply_first(query), fix=fix)


def _of_floats(average: exp.Expr, layout: Layout) -> list[TextEdit]:
    value, one = average.this, layout.dialect.real_one
    value = value.expressions[0] if isinstance(value, exp.Distinct) else value
    opening, closing = ("(", ")") if isinstance(value, exp.Binary) else ("", "")
    return layout.around(value, f"{one} * {opening}", closing)


def _places_wanted(node: exp.Expr, places: "Places") -> int:
    """Before any factor such as 100, which moves the point."""
    outer, moved = node, 0
    while isinstance(outer.parent, exp.Paren | exp.Mul | exp.Add | exp.Sub | exp.Coalesce | exp.Window):
        if isinstance(outer := outer.parent, exp.Mul):
            moved += sum(_zeros(each) for each in (outer.left, outer.right))
    user, divisor = outer.parent, node.right.unnest() if isinstance(node, exp.Div) else None
    if isinstance(user, exp.Floor | exp.Ceil):  # a way to make buckets
        wanted = 0
    elif isinstance(user, exp.Round):
        asked = user.args.get("decimals")
        wanted = moved + (int(asked.name) if asked and asked.is_int else 0)
    elif isinstance(user, exp.Cast) and (asked_for := _places_of_type(user.to)) is not None:
        wanted = moved + asked_for
    elif divisor and not divisor.is_number and places.of(divisor):
        wanted = _OF_A_SHARE
    else:
        wanted = _OF_AN_AMOUNT
    if divisor and divisor.is_number:  # a tenth of a whole number is exact with one place
        exact = (n for n in range(wanted) if float(divisor.name or 0) and not 10**n % float(divisor.name))
        wanted = min(wanted, (places.of(node.this) or 0) + next(exact, wanted))
    return wanted


def _zeros(node: exp.Expr) -> int:
    found = re.fullmatch(r"1(0+)(\.0*)?", node.name) if isinstance(node, exp.Literal) else None
    return len(found[1]) if found else 0


def _places_of_type(to: exp.DataType) -> int | None:
    if to.is_type(*exp.DataType.INTEGER_TYPES):
        return 0
    sizes = [each.name for each in to.expressions]
    return int(sizes[1]) if to.is_type("decimal") and sizes[1:] and sizes[1].isdecimal() else None


class Places:
    """The decimal places of an expression's type: 0 for whole numbers, and None for floats or if unknown."""

    def __init__(self, query: Query) -> None:
        self._query, self._whole = query, WholeNumbers(query)
        self._dialect = query.knowledge.catalog.dialect
        self._known: dict[int, int | None] = {}

    def of(self, node: exp.Expr) -> int | None:
        if id(node) not in self._known:
            self._known[id(node)] = None
            self._known[id(node)] = self._of(node)
        return self._known[id(node)]

    def _of(self, node: exp.Expr) -> int | None:
        if isinstance(node, exp.Column):
            value = self._query.value_of(node)
            if not value.copied:
                return self.of(value.term.node) if value.term else None
            column = value.copied.read.table.by_name.get(value.copied.column)
            if found := _DECIMAL.search(column.type if column else ""):
                return int(found[1] or 0)
        if isinstance(node, exp.Cast):
            return _places_of_type(node.to)
        if isinstance(node, exp.Literal) and node.is_number and not node.is_int:
            is_decimal = self._dialect.has_decimal_literals and "e" not in node.name.lower()
            return len(node.name.partition(".")[2]) if is_decimal else None
        if isinstance(node, exp.Avg):  # that of whole numbers is a float
            return (self._dialect.rounds_averages and self.of(node.this)) or None
        if isinstance(node, exp.Sum | exp.Round):
            return self.of(node.this)
        parts = node.expressions if isinstance(node, exp.Distinct) else deciding_parts(node)
        if not parts:
            return 0 if self._whole.is_whole(node) else None
        known = [places for part in parts if (places := self.of(part)) is not None]
        if len(known) < len(parts):
            return None
        if isinstance(node, exp.Div) and not self._dialect.truncates_division:
            return max(known) or None
        return sum(known) if isinstance(node, exp.Mul) else max(known)

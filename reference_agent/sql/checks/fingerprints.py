"""Whether two expressions over aggregates are the same in other words.

Each is worked out over a few made-up rows, in exact fractions. Expressions that agree there agree everywhere,
but for chance. Rounding, casts and the handling of nulls are passed over, and so are the conditions inside an
aggregate, which are compared as filters.
"""

import hashlib
from collections.abc import Callable, Hashable
from fractions import Fraction

from sqlglot import exp

ROWS = 3

_SAME_VALUE = (
    *(exp.Paren, exp.Alias, exp.Cast, exp.Round, exp.Coalesce, exp.Nullif),
    *(exp.Filter, exp.Lower, exp.Upper, exp.Trim),
)

# What a column or another leaf stands for: an expression to go on with, or the name of a stored column.
Leaf = Callable[[exp.Expr], "tuple[exp.Expr, Leaf] | Hashable"]


class Unknown(Exception):
    """What the expression does cannot be told."""


class Fingerprints:
    def __init__(self, is_key: Callable[[Hashable], bool]) -> None:
        self._is_key = is_key  # whether a stored column tells the rows apart

    def of(self, node: exp.Expr, leaf: Leaf, row: int | None = None) -> Fraction:
        """`row` is set inside an aggregate."""

        def value(part: exp.Expr) -> Fraction:
            return self.of(part, leaf, row)

        match node:
            case exp.Column() | exp.Var() if isinstance(meant := leaf(node), tuple):
                return self.of(meant[0], meant[1], row)
            case exp.Column():
                if row is None:
                    raise Unknown
                return _chance(leaf(node), row)
            case exp.Literal(is_string=False):
                return _number(node)
            case exp.Window() | exp.Query():
                raise Unknown
            case exp.Neg():
                return -value(node.this)
            case exp.Add():
                return value(node.left) + value(node.right)
            case exp.Sub():
                return value(node.left) - value(node.right)
            case exp.Mul():
                return value(node.left) * value(node.right)
            case exp.Div() | exp.SafeDivide():
                if not (divisor := value(node.expression)):
                    raise Unknown
                return value(node.this) / divisor
            case exp.Case() | exp.If():
                return value(guarded(node)[1])
            case exp.Predicate() | exp.Connector() | exp.Not():
                return Fraction(1)  # a condition, counted as one or zero
            case exp.AggFunc() if row is None:
                return self._aggregate(node, leaf)
        if isinstance(node, _SAME_VALUE):
            return value(node.this)
        parts = [value(part) for part in node.iter_expressions()]
        return _chance(node.key, *parts) if parts else _chance(node.sql().lower())

    def _aggregate(self, node: exp.Expr, leaf: Leaf) -> Fraction:
        is_distinct = isinstance(node.this, exp.Distinct)
        if isinstance(node, exp.Count | exp.CountIf) and not is_distinct:
            return Fraction(ROWS)
        arguments = node.this.expressions if is_distinct else list(node.iter_expressions())
        cells = [self.of(argument, leaf, row) for argument in arguments for row in range(ROWS)]
        if isinstance(node, exp.Count | exp.ApproxDistinct):
            return Fraction(ROWS) if self._is_key(cells[0]) else _chance("count", *cells)
        if isinstance(node, exp.Sum | exp.Avg):  # DISTINCT is a way to take a parent's amount once
            return sum(cells, Fraction()) / (ROWS if isinstance(node, exp.Avg) else 1)
        return _chance(node.key, *cells)


def first_cell(column: Hashable) -> Fraction:
    return _chance(column, 0)


def guarded(node: exp.Expr) -> tuple[exp.Expr | None, exp.Expr]:
    """The condition and the value, of `CASE WHEN condition THEN value END` and its like. Raises `Unknown`."""
    branches = node.args["ifs"] if isinstance(node, exp.Case) else [node]
    test, value = branches[0].this, branches[0].args["true"]
    other = node.args.get("default" if isinstance(node, exp.Case) else "false")
    if isinstance(node, exp.Case) and node.this:
        test = exp.EQ(this=node.this.copy(), expression=test.copy())
    if len(branches) == 1 and _is_nothing(other):
        return test, value
    if len(branches) == 1 and other is not None and _is_nothing(value):
        return None, other
    raise Unknown


def _is_nothing(node: exp.Expr | None) -> bool:
    return node is None or isinstance(node, exp.Null) or (node.is_number and not _number(node))


def _number(node: exp.Expr) -> Fraction:
    try:
        return Fraction(node.to_py())
    except (ValueError, ArithmeticError):
        raise Unknown from None


def _chance(*seed: object) -> Fraction:
    return Fraction(int.from_bytes(hashlib.blake2b(repr(seed).encode(), digest_size=6).digest()) + 1)

"""The value of each expression in one SELECT, and the conditions and aggregates among them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from sqlglot import exp

from reference_agent.sql.flow.model import (
    Aggregate,
    Condition,
    Flow,
    Function,
    LiteralTest,
    SelectBlock,
    Term,
    Value,
    merged,
)
from reference_agent.sql.trees import conjuncts

_FUNCTIONS = {
    Function.SUM: (exp.Sum,),
    Function.AVERAGE: (
        *(exp.Avg, exp.Median, exp.PercentileCont, exp.PercentileDisc, exp.Quantile, exp.ApproxQuantiles),
        *(exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop),
    ),
    Function.COUNT: (exp.Count, exp.CountIf, exp.ApproxDistinct),
    Function.MIN: (exp.Min,),
    Function.MAX: (exp.Max,),
}
_OPERATORS: dict[type, str] = {exp.EQ: "=", exp.NullSafeEQ: "=", exp.NEQ: "<>", exp.NullSafeNEQ: "<>"}
_OPERATORS |= {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_NEGATED = {"=": "<>", "<>": "=", "IS NULL": "IS NOT NULL", "IS NOT NULL": "IS NULL"}
_RESPELLINGS = (exp.Cast, exp.Lower, exp.Upper, exp.Trim, exp.Pad, exp.Collate)
_TYPED_LITERALS = (exp.Cast, exp.Date, exp.Timestamp, exp.TsOrDsToDate, exp.Paren)
_TESTS = (exp.Predicate, exp.Connector, exp.Not)
_WRAPPED_CALLS = (exp.Window, exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)


class Expressions:
    def __init__(
        self,
        flow: Flow,
        block: SelectBlock,
        column: Callable[[exp.Column], Value],
        subquery: Callable[[exp.Expr], Value],
    ) -> None:
        """`subquery` traces one, and gives its first output."""
        self._flow, self._block, self._column, self._subquery = flow, block, column, subquery
        self._columns: dict[int, Value] = {}

    def output(self, node: exp.Expr) -> Value:
        """The value of an item of the select list, which other expressions may name."""
        value = self.value(node)
        return value if isinstance(node.unalias(), exp.Column) else replace(value, term=self._term(node))

    def _term(self, node: exp.Expr) -> Term:
        return Term(node, self._columns)

    def use(self, node: exp.Expr) -> Value:
        """The value of an expression that decides something."""
        value = self.value(node)
        self._flow.used |= value.fields
        return value

    def require(self, test: exp.Expr) -> None:
        """Record the conditions of a WHERE, ON, HAVING or QUALIFY."""
        for node in conjuncts(test):
            self._condition(node.unnest())
            self._flow.conditions[-1].term = self._term(node)

    def equate(self, node: exp.Expr, left: Value, right: Value, is_join: bool = True) -> None:
        self._flow.used |= left.fields | right.fields
        are_rows = bool(left.grains and right.grains)
        sides = (left, right) if are_rows else ()
        self._flow.add(Condition(node, _as_test([left, right]), sides=sides, is_join=is_join))
        for one, other in ((left, right), (right, left)):
            if other.grains and is_join:
                self._flow.dependencies.append(
                    (frozenset([one.identity] if are_rows else []), other.identity)
                )

    def value(self, node: exp.Expr) -> Value:
        if isinstance(node, exp.Column):
            self._flow.columns.append((node, value := self._column(node)))
            self._columns[id(node)] = value
            return value
        if isinstance(node, exp.Paren | exp.Alias | exp.Ordered):
            return self.value(node.this)
        if isinstance(node, exp.Query):
            self._flow.used |= self._subquery(node).fields
            return Value(is_computed=True)
        if isinstance(node, _WRAPPED_CALLS) or _is_aggregate(node):
            return self._call(node)
        if isinstance(node, _TESTS):
            return self._test(node)[0]
        if isinstance(node, exp.Case | exp.If):
            return self._choice(node)
        parts = [self.value(child) for child in node.iter_expressions()]
        value = merged(parts)
        if isinstance(node, _RESPELLINGS) and parts and parts[0].origin and len(value.fields) == 1:
            return replace(value, origin=parts[0].origin, respellings=(*parts[0].respellings, node))
        if isinstance(node, exp.Nullif | exp.Least | exp.Greatest):
            return replace(value, guards=value.guards | value.fields)
        if isinstance(node, exp.Mul | exp.Div | exp.SafeDivide) and all(part.grains for part in parts):
            is_share = value.is_share or (not isinstance(node, exp.Mul) and parts[1].is_computed)
            return replace(value, factors=value.amounts, is_share=is_share)
        return replace(value, node=node)

    def _condition(self, node: exp.Expr) -> None:
        test = node.this.unnest() if isinstance(node, exp.Not) else node
        if isinstance(test, exp.In) and (query := test.args.get("query")):
            inner = replace(self._subquery(query), is_computed=True)
            self.equate(node, self.value(test.this), inner, is_join=False)
        elif isinstance(node, exp.EQ | exp.NullSafeEQ) and not any(
            _literals(side) or isinstance(side, exp.Null) for side in (node.left, node.right)
        ):
            self.equate(node, self.value(node.left), self.value(node.right))
        else:
            value, comparisons = self._test(node)
            self._flow.used |= value.fields
            self._flow.add(Condition(node, value, comparisons))
            for one in comparisons:
                if one.operator == "=" and len(one.literals) == 1:
                    self._flow.dependencies.append((frozenset(), one.value.identity))

    def _test(self, node: exp.Expr) -> tuple[Value, tuple[LiteralTest, ...]]:
        is_negated = isinstance(node, exp.Not)
        test = node.this.unnest() if is_negated else node
        is_negated ^= bool(test.args.get("negate"))
        found = list(_compared(test))
        if not found:
            parts = test.flatten() if isinstance(test, exp.Connector) else test.iter_expressions()
            return _as_test(map(self.value, parts if isinstance(test, _TESTS) else [test])), ()
        value = self.value(found[0][0])
        comparisons = tuple(
            LiteralTest(test, value, _NEGATED[operator] if is_negated else operator, literals)
            for _, operator, literals in found
            if not is_negated or operator in _NEGATED
        )
        self._flow.comparisons += comparisons
        return _as_test([value]), comparisons

    def _choice(self, node: exp.Case | exp.If) -> Value:
        branches = node.args["ifs"] if isinstance(node, exp.Case) else [node]
        tests = [self.value(branch.this) for branch in branches]
        if isinstance(node, exp.Case) and node.this:
            tests.append(subject := self.value(node.this))
            for branch in branches:
                if literals := _literals(branch.this):
                    self._flow.comparisons.append(LiteralTest(branch.this, subject, "=", literals))
        results = [*(branch.args.get("true") for branch in branches), node.args.get("default")]
        return merged([_as_test(tests), *map(self.value, filter(None, [*results, node.args.get("false")]))])

    def _call(self, node: exp.Expr) -> Value:
        """An aggregate or a window function, with its FILTER, WITHIN GROUP and OVER."""
        arguments: list[Value] = []
        partition, filters, ordered = None, [], None
        while isinstance(node, _WRAPPED_CALLS):
            if isinstance(node, exp.Window):
                window = _definition_of(node)
                partition = tuple(map(self.value, window.args.get("partition_by") or ()))
                order = node.args.get("order") or window.args.get("order")
                ordering = [self.value(key) for key in order.expressions] if order else []
            elif isinstance(node, exp.Filter):
                arguments.append(_as_test([self.value(node.expression)]))
                filters.append(self._term(node.expression))
            elif isinstance(node, exp.WithinGroup):
                arguments.append(self.value(node.expression))
                ordered = node.expression.find(exp.Ordered)
            node = node.this
        value = merged([*arguments, *(given := [self.value(child) for child in node.iter_expressions()])])
        is_distinct = isinstance(node.this, exp.Distinct) or isinstance(node, exp.ApproxDistinct)
        if isinstance(node.this, exp.Distinct) and len(node.this.expressions) == 1:
            given = [self.value(node.this.expressions[0])]
        if given and len(value.amounts) == 1:
            value = replace(value, origin=given[0].origin, respellings=given[0].respellings)
        function = next((f for f, kinds in _FUNCTIONS.items() if isinstance(node, kinds)), Function.OTHER)
        if node.name.lower() == "total" and isinstance(node, exp.Anonymous):
            function = Function.SUM
        first = node.this.expressions[0] if isinstance(node.this, exp.Distinct) else ordered or node.this
        argument = self._term(first) if isinstance(first, exp.Expr) and not first.is_star else None
        aggregate = Aggregate(
            node, function, value, self._block, is_distinct, partition, argument, tuple(filters)
        )
        self._flow.aggregates.append(aggregate)
        self._flow.used |= value.fields
        grains = frozenset(self._block.grains)
        if partition is not None:
            keys = merged([*partition, *ordering]).fields
            self._flow.used |= keys
            return Value(keys, guards=keys, grains=grains, is_computed=True, is_ranked=True)
        self._block.aggregates.append(aggregate)
        summed = value if function is Function.SUM else Value()
        return Value(
            amounts=summed.amounts,
            guards=value.guards,
            factors=summed.factors,
            grains=grains,
            is_computed=True,
            is_share=summed.is_share,
        )


def _as_test(values: Iterable[Value]) -> Value:
    value = merged(values)
    return replace(value, amounts=frozenset(), factors=frozenset(), guards=value.guards | value.fields)


def _is_aggregate(node: exp.Expr) -> bool:
    if isinstance(node, exp.Min | exp.Max) and node.expressions:
        return False  # SQLite's LEAST and GREATEST
    return isinstance(node, exp.AggFunc) or (isinstance(node, exp.Anonymous) and node.name.lower() == "total")


def _definition_of(window: exp.Window) -> exp.Expr:
    """The window itself, or the one in the WINDOW clause that it names."""
    select = window.parent_select
    named = select.args.get("windows") or () if select and window.alias else ()
    return next((each for each in named if each.name.lower() == window.alias.lower()), window)


def _compared(test: exp.Expr) -> Iterator[tuple[exp.Expr, str, tuple[str, ...]]]:
    """(what, operator, literals), if the test is against literals alone."""
    if operator := _OPERATORS.get(type(test)):
        if literals := _literals(test.expression):
            yield test.this, operator, literals
        elif literals := _literals(test.this):
            yield test.expression, _MIRRORED.get(operator, operator), literals
    elif isinstance(test, exp.In) and (literals := _literals(*test.expressions)):
        yield test.this, "=", literals
    elif isinstance(test, exp.Between) and (literals := _literals(test.args["low"], test.args["high"])):
        yield test.this, ">=", literals[:1]
        yield test.this, "<=", literals[1:]
    elif isinstance(test, exp.Is) and isinstance(test.expression, exp.Null):
        yield test.this, "IS NULL", ()


def _literals(*nodes: exp.Expr) -> tuple[str, ...]:
    """Their texts, or nothing unless all are literals."""
    texts = []
    for node in nodes:
        while isinstance(node, _TYPED_LITERALS) and node.this and not node.expressions:
            node = node.this
        if isinstance(node, exp.Neg) and isinstance(node.this, exp.Literal):
            texts.append(f"-{node.this.name}")
        elif isinstance(node, exp.Literal):
            texts.append(node.name)
        elif isinstance(node, exp.Boolean):
            texts.append(str(node.this).lower())
        else:
            return ()
    return tuple(texts)

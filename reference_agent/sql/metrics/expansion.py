"""A definition as a parsed expression over totals, each of which is one aggregate over one table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches

from sqlglot import exp

from reference_agent.catalog import Table
from reference_agent.catalog.definitions import Definition, definition_name
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.traps import TrapKind
from reference_agent.errors import UsageError
from reference_agent.sql.metrics.routes import OutOfReach, Reached, Route, Routes
from reference_agent.sql.parsing import UnreadableSql, parse
from reference_agent.sql.trees import conjuncts

MAX_DEFINITIONS = 100  # that one metric or condition rests on

_KEPT = "kept"  # the key of a node's `Reached` or `Total` in its `meta`
_AROUND_AN_AGGREGATE = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
_NO_VALUE = (exp.Query, exp.Alias, exp.Star, exp.Tuple)


class BadDefinition(UsageError):
    """The message names its file and the cause."""

    def __init__(self, definition: Definition, cause: UsageError) -> None:
        where = f"{definition.concept}.md" if definition.concept else f"The definition `{definition.name}`"
        super().__init__(f"{where}: {cause}")
        self.definition, self.cause = definition, cause


def problem_of(definition: Definition, error: UsageError) -> str:
    """It names a file only if the cause lies in another definition."""
    return str(error.cause if isinstance(error, BadDefinition) and error.definition == definition else error)


@dataclass(frozen=True, eq=False)
class Total:
    definition: Definition
    routes: Routes
    node: exp.Expr  # an aggregate; its columns and those of the conditions are bound
    conditions: tuple[exp.Expr, ...]

    def __deepcopy__(self, _: object) -> "Total":
        return self

    @property
    def table(self) -> Table:
        return self.routes.start.table


def reached(node: exp.Expr) -> Reached | None:
    """What a bound column stands for. None for any other node, and inside a subquery."""
    found = node.meta.get(_KEPT) if isinstance(node, exp.Column) else None
    return found if isinstance(found, Reached) else None


def bound(to: Reached) -> exp.Column:
    node = exp.column(to.column.name, table=".".join(str(hash(step)) for step in to.route.steps) or None)
    node.meta[_KEPT] = to
    return node


def columns_in(*trees: exp.Expr) -> list[Reached]:
    return [found for tree in trees for node in tree.find_all(exp.Column) if (found := reached(node))]


def total_of(node: exp.Expr) -> Total | None:
    found = node.meta.get(_KEPT) if isinstance(node, exp.Var) else None
    return found if isinstance(found, Total) else None


def totals_in(tree: exp.Expr) -> list[Total]:
    return [total for node in tree.dfs() if (total := total_of(node))]


def is_aggregate(node: exp.Expr) -> bool:
    """With its FILTER or WITHIN GROUP. SQLite's `MAX(a, b)` is none."""
    while isinstance(node, _AROUND_AN_AGGREGATE):
        node = node.this
    return isinstance(node, exp.AggFunc) and not (isinstance(node, exp.Min | exp.Max) and node.expressions)


def named(name: str, knowledge: Knowledge) -> Definition:
    if found := knowledge.definitions.get(definition_name(name)):
        return found[0]
    near = get_close_matches(definition_name(name[:200]), list(knowledge.definitions), n=3)
    advice = "Did you mean " + " or ".join(f"`{each}`" for each in near) + "?" if near else ""
    raise UsageError(f"The bundle defines no metric `{name[:200]}`. {advice}".strip())


@contextmanager
def blaming(definition: Definition) -> Iterator[None]:
    try:
        yield
    except BadDefinition:
        raise
    except UsageError as error:
        raise BadDefinition(definition, error) from None


class Expander:
    """Every method raises `UsageError`."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self.used: list[Definition] = []
        self.originals: dict[str, str] = {}  # read in place of copies
        self._open: list[Definition] = []
        self._routes: dict[str, Routes] = {}

    def metric(self, definition: Definition, filters: Sequence[tuple[Definition, exp.Expr]] = ()) -> exp.Expr:
        """A segment counts its rows. `filters` come from the formulas that use it."""
        with self._inside(definition):
            if definition.filter:
                filters = [*filters, (definition, self.parsed(definition.filter, "Its filter"))]
            if definition.formula:
                formula = self.parsed(definition.formula, "Its formula")
                if any(map(is_aggregate, formula.walk())):
                    raise UsageError(
                        "A formula combines metrics by their names. An aggregate needs `measure`."
                    )
                tree = formula.transform(lambda node: self._input(node, definition, filters))
                if not totals_in(tree):
                    raise UsageError("Its formula names no metric.")
                return tree
            routes = self.routes(self._original(self._table(definition)))
            conditions: list[exp.Expr] = []
            for owner, condition in filters:
                with blaming(owner):
                    conditions += conjuncts(self.condition(condition, routes))
            if definition.time:
                self.time(definition, routes)
            return self._measure(definition, routes, tuple(conditions))

    def condition(self, tree: exp.Expr, routes: Routes) -> exp.Expr:
        """With its columns bound, and each segment that it names written out."""
        if any(is_aggregate(node) or isinstance(node, exp.Window) for node in _outside_queries(tree)):
            raise UsageError("A condition is about one row, so it can hold no aggregate or window.")
        return self._bind(tree, routes)

    def time(self, definition: Definition, routes: Routes) -> exp.Expr:
        with blaming(definition):
            if column := routes.start.table.column_at([definition.time]):
                return bound(Reached(routes.start, column))
            return self.condition(self.parsed(definition.time, "Its time"), routes)

    def parsed(self, text: str, what: str) -> exp.Expr:
        try:
            tree = parse(text, self.knowledge.catalog.dialect)
        except UnreadableSql as error:
            raise UsageError(f"{what} cannot be read. {error.finding.message}") from None
        if isinstance(tree, _NO_VALUE) or tree.find(exp.DML):
            raise UsageError(f"{what} must be one expression, with no alias, and not a whole query.")
        return tree

    def routes(self, table: Table) -> Routes:
        return self._routes.setdefault(table.ref, Routes(self.knowledge, Route(table)))

    @contextmanager
    def _inside(self, definition: Definition) -> Iterator[None]:
        with blaming(definition):
            if definition in self._open:
                circle = " → ".join(each.name for each in (*self._open, definition))
                raise UsageError(f"It is defined by itself: {circle}.")
            if len(self.used) >= MAX_DEFINITIONS:
                raise UsageError(f"It rests on more than {MAX_DEFINITIONS} definitions.")
            if problem := definition.problem or _misshapen(definition):
                raise UsageError(problem)
            self.used.append(definition)
            self._open.append(definition)
            try:
                yield
            finally:
                self._open.pop()

    def _table(self, definition: Definition) -> Table:
        catalog = self.knowledge.catalog
        if table := catalog.find(definition.table):
            return table
        near = get_close_matches(definition.table[:200], list(catalog.by_ref), n=1)
        advice = "".join(f" Did you mean `{ref}`?" for ref in near)
        raise OutOfReach(f"There is no table `{definition.table}`, or several have that name.{advice}")

    def _original(self, table: Table) -> Table:
        copies = (trap for trap in self.knowledge.traps.get(table.ref, ()) if trap.kind is TrapKind.COPY)
        for original in filter(None, (self.knowledge.catalog.find(trap.of) for trap in copies)):
            if table.by_name.keys() <= original.by_name.keys():
                self.originals[table.ref] = original.ref
                return original
        return table

    def _input(
        self, node: exp.Expr, owner: Definition, filters: Sequence[tuple[Definition, exp.Expr]]
    ) -> exp.Expr:
        if isinstance(node, exp.Anonymous) and node.name.upper() == "FILTERED":
            if len(node.expressions) != 2 or not isinstance(node.expressions[0], exp.Column):
                raise UsageError("Write `FILTERED(metric, condition)`.")
            node, filters = node.expressions[0], [*filters, (owner, node.expressions[1].copy())]
        if isinstance(node, exp.Query | exp.Window):
            raise UsageError("A formula can hold no query or window.")
        if not isinstance(node, exp.Column):
            return node
        tree = self.metric(named(".".join(part.name for part in node.parts), self.knowledge), filters)
        return exp.Paren(this=tree) if isinstance(tree, exp.Binary) and node.parent else tree

    def _measure(self, definition: Definition, routes: Routes, conditions: tuple[exp.Expr, ...]) -> exp.Expr:
        def totalled(node: exp.Expr) -> exp.Expr:
            if isinstance(node, exp.Window | exp.Query):
                raise UsageError("A measure can hold no window, and no query outside an aggregate.")
            if isinstance(node, exp.Column):
                raise UsageError(f"`{node.name}` is outside any aggregate, such as `SUM({node.name})`.")
            if not is_aggregate(node):
                return node
            place = exp.Var(this="total")
            place.meta[_KEPT] = Total(definition, routes, self._bind(node, routes), conditions)
            return place

        tree = self.parsed(definition.measure or "COUNT(*)", "Its measure").transform(totalled)
        if not totals_in(tree):
            raise UsageError("Its measure has no aggregate, such as `SUM(…)` or `COUNT(*)`.")
        return tree

    def _bind(self, tree: exp.Expr, routes: Routes) -> exp.Expr:
        def bind(node: exp.Expr) -> exp.Expr:
            if not isinstance(node, exp.Column) or node.find_ancestor(exp.Select, exp.Lambda):
                return node
            parts = [part.name for part in node.parts]
            found = self.knowledge.definitions.get(definition_name(node.name), ()) if not node.table else ()
            is_other = found and found[0] not in self._open[-1:]
            if is_other and found[0].is_segment and not routes.start.table.column_at(parts):
                return self.segment(found[0], routes)
            return bound(routes.column(parts))

        return tree.transform(bind)

    def segment(self, definition: Definition, routes: Routes) -> exp.Expr:
        """A row with no parent is in no segment of parents."""
        with self._inside(definition):
            table, tree = (
                self._original(self._table(definition)),
                self.parsed(definition.filter, "Its filter"),
            )
            self.condition(tree, self.routes(table))
        route = routes.to(table, next((node.name for node in tree.find_all(exp.Column)), "…"))
        with self._inside(definition):
            tree = self.condition(tree, Routes(self.knowledge, route))
        if route != routes.start and tree.find(exp.Is, exp.Coalesce, exp.Case, exp.NullSafeNEQ, exp.Select):
            key = table.by_name[route.steps[-1].directed.to_columns[0]]
            tree = exp.and_(tree, bound(Reached(route, key)).is_(exp.null()).not_())
        return exp.Paren(this=tree)


def _outside_queries(tree: exp.Expr) -> Iterator[exp.Expr]:
    return tree.walk(prune=lambda node: isinstance(node, exp.Select))


def _misshapen(definition: Definition) -> str:
    if definition.formula:
        return "Give `formula`, or `table` and `measure`, not both." if definition.measure else ""
    if not definition.table:
        return "It needs a `table`, or a `formula`."
    return "" if definition.measure or definition.filter else "It needs a `measure`, or a `filter`."

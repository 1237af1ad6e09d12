"""The columns that a table's rows reach through their parents, and by which way."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from itertools import islice

from reference_agent.catalog import Column, Table, TableRef
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.layers import Layer
from reference_agent.catalog.routes import Step, single_row_traps, steps_from
from reference_agent.catalog.traps import TrapKind
from reference_agent.errors import UsageError

MAX_STEPS = 5
_MOST_ROUTES = 500  # of one length


class OutOfReach(UsageError):
    """A column or table is not found. It might be, if more of the bundle were read."""


@dataclass(frozen=True)
class Route:
    table: Table = field(compare=False)  # where it ends
    steps: tuple[Step, ...] = ()
    before: "Route | None" = field(default=None, compare=False)

    def __str__(self) -> str:
        joins = (step.directed for step in self.steps)
        return ", then ".join(
            f"`{join.table}.{', '.join(join.columns)}` to `{join.to_table}`" for join in joins
        )


@dataclass(frozen=True)
class Reached:
    route: Route
    column: Column

    def __deepcopy__(self, _: object) -> "Reached":
        return self  # it is kept in the `meta` of nodes

    @property
    def identity(self) -> tuple[TableRef, str]:
        return self.route.table.ref, self.column.name

    @property
    def first_columns(self) -> tuple[str, ...]:
        """Those of the first table that decide its value."""
        return self.route.steps[0].directed.columns if self.route.steps else (self.column.name,)

    def __str__(self) -> str:
        return "`{}.{}`".format(*self.identity)


class Routes:
    """From one table, or from where a route has led."""

    def __init__(self, knowledge: Knowledge, start: Route) -> None:
        self.knowledge, self.start = knowledge, start

    def column(self, parts: Sequence[str]) -> Reached:
        """For a name as `Definition` describes it. Raises `UsageError`, which says what would work."""
        written = ".".join(parts)
        if column := self.start.table.column_at(parts):
            return self._plain(Reached(self.start, column))
        for cut in range(len(parts) - 1, 0, -1):
            if route := self._step_named(parts[:cut], ".".join(parts[cut:])):
                if len(parts[cut:]) == 1 and not route.table.column_at(parts[cut:]):
                    raise UsageError(
                        f"`{route.table.ref}` has no column `{parts[-1]}`.{_near(parts, [route])}"
                    )
                return Routes(self.knowledge, route).column(parts[cut:])
        route = self._shortest(lambda table: bool(table.column_at(parts)), written, parts[-1])
        if route and (column := route.table.column_at(parts)):
            return self._plain(Reached(route, column))
        for table in self._joined:
            if table.column_at(parts):
                raise self._many_side(table, written)
        routes = [route for level in self._levels[0] for route in level]
        raise OutOfReach(
            f"Neither `{self.start.table.ref}` nor a parent of it has a column `{written}`."
            f"{_near(parts, routes)}"
        )

    def to(self, table: Table, column: str) -> Route:
        """`column` is what is wanted there, for the message."""
        if route := self._shortest(lambda other: other is table, table.ref, column):
            return route
        if table in self._joined:
            raise self._many_side(table, f"{table.name}.{column}")
        raise OutOfReach(
            f"No recorded join leads from `{self.start.table.ref}` to `{table.ref}`. Add one with `join`."
        )

    def reaches(self, ref: TableRef) -> bool:
        return any(route.table.ref == ref for level in self._levels[0] for route in level)

    def _step_named(self, parts: Sequence[str], column: str) -> Route | None:
        written = ".".join(parts)
        catalog = self.knowledge.catalog
        named = catalog.in_sql(parts, str.casefold) or catalog.in_sql([written], str.casefold)
        if route := self._shortest(lambda table: any(table is each for each in named), written, column):
            return route
        for level in self._levels[0]:
            steps = (route for start in level for route in self._onward(start, backwards=False))
            if found := [
                r for r in steps if written.casefold() in map(str.casefold, r.steps[-1].join.columns)
            ]:
                return self._only([r for r in found if r.table.column_at([column])] or found, column, column)
        return self.to(named[0], column) if named else None

    def _shortest(self, fits: Callable[[Table], bool], wanted: str, column: str) -> Route | None:
        for level in (*self._levels[0], *self._levels[1]):
            if found := [route for route in level if fits(route.table)]:
                return self._only(found, wanted, column)
        return None

    def _only(self, routes: list[Route], wanted: str, column: str) -> Route:
        """A mart wins over its own staging table, and an original over its copy."""
        best = max(map(self._standing, routes))
        routes = [route for route in routes if self._standing(route) == best]
        if len(routes) > 1:
            ways = " or ".join(f"`{self._spelled(route, routes)}.{column}`" for route in routes[:5])
            raise UsageError(
                f"Several routes of one length lead from `{self.start.table.ref}` to `{wanted}`."
                f" Say which is meant: {ways}."
            )
        return routes[0]

    def _standing(self, route: Route) -> tuple[int, int]:
        refs = [step.directed.to_table for step in route.steps]
        copies = sum(trap.kind is TrapKind.COPY for ref in refs for trap in self.knowledge.traps.get(ref, ()))
        return -copies, sum(self.knowledge.layers.get(ref, Layer.MART).rank for ref in refs)

    def _spelled(self, route: Route, among: Sequence[Route]) -> str:
        """The steps that tell it from the others, and the last. Each by its table, or else its column."""
        names = []
        for place, step in list(enumerate(route.steps))[len(self.start.steps) :]:
            join, rivals = step.directed, {other.steps[place] for other in among} - {step}
            is_shared = any(rival.directed.to_table == join.to_table for rival in rivals)
            taken = {name for rival in rivals for name in rival.directed.columns}
            own = next((name for name in join.columns if name not in taken), join.columns[0])
            if rivals or place == len(route.steps) - 1:
                names.append(own if is_shared else self.knowledge.catalog.by_ref[join.to_table].name)
        return ".".join(names)

    @cached_property
    def _levels(self) -> tuple[list[list[Route]], list[list[Route]]]:
        """By length: the routes through parents alone, then those that also lead to an only child."""
        return list(self._walk(backwards=False)), list(self._walk(backwards=True))

    def _walk(self, backwards: bool) -> Iterator[list[Route]]:
        level, seen = [self.start], set[TableRef]()
        for _ in range(MAX_STEPS + 1):
            yield level
            seen |= {route.table.ref for route in level}
            onward = (r for route in level for r in self._onward(route, backwards) if r.table.ref not in seen)
            level = list(islice(onward, _MOST_ROUTES))

    def _onward(self, route: Route, backwards: bool) -> Iterator[Route]:
        """The planner's steps that repeat no row."""
        knowledge = self.knowledge
        for step in steps_from(knowledge, route.table.ref):
            join = step.join
            if step.forward:
                is_single = not join.multiplies_rows or bool(single_row_traps(knowledge, join))
            else:
                is_single = backwards and join.cardinality == "one-to-one"
            if is_single:
                way = step.directed
                there = knowledge.catalog.by_ref[way.to_table]
                ends = ((route.table, way.columns), (there, way.to_columns))
                if not any(
                    n in t.by_name and t.arrays_around(t.by_name[n]) for t, names in ends for n in names
                ):
                    yield Route(there, (*route.steps, step), route)

    @cached_property
    def _joined(self) -> list[Table]:
        """By any joins, nearest first."""
        joins, tables = self.knowledge.joins, self.knowledge.catalog.by_ref
        refs = reachable(
            [self.start.table.ref], lambda ref: [join.partner_of(ref) for join in joins.get(ref, ())]
        )
        return [tables[ref] for ref in refs if ref in tables]

    def _many_side(self, table: Table, written: str) -> OutOfReach:
        start = self.start.table
        return OutOfReach(
            f"`{written}` is on the many side: a row of `{start.ref}` can have several rows of `{table.ref}`,"
            f" and would count for each. Use a column of `{start.ref}` or its parents, or a metric of"
            f" `{table.ref}` or its children. To choose rows by it, use `IN (SELECT …)`."
        )

    def _plain(self, reached: Reached) -> Reached:
        if reached.route.table.arrays_around(reached.column) > reached.column.repeated:
            raise UsageError(
                f"{reached} is on the many side, since it lies in an array. Use a view that unnests it."
            )
        return reached


def _near(parts: Sequence[str], routes: Sequence[Route]) -> str:
    names = {column.name for route in routes for column in route.table.columns}
    return "".join(f" Did you mean `{name}`?" for name in get_close_matches(parts[-1][:200], names, n=1))

"""The FROM and WHERE of one table's rows with their parents, less the rows that traps leave out."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from reference_agent.catalog import Join, Table, TableRef
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.routes import single_row_traps, why_empty
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.errors import UsageError
from reference_agent.sql.joins import aliases, on_clause, with_aliases
from reference_agent.sql.layout import bracketed
from reference_agent.sql.metrics.expansion import columns_in
from reference_agent.sql.metrics.routes import Reached, Route
from reference_agent.sql.metrics.values import ValueWriter, with_prefix
from reference_agent.sql.partitions import required_conditions

_NUMBER = "nth_row"


def indented(sql: str) -> str:
    """A line break inside quotes is part of a value."""
    return re.sub(r"""'[^']*'|"[^"]*"|`[^`]*`|\n""", lambda m: "\n  " if m[0] == "\n" else m[0], sql)


def subquery(sql: str) -> str:
    return f"(\n  {indented(sql)}\n)"


def where(conditions: Sequence[str]) -> str:
    tests = list(dict.fromkeys(conditions))
    tests = [indented(bracketed(test)) for test in tests] if len(tests) > 1 else tests
    return "\nWHERE " + "\n  AND ".join(tests) if tests else ""


class Rows:
    """`trees` are all the bound expressions that will be asked of `values`."""

    def __init__(
        self, knowledge: Knowledge, start: Route, trees: Sequence[exp.Expr], note: Callable[[str], None]
    ) -> None:
        self._knowledge, self._dialect, self._start, self._note = (
            knowledge,
            knowledge.catalog.dialect,
            start,
            note,
        )
        self._aliases: dict[Route, str] = {}
        self._columns = columns_in(*trees)
        for route in (start, *(each.route for each in self._columns)):
            self._name(route)
        for route in dict.fromkeys(each.route for each in self._columns if each.route.steps):
            note(f"`{route.table.ref}` is reached from {route}.")
        self.values = ValueWriter(knowledge, self.column, note)

    def column(self, found: Reached) -> str:
        return self._prefix(found.route) + self._dialect.dotted(found.column.path)

    def clauses(self, waived: Collection[tuple[Route, Trap]], conditions: Sequence[str]) -> str:
        table = self._start.table
        traps = [t for t in own_traps(self._knowledge, table.ref) if (self._start, t) not in waived]
        relation, own = filtered(self._knowledge, table, traps, self._prefix(self._start), self._note)
        alias = self._aliases[self._start]
        is_alone = len(self._aliases) == 1 and relation == table.sql_name
        lines = [f"FROM {table.in_from('' if is_alone else alias, relation)}"]
        lines += (self._join(route, waived) for route in list(self._aliases)[1:])
        return "\n".join(lines) + where([*own, *conditions])

    def _prefix(self, route: Route) -> str:
        return f"{self._aliases[route]}." if len(self._aliases) > 1 else ""

    def _name(self, route: Route) -> None:
        if route in self._aliases:
            return
        if route.before:
            self._name(route.before)
        name, taken = route.table.name, {alias.casefold() for alias in self._aliases.values()}
        by = [f"{route.steps[-1].directed.columns[0]}_{name}".replace(".", "_")] if route.steps else []
        names = map(self._dialect.quote, (name, *by, *(f"{name}_{n}" for n in range(2, len(taken) + 2))))
        self._aliases[route] = next(each for each in names if each.casefold() not in taken)

    def _on(self, route: Route) -> str:
        assert route.before
        step, catalog = route.steps[-1], self._knowledge.catalog
        ends = (self._aliases[route.before], self._aliases[route])[:: 1 if step.forward else -1]
        names = dict(zip(aliases(step.join, catalog), ends, strict=True))
        return with_aliases(on_clause(step.join, catalog), names)

    def _join(self, route: Route, waived: Collection[tuple[Route, Trap]]) -> str:
        """A row stays where its parent is left out, so that every cut of a metric has the same total."""
        table, alias, step = route.table, self._aliases[route], route.steps[-1]
        join, way = step.join, replace(step.directed, cardinality=step.join.cardinality)
        traps = [t for t in parent_traps(self._knowledge, way) if (route, t) not in waived]
        if empty := why_empty(self._knowledge, join):
            self._note(f"{empty} So the columns of `{table.ref}` are NULL.")
        elif join.cardinality is None and not single_row_traps(self._knowledge, join):
            self._note(
                f"The join of `{join.table}` to `{join.to_table}` is not measured, and may repeat rows."
            )
        relation, conditions = filtered(self._knowledge, table, traps, "", self._note)
        if conditions:
            relation = table.in_from("" if relation == table.sql_name else alias, relation)
            relation = subquery(
                f"SELECT {', '.join(self._needed(route))}\nFROM {relation}{where(conditions)}"
            )
        if any(trap.kind.excludes_things for trap in traps):
            self._note(f"A row whose `{table.ref}` row is left out has NULL for that table's columns.")
        return f"LEFT JOIN {table.in_from(alias, relation)} ON {self._on(route)}"

    def _needed(self, route: Route) -> Iterator[str]:
        joins = " ".join(
            self._on(each) for each in self._aliases if each.before and route in (each, each.before)
        )
        used = {each.column.path[0] for each in self._columns if each.route == route}
        for column in route.table.top_columns:
            name = self._dialect.quote(column.name)
            is_joined = re.search(rf"(?<!\w){re.escape(f'{self._aliases[route]}.{name}')}(?!\w)", joins)
            if column.name in used or is_joined:
                yield name


def own_traps(knowledge: Knowledge, table: TableRef) -> list[Trap]:
    """Those that an ordinary query on the table applies."""
    return [t for t in knowledge.traps.get(table, ()) if t.kind.hides_rows or t.kind is TrapKind.DUPLICATES]


def parent_traps(knowledge: Knowledge, join: Join) -> list[Trap]:
    """Those that apply where the join leads. One that finds a single version needs no current one."""
    single = [] if join.cardinality in ("many-to-one", "one-to-one") else single_row_traps(knowledge, join)
    traps = knowledge.traps.get(join.to_table, ())
    return [t for t in traps if t in single or (t.kind.hides_rows and t.kind is not TrapKind.VERSIONS)]


def filtered(
    knowledge: Knowledge,
    table: Table,
    traps: Collection[Trap],
    prefix: str,
    note: Callable[[str], None] = lambda _: None,
) -> tuple[str, list[str]]:
    """What stands in FROM, and the conditions on it."""
    relation, conditions = table.sql_name, required_conditions(knowledge.catalog, table)
    if table.merging:
        note(f"`{table.ref}` is read with `{table.ending or 'FINAL'}` (unmerged).")
    for trap in traps:
        if trap.kind is TrapKind.DUPLICATES:
            relation, conditions = _once_each(knowledge, table, trap, relation, conditions, note)
    for trap in traps:
        if trap.kind is not TrapKind.DUPLICATES:
            if not trap.filter:
                raise UsageError(
                    f"`{table.ref}` has the trap `{trap.kind}`, with no filter. Give it one in its"
                    f" document, or add a condition on `{', '.join(trap.marks)}`."
                )
            note(f"`{table.ref}` is filtered by `{trap.filter}` ({trap.kind}).")
            conditions.append(trap.filter)
    return relation, [with_prefix(each, prefix, knowledge.catalog.dialect) for each in conditions]


def _once_each(
    knowledge: Knowledge,
    table: Table,
    trap: Trap,
    relation: str,
    inner: list[str],
    note: Callable[[str], None],
) -> tuple[str, list[str]]:
    """Of rows that differ, the latest is kept. Rows with no key repeat nothing."""
    quote, key = knowledge.catalog.dialect.quote, trap.key or trap.columns
    alias = "" if relation == table.sql_name else quote(table.name)
    origin = f"FROM {table.in_from(alias, relation)}{where(inner)}"
    others = [column for column in table.top_columns if column.name not in key]
    if not key or not others:
        note(f"Each row of `{table.ref}` is taken once (duplicates).")
        return subquery(f"SELECT DISTINCT *\n{origin}"), []
    note(f"`{table.ref}` is read once for each `{', '.join(key)}` (duplicates).")
    figures = knowledge.figures
    times = [c.name for c in others if c.kind.has_day and not figures(table, c.name).private]
    order = ", ".join(
        f"{quote(name)} IS NULL, " * bool(figures(table, name).null_share) + f"{quote(name)} DESC"
        for name in times
    )
    order = f" ORDER BY {order}" if order else knowledge.catalog.dialect.any_order(quote(key[0]))
    window = f"PARTITION BY {', '.join(map(quote, key))}{order}"
    lacking = [f"{quote(key[0])} IS NULL"] if len(key) == 1 and figures(table, key[0]).null_share else []
    numbered = f"SELECT *, ROW_NUMBER() OVER ({window}) AS {_NUMBER}\n{origin}"
    return subquery(numbered), [" OR ".join([f"{_NUMBER} = 1", *lacking])]

"""Trace the columns of a view or a model through its SQL. What cannot be followed is marked as untraced."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from sqlglot import exp

from reference_agent.catalog import Catalog, Column, Kind, Table, TableRef
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.lineage import OTHERS, ColumnRef, Derivation, Equalities, Link
from reference_agent.evidence.lineage.equalities import equalities_in
from reference_agent.evidence.lineage.uses import Needs, beyond
from reference_agent.sql.jinja import UNKNOWN_SQL
from reference_agent.sql.parsing import UnreadableSql, parse
from reference_agent.sql.resolution import Resolution
from reference_agent.sql.shapes import Shape, descend

LONGEST_SQL = 1_000_000  # characters

_NAME = re.compile(r"\w+")
_CALL = re.compile(r'(\w+)["`]?\s*\(')
_REPEATED_NAME = re.compile(r"(.+)[_:]\d")  # as engines rename the second of two columns


@dataclass(frozen=True)
class TableSql:
    """The query that a table or view is made by."""

    table: TableRef
    by: Literal["view", "dbt"]
    sql: str  # empty if it is not known
    inputs: tuple[TableRef, ...] = ()  # as the engine or dbt lists them
    home: tuple[str, ...] = ()  # the qualifier of its own dataset
    names: Mapping[str, TableRef] = field(default_factory=dict)  # by which it calls them, in lower case
    inlined: frozenset[str] = frozenset()  # those of `names` that it defines as CTEs
    added: tuple[str, ...] = ()  # columns that the table gets beside the query's


def outside_ref(catalog: Catalog, parts: Sequence[str]) -> TableRef:
    """What the lineage calls a table that the catalog lacks."""
    return TableRef(".".join(parts[-3 if catalog.dialect.has_global_names else -2 :]).casefold())


def outside_tables(catalog: Catalog) -> dict[TableRef, Table]:
    """Those that the engine has told of, named as the lineage names them."""
    renamed = (replace(t, name=t.name.casefold(), prefix=t.prefix.casefold()) for t in catalog.outside)
    return {table.ref: table for table in renamed}


class Tracer:
    """It knows the columns of a table outside the catalog once it has that table's derivation."""

    def __init__(self, catalog: Catalog, known: Iterable[Derivation] = ()) -> None:
        self._catalog, self._outside = catalog, dict[TableRef, Table]()
        self._declared = outside_tables(catalog)
        for derivation in known:
            self.learn(derivation)

    def learn(self, derivation: Derivation) -> None:
        if derivation.table not in self._catalog.by_ref:
            self._outside[derivation.table] = outside_table(derivation.table, derivation.columns)

    def table(self, ref: TableRef) -> Table:
        return self._with_columns(ref) or self._outside.get(ref) or outside_table(ref, [OTHERS])

    def read(self, made: TableSql) -> tuple[exp.Query, Resolution] | None:
        try:
            tree = parse(made.sql, self._catalog.dialect, LONGEST_SQL)
            if not isinstance(tree, exp.Query):
                return None
            for cte in [cte for cte in tree.find_all(exp.CTE) if cte.alias.casefold() in made.inlined]:
                cte.pop()
            return tree, Resolution(tree, self._catalog, lambda node: self._find(node, made))
        except (UnreadableSql, RecursionError):
            return None

    def trace(self, made: TableSql) -> Derivation:
        catalog, own = self._catalog, self._with_columns(made.table)
        behind_routines = _tables_behind_routines(catalog, made.sql)
        inputs = behind_routines | {self._listed(ref, made) for ref in made.inputs}
        shapes = {name: Shape() for name in (own.by_name if own else [OTHERS])}
        joins: tuple[Equalities, ...] = ()
        needs, uses = {}, {}
        if found := self.read(made):
            tree, names = found
            joins = equalities_in(names)
            inputs |= {table.ref for _, table in names.tables}
            if any(isinstance(node.this, exp.Func) for node in tree.find_all(exp.Table)):
                inputs |= _tables_named_in(catalog, made.sql)  # as in `query_table('staff')`
            shapes = dict(_shapes(own, made, tree, names.output))
            with suppress(RecursionError):
                wider = Needs(tree, catalog, lambda node: self._find(node, made))
                needs, uses = beyond(dict(_shapes(own, made, tree, wider.output)), shapes), wider.by_role()
        elif made.by == "view":  # one whose SQL the engine hides from us may read any table
            inputs |= _tables_named_in(catalog, made.sql) if made.sql else catalog.by_ref.keys()
        tables = [self.table(ref) for ref in sorted(inputs - {made.table})]
        if not shapes.get(OTHERS, Shape(is_traced=True)).is_traced:
            shapes = {column.path[0]: Shape() for table in tables for column in table.columns} | shapes
        columns, untraced = dict.fromkeys(made.added, tuple[Link, ...]()), []
        for name, shape in shapes.items():
            if name.casefold() not in made.added:
                links = set(self._links(shape))
                if not shape.is_traced or (behind_routines and not shape.is_copy):
                    untraced.append(name)
                    links.update(_namesakes(name, tables) if made.sql or made.by == "dbt" else ())
                columns[name] = tuple(sorted(links))
        refs = tuple(table.ref for table in tables)
        reworked = tuple(sorted(name for name, shape in shapes.items() if shape.same and not shape.is_copy))
        unsure = tuple(sorted(untraced))
        has_gaps = not found or UNKNOWN_SQL in made.sql
        return Derivation(
            made.table, made.by, refs, columns, unsure, "", reworked, joins, needs, uses, has_gaps
        )

    def _with_columns(self, ref: TableRef) -> Table | None:
        declared = self._declared.get(ref)
        return self._catalog.by_ref.get(ref) or (declared if declared and declared.columns else None)

    def _listed(self, ref: TableRef, made: TableSql) -> TableRef:
        is_final = ref in self._catalog.by_ref or made.by == "dbt"
        return ref if is_final else self._completed(ref.split("."), made)

    def _completed(self, parts: Sequence[str], made: TableSql) -> TableRef:
        catalog = self._catalog
        at_home = outside_ref(catalog, [*made.home[: max(0, len(made.home) + 1 - len(parts))], *parts])
        by_default = outside_ref(catalog, [catalog.dialect.default_schema, *parts])
        return by_default if at_home not in self._declared and by_default in self._declared else at_home

    def _find(self, node: exp.Table, made: TableSql) -> Table | None:
        """None leaves it to the catalog."""
        catalog, parts = self._catalog, [part.name for part in node.parts]
        for length in (3, 2, 1) if len(parts) == 1 else (3, 2):
            if ref := made.names.get(".".join(parts[-length:]).casefold()):
                return self.table(ref)
        # A bare name may exist in several datasets, and the engine has said which one a view reads.
        listed = [
            table
            for table in map(catalog.by_ref.get, made.inputs)
            if table and table.name.casefold() == parts[-1].casefold()
            if catalog.is_inside(catalog.dataset_of(table), parts[:-1], str.casefold)
        ]
        if len(listed) == 1:
            return listed[0]
        outside = (self._listed(ref, made) for ref in made.inputs if ref not in catalog.by_ref)
        ending = f".{'.'.join(parts).casefold()}"
        if not listed and (ref := next((ref for ref in outside if ref.endswith(ending)), None)):
            return None if catalog.in_sql(ref.split("."), str.casefold) else self.table(ref)
        return None if catalog.in_sql(parts, str.casefold) else self.table(self._completed(parts, made))

    def _links(self, shape: Shape) -> Iterator[Link]:
        """A record that is kept whole is traced field by field. Any other value shows all its fields."""
        for ref, name in shape.origins:
            yield Link(ColumnRef(ref, name), (ref, name) in shape.same)
            table = self.table(ref)
            if shape.is_assumed and (first := _REPEATED_NAME.fullmatch(name)):
                yield Link(ColumnRef(ref, first[1]), False)
            if not shape.fields and name in table.by_name and table.by_name[name].kind is Kind.RECORD:
                inner = (each for each in table.by_name if each.startswith(f"{name}."))
                yield from (Link(ColumnRef(ref, each), False) for each in inner)


def view_sql(catalog: Catalog, view: Table) -> TableSql:
    return TableSql(view.ref, "view", view.view_sql, view.inputs, catalog.dataset_of(view).qualifier)


def trace_views(catalog: Catalog, tracer: Tracer) -> list[Derivation]:
    """Those of the catalog, and those of other datasets through which they read."""
    views = [table for table in catalog.tables if table.view_sql or (table.kind == "view" and table.columns)]
    traced = {view.ref: tracer.trace(view_sql(catalog, view)) for view in views}
    others = {ref: table for ref, table in outside_tables(catalog).items() if table.is_view}

    def inputs(ref: TableRef) -> Sequence[TableRef]:
        if view := others.get(ref):
            traced[ref] = tracer.trace(
                TableSql(ref, "view", view.view_sql, home=tuple(view.prefix.split(".")))
            )
        return traced[ref].inputs if ref in traced else ()

    reachable(list(traced), inputs)
    return list(traced.values())


def outside_table(ref: TableRef, columns: Iterable[str]) -> Table:
    return Table(ref, ref, "", tuple(Column((name,), "", Kind.OTHER) for name in columns))


def _shapes(own: Table | None, made: TableSql, tree: exp.Query, output: Shape) -> Iterator[tuple[str, Shape]]:
    outputs = output.fields or {OTHERS: Shape()}
    if own is None:
        yield from ((name, replace(shape, fields=None)) for name, shape in outputs.items())
        return
    tops, items = own.top_names, tree.selects
    named = [shape for name, shape in outputs.items() if name != OTHERS]
    # A view may rename its columns, so their places count where a select list gives one output each.
    is_plain = not any(item.is_star or item.find(exp.Columns) for item in items)
    if made.by == "view" and is_plain and len(tops) == len(named) == len(items):
        outputs = dict(zip(tops, named, strict=True))
    for column in own.columns:
        top = column.path[0]
        shape = outputs.get(top) or descend(Shape(outputs), [top.lower()]) or Shape()
        for part in column.path[1:]:
            whole = Shape(None, shape.origins, is_traced=shape.is_traced)
            shape = (shape.fields or {}).get(part.lower()) or whole
        yield column.name, shape


def _namesakes(name: str, tables: Iterable[Table]) -> Iterator[Link]:
    """The best guess where the SQL says nothing."""
    for table in tables:
        spelled = next((each for each in table.by_name if each.casefold() == name.casefold()), None)
        if spelled or OTHERS in table.by_name:
            yield Link(ColumnRef(table.ref, spelled or name), True)


def _tables_named_in(catalog: Catalog, sql: str) -> set[TableRef]:
    """Every table that SQL which cannot be parsed may read."""
    text = sql.casefold()
    words = set(_NAME.findall(text))
    refs = {table.ref: table.name for table in (*catalog.tables, *outside_tables(catalog).values())}
    return {
        ref
        for ref, name in refs.items()
        if name.casefold() in words or (not _NAME.fullmatch(name) and name.casefold() in text)
    }


def _tables_behind_routines(catalog: Catalog, sql: str) -> set[TableRef]:
    """The tables that the SQL may read through the macros and functions that it calls, at any depth."""
    routines = catalog.routines

    def called_in(text: str) -> set[str]:
        return routines.keys() & _CALL.findall(text.casefold()) if routines else set()

    called = reachable(called_in(sql), lambda name: called_in(routines[name]))
    return {ref for name in called for ref in _tables_named_in(catalog, routines[name])}

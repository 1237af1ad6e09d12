"""Which columns of a view show private values. What cannot be traced counts as doing so."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from sqlglot import exp

from reference_agent.catalog import Catalog, Column, Kind, Reason, Table, TableRef
from reference_agent.catalog.graphs import reachable
from reference_agent.evidence.privacy.names import holds_people, is_private_in
from reference_agent.evidence.privacy.settings import Inheritance
from reference_agent.sql.parsing import UnreadableSql, resolve
from reference_agent.sql.resolution import Resolution, shown_parts
from reference_agent.sql.shapes import Shape

PrivateIn = Callable[[TableRef], Mapping[str, Reason]]

_NAME = re.compile(r"\w+")
_CALL = re.compile(r'(\w+)["`]?\s*\(')


class Lineage:
    """Where the columns of one view come from."""

    def __init__(self, catalog: Catalog, view: Table) -> None:
        self._view = view
        self._shapes: dict[str, Shape] = {}
        self._from_outside: set[str] = set()
        self._behind_routines = _tables_behind_routines(catalog, view.view_sql)
        try:
            tree, names = resolve(view.view_sql, _as_seen_by(view, catalog))
        except UnreadableSql:
            # A definition that the engine hides from us may read any table.
            read = _tables_named_in(catalog, view.view_sql) if view.view_sql else set(catalog.by_ref)
        else:
            read = {table.ref for _, table in names.tables}
            if any(isinstance(node.this, exp.Func) for node in tree.find_all(exp.Table)):
                read |= _tables_named_in(catalog, view.view_sql)  # as in `query_table('staff')`
            self._shapes = dict(_column_shapes(view, tree, names))
            self._from_outside = set(_made_from_private_names(tree, names))
        self.inputs = (read | self._behind_routines | catalog.by_ref.keys() & view.inputs) - {view.ref}

    def links(self, private_in: PrivateIn) -> Iterator[tuple[str, Inheritance]]:
        """The view's columns that are private, given those of its inputs."""
        reads_private = any(map(private_in, self.inputs))
        calls_for_private = any(map(private_in, self._behind_routines))
        for column in self._view.columns:
            shape = self._shapes.get(column.name, Shape())
            if link := _link(shape, private_in):
                yield column.name, link
            elif column.path[0].lower() in self._from_outside:
                yield column.name, Inheritance(Reason.ORIGIN)
            elif column.kind is Kind.BOOLEAN or shape.is_copy:
                continue
            elif calls_for_private or (reads_private and not shape.is_traced):
                yield column.name, Inheritance(Reason.UNTRACED)


def _as_seen_by(view: Table, catalog: Catalog) -> Catalog:
    """A bare name may exist in several datasets, and the engine has said which one the view reads."""
    if len(catalog.datasets) == 1 or not view.inputs:
        return catalog
    datasets = (
        replace(d, tables=tuple(t for t in d.tables if t.ref in view.inputs)) for d in catalog.datasets
    )
    return Catalog(catalog.dialect, tuple(datasets))


def _link(shape: Shape, private_in: PrivateIn) -> Inheritance | None:
    """A record that the view keeps whole is judged field by field. Any other value shows all its fields."""
    found = [
        (reason is not Reason.POLICY, table, name)
        for table, origin in shape.origins
        for name, reason in private_in(table).items()
        if name == origin or (not shape.fields and name.startswith(f"{origin}."))
    ]
    if not found:
        return None
    is_readable, table, name = min(found)
    return Inheritance(Reason.ORIGIN if is_readable else Reason.POLICY, (table, name))


def _column_shapes(view: Table, tree: exp.Query, names: Resolution) -> Iterator[tuple[str, Shape]]:
    outputs = {name: shape for name, shape in (names.output.fields or {}).items() if name != "*"}
    tops = [column.name for column in view.columns if len(column.path) == 1]
    items = tree.selects
    # A view may rename its columns, so their places count where a select list gives one output each.
    by_place = len(tops) == len(outputs) and (
        len(items) == len(tops) and not any(item.is_star or item.find(exp.Columns) for item in items)
    )
    if by_place:
        outputs = dict(zip(tops, outputs.values(), strict=True))
    for column in view.columns:
        top = column.path[0]
        yield column.name, _field(outputs.get(top) or outputs.get(top.lower()) or Shape(), column)


def _field(shape: Shape, column: Column) -> Shape:
    for part in column.path[1:]:
        shape = (shape.fields or {}).get(part.lower()) or Shape(None, shape.origins, False, shape.is_traced)
    return shape


def _made_from_private_names(tree: exp.Query, names: Resolution) -> Iterator[str]:
    """Of a table that the catalog lacks, such as one in another schema, only the written names are known."""
    known = {id(node) for node, _ in names.tables}
    ctes = {cte.alias for cte in tree.find_all(exp.CTE)}
    outside = [
        t.name for t in tree.find_all(exp.Table) if t.name and id(t) not in known and t.name not in ctes
    ]
    private: set[str] = set()
    selects = list(tree.find_all(exp.Select)) if outside else []
    for _ in selects:  # an alias may be renamed again in each of them
        for item in (item for select in selects for item in select.expressions):
            for part in shown_parts(item):
                if isinstance(part, exp.Column) and not names.shape_of(part).is_traced:
                    is_named = any(
                        is_private_in(table, part.name, Kind.TEXT, holds_people(table, []))
                        for table in outside
                    )
                    if is_named or part.name.lower() in private:
                        private.add(item.alias_or_name.lower())
    yield from private


def _tables_named_in(catalog: Catalog, sql: str) -> set[TableRef]:
    """Every table that SQL which cannot be parsed may read."""
    text = sql.casefold()
    words = set(_NAME.findall(text))
    return {
        table.ref
        for table in catalog.tables
        if (name := table.name.casefold()) in words or (not _NAME.fullmatch(name) and name in text)
    }


def _tables_behind_routines(catalog: Catalog, sql: str) -> set[TableRef]:
    """The tables that the SQL may read through the macros and functions that it calls, at any depth."""
    routines = catalog.routines

    def called_in(text: str) -> set[str]:
        return routines.keys() & _CALL.findall(text.casefold())

    called = reachable(called_in(sql), lambda name: called_in(routines[name]))
    return {ref for name in called for ref in _tables_named_in(catalog, routines[name])}

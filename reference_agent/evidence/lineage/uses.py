"""The columns that a query needs although it does not show their values."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import product

from sqlglot import exp

from reference_agent.catalog import Catalog, TableRef
from reference_agent.catalog.lineage import ColumnRef, Role
from reference_agent.sql.lenient import resolve_leniently
from reference_agent.sql.resolution import Resolution
from reference_agent.sql.shapes import Shape, descend
from reference_agent.sql.trees import way_up

_ROLES: dict[str | None, Role] = {
    "joins": "join",
    "where": "filter",
    "having": "filter",
    "qualify": "filter",
    "group": "grouping",
    "distinct": "grouping",
}


def needs_of(sql: str, catalog: Catalog) -> tuple[set[ColumnRef], set[TableRef]]:
    """All columns and tables that a query depends on. Raises `UnreadableSql`."""
    needs = Needs(resolve_leniently(sql, catalog).tree, catalog)
    shown = (ColumnRef(*c) for shape in (needs.output.fields or {}).values() for c in shape.origins)
    columns = {*shown, *(each for some in needs.by_role().values() for each in some)}
    return columns, {table.ref for _, table in needs.tables}


class Needs(Resolution):
    """Here a value's origins are all that it is computed from, also through a count, a test or an order."""

    def _value(self, node: exp.Expr) -> Shape:
        shape = super()._value(node)
        needed = (origin for column in node.find_all(exp.Column) for origin in self.shape_of(column).origins)
        return replace(shape, origins=shape.origins.union(needed))

    def by_role(self) -> dict[Role, tuple[ColumnRef, ...]]:
        """`mention` has those that are named for anything else."""
        found: dict[Role, set[ColumnRef]] = defaultdict(set)

        def add(role: Role, shape: Shape | None) -> None:
            found[role].update(ColumnRef(*origin) for origin in (shape.origins if shape else ()))

        for column in self.tree.find_all(exp.Column):
            if not column.is_star:
                add(_role_of(column), self.shape_of(column))
        for select in self.tree.find_all(exp.Select):
            relations = self.relations_of(select)
            using = (name for each in relations if each.join for name in each.join.args.get("using") or ())
            for name, each in product(using, relations):
                add("join", descend(each.shape, [self.key(name)]))
            for item in _keys_by_place(select):
                add("grouping", self._value(item.unalias()))
        found["mention"].difference_update(
            *(columns for role, columns in list(found.items()) if role != "mention")
        )
        return {role: tuple(sorted(columns)) for role, columns in sorted(found.items()) if columns}


def _role_of(node: exp.Expr) -> Role:
    """By the innermost clause around it that decides on rows. `FILTER (WHERE …)` decides only on a value."""
    for inner, parent in way_up(node):
        if isinstance(parent, exp.Join) and inner.arg_key == "this":
            break  # what a joined subquery selects is not joined on
        if isinstance(parent, exp.Select):
            if role := _ROLES.get(inner.arg_key):
                return role
            if inner.arg_key == "order" and parent.args.get("limit"):
                return "filter"
    return "mention"


def _keys_by_place(select: exp.Select) -> list[exp.Expr]:
    """The items of the select list by which `GROUP BY 1`, `GROUP BY ALL` or DISTINCT merges rows."""
    group, distinct, items = select.args.get("group"), select.args.get("distinct"), select.expressions
    if (group and group.args.get("all")) or (distinct and not distinct.args.get("on")):
        return [item for item in items if not item.find(exp.AggFunc)]
    places = [int(key.name) for key in group.expressions if key.is_int] if group else []
    return [items[place - 1] for place in places if 0 < place <= len(items)]


def beyond(needs: Mapping[str, Shape], shown: Mapping[str, Shape]) -> dict[str, tuple[ColumnRef, ...]]:
    """For each output, the columns that it needs and does not show."""
    more = {name: shape.origins - shown[name].origins for name, shape in needs.items() if name in shown}
    return {
        name: tuple(sorted(ColumnRef(*each) for each in origins)) for name, origins in more.items() if origins
    }

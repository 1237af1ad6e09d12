"""A join's condition as a person, a page, a query or the model wrote it, checked and put in one form."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from sqlglot import exp

from reference_agent.catalog import Catalog, Column, Join, Origin, Table
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.lookup import name_parts
from reference_agent.sql.checks import SAFETY, apply_rules
from reference_agent.sql.checks.query import Query
from reference_agent.sql.joins import aliases, on_clause
from reference_agent.sql.parsing import UnreadableSql, parse, resolve
from reference_agent.sql.trees import conjuncts, with_columns_as

MAX_CHARACTERS = 2_000

_EXAMPLE = "Write it as in `orders.customer_id = customers.id`."
_NOT_ABOUT_ONE_PAIR = (exp.Query, exp.Subquery, exp.AggFunc, exp.Window, exp.Unnest, exp.Star, exp.Alias)
# A condition is run, unlike an example. So of the functions that sqlglot does not know, only these pass.
_PLAIN_FUNCTIONS = frozenset({"btrim", "datetime", "julianday", "printf", "strftime", "unixepoch"})
_BOUND = "bound"  # the key of a column's `BoundColumn` in its node's `meta`


class BadCondition(Exception):
    """The message says how to fix the condition."""


@dataclass(frozen=True)
class BoundColumn:
    """What a name in a condition stands for. Only the alias tells the two sides of a self-join apart."""

    alias: str
    table: Table = field(compare=False)
    column: Column

    def __deepcopy__(self, _: object) -> "BoundColumn":
        return self  # sqlglot deep-copies a node's `meta`, which would copy the whole table


def read_join(text: str, catalog: Catalog, origin: Origin) -> Join:
    """The join that `a.x = b.y AND …` states. The table that its first equality names first is the child.

    In a self-join the other side may be called `parent`. Raises `BadCondition`.
    """
    tree = _parse(text, catalog)
    written = {node.parts[0].name for node in _columns(tree)}
    prefixed = {table.long_alias: table for table in catalog.tables if table.prefix}
    tables = {name: prefixed[name] for name in written if name in prefixed and not catalog.find(name)}
    for node in _columns(tree):
        if node.table and (node.table != "parent" or catalog.find("parent")):
            bound = _bind(node, tables, catalog)
            tables[bound.alias] = bound.table
    if "parent" in written and len(tables) == 1:
        tables.setdefault("parent", *tables.values())
    return join_from_tree(tree, tables, catalog, origin)


def join_from_tree(
    condition: exp.Expr, tables: Mapping[str, Table], catalog: Catalog, origin: Origin
) -> Join:
    """As `read_join`, for a parsed condition and the tables that its aliases stand for."""
    return _as_join(_bind_all(condition.copy(), tables, catalog), catalog, origin)


def with_condition(join: Join, text: str, catalog: Catalog) -> Join:
    """A join between the same two tables, in the same direction, on this condition. It has no figures.

    A condition with no equality, such as a range alone, is added to that of the join's columns.
    """
    tree, child = condition_tree(replace(join, on=text), catalog)
    if join.columns and not any(map(equated, conjuncts(tree))):
        equality = on_clause(replace(join, on=""), catalog)
        tree = exp.and_(condition_tree(replace(join, on=equality), catalog)[0], tree)
    return _as_join(tree, catalog, join.origin, child)


def with_columns(join: Join, catalog: Catalog) -> Join:
    """The plain equality of a join's columns, with true names. Raises `BadCondition`."""
    ends = []
    for written, names in join.ends:
        if not (table := catalog.find(written)):
            raise BadCondition(f"There is no table `{written}`.")
        columns = [table.column_at([name]) for name in names]
        if None in columns:
            raise BadCondition(f"{table.ref} has no column `{names[columns.index(None)]}`.")
        ends.append((table.ref, tuple(column.name for column in columns if column)))
    return Join(*ends[0], *ends[1], join.origin)


def turned_round(join: Join, catalog: Catalog) -> Join:
    """The same join, from the parent to the child. It has no figures."""
    if not join.on or join.table != join.to_table:
        return join.mirrored
    tree, child = condition_tree(join, catalog)
    parent = next(bound.alias for bound in bound_columns(tree) if bound.alias != child)
    return _as_join(tree, catalog, join.origin, parent)


def condition_tree(join: Join, catalog: Catalog) -> tuple[exp.Expr, str]:
    """`join.on` parsed, for `bound_columns`, and the alias that the child has there."""
    child, parent = (catalog.by_ref.get(ref) for ref in (join.table, join.to_table))
    if child is None or parent is None:
        raise BadCondition("A condition can be checked only between tables of this bundle.")
    own, other = (name_parts(alias)[0] for alias in aliases(join, catalog))
    tree = _bind_all(_parse(join.on, catalog), {own: child, other: parent}, catalog)
    return tree, own


def bound_columns(tree: exp.Expr) -> list[BoundColumn]:
    return [bound_column(node) for node in _columns(tree)]


def bound_column(node: exp.Expr) -> BoundColumn:
    bound: BoundColumn = node.meta[_BOUND]
    return bound


def equated(test: exp.Expr) -> tuple[exp.Expr, exp.Expr] | None:
    """The two sides, if the test equates something of one table with something of the other."""
    if not isinstance(test, exp.EQ):
        return None
    left, right = ({bound.alias for bound in bound_columns(side)} for side in (test.left, test.right))
    return (test.left, test.right) if len(left) == len(right) == 1 and left != right else None


def _parse(text: str, catalog: Catalog) -> exp.Expr:
    if len(text) > MAX_CHARACTERS:
        raise BadCondition(f"The condition is longer than {MAX_CHARACTERS:,} characters.")
    try:
        return parse(re.sub(r"(?i)^\s*on\s+", "", text), catalog.dialect)
    except UnreadableSql:
        raise BadCondition(f"This is no condition in {catalog.dialect.title} SQL. {_EXAMPLE}") from None


def _columns(tree: exp.Expr) -> list[exp.Column]:
    return list(tree.find_all(exp.Column, bfs=False))


def _bind_all(tree: exp.Expr, tables: Mapping[str, Table], catalog: Catalog) -> exp.Expr:
    for node in tree.walk():
        if isinstance(node, _NOT_ABOUT_ONE_PAIR):
            raise BadCondition("A condition compares two rows: it can hold no query, aggregate or window.")
        if isinstance(node, exp.Anonymous) and node.name.lower() not in _PLAIN_FUNCTIONS:
            raise BadCondition(f"The function `{node.name}` is not allowed in a condition.")
    for node in _columns(tree):
        bound = node.meta[_BOUND] = _bind(node, tables, catalog)
        if bound.alias not in tables:
            raise BadCondition(f"`{node.sql()}` belongs to neither table of the join.")
    return tree


def _bind(node: exp.Column, tables: Mapping[str, Table], catalog: Catalog) -> BoundColumn:
    parts = [part.name for part in node.parts]
    problem = f"There is no table `{'.'.join(parts[:-1])}`, or several have that name."
    for cut in range(len(parts) - 1, 0, -1):  # the rest is a column, or the path to a nested field
        if not (owner := _table(parts[:cut], tables, catalog)):
            continue
        if column := owner[1].column_at(parts[cut:]):
            return BoundColumn(*owner, column)
        problem = f"{owner[1].ref} has no column `{'.'.join(parts[cut:])}`."
    if len(parts) > 1:
        raise BadCondition(problem)
    found = [BoundColumn(*owner, column) for owner in tables.items() if (column := owner[1].column_at(parts))]
    if len(found) != 1:
        raise BadCondition(f"Say which table `{parts[0]}` belongs to. {_EXAMPLE}")
    return found[0]


def _table(parts: list[str], tables: Mapping[str, Table], catalog: Catalog) -> tuple[str, Table] | None:
    written = ".".join(parts)
    for name in (written, *(alias for alias in tables if alias.casefold() == written.casefold())):
        if name in tables:
            return name, tables[name]
    if table := catalog.find(written):
        return next((alias for alias, known in tables.items() if known is table), table.ref), table
    # A name that several datasets share is plain enough if only one of the two tables has it.
    named = [(alias, table) for alias, table in tables.items() if table.name.casefold() == written.casefold()]
    return named[0] if len(named) == 1 else None


def _as_join(tree: exp.Expr, catalog: Catalog, origin: Origin, child: str = "") -> Join:
    tests = list(conjuncts(tree))
    if len({bound.alias for bound in bound_columns(tree)}) == 1:
        _tell_sides_apart(tests)
    tables = {bound.alias: bound.table for bound in bound_columns(tree)}
    if len(tables) > 2:
        raise BadCondition("The condition names more than two tables. Give each join on its own.")
    pairs = _equated_columns(tests)
    if not pairs:
        raise BadCondition(f"A join must equate a column of one table with a column of the other. {_EXAMPLE}")
    child = child or pairs[0][0].alias
    pairs = list(dict.fromkeys(pair if pair[0].alias == child else (pair[1], pair[0]) for pair in pairs))
    columns, to_columns = (tuple(pair[side].column.name for pair in pairs) for side in (0, 1))
    join = Join(pairs[0][0].table.ref, columns, pairs[0][1].table.ref, to_columns, origin)
    if all(
        (sides := equated(test)) and all(isinstance(s.unnest(), exp.Column) for s in sides) for test in tests
    ):
        if (join.table, columns) == (join.to_table, to_columns):
            raise BadCondition("It joins a column to itself.")
        return join
    return _checked(replace(join, on=_written(tests, join, child, catalog)), catalog)


def _tell_sides_apart(tests: list[exp.Expr]) -> None:
    """In `staff.boss_id = staff.id`, the right side is the parent."""
    if all(isinstance(test, exp.EQ) for test in tests):
        for node in (node for test in tests for node in _columns(test.expression)):
            node.meta[_BOUND] = replace(bound_column(node), alias="")


def _equated_columns(tests: list[exp.Expr]) -> list[tuple[BoundColumn, BoundColumn]]:
    pairs = []
    for sides in filter(None, map(equated, tests)):
        left, right = (list(dict.fromkeys(bound.column for bound in bound_columns(side))) for side in sides)
        if len(left) == len(right) == 1:
            pairs.append((bound_columns(sides[0])[0], bound_columns(sides[1])[0]))
    return pairs


def _written(tests: list[exp.Expr], join: Join, child: str, catalog: Catalog) -> str:
    """With the aliases of `from_clause`, true names, and no comment."""
    dialect, (own, other) = catalog.dialect, aliases(join, catalog)

    def spelled(node: exp.Column) -> str:
        bound = bound_column(node)
        if bound.table.arrays_around(bound.column):
            raise BadCondition(f"`{bound.column.name}` is repeated, so only a plain equality can join on it.")
        return f"{own if bound.alias == child else other}.{dialect.dotted(bound.column.path)}"

    texts = (with_columns_as(test, spelled).sql(dialect.name, comments=False) for test in tests)
    return " AND ".join(dict.fromkeys(texts))


def _checked(join: Join, catalog: Catalog) -> Join:
    child, parent = (catalog.by_ref[ref].sql_name for ref in (join.table, join.to_table))
    own, other = aliases(join, catalog)
    query = f"SELECT 1 FROM {child} AS {own} JOIN {parent} AS {other} ON {on_clause(join, catalog)}"
    try:
        found = apply_rules(SAFETY, Query(resolve(query, catalog), Knowledge(catalog)))
    except UnreadableSql as error:
        found = [error.finding]
    if found:
        raise BadCondition(found[0].text)
    return join

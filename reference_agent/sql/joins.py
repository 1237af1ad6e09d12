"""A join as SQL that a reader can paste."""

import re
from collections.abc import Collection, Mapping, Sequence

from reference_agent.catalog import Catalog, Dialect, Join, Table, TableRef
from reference_agent.sql.partitions import any_partition


def on_clause(join: Join, catalog: Catalog, beside: Collection[TableRef] = ()) -> str:
    """Such as `flights.dest = airports.faa`. In a self-join the parent's alias is `parent`.

    `beside` has the other tables of the same query.
    """
    tables, dialect = catalog.by_ref, catalog.dialect
    child, parent = aliases(join, catalog, beside)
    if join.on:
        return with_aliases(join.on, dict(zip(aliases(join, catalog), (child, parent), strict=True)))
    ours, _ = reach(tables.get(join.table), join.columns, dialect, child)
    theirs, _ = reach(tables.get(join.to_table), join.to_columns, dialect, parent)
    return " AND ".join(f"{left} = {right}" for left, right in zip(ours, theirs, strict=True))


def from_clause(join: Join, catalog: Catalog) -> str:
    """`FROM`, `JOIN` and `ON`, and then any filter without which the engine refuses the tables."""
    dialect = catalog.dialect
    relations, filters = [], []
    for (name, columns), alias in zip(join.ends, aliases(join, catalog), strict=True):
        table = catalog.by_ref.get(name)
        item = (table or Table(name, dialect.quote(name), "", ())).in_from(alias)
        relations.append((item, reach(table, columns, dialect, alias)[1]))
        if table and (required := any_partition(table, dialect, alias)):
            filters.append(required)
    (child, child_unnests), (parent, parent_unnests) = relations
    parent = f"({parent}{parent_unnests})" if parent_unnests else parent
    where = "\nWHERE " + "\n  AND ".join(filters) if filters else ""
    return f"FROM {child}{child_unnests}\nJOIN {parent}\n  ON {on_clause(join, catalog)}{where}"


def reach(table: Table | None, columns: Sequence[str], dialect: Dialect, alias: str) -> tuple[list[str], str]:
    """An expression for each column, and what must follow the table to unnest its repeated fields."""
    known = table.by_name if table else {}
    unnests: dict[str, str] = {}
    expressions = []
    for name in columns:
        guessed = tuple(name.split(".")) if dialect.has_value_tables else (name,)
        path = known[name].path if name in known else guessed
        expression = alias
        for depth, part in enumerate(path, 1):
            expression += "." + dialect.quote(part)
            field = known.get(".".join(path[:depth]))
            if field and field.repeated:
                stem = "_".join(field.path)
                element = dialect.quote(f"{stem}_element")
                rows = dialect.quote(f"{stem}_rows")
                unnests[field.name] = dialect.with_elements(expression, rows, element, " CROSS JOIN")
                expression = element
        expressions.append(expression)
    return expressions, "".join(unnests.values())


def aliases(join: Join, catalog: Catalog, beside: Collection[TableRef] = ()) -> tuple[str, str]:
    """What a join's SQL calls the child and the parent."""
    child, parent = (
        catalog.alias(ref, {join.table, join.to_table, *beside}) for ref in (join.table, join.to_table)
    )
    if parent.casefold() == child.casefold():
        parent = "grandparent" if parent.casefold() == "parent" else "parent"
    return catalog.dialect.quote(child), catalog.dialect.quote(parent)


def with_aliases(condition: str, names: Mapping[str, str]) -> str:
    """With other aliases for its tables. Text in quotes is skipped, unless it is an alias."""
    if all(old == new for old, new in names.items()):
        return condition
    old = "|".join(map(re.escape, names))
    pattern = rf"(?<![\w.])({old})(?=\.)|'[^']*'|\"[^\"]*\"|`[^`]*`"
    return re.sub(pattern, lambda found: names[found[1]] if found[1] else found[0], condition)

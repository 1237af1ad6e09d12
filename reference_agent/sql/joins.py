"""A join as SQL that a reader can paste."""

from collections.abc import Sequence

from reference_agent.catalog import Dataset, Join, Table
from reference_agent.catalog.identifiers import quote


def on_clause(join: Join, dialect: str, dataset: Dataset | None = None) -> str:
    """Such as `flights.dest = airports.faa`. In a self-join the parent's alias is `parent`.

    Only `dataset` can tell a repeated field, or a dot in a name from a dot in a path.
    """
    tables = dataset.by_name if dataset else {}
    child, parent = _aliases(join, dialect)
    ours, _ = reach(tables.get(join.table), join.columns, dialect, child)
    theirs, _ = reach(tables.get(join.to_table), join.to_columns, dialect, parent)
    return " AND ".join(f"{left} = {right}" for left, right in zip(ours, theirs, strict=True))


def from_clause(join: Join, dataset: Dataset) -> str:
    """`FROM`, `JOIN` and `ON` on a line each, with the aliases and UNNESTs that `on_clause` relies on."""
    dialect = dataset.dialect
    relations = []
    ends = ((join.table, join.columns), (join.to_table, join.to_columns))
    for (name, columns), alias in zip(ends, _aliases(join, dialect), strict=True):
        table = dataset.by_name.get(name)
        relation = table.sql_name if table else quote(name, dialect)
        _, unnests = reach(table, columns, dialect, alias)
        relations.append((relation if relation == alias else f"{relation} AS {alias}", unnests))
    (child, child_unnests), (parent, parent_unnests) = relations
    parent = f"({parent}{parent_unnests})" if parent_unnests else parent
    return f"FROM {child}{child_unnests}\nJOIN {parent}\n  ON {on_clause(join, dialect, dataset)}"


def reach(table: Table | None, columns: Sequence[str], dialect: str, alias: str) -> tuple[list[str], str]:
    """An expression for each column, and what must follow the table to unnest its repeated fields."""
    known = table.by_name if table else {}
    unnests: dict[str, str] = {}
    expressions = []
    for name in columns:
        guessed = tuple(name.split(".")) if dialect == "bigquery" else (name,)
        path = known[name].path if name in known else guessed
        expression = alias
        for depth, part in enumerate(path, 1):
            expression += "." + quote(part, dialect)
            field = known.get(".".join(path[:depth]))
            if field and field.repeated:
                stem = "_".join(field.path)
                element = quote(f"{stem}_element", dialect)
                named = element if dialect == "bigquery" else f"{quote(f'{stem}_rows', dialect)}({element})"
                unnests[field.name] = f" CROSS JOIN UNNEST({expression}) AS {named}"
                expression = element
        expressions.append(expression)
    return expressions, "".join(unnests.values())


def _aliases(join: Join, dialect: str) -> tuple[str, str]:
    parent = join.to_table
    if parent.casefold() == join.table.casefold():
        parent = "grandparent" if parent.casefold() == "parent" else "parent"
    return quote(join.table, dialect), quote(parent, dialect)

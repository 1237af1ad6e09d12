"""A logged query, parsed, with what its names stand for."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from reference_agent.catalog import Catalog, Column, Table, TableRef
from reference_agent.evidence.origins.history.literals import Literals
from reference_agent.sql.parsing import parse, too_deep
from reference_agent.sql.resolution import Resolution
from reference_agent.sql.trees import row_tests


@dataclass(frozen=True)
class ParsedQuery:
    names: Resolution
    catalog: Catalog
    literals: Literals

    @property
    def tree(self) -> exp.Query:
        return self.names.tree

    @property
    def tables(self) -> frozenset[TableRef]:
        return frozenset(table.ref for _, table in self.names.tables)

    def tests(self) -> Iterator[tuple[exp.Select, exp.Expr]]:
        return row_tests(self.tree)

    def origin(self, node: exp.Column) -> tuple[Table, Column] | None:
        """The column that this name stands for unchanged, also through CTEs and subqueries."""
        shape = self.names.shape_of(node)
        if not shape.is_copy:
            return None
        [(ref, name)] = shape.origins
        table = self.catalog.by_ref[ref]
        return table, table.by_name[name]

    def is_plain(self, node: exp.Expr) -> bool:
        """Whether it reads only columns of tables, one row at a time, and may be published."""
        origins = [self.origin(column) for column in node.find_all(exp.Column)]
        return (
            all(origin and not _is_repeated(*origin) for origin in origins)
            and not node.find(exp.Query, exp.Window)
            and self.literals.are_harmless(node, self.names)
        )

    def table_of(self, node: exp.Expr) -> Table | None:
        """The one table that a plain expression reads, under one alias."""
        columns = list(node.find_all(exp.Column))
        tables = {origin[0].ref: origin[0] for column in columns if (origin := self.origin(column))}
        if len(tables) != 1 or len({alias_of(column) for column in columns} - {""}) > 1:
            return None
        return next(iter(tables.values())) if self.is_plain(node) else None

    def respelled(self, node: exp.Expr, qualifiers: dict[int, str] | None = None) -> exp.Expr:
        """A copy of a plain expression with its columns' true names. `qualifiers` goes by a node's `id`."""
        dialect, copy = self.catalog.dialect, exp.Paren(this=node.copy())
        for old, new in zip(node.find_all(exp.Column), list(copy.find_all(exp.Column)), strict=True):
            origin = self.origin(old)
            assert origin
            path = (qualifiers[id(old)], *origin[1].path) if qualifiers else origin[1].path
            parts = [exp.to_identifier(part, quoted=dialect.quote(part) != part) for part in path]
            by_role = dict(zip(("this", "table", "db", "catalog"), reversed(parts), strict=False))
            new.replace(exp.Column(**by_role))
        inner: exp.Expr = copy.this
        return inner

    def text(self, node: exp.Expr) -> str:
        return node.sql(self.catalog.dialect.name, comments=False)


def read_query(
    sql: str, catalog: Catalog, literals: Literals, default_dataset: tuple[str, ...] = ()
) -> ParsedQuery | None:
    """None if it reads no table of the catalog. Raises `UnreadableSql`."""
    tree = parse(sql, catalog.dialect)
    if not isinstance(tree, exp.Query):
        return None
    ctes = {cte.alias.casefold() for cte in tree.find_all(exp.CTE)}
    tables = list(tree.find_all(exp.Table))
    for node in tables:
        if not node.db and node.name.casefold() not in ctes and isinstance(node.this, exp.Identifier):
            for key, name in zip(("db", "catalog"), reversed(default_dataset), strict=False):
                node.set(key, exp.to_identifier(name))
    if not any(catalog.in_sql([part.name for part in node.parts], str.casefold) for node in tables):
        return None
    try:
        query = ParsedQuery(Resolution(tree, catalog), catalog, literals)
    except RecursionError:
        raise too_deep() from None
    return query if query.tables else None


def alias_of(column: exp.Column) -> str:
    return column.parts[0].name.casefold() if column.table else ""


def _is_repeated(table: Table, column: Column) -> bool:
    """A name inside an array needs an UNNEST. One more than three records deep cannot be rewritten."""
    return len(column.path) > 3 or table.arrays_around(column) > 0

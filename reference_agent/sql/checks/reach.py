"""The rule against a name that the engine may take for something outside the bundle, though we do not."""

from collections.abc import Iterator

from sqlglot import exp

from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Query, found_at
from reference_agent.sql.checks.safety import side_effect
from reference_agent.sql.trees import way_up


def untraced(query: Query) -> Iterator[Finding]:
    if query.names.missing or query.names.system or any(side_effect(query)):
        return  # another rule says it better
    tables = {id(node) for node, _ in query.names.tables}
    for node in query.names.tree.walk():
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier | exp.Dot):
            if not (id(node) in tables or _is_a_cte(node, query) or _is_an_array(node, query)):
                message = f"{query.sql(node)} may mean a table outside the bundle."
                remedy = "Define each name before its use, in one WITH, and spell it the same way."
                yield found_at(node, message, remedy)
        elif isinstance(node, exp.SessionParameter):
            yield found_at(
                node, f"{query.sql(node)} is a setting of the server.", "Read only the bundle's tables."
            )
        elif isinstance(node, exp.In) and (field := node.args.get("field")):
            is_sqlite = query.knowledge.catalog.dialect.name == "sqlite"
            if is_sqlite or isinstance(field, exp.Literal):
                yield found_at(node, f"{query.sql(field)} may mean a table.", "Write IN (SELECT …).")


def _is_a_cte(table: exp.Table, query: Query) -> bool:
    """On every engine: an earlier one, or the one in whose recursive step it stands."""
    if len(table.parts) > 1:
        return False
    dialect = query.knowledge.catalog.dialect
    is_exact = (dialect.has_exact_table_names and not dialect.has_global_names) or not table.name.isascii()
    for inner, outer in way_up(table):
        ctes = outer.ctes if isinstance(outer, exp.Query) and inner.arg_key != "with_" else []
        if isinstance(outer, exp.With):
            is_recursive = outer.args.get("recursive") or dialect.has_implicit_recursion
            ctes = outer.expressions[: (inner.index or 0) + bool(is_recursive and _is_in_step(table, inner))]
        for name in (cte.args["alias"].this for cte in ctes):
            is_same = query.names.key(name) == query.names.key(table.this)
            if is_same and (name.name == table.name or (name.name.isascii() and not is_exact)):
                return True
        if isinstance(outer, exp.With) and dialect.nested_ctes_may_miss_outer:
            break
    return False


def _is_in_step(table: exp.Table, cte: exp.Expr) -> bool:
    body = cte.this
    return isinstance(body, exp.Union) and any(inner is body.expression for inner, _ in way_up(table))


def _is_an_array(table: exp.Table, query: Query) -> bool:
    """`o.lines`, where the alias `o` is in reach. From a subquery in FROM it is not, and `o` is a dataset."""
    if not query.knowledge.catalog.dialect.has_value_tables or len(table.parts) < 2:
        return False
    first, way = query.names.key(table.parts[0]), list(way_up(table))
    below = {id(inner) for inner, _ in way}
    for inner, outer in way:
        if isinstance(outer, exp.Select) and inner.arg_key != "with_":
            relations = query.names.relations_of(outer)
            own = next((at for at, each in enumerate(relations) if id(each.node) in below), None)
            if own is not None:
                relations = [] if isinstance(relations[own].node, exp.Subquery) else relations[:own]
            elif inner.arg_key == "joins":
                relations = relations[: (inner.index or 0) + 2]
            if any(each.alias == first for each in relations):
                return True
    return False

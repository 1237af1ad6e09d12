"""Names that exist, and that the engine refuses all the same. Where engines may differ, these keep silent."""

from collections.abc import Collection, Iterator

from sqlglot import exp

from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Query, found_at, listed
from reference_agent.sql.resolution import Frame, Relation
from reference_agent.sql.shapes import descend

_CLAUSES = {"where": "WHERE", "joins": "ON", "having": "HAVING", "group": "GROUP BY", "order": "ORDER BY"}


def ambiguous_column(query: Query) -> Iterator[Finding]:
    for column, name in () if query.knowledge.catalog.dialect.takes_ambiguous_names else _bare_columns(query):
        frames = query.names.frames_of(column)
        frame = next((each for each in frames if any(descend(one.shape, [name]) for one in each)), [])
        if sum(name in _fields(each) for each in frame) < 2 or isinstance(column.parent, exp.Star):
            continue
        if not query.names.is_run(column):
            continue
        holders = [each for each in _in_reach(column, name, frame, frames) if name in _fields(each)]
        if len(holders) > 1 and not any(each.join and _merges(each.join, name) for each in frame):
            options = [f"{each.alias}.{column.name}" for each in holders if each.alias]
            remedy = f"Write {listed(options[:5], ' or ')}." if options[1:] else "Put its table before it."
            yield found_at(column, f"Several of the tables read have a column `{column.name}`.", remedy)


def misplaced_alias(query: Query) -> Iterator[Finding]:
    dialect = query.knowledge.catalog.dialect
    for column, name in _bare_columns(query) if dialect.clauses_without_aliases else ():
        holders = [each for each, path in query.names.places_of(column) if descend(each.shape, path)]
        select = holders[0].node if len(holders) == 1 else None
        if not isinstance(select, exp.Select) or name in dialect.implicit_columns:
            continue
        clause = _child_holding(column, select)
        key = clause.arg_key if clause else ""
        is_inside = dialect.aliases_stand_alone and key in ("group", "order") and not _stands_alone(column)
        is_alias = any(item.alias.lower() == name.lower() for item in select.expressions)
        if is_alias and (key in dialect.clauses_without_aliases or is_inside):
            place = f"{'an expression in ' if is_inside else ''}{_CLAUSES[str(key)]}"
            message = f"`{column.name}` is an alias of the select list, which {place} cannot use."
            yield found_at(column, message, "Repeat its expression, or compute it in a subquery.")


def _bare_columns(query: Query) -> Iterator[tuple[exp.Column, str]]:
    for column in query.names.tree.find_all(exp.Column):
        if not column.table and isinstance(column.this, exp.Identifier):
            yield column, query.names.key(column.this)


def _fields(relation: Relation) -> Collection[str]:
    return relation.shape.fields or ()


def _in_reach(column: exp.Column, name: str, frame: Frame, frames: list[Frame]) -> list[Relation]:
    """The items of a FROM clause that every engine looks at for this name."""
    items = [each for each in frame if each.node]
    select = items[0].node.parent_select if items and items[0].node else None
    clause = _child_holding(column, select) if select else None
    if not clause or clause.arg_key == "from_":
        return []
    if isinstance(clause, exp.Join):
        on = clause.args.get("on")
        if not on or _child_holding(column, clause) is not on or len(items) < len(frame):
            return []
        items = items[: next((at + 1 for at, each in enumerate(items) if each.join is clause), 0)]
        commas = [at for at, each in enumerate(items) if each.join and not _has_a_condition(each.join)]
        items = items[max(commas, default=0) :]
    elif clause.arg_key != "where":
        outputs = (each for one in frames for each in one if each.node is select and name in _fields(each))
        is_named = clause.arg_key != "expressions" or any(e.alias.lower() == name for e in _before(clause))
        if is_named and any(outputs):
            return []
    return [e for e in items if not e.join or e.join is clause or e.join.kind not in ("SEMI", "ANTI")]


def _before(item: exp.Expr) -> list[exp.Expr]:
    return item.parent.expressions[: item.index] if item.parent else []


def _has_a_condition(join: exp.Join) -> bool:
    return bool(join.args.get("on") or join.args.get("using") or join.method)


def _merges(join: exp.Join, name: str) -> bool:
    return join.method == "NATURAL" or any(
        e.name.lower() == name.lower() for e in join.args.get("using") or ()
    )


def _child_holding(node: exp.Expr, select: exp.Expr | None) -> exp.Expr | None:
    while node.parent and node.parent is not select:
        node = node.parent
    return node if node.parent else None


def _stands_alone(column: exp.Column) -> bool:
    node = column.parent
    while isinstance(node, exp.Paren | exp.Tuple | exp.Rollup | exp.Cube | exp.GroupingSets | exp.Ordered):
        node = node.parent
    return isinstance(node, exp.Group | exp.Order)

"""What a view inherits from the tables that it reads."""

from collections.abc import Callable
from dataclasses import replace

import sqlglot
from google.cloud import bigquery
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, build_scope

from reference_agent.catalog import Partitioning
from reference_agent.engines.bigquery.dialect import DIALECT
from reference_agent.engines.bigquery.service import TableId, full_id


def inherited_filter(
    view: bigquery.Table, partitioning_of: Callable[[TableId], Partitioning | None]
) -> Partitioning | None:
    """The view's own column that must be filtered because an input demands it."""

    def demanded_by(source: Scope | exp.Expression) -> Partitioning | None:
        if isinstance(source, exp.Table):
            parts = tuple(part.name for part in source.parts)
            found = partitioning_of(full_id(parts, view.project, view.dataset_id)) if source.name else None
            return found if found and found.filter_required else None
        if not isinstance(source, Scope):
            return None
        if source.set_operation_scopes:
            return demanded_by(source.set_operation_scopes[0])  # the first branch names the columns
        if isinstance(source.expression, exp.Select):
            for alias, (_, inner) in source.selected_sources.items():
                found = demanded_by(inner)
                if found and (name := _passed_as(source.expression, alias, found.column)):
                    return replace(found, column=name)
        return None

    try:
        scope = build_scope(sqlglot.parse_one(view.view_query or view.mview_query, dialect=DIALECT.name))
        return demanded_by(scope) if scope else None
    except (SqlglotError, RecursionError):
        return None


def _passed_as(select: exp.Select, alias: str, column: str) -> str | None:
    """The name under which a SELECT returns an input's column, unless it has filtered on it already."""

    def is_it(node: exp.Expr, name: str = column) -> bool:
        if not isinstance(node, exp.Column):
            return False
        return node.name.lower() == name.lower() and node.table.lower() in ("", alias.lower())

    if (where := select.args.get("where")) and any(map(is_it, where.walk())):
        return None
    for selected in select.selects:
        if is_it(selected.unalias()):
            return selected.alias_or_name
        is_star = isinstance(selected, exp.Star) or is_it(selected, "*")
        # A star leaves out pseudo-columns, and those that it names in EXCEPT or REPLACE.
        named = {name.name.lower() for name in selected.find_all(exp.Identifier)}
        if is_star and column != "_PARTITIONTIME" and column.lower() not in named:
            return column
    return None

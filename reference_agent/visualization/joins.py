"""The boxes and edges of the joins view. An end is a table's name, and its concept's id if it has one."""

from typing import Any

from reference_agent.catalog import Catalog, Join
from reference_agent.documents.joins.join_text import warning
from reference_agent.documents.reading.view import BundleView, RecordedJoin
from reference_agent.documents.tables.layers import depth_of
from reference_agent.okf.markup import percent
from reference_agent.sql.joins import aliases, join_clause, on_clause, reach, required_filters


def tables_of(view: BundleView) -> list[dict[str, Any]]:
    names = {found: ref for c in view.catalogs for ref in c.ids if (found := view.live_id(c, ref))}
    return [
        {"id": key, "name": names[key], "depth": depth_of(document)}
        for key, document in view.concepts.items()
        if key in names
    ]


def edge(view: BundleView, recorded: RecordedJoin) -> dict[str, Any]:
    def end(join: Join) -> dict[str, Any]:
        named = {"name": join.table, "id": view.live_id(catalog, join.table), "columns": join.columns}
        return named | _clauses(join, catalog) if join.columns else named

    join, catalog = recorded.join, recorded.catalog
    return {
        "id": recorded.concept_id,
        "from": end(join),
        "to": end(join.mirrored),
        "on": on_clause(join, catalog) if join.columns else None,
        "warning": warning(join).replace("`", "") or None,
        "cardinality": join.cardinality,
        "match": join.match,
        "matchText": None if join.match is None else percent(join.match),
        "basis": join.origin.basis,
    }


def _clauses(join: Join, catalog: Catalog) -> dict[str, str]:
    """The SQL of a step that starts at the join's first table. The page strings such steps together."""
    # Beside all its namesakes, a table has the same alias on every path.
    tables = filter(None, map(catalog.by_ref.get, (join.table, join.to_table)))
    beside = {other.ref for table in tables for other in catalog.namesakes(table)}
    alias, _ = aliases(join, catalog, beside)
    start, _, rest = join_clause(join, catalog, beside).partition("\nJOIN ")
    _, unnests = reach(catalog.by_ref.get(join.table), join.columns, catalog.dialect, alias)
    required = required_filters({alias: join.table}, catalog).removeprefix("\nWHERE ")
    return {"from": start, "unnests": unnests, "join": f"JOIN {rest}", "filter": required}

"""The boxes and edges of the joins view. An end is a table's name, and its concept's id if it has one."""

from typing import Any

from reference_agent.catalog import TableRef
from reference_agent.documents.join_text import warning
from reference_agent.documents.view import BundleView, RecordedJoin
from reference_agent.okf.markup import percent
from reference_agent.sql.joins import on_clause


def tables_of(view: BundleView) -> list[dict[str, str]]:
    names = {found: ref for c in view.catalogs for ref in c.ids if (found := view.live_id(c, ref))}
    return [{"id": key, "name": names[key]} for key in view.concepts if key in names]


def edge(view: BundleView, recorded: RecordedJoin) -> dict[str, Any]:
    def end(ref: TableRef, columns: tuple[str, ...]) -> dict[str, Any]:
        return {"name": ref, "id": view.live_id(recorded.catalog, ref), "columns": columns}

    join = recorded.join
    return {
        "id": recorded.concept_id,
        "from": end(join.table, join.columns),
        "to": end(join.to_table, join.to_columns),
        "on": on_clause(join, recorded.catalog) if join.columns else None,
        "warning": warning(join).replace("`", "") or None,
        "cardinality": join.cardinality,
        "match": join.match,
        "matchText": None if join.match is None else percent(join.match),
        "basis": join.basis,
    }

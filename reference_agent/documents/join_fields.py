"""Joins as a join document's frontmatter holds them for programs."""

from typing import Any, get_args

from reference_agent.catalog import Basis, Cardinality, Join, TableRef
from reference_agent.okf.document import Document, as_text
from reference_agent.okf.frontmatter import as_list

JOINS_KEY = "x-reference-agent-joins"


def as_field(join: Join) -> dict[str, Any]:
    entry = {
        "from": join.table,
        "columns": list(join.columns),
        "to": join.to_table,
        "to_columns": list(join.to_columns),
        "cardinality": join.cardinality,
        "match": None if join.match is None else _rounded(join.match),
        "basis": join.basis,
        "scope": join.scope,
        "unmeasured": join.unmeasured,
    }
    return {key: value for key, value in entry.items() if value not in (None, "")}


def joins_in(document: Document) -> list[Join]:
    """The well-formed entries."""
    joins = []
    for entry in (entry for entry in document.items(JOINS_KEY) if isinstance(entry, dict)):
        columns, to_columns = (tuple(map(str, as_list(entry.get(key)))) for key in ("columns", "to_columns"))
        cardinality, match, basis = entry.get("cardinality"), entry.get("match"), entry.get("basis")
        if entry.get("from") and entry.get("to") and columns and len(columns) == len(to_columns):
            join = Join(
                table=TableRef(str(entry["from"])),
                columns=columns,
                to_table=TableRef(str(entry["to"])),
                to_columns=to_columns,
                basis=basis if basis in get_args(Basis) else "documented",  # type: ignore[arg-type]
                cardinality=cardinality if cardinality in get_args(Cardinality) else None,
                match=float(match) if isinstance(match, int | float) else None,
                scope=as_text(entry.get("scope")),
                unmeasured=as_text(entry.get("unmeasured")),
            )
            joins.append(join)
    return joins


def _rounded(share: float) -> float:
    """Never all or none unless it is so."""
    return share if share in (0, 1) else min(max(round(share, 4), 0.0001), 0.9999)

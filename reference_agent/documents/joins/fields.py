"""Joins as a join document's frontmatter holds them for programs."""

from typing import Any, get_args

from reference_agent.catalog import Cardinality, Join, Origin, TableRef
from reference_agent.okf.document import Document, as_text
from reference_agent.okf.frontmatter import as_list

JOINS_KEY = "x-reference-agent-joins"


def as_field(join: Join, earlier: dict[str, Any]) -> dict[str, Any]:
    """`earlier` is the entry as it stood, whose unknown keys are a person's."""
    entry = {
        "from": join.table,
        "columns": list(join.columns),
        "to": join.to_table,
        "to_columns": list(join.to_columns),
        "on": join.on,
        "cardinality": join.cardinality,
        "match": _rounded(join.match, 4),
        "basis": join.origin.basis,
        "scope": join.scope,
        "unmeasured": join.unmeasured,
        "parent_share": _rounded(join.parent_share, 2),
        "usual_children": join.usual_children,
        "most_children": join.most_children,
        "orphans": list(join.orphans),
        "earlier_match": _rounded(join.best_match, 4) if join.match_has_fallen else None,
        "had_unique_parent": join.had_unique_parent or None,
    }
    known = {key: value for key, value in entry.items() if value not in (None, "", [])}
    return known | {key: value for key, value in earlier.items() if key not in entry}


def added_keys(join: Join, entry: dict[str, Any]) -> dict[str, Any]:
    """What a person has added to a join's entry."""
    ours = as_field(join, {})
    return {key: value for key, value in as_field(join, entry).items() if key not in ours}


def entries_in(document: Document) -> list[tuple[Join, dict[str, Any]]]:
    """The well-formed entries, each after the join that it states."""
    return [(join, entry) for entry in document.items(JOINS_KEY) if (join := _join_from(entry))]


def joins_in(document: Document) -> list[Join]:
    return [join for join, _ in entries_in(document)]


def _join_from(entry: Any) -> Join | None:
    if not isinstance(entry, dict):
        return None
    columns, to_columns, orphans = (
        tuple(map(str, as_list(entry.get(key)))) for key in ("columns", "to_columns", "orphans")
    )
    if not (entry.get("from") and entry.get("to") and columns and len(columns) == len(to_columns)):
        return None
    cardinality, basis = entry.get("cardinality"), entry.get("basis")
    usual, most = (
        n if isinstance(n := entry.get(key), int) else None for key in ("usual_children", "most_children")
    )
    return Join(
        table=TableRef(str(entry["from"])),
        columns=columns,
        to_table=TableRef(str(entry["to"])),
        to_columns=to_columns,
        origin=next((origin for origin in Origin if origin.basis == basis), Origin.PAGE),
        cardinality=cardinality if cardinality in get_args(Cardinality) else None,
        match=_share(entry.get("match")),
        scope=as_text(entry.get("scope")),
        unmeasured=as_text(entry.get("unmeasured")),
        on=as_text(entry.get("on", entry.get(True))).strip(),  # YAML 1.1 tools turn the key `on` into `true`
        parent_share=_share(entry.get("parent_share")),
        usual_children=usual,
        most_children=most,
        orphans=orphans,
        best_match=_share(entry.get("earlier_match")),
        had_unique_parent=entry.get("had_unique_parent") is True,
    )


def _share(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) else None


def _rounded(share: float | None, digits: int) -> float | None:
    """Never all or none unless it is so."""
    if share is None or share in (0, 1):
        return share
    least: float = 10**-digits
    return round(min(max(share, least), 1 - least), digits)

"""The edges of the joins view. An end is a table's name, and its concept's id if the bundle has one."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from reference_agent.okf.document import Document, as_text
from reference_agent.okf.frontmatter import as_list

JOINS_KEY = "x-reference-agent-joins"
TABLE_KEY = "x-reference-agent-table"

_TABLE_TYPE = re.compile(r"\b(table|view)$", re.IGNORECASE)
_EQUALITY = re.compile(r"\b(\w+)\.(\w+) *= *(\w+)\.(\w+)")

Join = dict[str, Any]


def table_names(documents: Mapping[str, Document]) -> dict[str, str]:
    """Each table's name in its source, by id."""
    return {
        key: document.text(TABLE_KEY) or posixpath.basename(key)
        for key, document in documents.items()
        if TABLE_KEY in document.fields or _TABLE_TYPE.search(document.text("type"))
    }


def joins_of(documents: Mapping[str, Document], edges: Mapping[str, list[str]]) -> list[Join]:
    names = table_names(documents)
    # A table in use wins over a retired one of the same name.
    ids = {names[key]: key for key in sorted(names, key=lambda key: not documents[key].deprecated)}
    citing = defaultdict(list)
    for table in names:
        for target in edges[table]:
            citing[target].append(table)

    joins: list[Join] = []
    for key, document in documents.items():
        if document.deprecated:
            continue
        if JOINS_KEY in document.fields:
            joins += ({"id": key, **join} for join in _stated(document, ids))
        elif key not in names and ("joins" in key.split("/") or "join" in map(str.casefold, document.tags)):
            linked = [target for target in edges[key] if target in names]
            named = [ids[name] for name in posixpath.basename(key).split("__") if name in ids]
            for tables in (linked, named, list(dict.fromkeys(linked + named + citing[key]))):
                if len(tables) == 2:
                    joins.append({"id": key, **_implied(document, [(names[t], t) for t in tables])})
                    break
    return joins


def _stated(document: Document, ids: Mapping[str, str]) -> Iterator[Join]:
    for entry in document.items(JOINS_KEY):
        if not isinstance(entry, dict):
            continue
        child, parent, match = as_text(entry.get("from")), as_text(entry.get("to")), entry.get("match")
        if child and parent:
            yield {
                "from": _end(child, ids.get(child), entry.get("columns")),
                "to": _end(parent, ids.get(parent), entry.get("to_columns")),
                "cardinality": as_text(entry.get("cardinality")),
                "match": match if type(match) in (int, float) else None,
                "basis": as_text(entry.get("basis")),
            }


def _implied(document: Document, tables: list[tuple[str, str]]) -> Join:
    """Another tool's join. Its columns are those of the first `a.x = b.y` that names one of the tables."""
    for left, column, right, to_column in _EQUALITY.findall(document.body):
        for child, parent in (tables, tables[::-1]):
            if left == child[0] or right == parent[0]:
                return {"from": _end(*child, column), "to": _end(*parent, to_column)}
    return {"from": _end(*tables[0], None), "to": _end(*tables[1], None)}


def _end(name: str, concept_id: str | None, columns: Any) -> dict[str, Any]:
    return {"name": name, "id": concept_id, "columns": [as_text(column) for column in as_list(columns)]}

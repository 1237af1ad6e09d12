"""The edges of the joins view. An end is a table's name, and its concept's id if the bundle has one."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from reference_agent.catalog import Join
from reference_agent.documents.join_fields import JOINS_KEY, joins_in
from reference_agent.documents.schemas import is_table, table_name
from reference_agent.okf.document import Document

_EQUALITY = re.compile(r"\b(\w+)\.(\w+) *= *(\w+)\.(\w+)")


def tables_of(documents: Mapping[str, Document]) -> dict[str, str]:
    """The name of each table that is not retired, by id."""
    in_use = ((key, document) for key, document in documents.items() if not document.deprecated)
    return {key: table_name(key, document) for key, document in in_use if is_table(document)}


def joins_of(
    documents: Mapping[str, Document], tables: Mapping[str, str], edges: Mapping[str, list[str]]
) -> list[dict[str, Any]]:
    ids = {name: key for key, name in tables.items()}
    citing = defaultdict(list)
    for table in tables:
        for target in edges[table]:
            citing[target].append(table)

    found = []
    for key, document in documents.items():
        if document.deprecated:
            continue
        if JOINS_KEY in document.fields:
            found += [_edge(key, join, ids) for join in joins_in(document)]
        elif key not in tables and ("joins" in key.split("/") or "join" in map(str.casefold, document.tags)):
            # Another tool's join: the first of these clues that points at exactly two tables.
            linked = [target for target in edges[key] if target in tables]
            named = [ids[name] for name in posixpath.basename(key).split("__") if name in ids]
            clues = (linked, named, list(dict.fromkeys(linked + named + citing[key])))
            if pair := next((clue for clue in clues if len(clue) == 2), None):
                found.append(_edge(key, _implied(document, tables[pair[0]], tables[pair[1]]), ids))
    return found


def _implied(document: Document, first: str, second: str) -> Join:
    """The columns are those of the first `a.x = b.y` that names one of the tables."""
    for left, column, right, to_column in _EQUALITY.findall(document.body):
        for table, to_table in ((first, second), (second, first)):
            if left == table or right == to_table:
                return Join(table, (column,), to_table, (to_column,), basis="documented")
    return Join(first, (), second, (), basis="documented")


def _edge(concept_id: str, join: Join, ids: Mapping[str, str]) -> dict[str, Any]:
    return {
        "id": concept_id,
        "from": {"name": join.table, "id": ids.get(join.table), "columns": join.columns},
        "to": {"name": join.to_table, "id": ids.get(join.to_table), "columns": join.to_columns},
        "cardinality": join.cardinality,
        "match": join.match,
        "basis": join.basis,
    }

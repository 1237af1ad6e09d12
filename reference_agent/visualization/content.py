"""What the page knows of a bundle: the data that `viewer/js/bundle.js` reads. No clock, no machine path."""

import posixpath
from typing import Any, TypedDict

from reference_agent.documents.reading.orphans import orphans
from reference_agent.documents.reading.schemas import is_table
from reference_agent.documents.reading.view import BundleView
from reference_agent.okf import links, trust
from reference_agent.okf.bundle import RESERVED, Bundle, read_file
from reference_agent.okf.document import Document, as_text
from reference_agent.okf.errors import DocumentError
from reference_agent.store.migrations import open_state
from reference_agent.visualization.columns import ColumnFacts
from reference_agent.visualization.joins import edge, tables_of

_SHOWN_APART = ("type", "title", "description", "tags")


class Content(TypedDict):
    version: str | None
    concepts: list[dict[str, Any]]
    orphans: list[str]
    pages: list[dict[str, str]]  # the indexes and logs
    tables: list[dict[str, str]]
    joins: list[dict[str, Any]]
    unreadable: list[dict[str, Any]]


def content_of(bundle: Bundle) -> Content:
    contents, version = bundle.scan(), bundle.declared_version()
    documents, unreadable = contents.concepts, contents.unreadable
    pages = []
    for path, entry in bundle.entries():
        if entry.name in RESERVED:
            try:
                page = Document.parse(read_file(entry.path))
                pages.append({"id": path[:-3], "description": page.text("description"), "body": page.body})
            except DocumentError as error:
                unreadable[path] = error
    edges = {key: links.edges(key, document, documents, version) for key, document in documents.items()}
    state = open_state(bundle, documents)
    view, columns = BundleView(documents, state), ColumnFacts(state)
    position = {key: at for at, key in enumerate(documents)}
    return {
        "version": version,
        "concepts": [
            concept_of(key, document, columns) | {"links": [position[target] for target in edges[key]]}
            for key, document in documents.items()
        ],
        "orphans": orphans(documents, edges),
        "pages": pages,
        "tables": tables_of(view),
        "joins": [edge(view, recorded) for recorded in view.joins],
        "unreadable": [
            {"path": path, "line": error.line, "cause": str(error)}
            for path, error in sorted(unreadable.items())
        ],
    }


def concept_of(concept_id: str, document: Document, columns: ColumnFacts) -> dict[str, Any]:
    concept = {
        "id": concept_id,
        "type": document.text("type"),
        "title": document.text("title") or posixpath.basename(concept_id),
        "description": document.text("description"),
        "tags": list(dict.fromkeys(document.tags)),
        "trust": trust.trust_of(document),
        "fields": _as_texts({k: v for k, v in document.fields.items() if k not in _SHOWN_APART}),
        "body": document.body,
    }
    if is_table(document) and not document.deprecated:
        concept |= columns.of(concept_id, document)
    if document.items("stale_after"):
        # The browser compares this with its clock. A time that cannot be read is never fresh.
        moment = trust.parse_time(document.fields["stale_after"])
        concept["staleAt"] = int(moment.timestamp() * 1000) if moment else 0
    return concept


def _as_texts(value: Any) -> Any:
    """Scalars as text, since JavaScript would round a long number. Empty values equal absent keys."""
    if isinstance(value, dict):
        return {as_text(key): shown for key, item in value.items() if (shown := _as_texts(item))}
    if isinstance(value, list):
        return [shown for item in value if (shown := _as_texts(item))]
    return as_text(value)

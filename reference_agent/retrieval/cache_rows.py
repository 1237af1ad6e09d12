"""What the search cache keeps of one file. A change here needs a new `_FORMAT` in `cache.py`."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from reference_agent.catalog.traps import TrapKind
from reference_agent.documents.definitions.fields import DEFINITION_KEY, definition_in
from reference_agent.documents.joins.fields import JOINS_KEY, joins_in
from reference_agent.documents.reading.foreign_joins import is_about_a_join, may_record_joins
from reference_agent.documents.reading.schemas import is_table, table_ref
from reference_agent.documents.tables.layers import layer_of
from reference_agent.documents.traps.fields import traps_in
from reference_agent.errors import DocumentError
from reference_agent.okf import links, markdown, markup
from reference_agent.okf.bundle import Bundle, read_file
from reference_agent.okf.document import Document
from reference_agent.okf.index import Listing
from reference_agent.okf.schema import SchemaEntry, schema_entries
from reference_agent.retrieval import words
from reference_agent.store.lookups import LOOKUPS, LookupLabels
from reference_agent.store.state import FOLDER

Rows = dict[str, list[tuple[Any, ...]]]  # by table of the cache, without the column for the file's number

LABELS_FOLDER = f"{FOLDER}/{LOOKUPS}/"

_INPUTS = re.compile(r"^[-*] +\*\*(?:Built from|Inputs):\*\*.*", re.MULTILINE)
_PREFIX = re.compile(
    r"^(.*__|(stg|int|dim|fct|fact)_)(?=[^\W_])", re.IGNORECASE
)  # of a model: its layer or source
_ROWS = re.compile(r"\*\*Rows:\*\* ([1-9][\d,]+)")
_LISTED_VALUE = re.compile(r"(?:^|, |commonest: )`([^`]*[^\W\d_][^`]*)`(?! to )")


def label(kind: str, value: str) -> str:
    """A type or tag as filters compare it."""
    return f"{kind}:{words.fold(markup.one_line(value))}"


def rows_of(root: str, concept_id: str) -> Rows:
    if concept_id.startswith(LABELS_FOLDER):
        return {"listed_values": list(_stored_labels(root, concept_id))}
    path = f"{concept_id}.md"
    try:
        document = Document.parse(read_file(f"{root}/{path}"))
    except DocumentError as error:
        return {"problems": [(str(error),)]}
    if not document.text("type"):
        if DEFINITION_KEY in document.fields:
            return {"problems": [("it has a definition but no `type`, such as `type: Reference`",)]}
        return {}
    listing = Listing.of(concept_id, document)
    table = table_ref(concept_id, document) if is_table(document) else None
    labels = {label("type", listing.type), *(label("tag", tag) for tag in document.tags)}
    # Whether a path field counts from the root depends on other files, so both readings are kept.
    fields = list(links.path_fields(document))
    text, linked = markdown.words_and_links(document.body)
    targets = {links.resolve(path, target) for target in {*linked, *fields}}
    targets |= {links.resolve("", target) for target in fields}
    name = table or concept_id.rpartition("/")[2]
    entries = schema_entries(document.body)
    texts = (
        " ".join(entry.name for entry in entries),
        " ".join([listing.description, *document.tags]),
        text,
    )
    is_stub = not table and (JOINS_KEY in document.fields or is_about_a_join(concept_id, document))
    defined = definition_in(concept_id, document)
    is_subject = not (is_stub or document.deprecated or document.is_dataset)
    return {
        "concepts": [(concept_id, *vars(listing).values(), is_subject)],
        **(_table_rows(concept_id, table, document, entries) if table else {}),
        "join_ends": [(concept_id, *ends) for ends in _join_ends(concept_id, document)],
        "join_stubs": [()] if is_stub else [],
        "definitions": [(concept_id, defined.name)] if defined else [],
        "labels": [(label,) for label in labels],
        "links": [
            (target,)
            for named in set(map(links.id_of, targets))
            if named
            for target in links.spellings(named)
        ],
        "texts": [(words.indexed_names(listing.title, name), *map(words.indexed, texts))],
    }


def _table_rows(concept_id: str, ref: str, document: Document, entries: list[SchemaEntry]) -> Rows:
    targets = markdown.link_targets("\n".join(_INPUTS.findall(document.body)))
    inputs = (links.id_of(links.resolve(f"{concept_id}.md", target)) for target in targets)
    columns = "\n".join(words.phrase(entry.name) for entry in entries)
    name = ref.rpartition(".")[2]
    name = _PREFIX.sub("", name) if layer_of(document) else name
    size = "".join(_ROWS.findall(document.body)[:1])
    return {
        "tables": [(concept_id, ref, document.deprecated, *_telling_traps(document), layer_of(document))],
        "layouts": [(words.phrase(name), columns, "\n".join(filter(None, inputs)), size)],
        "listed_values": [
            (ref, entry.name, value, words.indexed(value))
            for entry in entries
            for value in _LISTED_VALUE.findall(entry.values)
        ],
    }


def _stored_labels(root: str, path: str) -> Iterator[tuple[str, str, str, str]]:
    """None from a damaged file, which the next run replaces."""
    try:
        labels = msgspec.json.decode(Bundle(root).read_bytes(path) or b"", type=LookupLabels)
    except (DocumentError, ValueError):
        return
    for name, values in labels.columns.items():
        yield from ((labels.table, name, value, words.indexed(value)) for value in values)


def _telling_traps(document: Document) -> tuple[bool, str]:
    """Those that decide which tables a question needs: whether it has a usual filter, and what it copies."""
    traps = {trap.kind: trap for trap in traps_in(document) if not trap.suspected}
    return TrapKind.USUAL_FILTER in traps, traps[TrapKind.COPY].of if TrapKind.COPY in traps else ""


def _join_ends(concept_id: str, document: Document) -> set[tuple[str, str, bool]]:
    """The refs of child and parent, and whether they are one-to-one.

    The refs are empty where another tool's document may record a join.
    """
    if document.deprecated or not may_record_joins(concept_id, document):
        return set()
    ends: set[tuple[str, str, bool]] = {
        (join.table, join.to_table, join.cardinality == "one-to-one") for join in joins_in(document)
    }
    return ends or {("", "", False)}

"""What the search cache keeps of one file. A change here needs a new `_FORMAT` in `cache.py`."""

from typing import Any

from reference_agent.catalog.traps import TrapKind
from reference_agent.documents.joins.fields import JOINS_KEY, joins_in
from reference_agent.documents.reading.foreign_joins import is_about_a_join, may_record_joins
from reference_agent.documents.reading.schemas import is_table, table_ref
from reference_agent.documents.traps.fields import traps_in
from reference_agent.errors import DocumentError
from reference_agent.okf import links, markdown, markup
from reference_agent.okf.bundle import read_file
from reference_agent.okf.document import Document
from reference_agent.okf.index import Listing
from reference_agent.okf.schema import schema_entries
from reference_agent.retrieval import words

Rows = dict[str, list[tuple[Any, ...]]]  # by table of the cache, without the column for the file's number


def label(kind: str, value: str) -> str:
    """A type or tag as filters compare it."""
    return f"{kind}:{words.fold(markup.one_line(value))}"


def rows_of(root: str, concept_id: str) -> Rows:
    path = f"{concept_id}.md"
    try:
        document = Document.parse(read_file(f"{root}/{path}"))
    except DocumentError as error:
        return {"problems": [(str(error),)]}
    if not document.text("type"):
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
    texts = (
        " ".join(entry.name for entry in schema_entries(document.body)),
        " ".join([listing.description, *document.tags]),
        text,
    )
    is_stub = not table and (JOINS_KEY in document.fields or is_about_a_join(concept_id, document))
    is_subject = not (is_stub or document.deprecated or listing.type.endswith("Dataset"))
    return {
        "concepts": [(concept_id, *vars(listing).values(), is_subject)],
        "tables": [(concept_id, table, document.deprecated, *_telling_traps(document))] if table else [],
        "join_ends": [(concept_id, *ends) for ends in _join_ends(concept_id, document)],
        "join_stubs": [()] if is_stub else [],
        "labels": [(label,) for label in labels],
        "links": [
            (target,)
            for named in set(map(links.id_of, targets))
            if named
            for target in links.spellings(named)
        ],
        "texts": [(words.indexed_names(listing.title, name), *map(words.indexed, texts))],
    }


def _telling_traps(document: Document) -> tuple[bool, str]:
    """Those that decide which tables a question needs: whether it has a usual filter, and what it copies."""
    traps = {trap.kind: trap for trap in traps_in(document) if not trap.suspected}
    return TrapKind.USUAL_FILTER in traps, traps[TrapKind.COPY].of if TrapKind.COPY in traps else ""


def _join_ends(concept_id: str, document: Document) -> set[tuple[str, str]]:
    """The refs of child and parent. They are empty where another tool's document may record a join."""
    if document.deprecated or not may_record_joins(concept_id, document):
        return set()
    return {(join.table, join.to_table) for join in joins_in(document)} or {("", "")}

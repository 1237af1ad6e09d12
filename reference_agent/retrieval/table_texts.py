"""The texts of a table's document, ready for any question."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from reference_agent.catalog.quirks import Quirk, QuirkKind
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.errors import DocumentError
from reference_agent.evidence.claims.wording import DISAGREES
from reference_agent.okf import markup
from reference_agent.okf.document import Document
from reference_agent.okf.markup import shortened
from reference_agent.okf.schema import schema_entries
from reference_agent.retrieval.table_graph import TableGraph
from reference_agent.store.body import FOOTNOTE, QUERIES, blocks_of
from reference_agent.store.draft import Draft, load_draft
from reference_agent.store.measured import by_code
from reference_agent.store.ownership import digest

LONGEST_PASSAGE = 1_500

_NOISE = re.compile(r"(?<=\])\([^()\s]*\)|\[\^[^\]]*\](:.*)?|<!--.*?-->", re.DOTALL)
# The sections and facts that the digest says in its own way, or that help no query.
_LINK_SECTIONS = ("Joins", "Metrics", "References", "Lineage", "Applies to", "Used by", "Citations")
_LESSER_SECTIONS = ("Facts", "Schema", "Removed columns", QUERIES, "Queries in use", *_LINK_SECTIONS)
_LESSER_LABELS = "SQL name,Dataset,Rows,Key,Size,Labels,Clustering,Definition,Measured,Owner,Use,Layer,Inputs"
_LESSER_FACTS = (
    *(f"- **{label}:**" for label in _LESSER_LABELS.split(",")),
    "- **Kind:** view",
    f"- **Beware:** {Quirk(QuirkKind.NO_ROWS)}",  # the heading has its rows
)
_ONLY_A_COUNT = re.compile(r"[\w ]+ of [\d,]+ columns?(, with one row for each .*)?\.")


class TableTexts:
    def __init__(self, document: Document) -> None:
        summary = shortened(document.text("description"), 300)
        self.summary = "" if _ONLY_A_COUNT.fullmatch(summary) else summary
        entries = schema_entries(document.body)
        self.descriptions = {each.name: plain(each.description, 300) for each in entries}
        self.values = {each.name: each.values for each in entries}  # with the labels that a profile lacks
        self.facts: list[str] = []
        self.time_range = ""
        notes: list[str] = []
        overview: list[str] = []
        refuted: list[str] = []
        title = ""
        for block in blocks_of(document.body):
            if block.kind == "H1":
                title = block.text.strip("#= \n")
            elif title == "Facts" and block.text.startswith("- **Description in the source:**"):
                overview.append(plain(block.text, LONGEST_PASSAGE))
            elif title == "Facts" and block.text.startswith("- **Time range:**"):
                self.time_range = plain(block.text, 300)
            elif title == "Facts" and not block.text.startswith(_LESSER_FACTS):
                self.facts.append(plain(block.text, 300))
            elif title not in _LESSER_SECTIONS and block.kind != FOOTNOTE:
                claimed, disagrees, _ = block.text.partition(f": dbt {DISAGREES}")
                if disagrees:  # the figures beside its columns say what is true
                    refuted.append(claimed[2:])
                else:
                    texts = overview if title in ("", "Rules") else notes
                    texts.append(plain(block.text, LONGEST_PASSAGE))
        if refuted:
            notes.append(f"- The data fails dbt's tests on {markup.some(list(dict.fromkeys(refuted)), 5)}.")
        # The overview and the tested rules come last, since they mostly repeat what the columns say.
        self.prose = [*notes, *overview]


@dataclass(frozen=True)
class ByPeople:
    """What people have written into a document of the tool's."""

    passages: tuple[str, ...] = ()
    columns: frozenset[str] = frozenset()  # whose descriptions are theirs


def texts_of(graph: TableGraph, concept_id: str) -> TableTexts:
    return TableTexts(graph.document(concept_id))


def by_people(graph: TableGraph, concept_id: str) -> ByPeople:
    """Without a record, nothing tells their text from a tool's."""
    with suppress(DocumentError):
        draft = load_draft(graph.state, concept_id, graph.cache.bundle.read_bytes(f"{concept_id}.md"), "")
        if draft.record.parts:
            schema = SchemaTable(draft)
            columns = (name for name in schema.types if schema.cell(name) and not schema.owns(name))
            return ByPeople(tuple(_unrecorded(draft)), frozenset(columns))
    return ByPeople()


def _unrecorded(draft: Draft) -> Iterator[str]:
    recorded, measured = set(draft.record.parts.values()), by_code(draft)
    for section in draft.body.sections:
        blocks = [block for block in section.content if block not in measured]
        if blocks and section.title not in ("Facts", "Schema") and digest(section.text) not in recorded:
            theirs = (block for block in blocks if digest(block.text) not in recorded)
            yield from (b.text if b.kind == "CodeBlock" else plain(b.text, LONGEST_PASSAGE) for b in theirs)


def plain(text: str, limit: int) -> str:
    """One line, without link targets or footnote marks."""
    return shortened(_NOISE.sub("", text[: 4 * limit]), limit)

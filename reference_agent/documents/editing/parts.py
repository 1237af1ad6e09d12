"""Who owns each description of a document, and writing on a person's behalf."""

from dataclasses import dataclass

from reference_agent.catalog import Origin
from reference_agent.documents.pages.notes import NOTES
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.okf import markup
from reference_agent.okf.document import Document
from reference_agent.okf.schema import SchemaEntry, schema_entries
from reference_agent.store.body import Block
from reference_agent.store.draft import Draft
from reference_agent.store.drafting import record_key
from reference_agent.store.ownership import Record
from reference_agent.store.state import State


@dataclass(frozen=True)
class Part:
    column: str  # as its row shows it
    text: str  # markdown; empty if there is no description
    owner: Origin | None  # None if there is none, or no record tells


def parts_of(state: State, concept_id: str, document: Document) -> list[Part]:
    """Each column's description, with its owner."""
    entries = schema_entries(document.body)
    record = (
        state.load(record_key(concept_id), Record) if any(entry.description for entry in entries) else None
    )

    def owner(entry: SchemaEntry) -> Origin | None:
        # A record from before measured lines were recorded cannot tell the source's text from the model's.
        if entry.description and record and record.measured:
            return record.owner_of_column(entry.name, markup.cell(entry.description))
        return None

    return [Part(entry.name, entry.description, owner(entry)) for entry in entries]


def describe_as_person(draft: Draft, column: str, text: str) -> None:
    """Replace the description of a column, or of the concept, with plain text. Cited notes stay behind it."""
    if column:
        schema = SchemaTable(draft)
        notes = schema.segments(column)[1:] if schema.owns(column) else []
        schema.overwrite(column, " ".join([markup.literal(text), *notes]))
        schema.save()
    else:
        draft.document.set("description", markup.one_line(text))
    draft.meaning_changed = True


def add_note(draft: Draft, text: str) -> None:
    """Add a person's line of markdown under `# Notes`."""
    draft.body.ensure(NOTES).append(Block("Item", f"- {text}"))
    draft.meaning_changed = True

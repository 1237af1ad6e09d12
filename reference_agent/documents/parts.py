"""Each part of a document that a person can take over, with its owner; and writing as a person."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from reference_agent.documents.notes import NOTES
from reference_agent.documents.schema_table import SchemaTable
from reference_agent.okf import markup
from reference_agent.store.body import QUERIES, Block
from reference_agent.store.draft import OVERVIEW, Draft, Owner


@dataclass(frozen=True)
class Part:
    kind: Literal["field", "section", "column"]
    name: str  # the key, the section's title (empty for the overview), or the column as its row shows it
    text: str  # empty if it was never written, or a person deleted it
    owner: Owner


def parts_of(draft: Draft) -> Iterator[Part]:
    for key in ("title", "description"):
        yield Part("field", key, draft.document.text(key), draft.field_owner(key))
    for title in (OVERVIEW, QUERIES):
        text = draft.section_text(title)
        yield Part("section", title, text, draft.owner(f"section:{title}", text))
    schema = SchemaTable(draft)
    for column in schema.types:
        yield Part("column", column, schema.cell(column), schema.owner(column))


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

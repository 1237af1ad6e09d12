"""Each part of a document that a person can take over, with its owner."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from reference_agent.documents.schema_table import SchemaTable
from reference_agent.store.body import QUERIES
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

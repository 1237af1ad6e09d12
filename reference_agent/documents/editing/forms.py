"""The parts of a document that a person edits in the web app: what each reads now, and changing it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from reference_agent.catalog import Catalog, Origin, Table
from reference_agent.catalog.traps import Trap
from reference_agent.documents.editing.parts import add_note
from reference_agent.documents.editing.typed_text import for_typing, typed_blocks, typed_line
from reference_agent.documents.pages.notes import NOTES
from reference_agent.documents.reading.schemas import TABLE_KEY
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.documents.traps import beware
from reference_agent.documents.traps.fields import TRAPS_KEY, as_field, read_entry, traps_in
from reference_agent.errors import UsageError
from reference_agent.okf import markup
from reference_agent.store.body import Block, blocks_of
from reference_agent.store.draft import OVERVIEW, Draft

PartKind = Literal["description", "overview", "column", "note"]


@dataclass(frozen=True)
class Editable:
    kind: PartKind
    text: str  # as a form shows it. A note is known by this alone, and a new one has none.
    name: str = ""  # of a column


class EditConflict(Exception):
    """The part no longer reads as the person saw it."""

    def __init__(self, present: str) -> None:
        self.present = present


def editables(draft: Draft) -> Iterator[Editable]:
    yield Editable("description", markup.one_line(draft.document.text("description")))
    yield Editable("overview", for_typing(draft.section_text(OVERVIEW)))
    if TABLE_KEY in draft.document.fields:  # another tool's schema may be laid out in any way
        schema = SchemaTable(draft)
        for name in schema.types:
            yield Editable("column", for_typing(_cell(schema, name)), name)
    yield from (Editable("note", for_typing(_item(block))) for block in _notes(draft))


def change_part(draft: Draft, seen: Editable, typed: str, name: str) -> None:
    """Replace a part with what the person of this name typed. Raises `EditConflict`."""
    if seen.kind == "note":
        return _change_note(draft, seen.text, typed, name)
    part = next((each for each in editables(draft) if replace(each, text=seen.text) == seen), None)
    if part is None:
        raise UsageError(f"{draft.id} no longer has the column {markup.shortened(seen.name, 100)}.")
    if part.text.strip() == typed.strip():
        return None
    if part.text != seen.text:
        raise EditConflict(part.text)
    if seen.kind == "description":
        draft.document.set("description", markup.one_line(typed) or None)
    elif seen.kind == "overview":
        section = draft.body.ensure(OVERVIEW)
        section.replace(section.content, blocks_of(typed_blocks(typed, section.text)))
    else:
        schema = SchemaTable(draft)
        schema.overwrite(seen.name, typed_line(typed, _cell(schema, seen.name)))
        schema.save()
    draft.meaning_changed = True
    return None


def add_trap(draft: Draft, trap: Trap, table: Table, catalog: Catalog) -> None:
    if unknown := [name for name in trap.columns if name not in table.by_name]:
        raise UsageError(f"{table.ref} has no column {markup.shortened(unknown[0], 100)}.")
    if any(each.identity == trap.identity for each in traps_in(draft.document)):
        raise UsageError("The table has that trap already. To state it differently, reject it first.")
    if trap.evidence and not all(name in trap.evidence for name in trap.columns):
        trap = replace(trap, evidence=f"{', '.join(map(markup.code, trap.columns))}: {trap.evidence}")
    found = _found(draft)
    draft.document.append(TRAPS_KEY, as_field(replace(trap, origin=Origin.PERSON)))
    beware.put_traps(draft, found, catalog)
    draft.meaning_changed = True


def reject_trap(draft: Draft, identity: str, catalog: Catalog) -> None:
    """As if its entry were deleted by hand, so that it stays away."""
    found, entries = _found(draft), draft.document.items(TRAPS_KEY)
    others = [entry for entry in entries if not ((trap := read_entry(entry)) and trap.identity == identity)]
    if others != entries:
        draft.document.set(TRAPS_KEY, others or None)
        beware.put_traps(draft, [trap for trap in found if trap.identity != identity], catalog)
        draft.meaning_changed = True


def _found(draft: Draft) -> list[Trap]:
    return [trap for trap in traps_in(draft.document) if trap.origin is not Origin.PERSON]


def _change_note(draft: Draft, seen: str, typed: str, name: str) -> None:
    if not seen:
        if not typed.strip():
            raise UsageError("Write the note first.")
        return add_note(draft, f"{typed_line(typed)} ({markup.literal(name)})")
    notes = {for_typing(_item(block)): block for block in _notes(draft)}
    if seen not in notes:
        raise EditConflict("")
    section = draft.body.ensure(NOTES)
    if typed.strip():
        notes[seen].text = f"- {typed_line(typed, _item(notes[seen]))}"
    else:
        section.remove(notes[seen])
        draft.body.drop_if_empty(section)
    draft.meaning_changed = True
    return None


def _notes(draft: Draft) -> list[Block]:
    """The notes of one line. A longer one has a layout that a form would lose."""
    items = (block for block in draft.body.content(NOTES) if block.kind == "Item")
    return [block for block in items if "\n" not in block.text and block.text.startswith(("- ", "* "))]


def _item(block: Block) -> str:
    return block.text[2:].strip()


def _cell(schema: SchemaTable, column: str) -> str:
    return schema.cell(column).replace(r"\|", "|")

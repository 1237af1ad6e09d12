"""The parts of a document that a person edits in the web app: what each reads now, and changing it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from reference_agent.catalog import Origin, Table
from reference_agent.catalog.claims import Edit, HasTrap
from reference_agent.catalog.traps import Trap
from reference_agent.documents.editing.parts import EditConflict, notes_of, text_of
from reference_agent.documents.editing.typed_text import for_typing, typed_blocks, typed_line
from reference_agent.documents.reading.schemas import TABLE_KEY
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.documents.traps.fields import traps_in
from reference_agent.errors import UsageError
from reference_agent.okf import markup
from reference_agent.store.draft import OVERVIEW, Draft

PartKind = Literal["description", "overview", "column", "note"]


@dataclass(frozen=True)
class Editable:
    kind: PartKind
    text: str  # as a form shows it. A note is known by this alone, and a new one has none.
    name: str = ""  # of a column


def editables(draft: Draft) -> Iterator[Editable]:
    yield Editable("description", markup.one_line(draft.document.text("description")))
    yield Editable("overview", for_typing(draft.section_text(OVERVIEW)))
    if TABLE_KEY in draft.document.fields:  # another tool's schema may be laid out in any way
        schema = SchemaTable(draft)
        for name in schema.types:
            yield Editable("column", for_typing(schema.cell(name).replace(r"\|", "|")), name)
    yield from (Editable("note", for_typing(note)) for note in notes_of(draft))


def as_edit(draft: Draft, seen: Editable, typed: str, name: str) -> tuple[Edit, str] | None:
    """The edit that the person of this name typed, and the text that it replaces. Raises `EditConflict`."""
    if seen.kind == "note":
        return _as_note(draft, seen.text, typed, name)
    part = next((each for each in editables(draft) if replace(each, text=seen.text) == seen), None)
    if part is None:
        raise UsageError(f"{draft.id} no longer has the column {markup.shortened(seen.name, 100)}.")
    if part.text.strip() == typed.strip():
        return None
    if part.text != seen.text:
        raise EditConflict(part.text)
    edit = Edit(seen.kind, markup.one_line(typed), seen.name)
    old = text_of(draft, edit)
    if seen.kind != "description":
        edit = replace(edit, text=(typed_blocks if seen.kind == "overview" else typed_line)(typed, old))
    return edit, old


def add_trap(draft: Draft, trap: Trap, table: Table, by: str) -> None:
    """It takes effect when the traps are next written."""
    said = HasTrap(as_a_persons(trap, table))
    if any(each.identity == trap.identity for each in traps_in(draft.document)):
        raise UsageError("The table has that trap already. To state it differently, reject it first.")
    draft.decisions.record(draft.subject, said, by)


def as_a_persons(trap: Trap, table: Table) -> Trap:
    if unknown := [name for name in trap.columns if name not in table.by_name]:
        raise UsageError(f"{table.ref} has no column {markup.shortened(unknown[0], 100)}.")
    if trap.evidence and not all(name in trap.evidence for name in trap.columns):
        trap = replace(trap, evidence=f"{markup.codes(trap.columns)}: {trap.evidence}")
    return replace(trap, origin=Origin.PERSON)


def _as_note(draft: Draft, seen: str, typed: str, name: str) -> tuple[Edit, str]:
    if not seen:
        if not typed.strip():
            raise UsageError("Write the note first.")
        return Edit("note", f"{typed_line(typed)} ({markup.literal(name)})"), ""
    if not (old := next((note for note in notes_of(draft) if for_typing(note) == seen), "")):
        raise EditConflict("")
    return Edit("note", typed_line(typed, old)), old

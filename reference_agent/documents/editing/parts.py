"""Reading and writing a part of a document on a person's behalf."""

import json

from reference_agent.catalog.claims import Edit
from reference_agent.documents.definitions.fields import DEFINITION_KEY
from reference_agent.documents.pages.notes import NOTES
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.okf import markup
from reference_agent.okf.schema import shown_name
from reference_agent.store.body import Block, blocks_of
from reference_agent.store.draft import OVERVIEW, Draft
from reference_agent.store.ownership import digest


class EditConflict(Exception):
    """The part no longer reads as the person saw it."""

    def __init__(self, present: str) -> None:
        self.present = present


def text_of(draft: Draft, edit: Edit) -> str:
    """What the part reads now that an edit is about. A note is known only by its text, so it has none."""
    match edit.part:
        case "description":
            return markup.one_line(draft.document.text("description"))
        case "overview":
            return draft.section_text(OVERVIEW)
        case "status":
            return f"{draft.document.text('status')} {draft.document.text('superseded_by')}".rstrip()
        case "definition" if entry := draft.document.fields.get(DEFINITION_KEY):
            return json.dumps(entry, ensure_ascii=False, default=str)
        case "column" if edit.column in (schema := SchemaTable(draft)):
            return schema.cell(edit.column).replace(r"\|", "|")
    return ""


def part_name(edit: Edit) -> str:
    """As a record names it."""
    return {"overview": f"section:{OVERVIEW}", "column": f"column:{shown_name(edit.column)}"}.get(
        edit.part, f"field:{_key(edit)}"
    )


def _key(edit: Edit) -> str:
    return DEFINITION_KEY if edit.part == "definition" else edit.part


def is_the_tools(draft: Draft, edit: Edit, text: str) -> bool:
    """Whether the tool wrote `text`, which the edit's part reads."""
    if edit.part == "note":
        return draft.has_written(Block("Item", f"- {text}"))
    if edit.part == "column":
        return SchemaTable(draft).owns(edit.column)
    return draft.owns_section(OVERVIEW) if edit.part == "overview" else draft.owns_field(_key(edit))


def put_text(draft: Draft, edit: Edit, old: str) -> None:
    """Write as a person's editor would, in place of `old`. Raises `EditConflict` if that is not there."""
    if edit.part == "note":
        return _put_note(draft, edit.text, old)
    present = text_of(draft, edit)
    if digest(present) != digest(old) or (edit.column and edit.column not in SchemaTable(draft)):
        raise EditConflict(present)
    if edit.part == "description":
        draft.document.set("description", edit.text or None)
    elif edit.part == "definition":
        draft.document.set(DEFINITION_KEY, json.loads(edit.text or "null"))
    elif edit.part == "overview":
        section = draft.body.ensure(OVERVIEW)
        section.replace(section.content, blocks_of(edit.text))
    elif edit.part == "status":
        status, _, successor = edit.text.partition(" ")
        draft.document.set("status", status or None)
        draft.document.set("superseded_by", successor or None)
    else:
        schema = SchemaTable(draft)
        schema.overwrite(edit.column, edit.text)
        schema.save()
    draft.meaning_changed |= edit.part != "status" and edit.text != present
    return None


def notes_of(draft: Draft) -> dict[str, Block]:
    """The notes of one line, by their markdown. A longer one has a layout that a form would lose."""
    items = (block for block in draft.body.content(NOTES) if block.kind == "Item" and "\n" not in block.text)
    return {block.text[2:].strip(): block for block in items if block.text.startswith(("- ", "* "))}


def _put_note(draft: Draft, text: str, old: str) -> None:
    if not old:
        return add_note(draft, text)
    if not (block := next((b for note, b in notes_of(draft).items() if digest(note) == digest(old)), None)):
        raise EditConflict("")
    if text:
        block.text = f"- {text}"
    else:
        section = draft.body.ensure(NOTES)
        section.remove(block)
        draft.body.drop_if_empty(section)
    draft.meaning_changed = True
    return None


def add_note(draft: Draft, text: str) -> None:
    """Add a person's line of markdown under `# Notes`."""
    draft.body.ensure(NOTES).append(Block("Item", f"- {text}"))
    draft.meaning_changed = True

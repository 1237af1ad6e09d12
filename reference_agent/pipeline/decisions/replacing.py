"""When one person's choice or edit takes the place of a person's text, the log keeps that text."""

from collections.abc import Callable, Iterator

from reference_agent.catalog import Origin
from reference_agent.documents.editing.forms import editables
from reference_agent.documents.editing.typed_text import for_typing
from reference_agent.documents.pages.notes import NOTES
from reference_agent.documents.pages.references import own_passages
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.documents.traps.fields import as_field, traps_in
from reference_agent.okf import markup
from reference_agent.okf.bundle import Bundle
from reference_agent.store.draft import OVERVIEW, Draft
from reference_agent.store.journal import Journal
from reference_agent.store.state import State


def keeping_replaced(bundle: Bundle, change: Callable[[Draft], object], by: str) -> Callable[[Draft], None]:
    """The same change. What it removes is noted for the log before the document is saved."""

    def changed(draft: Draft) -> None:
        before = [(part, text) for part, text, is_ours in _texts(draft) if text and not is_ours]
        change(draft)
        after: dict[str, str] = {}
        for part, text, _ in _texts(draft):
            after[part] = f"{after.get(part, '')} {text}"
        lost: dict[str, list[str]] = {}
        for part, text in before:
            if markup.one_line(text) not in markup.one_line(after.get(part, "")):
                lost.setdefault(part, []).append(text)
        for part, texts in lost.items():
            Journal(bundle, State(bundle)).note_replaced(draft.id, part, " ".join(texts), by)

    return changed


def _texts(draft: Draft) -> Iterator[tuple[str, str, bool]]:
    """Each text that can be replaced: its part, its words, and whether the tool wrote it."""
    schema = SchemaTable(draft)
    for part in editables(draft):
        if part.kind == "description":
            yield "the description", part.text, draft.owns_field("description")
        elif part.kind == "column":
            yield f"the description of {markup.code(part.name)}", part.text, schema.owns(part.name)
    passages = [block for _, blocks in own_passages(draft) for block in blocks]
    is_ours = draft.owns_section(OVERVIEW)
    for block in draft.body.content(OVERVIEW):
        yield "the overview", for_typing(block.text), is_ours or block in passages
    for block in draft.body.content(NOTES):
        yield "a note", for_typing(block.text.removeprefix("- ").removeprefix("* ")), draft.has_written(block)
    for trap in traps_in(draft.document):
        words = "; ".join(f"{key}: {value}" for key, value in as_field(trap).items() if key != "origin")
        yield "a trap", words, trap.origin is not Origin.PERSON

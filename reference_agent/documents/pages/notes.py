"""Notes from documentation: in a column's description or under `# Notes`, each with its markers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from reference_agent.documents.descriptions.guesses import DUE, is_guess
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.okf import markdown, markup
from reference_agent.okf.schema import shown_name
from reference_agent.store.citations import Citation, cite, known_markers
from reference_agent.store.draft import Draft
from reference_agent.store.ownership import digest

NOTES = "Notes"

MARKER = re.compile(r"\[\^[^\s\[\]]+\]|\[\d+\]")
_MARKED = re.compile(rf"(?P<text>.*?)(?P<markers>(?: ?(?:{MARKER.pattern}))*)", re.DOTALL)


@dataclass(frozen=True)
class Note:
    text: str  # one line of markdown that has passed the guards
    column: str = ""


def put_notes(draft: Draft, origin: Citation, notes: Sequence[Note]) -> None:
    """Make these the origin's notes in this document, in place of its earlier, unedited ones."""
    earlier = known_markers(draft, origin)
    if not (notes or earlier):
        return
    marker = cite(draft, origin) if notes else ""
    schema = SchemaTable(draft)
    general = [note.text for note in notes if not note.column]
    for note in notes:
        if note.column and not schema.owns(note.column) and not _was_placed(draft, schema, note):
            general.append(f"{markup.code(note.column)}: {note.text}")  # a person's cell stays as it is
    for column in filter(schema.owns, schema.types):
        own, *cited = schema.segments(column)
        texts = [note.text for note in notes if note.column and shown_name(note.column) == column]
        # A note that repeats the description takes its place, so that the words stand once.
        # So does any note where the model had only guessed.
        if _key(own) in map(_key, texts) or (texts and is_guess(draft, column)):
            own = ""
        remaining = merged(cited, earlier, texts, marker).values()
        schema.put_segments(column, [own, *remaining])
        if cited and not (own or remaining) and draft.record.inputs:
            draft.record.inputs = DUE  # the guess that the note had replaced is needed again
        for text in texts:
            draft.remember(f"placed:{column}:{_key(text)}")
    schema.save()
    items = draft.own_items(NOTES, "note")
    theirs = _words(MARKER.sub("", _text_by_people(draft)))
    fresh = [text for text in general if _key(text) in items or _words(text) not in theirs]
    draft.put_items(NOTES, "note", merged(list(items.values()), earlier, fresh, marker))


def merged(present: list[str], earlier: list[str], texts: list[str], marker: str) -> dict[str, str]:
    """The notes by key, after one origin's are replaced. The same words from several origins stand once."""
    wanted = {_key(text): text for text in texts}
    kept = {}
    for note in present:
        match = _MARKED.fullmatch(note)
        assert match
        key = _key(match["text"])
        markers = {found for found in MARKER.findall(match["markers"]) if found not in earlier}
        if wanted.pop(key, None):
            markers.add(marker)
        if markers:
            kept[key] = _marked(match["text"], markers)
    return kept | {key: _marked(text, {marker}) for key, text in wanted.items()}


def _marked(text: str, markers: set[str]) -> str:
    joined = "".join(sorted(markers))
    # `![^a]` would begin an image, and a backslash would undo the bracket.
    return f"{text}{joined}" if joined.startswith("[^") and text[-1:] not in "!\\" else f"{text} {joined}"


def _was_placed(draft: Draft, schema: SchemaTable, note: Note) -> bool:
    """Whether the person who took over the cell has seen this note there, and kept, changed or removed it."""
    if note.column not in schema:
        return False
    seen = draft.memo(f"placed:{shown_name(note.column)}:{_key(note.text)}") is not None
    return seen or _words(note.text) in _words(MARKER.sub("", schema.cell(note.column)))


def _text_by_people(draft: Draft) -> str:
    return "\n\n".join(block.text for block in draft.body.content(NOTES) if not draft.has_written(block))


def _words(text: str) -> str:
    return f" {markdown.plain(text).casefold().rstrip('.。')} ".replace(". ", " ")


def _key(text: str) -> str:
    return digest(_words(text))

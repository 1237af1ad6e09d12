"""A document being edited. Each `put` changes a part only if that part is the tool's.

A part is the tool's if it still has its recorded hash, or is absent and was never written. So text
without a record is a person's, and a recorded part that is gone stays gone.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import combinations
from typing import Any, TypeVar

from reference_agent import clock
from reference_agent.catalog import TableRef
from reference_agent.errors import ChangedMeanwhile, DocumentError
from reference_agent.okf import links, markdown, markup, trust
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.document import Document
from reference_agent.store.body import Block, Body, Section, blocks_of
from reference_agent.store.decisions import Decisions
from reference_agent.store.ownership import Record, digest, load_record
from reference_agent.store.state import State

T = TypeVar("T")

ATTESTED = "Attested Computation"
SYNTHESIS = "Synthesis"  # the type of a saved answer
NO_CONCEPT = "it is no concept: the file is missing or has no `type`"
OVERVIEW = ""  # the title of what precedes the first heading

_ATTEMPTS = 5
_MOST_PASSAGE_BLOCKS = 60


class Draft:
    state: State  # set by `load_draft`

    def __init__(self, concept_id: str, data: bytes | None, version: str) -> None:
        self.id, self.path, self.version = concept_id, f"{concept_id}.md", version
        self.is_new = data is None
        self.document = Document.parse(data or b"")
        self.body = Body(self.document.body)
        self.record = Record()
        self.was_recorded = False  # whether the tool had stated its facts here before this edit
        self.meaning_changed = self.is_new  # if so, `generated` moves and earlier reviews stop counting
        self.remarks: list[str] = []  # for the run's report
        self.replaced: list[str] = []  # what stood in the place of a measurement, for the report too

    @property
    def decisions(self) -> Decisions:
        return self.state.decisions

    @property
    def subject(self) -> TableRef:
        return subject_of(self.id, self.document)

    def link(self, title: str, concept_id: str) -> str:
        return markup.link(title, links.relative(self.path, f"{concept_id}.md"))

    @contextmanager
    def only_figures(self) -> Iterator[None]:
        """Changes made inside do not count as a change of meaning, so a review goes on counting."""
        before = self.meaning_changed
        yield
        self.meaning_changed = before

    def owns(self, part: str, present: str) -> bool:
        """Whether the tool may write a part that now reads `present`."""
        return self.record.parts.get(part) == (digest(present) if present else None)

    @contextmanager
    def contributing(self, part: str) -> Iterator[None]:
        """A part that is written inside may be replaced by a later contribution, but not by `enrich`."""
        parts, name = self.record.parts, f"contributed:{part}"
        before = parts.get(part)
        if name in parts and part not in parts:
            parts[part] = parts.pop(name)
        yield
        if parts.get(part) != before:
            parts[name] = parts.pop(part)

    def memo(self, name: str) -> str | None:
        """What `remember` has saved in the document's record under this name."""
        return self.record.parts.get(name)

    def remember(self, name: str, value: str = "") -> None:
        self.record.parts[name] = value

    def forget(self, name: str) -> None:
        """Remove a memo, or all that is known of a part."""
        self.record.parts.pop(name, None)

    def set_memo(self, name: str, value: str | None) -> None:
        """Remember the value, or forget the memo if there is none."""
        self.forget(name)
        if value:
            self.remember(name, value)

    def claim(self, part: str, present: str, wanted: str) -> bool:
        """Record that a part will read `wanted`, if allowed. True if the caller must now write it."""
        same = digest(present) == digest(wanted)
        if not (self.owns(part, present) or (same and wanted)):
            return False
        self.set_memo(part, wanted and digest(wanted))
        self.meaning_changed |= not same
        return not same

    def owns_field(self, key: str) -> bool:
        return self.wrote_field(key, self.document.fields.get(key))

    def wrote_field(self, key: str, value: Any) -> bool:
        """Whether this is the value that the tool last wrote."""
        return self.owns(f"field:{key}", _as_text(value))

    def field_hash(self, key: str) -> str:
        return digest(_as_text(self.document.fields.get(key)))

    def put_field(self, key: str, value: Any) -> None:
        if self.claim(f"field:{key}", _as_text(self.document.fields.get(key)), _as_text(value)):
            self.document.set(key, value or None)

    def section_text(self, title: str) -> str:
        return "\n\n".join(block.text for block in self.body.content(title))

    def owns_section(self, title: str) -> bool:
        return self.owns(f"section:{title}", self.section_text(title))

    def put_section(self, title: str, text: str) -> None:
        """Write a whole section, or the OVERVIEW, as one part. Empty text removes it."""
        present = self.section_text(title)
        if title == OVERVIEW and not present and self.body.find("Overview"):
            return  # another tool's overview stands under a heading
        blocks = blocks_of(text.strip())
        if self.claim(f"section:{title}", present, "\n\n".join(block.text for block in blocks)):
            section = self.body.ensure(title)
            section.replace(section.content, blocks)
            self.body.drop_if_empty(section)

    def has_written(self, block: Block) -> bool:
        """Whether a list item is the tool's, unedited."""
        return digest(block.text) in self.record.parts.values()

    def own_items(self, title: str, group: str) -> dict[str, str]:
        """The unedited list items that the tool wrote for a group, by key, without their bullets."""
        keys = self.keys_by_hash(group)
        found = ((keys.get(digest(block.text)), block) for block in self.body.content(title))
        return {key: block.text.lstrip()[2:].strip() for key, block in found if key is not None}

    def put_items(self, title: str, group: str, items: Mapping[str, str]) -> None:
        """Make these a group's list items, each a part of its own. Edited and deleted ones stay so."""
        section = self.body.ensure(title)
        blocks = {digest(block.text): block for block in section.content}
        ours = {key: blocks[found] for found, key in self.keys_by_hash(group).items() if found in blocks}
        new = {digest(f"- {text}") for key, text in items.items() if key not in ours}
        for key in [key for key in ours if key not in items and digest(ours[key].text) in new]:
            self.forget(f"{group}:{key}")  # the same item under a new key, as after a move
            del ours[key]
        keys = [*items, *(key for key in ours if key not in items)]
        for at, key in enumerate(keys):
            wanted = f"- {items[key]}" if key in items else ""
            block = ours.get(key) or blocks.get(digest(wanted))
            if not self.claim(f"{group}:{key}", block.text if block else "", wanted):
                continue
            if block is None:
                later = (ours[other] for other in keys[at : len(items)] if other in ours)
                section.append(Block("Item", wanted), before=next(later, None))
            elif wanted:
                block.text = wanted
            else:
                section.remove(block)
        self.body.drop_if_empty(section)

    def put_links(self, title: str, items: Mapping[str, str]) -> None:
        """Make these the section's lines, keyed by their target. Skip those that a person links there."""
        group = f"link:{title}"
        ours = {*self.keys_by_hash(group), *(digest(f"- {text}") for text in items.values())}
        theirs = "\n\n".join(
            block.text for block in self.body.content(title) if digest(block.text) not in ours
        )
        linked = {links.id_of(links.resolve(self.path, target)) for target in markdown.link_targets(theirs)}
        with self.only_figures():  # adding a link does not outdate a review
            self.put_items(title, group, {key: text for key, text in items.items() if key not in linked})

    def hashes(self) -> set[str]:
        """The hash of everything in the document that could be a part."""
        return set(map(digest, self._possible_parts()))

    def retarget(self, targets: Mapping[str, str]) -> None:
        """Replace link targets. What was the tool's stays the tool's."""
        if not targets:
            return
        linking = (text for text in self._possible_parts() if any(target in text for target in targets))
        self.record.rehash({digest(text): digest(links.retargeted(text, targets)) for text in linking})
        self.body = Body(links.retargeted(str(self.body), targets))

    def become(self, other: "Draft") -> None:
        """Start from another document's text and record, with its links as seen from here."""
        self.document, self.body, self.record = other.document, other.body, other.record
        self.meaning_changed, self.was_recorded = True, other.was_recorded
        paths = {
            target: links.resolve(other.path, target) for target in markdown.link_targets(other.document.body)
        }
        moved = {target: path for target, path in paths.items() if path != links.resolve(self.path, target)}
        self.retarget(
            {target: links.redirected(self.path, target, path) for target, path in moved.items() if path}
        )

    def in_doubt(self, cause: str, text: str) -> DocumentError:
        """The error that leaves a document as it is, because of the line that begins with `text`."""
        offset = self.document.body.find(text.partition("\n")[0])
        return DocumentError(cause, self.document.line_at(max(offset, 0)))

    def finish(self) -> Document:
        text = str(self.body)
        if text != self.document.body:
            if _titles(Body(text).sections) != _titles(self.body.sections):
                raise DocumentError("a code fence or HTML block is never closed, and hides what follows")
            self.document.body = text
        return self.document

    def _possible_parts(self) -> Iterator[str]:
        yield from (_as_text(value) for value in self.document.fields.values())
        yield from (section.text for section in self.body.sections)
        for block in self.body.blocks():
            yield block.text
            for line in block.text.split("\n"):
                yield from markdown.cells(line) if block.kind == "Table" else [line]
        opening = [block.text for block in self.body.sections[0].content]
        for start, end in combinations(range(min(len(opening), _MOST_PASSAGE_BLOCKS) + 1), 2):
            yield "\n\n".join(opening[start:end])

    def keys_by_hash(self, group: str) -> dict[str, str]:
        """The keys of the parts named `group:key`."""
        prefix = f"{group}:"
        parts = self.record.parts.items()
        return {found: part.removeprefix(prefix) for part, found in parts if part.startswith(prefix)}


def load_draft(state: State, concept_id: str, data: bytes | None, version: str) -> Draft:
    draft = Draft(concept_id, data, version)
    draft.state = state
    draft.record = load_record(state, concept_id, data, draft.hashes)
    draft.was_recorded = bool(draft.record.measured) or draft.memo("field:resource") is not None
    return draft


def apply(draft: Draft, change: Callable[[Draft], object], old: bytes | None, by: str) -> Document:
    """The changed document, with `generated` moved if its meaning has."""
    if draft.document.text("type") == ATTESTED:
        raise DocumentError("it is an Attested Computation, which is never edited")
    change(draft)
    document = draft.finish()
    if not document.text("type"):
        raise DocumentError(NO_CONCEPT)
    if draft.meaning_changed and document.to_bytes() != old:
        _stamp(document, by, draft.version)
    return document


def retrying(bundle: Bundle, concept_id: str, save: Callable[[bytes | None], T]) -> T:
    """Give `save` the file's bytes, and again if an editor saves the file meanwhile."""
    for _ in range(_ATTEMPTS):
        with suppress(ChangedMeanwhile), bundle.holding(f"{concept_id}.md"):
            return save(bundle.read_bytes(f"{concept_id}.md"))
    raise DocumentError("the file keeps changing while it is being saved")


def subject_of(concept_id: str, document: Document) -> TableRef:
    """What decisions on a document are filed under: its table, so that they follow that, or else its id."""
    return TableRef(document.text("x-reference-agent-table") or concept_id)


def _stamp(document: Document, by: str, version: str) -> None:
    moment = clock.now()
    # A review from this very second, or from a clock that runs a little ahead, must stop counting too.
    recent = (at for _, at in trust.reviews(document) if at < moment + timedelta(minutes=5))
    moment = max([moment, *(at + timedelta(seconds=1) for at in recent)])
    if version == "0.1":
        document.set("timestamp", trust.format_time(moment))
        return
    before = document.fields.get("generated")
    others = before if isinstance(before, dict) else {}
    document.set("generated", {**others, "by": by, "at": trust.format_time(moment)})


def _as_text(value: Any) -> str:
    return "" if value in (None, "", []) else json.dumps(value, ensure_ascii=False)


def _titles(sections: list[Section]) -> list[str]:
    return [section.title for section in sections]

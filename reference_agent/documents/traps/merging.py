"""Resolving a merge's conflicts in a document's traps, which lines alone cannot show the owner of."""

import re
from contextlib import suppress
from typing import Any

from reference_agent.documents.joins.merging import decide_edited_joins
from reference_agent.documents.traps.beware import (
    BEWARE,
    DECIDED,
    FOUND,
    entry_hash,
    found_traps,
    is_entry,
    take_deletions,
)
from reference_agent.documents.traps.fields import TRAPS_KEY, as_field
from reference_agent.errors import ChangedMeanwhile, DocumentError
from reference_agent.okf.document import Document
from reference_agent.store.decisions import UNREADABLE
from reference_agent.store.draft import Draft
from reference_agent.store.merging import conflicted, replace_parts, resolve_conflicts, sides_of
from reference_agent.store.ownership import Record
from reference_agent.store.quoting import ALL_VALUES
from reference_agent.store.retired import retired_hashes
from reference_agent.store.workspace import Workspace

_KEY = re.compile(r"[^\s-]|---")  # begins a line that ends the key before it


def resolve_merge(workspace: Workspace) -> None:
    """Resolve all that needs no person. Joins and traps go first, while both sides can still be read."""
    decide_edited_joins(workspace)
    for concept_id in conflicted(workspace):
        with suppress(DocumentError, ChangedMeanwhile, ValueError):
            _resolve_traps(workspace, concept_id)
    resolve_conflicts(workspace)
    for path in workspace.state.decisions.unreadable:
        workspace.remarks.append((path, UNREADABLE))


def _resolve_traps(workspace: Workspace, concept_id: str) -> None:
    ours, theirs = sides = sides_of(workspace, concept_id)
    for side in sides:
        take_deletions(side)
    workspace.remarks += [(concept_id, remark) for side in sides for remark in side.remarks]
    old = workspace.bundle.read_bytes(ours.path) or b""
    if b"\n<<<<<<< " not in old or ours.document.items(TRAPS_KEY) == theirs.document.items(TRAPS_KEY):
        return
    # Of the tool's entries, the others are written again with the table's facts.
    found = _shared(theirs, ours) | _shared(ours, theirs)
    parts = {f"{FOUND}:{identity}": entry_hash(entry) for identity, entry in found.items()}
    entries = {entry_hash(entry): entry for entry in found.values()}
    by_tool = {*ours.keys_by_hash(FOUND), *theirs.keys_by_hash(FOUND)}
    by_tool |= retired_hashes(workspace.state, concept_id)
    for side in sides:
        decided = side.keys_by_hash(DECIDED)
        for entry in side.document.items(TRAPS_KEY):
            if (hashed := entry_hash(entry)) in decided:
                parts[f"{DECIDED}:{decided[hashed]}"] = hashed
            if hashed in decided or hashed not in by_tool:
                entries[hashed] = entry
    # A line that one side has removed may stay, and must then still be known as the tool's.
    lines = {
        key: mark for side in sides for key, mark in side.record.measured.items() if key.startswith(BEWARE)
    }
    replace_parts(workspace, concept_id, is_entry, Record(parts, measured=lines))
    new = _with_traps(old.decode(errors="surrogateescape"), list(entries.values()))
    workspace.bundle.write(ours.path, new.encode(errors="surrogateescape"), replacing=old)


def _shared(side: Draft, other: Draft) -> dict[str, Any]:
    """A side's entries for the traps that both have found, unless the other withholds more of them."""
    both = {trap.identity for trap in found_traps(other)}
    hidden = {*other.record.withheld, *other.record.of_people} - {
        *side.record.withheld,
        *side.record.of_people,
    }
    traps = (trap for trap in found_traps(side) if hidden.isdisjoint((ALL_VALUES, *trap.columns)))
    return {trap.identity: as_field(trap) for trap in traps if trap.identity in both}


def _with_traps(text: str, entries: list[Any]) -> str:
    """A text with conflicts, in which these entries stand outside all conflicts."""
    lines: list[str] = []
    at, is_found, is_trap, was_trap, is_conflict = 1, False, False, False, False
    for line in text.splitlines(keepends=True):
        is_marker = line.startswith(("<<<<<<< ", "|||||||", "=======", ">>>>>>> "))
        if line.startswith("<<<<<<< "):
            was_trap, is_conflict = is_trap, True
        elif line.startswith(">>>>>>> "):
            is_conflict = False
        elif is_marker:
            is_trap = was_trap
        elif _KEY.match(line):
            at = at if is_found or is_conflict else len(lines)
            is_trap = line.startswith(f"{TRAPS_KEY}:")
            is_found |= is_trap
        if is_marker or not is_trap:
            lines.append(line)
    document = Document.parse(b"")
    document.set(TRAPS_KEY, entries or None)
    lines.insert(at, document.head or "")
    return "".join(lines)

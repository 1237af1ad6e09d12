"""A table's traps in its document: an entry for programs, and a line under `# Beware` for readers.

Each entry is the tool's while it has its recorded hash. One that a person wrote or changed stays as it is.
Deleting one of the tool's entries, or its line, dismisses the trap for good.
"""

import json
from collections.abc import Sequence
from typing import Any

from reference_agent.catalog import Catalog, Origin, TableRef
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.documents.traps.fields import TRAPS_KEY, as_field, read_entry
from reference_agent.documents.traps.lines import label, trap_line
from reference_agent.store.draft import Draft
from reference_agent.store.measured import by_code, changed_keys, put_measured
from reference_agent.store.ownership import digest

BEWARE = "Beware"

_GROUP = "trap"
_DISMISSED = "dismissed-trap"


def standing_traps(draft: Draft, found: Sequence[Trap]) -> list[Trap]:
    """The traps that count, once people have had their say on those that were found."""
    return [trap for entry in _entries(draft, found) if (trap := read_entry(entry))]


def measured_traps(draft: Draft) -> list[Trap]:
    """Those that the tool wrote from its own measurements."""
    theirs = _by_people(draft)
    traps = (read_entry(entry) for entry in draft.document.items(TRAPS_KEY) if entry not in theirs)
    return [trap for trap in traps if trap and trap.origin is Origin.DATA]


def put_traps(draft: Draft, found: Sequence[Trap], catalog: Catalog) -> None:
    entries, theirs = _entries(draft, found), _by_people(draft)
    for identity in _newly_dismissed(draft):
        draft.remember(f"{_DISMISSED}:{identity}")
        draft.remarks.append(f"The trap {identity.rstrip(':')} was deleted by hand, and stays away.")
    for identity in draft.keys_by_hash(_GROUP).values():
        draft.forget(f"{_GROUP}:{identity}")
    lines: dict[str, str] = {}
    for entry in entries:
        if (trap := read_entry(entry)) is None:
            draft.remarks.append(f"An entry of {TRAPS_KEY} is ignored: its `kind` must be one of {_kinds()}.")
            continue
        if entry not in theirs:
            draft.remember(f"{_GROUP}:{trap.identity}", _hash(entry))
        concept_id = catalog.ids.get(TableRef(trap.of))
        other = draft.link(trap.of, concept_id) if concept_id else ""
        lines.setdefault(trap.identity, trap_line(trap, catalog.dialect, other))
    if entries != draft.document.items(TRAPS_KEY):
        draft.document.set(TRAPS_KEY, entries or None)
    put_measured(draft, BEWARE, lines)


def _entries(draft: Draft, found: Sequence[Trap]) -> list[Any]:
    theirs = _by_people(draft)
    settled = {trap.identity for entry in theirs if (trap := read_entry(entry))} | _newly_dismissed(draft)
    # A measurement outranks a claim that says the same.
    ours = {trap.identity: trap for trap in sorted(found, key=lambda trap: trap.origin is Origin.DATA)}
    entries = [
        as_field(trap)
        for trap in found
        if ours[trap.identity] is trap
        and trap.identity not in settled
        and draft.memo(f"{_DISMISSED}:{trap.identity}") is None
    ]
    present = draft.document.items(TRAPS_KEY)
    wanted = [*entries, *theirs]
    return present if sorted(map(_hash, present)) == sorted(map(_hash, wanted)) else wanted


def _by_people(draft: Draft) -> list[Any]:
    ours = draft.keys_by_hash(_GROUP)
    return [entry for entry in draft.document.items(TRAPS_KEY) if _hash(entry) not in ours]


def _newly_dismissed(draft: Draft) -> set[str]:
    written = set(draft.keys_by_hash(_GROUP).values())
    if not written:
        return set()
    present = {trap.identity: trap for e in draft.document.items(TRAPS_KEY) if (trap := read_entry(e))}
    gone = written - present.keys()
    if changed := (written - gone) & changed_keys(draft, BEWARE):
        # A line that still has its label was edited, and is restored like any measurement.
        ours = by_code(draft)
        edited = " ".join(block.text for block in draft.body.blocks() if block not in ours)
        gone |= {identity for identity in changed if f"**{label(present[identity])}" not in edited}
    return gone


def _hash(entry: Any) -> str:
    return digest(json.dumps(entry, ensure_ascii=False, sort_keys=True, default=str))


def _kinds() -> str:
    return ", ".join(TrapKind)

"""A table's traps in its document: an entry for programs, and a line under `# Beware` for readers.

Both are written from what was found and what people have decided. Adding or changing an entry by hand
decides for a trap, and deleting an entry, or the line of one that was found, decides against it.
"""

import json
from collections.abc import Sequence
from typing import Any

from reference_agent.catalog import Catalog, Dialect, Origin, Table, TableRef
from reference_agent.catalog.claims import ConfirmsTrap, HasTrap, NoTrap, Objection, trap_named
from reference_agent.catalog.detection import Detected
from reference_agent.catalog.traps import OBJECTED, Trap, TrapKind
from reference_agent.documents.traps.fields import TRAPS_KEY, as_field, read_entry, traps_in
from reference_agent.documents.traps.lines import label, trap_line
from reference_agent.evidence.advice.usual import usual_filters, with_usual_filters
from reference_agent.store.claims import ClaimStore
from reference_agent.store.decisions import signature_of
from reference_agent.store.draft import Draft
from reference_agent.store.measured import by_code, changed_keys, put_measured
from reference_agent.store.ownership import digest

BEWARE = "Beware"

# A record has the hash of each entry: of one that was found by its identity, of a person's by its decision.
FOUND, DECIDED = "trap", "decided"


def standing_traps(draft: Draft, found: Sequence[Trap]) -> list[Trap]:
    """The traps that count, once people have had their say on those that were found."""
    take_hand_edits(draft)
    return [trap for _, entry in _entries(draft, found) if (trap := read_entry(entry))]


def found_traps(draft: Draft) -> list[Trap]:
    """Those that the tool wrote."""
    ours = draft.keys_by_hash(FOUND)
    entries = (entry for entry in draft.document.items(TRAPS_KEY) if entry_hash(entry) in ours)
    return list(filter(None, map(read_entry, entries)))


def measured_traps(draft: Draft) -> list[Trap]:
    return [trap for trap in found_traps(draft) if trap.origin is Origin.DATA or trap.suspected]


def put_traps(draft: Draft, found: Sequence[Trap], catalog: Catalog) -> None:
    take_hand_edits(draft)
    entries = _entries(draft, found)
    draft.record.parts = {part: hashed for part, hashed in draft.record.parts.items() if not is_entry(part)}
    lines: dict[str, str] = {}
    for part, entry in entries:
        if (trap := read_entry(entry)) is None:
            kinds = ", ".join(TrapKind)
            draft.remarks.append(f"An entry of {TRAPS_KEY} is ignored: its `kind` must be one of {kinds}.")
            continue
        if part:
            draft.remember(part, entry_hash(entry))
        concept_id = catalog.ids.get(TableRef(trap.of))
        other = draft.link(trap.of, concept_id) if concept_id else ""
        lines.setdefault(trap.identity, trap_line(trap, catalog.dialect, other))
    wanted = [entry for _, entry in entries]
    if sorted(map(entry_hash, wanted)) != sorted(map(entry_hash, draft.document.items(TRAPS_KEY))):
        draft.document.set(TRAPS_KEY, wanted or None)
    put_measured(draft, BEWARE, lines)


def take_hand_edits(draft: Draft) -> None:
    """Record what was changed in the file as decisions. A second entry for one trap is only kept."""
    take_deletions(draft)
    decided = draft.keys_by_hash(DECIDED)
    entries = draft.document.items(TRAPS_KEY)
    taken = {trap.identity for e in entries if (trap := read_entry(e)) and _is_decided(draft, e, decided)}
    replaced = {name: f"the trap {name}" for name in draft.keys_by_hash(FOUND).values()}
    for entry in _undecided(draft):
        if (trap := read_entry(entry)) and trap.identity not in taken:
            taken.add(trap.identity)
            claim = draft.decisions.record(draft.subject, HasTrap(trap), "", replaced.get(trap.identity, ""))
            draft.remember(f"{DECIDED}:{signature_of(claim).id}", entry_hash(entry))


def take_deletions(draft: Draft) -> None:
    written = set(draft.keys_by_hash(FOUND).values())
    present = {trap.identity: trap for trap in traps_in(draft.document)}
    gone = written - present.keys()
    if written and (changed := {trap.identity for trap in found_traps(draft)} & changed_keys(draft, BEWARE)):
        # A line that still has its label was edited, and is restored like any measurement.
        ours = by_code(draft)
        edited = " ".join(block.text for block in draft.body.blocks() if block not in ours)
        gone |= {identity for identity in changed if f"**{label(present[identity])}" not in edited}
    kept = {draft.decisions.renamed(draft.subject, HasTrap(trap)).trap.identity for trap in present.values()}
    for name, trap in _added(draft).items():
        if draft.memo(f"{DECIDED}:{name}") and trap.identity not in kept:
            gone.add(trap.identity)
    for identity in sorted(gone):
        dismiss(draft, identity)
        draft.remarks.append(f"The trap {identity.rstrip(':')} was deleted by hand, and stays away.")


def dismiss(draft: Draft, identity: str, by: str = "") -> None:
    """It takes effect when the traps are next written."""
    draft.decisions.record(draft.subject, NoTrap(trap_named(identity)), by, f"the trap {identity}")


def confirm(draft: Draft, identity: str, by: str) -> None:
    """Likewise."""
    draft.decisions.record(draft.subject, ConfirmsTrap(trap_named(identity)), by)


def is_entry(part: str) -> bool:
    return part.startswith((f"{FOUND}:", f"{DECIDED}:"))


def entry_hash(entry: Any) -> str:
    return digest(json.dumps(entry, ensure_ascii=False, sort_keys=True, default=str))


def traps_to_state(
    draft: Draft, table: Table, detected: Detected | None, claims: ClaimStore, dialect: Dialect
) -> list[Trap]:
    """The measured traps, and usual filters, which only claims can give. People's decisions come later.

    Where nothing is `detected`, as in `ingest`, the measured ones stay.
    """
    traps = detected.advised if detected else measured_traps(draft)
    objections = {said.subject for said, _ in claims.said(table.ref, Objection) if said.about == "trap"}
    doubted = {t for t in traps if t.identity in objections and t.rests_on_data_alone and not t.suspected}
    traps = [trap.doubted(OBJECTED) if trap in doubted else trap for trap in traps]
    return with_usual_filters(traps, usual_filters(table, claims.on(table.ref), dialect))


def _entries(draft: Draft, found: Sequence[Trap]) -> list[tuple[str, Any]]:
    """What the document should have. Each entry comes with its part in the record, if it gets one."""
    decided, added = draft.keys_by_hash(DECIDED), _added(draft)
    present = {
        decided[h]: entry for entry in draft.document.items(TRAPS_KEY) if (h := entry_hash(entry)) in decided
    }
    dismissed = (said.trap for said in draft.decisions.said(draft.subject, NoTrap))
    settled = {trap.identity for trap in (*added.values(), *dismissed)}
    confirmed = {said.trap.identity for said in draft.decisions.said(draft.subject, ConfirmsTrap)}
    found = [trap.witnessed(Origin.PERSON) if trap.identity in confirmed else trap for trap in found]
    # A measurement outranks a claim that says the same.
    ours = {trap.identity: trap for trap in sorted(found, key=lambda trap: trap.origin is Origin.DATA)}
    entries: list[tuple[str, Any]] = [
        (f"{FOUND}:{trap.identity}", as_field(trap))
        for trap in found
        if ours[trap.identity] is trap and trap.identity not in settled
    ]
    for name, trap in added.items():
        # An entry keeps a person's spelling and their own keys. Two branches may each have recorded it.
        same = (entry for entry in present.values() if read_entry(entry) == trap)
        entries.append((f"{DECIDED}:{name}", next(same, None) or present.get(name, {}) | as_field(trap)))
    return [*entries, *(("", entry) for entry in _undecided(draft))]


def _added(draft: Draft) -> dict[str, Trap]:
    """People's traps, by the ids of their decisions."""
    claims = draft.decisions.on(draft.subject)
    return {signature_of(c).id: c.statement.trap for c in claims if isinstance(c.statement, HasTrap)}


def _undecided(draft: Draft) -> list[Any]:
    ours, decided = draft.keys_by_hash(FOUND), draft.keys_by_hash(DECIDED)
    entries = (entry for entry in draft.document.items(TRAPS_KEY) if entry_hash(entry) not in ours)
    return [entry for entry in entries if not _is_decided(draft, entry, decided)]


def _is_decided(draft: Draft, entry: Any, decided: dict[str, str]) -> bool:
    """An entry whose decision is lost counts as new, so that it is not lost too."""
    return draft.decisions.knows(decided.get(entry_hash(entry), ""))

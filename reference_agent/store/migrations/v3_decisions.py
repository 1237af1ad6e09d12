"""A dismissed trap was a memo in its document's record, and a closed item of the queue a file of its own."""

from collections.abc import Mapping
from typing import Any

from reference_agent.catalog import TableRef
from reference_agent.catalog.claims import Dismissal, NoTrap, Signature, trap_named
from reference_agent.okf.document import Document
from reference_agent.store.draft import Draft, subject_of
from reference_agent.store.moves import find_moves
from reference_agent.store.state import State

DISMISSED = "dismissed-trap:"


def migrate(state: State, concepts: Mapping[str, Document]) -> None:
    """Neither had a name or a time. So two branches that each migrate write the same files."""
    decisions, bundle = state.decisions, state.bundle
    moves = find_moves(state, concepts, (), lambda name: Draft(name, bundle.read_bytes(f"{name}.md"), ""))

    def subject(concept_id: str) -> TableRef:
        concept_id = moves.get(concept_id, concept_id)
        return subject_of(concept_id, concepts.get(concept_id, Document()))

    for key in sorted(state.keys_in("upkeep/closed")):
        closed = state.load(key, dict[str, str]) or {}
        concept_id, signature = closed.get("concept", ""), Signature("", "", settles=key.rpartition("/")[2])
        decisions.record(
            subject(concept_id), Dismissal(closed.get("kind", "")), signature=signature, concept=concept_id
        )
        state.delete(key)
    for key in sorted(state.keys_in("concepts")):
        concept_id = key.removeprefix("concepts/")
        is_readable = concept_id in concepts or concept_id in moves  # else it gets its turn in a later run
        if is_readable and DISMISSED in state.text(key) and (record := state.load(key, dict[str, Any])):
            for memo in [name for name in record["parts"] if name.startswith(DISMISSED)]:
                identity = memo.removeprefix(DISMISSED)
                signature = Signature("", "", f"the trap {identity}")
                decisions.record(subject(concept_id), NoTrap(trap_named(identity)), signature=signature)
                del record["parts"][memo]
            state.save(key, record)

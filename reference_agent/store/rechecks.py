"""Notes that a table was looked at again, and that the result was the same.

Traps, verdicts and join searches are each stored with a basis: a fingerprint of the figures that they rest
on. New rows change every basis, but seldom a result. So such a record stays as it is, and its new basis is
noted beside the figures, whose file has changed anyway. New figures replace that file, notes and all.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from reference_agent.store.state import State


def evidence_key(concept_id: str) -> str:
    """The key of a table's `Measurement`."""
    return f"evidence/{concept_id}"


@dataclass(frozen=True)
class _Notes:
    remeasured_at: str = ""
    rechecked: dict[str, str] = field(default_factory=dict)  # the latest basis, by the one that is stored


class Rechecks:
    """One table's notes, as they are when first asked for. A lost note costs one more look."""

    def __init__(self, state: State, concept_id: str) -> None:
        self._state, self._key = state, evidence_key(concept_id)

    @property
    def remeasured_at(self) -> str:
        """When the figures last came out the same; empty if that was not noted."""
        return self._notes.remeasured_at

    def latest(self, stored_basis: str) -> str:
        """The newest basis for which a result that is stored under this one is known to hold."""
        return self._notes.rechecked.get(stored_basis, stored_basis)

    def note_remeasured(self, at: str) -> None:
        self._save(replace(self._notes, remeasured_at=at))

    def note_same_results(self, new_bases: Mapping[str, str]) -> None:
        """`new_bases` has tonight's basis for each stored one."""
        merged = {**self._notes.rechecked, **new_bases}
        self._save(replace(self._notes, rechecked={old: new for old, new in merged.items() if old != new}))

    @cached_property
    def _notes(self) -> _Notes:
        return self._state.load(self._key, _Notes) or _Notes()

    def _save(self, notes: _Notes) -> None:
        if notes != self._notes:
            self._state.amend(self._key, notes)
            self._notes = notes

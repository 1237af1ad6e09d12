"""The hashes that a document's parts had before some of its values became private.

A merge can bring that text back without its record, and it would then pass for a person's. These hashes have
a file of their own, which no branch from before can conflict with.
"""

from dataclasses import dataclass

from reference_agent.store.ownership import HASH, record_key
from reference_agent.store.state import State, fingerprint

RETIRED = "privacy/retired"


@dataclass(frozen=True)
class _Retired:
    hashes: tuple[str, ...] = ()


def retired_hashes(state: State, concept_id: str) -> frozenset[str]:
    return frozenset((state.load(f"{RETIRED}/{concept_id}", _Retired) or _Retired()).hashes)


def last_clearing(state: State) -> str:
    """A mark that changes whenever values are taken out of the bundle."""
    return fingerprint([state.text(key).split() for key in sorted(state.keys_in(RETIRED))])[:8]


def retire(state: State, concept_id: str) -> None:
    """By the record's text, since after a merge it may hold two hashes for one part."""
    if hashes := set(HASH.findall(state.text(record_key(concept_id)))):
        hashes |= retired_hashes(state, concept_id)
        state.save(f"{RETIRED}/{concept_id}", _Retired(tuple(sorted(hashes))))

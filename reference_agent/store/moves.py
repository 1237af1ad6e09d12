"""A document that a person moved or renamed gets its state back."""

import posixpath
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

from reference_agent.okf.errors import DocumentError
from reference_agent.store.draft import Draft
from reference_agent.store.ownership import Record
from reference_agent.store.state import State


def find_moves(
    state: State, concepts: Collection[str], first: Iterable[str], draft_of: Callable[[str], Draft]
) -> dict[str, str]:
    """The new id for each old one. A document is known by its `resource`, or else by its type and title.

    Of several copies, one in `first` is taken.
    """
    recorded = {key.removeprefix("concepts/") for key in state.keys_in("concepts")}
    strays = [
        name for name in dict.fromkeys([*first, *concepts]) if name in concepts and name not in recorded
    ]
    vacant: dict[tuple[str, ...], str] = {}
    for name in sorted(recorded - set(concepts)) if strays else ():
        if posixpath.basename(name) != "index" and (record := state.load(f"concepts/{name}", Record)):
            keys = ("resource",) if "field:resource" in record.parts else ("type", "title")
            vacant[tuple(record.parts.get(f"field:{key}", "") for key in keys)] = name
    moves = {}
    for name in strays if vacant else ():
        with suppress(DocumentError):
            hash_of = draft_of(name).field_hash
            if old := vacant.pop((hash_of("resource"),), "") or vacant.pop(
                (hash_of("type"), hash_of("title")), ""
            ):
                moves[old] = name
    return moves


def move_state(state: State, old: str, new: str) -> None:
    """The record goes last, since it is what shows that a move is still to be followed."""
    for folder in ("evidence", "concepts"):
        state.move(f"{folder}/{old}", f"{folder}/{new}")

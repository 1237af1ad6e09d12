"""A document that a person moved or renamed gets its state back."""

import posixpath
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

from reference_agent.errors import DocumentError
from reference_agent.store.draft import Draft
from reference_agent.store.ownership import stored_record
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
    if not strays:
        return {}
    vacant: dict[tuple[str, ...], str] = {}  # the ids whose file has gone, by the hashes that identify it
    for name in sorted(recorded - set(concepts)):
        if posixpath.basename(name) != "index" and (record := stored_record(state, name)):
            keys = ("resource",) if "field:resource" in record.parts else ("type", "title")
            vacant[tuple(record.parts.get(f"field:{key}", "") for key in keys)] = name
    if not vacant:
        return {}
    moves = {}
    for name in strays:
        with suppress(DocumentError):
            hash_of = draft_of(name).field_hash
            by_resource, by_title = (hash_of("resource"),), (hash_of("type"), hash_of("title"))
            if old := vacant.pop(by_resource, "") or vacant.pop(by_title, ""):
                moves[old] = name
    return moves


def move_state(state: State, old: str, new: str) -> None:
    """`concepts` goes last: after a crash, `find_moves` knows by it that the move is unfinished."""
    for folder in ("evidence", "traps", "dropped", "concepts"):
        state.move(f"{folder}/{old}", f"{folder}/{new}")

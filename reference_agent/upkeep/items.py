"""An item of the queue: a finding with choices."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import StrEnum
from typing import Any

from reference_agent.catalog import TableRef
from reference_agent.catalog.claims import ConfirmsTrap, Dismissal, Edit, JoinsTo, NoJoin, NoTrap
from reference_agent.catalog.suggestions import Suggestion
from reference_agent.findings import MEMBERS_SHOWN, Finding, grouped
from reference_agent.store.renames import Rename
from reference_agent.store.state import fingerprint

_NOTE = Edit("note", "")
_KEYS = ("id", "kind", "concept", "message", "sides", "choices", "text")  # of `queue --json`


class ItemKind(StrEnum):
    """Worst first."""

    REFUTED = "refuted-claim"
    BROKEN_DEFINITION = "broken-definition"
    DEFINITIONS_DIFFER = "definitions-differ"
    WEAKENED_JOIN = "weakened-join"
    BROKEN_QUERY = "broken-query"
    CONTRADICTION = "contradiction"
    SOURCE_CHANGED = "source-changed"
    ORIGINS_DISAGREE = "origins-disagree"
    SUSPECTED_TRAP = "suspected-trap"
    DOUBTED_JOIN = "doubted-join"
    DOUBTED_KEY = "doubted-key"
    AMBIGUOUS_JOIN = "ambiguous-join"
    SUGGESTION = "suggestion"
    OUTDATED_REVIEW = "outdated-review"
    DUPLICATE = "duplicate"
    UNDESCRIBED = "undescribed-column"


@dataclass(frozen=True)
class Side:
    who: str
    says: str  # inline markdown, with its evidence


@dataclass(frozen=True)
class ItemChoice:
    name: str
    meaning: str
    # That it would record; None for a review, which OKF records.
    statement: Edit | JoinsTo | NoJoin | ConfirmsTrap | NoTrap | Suggestion | Dismissal | None
    concept: str = ""  # that an edit is on, if not the item's


@dataclass(frozen=True, kw_only=True)
class Item(Finding):
    """Its message is inline markdown."""

    facts: object  # part of the id, so that an item which was closed returns when they change
    sides: tuple[Side, ...] = ()
    choices: tuple[ItemChoice, ...] = ()
    own_words: Edit = _NOTE  # where a person's own text goes
    members: tuple["Item", ...] = ()  # that settling a group settles
    own_id: str = ""  # of one that is stored, and so keeps its id when its table is renamed

    @property
    def id(self) -> str:
        return self.own_id or fingerprint(self.kind, self.concept, self.facts)[:8]

    def former_ids(self, table: TableRef, concept: str, renames: Sequence[Rename]) -> Iterator[str]:
        """Its id on that concept, and before each rename. `table` is the one that it is on now."""
        named = table, self.facts
        yield fingerprint(self.kind, concept, self.facts)[:8]
        for rename in reversed(renames):
            if not rename.column or rename.table in repr(named):
                named = _respelled(named, rename.to, rename.column or rename.table)
                yield fingerprint(self.kind, concept, named[1])[:8]

    def as_json(self, keys: Iterable[str] = _KEYS) -> dict[str, Any]:
        return super().as_json(keys) | {
            "sides": [{"who": side.who, "says": side.says} for side in self.sides],
            "choices": [{"name": choice.name, "meaning": choice.meaning} for choice in self.choices],
            "text": "note" if self.own_words.part == "note" else "description",
        }


def in_groups(items: Iterable[Item]) -> list[Item]:
    """A group shows its first members as its sides, and has the choices that all of them have."""

    def completed(group: Item) -> Item:
        members = group.members
        shared = [c for c in group.choices if all(c.name in (o.name for o in m.choices) for m in members)]
        sides = tuple(Side(each.concept, each.message) for each in members[:MEMBERS_SHOWN])
        return replace(group, facts=sorted(each.id for each in members), sides=sides, choices=tuple(shared))

    return [completed(each) if each.members else each for each in grouped(items)]


def _respelled(value: Any, name: str, other: str) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return replace(
            value, **{f.name: _respelled(getattr(value, f.name), name, other) for f in fields(value)}
        )
    if isinstance(value, tuple | list):
        return tuple(_respelled(each, name, other) for each in value)
    return re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", lambda _: other, value) if type(value) is str else value

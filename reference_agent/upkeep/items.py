"""An item of the queue: a finding with choices."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from typing import Any

from reference_agent.catalog import TableRef
from reference_agent.catalog.claims import ConfirmsTrap, Dismissal, Edit, JoinsTo, NoJoin, NoTrap, Reviewed
from reference_agent.catalog.suggestions import Suggestion
from reference_agent.findings import MEMBERS_SHOWN, Finding, grouped
from reference_agent.okf.markup import code
from reference_agent.store.renames import Rename
from reference_agent.store.state import fingerprint
from reference_agent.upkeep.kinds import ItemKind

_NOTE = Edit("note", "")
_KEYS = ("id", "kind", "concept", "heading", "message", "stake", "dismissing", "writing")


@dataclass(frozen=True)
class ItemSide:
    who: str
    says: str  # inline markdown, with its evidence


@dataclass(frozen=True)
class ItemChoice:
    name: str
    label: str  # of its button; plain text
    meaning: str  # what it will do; inline markdown
    statement: (
        Edit | JoinsTo | NoJoin | ConfirmsTrap | NoTrap | Suggestion | Dismissal | Reviewed
    )  # to record
    concept: str = ""  # that an edit is on, if not the item's


@dataclass(frozen=True, kw_only=True)
class Item(Finding):
    """Its message is inline markdown."""

    facts: object  # part of the id, so that an item which was closed returns when they change
    sides: tuple[ItemSide, ...] = ()
    choices: tuple[ItemChoice, ...] = ()
    own_words: Edit = _NOTE  # where a person's own text goes
    members: tuple["Item", ...] = ()  # that settling a group settles
    scale: str = ""  # a sentence on the size and use of its table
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

    @property
    def heading(self) -> str:
        return ItemKind(self.kind).heading

    @property
    def stake(self) -> str:
        return f"{ItemKind(self.kind).stake} {self.scale}".rstrip()

    @property
    def details(self) -> list[ItemSide]:
        """The sides that add something to the message."""
        return [side for side in self.sides if side.says.rstrip(".") not in self.message]

    @property
    def dismissing(self) -> str:
        """What that will do."""
        returns = "" if self.own_id else " You are asked again only if the facts change."
        return ItemKind(self.kind).if_left + returns

    @property
    def writing(self) -> str:
        """What a person's own text will do."""
        if self.own_words.part == "note":
            pages = "each page" if len({each.concept for each in self.members}) > 1 else "the page"
            return f"Adds your note to {pages}. {ItemKind(self.kind).if_left}"
        of = f" of {code(self.own_words.column)}" if self.own_words.column else ""
        return f"Makes your text the description{of}{' in each table' if self.members else ''}."

    def as_json(self, keys: Iterable[str] = _KEYS) -> dict[str, Any]:
        return super().as_json(keys) | {
            "sides": list(map(asdict, self.sides)),
            "details": list(map(asdict, self.details)),
            "choices": [{"name": c.name, "label": c.label, "meaning": c.meaning} for c in self.choices],
            "text": "note" if self.own_words.part == "note" else "description",
        }


def in_groups(items: Iterable[Item]) -> list[Item]:
    """A group shows its first members as its sides, and has the choices that all of them have."""

    def completed(group: Item) -> Item:
        members = group.members
        return replace(
            group,
            facts=sorted(each.id for each in members),
            sides=tuple(ItemSide(each.concept, each.message) for each in members[:MEMBERS_SHOWN]),
            choices=tuple(
                replace(choice, meaning=f"For each of the {len(members):,}: {choice.meaning}")
                for choice in group.choices
                if all(choice.name in (other.name for other in each.choices) for each in members)
            ),
            scale="",
        )

    return [completed(each) if each.members else each for each in grouped(items)]


def _respelled(value: Any, name: str, other: str) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return replace(
            value, **{f.name: _respelled(getattr(value, f.name), name, other) for f in fields(value)}
        )
    if isinstance(value, tuple | list):
        return tuple(_respelled(each, name, other) for each in value)
    return re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", lambda _: other, value) if type(value) is str else value

"""An item of the queue, and what each way of settling it does."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from reference_agent.documents.descriptions.conflicts import Conflict
from reference_agent.store.state import fingerprint


class ItemKind(StrEnum):
    """Worst first."""

    REFUTED = "refuted-claim"
    WEAKENED_JOIN = "weakened-join"
    CONTRADICTION = "contradiction"
    SOURCE_CHANGED = "source-changed"
    ORIGINS_DISAGREE = "origins-disagree"
    AMBIGUOUS_JOIN = "ambiguous-join"
    OUTDATED_REVIEW = "outdated-review"
    DUPLICATE = "duplicate"
    UNDESCRIBED = "undescribed-column"


@dataclass(frozen=True)
class Describe:
    column: str  # empty for the concept's own description
    text: str = ""


@dataclass(frozen=True)
class Resolve:
    conflict: Conflict
    take_source: bool


@dataclass(frozen=True)
class ChooseJoin:
    condition: str
    is_right: bool


@dataclass(frozen=True)
class Overrule:
    concept: str
    quote: str
    by_concept: str


@dataclass(frozen=True)
class Supersede:
    concept: str
    by_concept: str


@dataclass(frozen=True)
class MarkReviewed:
    pass


Effect = Describe | Resolve | ChooseJoin | Overrule | Supersede | MarkReviewed


@dataclass(frozen=True)
class Side:
    who: str
    says: str  # inline markdown, with its evidence


@dataclass(frozen=True)
class Choice:
    name: str
    meaning: str
    effect: Effect


@dataclass(frozen=True)
class Item:
    kind: ItemKind
    concept: str
    message: str  # inline markdown
    facts: object  # part of the id, so that an item which was closed returns when they change
    sides: tuple[Side, ...] = ()
    choices: tuple[Choice, ...] = ()
    describes: str | None = None  # the column, or "", that a person's own words describe; None for a note

    @property
    def id(self) -> str:
        return fingerprint(self.kind, self.concept, self.facts)[:8]

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "kind": self.kind.value,
            "concept": self.concept,
            "message": self.message,
            "sides": [{"who": side.who, "says": side.says} for side in self.sides],
            "choices": [{"name": choice.name, "meaning": choice.meaning} for choice in self.choices],
            "text": "note" if self.describes is None else "description",
        }

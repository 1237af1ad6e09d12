"""What is left of the web agent's findings after the guards."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from reference_agent.catalog import Join
from reference_agent.catalog.claims import Claim
from reference_agent.documents.editing.typed_text import CHECKED, FLAGGED, NOT_RUN
from reference_agent.documents.pages.notes import Note
from reference_agent.findings import Finding
from reference_agent.okf.markup import one_line

ReferenceKind = Literal["metric", "join", "entity", "enum", "glossary", "convention"]


@dataclass(frozen=True)
class Reference:
    """It gets its id only when it is saved: by then another page may have written one of the same title."""

    kind: ReferenceKind
    title: str
    description: str
    body: str  # with links that are relative to `folder`
    concepts: tuple[str, ...]
    sql: str = ""
    sql_standing: str = ""  # a sentence on how the SQL was checked
    join: Join | None = None
    value_lists: tuple[Claim, ...] = ()


@dataclass
class PageFacts:
    notes: list[tuple[str, Note]] = field(default_factory=list)  # each with its concept's id
    value_lists: list[tuple[tuple[str, str], Claim]] = field(default_factory=list)  # by concept id and column
    references: list[Reference] = field(default_factory=list)
    follow: list[str] = field(default_factory=list)
    advice: list[Claim] = field(default_factory=list)  # the notes' usual filters and deprecations
    definitions: dict[str, Claim] = field(default_factory=dict)  # by name

    def extend(self, more: "PageFacts") -> None:
        self.notes += more.notes
        self.value_lists += more.value_lists
        self.references += more.references
        self.follow += more.follow
        self.advice += more.advice
        self.definitions |= more.definitions

    def repaired(self, later: "PageFacts") -> "PageFacts":
        """A repair's facts, and the sound ones on which it is silent."""
        places = {(concept_id, note.column) for concept_id, note in later.notes}
        titles = {reference.title.casefold() for reference in later.references}
        advised = {advice.table for advice in later.advice}
        kept = PageFacts(
            [(name, note) for name, note in self.notes if (name, note.column) not in places],
            [(place, listed) for place, listed in self.value_lists if place not in places],
            [reference for reference in self.references if reference.title.casefold() not in titles],
            list(self.follow),
            [advice for advice in self.advice if advice.table not in advised],
            dict(self.definitions),
        )
        kept.extend(later)
        return kept


def sql_standing(warnings: Sequence[Finding], was_run: bool) -> str:
    """Of each warning only the first clause: its evidence has figures, which would change with each run."""
    if not warnings:
        return CHECKED if was_run else NOT_RUN
    clauses = (f"{re.split(r'[.:](?: |$)', each.message)[0]} ({each.rule})" for each in warnings)
    return f"{FLAGGED} {one_line('; '.join(clause[0].lower() + clause[1:] for clause in clauses))}."


def folder(kind: ReferenceKind) -> str:
    return {"metric": "references/metrics", "join": "references/joins"}.get(kind, "references")

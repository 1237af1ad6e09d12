"""The model's objections: finding the trap, key or join that each one means, however it is named."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import BaseModel, Field, model_validator

from reference_agent.catalog import Origin, Table
from reference_agent.catalog.claims import Key, Objection
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.documents.traps.lines import label
from reference_agent.evidence.privacy.values import holds_private_value
from reference_agent.guards.problems import BadPiece
from reference_agent.guards.text import Destination, check_plain
from reference_agent.okf import markup
from reference_agent.sql.joins import on_clause

MAX_OBJECTIONS = 8

_LONGEST = 400  # characters
_ALL_KINDS = ("key", "join", *TrapKind, *(label(Trap(kind)) for kind in TrapKind))
_REASONS = ("reason", "why", "because", "explanation", "text")


class ObjectionText(BaseModel):
    about: str = Field(json_schema_extra={"maxLength": 200})
    columns: list[str] = Field([], json_schema_extra={"maxItems": 4})
    reason: str = Field(json_schema_extra={"maxLength": _LONGEST})

    @model_validator(mode="before")
    @classmethod
    def _gathered(cls, sent: Any) -> Any:
        """Whatever else a model sends, such as `kind` or `column`, helps to name the thing."""
        if isinstance(sent, str):
            return {"about": "", "reason": sent}
        if not isinstance(sent, dict):
            return sent
        reason = next((sent[key] for key in _REASONS if key in sent), "")
        names = (str(value) for key, value in sent.items() if key not in _REASONS)
        return {"about": " ".join(names), "reason": reason}


@dataclass(frozen=True)
class Target:
    """Something that the message states of a table."""

    about: Literal["trap", "key", "join"]
    subject: str  # as in `Objection`
    kinds: tuple[str, ...]  # what its kind may be called; the first is the message's word
    names: tuple[str, ...]  # its columns, and any other table
    witness: Origin | None  # None if it rests on the data alone

    def __str__(self) -> str:
        return f"“{self.kinds[0]}” ({markup.codes(self.names, 4)})" if self.names else f"“{self.kinds[0]}”"


def targets_in(table: Table, knowledge: Knowledge, tested_keys: Collection[tuple[str, ...]]) -> list[Target]:
    """`tested_keys` are those that the team tests, also in a table with the same rows."""
    targets = []
    for trap in (*knowledge.traps.get(table.ref, ()), *knowledge.suspected.get(table.ref, ())):
        names = tuple(dict.fromkeys(filter(None, (*trap.columns, trap.of))))
        witness = None if trap.rests_on_data_alone else trap.witness or trap.origin
        targets.append(Target("trap", trap.identity, (label(trap), trap.kind), names, witness))
    if key := knowledge.profile(table).key:
        tested = Origin.DBT if any({*key} == {*each} for each in tested_keys) else None
        witness = witness_of_key(table, knowledge) or tested
        targets.append(Target("key", ",".join(key), ("key", "grain"), key, witness))
    for join in knowledge.joins.get(table.ref, ()):
        other = join.partner_of(table.ref)
        names = tuple(dict.fromkeys((*join.columns, *join.to_columns, other.rpartition(".")[2])))
        witness = None if join.origin is Origin.DATA else join.origin
        clause = on_clause(join, knowledge.catalog)
        targets.append(Target("join", clause, ("join", "foreign key"), names, witness))
    return targets


def witness_of_key(table: Table, knowledge: Knowledge) -> Origin | None:
    key = {*knowledge.profile(table).key}
    if key == {*table.primary_key}:
        return Origin.SOURCE
    claims = (checked.claim for checked in knowledge.claims.get(table.ref, ()))
    return next(
        (c.origin for c in claims if isinstance(c.statement, Key) and {*c.statement.columns} == key), None
    )


def checked_objection(given: ObjectionText, targets: Sequence[Target], place: Destination) -> Objection:
    """Raises `BadPiece` if it changes nothing. A reason that fails the guards is left out of it."""
    if not given.reason.strip():
        raise BadPiece("malformed", "it has no reason, so it changes nothing")
    target = _meant(given, targets)
    if target.witness:
        raise BadPiece("witnessed", f"{target} has {target.witness.speaker} as its witness, so it stands")
    reason, problems = check_plain(markup.shortened(given.reason, _LONGEST - 1), place, _LONGEST)
    return Objection(
        target.about, target.subject, "" if problems or holds_private_value([reason]) else reason
    )


def without_objections(knowledge: Knowledge, table: Table) -> Knowledge:
    """As it was before the model objected. Shown a trap as suspected, it would not object again."""
    subjects = {said.subject for said in objections_on(table, knowledge)}
    doubted = knowledge.suspected.get(table.ref, ())
    lifted = [trap for trap in doubted if trap.identity in subjects and trap.is_objected_to]
    if not lifted:
        return knowledge
    stated = [*knowledge.traps.get(table.ref, ()), *(replace(t, suspected=False, doubt="") for t in lifted)]
    return replace(
        knowledge,
        traps={**knowledge.traps, table.ref: sorted(stated, key=lambda trap: trap.kind.rank)},
        suspected={**knowledge.suspected, table.ref: [trap for trap in doubted if trap not in lifted]},
    )


def objections_on(table: Table, knowledge: Knowledge) -> Iterator[Objection]:
    said = (checked.claim.statement for checked in knowledge.claims.get(table.ref, ()))
    return (each for each in said if isinstance(each, Objection))


def _meant(given: ObjectionText, targets: Sequence[Target]) -> Target:
    """By its kind, and then by its names. The reason counts only where `about` leaves it open."""
    about, reason = _words(given.about), _words(given.reason)
    spelt = {kind.replace("-", "_"): _words(kind) for kind in TrapKind}
    as_kinds = about + "".join(words for name, words in spelt.items() if _words(name) in about)
    found = [target for target in targets if " trap " not in about or target.about == "trap"]
    if of_its_kind := _most_named(found, as_kinds, by_kind=True):
        found = of_its_kind
    elif "=" in given.about and " trap " not in about:
        found = [target for target in found if target.about == "join"]
    elif any(_words(name) in as_kinds for name in _ALL_KINDS):
        found = []  # of a kind that the table does not have
    else:
        named = _most_named(found, about)
        found = (
            _most_named(named or found, reason, by_kind=True) or named or (found if " trap " in about else [])
        )
    for text in (about, reason):
        found = _most_named(found, text) or found
    if len(found) != 1:
        problem = "it fits several things; add `columns`" if found else "the message states no such thing"
        raise BadPiece("unknown-name", f"{problem}, so it changes nothing")
    return found[0]


def _most_named(targets: Sequence[Target], text: str, by_kind: bool = False) -> list[Target]:
    def score(target: Target) -> int:
        if by_kind:  # the longest, so that a foreign key is no key
            return max((len(kind) for kind in target.kinds if _words(kind) in text), default=0)
        return sum(_words(name) in text for name in target.names)

    best = max(map(score, targets), default=0)
    return [target for target in targets if best and score(target) == best]


def _words(text: str) -> str:
    """With a space around each, and no plural. An underscore is part of a name."""
    words = re.findall(r"\w+", text[:2_000].casefold())
    return f" {' '.join(word.removesuffix('s') for word in words)} "

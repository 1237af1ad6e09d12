"""People's decisions. Each is a claim in a file of its own, and so is each taking back, so branches merge."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar, get_args

from reference_agent import clock
from reference_agent.catalog import Origin, TableRef
from reference_agent.catalog.claims import (
    Claim,
    ConfirmsTrap,
    Edit,
    HasTrap,
    JoinsTo,
    NoJoin,
    NoTrap,
    Place,
    Signature,
    Statement,
)
from reference_agent.okf import ids
from reference_agent.okf.trust import format_time
from reference_agent.store.renames import Rename
from reference_agent.store.state import DECIDED, FOLDER, State, fingerprint

S = TypeVar("S")

_TAKEN_BACK, _RENAMES = "decisions/taken-back", "decisions/renames"

UNREADABLE = "This decision cannot be read, and does not count. Restore it from git, or delete it."


@dataclass(frozen=True)
class _Decided(Generic[S]):
    table: TableRef  # for a decision on another concept, its id
    statement: S
    signature: Signature
    concept: str = ""
    after: tuple[str, ...] = ()  # the renames that do not apply, since their old name was in use again


_KINDS: dict[str, Any] = {kind.__name__: _Decided[kind] for kind in get_args(Statement)}  # type: ignore[valid-type]


class Decisions:
    """Of the decisions on one topic the latest stands, whichever branch it was made on.

    Claims are given with today's names of tables and columns. Nothing is read before it is needed, and
    nothing is read twice: whoever outlives a command must watch `mark_of_decisions`.
    """

    def __init__(self, state: State) -> None:
        self._state = state
        self._files: dict[str, tuple[str, _Decided[Any]]] = {}  # key and content, by id

    def reload(self) -> None:
        for name in ("renames", "_taken_back", "_by_table"):
            vars(self).pop(name, None)

    def __iter__(self) -> Iterator[Claim]:
        """Those that stand."""
        return iter({topic_of(claim): claim for claim in self.history()}.values())

    def history(self) -> list[Claim]:
        """All that are not taken back, the oldest first."""
        return sorted((claim for claims in self._by_table.values() for claim in claims), key=_order)

    def on(self, table: TableRef) -> list[Claim]:
        """Those that stand on a table, which may be given by a former name."""
        in_order = sorted(self._by_table.get(self.ref_now(table), ()), key=_order)
        return list({topic_of(claim): claim for claim in in_order}.values())

    def said(self, table: TableRef, kind: type[S]) -> list[S]:
        return [claim.statement for claim in self.on(table) if isinstance(claim.statement, kind)]

    def knows(self, name: str) -> bool:
        """Whether a decision has or had this id."""
        return name in self._taken_back or (bool(self._by_table) and name in self._files)

    @property
    def unreadable(self) -> list[str]:
        """The paths of damaged files. They are never replaced."""
        keys = self._state.keys_in(DECIDED) | self._state.keys_in(_RENAMES)
        renames = {rename.id for rename in self.renames}
        lost = (key for key in sorted(keys) if not (self.knows(key[-8:]) or key[-8:] in renames))
        paths = [f"{FOLDER}/{key}.json" for key in lost]
        self._state.damaged.difference_update(paths)  # those are harmless, and these are not
        return paths

    def record(
        self,
        table: TableRef,
        statement: Statement,
        by: str = "",
        replaced: str = "",
        *,
        signature: Signature | None = None,
        concept: str = "",
        settles: str = "",
    ) -> Claim:
        """Deciding what stands already changes nothing, so a step that is cut short may be repeated.

        A `signature` takes the place of `by`, `replaced` and `settles`. With an empty time, it stays so.
        """
        signature = signature or Signature(by, format_time(clock.now()), replaced, settles=settles)
        after = tuple(rename.id for rename in self.renames if rename.is_over)
        stored = _Decided(table, statement, signature, concept, after)
        claim = self._as_now(stored)
        earlier = [old for old in self.history() if topic_of(old) == topic_of(claim)]
        if earlier and is_same(earlier[-1], claim) and not (signature.settles or signature.weakness):
            return earlier[-1]
        earlier = earlier or [old for old in self.on(table) if _edit_one_part(old, claim)]
        if earlier and signature.at and _order(earlier[-1])[0] >= signature.at:
            signature = replace(signature, at=_a_second_after(_order(earlier[-1])[0]))
        # What was taken back can be decided again within the second.
        while (name := fingerprint(table, statement, concept, signature)[:8]) in self._taken_back:
            if not signature.at:
                return claim
            signature = replace(signature, at=_a_second_after(signature.at))
        key = f"{DECIDED}/{ids.slug(table)[:60]}-{type(statement).__name__}-{name}"
        return self._keep(key, replace(stored, signature=replace(signature, id=name)))

    def take_back(self, claim: Claim) -> None:
        """The mark says nothing more, so two branches write the same one. Only the log names who it was."""
        name = signature_of(claim).id
        self._by_table[claim.table].remove(claim)
        self._state.save(f"{_TAKEN_BACK}/{name}", {"taken_back": True})
        self._taken_back.add(name)
        self._state.delete(self._files.pop(name)[0])

    def amend(self, claim: Claim, signature: Signature, **fields: object) -> Claim:
        """Change a decision's signature and statement in place, as when values have become private."""
        self._by_table[claim.table].remove(claim)
        key, stored = self._files[signature.id]
        return self._keep(
            key, replace(stored, signature=signature, statement=replace(stored.statement, **fields))
        )

    @cached_property
    def renames(self) -> list[Rename]:
        return sorted(self._state.load_all(_RENAMES, Rename), key=lambda rename: (rename.step, rename.id))

    def note_rename(self, rename: Rename) -> None:
        """A new one, or one that is over. Noting it again changes nothing."""
        if not rename.step:
            if any(replace(known, step=0) == rename for known in self.renames):
                return
            rename = replace(rename, step=len(self.renames) + 1)
        self._state.save(f"{_RENAMES}/{rename.id}", rename)
        self.reload()

    def ref_now(self, table: TableRef) -> TableRef:
        for rename in (rename for rename in self.renames if not (rename.column or rename.is_over)):
            table = TableRef(rename.to) if rename.table == table else table
        return table

    def renamed(self, table: TableRef, statement: S) -> S:
        """What a person's words mean today, if they use a name that has gone."""
        after = tuple(rename.id for rename in self.renames if rename.is_over)
        now: Any = self._as_now(_Decided(table, statement, Signature("", ""), after=after)).statement
        return now  # type: ignore[no-any-return]

    @cached_property
    def _taken_back(self) -> set[str]:
        return {key.rpartition("/")[2] for key in self._state.keys_in(_TAKEN_BACK)}

    @cached_property
    def _by_table(self) -> dict[TableRef, list[Claim]]:
        found: dict[TableRef, list[Claim]] = {}
        for key in sorted(self._state.keys_in(DECIDED)):
            _, kind, name = f"--{key}".rsplit("-", 2)
            if name in self._taken_back:  # a merge has brought it back
                if self._state.is_locked:
                    self._state.delete(key)
            elif kind in _KINDS and (stored := self._state.load(key, _KINDS[kind])):
                self._files[stored.signature.id] = key, stored
                claim = self._as_now(stored)
                found.setdefault(claim.table, []).append(claim)
        return found

    def _keep(self, key: str, stored: _Decided[Any]) -> Claim:
        claim = self._as_now(stored)
        self._by_table.setdefault(claim.table, []).append(claim)
        self._files[stored.signature.id] = key, stored
        self._state.save(key, stored)
        return claim

    def _as_now(self, stored: _Decided[Any]) -> Claim:
        place = Place(concept=stored.concept)
        claim = Claim(stored.table, stored.statement, Origin.PERSON, place, stored.signature)
        for rename in self.renames:
            claim = claim if rename.id in stored.after else rename.applied_to(claim)
        return claim


def mark_of_decisions(root: Path) -> frozenset[Path]:
    """It changes whenever a decision is made or taken back, which need not change a document."""
    return frozenset((root / FOLDER / "decisions").rglob("*.json"))


def signature_of(claim: Claim) -> Signature:
    assert claim.signature
    return claim.signature


def is_same(one: Claim, other: Claim) -> bool:
    return (one.table, one.statement) == (other.table, other.statement)


def topic_of(claim: Claim) -> Hashable:
    """Decisions with one topic replace each other."""
    said = claim.statement
    if isinstance(said, JoinsTo | NoJoin):  # in either direction
        pairs = zip(said.columns, said.to_columns, strict=False)
        return frozenset(frozenset([(claim.table, one), (said.to_table, other)]) for one, other in pairs)
    if isinstance(said, HasTrap | NoTrap | ConfirmsTrap):
        return claim.table, said.trap.identity
    return signature_of(claim).id


def _edit_one_part(one: Claim, other: Claim) -> bool:
    """Both stand, and their order matters all the same."""
    first, second = one.statement, other.statement
    if not (isinstance(first, Edit) and isinstance(second, Edit)):
        return False
    return (first.part, first.column) == (second.part, second.column)


def _order(claim: Claim) -> tuple[str, bool, str]:
    """Where the times do not tell, a rejection counts as the later."""
    return signature_of(claim).at, isinstance(claim.statement, NoJoin | NoTrap), signature_of(claim).id


def _a_second_after(moment: str) -> str:
    return format_time(datetime.fromisoformat(moment) + timedelta(seconds=1))

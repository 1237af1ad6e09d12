"""The claims that a bundle keeps, with their verdicts: one record for each table and origin."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, get_args

import msgspec

from reference_agent.catalog import Origin, TableRef
from reference_agent.catalog.claims import CheckedClaim, Claim, Place, Statement, Verdict
from reference_agent.store.state import FOLDER, State, named_key, plain

S = TypeVar("S")

_SET_ASIDE = Verdict(detail="set aside")  # stored in place of the verdict on a hidden claim
_KINDS = {kind.__name__: kind for kind in get_args(Statement)}


@dataclass(frozen=True)
class _StoredClaim:
    kind: str  # the name of the statement's class, which must therefore stay
    statement: dict[str, Any]
    place: Place = field(default_factory=Place)
    verdict: Verdict = field(default_factory=Verdict)


@dataclass(frozen=True)
class _StoredClaims:
    table: TableRef
    origin: Origin
    claims: tuple[_StoredClaim, ...]


class ClaimStore:
    """Constructing one only reads. Without a state it is empty. A reader may ask for `only` one table."""

    def __init__(self, state: State | None, only: TableRef | None = None) -> None:
        self._state = state
        self._tables: dict[TableRef, dict[Origin, list[CheckedClaim]]] = {}
        self.changed: set[TableRef] = set()  # the tables with new claims or verdicts; a reader may clear it
        if state:
            keys = [named_key(f"claims/{origin}", only) for origin in Origin] if only else None
            self._load(state, keys or sorted(state.keys_in("claims")))

    def _load(self, state: State, keys: Iterable[str]) -> None:
        for key in keys:
            try:
                if record := state.load(key, _StoredClaims):
                    self._tables.setdefault(record.table, {})[record.origin] = _unpacked(record)
            except (KeyError, ValueError):
                state.damaged.add(f"{FOLDER}/{key}.json")

    def __iter__(self) -> Iterator[CheckedClaim]:
        return (checked for table in sorted(self._tables) for checked in self.on(table))

    @property
    def tables(self) -> set[TableRef]:
        return {table for table in self._tables if self.on(table)}

    def on(self, table: TableRef) -> list[CheckedClaim]:
        """All claims on a table, the strongest origin first, except those that are set aside."""
        if not (by_origin := self._tables.get(table)):
            return []
        claims = (checked for origin in Origin for checked in by_origin.get(origin, ()))
        return [checked for checked in claims if checked.verdict != _SET_ASIDE]

    def made_by(self, origin: Origin) -> list[Claim]:
        """Also those that are set aside."""
        return [checked.claim for by_origin in self._tables.values() for checked in by_origin.get(origin, ())]

    def said(self, table: TableRef, kind: type[S]) -> list[tuple[S, CheckedClaim]]:
        """The table's statements of one kind, the strongest origin first."""
        return [(c.claim.statement, c) for c in self.on(table) if isinstance(c.claim.statement, kind)]

    def replace(
        self, origin: Origin, claims: Iterable[Claim], was_read: Callable[[Claim], bool] = lambda claim: True
    ) -> None:
        """Make these what the origin says.

        A claim that is made again keeps its verdict. If only a part of the origin was read, such as one file
        or what it says of one table, `was_read` picks the earlier claims that came from that part.
        """
        made: dict[TableRef, dict[Claim, None]] = {}
        for claim in claims:
            made.setdefault(claim.table, {})[claim] = None
        for table in sorted({*made, *self._tables}):
            old = self._tables.get(table, {}).get(origin, [])
            known, fresh = {checked.claim: checked for checked in old}, made.get(table, {})
            new = [checked for checked in old if checked.claim not in fresh and not was_read(checked.claim)]
            new += [known.get(claim) or CheckedClaim(claim) for claim in fresh]
            if set(new) != set(old):
                self._put(table, origin, new)

    def replace_on(self, table: TableRef, origin: Origin, claims: Iterable[CheckedClaim]) -> None:
        """Make these what the origin says of one table, with their verdicts."""
        if (new := list(claims)) != self._tables.get(table, {}).get(origin, []):
            self._put(table, origin, new)

    def keep_verdicts(self, table: TableRef, verdicts: Iterable[CheckedClaim]) -> None:
        """Store new verdicts on claims that are here."""
        new = {checked.claim: checked for checked in verdicts}
        for origin, old in list(self._tables.get(table, {}).items()):
            if (updated := [new.get(checked.claim, checked) for checked in old]) != old:
                self._put(table, origin, updated)

    def set_aside(self, table: TableRef, origin: Origin, is_unfit: Callable[[Claim], bool]) -> None:
        """Hide these claims of an origin that is dear to read again, and bring back its others unchecked."""
        changed = [
            CheckedClaim(each.claim, _SET_ASIDE if unfit else Verdict())
            for each in self._tables.get(table, {}).get(origin, ())
            if (unfit := is_unfit(each.claim)) != (each.verdict == _SET_ASIDE)
        ]
        self.keep_verdicts(table, changed)

    def restate(self, checked: CheckedClaim, statement: Statement) -> None:
        """Put other words in the place of a claim that is here."""
        claim = checked.claim
        new = replace(checked, claim=replace(claim, statement=statement))
        self._put(
            claim.table,
            claim.origin,
            [new if c is checked else c for c in self._tables[claim.table][claim.origin]],
        )

    def _put(self, table: TableRef, origin: Origin, claims: list[CheckedClaim]) -> None:
        self._tables.setdefault(table, {})[origin] = claims
        self.changed.add(table)
        key = named_key(f"claims/{origin}", table)
        if self._state and claims:
            self._state.save(key, _StoredClaims(table, origin, tuple(map(_packed, claims))))
        elif self._state:
            self._state.delete(key)


def _packed(checked: CheckedClaim) -> _StoredClaim:
    statement = checked.claim.statement
    return _StoredClaim(type(statement).__name__, plain(statement), checked.claim.place, checked.verdict)


def _unpacked(record: _StoredClaims) -> list[CheckedClaim]:
    return [
        CheckedClaim(
            Claim(record.table, msgspec.convert(e.statement, _KINDS[e.kind]), record.origin, e.place),
            e.verdict,
        )
        for e in record.claims
    ]

"""People's decisions. Each is a claim in a file of its own, which never changes, so that branches merge."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from reference_agent import clock
from reference_agent.catalog import Origin, TableRef
from reference_agent.catalog.claims import Claim, JoinsTo, NoJoin, Signature, Statement
from reference_agent.okf import ids
from reference_agent.okf.trust import format_time
from reference_agent.store.claims import KINDS
from reference_agent.store.state import State, fingerprint

_FOLDER = "decisions"


@dataclass(frozen=True)
class _Stored:
    table: TableRef
    kind: str
    statement: dict[str, Any]
    signature: Signature


class Decisions:
    """Of the decisions on one topic, the latest stands."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._all = [
            Claim(s.table, KINDS[s.kind].validate_python(s.statement), Origin.PERSON, signature=s.signature)
            for s in state.load_all(_FOLDER, _Stored)
        ]

    def __iter__(self) -> Iterator[Claim]:
        """Those that stand."""
        in_order = sorted(self._all, key=_time)
        return iter({_topic(claim): claim for claim in in_order}.values())

    def record(self, table: TableRef, statement: Statement, by: str = "", replaced: str = "") -> Claim:
        """Deciding what stands already changes nothing, so a step that is cut short may be repeated."""
        claim = Claim(table, statement, Origin.PERSON)
        earlier = (_time(old) + timedelta(seconds=1) for old in self._all if _topic(old) == _topic(claim))
        signature = Signature(by, format_time(max([clock.now(), *earlier])), replaced)
        claim = replace(claim, signature=signature)
        if same := next((old for old in self if (old.table, old.statement) == (table, statement)), None):
            return same
        kind = type(statement).__name__
        fields = KINDS[kind].dump_python(statement, mode="json", exclude_defaults=True)
        self._state.save(_key(claim), _Stored(table, kind, fields, signature))
        self._all.append(claim)
        return claim

    def take_back(self, claim: Claim) -> None:
        self._state.delete(_key(claim))
        self._all.remove(claim)


def _time(claim: Claim) -> datetime:
    assert claim.signature
    return datetime.fromisoformat(claim.signature.at)


def _topic(claim: Claim) -> Hashable:
    said = claim.statement
    if isinstance(said, JoinsTo | NoJoin):  # in either direction
        pairs = zip(said.columns, said.to_columns, strict=True)
        return frozenset(frozenset([(claim.table, one), (said.to_table, other)]) for one, other in pairs)
    return claim.table, said


def _key(claim: Claim) -> str:
    return f"{_FOLDER}/{ids.slug(claim.table)[:60]}-{fingerprint(claim.statement, claim.signature)[:8]}"

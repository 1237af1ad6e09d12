"""A join had a `basis`, in words of its own, and a person's word on it was kept with its pair of tables."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from reference_agent.catalog import Join, Origin
from reference_agent.catalog.claims import JoinsTo, NoJoin, Signature
from reference_agent.okf.document import Document
from reference_agent.store.joins import AWAITS_RUN, PairRecord, pair_of, record_key
from reference_agent.store.state import State

_ORIGINS = {"declared": "source", "inferred": "data", "documented": "page", "proposed": "model"}
_UNSIGNED = Signature(by="", at="")  # so two branches write one file, and any later decision wins


@dataclass(frozen=True)
class _Rejections:
    rejected: tuple[Join, ...] = ()
    deleted: tuple[Join, ...] = ()  # those that were in the document when a person deleted it


def migrate(state: State, concepts: Mapping[str, Document]) -> None:
    decisions = state.decisions

    def with_origin(join: dict[str, Any], key: str) -> dict[str, Any]:
        if isinstance(join.get("to_table"), str) and isinstance(basis := join.get("basis"), str):
            del join["basis"]
            join["origin"] = _ORIGINS.get(basis, basis)
            if basis == "person" and key.startswith("joins/pairs/"):
                columns, to_columns = tuple(join["columns"]), tuple(join["to_columns"])
                said = JoinsTo(columns, join["to_table"], to_columns, join.get("on", ""))
                decisions.record(join["table"], said, signature=_UNSIGNED)
        return join

    for key in sorted(state.keys_in("")):
        if '"to_columns"' in (text := state.text(key)):
            with suppress(ValueError, KeyError, TypeError):  # whoever loads it reports the damage
                state.save(
                    key, json.loads(text.removeprefix("\ufeff"), object_hook=partial(with_origin, key=key))
                )
    for key in sorted(state.keys_in("joins/rejected")):
        if said := state.load(key, _Rejections):
            for join in (*said.rejected, *said.deleted):
                rejection = NoJoin(join.columns, join.to_table, join.to_columns, join not in said.rejected)
                decisions.record(join.table, rejection, signature=_UNSIGNED)
                decisions.record(join.table, rejection)  # dates it, if the person's deleted join would win
                _keep_if_inferred(state, join)
            state.delete(key)


def _keep_if_inferred(state: State, join: Join) -> None:
    """Version 2 forgot a rejected join, which must now return if the decision is taken back."""
    key = record_key("pairs", *pair_of(join))
    record = state.load(key, PairRecord)
    if record and join.origin is Origin.DATA and not any(map(join.is_same, record.joins)):
        state.save(key, replace(record, joins=(*record.joins, replace(join, unmeasured=AWAITS_RUN))))

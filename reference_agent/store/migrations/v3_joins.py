"""A join had a `basis`, in words of its own, where it now has an origin."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from reference_agent.okf.document import Document
from reference_agent.store.state import State

_ORIGINS = {"declared": "source", "inferred": "data", "documented": "page", "proposed": "model"}


def migrate(state: State, concepts: Mapping[str, Document]) -> None:
    for key in state.keys_in(""):
        if '"to_columns"' in (text := state.text(key)):
            with suppress(ValueError):  # whoever loads it reports the damage
                state.save(key, json.loads(text.removeprefix("\ufeff"), object_hook=_with_origin))


def _with_origin(join: dict[str, Any]) -> dict[str, Any]:
    if isinstance(join.get("to_table"), str) and isinstance(basis := join.get("basis"), str):
        del join["basis"]
        join["origin"] = _ORIGINS.get(basis, basis)
    return join

"""A result had a fingerprint of its inputs in its own record, and any later one beside the figures."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from reference_agent.okf.document import Document
from reference_agent.store.cached import Cached, Stamps, evidence_key
from reference_agent.store.state import State, fingerprint

Json = dict[str, Any]

_Result = tuple[str, Json, str, str | None]  # a task, its value, its inputs, and a budget if it can have one


def migrate(state: State, concepts: Mapping[str, Document]) -> None:
    ids = {document.text("x-reference-agent-table"): name for name, document in concepts.items()}
    results: dict[str, list[_Result]] = {}
    for folder, take in (("traps", _traps), ("joins/searches", _search), ("claims", _verdicts)):
        for key in sorted(state.keys_in(folder)):
            if record := state.load(key, Json):
                with suppress(AttributeError, KeyError, TypeError):  # whoever loads it reports the damage
                    name = key.removeprefix("traps/") if folder == "traps" else ids[record["table"]]
                    results.setdefault(name, []).extend(take(record))
                    state.save(key, record)
    for name, found in results.items():
        if figures := state.load(evidence_key(name), Json):
            later = figures.pop("rechecked", {})
            state.save(evidence_key(name), figures)
            Stamps(state, name).keep(*(_cached(result, later) for result in found))


def _cached(result: _Result, later: Mapping[str, str]) -> Cached[Json]:
    task, value, inputs, budget = result
    inputs = later.get(inputs, inputs)
    return Cached(task, value, inputs if budget is None else (inputs, budget))


def _traps(record: Json) -> Iterator[_Result]:
    record.pop("starter_basis", None)  # checking a starter query again is free
    inputs, budget = record.pop("basis", ""), record.pop("budget", "")
    if inputs:
        yield "traps", {key: value for key, value in record.items() if key != "starter"}, inputs, budget


def _search(record: Json) -> Iterator[_Result]:
    inputs, budget = record.pop("figures", ""), record.pop("allowance", "")
    if inputs:
        yield "joins", record, inputs, budget


def _verdicts(record: Json) -> Iterator[_Result]:
    for claim in record["claims"]:
        if inputs := claim.pop("basis", ""):
            name = fingerprint(record["origin"], claim["statement"], claim.get("place", {}))[:8]
            yield f"claim {name}", claim.get("verdict", {}), inputs, None

"""A page's record held its joins, value lists and advice, which are now only claims."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from reference_agent.catalog import Origin, TableRef
from reference_agent.catalog.claims import Claim, Deprecated, JoinsTo, Place, UsualFilter, Values
from reference_agent.okf.document import Document
from reference_agent.store.claims import ClaimStore
from reference_agent.store.state import State


def migrate(state: State, concepts: Mapping[str, Document]) -> None:
    claims: list[Claim] = []
    for key in sorted(state.keys_in("pages")):
        if record := state.load(key, dict[str, Any]):
            with suppress(LookupError, TypeError, AttributeError):  # the page is then read again
                claims += list(_taken_from(record, concepts))
                state.save(key.replace("pages/", "crawled/", 1), record)
            state.delete(key)
    claims.sort(key=lambda claim: claim.place.address)
    ClaimStore(state).replace(Origin.PAGE, claims, was_read=lambda _: False)


def _taken_from(record: dict[str, Any], concepts: Mapping[str, Document]) -> Iterator[Claim]:
    def table(concept_id: str) -> TableRef:
        named = concepts[concept_id].text("x-reference-agent-table") if concept_id in concepts else ""
        return TableRef(named or concept_id.rpartition("/")[2])

    place = Place(record["address"], record.get("title", ""))
    for listed in record.pop("value_lists", ()):
        values, reference = Values(listed["column"], tuple(listed["values"])), listed.get("reference", "")
        yield Claim(table(listed["concept_id"]), values, Origin.PAGE, replace(place, concept=reference))
    for join in record.pop("joins", ()):
        said = JoinsTo(
            tuple(join["columns"]), join["to_table"], tuple(join["to_columns"]), join.get("on", "")
        )
        yield Claim(join["table"], said, Origin.PAGE, place)
    for advice in record.pop("advice", ()):
        ref, successor = table(advice["concept_id"]), advice.get("superseded_by")
        if "filter" in advice:
            yield Claim(ref, UsualFilter(advice["filter"]), Origin.PAGE, place)
        if "deprecated" in advice:
            yield Claim(ref, Deprecated(superseded_by=successor and table(successor)), Origin.PAGE, place)

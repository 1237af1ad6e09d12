"""Version 1 kept a table's declared and inferred joins beside its profile, and others only in documents."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from reference_agent.catalog import Join, Origin
from reference_agent.okf import ids
from reference_agent.okf.document import Document
from reference_agent.store.joins import PairRecord, mark_of, pair_of, record_key
from reference_agent.store.state import State


@dataclass(frozen=True)
class _Evidence:
    joins: tuple[Join, ...] = ()


def migrate(state: State, concepts: Mapping[str, Document]) -> None:
    """The new records say what the tool wrote, so what differs in a document counts as a person's edit."""
    if state.keys_in("joins/searches"):
        return
    joins = [join for evidence in state.load_all("evidence", _Evidence) for join in evidence.joins]
    children = {join.table for join in joins}
    for join in _in_documents(concepts) if joins else ():
        if join.origin not in (Origin.SOURCE, Origin.DATA) or join.table not in children:
            joins.append(join)
    by_pair = defaultdict(list)
    for join in joins:
        by_pair[pair_of(join)].append(join)
    for pair, written in by_pair.items():
        key, concept_id = record_key("pairs", *pair), ids.new_id("references/joins", "__".join(pair))
        if state.text(f"concepts/{concept_id}") and not state.text(key):
            state.save(key, PairRecord(pair, tuple(written), concept_id, tuple(map(mark_of, written))))


def _in_documents(concepts: Mapping[str, Document]) -> Iterator[Join]:
    origins = {origin.basis: origin for origin in Origin if origin is not Origin.PERSON}
    for entry in (entry for each in concepts.values() for entry in each.items("x-reference-agent-joins")):
        with suppress(LookupError, TypeError, ValueError):  # it is read as an edit
            fields = {"table": entry["from"], "to_table": entry["to"], "origin": origins[entry["basis"]]}
            join = msgspec.convert(entry | fields, Join)
            if len(join.columns) == len(join.to_columns):
                yield join

"""The traps as the documents state them, which is how `check` sees them."""

from collections.abc import Mapping
from dataclasses import replace

from reference_agent.catalog.knowledge import Knowledge, OnDemand
from reference_agent.documents.traps.fields import traps_in
from reference_agent.okf.document import Document


def with_stated_traps(knowledge: Knowledge, concepts: Mapping[str, Document]) -> Knowledge:
    """For a run that finds no traps itself, or in which a page has just given one."""
    ids = knowledge.catalog.ids
    return replace(knowledge, traps=OnDemand(ids, lambda ref: traps_in(concepts[ids[ref]])))

"""What the page shows of a table's descriptions beyond their text: how many lack one, and who wrote each."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from reference_agent.catalog import Origin, TableRef
from reference_agent.catalog.claims import Description
from reference_agent.documents.editing.parts import Part, parts_of
from reference_agent.documents.reading.schemas import TABLE_KEY
from reference_agent.okf.document import Document
from reference_agent.okf.schema import shown_name
from reference_agent.store.claims import ClaimStore
from reference_agent.store.state import State


class ColumnFacts:
    def __init__(self, state: State) -> None:
        self._state = state

    def of(self, concept_id: str, document: Document) -> dict[str, Any]:
        parts = parts_of(self._state, concept_id, document)
        described, by_origin = [part for part in parts if any(map(str.isalnum, part.text))], defaultdict(list)
        for part in (part for part in described if part.owner):
            by_origin[self._origin(TableRef(document.text(TABLE_KEY)), part)].append(part.column)
        facts = {"undescribed": len(parts) - len(described), "origins": by_origin}
        return {key: value for key, value in facts.items() if value}

    def _origin(self, table: TableRef, part: Part) -> str:
        if part.owner is not Origin.SOURCE:
            return str(part.owner)
        said = self._claims.said(table, Description)
        origins = (checked.claim.origin for each, checked in said if shown_name(each.column) == part.column)
        return next((origin for origin in origins if origin.rank == Origin.SOURCE.rank), Origin.SOURCE).value

    @cached_property
    def _claims(self) -> ClaimStore:
        return ClaimStore(self._state)

"""What the page shows of a table's descriptions beyond their text: how many lack one, and who wrote each."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from reference_agent.catalog import Origin, TableRef
from reference_agent.catalog.claims import Description
from reference_agent.documents.reading.schemas import TABLE_KEY
from reference_agent.okf import markup
from reference_agent.okf.document import Document
from reference_agent.okf.schema import schema_entries, shown_name
from reference_agent.store.claims import ClaimStore
from reference_agent.store.ownership import stored_record
from reference_agent.store.state import State


class ColumnFacts:
    def __init__(self, state: State) -> None:
        self._state = state

    def of(self, concept_id: str, document: Document) -> dict[str, Any]:
        entries, by_origin = schema_entries(document.body), defaultdict(list)
        described = [entry for entry in entries if any(map(str.isalnum, entry.description))]
        record = stored_record(self._state, concept_id) if described else None
        # A record from before measured lines were recorded cannot tell the source's text from the model's.
        if record and record.measured:
            table = TableRef(document.text(TABLE_KEY))
            for entry in described:
                if owner := record.owner_of_column(entry.name, markup.cell(entry.description)):
                    by_origin[self._origin(table, entry.name, owner)].append(entry.name)
        facts = {"undescribed": len(entries) - len(described), "origins": by_origin}
        return {key: value for key, value in facts.items() if value}

    def _origin(self, table: TableRef, column: str, owner: Origin) -> str:
        if owner is not Origin.SOURCE:
            return str(owner)
        said = self._claims.said(table, Description)
        origins = (checked.claim.origin for each, checked in said if shown_name(each.column) == column)
        return next((origin for origin in origins if origin.rank == Origin.SOURCE.rank), Origin.SOURCE).value

    @cached_property
    def _claims(self) -> ClaimStore:
        return ClaimStore(self._state)

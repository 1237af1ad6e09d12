"""What the page shows of a table's descriptions beyond their text: how many lack one, and who wrote each."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from reference_agent.catalog import TableRef
from reference_agent.catalog.claims import Description, Origin
from reference_agent.documents.schemas import TABLE_KEY
from reference_agent.lint.inventory import is_described
from reference_agent.okf import markup
from reference_agent.okf.document import Document
from reference_agent.okf.schema import SchemaEntry, schema_entries, shown_name
from reference_agent.store.claims import ClaimStore
from reference_agent.store.ownership import Record, digest
from reference_agent.store.state import State


class ColumnFacts:
    def __init__(self, state: State) -> None:
        self._state = state

    def of(self, concept_id: str, document: Document) -> dict[str, Any]:
        entries = schema_entries(document.body)
        described = [entry for entry in entries if is_described(entry)]
        facts = {"undescribed": len(entries) - len(described), "origins": {}}
        record = self._state.load(f"concepts/{concept_id}", Record) if described else None
        # A record from before measured lines were recorded cannot tell the source's text from the model's.
        if record and record.measured:
            by_origin = defaultdict(list)
            for entry in described:
                by_origin[self._origin(TableRef(document.text(TABLE_KEY)), entry, record)].append(entry.name)
            facts["origins"] = by_origin
        return {key: value for key, value in facts.items() if value}

    def _origin(self, table: TableRef, entry: SchemaEntry, record: Record) -> str:
        part = f"column:{entry.name}"
        if record.parts.get(part) != digest(markup.cell(entry.description)):
            return Origin.PERSON.value
        if record.segments.get(entry.name, "").startswith("0"):
            return "documentation"  # the cell has only notes, and their footnotes say more
        if f"source:{part}" not in record.parts:
            return Origin.MODEL.value if record.inputs else Origin.SOURCE.value
        said = self._claims.said(table, Description)
        origins = (checked.claim.origin for each, checked in said if shown_name(each.column) == entry.name)
        return next((origin for origin in origins if origin.rank == Origin.SOURCE.rank), Origin.SOURCE).value

    @cached_property
    def _claims(self) -> ClaimStore:
        return ClaimStore(self._state, saves=False)

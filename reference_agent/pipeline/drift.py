"""How a source differs from its bundle, by metadata alone."""

import re
from collections.abc import Iterator
from contextlib import suppress

from reference_agent.catalog import Table
from reference_agent.documents.descriptions.conflicts import conflicts_in, note_source
from reference_agent.documents.retirement import REMOVED_KEY
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.errors import DocumentError
from reference_agent.findings import Finding
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.schema import schema_entries, shown_name
from reference_agent.pipeline.arguments import Arguments
from reference_agent.pipeline.scope.coverage import plan_coverage, source_of
from reference_agent.store.draft import Draft
from reference_agent.store.pushed import Pushed
from reference_agent.store.workspace import Workspace

# Other tools write the names that GoogleSQL uses, where BigQuery's API has older ones.
_SYNONYMS = {"INT64": "INTEGER", "FLOAT64": "FLOAT", "BOOL": "BOOLEAN", "STRUCT": "RECORD"}


def find_drift(options: Arguments) -> list[Finding]:
    """Each rule is `added`, `removed`, `retyped`, `redescribed` or `unreadable`; each subject a table."""
    workspace = Workspace(Bundle.existing(options.out).root)
    with source_of(workspace, options) as source:
        coverage = plan_coverage(workspace, source.read_catalog(), options.table_filter())
    coverage = coverage.with_tables(Pushed(workspace.state).without_echoes)
    drift = [
        Finding("removed", name, "")
        for name, found in coverage.gone.items()
        if not workspace.concepts[found].deprecated
    ]
    for table in coverage.covered:
        concept_id = coverage.ids[table.ref]
        document = workspace.concepts.get(concept_id)
        if problem := table.problem or workspace.unreadable.get(f"{concept_id}.md"):
            drift.append(Finding("unreadable", table.ref, str(problem)))
        elif document is None or (document.deprecated and REMOVED_KEY in document.fields):
            drift.append(Finding("added", table.ref, ""))
        elif types := SchemaTable(Draft(concept_id, document.to_bytes(), workspace.version)).types:
            drift += [*_column_drift(table, types), *_conflicts(workspace, concept_id, table)]
        else:
            drift += _column_drift(table, _foreign_types(table, document.body))
    return sorted(drift, key=lambda item: item.subject)


def _conflicts(workspace: Workspace, concept_id: str, table: Table) -> Iterator[Finding]:
    """The descriptions that changed in the source under a person's edit."""
    with suppress(DocumentError):
        draft = workspace.draft(concept_id)
        note_source(draft, table)
        for conflict in conflicts_in(draft):
            yield Finding("redescribed", table.ref, conflict.message, column=conflict.column)


def _foreign_types(table: Table, body: str) -> dict[str, str]:
    """Another tool's types, where they plainly contradict the source. Its spelling alone is no drift."""
    types = {}
    for entry in schema_entries(body):
        word = re.match(r"\w*", entry.type.upper())[0]  # type: ignore[index]
        actual = column.type if (column := table.by_name.get(entry.name)) else ""
        agrees = word in actual.upper() or _SYNONYMS.get(word, word) in actual.upper() or word == "REPEATED"
        types[entry.name] = actual if agrees else entry.type
    return types


def _column_drift(table: Table, documented: dict[str, str]) -> Iterator[Finding]:
    columns = {shown_name(column.name): column for column in table.columns}
    for name, column in columns.items():
        if name not in documented:
            yield Finding("added", table.ref, column.type, column=column.name)
        elif documented[name].split() != column.type.split():
            yield Finding("retyped", table.ref, f"{documented[name]} to {column.type}", column=column.name)
    yield from (Finding("removed", table.ref, "", column=name) for name in documented if name not in columns)

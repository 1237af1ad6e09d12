"""Telling the model's guess from a description that the source or dbt declares."""

from reference_agent.catalog import Table
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.okf import markup
from reference_agent.okf.schema import shown_name
from reference_agent.store.draft import Draft

DUE = "due"  # as a record's inputs: the model wrote the text, and must be asked again

_DECLARED = "source:"  # begins the memos that `note_source` keeps, one for each declared description
_KNOWN = "guesses known"  # set once those memos exist, which release 0.1.0 did not keep


def put_declared(draft: Draft, schema: SchemaTable, table: Table) -> None:
    """Write the declared descriptions, and remove those that are no longer declared. Guesses stay."""
    texts = {}
    for column in table.columns:
        if column.description.strip():
            texts[column.name] = markup.literal(column.description)
        elif not draft.record.inputs or draft.memo(_memo(column.name)) is not None:
            texts[column.name] = ""
            draft.forget(_memo(column.name))
    schema.describe(texts)
    draft.remember(_KNOWN)


def withdraws_description(draft: Draft, table: Table) -> bool:
    """True once, when the table's own description is no longer declared."""
    memo = f"{_DECLARED}field:description"
    if table.description.strip() or draft.memo(memo) is None:
        return False
    draft.forget(memo)
    return True


def is_guess(draft: Draft, column: str) -> bool:
    """Whether the model wrote what stands before the notes in a cell that the tool owns."""
    return bool(draft.record.inputs) and draft.memo(_KNOWN) is not None and draft.memo(_memo(column)) is None


def is_declared(draft: Draft, column: str = "") -> bool:
    """Whether the source or dbt is known to have given the description of a column, or else of the table."""
    return draft.memo(_memo(column) if column else f"{_DECLARED}field:description") is not None


def is_documented(schema: SchemaTable, column: str) -> bool:
    """Whether a page or a dictionary has a note in the cell, so that a guess has no place there."""
    return schema.owns(column) and any(schema.segments(column)[1:])


def _memo(column: str) -> str:
    return f"{_DECLARED}column:{shown_name(column)}"

"""Telling the model's guess from a description that the source, dbt or a data dictionary declares."""

from collections.abc import Sequence

from reference_agent.catalog import Origin, Table
from reference_agent.catalog.claims import CheckedClaim, Description
from reference_agent.documents.tables.facts import summary
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.okf import markup
from reference_agent.okf.schema import shown_name
from reference_agent.store.draft import Draft

DUE = "due"  # as a record's inputs: the model wrote the text, and must be asked again

# `note_source` keeps a memo for each declared description: this for the table's, and `_memo` for a column's.
_OF_THE_TABLE = "source:field:description"
_BY_DICTIONARY = "by dictionary:"
_KNOWN = "guesses known"  # without it, a missing memo tells nothing, since release 0.1.0 kept none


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
    if table.description.strip() or not is_declared(draft):
        return False
    draft.forget(_OF_THE_TABLE)
    return True


def is_guess(draft: Draft, column: str) -> bool:
    """Whether the model wrote what stands before the notes in a cell that the tool owns."""
    return bool(draft.record.inputs) and draft.memo(_KNOWN) is not None and draft.memo(_memo(column)) is None


def is_declared(draft: Draft, column: str = "") -> bool:
    """Whether the source or dbt is known to have given the description of a column, or else of the table."""
    return draft.memo(_memo(column) if column else _OF_THE_TABLE) is not None


def is_documented(schema: SchemaTable, column: str) -> bool:
    """Whether a page or a dictionary has a note in the cell, so that a guess has no place there."""
    return schema.owns(column) and any(schema.segments(column)[1:])


def is_set_by_dictionary(draft: Draft) -> bool:
    return draft.memo(_BY_DICTIONARY) is not None


def put_dictionary_text(draft: Draft, claims: Sequence[CheckedClaim]) -> None:
    """Its description of the table replaces the model's. Those of columns are notes, by `put_notes`."""
    said = [(c.claim.origin, c.claim.statement) for c in claims if isinstance(c.claim.statement, Description)]
    origin, text = next(((origin, each.text) for origin, each in said if not each.column), (None, ""))
    if origin is Origin.DICTIONARY and not is_declared(draft):
        draft.remember(_BY_DICTIONARY)
        draft.put_field("description", summary(text))
    elif is_set_by_dictionary(draft):
        draft.forget(_BY_DICTIONARY)
        if draft.record.inputs:
            draft.record.inputs = DUE


def _memo(column: str) -> str:
    return f"source:column:{shown_name(column)}"

"""Where a data dictionary speaks, the model's guess gives way. A person's and the source's text stay."""

from collections.abc import Sequence

from reference_agent.catalog.claims import CheckedClaim, Description, Origin
from reference_agent.documents.descriptions import TABLE
from reference_agent.documents.facts import summary
from reference_agent.documents.schema_table import SchemaTable
from reference_agent.okf.schema import shown_name
from reference_agent.store.draft import Draft

_GROUP = "by dictionary"


def is_set_by_dictionary(draft: Draft, column: str = TABLE) -> bool:
    return draft.memo(_memo(column)) is not None


def put_dictionary_text(draft: Draft, claims: Sequence[CheckedClaim]) -> bool:
    """Set the table's description, and clear the columns' for the dictionary's notes.

    True if something that the dictionary used to describe is now left to the model again.
    """
    said = [(c.claim.origin, c.claim.statement) for c in claims if isinstance(c.claim.statement, Description)]
    stronger = {each.column for origin, each in said if origin.rank < Origin.DICTIONARY.rank}
    texts = {each.column: each.text for origin, each in said if origin is Origin.DICTIONARY}
    earlier = {name for name in draft.record.parts if name.startswith(f"{_GROUP}:")}
    if not (texts or earlier):
        return False
    for name in earlier:
        draft.forget(name)
    schema = SchemaTable(draft)
    for column, text in texts.items():
        part = f"column:{shown_name(column)}" if column else "field:description"
        if column in stronger or draft.memo(f"source:{part}") is not None:
            continue
        draft.remember(_memo(column))
        if column == TABLE:
            draft.put_field("description", summary(text))
        elif draft.record.inputs and schema.owns(column):
            schema.describe({column: ""})
    schema.save()
    return bool(earlier - set(map(_memo, texts)))


def _memo(column: str) -> str:
    return f"{_GROUP}:{shown_name(column) if column else ''}"

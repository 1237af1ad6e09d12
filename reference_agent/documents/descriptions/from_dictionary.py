"""A data dictionary's description of a table replaces the model's. A person's and the source's stay."""

from collections.abc import Sequence

from reference_agent.catalog import Origin
from reference_agent.catalog.claims import CheckedClaim, Description
from reference_agent.documents.descriptions.guesses import DUE
from reference_agent.documents.tables.facts import summary
from reference_agent.store.draft import Draft

_MEMO = "by dictionary:"


def is_set_by_dictionary(draft: Draft) -> bool:
    return draft.memo(_MEMO) is not None


def put_dictionary_text(draft: Draft, claims: Sequence[CheckedClaim]) -> None:
    """Only the table's own description. Those of columns are written as notes, by `put_notes`."""
    said = [(c.claim.origin, c.claim.statement) for c in claims if isinstance(c.claim.statement, Description)]
    origin, text = next(((origin, each.text) for origin, each in said if not each.column), (None, ""))
    if origin is Origin.DICTIONARY and draft.memo("source:field:description") is None:
        draft.remember(_MEMO)
        draft.put_field("description", summary(text))
    elif is_set_by_dictionary(draft):
        draft.forget(_MEMO)
        if draft.record.inputs:
            draft.record.inputs = DUE

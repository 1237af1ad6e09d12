"""From a file's bytes to a draft, and from a changed draft to the document that is saved."""

from collections.abc import Callable
from datetime import timedelta

from reference_agent import clock
from reference_agent.okf import trust
from reference_agent.okf.document import Document
from reference_agent.okf.errors import DocumentError
from reference_agent.store import ownership
from reference_agent.store.draft import Draft
from reference_agent.store.state import State

ATTESTED = "Attested Computation"

ATTEMPTS = 5  # at saving a file that an editor saves meanwhile
NO_CONCEPT = "it is no concept: the file is missing or has no `type`"
KEEPS_CHANGING = "the file keeps changing while it is being saved"


def record_key(concept_id: str) -> str:
    return f"concepts/{concept_id}"


def load_draft(state: State, concept_id: str, data: bytes | None, version: str) -> Draft:
    draft = Draft(concept_id, data, version)
    draft.state = state
    draft.record = ownership.load_record(state, record_key(concept_id), data, draft.hashes)
    draft.was_recorded = bool(draft.record.measured) or draft.memo("field:resource") is not None
    return draft


def apply(draft: Draft, change: Callable[[Draft], object], old: bytes | None, by: str) -> Document:
    """The changed document, with `generated` moved if its meaning has."""
    if draft.document.text("type") == ATTESTED:
        raise DocumentError("it is an Attested Computation, which is never edited")
    change(draft)
    document = draft.finish()
    if not document.text("type"):
        raise DocumentError(NO_CONCEPT)
    if draft.meaning_changed and document.to_bytes() != old:
        _stamp(document, by, draft.version)
    return document


def _stamp(document: Document, by: str, version: str) -> None:
    moment = clock.now()
    # A review from this very second, or from a clock that runs a little ahead, must stop counting too.
    recent = (at for _, at in trust.reviews(document) if at < moment + timedelta(minutes=5))
    moment = max([moment, *(at + timedelta(seconds=1) for at in recent)])
    if version == "0.1":
        document.set("timestamp", trust.format_time(moment))
        return
    before = document.fields.get("generated")
    others = before if isinstance(before, dict) else {}
    document.set("generated", {**others, "by": by, "at": trust.format_time(moment)})

"""One document, read and saved as a person's editor would: with no scan, and also while a run is writing.

The record stays as it is, which is what makes the changed text that person's.
"""

from collections.abc import Callable

from reference_agent.errors import DocumentError
from reference_agent.okf import ids
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.document import Document
from reference_agent.store.draft import NO_CONCEPT, Draft, apply, load_draft, retrying
from reference_agent.store.migrations import open_state


def draft_of(bundle: Bundle, concept_id: str) -> Draft:
    """Raises `DocumentError` if there is no such concept, or it cannot be read."""
    return _draft(bundle, concept_id, bundle.read_bytes(_path(concept_id)))


def edit_by_hand(bundle: Bundle, concept_id: str, change: Callable[[Draft], object], by: str) -> bool:
    """True if the file changed. Indexes and log are left to the caller."""
    path = _path(concept_id)

    def save(old: bytes | None) -> bool:
        new = apply(_draft(bundle, concept_id, old), change, old, by).to_bytes()
        if new != old:
            bundle.write(path, new, replacing=old)
        return new != old

    return retrying(bundle, concept_id, save)


def _path(concept_id: str) -> str:
    names = concept_id.split("/")
    if any(not name or name.startswith(".") for name in names) or ids.fold(names[-1]) in ("index", "log"):
        raise DocumentError("it is no concept")
    return f"{concept_id}.md"


def _draft(bundle: Bundle, concept_id: str, data: bytes | None) -> Draft:
    document = Document.parse(data or b"")
    if not document.text("type"):
        raise DocumentError(NO_CONCEPT)
    return load_draft(open_state(bundle), concept_id, data, bundle.version([document]))

"""A concept whose subject has left the source is deprecated in place, and restored if it returns."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reference_agent import clock
from reference_agent.okf import links
from reference_agent.store.ownership import digest

if TYPE_CHECKING:
    from reference_agent.store.draft import Draft

# Its presence tells our deprecation from a person's, also when the state is lost.
REMOVED_KEY = "x-reference-agent-removed"

_HANDED_ON = "handed-on"


def retire(draft: Draft) -> None:
    document = draft.document
    if document.deprecated or REMOVED_KEY in document.fields:
        return
    earlier = {"status": status} if (status := document.text("status")) else {}
    document.set(REMOVED_KEY, {"noticed": clock.now().date().isoformat(), **earlier})
    document.set("status", "deprecated")


def restore(draft: Draft) -> None:
    document = draft.document
    if isinstance(removal := document.fields.get(REMOVED_KEY), dict):
        if document.deprecated:
            document.set("status", removal.get("status"))
        if draft.memo(_HANDED_ON) is not None:
            draft.forget(_HANDED_ON)
            draft.put_field("superseded_by", None)
        document.set(REMOVED_KEY, None)


def hand_on(draft: Draft, successor: str) -> None:
    """Retire a document whose text is copied to another concept."""
    retire(draft)
    with draft.only_figures():
        draft.put_field("superseded_by", links.relative(draft.path, f"{successor}.md"))
    draft.remember(_HANDED_ON, digest(str(draft.document)))


def is_handed_on(draft: Draft) -> bool:
    """Whether all that the document says was copied to its successor."""
    return draft.memo(_HANDED_ON) == digest(str(draft.document))


def successor_of(draft: Draft) -> str:
    return links.id_of(links.resolve(draft.path, draft.document.text("superseded_by")))

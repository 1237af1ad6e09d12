"""A concept whose subject has left the source is deprecated in place, and restored if it returns."""

from reference_agent import clock
from reference_agent.store.draft import Draft

# Its presence tells our deprecation from a person's, also when the state is lost.
REMOVED_KEY = "x-reference-agent-removed"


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
        document.set(REMOVED_KEY, None)

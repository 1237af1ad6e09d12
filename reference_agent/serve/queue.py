"""The app's queue: what is open and what is settled. The parameters are the fields of its requests."""

from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.decisions.history import by_item, listed
from reference_agent.serve.edits import Reply
from reference_agent.serve.reading import logged_at
from reference_agent.store.decisions import mark_of_decisions
from reference_agent.store.state import fingerprint
from reference_agent.store.workspace import Workspace
from reference_agent.upkeep.queue import open_items

MAX_ITEMS = 200  # of each list, in one reply


def queue_now(bundle: Bundle, since: str) -> Reply:
    """`since` is the `mark` of an earlier reply. While that holds, the bundle is not read."""
    if (mark := _mark(bundle)) == since:
        return {"mark": mark}
    workspace = Workspace(bundle.root)
    items, settled = open_items(workspace), by_item(listed(workspace))[::-1]
    return {
        "mark": mark,
        "items": [item.as_json() for item in items[:MAX_ITEMS]],
        "total": len(items),
        "settled": settled[:MAX_ITEMS],
        "settledTotal": len(settled),
    }


def _mark(bundle: Bundle) -> str:
    """Whatever the tool changes is a decision, or is logged."""
    return fingerprint(logged_at(bundle), sorted(map(str, mark_of_decisions(bundle.root))))

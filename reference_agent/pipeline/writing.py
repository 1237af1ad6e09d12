"""The one way in which a command writes to a bundle."""

from contextlib import AbstractContextManager
from os import PathLike

from reference_agent import visualization
from reference_agent.store.workspace import Workspace


def transaction(root: str | PathLike[str], version: str | None = None) -> AbstractContextManager[Workspace]:
    """`Workspace.transaction`, ending with the viewer, which reads the store and so cannot be part of it."""
    return Workspace.transaction(root, version, then=visualization.refresh)

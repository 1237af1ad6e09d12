"""The one way in which a command writes to a bundle."""

from contextlib import AbstractContextManager
from os import PathLike

from reference_agent import visualization
from reference_agent.pipeline import git
from reference_agent.store.workspace import Workspace


def transaction(
    root: str | PathLike[str], version: str | None = None, *, commit: bool = False
) -> AbstractContextManager[Workspace]:
    """`Workspace.transaction`, ending with the viewer and git, which come after the store in the layers.

    A commit that fails is among the workspace's `failures`. The files are saved all the same.
    """
    if commit:
        git.refuse_unless_tracked(root)

    def finish(workspace: Workspace) -> None:
        root = workspace.bundle.root
        visualization.refresh(root)
        if commit:
            written = {*workspace.bundle.written, *(path.name for path in visualization.viewers_in(root))}
            try:
                git.commit(root, written, workspace.logged)
            except git.GitError as error:
                workspace.failures.append(("--commit", f"Saved, but not committed: {error}"))

    return Workspace.transaction(root, version, then=finish)

"""What git knows of the two sides of a merge, rebase or cherry-pick that has stopped at a conflict."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from reference_agent.store.workspace import Workspace

_OTHER_HEADS = ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD")


def unmerged_paths(workspace: Workspace) -> set[str]:
    """Also those that one side has deleted, which have no conflict markers."""
    listed = (_git(workspace, "ls-files", "--unmerged", "-z") or b"").decode(errors="surrogateescape")
    return {entry.partition("\t")[2] for entry in listed.split("\0") if entry}


def committed_texts(workspace: Workspace, paths: Sequence[str]) -> list[list[str]]:
    """These files as each side has them. Empty unless git has them all."""
    sides = [[_git(workspace, "show", f"{head}:./{path}") for path in paths] for head in _heads(workspace)]
    if any(None in side for side in sides):
        return []
    return [[(data or b"").decode(errors="replace") for data in side] for side in sides]


@contextmanager
def merging_branches(workspace: Workspace) -> Iterator[list[Workspace]]:
    """A temporary copy of the bundle as each side has it."""
    with TemporaryDirectory() as folder:
        for head in _heads(workspace):
            if archive := _git(workspace, "archive", "--format=zip", "-0", head):
                ZipFile(BytesIO(archive)).extractall(Path(folder, head))
        yield [Workspace(root) for root in sorted(Path(folder).iterdir())]


def _heads(workspace: Workspace) -> list[str]:
    other = next((head for head in _OTHER_HEADS if _git(workspace, "rev-parse", "--verify", head)), None)
    return ["HEAD", other] if other else []


def _git(workspace: Workspace, *arguments: str) -> bytes | None:
    """None if it fails, as outside a repository or where git is not installed."""
    command = ["git", "-C", str(workspace.bundle.root), *arguments]
    try:
        return subprocess.run(command, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None

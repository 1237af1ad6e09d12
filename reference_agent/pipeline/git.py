"""`--commit`: one git commit of the files that the tool changed. It never pushes."""

import os
import subprocess
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from reference_agent.errors import UsageError
from reference_agent.okf import markup
from reference_agent.store.baseline import REPORTING
from reference_agent.store.journal import UNLOGGED, UNREPORTED, Logged
from reference_agent.store.state import FOLDER

MAX_LISTED = 100

_VERBS = {"Creation": "add", "Update": "update", "Deprecation": "deprecate"}
_RECORDS = f"{FOLDER}/concepts/"
_UNFINISHED = (UNLOGGED, UNREPORTED, REPORTING)  # if someone has committed one, its removal is committed too
_NOBODY = ("-c", "user.name=reference-agent", "-c", "user.email=reference-agent@localhost")


class GitError(Exception):
    """In git's own words."""


def refuse_unless_tracked(root: str | os.PathLike[str]) -> None:
    """Before anything is spent. The bundle need not exist yet."""
    bundle = Path(root).resolve()
    folder = next(path for path in (bundle, *bundle.parents) if path.is_dir())
    try:
        _git(folder, "rev-parse", "--show-toplevel")
    except GitError as error:
        raise UsageError(f"--commit needs {root} to be in a git repository: {error}") from None
    for path in ("index.md", f"{FOLDER}/format.json"):  # documents without their state would count as edited
        if _succeeds(folder, "check-ignore", "--quiet", os.path.relpath(bundle / path, folder)):
            raise UsageError(f"--commit has no effect, since git ignores {Path(root, path)}. Fix .gitignore.")
    if _succeeds(folder, "rev-parse", "--quiet", "--verify", "MERGE_HEAD"):
        raise UsageError("--commit cannot be used in the middle of a merge. Finish that first.")


def user_name(folder: Path) -> str:
    """Empty if git has none, or is not installed."""
    try:
        return _git(folder, "config", "user.name").strip()
    except (GitError, OSError):
        return ""


def commit(root: Path, written: Iterable[str], logged: Sequence[Logged]) -> None:
    """Commit these paths, and what an earlier write left uncommitted. All else stays, staged or not."""
    changed = _changed(root) - {path for path in _UNFINISHED if (root / path).exists()}
    state = {path for path in changed if path.startswith(f"{FOLDER}/")}
    # A record is true only of the document that was saved with it.
    recorded = {path[len(_RECORDS) : -len("json")] + "md" for path in state if path.startswith(_RECORDS)}
    if recorded:
        recorded.add("log.md")
    if f"{FOLDER}/.gitattributes" in state:  # the two are written together
        recorded.add(".gitattributes")
    if not (paths := changed & {*written, *state, *recorded}):
        return
    listed = "".join(f"{path}\0" for path in sorted(paths))
    present = "".join(f"{path}\0" for path in sorted(paths) if (root / path).exists())
    from_input = ("--pathspec-from-file=-", "--pathspec-file-nul")
    identity = () if _succeeds(root, "var", "GIT_COMMITTER_IDENT") else _NOBODY
    if present:
        _git(root, "--literal-pathspecs", "add", "--intent-to-add", *from_input, given=present)
    message = _message(logged, sorted(paths))
    _git(root, *identity, "--literal-pathspecs", "commit", "--only", "-m", message, *from_input, given=listed)


def _changed(root: Path) -> set[str]:
    """The paths, from the bundle's root, that differ from the last commit."""
    prefix = _git(root, "rev-parse", "--show-prefix").removesuffix("\n")
    status = _git(root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", ".")
    return {entry[3:].removeprefix(prefix) for entry in status.split("\0") if entry}


def _message(logged: Sequence[Logged], paths: Sequence[str]) -> str:
    if not logged:
        files = [f"- {path}" for path in paths if not path.startswith(f"{FOLDER}/")]
        subject = (
            f"Update {markup.count(len(files), 'file')} of the bundle"
            if files
            else "Update the bundle's state"
        )
        return _with_list(subject, files)
    counts = Counter(kind for kind, _, _ in logged)
    subject = ", ".join(
        f"{verb} {markup.count(counts[kind], 'concept')}" for kind, verb in _VERBS.items() if counts[kind]
    )
    if len(logged) == 1:
        subject = markup.shortened(f"{_VERBS[logged[0][0]]} {logged[0][1]}", 72)
    lines = [f"- {_VERBS[kind].title()} {name}{f': {why}' if why else ''}" for kind, name, why in logged]
    return _with_list(subject[0].upper() + subject[1:], lines)


def _with_list(subject: str, lines: Sequence[str]) -> str:
    rest = [f"- and {len(lines) - MAX_LISTED:,} more"] if len(lines) > MAX_LISTED else []
    return "\n".join([subject, "", *(markup.shortened(line, 300) for line in lines[:MAX_LISTED]), *rest])


def _succeeds(folder: Path, *arguments: str) -> bool:
    try:
        _git(folder, *arguments)
    except GitError:
        return False
    return True


def _git(folder: Path, *arguments: str, given: str = "") -> str:
    try:
        ran = subprocess.run(
            ["git", *arguments], cwd=folder, input=os.fsencode(given), capture_output=True, check=False
        )
    except FileNotFoundError:
        raise GitError("git is not installed.") from None
    if ran.returncode:
        raise GitError(
            markup.shortened((ran.stderr or ran.stdout).decode(errors="replace"), 500) or "git failed."
        )
    return os.fsdecode(ran.stdout)

"""A bundle on disk. Paths are relative to its root, with forward slashes."""

import fnmatch
import hashlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from types import EllipsisType

from reference_agent.errors import BundleError, ChangedMeanwhile, DocumentError
from reference_agent.okf.document import Document

VERSIONS = ("0.1", "0.2", "0.3")
RESERVED = ("index.md", "log.md")
MAX_FILE_BYTES = 10 * 2**20
LOCK_WAIT_SECONDS = 10.0  # long enough for a single write and its viewer, but not for a run

_TEMPORARY = ".reference-agent-{}.tmp"


@dataclass
class Contents:
    concepts: dict[str, Document] = field(default_factory=dict)  # by id
    unreadable: dict[str, DocumentError] = field(default_factory=dict)  # by path


class Bundle:
    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(root).resolve()
        self.written: set[str] = set()  # the paths that went through `write`
        self.real_folders: set[str] | None = None  # give it a set to have each looked at only once

    @classmethod
    def existing(cls, root: str | os.PathLike[str]) -> "Bundle":
        if not Path(root).is_dir():
            raise BundleError(f"{root} is not a folder. Name the folder that holds the bundle.")
        return cls(root)

    @classmethod
    def nonempty(cls, root: str | os.PathLike[str]) -> "Bundle":
        """An empty folder is refused, since a check that passes on a mistyped path is worse than none."""
        bundle = cls.existing(root)
        if next(bundle.entries(), None) is None:
            raise BundleError(
                f"{root} is empty: it holds no markdown file. "
                "Name a bundle's folder, or write one with `enrich`."
            )
        return bundle

    def entries(
        self, folder: str = "", skipped: dict[str, DocumentError] | None = None
    ) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Every markdown file with its path, in a fixed order. Dot-names and symlinks are outside.

        `skipped` gains the folders that cannot be listed and the names that no link could spell.
        """
        skipped = {} if skipped is None else skipped
        try:
            listing = sorted(os.scandir(self.root / folder), key=attrgetter("name"))
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            skipped[folder or "./"] = DocumentError(f"the folder cannot be read: {error.strerror}")
            return
        for entry in listing:
            name = entry.name
            is_markdown = name.endswith(".md") and entry.is_file(follow_symlinks=False)
            if name.startswith(".") or not (is_markdown or entry.is_dir(follow_symlinks=False)):
                continue
            if not name.isascii() and (spelled := name.encode(errors="replace").decode()) != name:
                skipped[folder + spelled] = DocumentError("the name is not UTF-8; rename it")
            elif is_markdown:
                yield folder + name, entry
            else:
                yield from self.entries(f"{folder}{name}/", skipped)

    def scan(self, unchanged: Mapping[str, Document] | None = None) -> Contents:
        """Read every concept but the `unchanged`. A bad file is listed, and the rest is read."""
        contents = Contents()
        for path, entry in self.entries(skipped=contents.unreadable):
            if unchanged and path[:-3] in unchanged:
                contents.concepts[path[:-3]] = unchanged[path[:-3]]
            elif entry.name not in RESERVED:
                try:
                    document = Document.parse(read_file(entry.path))
                except DocumentError as error:
                    contents.unreadable[path] = error
                else:
                    if document.text("type"):
                        contents.concepts[path[:-3]] = document
        return contents

    def read_bytes(self, path: str) -> bytes | None:
        """None if there is no such file."""
        location = self._located(path)
        return read_file(location) if os.access(location, os.F_OK) else None

    def read(self, path: str) -> Document | None:
        data = self.read_bytes(path)
        return None if data is None else Document.parse(data)

    def try_read(self, path: str) -> Document | None:
        """None also if the file cannot be read."""
        with suppress(DocumentError):
            return self.read(path)
        return None

    def locate(self, path: str) -> Path:
        """The file behind a path, which may neither leave the root nor pass a symlink."""
        return Path(self._located(path))

    def _located(self, path: str) -> str:
        """The root is resolved already."""
        location, steps = str(self.root), path.replace(os.sep, "/").split("/")
        is_inside = not (
            "\0" in path or ".." in steps or os.path.splitdrive(path)[0] or (path and not steps[0])
        )
        known = set() if self.real_folders is None else self.real_folders
        for step in steps:
            known.add(location)
            location += os.sep + step
            if not is_inside or (location not in known and os.path.islink(location)):
                raise DocumentError("the path leaves the bundle or passes a symbolic link")
        return location

    def write(self, path: str, data: bytes, *, replacing: bytes | EllipsisType | None = ...) -> None:
        """Write atomically. With `replacing`, only if the file still holds that (None: is still absent)."""
        write_file(self._located(path), data, replacing=replacing)
        self.written.add(path)

    def cache_file(self, kind: str, suffix: str) -> Path:
        """A place in the user's cache. Raises `OSError`, or `RuntimeError` for a user with no home."""
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "reference-agent")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder / f"{kind}-{hashlib.sha256(os.fsencode(self.root)).hexdigest()[:20]}{suffix}"

    def declared_version(self) -> str | None:
        return (self.try_read("index.md") or Document()).text("okf_version") or None

    def version(self, concepts: Iterable[Document]) -> str:
        """The declared version; else the one that the concepts are written in; else the newest."""
        if declared := self.declared_version():
            return declared
        keys = {key for concept in concepts for key in concept.fields}
        if not keys:
            return VERSIONS[-1]
        return "0.1" if "timestamp" in keys and "generated" not in keys else "0.2"

    @contextmanager
    def holding(self, path: str) -> Iterator[None]:
        """Take turns at one file with other writers of this tool, from reading it to saving it."""
        handle = _lock_file(self.locate(path))
        try:
            yield
        finally:
            if handle is not None:
                os.close(handle)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer, after a short wait. The system frees the lock of a process that dies."""
        is_new = not self.root.exists()
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(prefix=".", dir=self.root).close()
            handle = _lock_in_time(self.root)
        except BlockingIOError:
            raise BundleError(f"Another run is writing {self.root}. Wait for it to end.") from None
        except OSError as error:
            raise BundleError(
                f"Cannot write to {self.root}: {error.strerror}. Choose another folder."
            ) from None
        try:
            for folder, _, names in os.walk(self.root):
                for leftover in fnmatch.filter(names, _TEMPORARY.format("*")):
                    Path(folder, leftover).unlink(missing_ok=True)
            yield
        finally:
            if is_new:
                with suppress(OSError):
                    self.root.rmdir()  # succeeds only if nothing was written
            os.close(handle)


def read_file(location: str | Path) -> bytes:
    try:
        with open(location, "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise DocumentError(f"the file is larger than {MAX_FILE_BYTES // 2**20} MiB")
            return file.read()
    except OSError as error:
        raise DocumentError(f"the file cannot be read: {error.strerror}") from None


def write_file(location: str | Path, data: bytes, *, replacing: bytes | EllipsisType | None = ...) -> None:
    folder = os.path.dirname(location) or "."
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    temporary = os.path.join(folder, _TEMPORARY.format(os.urandom(16).hex()))
    try:
        with open(temporary, "wb") as file:
            file.write(data)
            if str(location).endswith(".md"):  # all else can be made again after a power cut
                file.flush()
                os.fsync(file.fileno())
        if exists := os.path.exists(location):
            shutil.copymode(location, temporary)
        if replacing is not ... and replacing != (Path(location).read_bytes() if exists else None):
            raise ChangedMeanwhile(Path(location))
        os.replace(temporary, location)
    except BaseException as error:
        Path(temporary).unlink(missing_ok=True)
        # A writer that has just taken the bundle's lock clears away temporary files, a hand edit's too.
        if isinstance(error, FileNotFoundError) and replacing is not ... and os.path.isdir(folder):
            raise ChangedMeanwhile(Path(location)) from None
        if isinstance(error, OSError):  # a full disk names no file, and the temporary one means nothing
            error.filename = str(location)
        raise


def _lock_file(location: Path) -> int | None:
    """None where there is nothing to lock. Then the comparison before a save is the only check."""
    if sys.platform == "win32":
        return None
    import fcntl

    while True:
        try:
            handle = os.open(location, os.O_RDONLY | os.O_NONBLOCK)
        except OSError:
            return None
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(handle), location.stat()):
                return handle
        except OSError:
            os.close(handle)
            return None
        os.close(handle)  # the writer before us has put a new file in its place


def _lock_in_time(root: Path) -> int:
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return _lock(root)
        time.sleep(0.02)
    return _lock(root)


def _lock(root: Path) -> int:
    if sys.platform == "win32":
        try:
            return os.open(root / ".reference-agent.lock", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except FileExistsError:
            raise BlockingIOError from None
    import fcntl

    # Locking the folder itself leaves no file behind for git to see.
    handle = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(handle)
        raise
    return handle

"""Documents on disk. They are only ever read."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from reference_agent.errors import UsageError
from reference_agent.web.formats import BY_SUFFIX, SUPPORTED, read_page
from reference_agent.web.pages import MAX_BYTES, TOO_LARGE, Page, Refused, Unreadable

UNSUPPORTED = f"its type is not supported; {SUPPORTED}, and dictionaries as .csv or .xlsx"


def find_files(paths: Sequence[Path], bundle: Path) -> list[Path]:
    """Each file under `paths` once, in a stable order, without dot files. A walk stays out of the bundle."""
    root = bundle.resolve()
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist. Name a file, a folder or an http(s) URL.")
        if path.resolve() == root:
            raise UsageError(
                f"{path} is the bundle itself. Name the folder that holds the documents to read."
            )
        found += _walk(path.resolve(), root) if path.is_dir() else [path.resolve()]
    return list(dict.fromkeys(found))


def address_of(path: Path, bundle: Path) -> str:
    """The path from the bundle, which stays true wherever the two are checked out together."""
    return os.fsencode(Path(os.path.relpath(path, bundle.resolve())).as_posix()).decode(errors="replace")


def has_readable_type(path: Path) -> bool:
    return not path.suffix or path.suffix.lower() in BY_SUFFIX


def read_file(path: Path, address: str, encoding: str | None = None) -> Page:
    if path.is_symlink():
        raise Refused("it is a symbolic link; name it on the command line to read it")
    if path.is_dir():
        raise Unreadable("it is a folder that cannot be listed")
    form = BY_SUFFIX.get(path.suffix.lower()) if path.suffix else "text"
    if not form or not path.is_file():
        raise Refused(UNSUPPORTED)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Unreadable(TOO_LARGE)
        if not (data := path.read_bytes()).strip():
            raise Refused("it is empty")
        return read_page(address, data, form, encoding=encoding)
    except OSError as error:
        raise Unreadable(f"it cannot be opened ({error.strerror})") from None


def _walk(folder: Path, bundle: Path) -> Iterator[Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        yield folder
        return
    for entry in entries:
        if entry.name.startswith(".") or entry == bundle:
            continue
        if entry.is_dir() and not entry.is_symlink():
            yield from _walk(entry, bundle)
        else:
            yield entry

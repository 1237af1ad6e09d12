"""Concept ids that are safe file names everywhere."""

import hashlib
import re
import unicodedata
from collections.abc import Container

MAX_NAME_BYTES = 120  # two of them make a join's name, within the usual limit of 255

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*]|^[. ]|[. ]$')
_RESERVED = re.compile(r"index|log|(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def fold(concept_id: str) -> str:
    """Equal for two ids that some file system would take for one."""
    return unicodedata.normalize("NFC", concept_id).casefold()


def is_safe(name: str) -> bool:
    """Whether `name` can stand as one segment of an id."""
    fits = 0 < len(name.encode()) <= MAX_NAME_BYTES
    return fits and not _UNSAFE.search(name) and not _RESERVED.fullmatch(name)


def new_id(folder: str, name: str, taken: Container[str] = ()) -> str:
    """`folder/name`, or a stable substitute if that is unsafe or its `fold` is taken."""
    if is_safe(name) and fold(f"{folder}/{name}") not in taken:
        return f"{folder}/{name}"
    stem = re.sub(r"[^\w-]+", "_", name).encode()[: MAX_NAME_BYTES - 40].decode(errors="ignore")
    return f"{folder}/{stem}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def slug(title: str) -> str:
    """A title as lower-case words joined by dashes."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", title).lower())
    return "-".join(words)[:60].strip("-") or "untitled"

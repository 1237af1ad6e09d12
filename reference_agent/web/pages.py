"""A page or a local file, as the agent reads it."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

PART_LENGTH = 30_000  # characters in one conversation
MAX_TEXT_LENGTH = 50 * PART_LENGTH
MAX_BYTES = 20_000_000
TOO_LARGE = f"it is too large (over {MAX_BYTES // 1_000_000} MB)"
TOO_LONG = f"it is too large (over {MAX_TEXT_LENGTH:,} characters of text); split it and use `ingest`"

_MAX_HEADER_LENGTH = 1000
_TABLE_RULE = re.compile(r"\|(?: *:?-+:? *\|)+\s*")


class Unreadable(Exception):
    """Why a page could not be read, as a clause such as `it needs JavaScript`."""


class Refused(Unreadable):
    """A rule forbids the request, so nothing went wrong."""


@dataclass(frozen=True)
class PageLink:
    url: str
    text: str = ""
    in_content: bool = False  # else it stands in a menu or a footer


@dataclass(frozen=True)
class Page:
    address: str  # a URL without credentials, or a file's path from the bundle
    title: str
    text: str  # markdown
    links: tuple[PageLink, ...] = ()
    validators: dict[str, str] = field(default_factory=dict)  # the headers of a conditional request
    moved_to: str = ""  # the target of a `<meta http-equiv="refresh">`

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(" ".join(self.text.split()).encode()).hexdigest()[:16]


def parts(text: str, length: int = PART_LENGTH) -> list[str]:
    """The text in pieces of about `length`. A later piece repeats the heading and table header above it."""
    pieces, piece, heading, header, previous, fenced = [], "", "", "", "", False
    for line in _lines(text, length // 2):
        is_heading = not fenced and bool(re.match(r"#{1,6} ", line))
        if len(piece) + len(line) > length or (is_heading and len(piece) > length * 0.8):
            pieces.append(piece)
            piece = "" if is_heading else heading
            if line.startswith("|"):
                piece += header
            if fenced:
                piece += "```\n"
        piece += line
        if is_heading:
            heading = line[:200].rstrip() + "\n\n"
        elif line.startswith("```"):
            fenced = not fenced
        elif _TABLE_RULE.fullmatch(line) and len(previous + line) < _MAX_HEADER_LENGTH:
            header = previous + line
        elif not line.startswith("|"):
            header = ""
        previous = line
    return [*pieces, piece]


def _lines(text: str, longest: int) -> Iterator[str]:
    for line in text.splitlines(keepends=True):
        while len(line) > longest:
            cut = line.rfind(". ", 0, longest) + 1 or line.rfind(" ", 0, longest) + 1 or longest
            yield line[:cut]
            line = line[cut:]
        yield line

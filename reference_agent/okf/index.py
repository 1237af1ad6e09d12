"""`index.md`: brought up to date in place, so that what people wrote around the entries stays.

The sections named after a type, and `Subdirectories`, are regenerated. Any other section is someone's
own arrangement: it loses only entries for files that are gone, and what it lists is not listed again.
"""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from reference_agent.okf import links, markdown, markup
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.document import Document
from reference_agent.okf.errors import DocumentError

SUBDIRECTORIES = "Subdirectories"

_ENTRY = re.compile(
    r"[*+-]\s+\[(?:[^\]\\`]|\\.|`[^`]*`)*\]\((<[^>]*>|[^\s)]+)[^)]*\)\s*[-–—:]?\s*(.*)", re.DOTALL
)


@dataclass(frozen=True)
class Listing:
    """What an index says of one concept."""

    type: str
    title: str
    description: str

    @classmethod
    def of(cls, concept_id: str, document: Document) -> "Listing":
        title = document.text("title") or posixpath.basename(concept_id)
        description = document.text("description")
        if document.deprecated and "deprecated" not in (title + description).casefold():
            description = f"(Deprecated) {description}"
        return cls(markup.one_line(document.text("type")), title, description)


@dataclass
class Folder:
    path: str  # empty for the root
    concepts: dict[str, Listing] = field(default_factory=dict)  # by id
    subfolders: set[str] = field(default_factory=set)  # paths

    @property
    def index_path(self) -> str:
        return posixpath.join(self.path, "index.md")


@dataclass(frozen=True)
class _Entry:
    path: str  # of the concept's file, or of the subfolder's index
    description: str
    start: int
    end: int


@dataclass(frozen=True)
class IndexUpdate:
    path: str
    old: bytes | None
    new: bytes


def folders_of(listings: Mapping[str, Listing]) -> dict[str, Folder]:
    """The root and every folder with a concept in or below it, by path."""
    folders = {"": Folder("")}
    for concept_id, listing in listings.items():
        path = posixpath.dirname(concept_id)
        folders.setdefault(path, Folder(path)).concepts[concept_id] = listing
        while path:
            child, path = path, posixpath.dirname(path)
            folders.setdefault(path, Folder(path)).subfolders.add(child)
    return folders


def plain_sentence(folder: Folder) -> str:
    """A folder's sentence where there is no model. It has no counts, which would go out of date."""
    types = sorted({listing.type for listing in folder.concepts.values()})
    names = sorted(map(posixpath.basename, folder.subfolders))
    parts = [f"{_some(types)} concepts"] if types else []
    parts += [f"folders for {_some(names)}"] if names else []
    return f"Holds {', and '.join(parts)}."


def current_sentences(bundle: Bundle, folder: Folder) -> dict[str, str]:
    """What the folder's index says of each subfolder, as markdown, by the subfolder's path."""
    with suppress(DocumentError):
        if index := bundle.read(folder.index_path):
            entries = _entries(index.body, folder)
            return {posixpath.dirname(e.path): e.description for e in entries if e.path.endswith("/index.md")}
    return {}


def index_updates(
    bundle: Bundle, folders: Mapping[str, Folder], sentences: Mapping[str, str] | None = None
) -> Iterator[IndexUpdate]:
    """The indexes that are missing or outdated. `sentences` (markdown, by folder) replace earlier ones."""
    for folder in folders.values():
        try:
            old = bundle.read_bytes(folder.index_path)
            index = Document.parse(old or b"")
        except DocumentError:
            continue  # a file that cannot be read is never overwritten
        said = {path: markup.literal(plain_sentence(folders[path])) for path in folder.subfolders}
        said |= {path: text for path, text in current_sentences(bundle, folder).items() if text}
        index.body = _updated(index.body, bundle, folder, {**said, **(sentences or {})})
        if (new := index.to_bytes()) != (old or b""):
            yield IndexUpdate(folder.index_path, old, new)


def _updated(body: str, bundle: Bundle, folder: Folder, sentences: Mapping[str, str]) -> str:
    wanted = _wanted_lines(folder, sentences)
    known = {path for lines in wanted.values() for path in lines}
    starts = [heading for heading in markdown.headings(body) if heading.level == 1]
    bounds = [0, *(heading.start for heading in starts), len(body)]
    titles = ["", *(heading.title for heading in starts)]
    sections = [
        (title, body[start:end]) for title, start, end in zip(titles, bounds, bounds[1:], strict=False)
    ]
    arranged = {
        entry.path for title, text in sections if title not in wanted for entry in _entries(text, folder)
    }
    pending = {
        title: {p: line for p, line in lines.items() if p not in arranged} for title, lines in wanted.items()
    }
    result = []
    for title, text in sections:
        entries = _entries(text, folder)
        ours = [
            e for e in entries if (e.path in known and title in wanted) or _is_gone(bundle, e.path, known)
        ]
        result.append(_with_lines(text, ours, pending.pop(title, {})))
    for title, lines in pending.items():
        if lines:
            result.append(f"# {markup.literal(title)}\n\n" + "\n".join(lines.values()) + "\n")
    kept = [text for text in result if text]
    return "".join(_closed(text, following) for text, following in zip(kept, [*kept[1:], ""], strict=False))


def _closed(text: str, following: str) -> str:
    """A blank line between two sections."""
    return text.rstrip("\n") + "\n\n" if following and text.strip() and not text.endswith("\n\n") else text


def _wanted_lines(folder: Folder, sentences: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """Heading, then path, then the entry's line."""

    def line(title: str, path: str, description: str) -> str:
        entry = f"* {markup.link(title, links.relative(folder.index_path, path))}"
        return f"{entry} - {description}" if description else entry

    wanted: dict[str, dict[str, str]] = defaultdict(dict)
    for concept_id, listing in sorted(
        folder.concepts.items(), key=lambda item: (item[1].type, item[1].title.casefold(), item[0])
    ):
        path = f"{concept_id}.md"
        wanted[listing.type][path] = line(listing.title, path, markup.literal(listing.description))
    for subfolder in sorted(folder.subfolders):
        path = f"{subfolder}/index.md"
        wanted[SUBDIRECTORIES][path] = line(posixpath.basename(subfolder), path, sentences[subfolder])
    return dict(wanted)


def _with_lines(section: str, replaced: list[_Entry], lines: dict[str, str]) -> str:
    """The section with these entries replaced by `lines`; empty if only its heading would be left."""
    present = {entry.path: section[entry.start : entry.end].strip() for entry in replaced}
    if present.keys() == lines.keys() and all(
        present[path] == line or markdown.plain(present[path]) == markdown.plain(line)
        for path, line in lines.items()
    ):
        return section
    block = "".join(f"{line}\n" for line in lines.values())
    if not replaced:
        return section.rstrip("\n") + "\n\n" + block
    ends = [*(entry.start for entry in replaced[1:]), len(section)]
    after = "".join(section[entry.end : end] for entry, end in zip(replaced, ends, strict=True))
    result = section[: replaced[0].start] + block + after
    return "" if re.fullmatch(r"# .*\s*", result) else result


def _entries(text: str, folder: Folder) -> list[_Entry]:
    """The list items that begin with a link to a file or subfolder of this folder."""
    entries = []
    for node in markdown.nodes(text):
        if node.kind != "Item" or node.depth != 1:
            continue
        source = text[node.start : node.end].rstrip()
        if re.search(r"\n\s*(\n|[*+-] )", source) or not (match := _ENTRY.match(source)):
            continue  # an item with paragraphs or a list of its own is someone's writing
        path = links.resolve(folder.index_path, match[1].strip("<>")) or ""
        path = f"{path}/index.md" if path in folder.subfolders else path
        owner = posixpath.dirname(path.removesuffix("/index.md"))
        if path.endswith(".md") and owner == folder.path:
            end = text.find("\n", node.start + len(source)) + 1 or len(text)
            entries.append(_Entry(path, markup.one_line(match[2]), node.start, end))
    return entries


def _is_gone(bundle: Bundle, path: str, known: set[str]) -> bool:
    return path not in known and not os.path.lexists(bundle.root / path)


def _some(names: list[str]) -> str:
    shown = names if len(names) <= 4 else [*names[:3], "other"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))

"""`index.md`: brought up to date in place, so that what people wrote around the entries stays.

The sections named after a type, and `Subdirectories`, are regenerated, in any order that a person gave
them. Any other section is someone's own: what it lists is not listed again. Someone's own wording
stays in any section, also where its file is gone or not yet written.
"""

import operator
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from reference_agent.errors import DocumentError
from reference_agent.okf import links, markdown, markup
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.document import Document

SUBDIRECTORIES = "Subdirectories"
PROMINENCE_KEY = "x-reference-agent-prominence"  # a concept with a higher number is listed first

# Given an entry's path (`#title` for a heading) and its line: is that someone's own wording, which stays?
Keep = Callable[[str, str], bool]

_ENTRY = re.compile(r"[*+-]\s+\[((?:[^\]\\`]|\\.|`[^`]*`)*)\]\((<[^>]*>|[^\s)]+)[^)]*\)", re.DOTALL)


@dataclass(frozen=True)
class Listing:
    """What an index says of one concept."""

    type: str
    title: str
    description: str
    prominence: int = 0

    @classmethod
    def of(cls, concept_id: str, document: Document) -> "Listing":
        title = document.text("title") or posixpath.basename(concept_id)
        description = document.text("description")
        if document.deprecated and "deprecated" not in (title + description).casefold():
            description = f"(Deprecated) {description}"
        return cls(markup.one_line(document.text("type")), title, description, prominence_of(document))


@dataclass
class Folder:
    path: str  # empty for the root
    concepts: dict[str, Listing] = field(default_factory=dict)  # by id
    subfolders: set[str] = field(default_factory=set)  # paths
    prominences: dict[str, int] = field(default_factory=dict)  # of subfolders: the highest of their concepts

    @property
    def index_id(self) -> str:
        return posixpath.join(self.path, "index")

    @property
    def index_path(self) -> str:
        return f"{self.index_id}.md"


@dataclass(frozen=True)
class _IndexEntry:
    path: str  # of the concept's file, or of the subfolder's index
    label: str
    line: str
    start: int
    end: int


@dataclass(frozen=True)
class IndexUpdate:
    path: str
    old: bytes | None
    new: bytes
    generated: dict[str, str]  # by path, the entries and headings that now read as we would write them


def prominence_of(document: Document) -> int:
    value = document.fields.get(PROMINENCE_KEY)
    return min(max(value, -3), 9) if isinstance(value, int) else 0


def folders_of(concepts: Mapping[str, Document]) -> dict[str, Folder]:
    """The root and every folder with a concept in or below it, by path."""
    folders = {"": Folder("")}
    for concept_id, document in concepts.items():
        path = posixpath.dirname(concept_id)
        folders.setdefault(path, Folder(path)).concepts[concept_id] = Listing.of(concept_id, document)
        while path:
            child, path = path, posixpath.dirname(path)
            folders.setdefault(path, Folder(path)).subfolders.add(child)
    for path, folder in folders.items():
        highest = max((listing.prominence for listing in folder.concepts.values()), default=0)
        if highest and (parent := posixpath.dirname(path)):  # the root's folders keep their order
            folders[parent].prominences[path] = highest
    return folders


def plain_sentence(folder: Folder) -> str:
    """A folder's sentence where there is no model, as markdown."""
    types = sorted({listing.type for listing in folder.concepts.values()})
    titles = sorted((listing.title for listing in folder.concepts.values()), key=str.casefold)
    names = sorted(map(posixpath.basename, folder.subfolders))
    parts = [f"{_some(types)}: {_some(titles)}."] if types else []
    parts += [f"Folders: {_some(names)}."] if names else []
    return markup.literal(" ".join(parts))


def current_lines(bundle: Bundle, folder: Folder) -> dict[str, str]:
    """The entries that the folder's index has now, by the path of the concept or the subfolder's index."""
    index = bundle.try_read(folder.index_path) or Document()
    return {entry.path: entry.line for entry in _entries(index.body, folder)}


def updated_index(bundle: Bundle, folder: Folder, sentences: Mapping[str, str], keep: Keep) -> IndexUpdate:
    """One folder's index, given a sentence in markdown for each subfolder."""
    old = bundle.read_bytes(folder.index_path)
    index = Document.parse(old or b"")
    wanted = _wanted_lines(folder, sentences)
    ideal = {path: line for lines in wanted.values() for path, line in lines.items()}
    sections = [(title, text, _entries(text, folder)) for title, text in _sections(index.body)]
    final, slots, placed = dict(ideal), set(), set()
    elsewhere = {entry.path for title, _, entries in sections if title not in wanted for entry in entries}
    for title, _, entries in sections:
        for entry in entries:
            is_copy = entry.path in ideal and _same(entry.line, ideal[entry.path])
            is_theirs = not is_copy and keep(entry.path, entry.line)
            if entry.path not in ideal:
                is_replaced = not (is_theirs or os.path.lexists(bundle.root / entry.path))
            elif title not in wanted:
                is_replaced = False
            elif entry.path in elsewhere or entry.path in placed:  # a second entry for one file
                is_replaced = not is_theirs
            else:
                is_replaced = True
                placed.add(entry.path)
                final[entry.path] = entry.line if is_copy or is_theirs else ideal[entry.path]
            if is_replaced:
                slots.add((title, entry))
    final = {path: line for path, line in final.items() if path not in elsewhere}
    pending = {title: {p: final[p] for p in lines if p in final} for title, lines in wanted.items()}
    texts, is_ranked = [], folder.prominences or any(each.prominence for each in folder.concepts.values())
    for title, text, entries in sections:
        replaced = [entry for entry in entries if (title, entry) in slots]
        is_our_order = is_ranked and not keep(f"#order:{title}", " ".join(entry.path for entry in replaced))
        text = _with_lines(text, replaced, pending.pop(title, {}), is_our_order)
        is_emptied = replaced and re.fullmatch(r"# .*\s*", text)
        texts.append("" if is_emptied and not keep(f"#{title}", text.strip()) else text)
    for title, lines in pending.items():
        if lines:
            texts.append(f"# {markup.literal(title)}\n\n" + "\n".join(lines.values()) + "\n")
    texts = [text for text in texts if text]
    index.body = "".join(map(_closed, texts, [*texts[1:], ""]))
    if index.to_bytes() != old and _sections(f"{index.body}\n\n# End\n")[-1][0] != "End":
        raise DocumentError("a code fence or HTML block is never closed, and hides the entries")
    generated = {path: line for path, line in final.items() if _same(line, ideal[path])}
    generated |= {f"#{title}": f"# {markup.literal(title)}" for title in wanted}
    if is_ranked:
        # An order by title speaks for itself. Any other is recorded, so that a person's can be told from it.
        for title, lines in wanted.items():
            generated[f"#order:{title}"] = " ".join(filter(final.get, lines))
    return IndexUpdate(folder.index_path, old, index.to_bytes(), generated)


def _sections(body: str) -> list[tuple[str, str]]:
    starts = [heading for heading in markdown.headings(body) if heading.level == 1]
    bounds = [0, *(heading.start for heading in starts), len(body)]
    titles = ["", *(heading.title for heading in starts)]
    return [(title, body[start:end]) for title, start, end in zip(titles, bounds, bounds[1:], strict=False)]


def _same(line: str, other: str) -> bool:
    """Whatever the spelling of the link. A comment, an image or a further link makes a difference."""
    if line == other:
        return True
    extras = [(len(re.findall(r"\]\(|\]\[|<", text)), '")' in text) for text in (line, other)]
    return markdown.plain(line) == markdown.plain(other) and extras[0] == extras[1]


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
        folder.concepts.items(),
        key=lambda item: (item[1].type, -item[1].prominence, item[1].title.casefold(), item[0]),
    ):
        path = f"{concept_id}.md"
        wanted[listing.type][path] = line(listing.title, path, markup.literal(listing.description))
    for subfolder in sorted(
        folder.subfolders, key=lambda p: (-folder.prominences.get(p, 0), p.casefold(), p)
    ):
        path = f"{subfolder}/index.md"
        wanted[SUBDIRECTORIES][path] = line(posixpath.basename(subfolder), path, sentences[subfolder])
    return dict(wanted)


def _with_lines(section: str, replaced: list[_IndexEntry], lines: dict[str, str], is_our_order: bool) -> str:
    """The section with these entries replaced by `lines`."""
    present = {entry.path: entry.line for entry in replaced}
    is_arranged = _is_arranged(replaced, is_our_order)
    if present == lines and len(replaced) == len(lines) and (is_arranged or list(present) == list(lines)):
        return section
    slots = [""] * len(replaced)
    waiting = {path: f"{line}\n" for path, line in lines.items()}
    if is_arranged:
        slots = [waiting.pop(entry.path, "") for entry in replaced]
    block = "".join(waiting.values())
    if not replaced:
        return section.rstrip("\n") + "\n\n" + block
    slots[-1] += block
    starts = [0, *(entry.end for entry in replaced)]
    between = (section[start : entry.start] for start, entry in zip(starts, replaced, strict=False))
    return "".join(map(operator.add, between, slots)) + section[starts[-1] :]


def _is_arranged(entries: list[_IndexEntry], is_our_order: bool) -> bool:
    """Whether someone has put the entries in an order of their own, or written between them."""
    titles = [markdown.plain(f"[{entry.label}]()").casefold() for entry in entries]
    is_reordered = titles != sorted(titles) and not is_our_order
    return is_reordered or any(one.end != other.start for one, other in pairwise(entries))


def _entries(text: str, folder: Folder) -> list[_IndexEntry]:
    """The list items that begin with a link to a file or subfolder of this folder."""
    entries = []
    for node in markdown.nodes(text):
        if node.kind != "Item" or node.depth != 1:
            continue
        source = text[node.start : node.end].rstrip()
        if re.search(r"\n\s*(\n|[*+-] )", source) or not (match := _ENTRY.match(source)):
            continue  # an item with paragraphs or a list of its own is someone's writing
        path = links.resolve(folder.index_path, match[2].strip("<>")) or ""
        subfolder = links.as_spelled_in(folder.subfolders, path.removesuffix("/index.md"))
        if subfolder in folder.subfolders:
            path = f"{subfolder}/index.md"
        elif concept_id := links.id_of(path):
            path = f"{links.as_spelled_in(folder.concepts, concept_id)}.md"
        owner = posixpath.dirname(path.removesuffix("/index.md"))
        if path.endswith(".md") and owner == folder.path:
            end = text.find("\n", node.start + len(source)) + 1 or len(text)
            entries.append(_IndexEntry(path, match[1], source, node.start, end))
    return entries


def _some(names: list[str]) -> str:
    shown = names if len(names) <= 6 else [*names[:5], "others"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))

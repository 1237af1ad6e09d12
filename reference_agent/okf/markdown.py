"""Reading a markdown body. Offsets count characters."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import pyromark

SHORT = 20_000  # characters of the longest text whose parse is remembered

_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_FOOTNOTES
_HREF = re.compile(r'<a href="([^"#][^"]*)')
_INLINE_TAG = re.compile(
    r'<(?:/?(?:em|strong|code)|/a|a [^<>]*|sup class="footnote[^<>]*>(?:<a [^<>]*>)?\d+(?:</a>)?</sup)>'
)
_IMAGE = re.compile(r'<img src="[^"]*" alt="([^"]*)"[^<>]*>')
_TAG = re.compile(r"<[^<>]*>")
_HEADING_OR_FENCE = re.compile(r"^(?:(?P<level>#{1,6})(?: .*)?|(?P<fence>`{3,})[^`\n]*)$\n?", re.MULTILINE)
# Indented marks, HTML blocks, underlined headings and other fences. `\n` is found faster than `^`.
_NEEDS_PARSER = re.compile(r"\n(?: +[#`]| *[<~]| *[=-]+ *$)", re.MULTILINE)
_UNDEFINED_FOOTNOTE = re.compile(r"(?<!\\)\[\^([^\[\]\s]+)\]")


class Node(NamedTuple):  # a third of a frozen dataclass's cost, and a document has hundreds
    """An element, under pulldown-cmark's name for it: Heading, Link, CodeBlock, InlineHtml and so on."""

    kind: str
    start: int
    end: int
    depth: int
    detail: Any = None  # a Link's `dest_url`, a Heading's `level`, a leaf's text


@dataclass(frozen=True, slots=True)
class Heading:
    level: int
    title: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Code:
    language: str
    text: str
    start: int


def nodes(text: str) -> list[Node]:
    """Every element in document order, parents before their children."""
    # Several readers of one document ask in turn, and parsing is most of what each costs.
    return list(_recent_nodes(text)) if len(text) <= SHORT else _nodes(text)


def _nodes(text: str) -> list[Node]:
    found, depth = [], 0
    offsets = None if text.isascii() else _character_offsets(text)
    events: Any = pyromark.events_with_range(text, options=_OPTIONS)
    for event, span in events:
        is_tagged = type(event) is dict
        if is_tagged and "End" in event:
            depth -= 1
            continue
        opens = is_tagged and "Start" in event
        kind, detail = _named(event["Start"] if opens else event)
        start, end = span["start"], span["end"]
        if offsets:
            start, end = offsets[start], offsets[end]
        found.append(Node(kind, start, end, depth, detail))
        depth += opens
    return found


_recent_nodes = lru_cache(maxsize=128)(_nodes)


def link_targets(text: str) -> list[str]:
    """The targets of inline and reference-style links. Much quicker than `nodes`."""
    if "]" not in text:
        return []
    events: Any = pyromark.events(text, options=_OPTIONS)
    starts = (event.get("Start") for event in events if type(event) is dict)
    links = (start["Link"] for start in starts if type(start) is dict and "Link" in start)
    return [link["dest_url"] for link in links if link["link_type"] != "Email"]


def headings(text: str) -> list[Heading]:
    """The headings that open sections: none from inside code, quotes or lists."""
    if any(space in text for space in "\r\t\v\f") or _NEEDS_PARSER.search(f"\n{text}"):
        return _parsed_headings(text)
    return list(_scanned_headings(text))


def _scanned_headings(text: str) -> Iterator[Heading]:
    """At the start of a line and outside a fence, `#` opens a heading whatever stands above it."""
    fence = ""
    for line in _HEADING_OR_FENCE.finditer(text):
        if fence:
            is_closing = line[0].startswith(fence) and not line[0].lstrip("`").strip(" \n")
            fence = "" if is_closing else fence
        elif line["fence"]:
            fence = line["fence"]
        else:
            title = line[0][len(line["level"]) :].strip(" \n")
            yield Heading(len(line["level"]), title if title.isalpha() else plain(line[0]), *line.span())


def _parsed_headings(text: str) -> list[Heading]:
    return [
        Heading(int(node.detail["level"][1]), plain(text[node.start : node.end]), node.start, node.end)
        for node in nodes(text)
        if node.kind == "Heading" and node.depth == 0
    ]


def has_title(text: str) -> bool:
    """Whether there is a level-one heading. A long text that opens with one is not parsed."""
    return text.startswith("# ") or any(heading.level == 1 for heading in headings(text))


def section(text: str, title: str) -> str | None:
    """What stands under the first heading of this title, subsections included."""
    found = headings(text)
    for position, heading in enumerate(found):
        if heading.title.casefold() == title.casefold():
            ends = (later.start for later in found[position + 1 :] if later.level <= heading.level)
            return text[heading.end : next(ends, len(text))]
    return None


def code_blocks(text: str) -> list[Code]:
    blocks, found = [], nodes(text)
    for position, node in enumerate(found):
        if node.kind == "CodeBlock":
            info = node.detail.get("Fenced", "") if isinstance(node.detail, dict) else ""
            content = "".join(child.detail for child in children(found, position))
            blocks.append(Code(info.split(" ")[0].lower(), content, node.start))
    return blocks


def footnote_references(text: str) -> list[Node]:
    """Each `[^label]` outside code, defined or not, with the label as its detail."""
    if "[^" not in text:
        return []
    found = nodes(text)
    code = [node for node in found if node.kind in ("Code", "CodeBlock")]
    definitions = {node.start for node in found if node.kind == "FootnoteDefinition"}
    return [
        Node("FootnoteReference", match.start(), match.end(), 0, match[1])
        for match in _UNDEFINED_FOOTNOTE.finditer(text)
        if match.start() not in definitions and not any(c.start <= match.start() < c.end for c in code)
    ]


def plain(text: str) -> str:
    """The words without their markup, on one line."""
    words = []
    events: Any = pyromark.events(text, options=_OPTIONS)
    for event in events:
        kind, detail = _named(event)
        if kind in ("Text", "Code"):
            words.append(detail)
        elif kind in ("SoftBreak", "HardBreak") or (
            kind in ("Start", "End") and _named(detail)[0] not in ("Link", "Emphasis", "Strong")
        ):
            words.append(" ")
    return " ".join("".join(words).split())


def words_and_links(text: str) -> tuple[str, list[str]]:
    """For a search index: about what `plain` and `link_targets` give, several times quicker.

    It also has the words and links inside raw HTML, and the targets may be percent-encoded.
    """
    page = pyromark.html(text, options=_OPTIONS)
    targets = [html.unescape(target) for target in _HREF.findall(page)]
    page = _IMAGE.sub(r" \1 ", page)
    return html.unescape(_TAG.sub(" ", _INLINE_TAG.sub("", page))), targets


def children(found: list[Node], position: int) -> Iterator[Node]:
    """All that lies inside `found[position]`."""
    for index in range(position + 1, len(found)):
        if found[index].depth <= found[position].depth:
            return
        yield found[index]


def cells(row: str) -> list[str]:
    """The cells of one line of a table, with their padding."""
    if "\\" not in row and len(row) > 1 and row[0] == row[-1] == "|":  # as nearly all are
        return row[1:-1].split("|")
    return re.split(r"(?<!\\)\|", re.sub(r"^\s*\||(?<!\\)\|\s*$", "", row))


def _named(event: Any) -> tuple[str, Any]:
    if type(event) is str:
        return event, None
    [pair] = event.items()
    return pair  # type: ignore[no-any-return]


def _character_offsets(text: str) -> list[int]:
    """For each UTF-8 byte offset, the character offset."""
    return list(accumulate((byte & 0xC0 != 0x80 for byte in text.encode()), initial=0))

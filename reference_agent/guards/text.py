"""Guards on text that a model hands in. Each is a function from a piece to problems that say what to fix."""

import difflib
import html
import re
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from reference_agent.findings import Finding
from reference_agent.guards.problems import refused
from reference_agent.okf import links, markdown, markup

# `line` is one line of inline markdown; `prose` may have paragraphs and lists; `body` also tables.
Form = Literal["line", "prose", "body"]

MAX_CHARACTERS: dict[Form, int] = {"line": 1_000, "prose": 8_000, "body": 20_000}

_URL = re.compile(r"(?:\b(?:https?|ftp)://|\bwww\.)[\w\[][^\s<>\"'`\\]*", re.IGNORECASE)
_CONFLICT_MARKER = re.compile(r"^(?:<{7}|={7}|>{7})(?: |$)", re.MULTILINE)
_OUT_OF_PLACE = {
    "Heading": "a heading",
    "Rule": "a `---` line",
    "CodeBlock": "a code block",
    "Image": "an image",
    "FootnoteDefinition": "a footnote",
    "Table": "a table",
}


@dataclass(frozen=True)
class Destination:
    """Where a text will stand, and what it may point to."""

    path: str  # of the document
    concepts: Container[str]
    urls: Container[str] = ()  # from the metadata or a fetched page, as `urls_in` gives them


@dataclass(frozen=True)
class SentText:
    text: str
    form: Form
    place: Destination
    nodes: list[markdown.Node]


def check_text(text: str, form: Form, place: Destination) -> tuple[str, list[Finding]]:
    """The text as it will be written, with HTML made harmless, and what is wrong with it."""
    if len(text) > (limit := MAX_CHARACTERS[form]):
        return "", [refused("too-long", f"it is longer than {limit:,} characters; shorten it")]
    text = _as_line(text) if form == "line" else "\n".join(markup.printable(text).strip().splitlines())
    text = _with_relative_links(_without_html(text), place.path)
    piece = SentText(text, form, place, markdown.nodes(text))
    return text, list(dict.fromkeys(problem for guard in GUARDS for problem in guard(piece)))


def check_plain(text: str, place: Destination, limit: int = 400) -> tuple[str, list[Finding]]:
    """The same for a title, tag or description, which is shown as plain text."""
    if len(text) > limit:
        return "", [refused("too-long", f"it is longer than {limit} characters; shorten it")]
    text = markup.one_line(text)
    piece = SentText(text, "line", place, markdown.nodes(text))
    return text, [*links_resolve(piece), *urls_are_known(piece)]


def urls_in(text: str) -> set[str]:
    return {_comparable(url) for url in _URL.findall(text)}


def as_spelled(name: str, known: Collection[str]) -> str | None:
    """The known name that is meant, forgiving backticks, spacing and case where that is not ambiguous."""
    if name in known:
        return name
    alike = [other for other in known if other.casefold().split() == name.strip("` ").casefold().split()]
    return alike[0] if len(alike) == 1 else None


def nearest(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name[:300], list(known), n=1)
    return f"; did you mean `{close[0]}`?" if close else ""


def stays_in_place(piece: SentText) -> Iterator[Finding]:
    for node in piece.nodes:
        if node.kind in _OUT_OF_PLACE and not (node.kind == "Table" and piece.form == "body"):
            message = f"it holds {_OUT_OF_PLACE[node.kind]}, which cannot stand here; write plain sentences"
            yield refused("out-of-place", message)
    if markdown.footnote_references(piece.text):
        yield refused("out-of-place", "it holds a footnote; leave those out, since sources are added for you")
    if re.search(r"^[\s>*+\d.)-]*\[[^\]]+\]:", piece.text, re.MULTILINE):
        yield refused("out-of-place", "it holds a link definition; write links as [text](target)")


def no_conflict_markers(piece: SentText) -> Iterator[Finding]:
    """A file that has them is taken for one in the middle of a merge, and left alone."""
    if piece.form != "line" and _CONFLICT_MARKER.search(piece.text):
        yield refused("out-of-place", "it holds a line like a merge conflict's marker; leave that out")


def links_resolve(piece: SentText) -> Iterator[Finding]:
    for target in (node.detail["dest_url"] for node in piece.nodes if node.kind == "Link"):
        if links.is_external(target):
            if _comparable(target) not in piece.place.urls:
                yield _unknown_url(target)
            continue
        named = links.id_of(links.resolve(piece.place.path, target))
        if links.as_spelled_in(piece.place.concepts, named) not in piece.place.concepts:
            remedy = "write it as /<concept id>.md, or drop the link"
            yield refused("unknown-name", f"the link target `{target}` is no concept; {remedy}")


def urls_are_known(piece: SentText) -> Iterator[Finding]:
    for url in sorted(urls_in(html.unescape(piece.text)) | urls_in(markdown.plain(piece.text))):
        if url not in piece.place.urls:
            yield _unknown_url(url)


GUARDS: tuple[Callable[[SentText], Iterator[Finding]], ...] = (
    stays_in_place,
    no_conflict_markers,
    links_resolve,
    urls_are_known,
)


def _unknown_url(url: str) -> Finding:
    return refused("unknown-url", f"the URL {_comparable(url)} is not in what you were given; leave it out")


def _comparable(url: str) -> str:
    return re.split(r"#|\]\(", url, maxsplit=1)[0].rstrip(".,;:!?)]*_/")


def _as_line(text: str) -> str:
    """One line that opens no block: `# of items` is a fair description."""
    text = markup.one_line(text)
    if text and [node.kind for node in markdown.nodes(text)[:1]] != ["Paragraph"] and text[0] not in "<[":
        return re.sub(r"^(\d*)(.)", r"\1\\\2", text)
    return text


def _without_html(text: str) -> str:
    # Escaping one tag can uncover the next, which an HTML block had hidden.
    while tags := [node for node in markdown.nodes(text) if node.kind in ("Html", "InlineHtml")]:
        before = text
        for tag in reversed(tags):
            text = text[: tag.start] + text[tag.start : tag.end].replace("<", "&lt;") + text[tag.end :]
        if text == before:
            break
    return text


def _with_relative_links(text: str, path: str) -> str:
    """Links from the root, which models get right, become relative ones, and links to itself become text."""
    for node in reversed(markdown.nodes(text) if "](" in text else []):
        inline = node.kind == "Link" and node.detail["link_type"] == "Inline"
        if inline and (target := links.resolve(path, node.detail["dest_url"])):
            label = text[node.start + 1 : text.rindex("](", node.start, node.end)]
            link = label if target == path else f"[{label}]({links.relative(path, target)})"
            text = text[: node.start] + link + text[node.end :]
    return text

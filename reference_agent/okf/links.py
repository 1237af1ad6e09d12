"""Where links lead, and how to write them."""

import posixpath
import re
import unicodedata
from collections.abc import Container, Iterator, Mapping
from itertools import islice, product
from urllib.parse import unquote

from reference_agent.okf import markdown
from reference_agent.okf.document import Document, as_text

_EXTERNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_MAX_SPELLINGS = 32


def is_external(target: str) -> bool:
    return bool(_EXTERNAL.match(target))


def resolve(from_path: str, target: str) -> str | None:
    """The bundle path that a target names; None if it is external, a bare fragment or outside the root."""
    if is_external(target) or not (path := unquote(target.partition("#")[0].partition("?")[0])):
        return None
    folder = "" if path.startswith("/") else from_path.rpartition("/")[0]
    resolved = posixpath.normpath(f"{folder}/{path}" if folder else path.lstrip("/"))
    return None if resolved.partition("/")[0] == ".." else resolved


def spellings(path: str) -> list[str]:
    """The path first as it is, then with each part's accents composed or apart, as macOS may save them."""
    if path.isascii():
        return [path]
    forms = (
        dict.fromkeys((part, unicodedata.normalize("NFC", part), unicodedata.normalize("NFD", part)))
        for part in path.split("/")
    )
    return ["/".join(parts) for parts in islice(product(*forms), _MAX_SPELLINGS)]


def as_spelled_in(known: Container[str], path: str) -> str:
    """A path or id as `known` spells it; unchanged if that has none like it."""
    return path if path.isascii() else next((each for each in spellings(path) if each in known), path)


def relative(from_path: str, to_path: str) -> str:
    """The target that leads from one file of the bundle to another. Letters of any script stay readable."""
    path = posixpath.relpath(f"/{to_path}", posixpath.dirname(f"/{from_path}"))
    return re.sub(r"[^\w./\x80-\U0010ffff-]", lambda match: f"%{ord(match[0]):02X}", path)


def retargeted(body: str, targets: Mapping[str, str]) -> str:
    """The body with link targets replaced. The same characters in code or in a link's text stay."""
    written = "|".join(map(re.escape, targets))
    text = [node for node in markdown.nodes(body) if node.kind in ("Text", "Code", "Html", "InlineHtml")]

    def replace(match: re.Match[str]) -> str:
        is_text = any(node.start <= match.start(2) < node.end for node in text)
        return match[0] if is_text else match[1] + targets[match[2]]

    return re.sub(rf"(\][(:]\s*<?)({written})(?=[\s>)]|$)", replace, body)


def redirected(from_path: str, target: str, to_path: str) -> str:
    """A target that leads to another file, still from the root if it was, and with its fragment."""
    path = "/" + relative("", to_path) if target.startswith("/") else relative(from_path, to_path)
    return path + "".join(target.partition("#")[1:])


def path_fields(document: Document) -> Iterator[str]:
    """The frontmatter values that may name a concept."""
    holders = [document.fields, *document.sources, *document.items("executor"), *document.items("attester")]
    values = [holder.get("resource") for holder in holders if isinstance(holder, dict)]
    values += [document.fields.get("superseded_by"), document.fields.get("computation")]
    return (text for text in map(as_text, values) if text)


def edges(concept_id: str, document: Document, ids: Container[str], version: str | None) -> list[str]:
    """The other concepts that one links to, each once."""
    path = f"{concept_id}.md"
    paths = [resolve(path, target) for target in markdown.link_targets(document.body)]
    for target in path_fields(document):
        resolved = resolve(path, target)
        if version in (None, "0.1", "0.2") and as_spelled_in(ids, id_of(resolved)) not in ids:
            resolved = resolve("", target)
        paths.append(resolved)
    named = dict.fromkeys(as_spelled_in(ids, id_of(path)) for path in paths)
    return [found for found in named if found in ids and found != concept_id]


def id_of(path: str | None) -> str:
    """The id that a path would have as a concept; empty if it is no markdown file."""
    return path[:-3] if path and path.endswith(".md") else ""

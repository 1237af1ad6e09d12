"""Naming a source in a document: `sources` and a footnote, or version 0.1's `# Citations`."""

import posixpath
import re
from dataclasses import dataclass
from itertools import count
from urllib.parse import unquote, urlsplit

from reference_agent.okf import ids, markdown, markup
from reference_agent.okf.document import as_text
from reference_agent.store.body import FOOTNOTE, Block
from reference_agent.store.draft import Draft

CITATIONS = "Citations"

_LOCAL = re.compile(r"\[\d+\] (?P<title>.*) \(`(?P<resource>[^`]+)`\)")  # as `Citation.markdown` writes one
_NUMBERED = re.compile(r"^\s*\[(\d+)\].*", re.MULTILINE)


@dataclass(frozen=True)
class Citation:
    """Where a claim was read."""

    resource: str  # a URL, or a local file's path
    title: str

    @property
    def markdown(self) -> str:
        title = self.title or self.resource
        if self.resource.startswith(("http://", "https://")):
            return markup.link(title, self.resource)
        # A local file lies outside the bundle, where a link would be broken.
        return f"{markup.literal(title)} ({markup.code(self.resource)})"


def seen_from(draft: Draft, address: str, title: str) -> Citation:
    """Cite a URL, or a path from the bundle's root, which is made relative to the document's folder."""
    if address.startswith(("http://", "https://")):
        return Citation(address, title)
    return Citation(posixpath.join(*[".."] * draft.id.count("/"), address), title)


def known_markers(draft: Draft, origin: Citation) -> list[str]:
    """The markers by which the document cites this origin already: footnotes first, then numbers."""
    same = (source for source in draft.document.sources if as_text(source.get("resource")) == origin.resource)
    labels = [label for source in same if re.fullmatch(r"[^\s\[\]|]+", label := as_text(source.get("id")))]
    ending = origin.markdown[origin.markdown.rindex("](") if origin.markdown.startswith("[") else 0 :]
    numbers = [line[1] for line in _NUMBERED.finditer(draft.section_text(CITATIONS)) if ending in line[0]]
    return [*(f"[^{label}]" for label in labels), *(f"[{number}]" for number in numbers)]


def cite(draft: Draft, origin: Citation) -> str:
    """List the origin in the document, and give the marker that attributes a claim to it."""
    by_footnote = draft.version != "0.1"
    marker = next((m for m in known_markers(draft, origin) if m.startswith("[^") == by_footnote), None)
    if not by_footnote:
        return marker or _add_citation(draft, origin)
    if marker is None:
        label = _new_label(draft, origin)
        title = {"title": markup.one_line(origin.title)} if origin.title else {}
        draft.document.append("sources", {"id": label, "resource": origin.resource, **title})
        marker = f"[^{label}]"
    if not any(b.kind == FOOTNOTE and b.text.lstrip().startswith(f"{marker}:") for b in draft.body.blocks()):
        draft.body.add_footnote(f"{marker}: {origin.markdown}")
    return marker


def listed_citations(draft: Draft) -> list[Citation]:
    """All that the document names in `sources` or under `# Citations`."""
    found = {as_text(s.get("resource")): as_text(s.get("title")) for s in draft.document.sources}
    for line in draft.section_text(CITATIONS).split("\n"):
        targets = markdown.link_targets(line)
        title = re.sub(r"^\[\d+\]\s*", "", markdown.plain(line)) if targets else ""
        for url in targets or re.findall(r"https?://[^\s<>]+", line):
            found.setdefault(url, title)
        if local := _LOCAL.fullmatch(line):
            found.setdefault(local["resource"], markdown.plain(local["title"]))
    return [Citation(resource, title) for resource, title in found.items() if resource]


def _add_citation(draft: Draft, origin: Citation) -> str:
    number = max(map(int, _NUMBERED.findall(draft.section_text(CITATIONS))), default=0) + 1
    draft.body.ensure(CITATIONS).append(Block("Paragraph", f"[{number}] {origin.markdown}"))
    return f"[{number}]"


def _new_label(draft: Draft, origin: Citation) -> str:
    url = urlsplit(origin.resource)
    stem = posixpath.splitext(posixpath.basename(unquote(url.path).rstrip("/")))[0]
    name = stem if stem and stem != "index" else origin.title or url.hostname or "source"
    base = ids.slug(name)[:32].strip("-") + "-docs"
    taken = {as_text(source.get("id")).casefold() for source in draft.document.sources}
    text = str(draft.body).casefold()
    labels = (base if number == 1 else f"{base}-{number}" for number in count(1))
    return next(label for label in labels if label not in taken and f"[^{label}]" not in text)

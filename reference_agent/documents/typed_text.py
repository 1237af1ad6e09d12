"""What a person types into a form, as markdown in which it stays text.

The form shows a text with the links, footnotes and emphasis that it has. Those survive wherever they are
still spelled the same, and all other markup is escaped.
"""

import html
import re

from reference_agent.okf import markdown, markup
from reference_agent.store.body import blocks_of

_KEPT = ("Link", "Image", "Strong", "Emphasis", "InlineHtml", "FootnoteReference")
_ESCAPE = re.compile(r"(`+).+?\1|\\([!-/:-@\[-`{-~])|&(?:lt|amp);")
_BULLET = re.compile(r"\s*[-*] (?=\S)")
_STAND_IN = "\ufdd0{}\ufdd1"  # characters that Unicode keeps out of text


def for_typing(source: str) -> str:
    """Without the escapes that only markdown needs. Code stays as it is."""
    blocks = blocks_of(source) if "\n" in source else []
    for block in blocks:
        if block.kind in ("Paragraph", "Item"):
            source = source.replace(block.text, _unescaped(block.text), 1)
    return source if blocks else _unescaped(source)


def typed_line(typed: str, before: str = "") -> str:
    """One line of markdown, in place of the markdown `before`."""
    spans = [node for node in markdown.nodes(before) if node.kind in _KEPT]
    spans += markdown.footnote_references(before)
    kept = sorted({before[node.start : node.end] for node in spans}, key=len, reverse=True)
    text = re.sub("[\ufdd0\ufdd1]", "", typed)
    for number, source in enumerate(kept):
        text = text.replace(_unescaped(source), _STAND_IN.format(number))
    return re.sub(_STAND_IN.format(r"(\d+)"), lambda found: kept[int(found[1])], markup.literal(text))


def typed_blocks(typed: str, before: str) -> str:
    """Paragraphs and simple lists. A block that was not changed, such as a query, keeps its source."""
    text = re.sub("[\ufdd0\ufdd1]", "", typed.replace("\r\n", "\n"))
    kept = [block.text for block in blocks_of(before) if block.kind != "Item"]
    for number, source in enumerate(kept):
        whole = rf"(?:\A|(?<=\n\n)){re.escape(for_typing(source))}(?=\s*\Z|\n\s*\n)"
        text = re.sub(whole, _STAND_IN.format(number), text, count=1)
    blocks = []
    for paragraph in filter(str.strip, re.split(r"\n\s*\n", text)):
        if found := re.fullmatch(_STAND_IN.format(r"(\d+)"), paragraph.strip()):
            blocks.append(kept[int(found[1])])
            continue
        lead, *items = re.split(rf"(?m)^{_BULLET.pattern}", paragraph)
        lines = [typed_line(lead, before), *(f"- {typed_line(item, before)}" for item in items)]
        blocks.append("\n".join(filter(None, lines)))
    return "\n\n".join(blocks)


def _unescaped(source: str) -> str:
    return _ESCAPE.sub(lambda found: found[0] if found[1] else found[2] or html.unescape(found[0]), source)

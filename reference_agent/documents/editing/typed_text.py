"""What a person types into a form, as markdown in which it stays text.

The form shows a text with the links, footnotes and emphasis that it has. Those survive wherever they are
still spelled the same, and all other markup is escaped.
"""

import html
import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from reference_agent.okf import markdown, markup
from reference_agent.store.body import Block, blocks_of

# The sentences that may stand below a metric's SQL.
CHECKED = "Checked by the engine."
NOT_RUN = "Not run: checked against the bundle's schemas only."
FLAGGED = "Use it with care: `check` finds that"
UNCHECKED = "Unchecked: a person edited this SQL, and the engine has not checked it."

_KEPT = ("Link", "Image", "Strong", "Emphasis", "InlineHtml", "FootnoteReference")
_ESCAPE = re.compile(r"(`+).+?\1|\\([!-/:-@\[-`{-~])|&(?:lt|amp);")
_LINE_END = re.compile(r"(?:(  +|(?<!\\)\\)| ?)\r?\n[ \t]*")  # the group marks a break that is shown
_BULLET = re.compile(r"\s*[-*] (?=\S)")
_FENCED = re.compile(r"^(`{3,}|~{3,})[ \t]*(\w*)[ \t]*\n(.*?)^\1[ \t]*$", re.MULTILINE | re.DOTALL)
_STANDING = re.compile(rf"{re.escape(CHECKED)}|{re.escape(NOT_RUN)}|{re.escape(FLAGGED)}.*\)\.")
_STAND_IN = "\ufdd0{}\ufdd1"  # characters that Unicode keeps out of text


def for_typing(source: str) -> str:
    """Without the escapes and line ends that only markdown needs. Code stays as it is."""
    if "\n" not in source:
        return _unescaped(source)
    return "".join(_shown(block) + (block.gap or "") for block in blocks_of(source))


def typed_line(typed: str, before: str = "") -> str:
    """One line of markdown, in place of the markdown `before`."""
    spans = [node for node in markdown.nodes(before) if node.kind in _KEPT]
    spans += markdown.footnote_references(before)
    kept = sorted({before[node.start : node.end] for node in spans}, key=len, reverse=True)
    text = re.sub("[\ufdd0\ufdd1]", "", typed)
    for number, source in enumerate(kept):
        text = text.replace(_shown(Block("Paragraph", source)), _STAND_IN.format(number))
    return re.sub(_STAND_IN.format(r"(\d+)"), lambda found: kept[int(found[1])], markup.literal(text))


def typed_blocks(typed: str, before: str) -> str:
    """Paragraphs with their line breaks, simple lists and code. An unchanged block keeps its source."""
    old = list(_whole_blocks(before))
    kept = list(old)

    def code(found: re.Match[str]) -> str:
        kept.append(found[0] if found[0] in old else markup.fenced(found[3], found[2]))
        return f"\n\n{_STAND_IN.format(len(kept) - 1)}\n\n"

    text = re.sub("[\ufdd0\ufdd1]", "", typed.replace("\r\n", "\n"))
    for number, source in enumerate(old):
        if not _FENCED.fullmatch(source):
            whole = rf"(?:\A|(?<=\n\n)){re.escape(for_typing(source))}(?=\s*\Z|\n\s*\n)"
            fences = [found.span() for found in _FENCED.finditer(text)]
            outside = (m for m in re.finditer(whole, text) if not any(a < m.start() < b for a, b in fences))
            if found := next(outside, None):
                text = text[: found.start()] + _STAND_IN.format(number) + text[found.end() :]
    blocks = [
        kept[int(found[1])]
        if (found := re.fullmatch(_STAND_IN.format(r"(\d+)"), paragraph.strip()))
        else _paragraph(paragraph, before)
        for paragraph in filter(str.strip, re.split(r"\n\s*\n", _FENCED.sub(code, text)))
    ]
    return "\n\n".join(_with_true_standing(blocks, old))


def _whole_blocks(source: str) -> Iterator[str]:
    """A list counts as one."""
    for is_item, run in groupby(blocks_of(source), lambda block: block.kind == "Item"):
        if is_item:
            yield "".join(block.text + (block.gap or "") for block in run).rstrip()
        else:
            yield from (block.text for block in run)


def _paragraph(typed: str, before: str) -> str:
    def lines(text: str, indent: str = "") -> str:
        return f"  \n{indent}".join(filter(None, (typed_line(line, before) for line in text.split("\n"))))

    lead, *items = re.split(rf"(?m)^{_BULLET.pattern}", typed)
    return "\n".join(filter(None, [lines(lead), *(f"- {lines(item, '  ')}" for item in items)]))


def _with_true_standing(blocks: list[str], old: list[str]) -> Iterator[str]:
    """The sentence below a metric's SQL says how it was checked. That holds only of the same SQL."""
    judged = {code for code, below in pairwise(old) if _STANDING.search(below) or UNCHECKED in below}
    code = ""
    for block, below in pairwise([*blocks, ""]):
        if not _FENCED.fullmatch(block):
            yield _STANDING.sub(UNCHECKED, block) if judged and code not in judged else block
            continue
        yield (code := block)
        if judged and code not in old and not (_STANDING.search(below) or UNCHECKED in below):
            yield UNCHECKED


def _shown(block: Block) -> str:
    if block.kind == "Paragraph":
        return _unescaped(_LINE_END.sub(lambda end: "\n" if end[1] else " ", block.text))
    return _unescaped(block.text.replace("  \n", "\n")) if block.kind == "Item" else block.text


def _unescaped(source: str) -> str:
    return _ESCAPE.sub(lambda found: found[0] if found[1] else found[2] or html.unescape(found[0]), source)

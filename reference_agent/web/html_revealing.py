"""Text that a page's markup hides, and that its scripts show to every reader."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_SEGMENTS = 1000

# React streams a late part of a page as a hidden `S:n`, which then replaces the placeholder `B:n` or `P:n`.
_SEGMENT = re.compile(r"(.*)S:([0-9a-f]+)")
_NO_PANEL = ("menu", "listbox", "dialog", "alertdialog", "tooltip")


def reveal_panels(tree: LexborHTMLParser) -> None:
    """Those of tabs and accordions: a control names each in `aria-controls`."""
    controls = (node.attributes["aria-controls"] or "" for node in tree.css("[aria-controls]"))
    named = {name for names in controls for name in names.split()}
    for node in tree.css("[id]:is([hidden], [style])"):
        if node.id in named and node.attributes.get("role") not in _NO_PANEL:
            for attribute in {"hidden", "style"} & node.attributes.keys():
                del node.attrs[attribute]


def place_streamed_segments(tree: LexborHTMLParser) -> None:
    placeholders = {node.id: node for node in tree.css("template[id]")}
    segments = tree.css('[id*="S:"]:is([hidden], table[hidden] *)')[:MAX_SEGMENTS]
    # Inserting copies a node, so a segment is filled before it is moved. Its own parts come after it.
    for segment in reversed(segments):
        if not (name := _SEGMENT.fullmatch(segment.id or "")):
            continue
        boundary = placeholders.get(f"{name[1]}B:{name[2]}")
        parts = list(segment.iter(include_text=True))
        if place := boundary or placeholders.get(f"{name[1]}P:{name[2]}"):
            for part in parts:
                place.insert_before(part)
            if boundary:
                _hide_fallback(boundary)
        elif holder := tree.css_first("main") or tree.body:
            for part in parts:
                holder.insert_child(part)


def _hide_fallback(boundary: LexborNode) -> None:
    """The "Loading…" that stands between a placeholder and the comment `/$`."""
    fallback, node = [], boundary.next
    while node and not (node.is_comment_node and node.html == "<!--/$-->"):
        fallback.append(node)
        node = node.next
    if node is None:
        return  # with no closing comment, the rest of the page is no fallback
    for each in fallback:
        if each.is_element_node:
            each.attrs["hidden"] = ""
        else:
            each.decompose()

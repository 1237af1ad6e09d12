"""Lines of measurements. They are known by their shape, so they are the tool's whoever edited them."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence

from reference_agent.store.body import Block
from reference_agent.store.draft import Draft
from reference_agent.store.normal_form import normal_form

# A label with its block of code, or a line with the indented lines that a formatter wrapped it into.
_ITEM = re.compile(r"[^\n]*:\*\*\s+(`{3,})sql\n.*?\n +\1|[^\n]*(?:\n +(?![-*+] |\d+[.)] )\S[^\n]*)*", re.S)


def unwrapped(text: str) -> str:
    """The form in which a shape is matched: one line, with `-` for a bullet."""
    return re.sub(r"^[*+] ", "- ", " ".join(text.split()))


def put_measured(draft: Draft, title: str, shape: re.Pattern[str], texts: Sequence[str]) -> None:
    """Replace a section's blocks of this shape. What a person wrote under one stays with its `label`."""
    section = draft.body.ensure(title)
    old: dict[Block, str] = {}
    remarks: dict[str, list[str]] = defaultdict(list)
    for block in section.content:
        item = _ITEM.match(block.text) if block.kind == "Item" else None
        line = item[0] if item else block.text
        if found := shape.fullmatch(unwrapped(line)):
            old[block] = line
            remarks[found["label"]].append(block.text[len(line) :])
    if list(map(normal_form, old.values())) != list(map(normal_form, texts)):
        new = []
        for text in texts:
            found = shape.fullmatch(unwrapped(text))
            waiting = remarks[found["label"]] if found else []
            new.append(_block(text + (waiting.pop(0) if waiting else "")))
        orphans = (remark for waiting in remarks.values() for remark in waiting if remark)
        section.replace(list(old), [*new, *(_block(textwrap.dedent(text).strip()) for text in orphans)])
    draft.body.drop_if_empty(section)


def _block(text: str) -> Block:
    return Block("Item" if text.startswith("- ") else "Text", text)

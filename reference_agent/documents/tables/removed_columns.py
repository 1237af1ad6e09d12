"""`# Removed columns`: where a person's text on a column waits until the column returns."""

import re
from collections.abc import Mapping, Sequence

from reference_agent.okf import markup
from reference_agent.store.body import Block
from reference_agent.store.draft import Draft

REMOVED = "Removed columns"

_POINT = re.compile(r"\n +[-*+] ")


def set_aside(draft: Draft, label: str, description: str, others: Mapping[str, str]) -> None:
    """Keep a row's description, and its other cells by their titles."""
    lines = [f"- {label}: {description}" if description else f"- {label}"]
    lines += [f"  - {title}: {text}" for title, text in others.items()]
    draft.body.ensure(REMOVED).append(Block("Item", "\n".join(lines)))


def take_back(draft: Draft, column: str, titles: Sequence[str]) -> dict[str, str]:
    """Remove a column's item, and give its cells by title. One that no longer fits in a row stays."""
    if not (section := draft.body.find(REMOVED)):
        return {}
    label = re.escape(markup.cell(markup.code(column)))
    for block in reversed(section.content):
        if not (item := re.fullmatch(rf"[-*+] +{label}(?::|(?=\n|\Z))(.*)", block.text, re.DOTALL)):
            continue
        description, *points = _POINT.split(item[1])
        others = {title: text for title, _, text in (point.partition(": ") for point in points)}
        if "\n\n" not in item[1] and len(others) == len(points) and others.keys() <= set(titles):
            section.remove(block)
            draft.body.drop_if_empty(section)
            cells = {"Description": description, **others}
            return {
                title: re.sub(r"(?<!\\)\|", r"\\|", markup.one_line(text)) for title, text in cells.items()
            }
    return {}

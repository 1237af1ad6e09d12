"""Where the rows of our schema table stand. A person's text may have parted the table, which is undone.

A person's text on a column that has gone waits under `# Removed columns` until the column returns.
"""

import re
from collections.abc import Mapping, Sequence

from reference_agent.okf import markdown, markup
from reference_agent.okf.schema import Grid, column_name
from reference_agent.store import pieces
from reference_agent.store.body import Block, Section
from reference_agent.store.draft import Draft
from reference_agent.store.ownership import digest

SCHEMA = "Schema"
HEADER = ("Column", "Type", "Description", "Nulls", "Values")
REMOVED = "Removed columns"

_POINT = re.compile(r"\n +[-*+] ")


def is_our_table(block: Block) -> bool:
    """Whether it has all our titles. People may add columns of their own."""
    if block.kind != "Table":
        return False
    titles = [title.strip() for title in markdown.cells(block.text.partition("\n")[0])]
    return set(HEADER) <= set(titles) and len(set(titles)) == len(titles)


def gathered_table(draft: Draft) -> Block | None:
    """The table under `# Schema`, with all its rows. Text that stood among them now follows it."""
    if not (table := _table(draft)):
        return None
    section = draft.body.ensure(SCHEMA)
    lines = table.text.split("\n")
    if prose := [line for line in lines if "|" not in line]:  # a line right under a table counts as a row
        lines = [line for line in lines if "|" in line]
        section.insert(section.blocks.index(table) + 1, [Block("Paragraph", "\n".join(prose).strip())])
    table.text = "\n".join(lines)
    for other, block in _blocks_with_bars(draft):
        if block is not table:
            _take_rows(draft, table, other, block)
    return table


def refuse_if_broken(draft: Draft) -> None:
    """Refuse a document whose rows no longer parse as a table. A new table would leave them as a copy."""
    for block in draft.body.blocks():
        for line in block.text.split("\n"):
            if _is_recorded_row(draft, line):
                raise draft.in_doubt(
                    f"the Schema table is broken; it needs a blank line, a header with {', '.join(HEADER)}, "
                    "and the line of dashes",
                    line,
                )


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


def _table(draft: Draft) -> Block | None:
    section = draft.body.find(SCHEMA)
    if found := next(filter(is_our_table, section.blocks if section else []), None):
        return found
    for other, block in _blocks_with_bars(draft):  # under a heading that a person added or renamed
        if is_our_table(block) and any(_is_recorded_row(draft, line) for line in block.text.split("\n")):
            other.remove(block)
            draft.body.ensure(SCHEMA).insert(0, [block])
            return block
    return None


def _take_rows(draft: Draft, table: Block, section: Section, block: Block) -> None:
    grid, kept = Grid(table.text), []
    listed = {grid.entry(row).name for row in grid.rows}
    follows_table = block.kind == "Paragraph" and section is draft.body.find(SCHEMA)
    for line in block.text.split("\n"):
        cells = markdown.cells(line)
        is_whole_row = follows_table and line.startswith("| `") and len(cells) >= len(HEADER)
        if (is_whole_row or _is_recorded_row(draft, line)) and column_name(cells[0]) not in listed:
            table.text += f"\n{line.strip()}"
        else:
            kept.append(line)
    block.text = "\n".join(kept).strip("\n")
    if not block.text.strip():
        section.remove(block)


def _blocks_with_bars(draft: Draft) -> list[tuple[Section, Block]]:
    return [
        (section, block)
        for section in draft.body.sections
        for block in section.blocks
        if "|" in block.text and not pieces.is_fence(block.text)
    ]


def _is_recorded_row(draft: Draft, line: str) -> bool:
    if not line.lstrip().startswith("|"):
        return False
    name, *cells = markdown.cells(line)
    recorded = draft.record.rows.get(column_name(name), "").split()
    return len(cells) >= len(HEADER) - 1 and any(cell.strip() and digest(cell) in recorded for cell in cells)

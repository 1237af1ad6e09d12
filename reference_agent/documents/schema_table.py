"""Our `# Schema` table: rows and figures are always the tool's, and each description is a part."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from reference_agent.okf import markdown, markup
from reference_agent.okf.schema import Grid, Row, shown_name
from reference_agent.store.body import Block
from reference_agent.store.draft import Draft, Owner
from reference_agent.store.normal_form import normal_form

HEADER = ("Column", "Type", "Description", "Nulls", "Values")
REMOVED = "Removed columns"


@dataclass(frozen=True)
class MeasuredRow:
    name: str
    type: str  # this and the others are markdown
    nulls: str
    values: str


class SchemaTable:
    """A view of a draft's table. Call `save` after changes."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        section = draft.body.find("Schema")
        self._block = next(filter(is_our_table, section.blocks if section else []), None)
        default = f"| {' | '.join(HEADER)} |\n{'|---' * len(HEADER)}|"
        self._grid = Grid(self._block.text if self._block else default)
        self._rows: dict[str, Row] = {}
        self._repeats: list[tuple[str, Row]] = []
        for row in self._grid.rows:
            name = self._grid.entry(row).name
            if self._rows.setdefault(name, row) is not row:
                self._repeats.append((name, row))

    @property
    def types(self) -> dict[str, str]:
        """The type of each column in the table, by its shown name."""
        return {name: markdown.plain(self._get(row, "Type")) for name, row in self._rows.items()}

    def __contains__(self, column: str) -> bool:
        return shown_name(column) in self._rows

    def cell(self, column: str) -> str:
        """A column's description as it stands, notes included."""
        return self._get(self._rows[shown_name(column)], "Description")

    def owner(self, column: str) -> Owner:
        return self._draft.owner(f"column:{shown_name(column)}", self.cell(column))

    def owns(self, column: str) -> bool:
        return column in self and self.owner(column) == "tool"

    def segments(self, column: str) -> list[str]:
        """Of a cell that the tool owns: its own description, which may be empty, then each note."""
        words = iter(self.cell(column).replace(r"\|", "|").split())
        counts = re.findall(r"\d+", self._draft.record.segments.get(shown_name(column), ""))
        return [*(" ".join(islice(words, int(count))) for count in counts), " ".join(words)]

    def put_segments(self, column: str, segments: Sequence[str]) -> None:
        name, counts = shown_name(column), self._draft.record.segments
        texts = [markup.cell(markup.one_line(segment)) for segment in segments]
        wanted = " ".join(filter(None, texts))
        if self._draft.claim(f"column:{name}", self.cell(name), wanted):
            self._set(self._rows[name], "Description", wanted)
        if self.owns(name):
            counts.pop(name, None)
            if len(texts) > 1:  # words, since a formatter's escapes change the number of characters
                counts[name] = " ".join(str(len(text.split())) for text in texts[:-1])

    def describe(self, descriptions: Mapping[str, str]) -> None:
        """Write the tool's own descriptions, before the notes that their cells hold."""
        for column, text in descriptions.items():
            notes = self.segments(column)[1:] if self.owns(column) else []
            self.put_segments(column, [text, *notes])

    def measure(self, measured: Sequence[MeasuredRow]) -> None:
        """Make these the rows. What a person wrote in a row that goes is moved to a section of its own."""
        before, names = self.types, {shown_name(row.name) for row in measured}
        for name, row in [*(item for item in self._rows.items() if item[0] not in names), *self._repeats]:
            self._rescue(name, row)
        rows = {}
        for figures in measured:
            name = shown_name(figures.name)
            row = rows[name] = self._rows.get(name) or Row([" "] * len(self._grid.titles))
            self._set(row, "Column", markup.cell(markup.code(figures.name)))
            for title, text in (("Type", figures.type), ("Nulls", figures.nulls), ("Values", figures.values)):
                self._set(row, title, markup.cell(text))
        self._rows, self._repeats = rows, []
        self._draft.meaning_changed |= bool(before) and before != self.types

    def save(self) -> None:
        text = "\n".join(
            [*self._grid.head, *map(str, self._rows.values()), *(str(r) for _, r in self._repeats)]
        )
        if self._block:
            self._block.text = text
        elif self._rows:
            self._block = Block("Table", text)
            self._draft.body.ensure("Schema").insert(0, [self._block])

    def _get(self, row: Row, title: str) -> str:
        return row.cells[self._grid.titles.index(title)].strip()

    def _set(self, row: Row, title: str, text: str) -> None:
        if self._get(row, title) != text and normal_form(self._get(row, title)) != normal_form(text):
            row.cells[self._grid.titles.index(title)], row.line = f" {text} " if text else " ", None

    def _rescue(self, name: str, row: Row) -> None:
        record, label = self._draft.record, self._get(row, "Column")
        ours = self._draft.owns(f"column:{name}", self._get(row, "Description"))
        own_titles = [title for title in self._grid.titles if title not in HEADER] + ["Description"] * (
            not ours
        )
        text = " ".join(filter(None, (self._get(row, title) for title in reversed(own_titles))))
        if row is self._rows.get(name):
            self._draft.forget(f"column:{name}")
            record.segments.pop(name, None)
        if text or label != markup.cell(markup.code(name)):
            line = f"- {label}: {text}" if text else f"- {label}"
            self._draft.body.ensure(REMOVED).append(Block("Item", line))
            self._draft.remarks.append(
                f"`{name}` is no longer a column; the text on it is kept under {REMOVED}."
            )


def is_our_table(block: Block) -> bool:
    """People may add columns of their own."""
    titles = Grid(block.text).titles if block.kind == "Table" else []
    return set(HEADER) <= set(titles) and len(set(titles)) == len(titles)

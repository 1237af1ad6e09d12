"""Our `# Schema` table: rows and figures are always the tool's, and each description is a part."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from reference_agent.catalog import ColumnProfile
from reference_agent.catalog.claims import Edit
from reference_agent.documents.tables.schema_layout import (
    HEADER,
    REMOVED,
    SCHEMA,
    gathered_table,
    refuse_if_broken,
    set_aside,
    take_back,
)
from reference_agent.okf import markdown, markup
from reference_agent.okf.schema import Grid, Row, shown_name
from reference_agent.store.body import Block
from reference_agent.store.draft import Draft
from reference_agent.store.normal_form import normal_form
from reference_agent.store.ownership import UNSURE, digest
from reference_agent.store.quoting import without_values
from reference_agent.store.traits import Traits, renamed_columns, traits_of

_MEASURED = ("Type", "Nulls", "Values")


@dataclass(frozen=True)
class MeasuredRow:
    name: str
    type: str  # this and the next two are markdown
    nulls: str
    values: str
    figures: ColumnProfile = field(default_factory=ColumnProfile)

    @property
    def traits(self) -> set[str]:
        return traits_of(self.type.strip("`"), self.figures)


class SchemaTable:
    """A view of a draft's table. Call `save` after changes."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._block = gathered_table(draft)
        default = f"| {' | '.join(HEADER)} |\n{'|---' * len(HEADER)}|"
        self._grid = Grid(self._block.text if self._block else default)
        self._rows: dict[str, Row] = {}
        self._repeats: list[Row] = []
        for row in self._grid.rows:
            if self._rows.setdefault(self._grid.entry(row).name, row) is not row:
                self._repeats.append(row)

    @property
    def types(self) -> dict[str, str]:
        """The type of each column in the table, by its shown name."""
        return {name: markdown.plain(self._get(row, "Type")) for name, row in self._rows.items()}

    def __contains__(self, column: str) -> bool:
        return shown_name(column) in self._rows

    def cell(self, column: str) -> str:
        """A column's description as it stands, notes included."""
        return self._get(self._rows[shown_name(column)], "Description")

    def values(self, column: str) -> str:
        return self._get(self._rows[shown_name(column)], "Values")

    def withhold(self, column: str, text: str) -> None:
        """Replace the Values cell of a column that cannot be measured again, and forget its traits."""
        name = shown_name(column)
        kind, nulls = (self._get(self._rows[name], title).replace(r"\|", "|") for title in ("Type", "Nulls"))
        self._measured_row(name, MeasuredRow(column, kind, nulls, text))

    def owns(self, column: str) -> bool:
        return column in self and self._draft.owns(f"column:{shown_name(column)}", self.cell(column))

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

    def overwrite(self, column: str, text: str) -> None:
        """Write a cell on a person's behalf, as their editor would: it is then theirs."""
        self._set(self._rows[shown_name(column)], "Description", markup.cell(markup.one_line(text)))

    def describe(self, descriptions: Mapping[str, str]) -> None:
        """Write the tool's own descriptions, before the notes that their cells hold."""
        for column, text in descriptions.items():
            notes = self.segments(column)[1:] if self.owns(column) else []
            self.put_segments(column, [text, *notes])

    def old_names(self, now: Mapping[str, Traits]) -> dict[str, str]:
        """Of the columns that their figures show to be renamed, or back."""
        known = {name: set(hashes.split()) for name, hashes in self._draft.record.rows.items()}
        found = renamed_columns(list(self._rows), known, now)
        for old in self._rows.keys() - now.keys() - known.keys():  # a merge may bring back a renamed row
            new = self._draft.decisions.renamed(self._draft.subject, Edit("column", "", old)).column
            found |= {new: old} if new in now and new not in self._rows else {}
        return found

    def measure(self, measured: Sequence[MeasuredRow]) -> None:
        """Make these the rows. Text follows a column that the figures show to be renamed, or back."""
        wanted, before = {shown_name(row.name): row for row in measured}, self.types
        self._refuse_if_in_doubt(wanted)
        for name, row in self._rows.items():
            self._quote_changed_cells(name, row, wanted.get(name))
        for new, old in self.old_names({name: row.traits for name, row in wanted.items()}).items():
            self._follow(old, new, wanted[new])
        for name in [name for name in self._rows if name not in wanted]:
            self._remove(name)
        for row in self._repeats:
            self._set_aside(row, self._grid.titles)
        self._rows = {name: self._measured_row(name, figures) for name, figures in wanted.items()}
        self._repeats = []
        self._draft.meaning_changed |= bool(before) and before != self.types

    def save(self) -> None:
        text = "\n".join([*self._grid.head, *map(str, [*self._rows.values(), *self._repeats])])
        if self._block:
            self._block.text = text
        elif self._rows:
            self._block = Block("Table", text)
            self._draft.body.ensure(SCHEMA).insert(0, [self._block])

    def _get(self, row: Row, title: str) -> str:
        return row.cells[self._grid.titles.index(title)].strip()

    def _set(self, row: Row, title: str, text: str) -> None:
        if self._differs(row, title, text):
            row.cells[self._grid.titles.index(title)], row.line = f" {text} " if text else " ", None

    def _differs(self, row: Row, title: str, text: str) -> bool:
        return self._get(row, title) != text and normal_form(self._get(row, title)) != normal_form(text)

    def _refuse_if_in_doubt(self, wanted: Mapping[str, MeasuredRow]) -> None:
        if self._block is None and wanted:
            refuse_if_broken(self._draft)
        for name, row in self._rows.items():
            if row.is_in_doubt and (name in wanted or name in self._draft.record.rows):
                count = len(self._grid.titles)
                raise self._draft.in_doubt(f"the Schema row of `{name}` needs {count} cells", str(row))

    def _is_a_persons_row(self, name: str) -> bool:
        return bool(self._draft.record.rows) and name not in self._draft.record.rows

    def _quote_changed_cells(self, name: str, row: Row, figures: MeasuredRow | None) -> None:
        if figures is None and self._is_a_persons_row(name):
            return  # it is kept whole
        recorded = self._draft.record.rows.get(name, "").split()
        if figures is None:  # nothing is restored in a row that goes
            recorded = [hashed.removeprefix(UNSURE) for hashed in recorded]
        wanted = _cells(figures) if figures else {"Column": markup.cell(markup.code(name))}
        for title in ("Column", *_MEASURED):
            text = self._get(row, title)
            if text and self._differs(row, title, wanted.get(title, "")) and digest(text) not in recorded:
                # Labels and a private column's values may have come back with a merge.
                is_open = "labels in" not in text and not wanted.get("Values", "").startswith("private")
                self._draft.replaced.append(text if is_open or title == "Nulls" else without_values(text))

    def _follow(self, old: str, new: str, figures: MeasuredRow) -> None:
        draft = self._draft
        if old in self._rows:
            self._rows[new] = self._rows.pop(old)
            draft.record.rename_column(old, new)
            draft.remarks.append(f"`{old}` is now `{new}`, by its figures; its text has followed.")
        elif cells := take_back(draft, old, self._grid.titles):
            row = self._rows[new] = Row([" "] * len(self._grid.titles))
            for title, text in cells.items():
                self._set(row, title, text)
            del draft.record.rows[old]
            name = "" if old == new else f" as `{figures.name}`"
            draft.remarks.append(f"`{old}` is back{name}, by its figures; so is its text, from {REMOVED}.")

    def _remove(self, name: str) -> None:
        titles = [title for title in self._grid.titles if title not in HEADER or self._is_a_persons_row(name)]
        if not self.owns(name):
            titles.append("Description")
        hashes = self._draft.record.rows.get(name)
        self._draft.record.forget_column(name)
        if self._set_aside(self._rows.pop(name), titles) and hashes:
            self._draft.record.rows[name] = hashes  # to know the column if it returns

    def _set_aside(self, row: Row, titles: Sequence[str]) -> bool:
        """Keep these cells of a row that goes. False if they are empty."""
        cells = {title: text for title in titles if (text := self._get(row, title))}
        if not (cells or row.tail.strip()):
            return False
        description = f"{cells.pop('Description', '')} {row.tail.strip()}".strip()
        name = self._grid.entry(row).name
        set_aside(self._draft, cells.pop("Column", markup.cell(markup.code(name))), description, cells)
        self._draft.remarks.append(f"`{name}` is no longer a column; the text on it is kept under {REMOVED}.")
        return True

    def _measured_row(self, name: str, figures: MeasuredRow) -> Row:
        row, cells = self._rows.get(name) or Row([" "] * len(self._grid.titles)), _cells(figures)
        for title, text in cells.items():
            self._set(row, title, text)
        hashes = [digest(cells[title]) for title in _MEASURED if cells[title]]
        self._draft.record.rows[name] = " ".join([*hashes, *sorted(figures.traits)])
        return row


def _cells(row: MeasuredRow) -> dict[str, str]:
    texts = (markup.code(row.name), row.type, row.nulls, row.values)
    return dict(zip(("Column", *_MEASURED), map(markup.cell, texts), strict=True))

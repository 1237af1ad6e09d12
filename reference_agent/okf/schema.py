"""The columns that a `# Schema` section lists, as a table or as a list, by us or by another tool."""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache

from reference_agent.okf import markdown, markup

_LISTED = re.compile(
    r"\s*[*+-]\s+(?:\*\*)?"
    # A bare word counts as a name only before a type in capitals, as in `- id: INTEGER`.
    r"(?P<name>`[^`]+`|(?<=\*\*)[\w.]+(?=:?\*\*)|[\w.]+(?=(?:: +| +\()[A-Z]{3}[A-Z0-9]*\b))(?::?\*\*)?"
    r"\s*(?:\((?P<type>[^)]*)\))?\s*[:—–-]?\s*(?P<description>.*(?:\n +(?![*+-] )\S.*)*)"
)
_WIKILINK = re.compile(r"\[\[[^\[\]|`]+(?<!\\)\|(?=[^\[\]|`]+\]\])")
_SHARE = re.compile(r"\s*(under |over )?\d+(\.\d+)?%\s*")
_LEADING_TYPE = re.compile(r"[`(]?([A-Z]{3}[A-Z0-9]*)[`)]?(?:\s*$|,\s+|\s+[—–-]\s+|\s+(?=\())")


@dataclass(frozen=True)
class SchemaEntry:
    name: str
    type: str
    description: str  # markdown
    values: str = field(default="", compare=False)  # our own table's cell of that name


@dataclass
class Row:
    cells: list[str]  # one for each title, with their padding
    line: str | None = None  # as it stands in the file, until a cell changes
    tail: str = ""  # what follows the last cell, such as a comment
    is_in_doubt: bool = False  # it is unclear which of its cells belongs under which title

    def __str__(self) -> str:
        return self.line or f"|{'|'.join(self.cells)}|{self.tail}"


class Grid:
    """A markdown table with a row for each column."""

    def __init__(self, text: str) -> None:
        header, rule, *lines = text.split("\n")
        self.head = [header, rule]
        self.titles = [title.strip() for title in markdown.cells(header)]
        titles = [title.strip("*").casefold() for title in self.titles]
        self._type_at = next((at for at, title in enumerate(titles) if at and "type" in title), None)
        last = len(titles) - 1 if len(titles) - 1 not in (0, self._type_at) else None
        self._description_at = titles.index("description") if "description" in titles else last
        self._name_at = titles.index("column") if "column" in titles else 0
        self._nulls_at = titles.index("nulls") if {"nulls", "values"} <= set(titles) else None
        self._values_at = None if self._nulls_at is None else titles.index("values")
        self.rows = list(map(self._parse, lines))

    def _parse(self, line: str) -> Row:
        """People type bare bars, write behind the last one, and leave cells out."""
        escaped = _WIKILINK.sub(lambda link: link[0][:-1] + r"\|", line) if "[[" in line else line
        cells, width = markdown.cells(escaped), len(self.titles)
        if len(cells) == width:
            return Row(cells, line)
        row, at = Row(cells, line), self._description_at
        if len(cells) < width:
            row.is_in_doubt = self._lacks_an_inner_cell(cells)
            cells += [" "] * (width - len(cells))
        is_closed = bool(re.search(r"(?<!\\)\|\s*$", line))
        if at is not None and (bars := self._bars_in_description(cells, is_closed)):
            cells[at : at + bars + 1], row.line = [r"\|".join(cells[at : at + bars + 1])], None
            # With a column of one's own before the figures, the bar may as well be in that.
            row.is_in_doubt = self._nulls_at not in (None, 3) or (self._nulls_at == 3 and at != 2)
        if len(cells) > width:
            row.tail = "|".join(cells[width:]) + ("|" if is_closed else "")
            del cells[width:]
        return row

    def _bars_in_description(self, cells: list[str], is_closed: bool) -> int:
        """Where the share of nulls stands shows how far the cells have shifted."""
        surplus = len(cells) - len(self.titles)
        if surplus and (at := self._nulls_at) is not None:
            shifted = cells[at : at + surplus + 1]
            shares = [bars for bars, cell in enumerate(shifted) if _SHARE.fullmatch(cell)]
            if shifts := shares[-1:] or [bars for bars, cell in enumerate(shifted) if not cell.strip()]:
                return shifts[0]
        return max(surplus - (not is_closed), 0)

    def _lacks_an_inner_cell(self, cells: list[str]) -> bool:
        at = self._nulls_at
        if at is None or (at < len(cells) and _SHARE.fullmatch(cells[at])):
            return False
        return len(cells) <= at + 1 or bool(cells[at].strip()) or any(map(_SHARE.fullmatch, cells))

    def entry(self, row: Row) -> SchemaEntry:
        type_name, description, values = [
            "" if at is None else row.cells[at].strip().replace(r"\|", "|")
            for at in (self._type_at, self._description_at, self._values_at)
        ]
        return SchemaEntry(column_name(row.cells[self._name_at]), type_name.strip("`"), description, values)


def schema_entries(body: str) -> list[SchemaEntry]:
    """Each column once. Where it is listed twice, the first listing wins and the second fills its gaps."""
    return list(_entries(body))


@lru_cache(maxsize=2**14)  # the viewer goes through all tables for their catalog, and again for their pages
def _entries(body: str) -> tuple[SchemaEntry, ...]:
    section = markdown.section_span(body, "Schema") if "schema" in body.lower() else None
    if not section:
        return ()
    entries: dict[str, SchemaEntry] = {}
    for node in markdown.outline(body):
        if node.kind not in ("Table", "Item") or node.start not in section:
            continue
        source = body[node.start : node.end]
        for entry in _rows(source) if node.kind == "Table" else _item(source):
            if (first := entries.setdefault(entry.name, entry)) is not entry:
                description = first.description or entry.description
                entries[entry.name] = replace(first, type=first.type or entry.type, description=description)
    return tuple(entries.values())


@lru_cache(maxsize=2**12)  # the same names recur in table after table
def column_name(cell: str) -> str:
    """The name in the first cell of a schema row."""
    cell = cell.strip().replace(r"\|", "|")
    if span := re.match(r"(`+)(.+?)(?<!`)\1(?!`)", cell):
        name = span[2]
        return name[1:-1] if name[0] == name[-1] == " " and name.strip() else name
    return markdown.plain(cell)


def shown_name(column: str) -> str:
    """A name as it reads back from a schema row, which cannot hold a line break or the like."""
    return column if column.isidentifier() else column_name(markup.cell(markup.code(column)))


def _rows(table: str) -> list[SchemaEntry]:
    grid = Grid(table.strip())
    return [entry for entry in map(grid.entry, grid.rows) if entry.name]


def _item(item: str) -> list[SchemaEntry]:
    if not (match := _LISTED.match(item)):
        return []
    type_name, description = match["type"] or "", " ".join(match["description"].split())
    if not type_name and (leading := _LEADING_TYPE.match(description)):
        type_name, description = leading[1], description[leading.end() :]
    return [SchemaEntry(match["name"].strip("`"), type_name, description)]

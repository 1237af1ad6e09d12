"""The columns that a `# Schema` section lists, as a table or as a list, by us or by another tool."""

import re
from dataclasses import dataclass

from reference_agent.okf import markdown, markup

_LISTED = re.compile(
    r"\s*[*+-]\s+(?:\*\*)?"
    # A bare word counts as a name only before a type in capitals, as in `- id: INTEGER`.
    r"(?P<name>`[^`]+`|(?<=\*\*)[\w.]+(?=:?\*\*)|[\w.]+(?=(?:: +| +\()[A-Z]{3}[A-Z0-9]*\b))(?::?\*\*)?"
    r"\s*(?:\((?P<type>[^)]*)\))?\s*[:—–-]?\s*(?P<description>.*(?:\n +(?![*+-] )\S.*)*)"
)
_LEADING_TYPE = re.compile(r"[`(]?([A-Z]{3}[A-Z0-9]*)[`)]?(?:\s*$|,\s+|\s+[—–-]\s+|\s+(?=\())")


@dataclass(frozen=True)
class SchemaEntry:
    name: str
    type: str
    description: str  # markdown


def schema_entries(body: str) -> list[SchemaEntry]:
    """Each column once. Where it is listed twice, the first listing wins and the second fills its gaps."""
    text = markdown.section(body, "Schema") if re.search("schema", body, re.IGNORECASE) else None
    if not text:
        return []
    entries: dict[str, SchemaEntry] = {}
    for node in markdown.nodes(text):
        source = text[node.start : node.end]
        for entry in _rows(source) if node.kind == "Table" else _item(source) if node.kind == "Item" else ():
            first = entries.get(entry.name, entry)
            description = first.description or entry.description
            entries[entry.name] = SchemaEntry(entry.name, first.type or entry.type, description)
    return list(entries.values())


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
    header, _, *rows = [markdown.cells(line) for line in table.strip().split("\n")]
    titles = [title.strip(" *").casefold() for title in header]
    type_at = next((at for at, title in enumerate(titles) if at and "type" in title), None)
    last = len(titles) - 1 if len(titles) - 1 not in (0, type_at) else None
    description_at = titles.index("description") if "description" in titles else last

    def cell(row: list[str], at: int | None) -> str:
        return row[at].strip().replace(r"\|", "|") if at is not None and at < len(row) else ""

    return [
        SchemaEntry(name, cell(row, type_at).strip("`"), cell(row, description_at))
        for row in rows
        if (name := column_name(row[0]))
    ]


def _item(item: str) -> list[SchemaEntry]:
    if not (match := _LISTED.match(item)):
        return []
    type_name, description = match["type"] or "", " ".join(match["description"].split())
    if not type_name and (leading := _LEADING_TYPE.match(description)):
        type_name, description = leading[1], description[leading.end() :]
    return [SchemaEntry(match["name"].strip("`"), type_name, description)]

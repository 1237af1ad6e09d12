"""A data dictionary: a CSV file or a workbook with a row for each column, and what that column means."""

import csv
import hashlib
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from reference_agent.catalog.words import split_words
from reference_agent.formats import UnreadableFile
from reference_agent.formats.delimited import DelimitedFile, NumberedRow

SUFFIXES = (".csv", ".tsv", ".xlsx")
HEADER = ("table", "column", "type", "description", "also_said", "checksum")  # of one that we write
MAX_ROWS = 500_000
MAX_TEXT_LENGTH = 20_000

_HEADER_WITHIN = 30  # rows
# The titles of each role, without spaces, the most telling first.
_TITLES = {
    "schema": "schema schemaname tableschema dataset datasetname",
    "table": "table tablename view viewname model modelname entity entityname object objectname relation "
    "file filename tabelle tabellenname tabla tabela テーブル名",
    "column": "column columnname columns field fieldname fields variable variablename attribute "
    "attributename dataelement element header spalte spaltenname feld feldname colonne champ columna campo "
    "カラム名 列名 name",
    "text": "description columndescription fielddescription variabledescription businessdescription desc "
    "definition businessdefinition meaning explanation comment columncomment comments label variablelabel "
    "notes remarks beschreibung bedeutung descripcion descricao descrizione omschrijving 説明",
    "table_text": "tabledescription tablecomment tabledefinition",
    "checksum": "checksum",
}
# A spreadsheet runs a cell that starts so, unless an apostrophe stands before it.
_FORMULA = re.compile(r"'*(\s*[=+@＝＋－＠-]|[\t\r\n])")


class NoDictionary(UnreadableFile):
    """The file can be read, but holds something else."""


@dataclass(frozen=True)
class Entry:
    table: str  # as written, with its schema; empty if the file has no such column
    column: str  # empty for the table itself
    text: str
    sheet: str = ""  # or else the file's stem
    line: int = 0
    is_untouched: bool = False  # we wrote this very text into the row


@dataclass
class Dictionary:
    entries: list[Entry] = field(default_factory=list)
    other_sheets: list[str] = field(default_factory=list)  # that are no dictionary
    titles: set[str] = field(default_factory=set)  # of all its columns, as written


def read_dictionary(path: Path, encoding: str | None = None) -> Dictionary:
    dictionary = Dictionary()
    for sheet, rows in _sheets(path, encoding):
        if header := next((row for row in islice(rows, _HEADER_WITHIN) if _is_header(row.cells)), None):
            dictionary.titles |= set(filter(None, header.cells))
            dictionary.entries += _entries(sheet, _roles(header.cells), rows)
        else:
            dictionary.other_sheets.append(sheet)
    if not dictionary.titles:
        raise NoDictionary("it is no data dictionary. That has a header such as `table,column,description`.")
    return dictionary


def dictionary_bytes(rows: Iterable[Sequence[str]]) -> bytes:
    """Rows under `HEADER`. The byte order mark makes Excel read them as UTF-8."""
    saved = io.StringIO()
    csv.writer(saved).writerows(
        [HEADER, *([f"'{c}" if _FORMULA.match(c) else c for c in row] for row in rows)]
    )
    return saved.getvalue().encode("utf-8-sig", errors="replace")


def checksum(text: str) -> str:
    """It starts with a letter, so that a spreadsheet takes it for no number."""
    words = unicodedata.normalize("NFC", " ".join(text.split()))
    return "x" + hashlib.sha256(words.encode(errors="replace")).hexdigest()[:8] if words else ""


def _sheets(path: Path, encoding: str | None) -> Iterator[tuple[str, Iterator[NumberedRow]]]:
    if path.suffix.lower() != ".xlsx":
        yield path.stem, DelimitedFile.at(path, encoding).rows()
        return

    from reference_agent.formats.workbook import read_workbook  # slow to import

    for sheet in read_workbook(path):
        yield sheet.name, (NumberedRow(*row) for row in enumerate(sheet.rows, 1) if any(row[1]))


def _roles(titles: Sequence[str]) -> dict[str, int]:
    """The position of each role's column."""
    spelled = ["".join(split_words(re.sub(r"\(.*", "", title[:100]))) for title in titles]
    found = {role: [each for each in names.split() if each in spelled] for role, names in _TITLES.items()}
    roles = {role: spelled.index(present[0]) for role, present in found.items() if present}
    # A list of products has a `name` and a `description` too.
    if found["column"] == ["name"] and not ("table" in roles or any("type" in each for each in spelled)):
        del roles["column"]
    return roles


def _is_header(cells: Sequence[str]) -> bool:
    roles = _roles(cells).keys()
    return bool(roles & {"text", "table_text"} and roles & {"table", "column"})


def _entries(sheet: str, roles: dict[str, int], rows: Iterator[NumberedRow]) -> Iterator[Entry]:
    schema = table = ""
    for count, (line, cells) in enumerate(rows):
        if count == MAX_ROWS:
            raise UnreadableFile(f"it has over {MAX_ROWS:,} rows. Split it.")
        said = {role: _text_of(cells[at]) for role, at in roles.items() if at < len(cells)}
        # People name a table once, above or beside the first of its columns.
        schema, table = said.get("schema") or schema, said.get("table") or table
        name, text = f"{schema}.{table}" if schema and table else table, said.get("text", "")
        is_untouched = bool(text) and said.get("checksum") == checksum(text)
        if said.get("column") or said.get("table") or text:
            is_loose = not (said.get("column") or said.get("table"))  # such as a note below the rows
            yield Entry("" if is_loose else name, said.get("column", ""), text, sheet, line, is_untouched)
        if said.get("table_text"):
            yield Entry(name, "", said["table_text"], sheet, line)


def _text_of(cell: str) -> str:
    if cell.startswith("'") and _FORMULA.match(cell):
        cell = cell[1:]
    return unicodedata.normalize("NFC", cell.strip().replace("\r\n", "\n"))

"""A CSV file or a sheet into a typed DuckDB table."""

import csv
import glob
import math
import re
import unicodedata
from contextlib import suppress
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from reference_agent.engines.files.csv_types import forms_of
from reference_agent.engines.files.dialect import DIALECT
from reference_agent.engines.files.layout import Layout, Records, could_be_note, find_layout
from reference_agent.formats.delimited import DelimitedFile
from reference_agent.formats.text import UTF_8

if TYPE_CHECKING:
    from reference_agent.formats.workbook import Sheet

STAGING = '".staging"'  # a schema that no folder can stand for, since names with a dot in front are not read
CELLS = f"{STAGING}.cells"
TOTAL = re.compile(
    r"(grand )?totals?:?|sum(me|a)?:?|gesamt:?|totale:?|totaal:?|合計|合计|итого:?", re.IGNORECASE
)
_DUCKDB_LINE_BYTES = 2_000_000  # its own limit
_TAIL_BYTES = 2**16
_QUOTE_BY_A_BLANK = re.compile(rb'"(?: |(?<= "))')  # DuckDB has its own idea of where such a cell is quoted


def load_sheet(
    database: duckdb.DuckDBPyConnection, sheet: "Sheet", scratch: Path, sql_name: str
) -> list[str]:
    saved = scratch / "sheet.csv"
    with saved.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(sheet.rows)
    return [*sheet.caveats, *load_csv(database, DelimitedFile.at(saved, UTF_8, ","), scratch, sql_name)]


def load_csv(
    database: duckdb.DuckDBPyConnection, file: DelimitedFile, scratch: Path, sql_name: str
) -> list[str]:
    """Gives a sentence for each thing that was left out or left in doubt."""
    layout = find_layout(file)
    caveats = list(layout.caveats)
    if not file.text.is_utf_8:
        caveats.append(f"The file is not UTF-8, and is read as {file.text.encoding}.")
    if file.has_stray_quotes:
        caveats.append("A quote that opens a cell and does not close it is read as text.")
    header = {f"c{position}": name for position, name in enumerate(layout.header.cells)}
    database.execute(f"CREATE SCHEMA {STAGING}")
    try:
        caveats += _read_cells(database, file, layout, list(header), scratch)
        if _drop_repeated_headers(database, header):
            caveats.append(
                "The header stands again further down, and is left out there. It may open another table."
            )
        if _drop_totals_row(database, header, file.separator):
            caveats.append("The file's last row holds totals, and is left out.")
        counts = database.execute(f"SELECT count(COLUMNS(*)) FROM {CELLS}").fetchall()[0]
        # A spreadsheet saves every column that was ever touched. DuckDB itself numbers repeated names.
        names = {
            column: unicodedata.normalize("NFC", " ".join(name.split())) or f"column{position}"
            for position, ((column, name), count) in enumerate(zip(header.items(), counts, strict=True), 1)
            if name or count
        }
        forms = forms_of(database, CELLS, names, file.separator)
        selected = ", ".join(f"{forms[c].typed(c)} AS {DIALECT.quote(name)}" for c, name in names.items())
        database.execute(f"CREATE TABLE {sql_name} AS SELECT {selected} FROM {CELLS}")
    finally:
        database.execute(f"DROP SCHEMA {STAGING} CASCADE")
    return caveats + [f"The column {names[c]} {form.caveat}." for c, form in forms.items() if form.caveat]


def _read_cells(
    database: duckdb.DuckDBPyConnection,
    file: DelimitedFile,
    layout: Layout,
    columns: list[str],
    scratch: Path,
) -> list[str]:
    """Fill the staging table with trimmed text, without the rows that have no value."""

    def read(path: Path, longest_line: int = 0) -> None:
        trimmed = ", ".join(f"nullif(trim({column}), '') AS {column}" for column in columns)
        database.execute(
            f"""CREATE TABLE {CELLS} AS SELECT {trimmed} FROM read_csv(
                ?, columns = ?, delim = ?, max_line_size = ?, quote = '"', escape = '"', header = true,
                auto_detect = false, hive_partitioning = false, strict_mode = true)""",
            [
                glob.escape(str(path)),
                dict.fromkeys(columns, "VARCHAR"),
                file.separator,
                max(_DUCKDB_LINE_BYTES, longest_line),
            ],
        )
        database.execute(f"DELETE FROM {CELLS} WHERE coalesce({', '.join(columns)}) IS NULL")

    if _is_plain(file, layout):
        with suppress(duckdb.InvalidInputException):
            read(file.text.path)
            return []
    # Python's reader is slower, but takes mixed line ends and stray blanks, and tells which line is wrong.
    tidy, records = scratch / "tidy.csv", Records(file, layout)
    with tidy.open("w", encoding="utf-8", newline="") as saved:
        writer = csv.writer(saved, delimiter=file.separator)
        writer.writerow(columns)
        longest = max(map(writer.writerow, records), default=0)
    read(tidy, 4 * longest)  # up to four bytes a character
    return ["The notes below the file's last record are left out."] if records.first_note else []


def _is_plain(file: DelimitedFile, layout: Layout) -> bool:
    """Whether the file is tidy already. Copying such a one would double the time of a large export."""
    if layout.body_after > 1 or file.has_stray_quotes or file.text.is_compressed or not file.text.is_utf_8:
        return False
    with file.text.path.open("rb") as stream, mmap(stream.fileno(), 0, access=ACCESS_READ) as data:
        if _QUOTE_BY_A_BLANK.search(data):
            return False
        tail = data[-_TAIL_BYTES:].decode(errors="replace").rstrip(f' \r\n"{file.separator}').splitlines()
    return not (len(layout.header.cells) > 1 and tail and could_be_note(file.cells_of(tail[-1])))


def _drop_repeated_headers(database: duckdb.DuckDBPyConnection, header: dict[str, str]) -> bool:
    """As where exports were pasted one below the other."""
    named = {column: name for column, name in header.items() if name}
    if len(named) < 2:
        return False
    same = " AND ".join(f"{column} = ?" for column in named)
    return bool(database.execute(f"DELETE FROM {CELLS} WHERE {same}", list(named.values())).fetchall()[0][0])


def _drop_totals_row(database: duckdb.DuckDBPyConnection, header: dict[str, str], separator: str) -> bool:
    """Drop a last row that calls itself a total and does hold the sum of a column."""
    last = f"rowid = (SELECT max(rowid) FROM {CELLS})"
    label = database.execute(f"SELECT coalesce({', '.join(header)}) FROM {CELLS} WHERE {last}").fetchall()
    if not label or not TOTAL.fullmatch(label[0][0]):
        return False
    for column, form in forms_of(database, CELLS, header, separator).items():
        number = f"TRY_CAST(({form.typed(column)})::VARCHAR AS DOUBLE)"
        [(total, above)] = database.execute(
            f"SELECT sum({number}) FILTER ({last}), sum({number}) FILTER (NOT {last}) FROM {CELLS}"
        ).fetchall()
        if total and above and math.isclose(total, above, rel_tol=1e-4):
            database.execute(f"DELETE FROM {CELLS} WHERE {last}")
            return True
    return False

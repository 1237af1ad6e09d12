"""The sheets of an Excel workbook as rows of text, spelled as a clean CSV file would spell them."""

import io
import re
import warnings
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape

from reference_agent.formats import UnreadableFile
from reference_agent.formats.office import check_archive

MAX_MEGABYTES = 200  # unpacked
MAX_CELLS = 20_000_000  # in the rectangle around a sheet's values

_MAX_COVER_ROWS = 100
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell [^>]*ref="([A-Z]+\d+:[A-Z]+\d+)"')
_PADDED = re.compile("0{2,}")  # the number format that shows 1234 as the code 01234


@dataclass
class Sheet:
    name: str
    rows: list[list[str]] = field(default_factory=list)  # from the sheet's first row; all equally wide
    is_hidden: bool = False  # and then not read
    caveats: list[str] = field(default_factory=list)


def read_workbook(path: Path) -> list[Sheet]:
    """The sheets that are not empty."""
    data = path.read_bytes()
    check_archive(data, ".xlsx", MAX_MEGABYTES)
    try:
        with warnings.catch_warnings(action="ignore"):  # of each feature that openpyxl could not write back
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            sheets = [_read_sheet(each, data) for each in book.worksheets]
    except UnreadableFile:
        raise
    except Exception as error:  # a damaged file raises errors of every kind, which may quote it
        raise UnreadableFile(
            f"it is not a workbook that can be read ({type(error).__name__}). Save it again as .xlsx."
        ) from None
    return [sheet for sheet in sheets if sheet.rows or sheet.is_hidden]


def with_tables(sheets: list[Sheet]) -> list[Sheet]:
    """Without the hidden sheets, and without a cover or notes if there is anything else."""
    shown = [sheet for sheet in sheets if not sheet.is_hidden]
    return [sheet for sheet in shown if not _is_prose(sheet)] or shown


def _is_prose(sheet: Sheet) -> bool:
    """One cell a row, and at least half of them are phrases."""
    rows = [[cell for cell in row if cell.strip()] for row in sheet.rows]
    if any(len(row) > 1 for row in rows):
        return False
    phrases = [len(row[0].split()) > 2 for row in rows if row]
    return len(phrases) == 1 or (len(phrases) <= _MAX_COVER_ROWS and 2 * sum(phrases) >= len(phrases))


def _read_sheet(worksheet: Any, data: bytes) -> Sheet:
    if worksheet.sheet_state != "visible":
        return Sheet(worksheet.title, is_hidden=True)
    sheet = Sheet(worksheet.title, _rows_of(worksheet))
    # In its streaming mode openpyxl tells neither of these.
    with worksheet._get_source() as source:
        markup = source.read()
    if _fill_merged(sheet.rows, [area.decode() for area in _MERGED.findall(markup)]):
        sheet.caveats.append("A cell that is merged across rows counts for each of them.")
    if _FORMULA.search(markup) and _has_uncomputed_formula(worksheet, data):
        sheet.caveats.append(
            "Some formulas have no saved result, and count as empty. Open the workbook and save it."
        )
    return sheet


def _rows_of(worksheet: Any) -> list[list[str]]:
    worksheet.reset_dimensions()  # some programs declare too small a range
    rows: list[list[str]] = []
    height = width = 0
    for number, cells in enumerate(worksheet.iter_rows(), 1):
        row = [_text_of(cell) for cell in cells]
        while row and not row[-1].strip():
            row.pop()
        rows.append(row)
        if row:
            height, width = number, max(width, len(row))
        if number * max(width, 1) > MAX_CELLS and (row or not width):
            raise UnreadableFile(f"a sheet spans over {MAX_CELLS:,} cells. Clear stray ones, or save as CSV.")
    return [row + [""] * (width - len(row)) for row in rows[:height]]


def _text_of(cell: Any) -> str:
    match cell.value:
        case None:
            return ""
        case str(text):
            return unescape(text).replace("\0", "").encode(errors="replace").decode()
        case bool(flag):
            return str(flag).lower()
        case int(number) if _PADDED.fullmatch(cell.number_format):
            return str(number).zfill(len(cell.number_format))
        case float(number):
            return f"{number:.15g}"  # all that Excel shows; further digits are binary noise
        case datetime() as moment if moment.time() == time():
            return moment.date().isoformat()
        case timedelta() as duration:
            minutes, seconds = divmod(round(abs(duration.total_seconds())), 60)
            sign = "-" if duration < timedelta() else ""
            return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case other:
            return str(other)


def _fill_merged(rows: list[list[str]], areas: list[str]) -> bool:
    """Copy a merged cell's value down. Gives whether there was any to copy."""
    filled = False
    for area in areas:
        column, top, _, bottom = (bound or 1 for bound in range_boundaries(area))
        if top <= len(rows) and column <= len(rows[0]) and (value := rows[top - 1][column - 1]):
            for row in filter(any, rows[top:bottom]):
                row[column - 1], filled = value, True
    return filled


def _has_uncomputed_formula(worksheet: Any, data: bytes) -> bool:
    """As in a workbook that a program wrote and no spreadsheet has opened."""
    written: Any = openpyxl.load_workbook(io.BytesIO(data), read_only=True, keep_links=False)[worksheet.title]
    written.reset_dimensions()
    return any(
        formula.data_type == "f" and result.value is None and result.data_type == "n"
        for formulas, results in zip(written.iter_rows(), worksheet.iter_rows(), strict=True)
        for formula, result in zip(formulas, results, strict=True)
    )

"""Where the table lies in a CSV file as a spreadsheet saves it: its separator, header and rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from reference_agent.engines.files.csv_types import MISSING

SEPARATORS = ",;\t|"
HEAD_ROWS = 100
DETAIL_ROWS = 12
FIGURE = re.compile(r"-?\d[\d.,:/TZ +-]*")  # a number, a date or a time


class UnreadableFile(Exception):
    """The message names the cause and the remedy, and never quotes a value."""


@dataclass(frozen=True)
class Layout:
    separator: str
    header_line: int  # the line on which the header ends, counted from 1
    header: list[str]
    has_title: bool  # text stands above the header


def find_layout(path: Path) -> Layout:
    heads = {separator: _head(path, separator) for separator in SEPARATORS}
    separator = max(heads, key=lambda each: _regularity([cells for _, cells in heads[each]]))
    head = _below_details([(line, [cell.strip() for cell in cells]) for line, cells in heads[separator]])
    if not head:
        raise UnreadableFile("the file is empty. Export it again.")
    rows = [cells for _, cells in head]
    position = _header_position(rows)
    line, header = head[position]
    if FIGURE.fullmatch(header[0]):
        raise UnreadableFile(f"line {line} holds values where column names should be. Add a header row.")
    if _is_second_header(rows[position + 1 :]):
        raise UnreadableFile(
            f"line {head[position + 1][0]} holds words above columns of figures, "
            "like units or a second header. Keep one header row."
        )
    return Layout(separator, line, header, has_title=line > heads[separator][0][0])


def data_rows(path: Path, layout: Layout) -> Iterator[list[str]]:
    """The rows below the header, each as wide as it is."""
    width = len(layout.header)
    for line, cells in _rows(path, layout.separator, strict=True, after=layout.header_line):
        if len(cells) < width or any(cell.strip() for cell in cells[width:]):
            raise UnreadableFile(
                f"line {line} has {len(cells)} fields, but the header has {width}. "
                "Mend or remove the line, and quote values that hold the separator."
            )
        yield cells[:width]


def _rows(path: Path, separator: str, strict: bool, after: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the number of its last line."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(
            islice(file, after, None), delimiter=separator, skipinitialspace=True, strict=strict
        )
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield after + reader.line_num, cells
        except UnicodeDecodeError:
            raise UnreadableFile('the file is not UTF-8 text. Save it as "CSV UTF-8".') from None
        except csv.Error as error:
            if strict:
                line = after + reader.line_num
                raise UnreadableFile(f"line {line} is not CSV ({error}). Check its quotes.") from None


def _head(path: Path, separator: str) -> list[tuple[int, list[str]]]:
    """The first rows, without Excel's `sep=;` line."""
    head = islice(_rows(path, separator, strict=False), HEAD_ROWS)
    return [(line, cells) for line, cells in head if not (line == 1 and cells[0].startswith("sep="))]


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """How well a separator fits: the rows that it splits alike, and then into how many fields."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 1))
    # One column of text may hold a separator here and there. Then none fits, and the comma stands.
    return (count, width) if 2 * count >= len(rows) or (count > 1 and width > 2) else (0, 1)


def _below_details(head: list[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
    """Skip export details, which may be as wide as the table, up to a blank row and a header."""
    rows = [cells for _, cells in head]
    for position in range(1, min(len(head), DETAIL_ROWS)):
        follows_blank = head[position][0] > head[position - 1][0] + 1
        could_be_header = position == 1 and len(rows[0]) > 1 and all(rows[0])
        if follows_blank and not could_be_header and _words_above_figures(rows[position:]):
            return head[position:]
    return head


def _header_position(rows: list[list[str]]) -> int:
    """The header is the first full row of words. Titles and group names have gaps."""
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = sorted(filled)[len(filled) // 2]
    first = next(position for position, count in enumerate(filled) if 2 * count > usual)
    if not rows[first][0] and all(rows[first][1:]):  # row labels need no column name
        return first
    full = next(position for position in range(first, len(rows)) if filled[position] >= usual)
    return first if any(map(FIGURE.fullmatch, rows[full])) else full


def _words_above_figures(rows: list[list[str]]) -> int:
    """How many columns of figures have a word on top, if the first row holds no figure at all."""
    if len(rows) < 3 or any(map(FIGURE.fullmatch, rows[0])):
        return 0
    tops = [top for top, *below in zip(*rows, strict=False) if all(map(FIGURE.fullmatch, below))]
    return sum(top.lower() not in ("", *MISSING) for top in tops)


def _is_second_header(rows: list[list[str]]) -> bool:
    """One stray word is only a bad value, unless nothing else stands in its row."""
    words = _words_above_figures(rows)
    return words > 1 or (words == 1 and not rows[0][0] and sum(map(bool, rows[0])) == 1)

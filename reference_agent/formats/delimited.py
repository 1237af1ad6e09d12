"""The rows of a CSV file, whatever its separator and its use of quotes."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

from reference_agent.formats import UnreadableFile
from reference_agent.formats.text import MAX_LINE_LENGTH, TextFile

SEPARATORS = ",;\t|"
HEAD_ROWS = 100

_OFTEN_UNQUOTED = "\t|"  # databases write such files without quoting anything
_QUOTED = re.compile(r' *"((?:[^"]|"")*+)" *')
_PREAMBLE = re.compile(r'"?#|"?sep=|[\s,;|]*$')

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))


class NumberedRow(NamedTuple):
    line: int  # on which it ends, counted from 1
    cells: list[str]


@dataclass(frozen=True)
class DelimitedFile:
    text: TextFile
    separator: str
    preamble: int = 0  # how many lines at the top are blank, `# comments` or Excel's `sep=;`
    has_stray_quotes: bool = False  # then a quote that opens a cell need not close, and a line is a row

    @classmethod
    def at(cls, path: Path, encoding: str | None = None, separators: str = SEPARATORS) -> "DelimitedFile":
        text = TextFile.at(path, encoding)
        preamble = sum(1 for _ in takewhile(_PREAMBLE.match, text.lines()))
        readings = (cls(text, separator, preamble) for separator in separators)
        (_, width), file = max(((_regularity(each.head()), each) for each in readings), key=lambda x: x[0])
        return replace(file, has_stray_quotes=file._quotes_are_stray(width))

    def head(self) -> list[NumberedRow]:
        """The first rows, trimmed. Bad quotes end them, and are no error yet."""
        rows = islice(self.rows(strict=False), HEAD_ROWS)
        return [NumberedRow(line, [cell.strip() for cell in cells]) for line, cells in rows]

    def rows(self, after: int | None = None, strict: bool = True) -> Iterator[NumberedRow]:
        """Each row that is not blank, below the line `after` or else the preamble."""
        start = self.preamble if after is None else after
        lines = islice(self.text.lines(), start, None)
        if self.has_stray_quotes:
            rows = (NumberedRow(number, self.cells_of(line)) for number, line in enumerate(lines, start + 1))
            yield from (row for row in rows if "".join(row.cells).strip())
            return
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield NumberedRow(start + reader.line_num, cells)
        except csv.Error as error:
            if strict:
                line = start + reader.line_num
                raise UnreadableFile(f"line {line} is not CSV ({error}). Check its quotes.") from None

    def lines_above(self, line: int) -> list[str]:
        return list(islice(self.text.lines(), line - 1))

    def cells_of(self, line: str) -> list[str]:
        """One line by itself. Quotes count only where they enclose a whole cell."""
        if not self.has_stray_quotes:
            return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        cells = line.rstrip("\r\n").split(self.separator)
        return [found[1].replace('""', '"') if (found := _QUOTED.fullmatch(c)) else c for c in cells]

    def _quotes_are_stray(self, width: int) -> bool:
        """A cell that really spans lines leaves one of them with too few or too many separators."""
        if self.separator not in _OFTEN_UNQUOTED or width < 2:
            return False
        lines = (line.rstrip("\r\n") for line in islice(self.text.lines(), self.preamble, None))
        found = False
        for line, following in pairwise(chain(filter(None, lines), [self.separator * (width - 1)])):
            cells = line.split(self.separator) if '"' in line else []
            if any(cell.startswith('"') and not _QUOTED.fullmatch(cell) for cell in cells):
                if len(cells) != width or following.count(self.separator) != width - 1:
                    return False
                found = True
        return found


def _regularity(rows: list[NumberedRow]) -> tuple[float, int]:
    """How well a separator fits: the share of rows that it splits alike, and then into how many fields."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 1))
    # One column of text may hold a separator here and there. Then none fits, and the comma stands.
    fits = count and (2 * count >= len(rows) or (count > 1 and width > 2))
    return (count / len(rows), width) if fits else (0, 1)

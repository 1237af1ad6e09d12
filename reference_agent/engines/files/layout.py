"""Where the table lies in a file as a spreadsheet saves it: its header, and the rows that are records."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from reference_agent.engines.files import headers
from reference_agent.formats import UnreadableFile
from reference_agent.formats.delimited import DelimitedFile, NumberedRow

MAX_DETAIL_ROWS = 30
MAX_HEADER_ROWS = 4
MAX_NOTES = 50

_LABELLED_NOTE = re.compile(
    r"(data )?(sources?|(foot)?notes?|quellen?|hinweise?|anmerkung(en)?"
    r"|fuente|fonte|notas?|bron|出典|注)\s*[:：]",
    re.IGNORECASE,
)
_MARKED_NOTE = re.compile(
    r"([#*†©¹²³]+|[(\[]\w[)\]]|\w\))\s*\S+ |\(?\d+ (rows|records)\b|(generated|exported|last updated) \w",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    header: NumberedRow
    body_after: int  # the line on which the header, with any further header rows, ends
    has_title: bool  # text stands above the header
    has_figures_first: bool  # the first column holds figures

    @property
    def caveats(self) -> Iterator[str]:
        if self.has_title:
            yield f"The file's header is on line {self.header.line}. The text above it is left out."
        if self.body_after > self.header.line:
            yield f"A second header or a row of units, up to line {self.body_after}, is left out."


def find_layout(file: DelimitedFile) -> Layout:
    head = _with_commented_header(file, file.head())
    if not head:
        raise UnreadableFile("the file is empty. Export it again.")
    rows = _without_margin([row.cells for row in head])
    start = _below_details(head, rows)
    position = start + _header_position(rows[start:])
    header, below = head[position], rows[position + 1 :]
    if headers.is_record(rows[position], below):
        raise UnreadableFile(
            f"line {header.line} looks like a record, not like column names. Add a header row. "
            "If that line is the header, put a plain word such as `name`, `code` or `type` into its names."
        )
    extra = _further_header_rows(below)
    has_comments = any(line.lstrip('"').startswith("#") for line in file.lines_above(header.line))
    firsts = [cells[0] for cells in below[extra:] if any(cells[1:])]
    return Layout(
        header,
        body_after=head[position + extra].line,
        has_title=position > 0 or has_comments,
        has_figures_first=bool(firsts) and all(map(headers.FIGURE.fullmatch, firsts)),
    )


class Records:
    """The rows below the header, each as wide as it is, without the notes at the end."""

    def __init__(self, file: DelimitedFile, layout: Layout) -> None:
        self._file, self._layout = file, layout
        self.first_note: int | None = None  # its line, known once all rows are read

    def __iter__(self) -> Iterator[list[str]]:
        held: list[NumberedRow] = []  # what may turn out to be the end of the file
        previous = self._layout.body_after
        for row in self._file.rows(after=previous):
            if could_be_note(row.cells) and len(self._layout.header.cells) > 1:
                if held or self._opens_notes(row, previous):
                    held.append(row)
                    if len(held) > MAX_NOTES:
                        yield self._fitted(held.pop(0))
                    continue
            elif held:
                yield from map(self._fitted, held)
                held.clear()
            previous = row.line
            yield self._fitted(row)
        if len(held) == MAX_NOTES:  # so many are rather records with gaps
            yield from map(self._fitted, held)
        elif held:
            self.first_note = held[0].line

    def _opens_notes(self, row: NumberedRow, previous: int) -> bool:
        """A lone cell may also be a record whose other values are missing."""
        text = next(cell.strip() for cell in row.cells if cell.strip())
        if _LABELLED_NOTE.match(text) or _MARKED_NOTE.match(text):
            return True
        is_apart = row.line > previous + 1 + text.count("\n")
        if self._layout.has_figures_first and row.cells[0].strip():
            return not headers.FIGURE.fullmatch(text) and (is_apart or " " in text)
        return is_apart and (len(text.split()) > 2 or text.endswith(":"))

    def _fitted(self, row: NumberedRow) -> list[str]:
        width = len(self._layout.header.cells)
        if len(row.cells) == width:
            return row.cells
        # Some programs end the header with a separator, and others every row.
        has_more = any(cell.strip() for cell in row.cells[width:])
        if has_more or any(self._layout.header.cells[len(row.cells) :]):
            raise UnreadableFile(
                f"line {row.line} has {len(row.cells)} fields, but the header has {width}. "
                "Fix or remove the line, and quote values that hold the separator."
            )
        return [*row.cells, *[""] * width][:width]


def could_be_note(cells: list[str]) -> bool:
    """One cell alone, or `Source: an office, 2024`, whose comma made two."""
    first = cells[0].strip()
    if first and len(cells) > 1 and cells[1].strip():
        return first.startswith("# ") or (first[0].isalpha() and _LABELLED_NOTE.match(first) is not None)
    return sum(bool(cell.strip()) for cell in cells) == 1


def _with_commented_header(file: DelimitedFile, head: list[NumberedRow]) -> list[NumberedRow]:
    """The last line that starts with `#` may be the header, as in `#,name` or `# id,name`."""
    lines = file.lines_above(file.preamble + 1)
    if not lines or not lines[-1].lstrip('"').startswith("#"):
        return head
    cells = [cell.strip() for cell in file.cells_of(lines[-1])]
    rows = [row.cells for row in head]
    if rows and (len(cells) != len(rows[0]) or (len(cells) == 1 and cells[0].startswith("# "))):
        return head
    could_be_comment = cells[0].startswith("# ") or not all(cells)
    if rows and could_be_comment and headers.is_evident_header(rows[0], rows[1:]):
        return head
    return [NumberedRow(file.preamble, [re.sub(r"^#+ (?!of\b)", "", cells[0]), *cells[1:]]), *head]


def _without_margin(rows: list[list[str]]) -> list[list[str]]:
    """Without the empty columns to the left of the table."""
    margin = min(next(position for position, cell in enumerate(cells) if cell) for cells in rows)
    return [cells[margin:] for cells in rows]


def _below_details(head: list[NumberedRow], rows: list[list[str]]) -> int:
    """Skip export details, which may be as wide as the table, up to a blank row and a header."""
    for position in range(1, min(len(head) - 2, MAX_DETAIL_ROWS)):
        row, below = rows[position], rows[position + 1 :]
        lines = 1 + "".join(row).count("\n")
        follows_blank = head[position].line > head[position - 1].line + lines
        could_be_header = position == 1 and len(rows[0]) > 1 and all(rows[0])
        if follows_blank and not could_be_header and not any(map(headers.FIGURE.fullmatch, row)):
            is_wider = len(set(row) - {""}) > max(len(set(cells) - {""}) for cells in rows[:position])
            if headers.words_above_figures(row, below) or (is_wider and headers.has_header_word(row, below)):
                return position
    return 0


def _header_position(rows: list[list[str]]) -> int:
    """The first row that is about as full as the records, unless a fuller one is evidently the header."""
    filled = [sum(map(bool, cells)) for cells in rows]
    several = sorted(count for count in filled if count > 1)
    is_one_column = len(several) < 2 and filled[-1] == 1
    usual = 1 if is_one_column or not several else several[len(several) // 2]
    first = next(position for position, count in enumerate(filled) if 2 * count > usual)
    if not rows[first][0] and all(rows[first][1:]):  # row labels need no column name
        return first
    # Group names and export details have gaps or repeats. So may a header, above records of text.
    for position in range(first, min(len(rows), first + MAX_DETAIL_ROWS)):
        row, below = rows[position], rows[position + 1 :]
        if position == first and len(set(row) - {""}) >= usual:
            break
        if position > first and filled[position] >= usual:
            is_header = headers.is_evident_header(row, below) and not headers.is_record(row, below)
            has_names = len(set(row)) > len(set(rows[first]) - {""}) or not all(rows[first])
            return position if is_header and has_names and all(map(_is_name, row)) else first
    return first


def _is_name(cell: str) -> bool:
    return headers.kind_of(cell) not in (headers.CellKind.NUMBER, headers.CellKind.ADDRESS)


def _further_header_rows(below: list[list[str]]) -> int:
    count = 0
    while count < MAX_HEADER_ROWS - 1 and count < len(below):
        # A further header row must not count among the figures that this one stands above.
        rests = (below[count + skipped :] for skipped in range(1, MAX_HEADER_ROWS - count))
        rest = next((rows for rows in rests if rows and any(map(headers.FIGURE.fullmatch, rows[0]))), None)
        if not headers.is_second_header(below[count], rest or below[count + 1 :]):
            break
        count += 1
    return count

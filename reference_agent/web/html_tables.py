"""HTML tables, recast so that markdown keeps each cell under its own column."""

from bs4 import BeautifulSoup, Tag

CELLS_ABOVE = "data-cells-above"  # on a cell: how many places before it are filled by cells of earlier rows

_WIDEST_SPANNED = 50  # columns; it bounds what a hostile `rowspan` can add


def recast_tables(page: BeautifulSoup) -> None:
    for table in page.find_all("table"):
        rows = [row for row in _rows_of(table) if _cells_of(row)]
        if table.find_parent("table") or _is_layout(table, rows):
            _dissolve(table, rows)
        else:
            _mark_spanned_places(rows)


def _is_layout(table: Tag, rows: list[Tag]) -> bool:
    """It only places things, such as a menu beside the text or line numbers beside code."""
    if any(cell.name == "th" for row in rows for cell in _cells_of(row)):
        return False
    return bool(table.find(["table", "h1", "h2"]) or (len(rows) == 1 and table.find("pre")))


def _dissolve(table: Tag, rows: list[Tag]) -> None:
    is_in_a_cell = table.find_parent("table") is not None
    for row in rows:
        cells = _cells_of(row)
        for tag in (row, *cells):
            tag.name = "div"
        if is_in_a_cell and row is not rows[-1]:
            row.append(";")
    table.name = "div"


def _mark_spanned_places(rows: list[Tag]) -> None:
    filled_until: dict[int, int] = {}  # by column, the first row that is free again
    for number, row in enumerate(rows):
        column = 0
        for cell in _cells_of(row):
            start = column
            while filled_until.get(column, 0) > number:
                column += 1
            cell[CELLS_ABOVE] = str(column - start)
            end = column + _span(cell, "colspan")
            filled_until |= dict.fromkeys(
                range(column, min(end, _WIDEST_SPANNED)), number + _span(cell, "rowspan")
            )
            column = end


def _span(cell: Tag, name: str) -> int:
    written = str(cell.get(name, ""))[:5]
    return max(1, int(written)) if written.isdecimal() else 1


def _rows_of(table: Tag) -> list[Tag]:
    """The parser has put every row in a `thead`, `tbody` or `tfoot`."""
    groups = table.find_all(["thead", "tbody", "tfoot"], recursive=False)
    return [row for group in groups for row in group.find_all("tr", recursive=False)]


def _cells_of(row: Tag) -> list[Tag]:
    return [cell for cell in row.children if isinstance(cell, Tag) and cell.name in ("td", "th")]

"""A result for a terminal and for an agent. Whatever a cell holds, it stays one cell."""

import json
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from textwrap import indent
from typing import Any

from reference_agent.okf.markup import count, shortened
from reference_agent.querying.cells import as_text, first_rows
from reference_agent.querying.results import FINDING_KEYS, QueryResult

REPLY_CHARACTERS = 30_000  # clients warn of a longer reply, or drop it
_LONGEST_MESSAGE = 2_000
_WIDEST = 80  # characters of a cell in the terminal


def terminal_lines(result: QueryResult) -> Iterator[str]:
    if result.rows is not None:
        yield from _table(result.columns, result.rows)
        yield count(len(result.rows), "row") + (", and there are more." if result.truncated else ".")
    for finding in result.findings:
        yield _escaped(str(finding))
        if finding.effect:
            yield f"  Effect: {_escaped(finding.effect)}"
        if finding.repair:
            yield "  Repair:"
            yield indent("\n".join(map(_escaped, finding.repair.expandtabs().splitlines())), "    ")


def reply(result: QueryResult) -> str:
    """JSON of a bounded size. The findings get up to half, and the rows what is left."""
    findings, left = [], REPLY_CHARACTERS // 2
    for each in result.findings:
        whole = replace(each, message=shortened(each.message, _LONGEST_MESSAGE))
        for finding in (whole, replace(whole, repair=None)):
            if (size := len(as_text(finding.as_json(FINDING_KEYS))) + 2) <= left:
                findings.append(finding)
                left -= size
                break
    longest = max(REPLY_CHARACTERS // 4 // (len(result.columns) or 1), 2)
    columns = [_cut(name, longest) for name in result.columns]
    result = replace(result, columns=columns, findings=findings)
    if result.rows:
        rows = first_rows(result.rows, REPLY_CHARACTERS - len(as_text(replace(result, rows=[]).as_json())))
        result = replace(result, rows=rows, truncated=result.truncated or len(rows) < len(result.rows))
    return json.dumps(result.as_json(), ensure_ascii=False).encode(errors="backslashreplace").decode()


def _table(columns: list[str], rows: list[list[Any]]) -> Iterator[str]:
    texts = [[_cell(cell) for cell in row] for row in (columns, *rows)]
    widths = [max(_width(row[at]) for row in texts) for at in range(len(columns))]
    is_number = [all(isinstance(row[at], int | float | None) for row in rows) for at in range(len(columns))]
    texts.insert(1, ["-" * width for width in widths])
    for row in texts:
        gaps = (" " * (width - _width(text)) for text, width in zip(row, widths, strict=True))
        cells = zip(row, gaps, is_number, strict=True)
        yield "  ".join(gap + text if is_right else text + gap for text, gap, is_right in cells).rstrip()


def _cell(cell: Any) -> str:
    text = "NULL" if cell is None else as_text(cell)
    if isinstance(cell, str) and (text in ("", "NULL") or text != text.strip()):
        text = f"'{text}'"
    return _escaped(_cut(text, _WIDEST))


def _cut(text: str, most: int) -> str:
    """Unlike `shortened`, it keeps the spaces."""
    return text if len(text) <= most else text[: most - 1] + "…"


def _escaped(text: str) -> str:
    """No line break, escape sequence or change of direction reaches the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))

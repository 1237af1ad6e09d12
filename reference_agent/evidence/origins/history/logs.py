"""A query log in a file: a script, JSON or CSV with a row a query, or a server's own log."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from reference_agent.catalog import Dialect
from reference_agent.engines.history import LoggedQuery
from reference_agent.evidence.origins.history import server_logs
from reference_agent.evidence.origins.history.rows import QUERY, Row, field_name, logged
from reference_agent.evidence.origins.history.scanning import scanner_for
from reference_agent.formats import UnreadableFile
from reference_agent.formats.delimited import DelimitedFile
from reference_agent.formats.text import TextFile, refusing_unreadable
from reference_agent.okf.markup import size

MAX_BYTES = 250 * 2**20
MAX_ROWS = 1_000_000

_FORMS = (
    "must be .sql; .json, .jsonl or .csv with the field `query` or `query_text`; "
    "PostgreSQL's csvlog or jsonlog; or MySQL's slow log"
)
_QUERY_A_LINE = re.compile(r"(?:\s*(?:select|with)\b[^\n]*(?:\n|\Z)|\s*--[^\n]*\n)++\s*", re.IGNORECASE)
_FIRST_ROWS = 100


def check_log(path: Path, encoding: str | None = None) -> None:
    """Raise `UsageError` for all that can be told without reading the whole file."""
    with refusing_unreadable(f"--query-log {path} cannot be read"):
        if path.stat().st_size > MAX_BYTES:
            raise UnreadableFile(f"it is larger than {size(MAX_BYTES)}. Export fewer days.")
        if _suffix(path) != ".sql":
            first = list(islice(_rows(TextFile.at(path, encoding)), _FIRST_ROWS))
            if first and not any(server_logs.is_of_postgres(row) or row.keys() & QUERY for row in first):
                raise UnreadableFile(f"it has no query in its first rows. It {_FORMS}.")


def read_log(path: Path, dialect: Dialect, encoding: str | None = None) -> Iterator[LoggedQuery]:
    """A row that cannot be read gives an empty query, so that it is counted."""
    with refusing_unreadable(f"--query-log {path} cannot be read"):
        file = TextFile.at(path, encoding)
        is_script = _suffix(path) == ".sql" and not _is_slow_log(file)
        rows = server_logs.postgres_statements(_rows(file))
        queries = _script(file, dialect) if is_script else map(logged, rows)
        yield from islice(queries, MAX_ROWS)
        if next(queries, None):
            raise UnreadableFile(
                f"it has over {MAX_ROWS:,} queries. Export fewer days, or group them by `count`."
            )


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _lines(file: TextFile) -> Iterator[str]:
    left = MAX_BYTES
    for line in file.lines():
        left -= len(line)
        if left < 0:
            raise UnreadableFile(f"it unpacks to more than {size(MAX_BYTES)}. Export fewer days.")
        yield line.rstrip("\r\n") + "\n"


def _script(file: TextFile, dialect: Dialect) -> Iterator[LoggedQuery]:
    for statement in scanner_for(dialect).split("".join(_lines(file))):
        lines = statement.strip().splitlines()
        is_a_list = sum("from" in line.lower() for line in lines) > 2 and _QUERY_A_LINE.fullmatch(statement)
        if is_a_list and not re.search(r"(?im)([(,]|\b(union|all|except|intersect))\s*$", statement):
            yield from (LoggedQuery(line) for line in lines if line.strip())  # a query a line, with no `;`
        elif lines:
            yield LoggedQuery(statement)


def _is_slow_log(file: TextFile) -> bool:
    return server_logs.is_slow_log(islice(_lines(file), _FIRST_ROWS))


def _rows(file: TextFile) -> Iterator[Row]:
    """A server's log may have any name, so its start tells what it is."""
    suffix = _suffix(file.path)
    start = next((line.lstrip() for line in _lines(file) if line.strip()), "")
    if suffix in (".json", ".jsonl", ".ndjson") or (suffix == ".log" and start.startswith("{")):
        yield from _json_rows(file, start)
    elif suffix in (".csv", ".tsv"):
        yield from _delimited_rows(file)
    elif _is_slow_log(file) or not start:
        yield from server_logs.slow_log_rows(_lines(file))
    else:
        raise UnreadableFile(f"it {_FORMS}.")


def _json_rows(file: TextFile, start: str) -> Iterator[Row]:
    """An object a line, or else one array."""
    if start.startswith("["):
        try:
            return map(_object, json.loads("".join(_lines(file))))
        except (ValueError, RecursionError) as error:
            if _suffix(file.path) == ".json":
                raise UnreadableFile(f"it is not JSON ({error}).") from None
    return (_object(_parsed(line)) for line in _lines(file) if line.strip())


def _delimited_rows(file: TextFile) -> Iterator[Row]:
    rows = (row.cells for row in DelimitedFile.at(file.path, file.encoding).rows())
    for cells in islice(rows, _FIRST_ROWS):  # below any title
        if server_logs.csvlog_row(cells):
            return map(server_logs.csvlog_row, chain([cells], rows))
        if not set(QUERY).isdisjoint(header := list(map(field_name, cells))):
            # With more cells than titles, a query was not quoted and is cut short.
            return ({} if any(row[len(header) :]) else dict(zip(header, row, strict=False)) for row in rows)
    if any(line.strip() for line in islice(_lines(file), _FIRST_ROWS)):
        raise UnreadableFile(f"its header names no column of queries. It {_FORMS}.")
    return iter(())


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _object(row: Any) -> Row:
    return {field_name(name): value for name, value in row.items()} if isinstance(row, dict) else {}

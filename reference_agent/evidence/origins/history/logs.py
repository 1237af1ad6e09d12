"""A query log in a file: `.sql`, or `.jsonl` or `.csv` with a row a query."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from reference_agent.catalog import Dialect
from reference_agent.engines.history import LoggedQuery
from reference_agent.evidence.origins.history.scanning import scanner_for
from reference_agent.formats import UnreadableFile
from reference_agent.formats.delimited import DelimitedFile
from reference_agent.formats.text import TextFile, refusing_unreadable
from reference_agent.okf.markup import size

MAX_BYTES = 250 * 2**20
MAX_ROWS = 1_000_000

# Beside the documented names, those that the warehouses' own exports have.
_QUERY = ("query", "query_text")
_USER = ("user", "user_email", "user_name", "username", "usename", "rolname", "userid")
_COUNT = ("count", "calls")
_FORMS = "must be .sql, or .jsonl or .csv with the field `query` or `query_text`"
_UNREADABLE = LoggedQuery("")
_QUERY_A_LINE = re.compile(r"(?:\s*(?:select|with)\b[^\n]*(?:\n|\Z)|\s*--[^\n]*\n)++\s*", re.IGNORECASE)
_THOUSANDS = re.compile(r"[,.'\s](?=\d{3}(?![\dEe]))")
_WHOLE = re.compile(r"\d{1,15}(?:\.0+|(?:\.\d+)?[Ee]\+?\d\d?)?")
_FIRST_ROWS = 100


def check_log(path: Path, encoding: str | None = None) -> None:
    """Raise `UsageError` for all that can be told without reading the whole file."""
    with refusing_unreadable(f"--query-log {path} cannot be read"):
        if path.stat().st_size > MAX_BYTES:
            raise UnreadableFile(f"it is larger than {size(MAX_BYTES)}. Export fewer days.")
        if _suffix(path) != ".sql":
            first = list(islice(_rows(TextFile.at(path, encoding)), _FIRST_ROWS))
            if first and not any(name in row for row in first for name in _QUERY):
                raise UnreadableFile(f"it has no query in its first rows. It {_FORMS}.")


def read_log(path: Path, dialect: Dialect, encoding: str | None = None) -> Iterator[LoggedQuery]:
    """A row that cannot be read gives an empty query, so that it is counted."""
    with refusing_unreadable(f"--query-log {path} cannot be read"):
        file = TextFile.at(path, encoding)
        queries = _script(file, dialect) if _suffix(path) == ".sql" else map(_query, _rows(file))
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


def _rows(file: TextFile) -> Iterator[Mapping[str, Any]]:
    if _suffix(file.path) in (".jsonl", ".ndjson"):
        yield from (_object(line) for line in _lines(file) if line.strip())
    elif _suffix(file.path) in (".csv", ".tsv"):
        rows = (row.cells for row in DelimitedFile.at(file.path, file.encoding).rows())
        lines = ([_field(name) for name in row] for row in islice(rows, _FIRST_ROWS))
        header = next((names for names in lines if not set(_QUERY).isdisjoint(names)), [])  # below any title
        if not header and any(line.strip() for line in islice(_lines(file), _FIRST_ROWS)):
            raise UnreadableFile(f"its header names no column of queries. It {_FORMS}.")
        # With more cells than titles, a query was not quoted and is cut short.
        yield from ({} if any(row[len(header) :]) else dict(zip(header, row, strict=False)) for row in rows)
    else:
        raise UnreadableFile(f"it {_FORMS}.")


def _object(line: str) -> Mapping[str, Any]:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return {_field(name): value for name, value in row.items()} if isinstance(row, dict) else {}


def _field(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


def _query(row: Mapping[str, Any]) -> LoggedQuery:
    sql, user = _first(row, _QUERY), unicodedata.normalize("NFKC", str(_first(row, _USER)))
    count = _THOUSANDS.sub("", str(_first(row, _COUNT)).strip()).replace(",", ".") or "1"
    if not (isinstance(sql, str) and _WHOLE.fullmatch(count)):
        return _UNREADABLE
    return LoggedQuery(sql, user.strip().casefold(), round(float(count)))


def _first(row: Mapping[str, Any], names: Iterable[str]) -> Any:
    return next((row[name] for name in names if row.get(name) is not None), "")

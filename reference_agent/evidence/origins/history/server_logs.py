"""The logs that servers write, as rows: PostgreSQL's csvlog and jsonlog, and MySQL's slow log."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from reference_agent.evidence.origins.history.rows import Row

_CSVLOG = {1: "user", 2: "dbname", 5: "session_id", 11: "error_severity", 13: "message", 19: "statement"}
_CSVLOG_WIDTH = 22  # later versions add columns at the end
_SEVERITY = re.compile(r"LOG|ERROR|FATAL|PANIC|WARNING|NOTICE|INFO|DEBUG\d?")
# The lines for `parse`, `bind` and `execute fetch from` repeat the one for `execute`.
_RAN = re.compile(r"(?:duration: [\d.]+ ms +)?(?:statement|execute (?!fetch from )[^:\n]*): ")

_ENTRY = re.compile(r"# User@Host: ([^\[\n]*)(?:\[([^\]\n]*)\])?")
_SCHEMA = re.compile(r"\bSchema: (\S*)")
_ERROR = re.compile(r"\b(?:Errno|Last_errno): (\d+)")
_USE = re.compile(r"use `?([^`;\n]+)`?;\s*", re.IGNORECASE)
_NO_QUERY = re.compile(r"# Time: |\S.*, Version: .* started with:|Tcp port: |Time\s+Id\s+Command\s+Argument")


def csvlog_row(cells: Sequence[str]) -> Row:
    """Empty if it is none."""
    is_one = len(cells) >= _CSVLOG_WIDTH and _SEVERITY.fullmatch(cells[11])
    return {name: cells[place] for place, name in _CSVLOG.items()} if is_one else {}


def is_of_postgres(row: Row) -> bool:
    return "error_severity" in row and "message" in row


def postgres_statements(rows: Iterable[Row]) -> Iterator[Row]:
    """A statement may be logged before it runs, so it waits in case its session logs an error next."""
    waiting: dict[str, Row] = {}
    for row in rows:
        if not is_of_postgres(row):
            yield row
            continue
        session, message = str(row.get("session_id")), str(row["message"])
        if row["error_severity"] in ("ERROR", "FATAL") and (sql := row.get("statement") or row.get("query")):
            if session in waiting and waiting[session]["query"] == sql:
                del waiting[session]
            yield {**row, "query": sql, "error": True}
        elif ran := _RAN.match(message):
            if session in waiting:
                yield waiting[session]
            waiting[session] = {**row, "query": message[ran.end() :]}
    yield from waiting.values()


def is_slow_log(first_lines: Iterable[str]) -> bool:
    return any(_ENTRY.match(line) or _NO_QUERY.match(line) for line in first_lines)


def slow_log_rows(lines: Iterable[str]) -> Iterator[Row]:
    database = ""  # `use` is logged only where it differs from the entry before
    for user, entry in _entries(lines):
        row: dict[str, Any] = {"user": user}
        at = 0
        for line in entry:
            if line.startswith("#"):
                database = found[1] if (found := _SCHEMA.search(line)) else database
                row |= {"error_code": found[1]} if (found := _ERROR.search(line)) else {}
            elif found := _USE.fullmatch(line):
                database = found[1]
            elif line.strip() and not (line.startswith("SET ") and "timestamp=" in line):
                break
            at += 1
        if entry[at:]:
            yield row | {"query": "".join(entry[at:]), "database": database}


def _entries(lines: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    user, entry = None, list[str]()
    for line in lines:
        if found := _ENTRY.match(line):
            if user is not None:
                yield user, entry
            user, entry = found[1].strip() or found[2] or "", []
        elif not _NO_QUERY.match(line):
            entry.append(line)
    if user is not None:
        yield user, entry

"""One row of a log as a query. Its fields have the documented names, or those of a warehouse's export."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from reference_agent.engines.history import LoggedQuery

Row = Mapping[str, Any]

QUERY = ("query", "query_text", "query_sample_text", "digest_text", "sql_text")

_USER = ("user", "user_email", "user_name", "username", "usename", "rolname", "userid")
_COUNT = ("count", "calls", "count_star", "exec_count")
_DATABASE = ("database", "database_name", "dbname", "datname", "db", "current_database")
_STATUS = ("execution_status", "status", "state", "query_state", "type")
_ERROR = ("error", "error_code", "error_message", "error_result", "exception", "exception_code", "aborted")
_FAILURE = re.compile(r"fail|error|incident|cancel|abort|exception|time[d_ ]*out", re.IGNORECASE)
_NOTHING = ("", "null", "\\n")  # as exports write a null
_FALSE = (*_NOTHING, "0", "0.0", "00000", "false", "f", "none", "nan", "{}", "[]")
_UNREADABLE = LoggedQuery("")
_THOUSANDS = re.compile(r"[,.'\s](?=\d{3}(?![\dEe]))")
_WHOLE = re.compile(r"\d{1,15}(?:\.0+|(?:\.\d+)?[Ee]\+?\d\d?)?")
# In a MySQL digest: one value, or a list of them.
_VALUES = re.compile(r"\?(?: ?, \.\.\.)?|(?<=\()\.\.\.(?=\))")


def field_name(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


def logged(row: Row) -> LoggedQuery:
    """A row that cannot be read gives an empty query, so that it is counted."""
    is_digest = "digest_text" in row
    sql = _of_digest(row) if is_digest else _first(row, QUERY)
    runs, errors = _number(_first(row, _COUNT), 1), _number(_first(row, ("sum_errors", "err_count")), 0)
    if not isinstance(sql, str) or runs is None or errors is None:
        return _UNREADABLE
    if row.get("type") == "QueryStart":  # ClickHouse has another row for its end
        runs = 0
    user = unicodedata.normalize("NFKC", str(_first(row, _USER))).strip().casefold()
    database = str(_first(row, ("schema_name",) if is_digest else _DATABASE)).strip()
    failed = _has_failed(row) or 0 < runs <= errors
    return LoggedQuery(sql, user, max(runs - errors, 0), database=database, failed=failed)


def _of_digest(row: Row) -> str:
    """Its sample has the values, unless that is cut short."""
    sample = str(_first(row, ("query_sample_text",))).strip()
    if sample and not sample.endswith("..."):
        return sample
    return _VALUES.sub("$1", str(_first(row, ("digest_text",))))


def _has_failed(row: Row) -> bool:
    return (
        any(_FAILURE.search(str(row[name])) for name in _STATUS if name in row)
        or any(_text(row[name]) not in _FALSE for name in _ERROR if name in row)
        or _text(row.get("success")) in ("false", "f", "0", "no")
    )


def _number(value: Any, default: int) -> int | None:
    text = _THOUSANDS.sub("", str(value).strip()).replace(",", ".") or str(default)
    return round(float(text)) if _WHOLE.fullmatch(text) else None


def _first(row: Row, names: Iterable[str]) -> Any:
    values = (row[name] for name in names if row.get(name) is not None)
    return next((value for value in values if _text(value) not in _NOTHING), "")


def _text(value: Any) -> str:
    return str(value).strip().lower()

"""SQLite's SQL. It has globs, and no regular expressions."""

import re
from collections.abc import Sequence
from contextlib import closing

from reference_agent.catalog.dialect import Dialect, word_set
from reference_agent.catalog.metadata import Column, Kind

_RESERVED = """
    add autoincrement commit delete escape exists index indexed isnull nothing raise set transaction update
"""


class SQLite(Dialect):
    name = "sqlite"
    title = engine = "SQLite"
    resource_prefix = "sqlite:"
    reserved = Dialect.reserved | word_set(_RESERVED)
    implicit_columns = word_set("rowid oid _rowid_")
    # Those of json_each and json_tree.
    table_function_columns = (
        "key",
        "value",
        "type",
        "atom",
        "id",
        "parent",
        "fullkey",
        "path",
        "json",
        "root",
    )
    has_implicit_recursion = has_double_quoted_text = skips_unused_ctes = True
    implicit_tables = r"pragma_\w+|dbstat"
    clauses_without_aliases = frozenset()
    has_time_types = False
    is_local = True
    truncates_division = ranks_text_above_numbers = True

    def is_malformed(self, query: str) -> bool:
        import sqlite3

        with closing(sqlite3.connect(":memory:")) as connection:
            connection.set_authorizer(lambda *_: sqlite3.SQLITE_DENY)
            try:
                connection.execute(f"EXPLAIN {query}")
            except (sqlite3.Error, ValueError) as error:
                return any(sign in str(error) for sign in ("syntax error", "incomplete", "unrecognized"))
        return False

    def may_match(self, value: str, text: str, pattern: str, globs: Sequence[str]) -> str:
        return _matches_any(value, globs)

    def checksum(self, cells: Sequence[str]) -> str:
        row = " || ',' || ".join(f"quote({cell})" for cell in cells)
        return f"SUM(crc32(CAST({row} AS BLOB)))"  # our connections have that function

    def is_number(self, text: str) -> str:
        digits = f"LTRIM({text}, '-')"
        return f"{digits} GLOB '[0-9]*' AND {digits} NOT GLOB '*[^0-9.]*' AND {text} NOT GLOB '*.*.*'"

    def is_date(self, text: str) -> str:
        year = "[12][0-9][0-9][0-9]"
        shapes = (f"{year}[-/][01][0-9][-/][0-3][0-9]*", f"[0-3][0-9][/.][0-3][0-9][/.]{year}*")
        return _matches_any(text, (*shapes, "0001-01-01*", "9999-[01][0-9]-[0-3][0-9]*"))

    def is_real_day(self, value: str) -> str:
        return f"{value} GLOB '[0-9]*'"

    def sorts_by_time(self, value: str, column: Column) -> str:
        form = (
            "[0-2][0-9]:[0-5][0-9]*"
            if column.kind is Kind.TIME
            else "[0-9][0-9][0-9][0-9]?[01][0-9]?[0-3][0-9]*"
        )
        return f"typeof({value}) <> 'text' OR {value} GLOB '{form}'"

    def byte_length(self, value: str, column: Column) -> str:
        return f"LENGTH(CAST({value} AS BLOB))"

    def remainder(self, number: str, divisor: int) -> str:
        return f"{number} % {divisor}"

    def month(self, value: str) -> str:
        return f"strftime('%Y-%m', {value})"

    def period_start(self, time: str, grain: str) -> str:
        modifiers = {
            "day": "",
            "week": ", '-6 days', 'weekday 1'",
            "quarter": f", 'start of month', '-' || ((strftime('%m', {time}) - 1) % 3) || ' months'",
        }
        modifier = modifiers.get(grain, f", 'start of {grain}'")
        return f"date({time}{modifier})"

    def as_time(self, text: str) -> str:
        return f"datetime({text})"

    def parse_time(self, text: str, pattern: str) -> str:
        """By position, so only for numbers that are padded with zeros."""
        spelled = re.sub("%([mdHMS])", r"\1\1", pattern.replace("%Y", "YYYY"))
        if "%" in spelled:
            return ""
        parts = {
            p: f"substr({text}, {spelled.find(p) + 1}, {spelled.count(p)})" for p in "YmdHMS" if p in spelled
        }
        day = " || '-' || ".join(parts[part] for part in "Ymd")
        clock = " || ':' || ".join(parts[part] for part in "HMS" if part in parts)
        return f"datetime({day} || ' ' || {clock})" if clock else f"date({day})"

    def to_epoch(self, time: str) -> str:
        return f"CAST(strftime('%s', {time}) AS INTEGER)"

    def from_epoch(self, seconds: str) -> str:
        return f"datetime({seconds}, 'unixepoch')"


def _matches_any(text: str, globs: Sequence[str]) -> str:
    return " OR ".join(f"{text} GLOB '{glob}'" for glob in globs)


DIALECT = SQLite()

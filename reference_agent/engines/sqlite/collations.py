"""How a column compares text, and an application's own collations, such as Android's LOCALIZED."""

import re
import sqlite3
from contextlib import suppress

from reference_agent.catalog.metadata import Ignored
from reference_agent.engines.sqlite.dialect import DIALECT

_COLLATE = re.compile(r"""\bCOLLATE\s+(?:["'`\[]([^"'`\]]+)|(\w+))""", re.IGNORECASE)
_PARTIAL = re.compile(r"\)\s*(WHERE\b.*)", re.IGNORECASE | re.DOTALL)
_BUILT_IN = {"binary", "nocase", "rtrim"}


def ignored_in(connection: sqlite3.Connection, table: str, column: str) -> tuple[Ignored, ...] | None:
    """No pragma tells a column's collation. A UNION takes that of its first part, of which no row is read."""
    first = f"SELECT {DIALECT.quoted(column)} FROM {DIALECT.quoted(table)} WHERE 0"
    with suppress(sqlite3.Error):
        rows = connection.execute(f"{first} UNION VALUES ('a'), ('A'), ('b'), ('b ')").fetchall()
        if len(rows) < 4:
            return ("padding",) if {("a",), ("A",)} <= set(rows) else ("case",)
    return None


def stand_in_for_collations(connection: sqlite3.Connection) -> None:
    """Let them compare exactly. An index is sorted in their true order, so none that has one may be used."""
    declared = connection.execute("SELECT sql FROM sqlite_master WHERE sql LIKE '%COLLATE%'").fetchall()
    named = {(quoted or bare).lower() for (sql,) in declared for quoted, bare in _COLLATE.findall(sql)}
    if not (unknown := named - _BUILT_IN):
        return
    indexes = connection.execute(
        "SELECT DISTINCT t.name, i.name, (SELECT sql FROM sqlite_master WHERE name = i.name), lower(c.coll)"
        " FROM sqlite_master AS t, pragma_index_list(t.name) AS i, pragma_index_xinfo(i.name) AS c"
        " WHERE t.type = 'table' AND t.sql NOT LIKE 'CREATE VIRTUAL%'"
    ).fetchall()
    for table, index, sql, collation in indexes:
        if collation in unknown:
            # SQLite gives an index up for good when it first finds that its collation is missing.
            where = match[1] if (match := _PARTIAL.search(sql or "")) else ""
            with suppress(sqlite3.Error):
                origin = f"{DIALECT.quoted(table)} INDEXED BY {DIALECT.quoted(index)}"
                connection.execute(f"EXPLAIN SELECT 1 FROM {origin} {where}")
    for name in unknown:
        connection.create_collation(name, lambda one, other: (one > other) - (one < other))

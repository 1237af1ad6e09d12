"""The little of dbt's templates that can be read without running them."""

import re
from collections.abc import Callable
from typing import NamedTuple

UNKNOWN_SQL = "_unknown(*)"  # stands for a part of a template that was not filled in

EXPRESSION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
CONFIG = re.compile(r"\{\{-?\s*config\s*\(")
# Without an `else`, a condition only adds SQL. Any other statement stays, and keeps the SQL from being read.
CONDITION = re.compile(r"\{%-?\s*(?:if|endif|snapshot|endsnapshot)\b.*?%\}", re.DOTALL)

_CALL = re.compile(r"\b(ref|source)\s*\(([^()]*)\)")
_VERSION = re.compile(r"\b(?:v|version)\s*=\s*['\"]?([\w.]+)['\"]?")
_QUOTED = re.compile(r"['\"]([^'\"]*)['\"]")
_PLAIN_CALL = re.compile(r"""(?:ref|source)\s*\((?:\s|,|\w+\s*=|'[^']*'|"[^"]*"|[\d.])+\)""")
_PIECE = re.compile(
    r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?(?:\*/|\Z)"""
    r"|(?P<jinja>\{\{.*?(?:\}\}(?!\s*\)\s*-?\}\})|\Z)|\{#.*?(?:#\}|\Z)|\{%.*?(?:%\}|\Z))",
    re.DOTALL,
)
_SETTINGS = re.compile(r"""\{\{-?\s*config\s*\((?:'[^']*'|"[^"]*"|[^'"])*?\)\s*-?\}\}""")
_MARK = re.compile(r"/\*jinja (\d+)\n*\*/")


class Call(NamedTuple):
    """A `ref(…)` or `source(…)`."""

    is_source: bool
    name: str
    group: str  # a source's name, or the package if a `ref` names one
    version: str


def call_in(text: str) -> Call | None:
    call = _CALL.search(text)
    if not call or not (names := _QUOTED.findall(_VERSION.sub("", call[2]))):
        return None
    version = _VERSION.search(call[2])
    return Call(call[1] == "source", names[-1], names[0] if names[1:] else "", version[1] if version else "")


class Template:
    """Its `sql` has tables' names for the calls, with each line in its place.

    A numbered comment stands wherever Jinja did, so that it can be put back into a repair.
    """

    def __init__(self, text: str, name_for: Callable[[Call], str]) -> None:
        self._pieces: list[tuple[str, str]] = []  # as written, and as SQL
        self.unfilled_line = 0  # of the first piece that only dbt can fill in
        parts, done, at = [], 0, 0
        while found := _PIECE.search(text, at):
            # A hook among the settings has braces of its own.
            piece = _SETTINGS.match(text, found.start()) or found
            at = piece.end()
            if not found["jinja"]:
                continue
            if (sql := _as_sql(piece[0], name_for)) is None:
                self.unfilled_line = text.count("\n", 0, piece.start()) + 1
                break
            breaks = "\n" * piece[0].count("\n")
            parts += [text[done : piece.start()], f"/*jinja {len(self._pieces)}{breaks}*/{sql}"]
            self._pieces.append((piece[0], sql))
            done = at
        self.sql = "".join([*parts, text[done:]])

    def restored(self, sql: str) -> str:
        """A call stays out if a repair has put another table in its place."""
        if not self._pieces:
            return sql
        first, *rest = _MARK.split(sql)
        parts = [first]
        for number, after in zip(rest[::2], rest[1::2], strict=True):
            written, name = self._pieces[int(number)] if int(number) < len(self._pieces) else ("", "")
            found = re.match(rf"(?i:(\(SELECT \* FROM ))?{re.escape(name)}(?!\w)", after) if name else None
            if found:
                parts += [found[1] or "", written, after[found.end() :]]
            else:
                parts += ["" if name else written, after]
        return "".join(parts)


def _as_sql(piece: str, name_for: Callable[[Call], str]) -> str | None:
    if COMMENT.fullmatch(piece) or CONFIG.match(piece) or CONDITION.fullmatch(piece):
        return ""
    inner = piece[2:-2].strip("-+ \t\n") if EXPRESSION.fullmatch(piece) else ""
    if _PLAIN_CALL.fullmatch(inner) and (call := call_in(inner)):
        return name_for(call)
    return UNKNOWN_SQL if inner == "this" else None

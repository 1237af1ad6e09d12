"""Which column of the bundle each row of a data dictionary describes."""

import difflib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from reference_agent.catalog import TABLE, Catalog, Table, TableRef
from reference_agent.catalog.words import words
from reference_agent.formats.dictionary import MAX_TEXT_LENGTH, Entry

Subject = tuple[TableRef, str]  # a table, and its column or TABLE

_MAX_SUGGESTIONS = 100  # each one searches all names


@dataclass
class Matches:
    entries: dict[Subject, Entry] = field(default_factory=dict)
    misses: list[tuple[Entry, str]] = field(default_factory=list)  # each with the reason


class _Miss(Exception):
    def __init__(self, reason: str, written: str = "", names: Iterable[str] = ()) -> None:
        self.reason, self.written, self.names = reason, written, names


def match_entries(entries: Iterable[Entry], catalog: Catalog) -> Matches:
    """Find each row's table and column. Rows with no text are skipped."""
    names, matches = _Names(catalog), Matches()
    for entry in (entry for entry in entries if entry.text):
        try:
            if len(entry.text) > MAX_TEXT_LENGTH:
                raise _Miss(f"its text has over {MAX_TEXT_LENGTH:,} characters")
            first = matches.entries.setdefault(names.subject_of(entry), entry)
            if first.text != entry.text:
                raise _Miss(f"line {first.line} describes the same in other words")
        except _Miss as miss:
            is_early = len(matches.misses) < _MAX_SUGGESTIONS
            close = difflib.get_close_matches(miss.written, miss.names if is_early else (), n=1)
            matches.misses.append((entry, miss.reason + (f" (did you mean {close[0]}?)" if close else "")))
    return matches


class _Names:
    """People write `Order Date` for `order_date`. That counts only where it can mean one thing."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def subject_of(self, entry: Entry) -> Subject:
        if entry.table:
            if not (table := self._table(entry.table)):
                raise _Miss(f"no one table is called {entry.table}", entry.table, self._catalog.by_ref)
            return table.ref, self._column(table, entry.column) if entry.column else TABLE
        if not entry.column:
            raise _Miss("it names no table and no column")
        if table := self._table(entry.sheet):
            return table.ref, self._column(table, entry.column)
        prefix, _, name = entry.column.rpartition(".")
        if prefix and (table := self._table(prefix)):
            return table.ref, self._column(table, name)
        found = self._columns.get(_loosely(entry.column), [])
        if len({ref for ref, _ in found}) > 1:
            raise _Miss(f"several tables have {entry.column}, so the row must name one")
        if not found:
            raise _Miss(f"no table has {entry.column}")
        return found[0][0], self._column(self._catalog.by_ref[found[0][0]], entry.column)

    def _table(self, written: str) -> Table | None:
        """Also by its file's name, or with a schema in front that a bundle of one dataset does not know."""
        catalog, stem = self._catalog, PurePosixPath(written).stem
        if table := catalog.find(written):
            return table
        spellings = [written, stem] if written.lower().endswith((".csv", ".parquet", ".xlsx")) else [written]
        if len(catalog.datasets) == 1 and catalog.datasets[0].qualifier in ((), ("main",)):
            spellings.append(written.rpartition(".")[2])
        found = next((tables for each in spellings if (tables := self._tables.get(_loosely(each)))), [])
        return found[0] if len(found) == 1 else None

    def _column(self, table: Table, written: str) -> str:
        if written in table.by_name:
            return written
        alike = [name for ref, name in self._columns.get(_loosely(written), []) if ref == table.ref]
        found = [name for name in alike if name.casefold() == written.casefold()] or alike
        if len(found) != 1:
            raise _Miss(f"{table.ref} has no column {written}", written, table.by_name)
        return found[0]

    @cached_property
    def _tables(self) -> dict[str, list[Table]]:
        found = defaultdict(list)
        for table in self._catalog.tables:
            found[_loosely(table.name)].append(table)
        return found

    @cached_property
    def _columns(self) -> dict[str, list[Subject]]:
        found = defaultdict(list)
        for table in self._catalog.tables:
            for name in table.by_name:
                found[_loosely(name)].append((table.ref, name))
        return found


def _loosely(name: str) -> str:
    return "".join(words(name)) or name

"""The values that a table's document shows, and taking some out where the table is not measured again."""

import re
import textwrap
from collections.abc import Callable, Iterable
from functools import cached_property

from reference_agent.catalog import Catalog, Reason, Table, TableRef
from reference_agent.catalog.traps import Trap
from reference_agent.documents.tables.patterns import ALL_ROWS
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.documents.traps.beware import BEWARE, measured_traps, put_traps
from reference_agent.evidence.privacy.literals import Masked
from reference_agent.okf import markdown, markup
from reference_agent.okf.document import Document
from reference_agent.okf.schema import schema_entries, shown_name
from reference_agent.store.body import QUERIES
from reference_agent.store.draft import Draft
from reference_agent.store.measured import put_measured

_QUOTING_FACTS = ("Time range", "Required filter", "Beware")
_DEFINITION = "Definition"
# A Values cell has parts between semicolons. These quote no value of its own column.
_REMARK = re.compile(
    r"; (?=labels in |null (?:exactly|except) when |shaped like |[\d,]+( to [\d,]+)? characters|\*\*)"
)
_NO_VALUE = re.compile(
    r"private|(about )?[\d,]+ distinct|\*\*|shaped like |[\d,]+( to [\d,]+)? characters|null ex"
)
_LABELS_IN = re.compile(r"labels in (?=`+ ?(.+?) ?`+(?:;|\s*(?:\||$)))", re.MULTILINE)
_LABEL = re.compile(r"` ([^`(;]+?)(?: \((?:under )?\d+%\))?(?:, (?=`)|;|$)")
_TEXT_LITERAL = re.compile(r"'((?:[^']|'')+)'")
_RANGE = re.compile(r"(?:about )?(-?\d[^;`]*?)(?: (?:to|or) (-?\d[^;`]*))?(?:;|$)")


class ShownValues:
    """Reads a document, collects what has to go, and then removes that from a draft of it."""

    def __init__(self, document: Document, table: Table) -> None:
        self._document, self._table = document, table
        entries = {entry.name: entry for entry in schema_entries(document.body)}
        self._entries = {
            name: entries[shown_name(name)] for name in table.by_name if shown_name(name) in entries
        }
        self.private: dict[str, Reason] = {}  # the columns that are private, and not yet shown as such
        self.values: set[str] = set()  # all that has to go
        self.traps: set[str] = set()  # the identities of those that quote another table's private value
        self._blank: set[str] = set()  # the other columns whose cells have to go
        self._definition = ""

    @cached_property
    def by_column(self) -> dict[str, list[str]]:
        return {name: _quoted(entry.values) for name, entry in self._entries.items()}

    @property
    def is_too_much(self) -> bool:
        return bool(self.private or self._blank or self._definition)

    def withhold(self, column: str, reason: Reason) -> None:
        if (entry := self._entries.get(column)) and not entry.values.startswith("private"):
            self.private[column] = reason
            self.values.update(_quoted(entry.values), self._in_all_rows(column))
            self._blank.update(n for n, e in self._entries.items() if f" {markup.code(column)}" in e.values)

    def keep_only(self, column: str, allowed: Iterable[str]) -> None:
        if excess := set(self.by_column.get(column, ())).difference(allowed):
            self._blank.add(column)
            self.values |= excess

    def keep_none(self, is_certain: bool) -> None:
        """With `is_certain`, values may also stand elsewhere than in a column's own cell."""
        for name in self._entries:
            self.keep_only(name, ())
            if is_certain and not self._entries[name].values.startswith("private"):
                self._blank.add(name)

    def drop_labels(self, is_withheld: Callable[[TableRef], bool]) -> None:
        """Those that come from such a lookup table."""
        for name, entry in self._entries.items():
            if any(map(is_withheld, label_sources(entry.values))):
                self._blank.add(name)
                self.values.update(label.replace("\\", "") for label in _LABEL.findall(entry.values))

    def drop_trap(self, trap: Trap) -> None:
        self.traps.add(trap.identity)
        self._blank.update(self._entries.keys() & {*trap.columns})
        self.values.update(value.replace("''", "'") for value in _TEXT_LITERAL.findall(trap.filter))

    def mask_definition(self, masked: Masked) -> None:
        if masked.sql.strip() != self._table.view_sql.strip():
            self._definition = masked.sql
            self.values |= masked.hidden

    def remove_from(self, draft: Draft, catalog: Catalog) -> None:
        """All else of the tool's that may quote one of them goes too, until the table is measured again."""
        if self._definition:
            text = f"- **{_DEFINITION}:**\n\n{textwrap.indent(markup.fenced(self._definition), '  ')}"
            _rewrite_measured(draft, lambda title, key: key == _DEFINITION, {_DEFINITION: text})
        if not (cells := dict.fromkeys(self._blank, "") | dict.fromkeys(self.private, "private")):
            return
        schema = SchemaTable(draft)
        for name, cell in cells.items():
            schema.withhold(name, cell)
        schema.save()
        put_traps(
            draft, [trap for trap in measured_traps(draft) if cells.keys().isdisjoint(trap.columns)], catalog
        )
        if not draft.record.inputs:
            draft.put_section(QUERIES, "")
        _rewrite_measured(draft, _may_quote, {})
        _remove_unrecorded_time_range(draft, list(cells))

    def _in_all_rows(self, column: str) -> list[str]:
        lines = (markdown.section(self._document.body, ALL_ROWS) or "").strip().splitlines()
        rows = [
            [markdown.plain(cell).strip() for cell in markdown.cells(line)]
            for line in lines
            if line[:1] == "|"
        ]
        at = rows[0].index(column) if rows and column in rows[0] else None
        return [row[at] for row in rows[2:] if at is not None and at < len(row)]


def label_sources(text: str) -> list[TableRef]:
    """The lookup tables that a Values cell, or a whole document, takes labels from."""
    return [TableRef(column.replace(r"\|", "|").rpartition(".")[0]) for column in _LABELS_IN.findall(text)]


def _quoted(cell: str) -> list[str]:
    """The values or the ends of the range in a Values cell."""
    own = _REMARK.split(cell, maxsplit=1)[0]
    if "`" in own and not own.startswith(("shaped like ", "null ex", "**")):
        return [node.detail for node in markdown.nodes(own.replace(r"\|", "|")) if node.kind == "Code"]
    ends = None if _NO_VALUE.match(own) else _RANGE.match(own)
    return list(filter(None, ends.groups())) if ends else []


def _rewrite_measured(draft: Draft, is_chosen: Callable[[str, str], bool], facts: dict[str, str]) -> None:
    """Remove the chosen measurements, which are given by their section and key, but for these facts."""
    recorded = draft.record.measured
    kept = {key: recorded.pop(key) for key in list(recorded) if not is_chosen(*key.split(":", 1))}
    for title in {key.partition(":")[0] for key in recorded}:
        put_measured(draft, title, facts if title == "Facts" else {})
    draft.record.measured |= kept


def _may_quote(title: str, key: str) -> bool:
    return key.startswith(_QUOTING_FACTS) if title == "Facts" else title not in ("Joins", "Lineage", BEWARE)


def _remove_unrecorded_time_range(draft: Draft, columns: list[str]) -> None:
    """Release 0.1.0 kept no record of a dropped table's lines, so this one is found by its wording."""
    names = "|".join(re.escape(markup.code(name)) for name in columns)
    line = rf"- \*\*Time range:\*\* [\d :/.TZ+-]+(to [\d :/.TZ+-]+)?, by ({names})(, in the measured part)?"
    if section := draft.body.find("Facts"):
        for block in [block for block in section.content if re.fullmatch(line, block.text.strip())]:
            section.remove(block)

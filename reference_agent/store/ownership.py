"""Which parts of a file are the tool's: those that still have the hash that it recorded."""

import hashlib
import re
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from reference_agent.catalog import Origin
from reference_agent.errors import ChangedMeanwhile, DocumentError
from reference_agent.store.normal_form import normal_form
from reference_agent.store.state import State

UNSURE = "?"  # before the hash of text that is only likely to be the tool's, and so is quoted if it goes

HASH = re.compile(r"\b[0-9a-f]{12}\b")
_CONFLICT = re.compile(rb"^<{7} .*\n(?s:.*?)^={7}\r?\n", re.MULTILINE)


@dataclass
class Record:
    """What the tool knows of one file that it writes."""

    parts: dict[str, str] = field(default_factory=dict)  # a hash for each part, as last written
    inputs: str = ""  # the fingerprint of what the model last saw; empty if code wrote the text
    withheld: list[str] = field(default_factory=list)  # the columns that were private at the last write
    of_people: list[str] = field(default_factory=list)  # those that showed only common values then
    # Hashes of the model's text, and of what it saw. They share a line, so that no merge can part them.
    seen: str = ""
    segments: dict[str, str] = field(default_factory=dict)  # by column: its description's and notes' lengths
    measured: dict[str, str] = field(default_factory=dict)  # by `section:key`: the marks of a block's pieces
    rows: dict[str, str] = field(default_factory=dict)  # by column: hashes of measured cells, and traits
    conflicts: dict[str, str] = field(default_factory=dict)  # by edited part: what the source now says
    pending: "Pending | None" = None

    def copy(self) -> "Record":
        tables: dict[str, Any] = {
            name: dict(value) for name, value in vars(self).items() if type(value) is dict
        }
        return replace(self, **tables)

    def owner_of_column(self, column: str, cell: str) -> Origin:
        """Who wrote the start of a column's description. Notes from documentation may follow it."""
        if self.parts.get(f"column:{column}") != digest(cell):
            return Origin.PERSON
        if self.segments.get(column, "").startswith("0"):
            return Origin.PAGE
        return Origin.MODEL if self.inputs and f"source:column:{column}" not in self.parts else Origin.SOURCE

    def rename_column(self, old: str, new: str) -> None:
        for table, key in self._keys_on(old):
            renamed = key.replace(f":{old}", f":{new}", 1) if table is self.parts else new
            table[renamed] = table.pop(key)

    def forget_column(self, name: str) -> None:
        for table, key in self._keys_on(name):
            del table[key]

    def rehash(self, hashes: Mapping[str, str]) -> None:
        """Replace these hashes, wherever they stand."""
        for table in (self.parts, self.measured):
            for key, value in table.items():
                table[key] = HASH.sub(lambda found: hashes.get(found[0], found[0]), value)

    def measured_hashes(self) -> set[str]:
        return set(HASH.findall(" ".join([*self.measured.values(), *self.rows.values()])))

    def _keys_on(self, column: str) -> list[tuple[dict[str, str], str]]:
        parts = [
            key
            for key in self.parts
            if key in (f"column:{column}", f"source:column:{column}") or key.startswith(f"placed:{column}:")
        ]
        tables = [table for table in (self.segments, self.rows) if column in table]
        return [*((self.parts, key) for key in parts), *((table, column) for table in tables)]


@dataclass
class Pending:
    """A write that had begun. It is left behind only by a crash."""

    before: str
    after: str
    record: Record


@lru_cache(maxsize=1024)  # one edit asks about each part several times
def digest(text: str) -> str:
    """A hash that a formatter does not change."""
    return _hash(normal_form(text).encode(errors="replace"))


def record_key(concept_id: str) -> str:
    """An index has an id here too, such as `tables/index`."""
    return f"concepts/{concept_id}"


def stored_record(state: State, concept_id: str) -> Record | None:
    """As it was saved. Unlike `load_record`, it needs no look at the file."""
    return state.load(record_key(concept_id), Record)


def load_record(state: State, concept_id: str, data: bytes | None, present: Callable[[], Set[str]]) -> Record:
    """The record of a file that holds `data`, in which `present()` finds the hashes of all parts."""
    if data and (conflict := _CONFLICT.search(data)):
        line = data.count(b"\n", 0, conflict.start()) + 1
        raise DocumentError("it has a merge conflict; resolve that first", line)
    record = stored_record(state, concept_id) if data is not None else None
    if record is None:
        return Record()
    pending, old = record.pending, replace(record, pending=None)
    if pending is None or _hash(data) == pending.before:
        return old
    if _hash(data) == pending.after:
        return pending.record
    # The file was edited after the crash, so its parts must show whether the write had landed.
    hashes, votes = present(), 0
    for name in old.parts.keys() | pending.record.parts.keys():
        before, after = old.parts.get(name), pending.record.parts.get(name)
        if before != after:
            looks_new = after in hashes if after else before not in hashes
            looks_old = before in hashes if before else after not in hashes
            votes += looks_new - looks_old
    old_figures, new_figures = old.measured_hashes(), pending.record.measured_hashes()
    votes += len((new_figures - old_figures) & hashes) - len((old_figures - new_figures) & hashes)
    return pending.record if votes >= 0 else old


def commit(
    state: State, concept_id: str, data: tuple[bytes | None, bytes], records: tuple[Record, Record]
) -> None:
    """Replace a file and its record (each given as old and new) so that they agree after any crash."""
    (old_data, new_data), (old_record, new_record) = data, records
    key = record_key(concept_id)
    if new_data != old_data:
        if new_record != old_record:
            pending = Pending(_hash(old_data), _hash(new_data), new_record)
            state.save(key, replace(old_record, pending=pending))
        try:
            state.bundle.write(f"{concept_id}.md", new_data, replacing=old_data)
        except ChangedMeanwhile:
            state.save(key, old_record)
            raise
    if new_record != Record() or old_record != Record():  # another tool's bundle gains no state by a repair
        state.save(key, new_record)


def _hash(data: bytes | None) -> str:
    return hashlib.sha256(data or b"").hexdigest()[:12]

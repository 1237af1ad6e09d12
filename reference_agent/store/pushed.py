"""What `push` wrote to the source, so that it knows its own text there, and `enrich` sees no change."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from reference_agent.catalog import TABLE, Table
from reference_agent.engines.protocol import Touch
from reference_agent.engines.writing import Texts
from reference_agent.okf import ids
from reference_agent.store.state import State, fingerprint, words_hash

_FOLDER = "pushed"


@dataclass(frozen=True)
class _Text:
    hashes: tuple[str, ...]  # of our text; of two, the old and the new, in case the write failed
    replaced: str = ""  # the source's own text, which ours replaced


@dataclass(frozen=True)
class _PushedTable:
    resource: str
    texts: dict[str, _Text] = field(default_factory=dict)  # by column, or TABLE
    touch: Touch | None = None


class Pushed:
    def __init__(self, state: State) -> None:
        self._state = state
        self._records = {record.resource: record for record in state.load_all(_FOLDER, _PushedTable)}

    @property
    def touches(self) -> dict[str, Touch]:
        return {resource: record.touch for resource, record in self._records.items() if record.touch}

    def wrote(self, table: Table, column: str, text: str) -> bool:
        sent = self._record(table).texts.get(column)
        return sent is not None and words_hash(text) in sent.hashes

    def without_echoes(self, table: Table) -> Table:
        """The table as the source would describe it, had we never written there."""
        if not (sent := self._record(table).texts):
            return table

        def own(column: str, text: str) -> str:
            return sent[column].replaced if text and self.wrote(table, column, text) else text

        columns = tuple(replace(c, description=own(c.name, c.description)) for c in table.columns)
        return replace(table, description=own(TABLE, table.description), columns=columns)

    def note_texts(self, table: Table, present: Texts, new: Texts, replaced: Mapping[str, str]) -> None:
        """Call it before the write. Whether that then happens or not, our text is known as ours."""
        record = self._record(table)
        texts = dict(record.texts)
        for column, text in new.items():
            if self.wrote(table, column, present[column]):
                texts[column] = replace(texts[column], hashes=(words_hash(present[column]), words_hash(text)))
            else:
                texts[column] = _Text((words_hash(text),), replaced.get(column, ""))
        self._save(table, replace(record, texts=texts))

    def note_touch(self, table: Table, touch: Touch) -> None:
        record = self._record(table)
        if record.touch and record.touch.after == touch.before:  # no row changed between our two writes
            touch = replace(touch, before=record.touch.before)
        self._save(table, replace(record, touch=touch))

    def _record(self, table: Table) -> _PushedTable:
        return self._records.get(table.resource, _PushedTable(table.resource))

    def _save(self, table: Table, record: _PushedTable) -> None:
        self._records[table.resource] = record
        self._state.save(f"{_FOLDER}/{ids.slug(table.name)}-{fingerprint(table.resource)[:8]}", record)

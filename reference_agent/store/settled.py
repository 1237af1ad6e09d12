"""Which documents would stay as they are if they were written again, so that a run can skip them.

This is kept outside the bundle: it would change files there for nothing, and losing it costs only time.
"""

import hashlib
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import msgspec

import reference_agent
from reference_agent.okf.bundle import write_file
from reference_agent.store.ownership import record_key
from reference_agent.store.state import State, fingerprint


class Settled:
    """A document's stamp covers its file, its record, what it was written from, and the tool's code."""

    def __init__(self, state: State) -> None:
        self._state, self._code = state, _code_stamp()
        self._has_news = False

    def has(self, concept_id: str, inputs: str) -> bool:
        known = self._stamps.get(concept_id)
        return bool(known) and known == self._stamp(concept_id, inputs, self._file(concept_id))

    def add(self, concept_id: str, inputs: str, data: bytes) -> None:
        """`data` is the file as it was written, since a person may have saved it since."""
        self._stamps[concept_id], self._has_news = self._stamp(concept_id, inputs, data), True

    def save(self) -> None:
        if self._has_news:
            with suppress(OSError, RuntimeError):
                write_file(self._location(), msgspec.json.encode(self._stamps))

    @cached_property
    def _stamps(self) -> dict[str, str]:
        with suppress(OSError, RuntimeError, ValueError):
            return msgspec.json.decode(self._location().read_bytes(), type=dict[str, str])
        return {}

    def _location(self) -> Path:
        return self._state.bundle.cache_file("settled", ".json")

    def _file(self, concept_id: str) -> bytes:
        return self._state.bundle.read_bytes(f"{concept_id}.md") or b""

    def _stamp(self, concept_id: str, inputs: str, data: bytes) -> str:
        rest = self._code + inputs + self._state.text(record_key(concept_id))
        return hashlib.sha256(rest.encode() + data).hexdigest()[:16]


@cache
def _code_stamp() -> str:
    """The version alone would miss an install from git."""
    files = map(Path.stat, sorted(Path(reference_agent.__file__).parent.rglob("*.py")))
    return fingerprint(reference_agent.__version__, [(file.st_size, file.st_mtime_ns) for file in files])

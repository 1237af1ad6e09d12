"""Tables' measurements, kept ready in the search cache.

Reading them from the state needs pydantic, whose import takes longer than all else that `check` does.
"""

import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from reference_agent import __version__
from reference_agent.catalog import Measurement
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.errors import BundleError
from reference_agent.store.migrations import migrate, open_state
from reference_agent.store.rechecks import evidence_key
from reference_agent.store.state import FOLDER, Record, State


def packed(bundle: Bundle, concept_id: str) -> list[tuple[str, str, bytes]]:
    """The cache's row for a table, if it was measured: its record's key, stamp and content."""
    key = evidence_key(concept_id)
    with suppress(BundleError):
        if (stamp := _stamp(bundle, key)) and (measured := open_state(bundle).load(key, Measurement)):
            return [(key, stamp, pickle.dumps(measured))]
    return []


class CachedState(State):
    """Takes a measurement from the cache while its file is unchanged.

    Unpickling is safe here: the cache is in the user's own folder, and no bundle can supply it.
    """

    def __init__(self, bundle: Bundle, query: Callable[..., list[Any]]) -> None:
        super().__init__(bundle)
        migrate(self)
        self._query, self._measurement = query, lru_cache(500)(self._unpacked)

    def load(self, key: str, kind: type[Record]) -> Record | None:
        if kind is not Measurement:
            return super().load(key, kind)
        record: Record | None = self._measurement(key, stamp) if (stamp := _stamp(self.bundle, key)) else None
        return record

    def _unpacked(self, key: str, stamp: str) -> Any:
        rows = self._query("SELECT content FROM figures WHERE key = ? AND stamp = ?", key, stamp)
        return pickle.loads(rows[0][0]) if rows else super().load(key, Measurement)


def _stamp(bundle: Bundle, key: str) -> str:
    try:
        status = (bundle.root / FOLDER / f"{key}.json").stat()
    except OSError:
        return ""
    return f"{__version__} {status.st_mtime_ns} {status.st_size} {status.st_ino}"

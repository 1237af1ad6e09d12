"""What the last run on this machine worked out, so that the next need not do so again.

It is kept outside the bundle: it would change files there for nothing, and losing it costs only time.
"""

import os
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import msgspec

import reference_agent
from reference_agent.okf.bundle import Bundle, write_file
from reference_agent.store.state import fingerprint


class Recall:
    """An answer for each task. It holds for the same inputs and the same code, and is only ever a hash."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._code = bundle, _code_stamp()
        self._new: dict[str, tuple[str, str]] = {}

    def answer(self, task: str, inputs: str) -> str | None:
        rests_on, answer = self._new.get(task) or self._stored.get(task) or (None, None)
        return answer if rests_on == self._code + inputs else None

    def keep(self, task: str, inputs: str, answer: str) -> None:
        self._new[task] = self._code + inputs, answer

    def save(self) -> None:
        if self._new:
            with suppress(OSError, RuntimeError):
                write_file(self._location(), msgspec.json.encode(self._stored | self._new))

    @cached_property
    def _stored(self) -> dict[str, tuple[str, str]]:
        with suppress(OSError, RuntimeError, ValueError):
            return msgspec.json.decode(self._location().read_bytes(), type=dict[str, tuple[str, str]])
        return {}

    def _location(self) -> Path:
        return self._bundle.cache_file("recall", ".json")


@cache
def _code_stamp() -> str:
    """The version alone would miss an install from git, and an upgraded library."""
    walk = os.walk(Path(reference_agent.__file__).parent)
    paths = sorted(f"{folder}/{name}" for folder, _, names in walk for name in names if name.endswith(".py"))
    libraries = str(Path(msgspec.__file__).parents[1])  # installing one changes this folder's time
    files = [(file.st_size, file.st_mtime_ns) for file in map(os.stat, (*paths, libraries))]
    return fingerprint(reference_agent.__version__, files)

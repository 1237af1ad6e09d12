"""The one answer to "is this due?", for the results that rest on a table's figures.

New rows change the inputs of every result, but seldom the result. So a result's own file holds no inputs.
A stamp of both stands beside the figures, whose file has changed anyway. A crash or a merge that parts a
result from its stamp makes it due, and can never make it look current.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from reference_agent.store.state import State, fingerprint, plain

T = TypeVar("T")


def evidence_key(concept_id: str) -> str:
    """The key of a table's `Measurement`, which holds the stamps."""
    return f"evidence/{concept_id}"


@dataclass(frozen=True)
class Cached(Generic[T]):
    """A value with the inputs that it came from."""

    task: str  # such as `traps`; a table has one value for each
    value: T
    inputs: object

    @property
    def stamp(self) -> str:
        return fingerprint(self.inputs, plain(self.value))[:12]


@dataclass(frozen=True)
class _Stamped:
    stamps: dict[str, str] = field(default_factory=dict)


class Stamps:
    """One table's. Without figures it has none, so all its results are due."""

    def __init__(self, state: State, concept_id: str) -> None:
        self._state, self._key = state, evidence_key(concept_id)
        self.by_task = (state.load(self._key, _Stamped) or _Stamped()).stamps

    def is_due(self, stored: Cached[Any]) -> bool:
        """Give it the stored value with today's inputs."""
        return self.by_task.get(stored.task) != stored.stamp

    def keep(self, *results: Cached[Any], forget: Callable[[str], bool] = lambda task: False) -> None:
        kept = {task: stamp for task, stamp in self.by_task.items() if not forget(task)}
        stamps = kept | {result.task: result.stamp for result in results}
        if stamps != self.by_task and (record := self._state.load(self._key, dict[str, Any])):
            self._state.save(self._key, record | {"stamps": stamps})
            self.by_task = stamps

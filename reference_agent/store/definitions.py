"""What the engine last made of the definitions: one record for each name."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from reference_agent.evidence.definitions.running import Result
from reference_agent.store.state import State, fingerprint, named_key

_FOLDER = "definitions"


@dataclass(frozen=True)
class _Stored:
    name: str
    results: dict[str, Result]  # by a hash of the query, so that none outlives a change of its definition


class DefinitionResults:
    def __init__(self, state: State) -> None:
        self._state = state
        self._by_name = {record.name: record.results for record in state.load_all(_FOLDER, _Stored)}

    def of(self, name: str, sql: str) -> Result | None:
        return self._by_name.get(name, {}).get(_hash(sql))

    def keep(self, name: str, by_query: Mapping[str, Result]) -> None:
        self._by_name[name] = {_hash(sql): result for sql, result in by_query.items()}
        if by_query:
            self._state.save(named_key(_FOLDER, name), _Stored(name, self._by_name[name]))
        else:
            self._state.delete(named_key(_FOLDER, name))

    def keep_only(self, names: Collection[str]) -> None:
        for name in [name for name in self._by_name if name not in names]:
            self.keep(name, {})


def _hash(sql: str) -> str:
    return fingerprint(sql)[:6]

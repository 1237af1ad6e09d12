"""The descriptions that we have sent elsewhere, so that they keep their first origin when they come back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from reference_agent.catalog import TableRef
from reference_agent.catalog.claims import Claim, Description
from reference_agent.store.state import State, named_key, words_hash


@dataclass(frozen=True)
class _Sent:
    hashes: dict[str, str] = field(default_factory=dict)  # by column; the table's own has the empty name


class Exported:
    """What one destination, such as `dbt`, was last given."""

    def __init__(self, state: State, destination: str) -> None:
        self._state, self._folder = state, f"exported/{destination}"
        self._hashes: dict[TableRef, dict[str, str]] = {}

    def has(self, table: TableRef, column: str, text: str) -> bool:
        return self._of(table).get(column) == words_hash(text)

    def is_echo(self, claim: Claim) -> bool:
        """Whether the destination only repeats what we told it."""
        said = claim.statement
        return isinstance(said, Description) and self.has(claim.table, said.column, said.text)

    def add(self, table: TableRef, texts: Mapping[str, str]) -> None:
        self._hashes[table] = self._of(table) | {column: words_hash(text) for column, text in texts.items()}
        self._state.save(named_key(self._folder, table), _Sent(self._hashes[table]))

    def _of(self, table: TableRef) -> dict[str, str]:
        if table not in self._hashes:
            self._hashes[table] = (self._state.load(named_key(self._folder, table), _Sent) or _Sent()).hashes
        return self._hashes[table]

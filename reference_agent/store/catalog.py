"""What the source declares of each documented table, as the last run read it. Each table has a file."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from reference_agent.catalog import Dataset, Table, TableRef
from reference_agent.store.state import State, named_key

_TABLES, _DATASETS = "catalog/tables", "catalog/datasets"


@dataclass(frozen=True)
class _Entry:
    dataset: str  # its resource
    table: Table


class CatalogStore:
    """What moves with a table's rows is kept in its `Measurement`, so that new rows change no file here."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._datasets: dict[str, Dataset | None] = {}

    def get(self, ref: TableRef) -> tuple[Dataset, Table] | None:
        """The dataset comes without its tables."""
        if not (entry := self._state.load(named_key(_TABLES, ref), _Entry)):
            return None
        if entry.dataset not in self._datasets:
            self._datasets[entry.dataset] = self._state.load(_dataset_key(entry.dataset), Dataset)
        dataset = self._datasets[entry.dataset]
        return (dataset, entry.table) if dataset else None

    def keep(self, dataset: Dataset, table: Table) -> None:
        """A view's SQL must be masked already."""
        if self._datasets.get(dataset.resource) is not dataset:
            self._datasets[dataset.resource] = dataset
            header = replace(dataset, tables=(), caveats=(), is_asked_for=True)
            self._state.save(_dataset_key(dataset.resource), header)
        self._state.save(named_key(_TABLES, table.ref), _Entry(dataset.resource, table.without_figures))

    def keep_only(self, refs: Collection[TableRef]) -> None:
        for key in self._state.keys_in(_TABLES) - {named_key(_TABLES, ref) for ref in refs}:
            self._state.delete(key)


def _dataset_key(resource: str) -> str:
    return named_key(_DATASETS, resource)

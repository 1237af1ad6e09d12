"""The labels of lookup tables, by which `context` finds them. Each table has a file; no document shows it."""

from dataclasses import dataclass, field

from reference_agent.catalog import TableRef
from reference_agent.store.state import State, named_key

LOOKUPS = "lookups"  # their folder in the state


@dataclass(frozen=True)
class LookupLabels:
    table: TableRef
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)  # each one's values, sorted


def labels_key(table: TableRef) -> str:
    return named_key(LOOKUPS, table)


def keep_labels(state: State, labels: LookupLabels) -> None:
    if labels.columns:
        state.save(labels_key(labels.table), labels)
    else:
        state.delete(labels_key(labels.table))

"""What decides which values may be seen, beyond a table's own names and values."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from reference_agent.catalog import Reason, TableRef

ColumnRef = tuple[TableRef, str]


@dataclass(frozen=True)
class Inheritance:
    """How privacy reached a column from another one."""

    reason: Reason
    source: ColumnRef | None = None


@dataclass(frozen=True)
class Privacy:
    private_columns: tuple[str, ...] = ()  # globs over `column` and `table.column`
    no_samples: bool = False  # keep every value out
    public_columns: tuple[str, ...] = ()  # globs too
    marked: frozenset[ColumnRef] = frozenset()  # as personal data, by a dbt manifest
    followed: Mapping[ColumnRef, Inheritance] = field(
        default_factory=dict
    )  # through views and joins, by `follow`

"""What decides which values may be seen, beyond a table's own names and values."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from reference_agent.catalog import Reason, TableRef

_Column = tuple[TableRef, str]


@dataclass(frozen=True)
class Choice:
    """A `--private-column` that the bundle remembers. It is stored, so a new field needs a default."""

    glob: str
    released: tuple[str, ...] = ()  # as `table.column`: those that a `--public-column` has taken out of it


@dataclass(frozen=True)
class Inheritance:
    """How privacy reached a column from another one."""

    reason: Reason
    source: _Column | None
    root: Reason  # why the column at which it began is private


@dataclass(frozen=True)
class Privacy:
    # What this run is told.
    private_columns: tuple[str, ...] = ()  # globs over `column` and `table.column`
    no_samples: bool = False  # keep every value out
    public_columns: tuple[str, ...] = ()  # globs too
    samples: bool = False  # end an earlier run's `no_samples`
    # What the bundle knows.
    remembered: tuple[Choice, ...] = ()
    marked: frozenset[_Column] = frozenset()  # as personal data, by a dbt manifest
    former_names: Mapping[_Column, tuple[str, ...]] = field(default_factory=dict)  # as globs find them
    # What `follow` works out.
    followed: Mapping[_Column, Inheritance] = field(default_factory=dict)
    # The columns whose values are people's. Each has the values that it may list, or None if its rows decide.
    of_people: Mapping[_Column, frozenset[str] | None] = field(default_factory=dict)

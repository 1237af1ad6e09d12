"""The user's choices on which values may be seen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Privacy:
    private_columns: tuple[str, ...] = ()  # globs over `column` and `table.column`
    no_samples: bool = False  # keep every value out

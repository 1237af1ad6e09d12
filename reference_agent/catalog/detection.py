"""What a closer look at a table found, after its profile and its joins.

It is stored in a bundle's state, so nothing is about a private column, and a new field needs a default.
"""

from dataclasses import dataclass, field

from reference_agent.catalog.traps import Trap


@dataclass(frozen=True)
class Labels:
    """Each code has one label, in another column of its table."""

    column: str
    label: str
    pairs: tuple[tuple[str, str], ...] = ()  # if there are few


@dataclass(frozen=True)
class NullWhen:
    """A column is null on just the rows on which another has one of these values."""

    column: str
    other: str
    values: tuple[str | None, ...]
    is_filled: bool = False  # the reverse: it has a value on just those rows


@dataclass(frozen=True)
class TextShape:
    """What the values of a text column look like, where they are too many to list."""

    column: str
    masks: tuple[str, ...] = ()  # `#` is a digit, `A` and `a` a letter, and `x` a hexadecimal digit
    prefix: str = ""  # with which they all begin, before the mask
    lengths: tuple[int, int] | None = None  # the least and the greatest, where no mask fits


@dataclass(frozen=True)
class Lookup:
    """A small table in full."""

    columns: tuple[str, ...]  # the key, its label, and then any others
    rows: tuple[tuple[str | None, ...], ...]


@dataclass(frozen=True)
class Patterns:
    labels: tuple[Labels, ...] = ()
    nulls: tuple[NullWhen, ...] = ()
    shapes: tuple[TextShape, ...] = ()
    lookup: Lookup | None = None


Pattern = Labels | NullWhen | TextShape


@dataclass(frozen=True)
class Detected:
    withheld: str = ""  # a fingerprint of the schema and of what was private
    traps: tuple[Trap, ...] = ()
    patterns: Patterns = field(default_factory=Patterns)
    key: tuple[str, ...] = ()  # the last that a profile found unique, so that its loss is noticed
    unaffordable: int = 0  # suspicions that the budget left unconfirmed
    error: str = ""  # why others could not be confirmed
    advice: tuple[Trap, ...] | None = None  # `traps` after witnesses and other tables, if they differ
    starter: tuple[str, str] | None = None  # the title and SQL of a checked query that follows the traps

    @property
    def advised(self) -> tuple[Trap, ...]:
        return self.traps if self.advice is None else self.advice

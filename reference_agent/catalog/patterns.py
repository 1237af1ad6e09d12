"""Facts beyond a profile's figures. None is about a private column."""

from dataclasses import dataclass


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

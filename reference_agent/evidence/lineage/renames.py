"""Which columns may be an earlier one under a new name. It errs towards yes, and the figures then decide."""

from collections.abc import Iterator

from reference_agent.catalog import Column, ColumnProfile, Kind, Profile, Table

_SAME_TABLE = 0.5  # of the wider one's columns


def may_be_renamed(old: Table, new: Table) -> bool:
    """Whether a new table may be one that has gone."""
    shared = len(old.spellings.keys() & new.spellings.keys())
    return shared >= _SAME_TABLE * max(len(old.columns), len(new.columns), 1)


def unlikeness(old: Table, new: Table) -> int:
    """How many columns only one of them has."""
    return len(old.spellings.keys() ^ new.spellings.keys())


def successors(column: Column, old: Table, new: Table) -> Iterator[Column]:
    """Its namesake; or else the new columns of its place or its kind; or else any new column."""
    if namesakes := [each for each in new.columns if each.name.casefold() == column.name.casefold()]:
        yield from namesakes
        return
    place, known = old.columns.index(column), old.spellings
    arrived = {at: each for at, each in enumerate(new.columns) if each.name.casefold() not in known}
    alike = [each for at, each in arrived.items() if at == place or _family(each) == _family(column)]
    yield from alike or arrived.values()


def likeness(old: Profile, old_name: str, new: Profile, new_name: str) -> int:
    """2 if the two columns have the same figures, 1 if those may have drifted apart, and else 0."""
    before, now = old.columns.get(old_name, ColumnProfile()), new.columns.get(new_name, ColumnProfile())
    if not (before.distinct and now.distinct is not None and old.measured_rows and new.measured_rows):
        return 1
    if (before.distinct, before.null_share) == (now.distinct, now.null_share):
        return 2
    growth = max(old.measured_rows / new.measured_rows, new.measured_rows / old.measured_rows)
    return int(max(before.distinct, now.distinct) <= 3 * growth * min(before.distinct, now.distinct))


def _family(column: Column) -> Kind:
    if column.kind.is_number or column.kind.is_time:
        return Kind.NUMBER if column.kind.is_number else Kind.DATE
    return Kind.TEXT if column.kind is Kind.UUID else column.kind

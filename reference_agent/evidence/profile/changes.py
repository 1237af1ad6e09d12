"""Two profiles of one table, compared. Each comparison is one function, listed in `COMPARISONS`."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from reference_agent.catalog import ColumnProfile, Kind, Profile, Table
from reference_agent.catalog.changes import ChangeKind
from reference_agent.evidence.claims.wording import codes
from reference_agent.evidence.joins.names import column_names
from reference_agent.okf.markup import code, count, percent

Found = Iterator[tuple[ChangeKind, str]]


@dataclass(frozen=True)
class Pair:
    table: Table
    old: Profile
    new: Profile
    joined: Container[str] = ()  # the columns of its joins

    @property
    def columns(self) -> list[tuple[str, ColumnProfile, ColumnProfile]]:
        """Those with figures in both runs. A whole table and a part of it are not compared."""
        old, new = self.old, self.new
        if not (old.measured_rows and new.measured_rows) or bool(old.scope) != bool(new.scope):
            return []
        return [(name, old.columns[name], new.columns[name]) for name in new.columns if name in old.columns]


def lost_key(pair: Pair) -> Found:
    key, new = pair.old.key, pair.new
    figures = [after for name, _, after in pair.columns if name in key]
    if not key or len(figures) < len(key) or (new.key and set(new.key) <= set(key)):
        return
    first, rows = figures[0], new.measured_rows or 0
    if any(column.null_share for column in figures):
        yield ChangeKind.LOST_KEY, f"{codes(key)} is no longer a key: it has nulls."
    elif len(key) == 1 and first.distinct and not first.distinct_is_estimate:
        if first.distinct < rows:
            cause = f"{count(rows, 'row')} have {count(first.distinct, 'distinct value')}"
            yield ChangeKind.LOST_KEY, f"{codes(key)} is no longer a key: {cause}."
    # Another key may have become unique too, and is then preferred. A part's may have cost too much to test.
    elif not new.scope and not new.missing and (not new.key or set(new.key) > set(key)):
        yield ChangeKind.LOST_KEY, f"The key {codes(key)} is no longer found to be unique."


def null_jumps(pair: Pair) -> Found:
    for name, old, new in pair.columns:
        before, after = old.null_share, new.null_share
        if before is None or after is None:
            continue
        if after - before >= 0.15 or (after - before >= 0.03 and after >= 3 * before):
            message = f"Nulls in {code(name)} rose from {percent(before)} to {percent(after)}."
            yield ChangeKind.NULL_JUMP, message


def categories(pair: Pair) -> Found:
    for name, old, new in pair.columns:
        if not (old.values and new.values) or _is_surrogate(pair, name):
            continue
        if added := _only_in(pair.new, pair.old, name, pair.table):
            yield ChangeKind.NEW_CATEGORY, f"{code(name)} now also has {codes(added)}."
        if vanished := vanished_values(pair, name):
            yield ChangeKind.VANISHED_CATEGORY, f"{code(name)} no longer has {codes(vanished)}."


def _is_surrogate(pair: Pair, name: str) -> bool:
    """An id that only stands for a row, here or in another table."""
    is_number = pair.table.by_name[name].kind is Kind.INTEGER
    return column_names(pair.table)[name].marker == "id" or (is_number and name in pair.joined)


def vanished_values(pair: Pair, name: str) -> list[str]:
    return _only_in(pair.old, pair.new, name, pair.table)


def _only_in(one: Profile, other: Profile, name: str, table: Table) -> list[str]:
    """A withheld column lists no values, so none is named once it is private in either run."""
    having, lacking = one.columns[name], other.columns[name]
    if not (lacking.values and lacking.values_are_complete) or other.scope:
        return []
    # Where the values seldom repeat, as in a key, a new one is only a new row.
    filled = (other.measured_rows or 0) * (1 - (lacking.null_share or 0))
    kind = table.by_name[name].kind
    if 2 * len(lacking.values) > filled or kind not in (Kind.TEXT, Kind.BOOLEAN, Kind.INTEGER):
        return []
    return [value for value in having.values if value not in lacking.values]


COMPARISONS = (lost_key, null_jumps, categories)

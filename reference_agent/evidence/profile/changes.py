"""Two profiles of one table, compared. Each comparison is one function, listed in `COMPARISONS`."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from reference_agent.catalog import ColumnProfile, Kind, Measurement, Profile, Table
from reference_agent.catalog.changes import ChangeKind
from reference_agent.evidence.claims.wording import codes
from reference_agent.okf import trust
from reference_agent.okf.markup import code, count, percent

GROWTHS_KEPT = 5

_FEWEST_GROWTHS = 2  # that make a habit
_SHORTEST_PAUSE = timedelta(hours=20)
_REGULAR = timedelta(days=10)  # longer rhythms, such as months, vary more
_TOLD_FOR = timedelta(days=21)

Found = Iterator[tuple[ChangeKind, str]]


@dataclass(frozen=True)
class Pair:
    table: Table
    old: Profile
    new: Profile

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


def emptied(pair: Pair) -> Found:
    if pair.old.rows and pair.new.rows == 0:
        yield ChangeKind.EMPTIED, f"The table is empty; it had {count(pair.old.rows, 'row')}."


def null_jumps(pair: Pair) -> Found:
    for name, old, new in pair.columns:
        before, after = old.null_share, new.null_share
        if before is None or after is None:
            continue
        if after - before >= 0.15 or (after - before >= 0.03 and after >= 3 * before):
            message = f"Nulls in {code(name)} rose from {percent(before)} to {percent(after)}."
            yield ChangeKind.NULL_JUMP, message


def categories(pair: Pair) -> Found:
    for name, _, _ in pair.columns:
        if added := _only_in(pair.new, pair.old, name, pair.table):
            yield ChangeKind.NEW_CATEGORY, f"{code(name)} now also has {codes(added)}."
        if vanished := vanished_values(pair, name):
            yield ChangeKind.VANISHED_CATEGORY, f"{code(name)} no longer has {codes(vanished)}."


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


COMPARISONS = (lost_key, emptied, null_jumps, categories)


def growths(old: Measurement | None, profile: Profile, now: str) -> tuple[str, ...]:
    """When the table was last found to have grown. One that shrinks starts anew."""
    if old is None or old.profile.rows is None or profile.rows is None:
        return old.grew if old else ()
    if profile.rows > old.profile.rows:
        return (*old.grew, now)[-GROWTHS_KEPT:]
    return old.grew if profile.rows == old.profile.rows else ()


def stopped_growing(measured: Measurement, now: datetime) -> Found:
    """For a table that is known to be as it was measured. Nothing is stored, so it is told for some weeks."""
    times = [time for time in map(trust.parse_time, measured.grew) if time]
    if len(times) < _FEWEST_GROWTHS:
        return
    usual = max(later - earlier for earlier, later in pairwise(times))
    overdue = now - times[-1] - max(_SHORTEST_PAUSE, 0.95 * usual if usual <= _REGULAR else 1.5 * usual)
    if timedelta(0) <= overdue <= _TOLD_FOR:
        rows = count(measured.profile.rows or 0, "row")
        yield ChangeKind.STOPPED_GROWING, f"It used to grow, and has had {rows} since {times[-1].date()}."

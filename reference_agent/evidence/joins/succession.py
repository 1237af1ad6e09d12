"""What becomes of the inferred joins of earlier runs. One that held stays, unless a better parent wins."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from reference_agent.catalog import Join, TableRef
from reference_agent.evidence.joins.meter import Meter
from reference_agent.evidence.joins.stated import succeeding

_BETTER = 0.02


def inferred_joins(
    earlier: Sequence[Join], found: Sequence[Join], meter: Meter, changed: Collection[TableRef]
) -> Iterator[Join]:
    """Tonight's winners, and the earlier joins that none of them has beaten."""
    winners = defaultdict(list)
    for join in dict.fromkeys(found):
        winners[join.table].append(join)
    for old in earlier:
        rivals = [join for join in winners[old.table] if _competes(join, old)]
        same = next(filter(old.is_same, rivals), None)
        # With duplicates in the parent, no period picks one row, and the search falls back on the columns.
        if same and not (old.on and same.multiplies_rows):
            winners[old.table].remove(same)
            yield succeeding(old, same)
            continue
        ends = {old.table, old.to_table}
        is_due = not ends.isdisjoint(changed) and ends <= meter.profiles.keys()
        now = succeeding(old, meter.measure(old)) if is_due else old
        if not any(_beats(rival, now) for rival in rivals):
            winners[old.table] = [join for join in winners[old.table] if join not in rivals]
            yield now
    for joins in winners.values():
        yield from joins


def _competes(new: Join, old: Join) -> bool:
    """A column has one parent, and a composite key stands for its parts."""
    if new.to_table == old.to_table and new.columns[0] == old.columns[0]:
        return True
    return set(new.columns) == set(old.columns) and (len(old.columns) == 1 or new.to_table == old.to_table)


def _beats(rival: Join, old: Join) -> bool:
    """A parent that has merely gained duplicates does not lose to its own copy or side table."""
    if rival.is_same(old):
        return False
    if not old.is_weakened:
        return True  # it lost the contest at full strength
    return not rival.multiplies_rows and (rival.match or 0) >= (old.match or 0) + _BETTER

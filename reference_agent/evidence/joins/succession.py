"""What becomes of the joins of earlier runs. One that held stays, unless a better parent wins."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from reference_agent.catalog import Join, TableRef
from reference_agent.evidence.joins.meter import Meter, was_skipped

_BETTER = 0.02
_MATCH_DRIFT = 0.002
_SHARE_DRIFT = 0.02
_COUNT_DRIFT = 0.1


def succeeding(old: Join, new: Join) -> Join:
    """New figures, which remember what was better before. If this run gave none, the earlier ones stay."""
    if was_skipped(new) and old.match is not None:
        return old
    if old.identity != new.identity:
        return new
    best = max(old.best_match or 0, old.match or 0)
    was_unique = old.had_unique_parent or (old.match is not None and not old.multiplies_rows)
    is_lost = was_unique and (new.multiplies_rows or (new.match is None and old.had_unique_parent))
    return replace(new, best_match=best if best > (new.match or 0) else None, had_unique_parent=is_lost)


def still_holds(old: Join, new: Join) -> bool:
    """Whether the old figures say what the new ones do, so that a few new rows need change no file."""
    if old.match is None or new.match is None:
        return old == new
    drifting = ("match", "best_match", "parent_share", "usual_children", "most_children", "orphans")
    if replace(new, **{name: getattr(old, name) for name in drifting}) != old:
        return False
    usual = (new.usual_children or 1) / (old.usual_children or 1)
    most = (new.most_children or 1) / (old.most_children or 1)
    return (
        old.match_has_fallen == new.match_has_fallen
        and set(old.orphans) == set(new.orphans)
        and _is_near(old.match, new.match, _MATCH_DRIFT)
        and _is_near(old.parent_share or 0, new.parent_share or 0, _SHARE_DRIFT)
        and abs(usual - 1) <= _COUNT_DRIFT
        and 1 - _COUNT_DRIFT <= most <= 1 + _COUNT_DRIFT * old.has_many_children  # "at most" stays true
    )


def _is_near(old: float, new: float, drift: float) -> bool:
    """All and none mean more than a figure does."""
    return old == new or (0 < old < 1 and 0 < new < 1 and abs(old - new) < drift)


def inferred_joins(
    earlier: Sequence[Join], found: Sequence[Join], meter: Meter, changed: Collection[TableRef]
) -> Iterator[Join]:
    """This run's winners, and the earlier joins that none of them has beaten."""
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

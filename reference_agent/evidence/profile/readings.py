"""A table's recent history: a reading for each time that it was found changed, with what was odd in it.

An odd figure is kept out of what later ones are compared with. So its repair is no change, and it stays odd
for `ODD_FOR` readings, after which it counts as normal.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from reference_agent.catalog import ColumnProfile, Kind, Profile, Table
from reference_agent.catalog.changes import ChangeKind
from reference_agent.catalog.measurements import STEPS_A_DECADE, Grain, Reading, Scale
from reference_agent.evidence.privacy.names import is_identifier
from reference_agent.evidence.profile import trends
from reference_agent.evidence.profile.trends import Point
from reference_agent.okf import trust
from reference_agent.okf.markup import code, count, percent

READINGS_KEPT = 35  # of nightly ones, a month's end and five of each weekday
DETAILS_KEPT = 8  # the readings that keep their figures on columns
ODD_FOR = 3

_SHORTEST_PAUSE = timedelta(hours=20)
_REGULAR = timedelta(days=10)  # longer rhythms, such as months, vary more
_TOLD_FOR = timedelta(days=21)
_WEEK = timedelta(days=7)
_TWO_WEEKS = 10  # loads on working days
_AFTER_A_DAY_OFF = (5, 6, 0)  # Saturday to Monday

History = tuple[Reading, ...]


class Figure(NamedTuple):
    kind: ChangeKind
    column: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.column}" if self.column else self.kind.value

    def of(self, reading: Reading) -> Any:
        if self.kind is ChangeKind.VOLUME:
            return reading.rows
        return (reading.scales if self.kind is ChangeKind.SCALE else reading.grains).get(self.column)


ROWS = Figure(ChangeKind.VOLUME)

_JUDGES: dict[ChangeKind, Callable[..., bool]] = {
    ChangeKind.VOLUME: trends.odd_rows,
    ChangeKind.SCALE: trends.odd_scale,
    ChangeKind.GRAIN: trends.odd_grain,
}


def reading_of(table: Table, profile: Profile, at: str, history: History) -> Reading:
    scales, grains = {}, {}
    followed = {name for reading in history for name, grain in reading.grains.items() if grain.is_unique}
    for name, figures in profile.columns.items():
        column = table.by_name[name]
        is_id = is_identifier(table, column)
        if figures.scale and _may_keep_scale(figures) and not is_id and profile.key != (name,):
            scales[name] = figures.scale
        is_counted = figures.distinct and not (figures.distinct_is_estimate or profile.scope)
        if is_counted and column.kind in (Kind.INTEGER, Kind.TEXT, Kind.UUID):
            filled = round((profile.measured_rows or 0) * (1 - (figures.null_share or 0)))
            grain = Grain(filled, figures.distinct or 0)
            is_telling = filled >= trends.FEW_ROWS and not table.arrays_around(column)
            if is_telling and (is_id or grain.is_unique or name in followed):
                grains[name] = grain
    return Reading(at, profile.rows, scales, grains)


def without_private_scales(history: History, profile: Profile, no_samples: bool) -> History:
    public = () if no_samples else {name for name, each in profile.columns.items() if _may_keep_scale(each)}
    return tuple(
        replace(each, scales={name: scale for name, scale in each.scales.items() if name in public})
        for each in history
    )


def _may_keep_scale(figures: ColumnProfile) -> bool:
    """Two readings tell roughly what one added row holds."""
    return not (figures.private or figures.of_people)


def extended(history: History, new: Reading) -> History:
    """The same history if the reading says nothing new."""
    series = {figure: _series((*history, new), figure) for figure in _figures(new)}
    changed = {figure: each for figure, each in series.items() if each[-1] is new}
    if not changed:
        return history
    odd = tuple(str(figure) for figure, each in changed.items() if _is_odd(figure, each))
    readings = [*history, replace(new, odd=odd)]
    detailed = [place for place, each in enumerate(readings) if each.scales or each.grains]
    for place in detailed[:-DETAILS_KEPT]:
        odd = tuple(name for name in readings[place].odd if name == str(ROWS))
        readings[place] = Reading(readings[place].at, readings[place].rows, odd=odd)
    start = len(readings) - READINGS_KEPT
    return tuple(each for place, each in enumerate(readings) if place >= start or place in detailed[-1:])


def _figures(reading: Reading) -> Iterator[Figure]:
    if reading.rows is not None:
        yield ROWS
    yield from (Figure(ChangeKind.SCALE, name) for name in reading.scales)
    yield from (Figure(ChangeKind.GRAIN, name) for name in reading.grains)


def _series(history: Sequence[Reading], figure: Figure) -> list[Reading]:
    """The readings at which the figure changed."""
    known = [each for each in history if figure.of(each) is not None]
    return known[:1] + [b for a, b in pairwise(known) if figure.of(a) != figure.of(b)]


def _time(reading: Reading) -> datetime:
    return trust.parse_time(reading.at) or datetime.fromtimestamp(0, UTC)


def _odd_at_the_end(figure: Figure, series: Sequence[Reading]) -> int:
    return sum(1 for _ in takewhile(lambda each: str(figure) in each.odd, reversed(series)))


def _is_odd(figure: Figure, series: Sequence[Reading]) -> bool:
    """Of the last in the series."""
    *earlier, new = (Point(_time(each), figure.of(each)) for each in series)
    flags = [str(figure) in each.odd for each in series[:-1]]
    if all(flags):
        return False
    sound = [place for place, is_odd in enumerate(flags) if not is_odd]
    steps = [(earlier[a], earlier[b]) for a, b in pairwise(sound) if b == a + 1]
    # Where an oddity lasted, it became normal. To go back to what was before it is a repair all the same.
    lasted = [a for a, b in pairwise([*sound, len(flags)]) if b - a > ODD_FOR]
    start = lasted[-1] + ODD_FOR if lasted else 0
    pasts = [[earlier[place] for place in sound if place >= start] or earlier[-1:]]
    pasts += ([earlier[place] for place in sound if place <= end] for end in lasted[-1:])
    odd = [point for point, is_odd in zip(earlier[:-1], flags, strict=False) if is_odd]
    if figure is ROWS and trends.is_weekly_season(odd, steps, new):
        return False
    return all(_JUDGES[figure.kind](past, steps, new) for past in pasts)


def oddities(history: History) -> Iterator[tuple[ChangeKind, str, str]]:
    """Of the last reading: the kind, the column if any, and a sentence."""
    new = history[-1]
    for figure in (figure for figure in _figures(new) if str(figure) in new.odd):
        series = _series(history, figure)
        times = _odd_at_the_end(figure, series)
        if times == len(series):
            continue  # what it was compared with has been withheld since
        old, now = figure.of(series[-times - 1]), figure.of(new)
        since = f" That is against {_time(series[-times - 1]).date()}, the last normal run." * (times > 1)
        if figure.kind is ChangeKind.SCALE:
            yield figure.kind, figure.column, _scale_text(figure.column, old, now) + since
        elif figure.kind is ChangeKind.GRAIN:
            yield figure.kind, figure.column, _grain_text(figure.column, old, now) + since
        elif not now:
            yield ChangeKind.EMPTIED, "", f"The table is empty; it had {count(series[-2].rows or 0, 'row')}."
        elif now < old or times == 1 or now >= 2 * figure.of(series[-2]):  # a large load is told once
            yield figure.kind, "", _volume_text(old, now, series[:-times]) + since


def _volume_text(old: int, now: int, before: Sequence[Reading]) -> str:
    if now < old:
        return f"The rows fell by {percent(1 - now / old)}, from {old:,} to {now:,}."
    loads = sorted((b.rows or 0) - (a.rows or 0) for a, b in pairwise(before))
    usual = f" A usual run finds {loads[len(loads) // 2]:,} more." if loads and loads[0] > 0 else ""
    return f"The rows rose by {now - old:,}, from {old:,} to {now:,}.{usual}"


def _scale_text(name: str, old: Scale, now: Scale) -> str:
    added = now.without(old)
    is_in_new = added.values > 0 and added.variance >= -1
    shift = ((added if is_in_new else now).mean - old.mean) / STEPS_A_DECADE
    factor = float(f"{10 ** min(abs(shift), 18):.1g}")
    times = f"about {factor:,.0f} times {'larger' if shift > 0 else 'smaller'}"
    which = f"The {count(added.values, 'new value')}" if is_in_new else "The values"
    return f"{which} of {code(name)} are {times} than before."


def _grain_text(name: str, old: Grain, now: Grain) -> str:
    before = "one row" if old.is_unique else f"{old.rows_each:,.1f} rows"
    after = f"{count(now.values, 'row')} have {count(now.distinct, 'distinct value')}"
    return f"There was {before} for each {code(name)}, and now {after}."


def is_disturbed(history: History) -> bool:
    """Whether the last reading, or the one before it, has odd rows or an odd scale."""
    return any(not name.startswith(ChangeKind.GRAIN) for each in history[-2:] for name in each.odd)


def stopped_growing(history: History, now: datetime) -> Iterator[tuple[ChangeKind, str]]:
    """For a table that is known to be as last read. Nothing is stored, so it is told for some weeks."""
    series = _series(history, ROWS)
    if _odd_at_the_end(ROWS, series):
        return
    sound = [each for each in series if str(ROWS) not in each.odd]
    loads = [(_time(b), (b.rows or 0) - (a.rows or 0)) for a, b in pairwise(sound)]
    if len(loads) < 2 or any(added < 0 for _, added in loads[-_WEEK.days :]):
        return
    times, sizes = zip(*loads, strict=True)
    if now - times[0] < _WEEK and now.weekday() in _AFTER_A_DAY_OFF:
        return  # it may rest at weekends
    moments = [at for at in map(_time, series) if at >= times[0]]  # an odd load is no pause
    pauses = sorted(later - earlier for earlier, later in pairwise(moments))
    is_by_chance = len(set(sizes)) > 1 and sum(sizes) < trends.FEW_ROWS * len(sizes)
    usual = pauses[-2 if len(pauses) >= _TWO_WEEKS and not is_by_chance else -1]  # one may have been a fault
    patience = 4 if is_by_chance else 0.95 if usual <= _REGULAR else 1.5
    if timedelta(0) <= now - times[-1] - max(_SHORTEST_PAUSE, patience * usual) <= _TOLD_FOR:
        rows = count(series[-1].rows or 0, "row")
        yield ChangeKind.STOPPED_GROWING, f"It used to grow, and has had {rows} since {times[-1].date()}."

"""A stock that is repeated on each date.

A flow lies on the same grid of dates and entities, but starts afresh each day. A stock carries over: it lies
closer to its last value than to its mean, and strays further in two steps than in one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from reference_agent.catalog import Kind
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.catalog.words import words
from reference_agent.evidence.traps import vocabulary
from reference_agent.evidence.traps.checks import Check, Reading, count_if
from reference_agent.evidence.traps.subject import Field, Subject, names
from reference_agent.evidence.traps.wording import codes
from reference_agent.okf.markup import code

_FEWEST_DATES = 3
_FEWEST_STEPS = 30
_MOST_AMOUNTS = 5
_MOST_GRIDS = 2
_UNBROKEN = 0.8  # of an entity's rows follow one on the date before


@dataclass(frozen=True)
class _Movement:
    """How one amount moves from date to date, within each entity."""

    one_step: float  # the mean square of the change
    two_steps: float
    variance: float
    unchanged: float  # this and the others count steps
    rising: float
    falling: float

    def carries_over(self, steps: float, dates: float) -> bool:
        if not self.one_step or steps < _FEWEST_STEPS:
            return False
        if self.unchanged >= steps / 2 and self.two_steps >= 1.3 * self.one_step:
            return True
        # Unrelated values give 2 and 1 here. A random walk gives 6 / dates and 2, a smooth season about 4.
        nearness, growth = self.one_step / self.variance, self.two_steps / self.one_step
        is_one_way = max(self.rising, self.falling) >= 0.9 * (self.rising + self.falling)
        return nearness <= max(0.8, min(1.6, 10 / dates)) and growth >= 1.45 and (growth <= 2.9 or is_one_way)


def suspect(subject: Subject) -> Iterator[Check]:
    for day, entity in islice(_panels(subject), _MOST_GRIDS):
        amounts = [field for field in subject.amounts if field not in entity]
        amounts.sort(key=lambda field: not _is_named_as_stock(field))
        if amounts and (entity or _is_named_as_stock(amounts[0])):
            yield _check(day, entity, amounts[:_MOST_AMOUNTS])


def _panels(subject: Subject) -> Iterator[tuple[Field, tuple[Field, ...]]]:
    """A date, and the columns that may have one row on each."""
    key = tuple(subject.by_name[name] for name in subject.profile.key if name in subject.by_name)
    # Where not every product lies in every store, the rows fill little of their grid.
    references = tuple(field for field in subject.fields if field.is_identifier and not field.is_unique)[:3]
    sparse = [(day, *references) for day in subject.fields if day.is_time and day not in references][:1]
    for grid in dict.fromkeys(
        tuple(sorted(each, key=lambda f: f.place)) for each in (key, *subject.grids, *sparse)
    ):
        days = [field for field in grid if field.is_time]
        if len(days) != 1 or days[0].null_share or not _is_daily(days[0]):
            continue
        entity = tuple(field for field in grid if field is not days[0])
        a_day = subject.rows / days[0].distinct
        if all(field.distinct <= 3 * a_day for field in entity) and (entity or days[0].is_unique):
            yield days[0], entity


def _is_daily(day: Field) -> bool:
    """Hourly figures are readings, such as the weather."""
    if day.distinct < _FEWEST_DATES:
        return False
    return day.kind is Kind.DATE or not day.days or day.distinct <= 1.1 * (day.days[1] - day.days[0]).days + 1


def _is_named_as_stock(amount: Field) -> bool:
    return amount.says(vocabulary.STOCK) and not amount.says(vocabulary.FLOW)


def _check(day: Field, entity: Sequence[Field], amounts: Sequence[Field]) -> Check:
    subject = day.subject

    def judge(readings: list[Reading]) -> Trap | None:
        rows, steps, unbroken, repeats, *figures = readings[0].figures
        if repeats > 0.01 * rows or steps < rows / 2 or unbroken < _UNBROKEN * steps:
            return None
        dates = rows / (rows - steps)
        moves = {field: _Movement(*figures[6 * i : 6 * i + 6]) for i, field in enumerate(amounts)}
        carried = [f for f in amounts if moves[f].carries_over(steps, dates) and not f.says(vocabulary.FLOW)]
        stocks = [f for f in amounts if f in carried or _is_named_as_stock(f)]
        if not stocks and vocabulary.STOCK.occurs_in(
            (*words(subject.table.name), *day.words, "".join(day.words))
        ):
            stocks = [field for field in amounts if not field.says(vocabulary.FLOW)]
            stocks = stocks if len(stocks) == len(amounts) else []
        if (
            not stocks
            and len(amounts) == len(subject.amounts)
            and not any(m.one_step for m in moves.values())
        ):
            stocks = list(amounts)
        if not stocks:
            return None
        grain = f"Each {codes(names(entity))} has" if entity else "There is"
        carries = f", and {codes(names(carried))} carries over from one to the next" if carried else ""
        return Trap(
            TrapKind.SNAPSHOT,
            names([day, *stocks]),
            filter=f"{day.bare} = (SELECT MAX({day.bare}) FROM {_all_dates(subject)})",
            key=names(entity),
            amounts=names(stocks),
            evidence=f"{grain} one row on each {code(day.name)}{carries}.",
        )

    ranked = [f"DENSE_RANK() OVER (ORDER BY {day.sql}) AS _day"]
    ranked += [f"{field.sql} AS _e{i}" for i, field in enumerate(entity)]
    ranked += [f"{field.real} AS _a{i}" for i, field in enumerate(amounts)]
    each = f"PARTITION BY {', '.join(f'_e{i}' for i in range(len(entity)))}" if entity else ""
    cells = [f"_day - LAG(_day) OVER ({each} ORDER BY _day) AS _gap"]
    figures = ["COUNT(*)", "COUNT(_gap)", count_if("_gap = 1"), count_if("_gap = 0")]
    for a in (f"_a{i}" for i in range(len(amounts))):
        cells += [f"{a} - LAG({a}, {n}) OVER ({each} ORDER BY _day) AS {a}_{n}" for n in (1, 2)]
        cells += [a, f"{a} - AVG({a}) OVER ({each}) AS {a}_off"]
        figures += [f"AVG({a}_{part} * {a}_{part})" for part in (1, 2, "off")]
        figures += [count_if(f"{a}_1 = 0 AND {a} <> 0"), count_if(f"{a}_1 > 0"), count_if(f"{a}_1 < 0")]
    rest = f"FROM (SELECT {', '.join(cells)} FROM (SELECT {', '.join(ranked)} {subject.origin}) AS _r) AS _s"
    return Check(figures, rest, judge)


def _all_dates(subject: Subject) -> str:
    """The table, with the filter that it may demand of every query."""
    needed = subject.profile.example_filter
    return subject.table.sql_name + (f" WHERE {needed}" if needed else "")

"""Whether two results say the same, whatever their row order, further columns and rounding."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any

from reference_agent.engines import Row

MAX_PAIRINGS = 200  # of columns that hold the same values; few results have even two

_NUMBER = re.compile(r"-?\d{1,18}(\.\d+)?")
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d(?:\.\d+)?)(?:\+00:00)?")  # a result's zone is UTC
_FLOAT_NOISE = Decimal("1e-7")  # sums of floats differ with their order
_MOST_LOST = Decimal("0.05")  # by rounding to a whole number: 12 may be 12.4, but 1 is not 1.4

_Cell = Decimal | str | None
_Column = list[_Cell]


def same_result(gold: Sequence[Row], answer: Sequence[Row]) -> bool:
    if len(gold) != len(answer) or not gold:
        return len(gold) == len(answer)
    wanted, given = ([[*map(_plain, cells)] for cells in zip(*rows, strict=True)] for rows in (gold, answer))
    fitting = [[at for at, column in enumerate(given) if _agree([one], [column])] for one in wanted]
    pairings = islice(_pairings(fitting, ()), MAX_PAIRINGS) if all(fitting) else ()
    return any(_agree(wanted, [given[at] for at in pairing]) for pairing in pairings)


def _pairings(fitting: list[list[int]], taken: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """Each way to give every column of the gold result one of the answer's."""
    if len(taken) == len(fitting):
        yield taken
    elif len({at for places in fitting for at in places}) >= len(fitting):
        for at in fitting[len(taken)]:
            if at not in taken:
                yield from _pairings(fitting, (*taken, at))


def _agree(gold: list[_Column], answer: list[_Column]) -> bool:
    """Column by column, at the precision of the coarser one."""
    places = [min(_places(one), _places(other)) for one, other in zip(gold, answer, strict=True)]

    def order(row: tuple[_Cell, ...]) -> tuple[list[str], list[Decimal]]:
        cells = list(zip(row, places, strict=True))
        rounded = [Decimal(f"{cell:.{n}f}") for cell, n in cells if isinstance(cell, Decimal)]
        return ["" if isinstance(cell, Decimal) else repr(cell) for cell in row], rounded

    rows = (sorted(zip(*columns, strict=True), key=order) for columns in (gold, answer))
    return all(all(map(_is_close, one, other, places)) for one, other in zip(*rows, strict=True))


def _is_close(one: _Cell, other: _Cell, places: int) -> bool:
    if not isinstance(one, Decimal) or not isinstance(other, Decimal):
        return one == other
    gap, size = abs(one - other), max(abs(one), abs(other))
    if one == one.to_integral_value() and other == other.to_integral_value():
        return not gap
    by_rounding = Decimal(5).scaleb(-places - 1)
    return gap <= (by_rounding if places else min(by_rounding, size * _MOST_LOST)) + size * _FLOAT_NOISE


def _places(column: _Column) -> int:
    exponents = (cell.normalize().as_tuple().exponent for cell in column if isinstance(cell, Decimal))
    return min(max([0, *(-int(exponent) for exponent in exponents)]), 6)


def _plain(value: Any) -> _Cell:
    """Engines and functions give one value under several types."""
    if isinstance(value, int | float | Decimal):
        number = Decimal(f"{value:.15g}") if isinstance(value, float) else Decimal(value)
        return number if number.is_finite() else str(number)
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        return Decimal(value)
    if isinstance(value, str) and (time := _TIME.fullmatch(value)):
        return f"{time[1]} {time[2]}".removesuffix(" 00:00:00")
    return None if value is None else str(value)

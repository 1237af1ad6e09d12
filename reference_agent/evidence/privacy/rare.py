"""Among people, a value that few share can single one out. So only the common ones are shown."""

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal, InvalidOperation
from typing import Any

from reference_agent.catalog import Catalog, Column, ColumnProfile, Kind, Profile, Table, TableRef
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.lineage import ColumnRef, Lineage
from reference_agent.catalog.quirks import QuirkKind
from reference_agent.evidence.privacy.names import is_identifier, is_of_people
from reference_agent.evidence.traps import time_codes

FEWEST_PEOPLE = 5

_FLAGS = frozenset(("0", "1", "true", "false", "t", "f", "y", "n", "yes", "no"))
_TELLING_WIDTH = 4  # columns; any lookup table has `id` and `name`
_COMMON_NUMBERS = 10_000  # a whole number below this is an age, a year or a count


def columns_of_people(
    catalog: Catalog, lineage: Lineage, profiles: Mapping[TableRef, Profile], decided: Container[ColumnRef]
) -> dict[tuple[TableRef, str], frozenset[str] | None]:
    """The columns of tables of people, and those elsewhere with their values, apart from the `decided` ones.

    Downstream a person may have many rows, so there the values that the people's own table lists count.
    """

    def can_single_out(ref: ColumnRef, is_same: bool = True) -> bool:
        if ref in decided or not (column := catalog.column(*ref)):
            return ref not in decided
        is_figure = column.kind.is_number and is_same and not is_identifier(catalog.by_ref[ref.table], column)
        return is_figure or column.kind is Kind.TEXT

    def same_rows(column: ColumnRef) -> Iterator[ColumnRef]:
        sources = lineage.sources(column) if len(lineage.inputs(column.table)) == 1 else ()
        others = (*(link.to for link in sources if link.is_same), *(t.of for t in lineage.twins(column)))
        return filter(can_single_out, others)

    def users(column: ColumnRef) -> Iterator[ColumnRef]:
        return (link.to for link in lineage.users(column) if can_single_out(*link))

    # A table with just the columns of a table of people is a copy of it, or more of them.
    layouts = {
        frozenset(t.by_name) for t in catalog.tables if is_of_people(t) and len(t.columns) >= _TELLING_WIDTH
    }
    people = (table for table in catalog.tables if is_of_people(table) or frozenset(table.by_name) in layouts)
    own = reachable(
        filter(can_single_out, (ColumnRef(t.ref, n) for t in people for n in t.by_name)), same_rows
    )
    found: dict[tuple[TableRef, str], frozenset[str] | None] = dict.fromkeys(own)
    starts = set(own)
    for start in own:
        if (own_column := catalog.column(*start)) and is_identifier(catalog.by_ref[start.table], own_column):
            continue  # other tables are meant to repeat it
        figures = profiles.get(start.table, Profile()).columns.get(start.column)
        listed = None
        if figures and figures.distinct and figures.hides_rare_values:
            listed = frozenset(map(_plain, figures.values))
        for column in reachable([start], lambda each: (u for u in users(each) if u not in starts))[1:]:
            known = found.get(column)
            found[column] = known if listed is None else listed | (known or frozenset())
    return found


def without_rare_values(
    column: Column, figures: ColumnProfile, is_common: Callable[[str], bool]
) -> ColumnProfile:
    """An end of a range is one person's value too, so that of a number is rounded and that of a text goes."""
    if figures.private:
        return figures
    figures = replace(figures, of_people=True)
    if figures.values_are_complete and _FLAGS.issuperset(map(_plain, figures.values)):
        return figures
    kept = [at for at, value in enumerate(figures.values) if is_common(value)]
    is_complete = figures.values_are_complete and len(kept) == len(figures.values)
    figures = replace(
        figures,
        values=tuple(figures.values[at] for at in kept),
        shares=tuple(figures.shares[at] for at in kept) if figures.shares else (),
        values_are_complete=is_complete,
    )
    if is_complete or figures.low is None or figures.high is None or figures.has(QuirkKind.DATES_AS_TEXT):
        return figures
    if not column.kind.is_number:
        return replace(figures, low=None, high=None)
    ends = _rounded(figures.low, ROUND_FLOOR), _rounded(figures.high, ROUND_CEILING)
    is_rounded = figures.range_is_rounded or ends != (figures.low, figures.high)
    return replace(figures, low=ends[0], high=ends[1], range_is_rounded=is_rounded)


def as_listed_upstream(
    column: Column, figures: ColumnProfile, listed: frozenset[str] | None
) -> ColumnProfile:
    return figures if listed is None else without_rare_values(column, figures, lambda v: _plain(v) in listed)


def common_cells(
    table: Table, profile: Profile, row: dict[str, Any], released: Container[str]
) -> dict[str, Any]:
    """A sample row without what is one person's own. In a table of people that is all that is not listed."""
    is_a_person = is_of_people(table)
    guarded = {
        table.by_name[n].path[0] for n, f in profile.columns.items() if f.of_people and n in table.by_name
    }

    def is_common(name: str, value: Any) -> bool:
        figures = profile.columns.get(name, ColumnProfile())
        return (
            name in released
            or isinstance(value, bool)
            or (figures.of_people and str(value) in figures.values)
        )

    return {n: v for n, v in row.items() if not (is_a_person or n in guarded) or is_common(n, v)}


def _plain(value: str) -> str:
    return value.strip().casefold()


def _rounded(text: str, direction: str) -> str:
    """To two digits. A number that stands for a time or for "none" is nobody's figure."""
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text
    if number == number.to_integral_value():
        is_placeholder = not text.strip("-9") or (number > 0 and time_codes.is_no_time(float(number)))
        if abs(number) < _COMMON_NUMBERS or is_placeholder or _is_a_recent_time(float(number)):
            return text
    return f"{Context(prec=2, rounding=direction).plus(number).normalize():f}"


def _is_a_recent_time(number: float) -> bool:
    return time_codes.fitting(0, number, is_named_as_time=False) is not None

"""A table as the detectors see it: its columns with their figures, and its joins."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import combinations
from math import isfinite, prod
from typing import Any

from reference_agent.catalog import Column, ColumnProfile, Dialect, Join, Kind, Profile, Table
from reference_agent.catalog.days import day_of, days_of
from reference_agent.catalog.words import Words, words
from reference_agent.evidence.profile.extremes import narrowed
from reference_agent.evidence.profile.sampling import first_rows
from reference_agent.evidence.traps import time_codes, vocabulary
from reference_agent.okf.markup import code

ROWS = "_t"  # the alias of the table in every check
FAR_FUTURE = 2099  # a year from which a date means "never"

_FIRST_DAYS = {(1, 1, 1), (1000, 1, 1), (1753, 1, 1), (1800, 1, 1), (1899, 12, 30), (1899, 12, 31)}
_FIRST_DAYS |= {(1900, 1, 1), (1901, 1, 1), (1969, 12, 31), (1970, 1, 1)}
_PERIOD = re.compile(r"(19|20)\d\d([-/ ]?(Q[1-4]|W[0-5]\d|M?[01]\d))", re.IGNORECASE)
_LARGE = 50_000  # rows
_MOST_DIMENSIONS = 8
_LEAST_FILL_OF_A_GRID = 0.4
_DECIMALS_OF_MONEY = 2


class Field:
    """A measured column that has one value a row."""

    def __init__(self, subject: "Subject", column: Column, figures: ColumnProfile, place: int) -> None:
        self.subject, self.column, self.figures = subject, column, figures
        self.place = place  # among the subject's fields
        self.name, self.kind, self.is_number = column.name, column.kind, column.kind.is_number
        self.distinct = figures.distinct or 0
        self.null_share = figures.null_share or 0.0
        self.filled = round(subject.rows * (1 - self.null_share))

    @property
    def bare(self) -> str:
        """As a trap's filter names it."""
        return self.subject.dialect.dotted(self.column.path)

    @cached_property
    def _value(self) -> str:
        return narrowed(f"{ROWS}.{self.bare}", self.column, self.subject.profile, self.subject.dialect)

    @property
    def sql(self) -> str:
        return self.subject.dialect.exactly(self._value, self.column)

    @property
    def text(self) -> str:
        return self.subject.dialect.column_as_text(self._value, self.column)

    @property
    def real(self) -> str:
        """A sum of whole numbers may overflow."""
        return f"CAST({self.sql} AS {self.subject.dialect.real_type})"

    @property
    def words(self) -> Words:
        return words(self.column.path[-1])

    @property
    def is_unique(self) -> bool:
        if self.figures.distinct_is_estimate:
            return self.subject.profile.key == (self.name,)
        return self.distinct == self.subject.rows

    @cached_property
    def is_loaders(self) -> bool:
        return vocabulary.is_a_loaders(self.name)

    @cached_property
    def is_named_as_own_key(self) -> bool:
        """As `id` and `order_id` are in `orders`, and `order_id` is not in `order_lines`."""
        stem = "".join(word for word in self.words if word not in vocabulary.IDENTIFIER.whole)
        nouns = [word for word in words(self.subject.table.name) if word.isalpha()]
        if not self.is_identifier or not self.says(vocabulary.IDENTIFIER) or self.parent:
            return False
        if not vocabulary.SHARED_CODES.isdisjoint(self.words[-2:]) and stem != "post":
            return False
        if not stem:
            return self.words == ("id",) and self.place == 0
        start, endings = stem[: max(3, len(stem) - 1)], ("".join(nouns[at:]) for at in range(len(nouns)))
        return any(end.startswith(start) and len(end) <= len(stem) + 3 for end in endings)

    @cached_property
    def seen(self) -> list[str]:
        """Some of its texts, which cost no query."""
        sampled = (row.get(self.name) for row in self.subject.some_rows)
        return [value for value in (*self.figures.values, *sampled) if isinstance(value, str)]

    @cached_property
    def span(self) -> tuple[float, float] | None:
        """The least and the greatest number, if they may be shown."""
        with suppress(ValueError):
            ends = float(self.figures.low or ""), float(self.figures.high or "")
            return ends if self.is_number and all(map(isfinite, ends)) else None
        return None

    @cached_property
    def days(self) -> tuple[date, date] | None:
        first, last = day_of(self.figures.low), day_of(self.figures.high)
        is_iso = self.kind is Kind.TEXT and "-" in (self.figures.low or "")
        return (first, last) if is_iso and first and last else days_of(self.column, self.figures)

    @cached_property
    def parent(self) -> Join | None:
        """The join that starts at this column."""
        ref = self.subject.table.ref
        return next((j for j in self.subject.joins if j.table == ref and self.name in j.columns), None)

    @cached_property
    def is_referred_to(self) -> bool:
        ref = self.subject.table.ref
        return any(j.to_table == ref and j.to_columns == (self.name,) for j in self.subject.joins)

    @cached_property
    def is_identifier(self) -> bool:
        if self.parent or self.is_referred_to or self.kind is Kind.UUID:
            return True
        # A profile gives the range of a text only if all its values are codes of one length.
        is_code = self.kind is Kind.TEXT and re.fullmatch(r"\D*\d{3,}\w*", self.figures.low or "")
        if is_code and not self.is_time:
            return True
        is_value = self.kind is Kind.NUMBER and not vocabulary.VALUE.isdisjoint(self.words[:1])
        if (self.span and any(end % 1 for end in self.span)) or (is_value and "id" not in self.words):
            return False
        is_key = self.name in (self.subject.profile.key or self.subject.table.primary_key)
        if self.kind is Kind.INTEGER and (is_key or self.place == 0):
            return not self.time_code
        return any(map(vocabulary.IDENTIFIER.has, self.words[-1:])) or self.words[:1] in (("id",), ("cod",))

    @cached_property
    def time_code(self) -> time_codes.TimeCode | None:
        """The way of writing times as numbers that the column's range fits."""
        if not self.span:
            return None
        if self.says(vocabulary.TIME):
            return time_codes.fitting(*self.span, is_named_as_time=True)
        is_other = any(map(self.says, (vocabulary.IDENTIFIER, vocabulary.MONEY, vocabulary.NOT_A_TIME)))
        if is_other or self.parent or (self.place == 0 and self.is_unique):
            return None
        return time_codes.fitting(*self.span, is_named_as_time=False)

    @cached_property
    def is_time(self) -> bool:
        """Whether it holds times or periods, in an order that sorts."""
        if self.kind.has_day or self.days:
            return True
        if self.kind is Kind.TEXT:
            ends = (self.figures.low or "", self.figures.high or "")
            return all(_PERIOD.fullmatch(end) or day_of(end) for end in ends)
        return bool(self.time_code and self.span and self.time_code.holds(self.span[1]))

    @cached_property
    def is_figure(self) -> bool:
        """A number that measures something."""
        is_flag = self.span == (0, 1) and self.distinct == 2
        is_other = self.is_identifier or self.is_time or is_flag or self.is_loaders
        return self.is_number and self.distinct > 1 and not is_other

    @cached_property
    def is_additive(self) -> bool:
        """A figure that someone might sum. Rates and coordinates have more decimals than money."""
        if not self.is_figure or (self.says(vocabulary.NOT_ADDITIVE) and not self.says(vocabulary.TOTAL)):
            return False
        is_fine = all(round(end, _DECIMALS_OF_MONEY) != round(end, 9) for end in self.span or (0,))
        is_share = self.span is not None and 0 <= self.span[0] < self.span[1] <= 1
        return self.says(vocabulary.MONEY) or not (is_fine or is_share)

    def says(self, word_list: vocabulary.WordList) -> bool:
        return word_list.occurs_in(self.words)

    def literal(self, value: str) -> str:
        """A value, as a profile or a check spells it, in SQL."""
        is_bare = self.is_number or self.kind is Kind.BOOLEAN
        if is_bare and re.fullmatch(r"-?\d+(\.\d+)?|true|false", value, re.IGNORECASE):
            return value.upper()
        return self.subject.dialect.literal_for(self.kind, value)

    def other_than(self, values: Sequence[str]) -> str:
        listed = ", ".join(map(self.literal, values))
        return f"{self.bare} <> {listed}" if len(values) == 1 else f"{self.bare} NOT IN ({listed})"

    def rows_without(self, values: Sequence[str]) -> str:
        """A filter that leaves out just these values, and keeps the rows that have none."""
        others = self.other_than(values)
        return f"({others} OR {self.bare} IS NULL)" if self.null_share else others


@dataclass(frozen=True, eq=False)
class Subject:
    table: Table
    profile: Profile
    dialect: Dialect
    relation: str  # the rows that the profile rests on, for a FROM clause
    joins: Sequence[Join] = ()  # from it and to it
    originals: Sequence["Subject"] = ()  # the tables of which it may be a copy
    former_key: tuple[str, ...] = ()  # that an earlier profile found unique
    is_sample: bool = False
    some_rows: Sequence[Mapping[str, Any]] = ()  # without their private values

    @property
    def rows(self) -> int:
        return self.profile.measured_rows or 0

    @property
    def is_large(self) -> bool:
        """So that a faint suspicion is not worth sorting its rows for."""
        return self.rows > _LARGE

    @property
    def origin(self) -> str:
        return f"FROM {self.relation} AS {ROWS}"

    def first_rows(self, fields: Sequence[Field]) -> str:
        """As `origin`, but of a few rows and only these fields."""
        columns = ", ".join(dict.fromkeys(self.dialect.quote(field.column.path[0]) for field in fields))
        return f"FROM (SELECT {columns} {self.origin} LIMIT {first_rows(self.rows)}) AS {ROWS}"

    @cached_property
    def fields(self) -> list[Field]:
        """Those with a value in some row. One that may not be read has no figures, and so is none."""
        repeated = [column.path for column in self.table.columns if column.repeated]
        found: list[Field] = []
        for column in self.table.columns:
            figures = self.profile.columns.get(column.name)
            if figures and figures.distinct and not any(column.path[: len(p)] == p for p in repeated):
                found.append(Field(self, column, figures, place=len(found)))
        return found

    @cached_property
    def contents(self) -> list[Field]:
        """The fields that people query: all but a loader's own."""
        return [field for field in self.fields if not field.is_loaders]

    @cached_property
    def own_id(self) -> Field | None:
        """It shows that each row is a thing, as `invoice_id` does in `invoices`. A surrogate key does not."""
        ids = (f for f in self.fields if f.is_unique and {"sk", "key"}.isdisjoint(f.words))
        return next((field for field in ids if field.is_named_as_own_key), None)

    @cached_property
    def by_name(self) -> dict[str, Field]:
        return {field.name: field for field in self.fields}

    @cached_property
    def amounts(self) -> list[Field]:
        return [field for field in self.fields if field.is_additive]

    @cached_property
    def grids(self) -> list[tuple[Field, ...]]:
        """Sets of columns with about one row for each combination of their values, the fullest first.

        Reports and snapshots lie on such a grid. Tables of events seldom do.
        """
        sizes = {
            field: field.distinct + (field.null_share > 0)
            for field in self.fields
            if field.distinct > 1
            and not (field.is_figure and (field.kind is Kind.NUMBER or field.place > 2))
            and not (field.is_unique and field.is_identifier and field.is_number)
        }
        dimensions = list(sizes)[:_MOST_DIMENSIONS]
        found = {}
        for grid in (each for size in (1, 2, 3, 4) for each in combinations(dimensions, size)):
            fill = self.rows / prod(sizes[field] for field in grid)
            slack = 1.1 if any(field.figures.distinct_is_estimate for field in grid) else 1
            # Among many columns, some fit by chance. Those of a real grid lead their table.
            leads = grid[-1].place <= len(grid) + 1
            if _LEAST_FILL_OF_A_GRID <= fill <= slack and (leads or not self.is_large):
                found[grid] = -round(fill, 1), sum(field.place for field in grid)
        return sorted(found, key=found.__getitem__)


def is_customary_day(day: date) -> bool:
    """Whether people write it for "always" or "never"."""
    is_far = day.year >= FAR_FUTURE and day.day in (1, 6, 30, 31)
    return is_far or (day.year, day.month, day.day) in _FIRST_DAYS


def names(fields: Sequence[Field]) -> tuple[str, ...]:
    return tuple(field.name for field in fields)


def listed(fields: Sequence[Field]) -> str:
    """For GROUP BY or PARTITION BY."""
    return ", ".join(field.sql for field in fields)


def spelled_out(fields: Sequence[Field]) -> str:
    """For a sentence: `a`, `b` and `c`."""
    *front, last = (code(field.name) for field in fields)
    return f"{', '.join(front)} and {last}" if front else last

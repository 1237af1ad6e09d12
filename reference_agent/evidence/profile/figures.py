"""Turn what was counted of one column into what is said of it."""

import re
from dataclasses import dataclass, field
from math import isfinite, log10

from reference_agent.catalog import Column, ColumnProfile, Kind, Reason, Table
from reference_agent.catalog.measurements import STEPS_A_DECADE, Scale
from reference_agent.catalog.quirks import Quirk, QuirkKind
from reference_agent.catalog.shares import coarse
from reference_agent.evidence.privacy.columns import (
    is_key_of_pairs,
    reason_in_values,
    reason_to_withhold,
    repeats,
)
from reference_agent.evidence.privacy.free_text import may_speak_of_people
from reference_agent.evidence.privacy.rare import FEWEST_PEOPLE
from reference_agent.evidence.profile.queries import MARKERS, Counts, Listing

_MOST_TEXT_VALUES = 25
_MOST_NUMBER_VALUES = 12
_MOST_KEYS = 100
_FEW = 3
_COMMONEST = 10  # listed of a column that has more values, but repeats them
_MOST_REPEATED_VALUES = 1000
_MOST_SUSPECTS = 200
LONGEST_VALUE = 64
_WORDS_OF_A_LABEL = 4
_LONGEST_WORD = 30
_STRAY_SHARE = 0.1  # of words among numbers or dates, such as a footnote or `unknown`
_NUMBER = re.compile(r"-?([\d.]+(e[-+]?\d+)?|inf)", re.IGNORECASE)
_WHOLE = re.compile(r"-?[0-9]+")
_NO_FRACTION = re.compile(r"(?<=:\d\d)\.0+\b")  # of a second, which some engines always write
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")

LONGEST_LISTS: dict[Listing, int] = {
    "values": _MOST_KEYS + 1,
    "markers": len(MARKERS),
    "suspects": _MOST_SUSPECTS,
}


@dataclass
class Tally:
    """All that the engine said of one column. It may hold private values."""

    column: Column
    counts: Counts  # of its values, or of its elements if it is repeated
    arrays: Counts | None = None
    lists: dict[Listing, dict[str, int]] = field(default_factory=dict)
    largest: int = 0  # the bytes of a huge cell, if it has one
    is_prose: bool = False  # so that it is not quoted, even if it is not private

    def listings(self, table: Table) -> dict[Listing, int]:
        """Which values to ask for, and how many."""
        counts, kind = self.counts, self.column.kind
        filled, distinct = counts.get("filled", 0), counts.get("distinct", 0)
        wanted: dict[Listing, int] = {}
        if kind is Kind.TEXT and counts.get("longest") is not None and counts["longest"] <= LONGEST_VALUE:
            is_key = is_key_of_pairs(table, self.column)
            most = _MOST_KEYS if is_key else _MOST_TEXT_VALUES
            if distinct <= most or is_key:
                wanted["values"] = most + 1  # one more shows whether the list is complete
            elif distinct <= _MOST_REPEATED_VALUES and filled >= 5 * distinct and not self._stored_as_text():
                wanted["values"] = _COMMONEST
        elif 0 < distinct <= _MOST_NUMBER_VALUES and (
            kind is Kind.BOOLEAN or (kind is Kind.INTEGER and filled >= 2 * distinct)
        ):
            wanted["values"] = _MOST_NUMBER_VALUES + 1
        if counts.get("markers"):
            wanted["markers"] = len(MARKERS)
        if counts.get("suspects"):
            wanted["suspects"] = _MOST_SUSPECTS
        return wanted

    def implied_values(self) -> dict[str, int]:
        """The list of a constant or of a flag, which its counts already give."""
        low, high, distinct = map(self.counts.get, ("low", "high", "distinct"))
        if self.column.kind is Kind.INTEGER and (low, high, distinct) == ("0", "1", 2):
            return {"0": self.counts["filled"] - self.counts["sized"], "1": self.counts["sized"]}
        return {low: self.counts["filled"]} if low and low == high and distinct == 1 else {}

    def why_private(self, table: Table) -> Reason | None:
        values = [value for found in self.lists.values() for value in found]
        values += (self.counts[end] for end in ("low", "high") if self.counts.get(end))
        name, rows = self.column.name, (self.arrays or self.counts)["rows"]
        shown = self.figures(None, shows_values=True, is_exact=True)
        # Some rules go by shares, so the part that would be shown is judged by itself too.
        reason = reason_in_values(table, name, values, repeats(shown, rows))
        reason = reason or reason_to_withhold(table, name, shown, rows)
        self.is_prose |= reason is Reason.FREE_TEXT
        return None if reason is Reason.FREE_TEXT and not may_speak_of_people(table, name, values) else reason

    def is_common(self, value: str) -> bool:
        return self.lists["values"][value] >= FEWEST_PEOPLE

    def figures(self, private: Reason | None, shows_values: bool, is_exact: bool) -> ColumnProfile:
        whole = self.arrays or self.counts
        rows, filled, distinct = whole["rows"], whole["filled"], self.counts.get("distinct")
        quirks = []
        if rows and not filled:
            quirks.append(Quirk(QuirkKind.ALWAYS_EMPTY if self.arrays else QuirkKind.ALWAYS_NULL))
        elif distinct == 1 and self.counts["filled"] > 1:
            is_full = self.counts["filled"] == self.counts["rows"]
            quirks.append(Quirk(QuirkKind.CONSTANT if is_full else QuirkKind.CONSTANT_OR_NULL))
        if self.largest:
            quirks.append(Quirk(QuirkKind.HUGE_CELLS, round(self.largest / 2**20)))
        if private is Reason.FREE_TEXT and self.counts.get("longest"):
            quirks.append(Quirk(QuirkKind.FREE_TEXT, self.counts["longest"]))
        if not private:
            quirks += self._quirks_of_values(shows_values)
        shows_values &= not (private or self.is_prose)
        low, high = self._range() if shows_values else (None, None)
        values, is_complete = self._values() if shows_values else ((), False)
        return ColumnProfile(
            null_share=(rows - filled) / rows if rows else None,
            distinct=distinct,
            distinct_is_estimate=distinct is not None and not is_exact,
            low=low,
            high=high,
            values=values,
            values_are_complete=is_complete,
            shares=self._shares(values),
            quirks=tuple(quirks),
            private=private,
            scale=self._scale(low, high),
        )

    def _scale(self, low: str | None, high: str | None) -> Scale | None:
        sums = [self.counts.get(name) for name in ("sized", "steps", "squares")]
        if not (sums[0] and low and high and _is_number(low) and _is_number(high)):
            return None
        top = max(abs(float(low)), abs(float(high)))
        if not (top and all(each is not None and isfinite(each) for each in (top, *sums))):
            return None
        values, total, squares = (round(each or 0) for each in sums)
        return Scale(values, total, squares, round(STEPS_A_DECADE * log10(top)))

    def _quirks_of_values(self, shows_values: bool) -> list[Quirk]:
        quirks = [Quirk(stored)] if (stored := self._stored_as_text()) else []
        if self._has_text_among_numbers():
            quirks.append(Quirk(QuirkKind.TEXT_AMONG_NUMBERS))
        counts = self.counts
        if "regular" in counts and (count := counts["filled"] - counts["regular"]):
            is_number = self.column.kind is Kind.NUMBER
            quirks.append(Quirk(QuirkKind.NOT_FINITE if is_number else QuirkKind.NOT_A_DATE, count))
        for form, kind in (("numbers", QuirkKind.MOSTLY_NUMBERS), ("dates", QuirkKind.MOSTLY_DATES)):
            if 0 < (count := self._real() - counts.get(form, 0)) <= _STRAY_SHARE * counts.get(form, 0):
                quirks.append(Quirk(kind, count))
        if shows_values and "markers" in self.lists:
            for marker, count in sorted(self.lists["markers"].items()):
                quirks.append(Quirk(QuirkKind.MARKER if marker else QuirkKind.EMPTY_STRING, count, marker))
        elif count := self.counts.get("markers", 0):
            quirks.append(Quirk(QuirkKind.WITHHELD_MARKER, count))
        return quirks

    def _shares(self, values: tuple[str, ...]) -> tuple[float, ...]:
        """None where each value occurs once, as in a small table's key."""
        counts = [self.lists["values"][value] for value in values]
        if len(counts) < 2 or max(counts) == 1:
            return ()
        return tuple(coarse(count / self.counts["rows"]) for count in counts)

    def _real(self) -> int:
        """How many values are neither null nor a marker of a missing value."""
        return int(self.counts.get("filled", 0) - self.counts.get("markers", 0))

    def _stored_as_text(self) -> QuirkKind | None:
        counts, real = self.counts, self._real()
        if real and counts.get("numbers") == real:
            is_date = _COMPACT_DATE.fullmatch(counts["low"]) and _COMPACT_DATE.fullmatch(counts["high"])
            return (
                QuirkKind.DATES_AS_TEXT if is_date and counts["longest"] == 8 else QuirkKind.NUMBERS_AS_TEXT
            )
        return QuirkKind.DATES_AS_TEXT if real and counts.get("dates") == real else None

    def _has_text_among_numbers(self) -> bool:
        """SQLite lets any column hold text, and sorts it above the numbers."""
        high = self.counts.get("high")
        return self.column.kind.is_number and high is not None and not _is_number(high)

    def _range(self) -> tuple[str | None, str | None]:
        low, high, kind = self.counts.get("low"), self.counts.get("high"), self.column.kind
        if low is None or high is None or self._has_text_among_numbers():
            return None, None
        # In SQLite a time is a text or a number, which may sort in another order, and numbers sort first.
        if "unsorted" in self.counts and (self.counts["unsorted"] or _is_number(low) != _is_number(high)):
            return None, None
        if kind is Kind.NUMBER:
            return _without_trailing_zeros(low), _without_trailing_zeros(high)
        if kind.is_time:
            low, high = (_NO_FRACTION.sub("", end) for end in (low, high))
        if kind is not Kind.TEXT:
            is_meaningful = max(len(low), len(high)) <= LONGEST_VALUE
        elif self._stored_as_text() is QuirkKind.DATES_AS_TEXT:
            is_meaningful = low[:4].isdigit() and high[:4].isdigit() and self.counts["longest"] <= 35
        else:  # only codes of one length sort in an order that says something
            is_code = " " not in low + high and len(low) <= _LONGEST_WORD
            is_meaningful = is_code and len(low) == len(high) == self.counts["longest"]
        return (low, high) if is_meaningful else (None, None)

    def _values(self) -> tuple[tuple[str, ...], bool]:
        found = self.lists.get("values", {})
        if not found or max(map(len, found)) > LONGEST_VALUE or self._is_free_text(found):
            return (), False
        if self.column.kind is Kind.INTEGER and all(_WHOLE.fullmatch(value) for value in found):
            values = sorted(found, key=int)
        else:
            values = sorted(found, key=lambda value: (-found[value], len(value) * value.isdigit(), value))
        shown = values[:_MOST_KEYS]
        return tuple(shown), sum(found[value] for value in shown) == self.counts["filled"]

    def _is_free_text(self, found: dict[str, int]) -> bool:
        """Values that seldom repeat are worth listing only as the labels of a small table's rows."""
        one_offs = [value for value, count in found.items() if count == 1 and value not in MARKERS]
        if self.column.kind is not Kind.TEXT or 2 * len(one_offs) <= self._real():
            return False
        is_sparse = 2 * self._real() <= self.counts["rows"] and len(one_offs) > _FEW
        return is_sparse or not all(map(is_label, one_offs))


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def is_label(value: str) -> bool:
    """Neither a sentence nor a hash."""
    words = value.split()
    return len(words) <= _WORDS_OF_A_LABEL and all(len(word) <= _LONGEST_WORD for word in words)


def _without_trailing_zeros(number: str) -> str:
    return number.rstrip("0").removesuffix(".") if "." in number and "e" not in number.lower() else number

"""What a profile notices of a column or a table, beyond its figures."""

from dataclasses import dataclass
from enum import StrEnum


class QuirkKind(StrEnum):
    ALWAYS_NULL = "always-null"
    ALWAYS_EMPTY = "always-empty"
    CONSTANT = "constant"
    CONSTANT_OR_NULL = "constant-or-null"
    NUMBERS_AS_TEXT = "numbers-as-text"
    DATES_AS_TEXT = "dates-as-text"
    MOSTLY_NUMBERS = "mostly-numbers"
    MOSTLY_DATES = "mostly-dates"
    TEXT_AMONG_NUMBERS = "text-among-numbers"
    NOT_FINITE = "not-finite"
    NOT_A_DATE = "not-a-date"
    EMPTY_STRING = "empty-string"
    MARKER = "marker"  # of a missing value, such as `N/A`
    WITHHELD_MARKER = "withheld-marker"
    HUGE_CELLS = "huge-cells"  # count: the largest, in MiB
    FREE_TEXT = "free-text"  # count: the longest, in characters
    # Of a table
    NO_ROWS = "no-rows"
    KEY_REPEATS = "key-repeats"
    CAVEAT = "caveat"  # a sentence by the source, such as on how a file was read


WORDING = {
    QuirkKind.ALWAYS_NULL: "always null",
    QuirkKind.ALWAYS_EMPTY: "always empty",
    QuirkKind.CONSTANT: "constant",
    QuirkKind.CONSTANT_OR_NULL: "constant or null",
    QuirkKind.NUMBERS_AS_TEXT: "numbers stored as text",
    QuirkKind.DATES_AS_TEXT: "dates stored as text",
    QuirkKind.MOSTLY_NUMBERS: "numbers stored as text, with other text {times}",
    QuirkKind.MOSTLY_DATES: "dates stored as text, with other text {times}",
    QuirkKind.TEXT_AMONG_NUMBERS: "text among the numbers",
    QuirkKind.NOT_FINITE: "NaN or infinity occurs {times}",
    QuirkKind.NOT_A_DATE: "a value that is not a date occurs {times}",
    QuirkKind.EMPTY_STRING: "an empty string occurs {times}",
    QuirkKind.MARKER: "the text {text} occurs {times}",
    QuirkKind.WITHHELD_MARKER: "text that may mean a missing value occurs {times}",
    QuirkKind.HUGE_CELLS: "cells of up to {count} MiB, which are not read",
    QuirkKind.FREE_TEXT: "free text of up to {count} characters",
    QuirkKind.NO_ROWS: "The table is empty.",
    QuirkKind.KEY_REPEATS: "The declared key ({text}) is not unique: {count} of its values repeat.",
    QuirkKind.CAVEAT: "{text}",
}


@dataclass(frozen=True)
class Quirk:
    kind: QuirkKind
    count: int = 0
    text: str = ""

    def __str__(self) -> str:
        times = "once" if self.count == 1 else f"{self.count:,} times"
        return WORDING[self.kind].format(text=self.text, count=f"{self.count:,}", times=times)

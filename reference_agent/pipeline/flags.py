"""`Flag`, which declares an option for the command line and the settings file, and the readers of values."""

import re
from argparse import ArgumentTypeError
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, Literal, NamedTuple

_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}


class Flag(NamedTuple):
    name: str  # without dashes for an argument that is given by position
    metavar: str  # empty for a switch, and where `choices` are shown in its place
    help: str
    read: Callable[[str], Any] = str
    choices: Sequence[str] = ()
    default: Any = None
    required: bool = False
    repeats: bool = False
    nargs: Literal["?", "*", "+"] | None = None  # of an argument by position
    alias: str = ""
    group: str = ""  # its heading in the help
    one_of: str = ""  # flags with the same word here exclude each other
    # What the settings file may do. Unless this says otherwise it sets a value, but refuses a switch,
    # which is taken to overwrite something. If it `adds`, the command line does not replace its list.
    # If it is `ignored`, the key of that name is meant for other commands.
    setting: Literal["", "allowed", "refused", "adds", "ignored"] = ""
    keyword: str = ""  # its name in Python, if that is not the flag's

    @property
    def dest(self) -> str:
        return self.keyword or self.name.removeprefix("--").replace("-", "_")

    @property
    def spellings(self) -> list[str]:
        return sorted(filter(None, (self.name, self.alias)), key=len)

    @property
    def is_switch(self) -> bool:
        return not (self.metavar or self.choices)

    @property
    def is_positional(self) -> bool:
        return not self.name.startswith("--")

    @property
    def may_be_set(self) -> bool:
        return self.setting != "refused" if self.setting else not self.is_switch

    @property
    def meaning(self) -> str:
        if self.default and "default:" not in self.help:
            return f"{self.help} (default: {self.default})"
        return f"{self.help} (repeatable)" if self.repeats else self.help


def at_least(minimum: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise ArgumentTypeError(f"{text!r} is not a whole number of {minimum} or more")
        return int(text)

    return whole_number


def byte_size(text: str) -> int:
    """`GB` is decimal; `GiB` and a bare `G` are binary."""
    match = re.fullmatch(
        r"(\d{1,20}(?:\.\d+)?) ?(?:([kmgtp])(ib?|b)?|b)?", text.strip().lower().replace("_", "")
    )
    if not match:
        raise ArgumentTypeError(f"{text!r} is no size; write it as 500MB, 10GiB or 1TB")
    power = "kmgtp".index(match[2]) + 1 if match[2] else 0
    return int(float(match[1]) * (1000 if match[3] == "b" else 1024) ** power)


def hours(text: str) -> float:
    if not re.fullmatch(r"\d{0,9}\.?\d{1,9}", text) or not float(text):
        raise ArgumentTypeError(f"{text!r} is no number of hours above 0; write it as 10 or 0.5")
    return float(text)


def duration(text: str) -> timedelta:
    match = re.fullmatch(r"(\d{1,7}(?:\.\d+)?) ?([smhdw])|0", text.strip().lower())
    if not match:
        raise ArgumentTypeError(f"{text!r} is no age; write it as 30m, 12h, 7d or 2w")
    return timedelta(seconds=float(match[1]) * _SECONDS[match[2]] if match[1] else 0)

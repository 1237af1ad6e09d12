"""What a guard finds: a kind for code, and a message that tells the writer what to mend."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto


class Cause(Enum):
    MALFORMED = auto()  # a piece is missing, empty, or does not fit the others
    TOO_LONG = auto()
    OUT_OF_PLACE = auto()  # markup or content that cannot stand there
    UNKNOWN_NAME = auto()  # of a concept, table or column
    UNKNOWN_URL = auto()
    UNSUPPORTED = auto()  # no verified quote backs it
    BAD_SQL = auto()
    REFUTED = auto()  # by the data
    PRIVATE = auto()
    NOT_YOURS = auto()  # it would replace a person's text or a measurement


@dataclass(frozen=True)
class Problem:
    kind: Cause
    message: str

    def __str__(self) -> str:
        return self.message

    def within(self, opening: str, ending: str = "") -> "Problem":
        """The same, with words around it that name the piece."""
        return Problem(self.kind, opening + self.message + ending)


def first_few(problems: Iterable[Problem], most: int = 40) -> list[str]:
    """The messages, for a model or a report. A runaway answer may have thousands."""
    messages = list(dict.fromkeys(map(str, problems)))
    return messages if len(messages) <= most else [*messages[:most], f"And {len(messages) - most:,} more."]


def sql_problems(messages: Iterable[str]) -> list[Problem]:
    return [Problem(Cause.BAD_SQL, message) for message in messages]

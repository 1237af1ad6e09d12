"""What an engine offers if it remembers the queries that it has run."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

# Where a statement cannot carry a label, this comment tells ours from people's.
OWN_MARK = "/* reference-agent */"


class LoggedQuery(NamedTuple):
    """Text and account are private: only what is distilled from them may be kept."""

    sql: str  # one statement or a script
    account: str = ""  # empty if unknown
    runs: int = 1
    default_dataset: tuple[str, ...] = ()  # in which its bare names were looked up, if that is known
    database: str = ""  # that it ran in, if its log says so
    failed: bool = False


class NoHistory(Exception):
    """The history cannot be read, or not all of it. The message names what is missing."""


class PartOfHistory(NoHistory):
    """Raised after the queries that could be read, which are worth using."""


class NewestOfHistory(PartOfHistory):
    """The part is everyone's latest queries, so it shows their habits as well as the whole would."""


@runtime_checkable
class KeepsHistory(Protocol):
    def history(self, projects: Sequence[str]) -> Iterator[LoggedQuery]:
        """Recent queries that succeeded, at no cost. Raises `NoHistory`."""

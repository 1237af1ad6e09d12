"""What every engine offers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from reference_agent.catalog import Catalog, Column, Table

if TYPE_CHECKING:
    from reference_agent.engines.time_budget import TimeBudget

Row = tuple[Any, ...]
Query = Callable[[str], list[Row]]  # runs SQL of ours

QUERY_SECONDS = 300.0
MOST_FETCHED = 2**25  # characters, of the rows of an untrusted query
BYTES_A_SLOT_SECOND = 10 * 2**20  # a guess for planning, since no dry run tells a query's slot time


class QueryError(Exception):
    """The engine refused or failed a query. The message may quote data, so treat it as private."""

    def __init__(self, message: str, explanation: str = "") -> None:
        """`explanation` goes before the message. It is in our own words, so it is always safe to show."""
        super().__init__(f"{explanation} {message}".strip() if explanation else message)
        self.message, self.explanation = message, explanation


class OverLimit(QueryError):
    """The query was stopped at our limit of time or of rows."""


class NotAffordable(QueryError):
    """The query was not sent: it would pass the budget, or its cost cannot be estimated."""


class OutOfTime(NotAffordable):
    """The run's seconds are used up. The next run has its own."""


class NotQueryable(NotAffordable):
    """No run could query the table as it is set up. That is a fact about it, and no failure."""


class Rejected(QueryError):
    """The engine refused the query before it read a row, so the message quotes no data."""


class TooLarge(QueryError):
    """The engine ran out of resources. A statement that asks for less may do."""


@dataclass(frozen=True)
class Fetched:
    """The result of an untrusted query."""

    columns: list[str]
    rows: list[Row]
    is_cut: bool = False  # at `MOST_FETCHED`


def fetch(columns: Iterable[str], rows: Iterable[Row]) -> Fetched:
    """Reads no further once the rows are too large, so that no query can fill our memory."""
    kept: list[Row] = []
    size = 0
    for row in rows:
        size += sum(len(cell if isinstance(cell, str | bytes) else str(cell)) for cell in row)
        if size > MOST_FETCHED:
            return Fetched(list(columns), kept, is_cut=True)
        kept.append(row)
    return Fetched(list(columns), kept)


@dataclass(frozen=True)
class Touch:
    """A write of ours moved a table's time of last change, though no row changed."""

    before: str
    after: str


@dataclass(frozen=True)
class SourceOptions:
    dataset: str = field(repr=False)  # a URL may hold a password
    schemas: tuple[str, ...] = ()  # names or globs
    billing_project: str | None = None
    max_bytes: int = 10 * 2**30
    scan: tuple[str, ...] = ()  # globs of tables to query although their cost cannot be estimated
    more_datasets: tuple[str, ...] = ()  # where `--dataset` names a schema, and so may repeat
    # By resource, the prefix of each dataset that the bundle has. Their metadata is read even if they
    # are not asked for, since a view or a key may lead there.
    documented: Mapping[str, str] = field(default_factory=dict)
    touches: Mapping[str, Touch] = field(default_factory=dict)  # by resource
    encoding: str | None = None  # of text files; None to detect it
    max_slot_hours: float = 10
    max_seconds: int = 1800
    reads_history: bool = False  # for an engine whose short history our own queries would push out


class Source(Protocol):
    """Read-only datasets. Every method may be called from several threads at once."""

    @property
    def bytes_billed(self) -> int:
        """What this source's queries have cost so far."""

    @property
    def bytes_left(self) -> int | None:
        """What is not yet spent of the byte budget; None on an engine that bills none.

        In a reservation, what the slot time that is left can be expected to read.
        """

    @property
    def in_reservation(self) -> bool:
        """Whether queries cost slot time, and no bytes."""

    @property
    def slot_seconds(self) -> int:
        """What this source's queries have taken from a reservation so far."""

    @property
    def time_budget(self) -> "TimeBudget | None":
        """Where time is billed, or a shared cluster is loaded."""

    def read_catalog(self) -> Catalog:
        """All metadata, at no cost. A table whose metadata cannot be read has a `problem`."""

    def require_queries(self) -> None:
        """Raise `UsageError` if this account may run no query at all. It costs nothing."""

    def hides_rows(self, table: Table, relation: str) -> bool:
        """Whether row-level security applies to the table, which a FROM clause reads as `relation`."""

    def masked_columns(self, table: Table) -> set[str]:
        """Those for which this account may get something else than what is stored. It reads no rows."""

    def sample_rows(
        self, table: Table, columns: Sequence[Column], limit: int, skip: int = 0
    ) -> list[dict[str, Any]]:
        """A few rows of these top-level columns, after the first `skip`: free, and the same each time."""

    def estimate(self, sql: str) -> int:
        """The most bytes that `query` would bill; 0 on an engine that bills none."""

    def query(self, sql: str) -> list[Row]:
        """Run SQL that our code wrote, within the budget and a time limit."""

    def run_untrusted(self, sql: str, rows: int, seconds: float) -> Fetched:
        """At most so many rows of one SELECT that anyone wrote, under the lock-down and the budget."""

    def check(self, sql: str) -> None:
        """Raise `QueryError` unless the engine accepts this untrusted SQL. It has no effect and no cost.

        An engine that has to run it to know gives it a few seconds.
        """

    def close(self) -> None:
        """End the queries that are running, and refuse new ones."""


def has_no_budget(source: Source) -> bool:
    """Whether a query that is asked again, or in case, takes nothing from the others."""
    return source.bytes_left is None and source.time_budget is None


def budget_flag(source: Source | None) -> str:
    """The flag that would let more be measured."""
    if source and source.time_budget:
        return "--max-seconds"
    return "--max-slot-hours" if source and source.in_reservation else "--max-bytes"

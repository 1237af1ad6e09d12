"""What the engines that bill no bytes share: limits, connections, and running untrusted SQL."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from math import inf
from queue import Empty, SimpleQueue
from typing import Any, Generic, Protocol, TypeVar

from reference_agent.catalog import Column, Dialect, Table
from reference_agent.engines.protocol import QUERY_SECONDS, Fetched, OverLimit, Row
from reference_agent.engines.running import Running
from reference_agent.engines.statements import capped, one_statement
from reference_agent.engines.time_budget import TimeBudget

CHECK_SECONDS = 5.0
CHECK_ROWS = 1_000_000


class Closable(Protocol):
    def close(self) -> None: ...


Connection = TypeVar("Connection", bound=Closable)


class UnbilledSource(ABC, Generic[Connection]):
    bytes_billed = slot_seconds = 0
    bytes_left = None
    in_reservation = False
    time_budget: TimeBudget | None = None
    dialect: Dialect
    _pool: "Pool[Connection]"

    def estimate(self, sql: str) -> int:
        return 0

    def require_queries(self) -> None:
        return  # whoever can connect can query

    def masked_columns(self, table: Table) -> set[str]:
        return set()

    def hides_rows(self, table: Table, relation: str) -> bool:
        return False

    def sample_rows(
        self, table: Table, columns: Sequence[Column], limit: int, skip: int = 0
    ) -> list[dict[str, Any]]:
        if not columns or (table.partitioning and table.partitioning.filter_required):
            return []
        rows = self._sample(table, columns, self.dialect.paging(limit, skip))
        return [dict(zip((column.name for column in columns), row, strict=True)) for row in rows]

    def query(self, sql: str) -> list[Row]:
        with self._timing(QUERY_SECONDS) as seconds:
            return self._run(sql, seconds)

    def run_untrusted(self, sql: str, rows: int, seconds: float) -> Fetched:
        with self._timing(seconds) as allowed:
            return self._first_rows(sql, rows, allowed)

    def close(self) -> None:
        self._pool.close()

    def _sample(self, table: Table, columns: Sequence[Column], paging: str) -> list[Row]:
        selected = ", ".join(self.dialect.quote(column.name) for column in columns)
        return self.query(f"SELECT {selected} FROM {table.sql_name} {paging}")

    def _timing(self, seconds: float) -> AbstractContextManager[float]:
        return self.time_budget.timing(seconds) if self.time_budget else nullcontext(seconds)

    @abstractmethod
    def _run(self, sql: str, seconds: float) -> list[Row]:
        """Run read-only SQL, turning the engine's errors into `QueryError`."""

    @abstractmethod
    def _first_rows(self, sql: str, rows: int, seconds: float) -> Fetched:
        """The same for untrusted SQL, under the engine's lock-down."""


class SubquerySource(UnbilledSource[Connection]):
    """Runs untrusted SQL as a subquery of its own, which limits or counts the rows."""

    # Has the engine compute every cell of a query, and hand back only the number of rows.
    _counting = "WITH _rows AS MATERIALIZED ({}) SELECT count(*) FROM _rows"

    def check(self, sql: str) -> None:
        counting = self._counting.format(capped(one_statement(sql, self.dialect), CHECK_ROWS + 1))
        refuse_too_many(self._run_locked(counting, CHECK_SECONDS).rows[0][0])

    def _first_rows(self, sql: str, rows: int, seconds: float) -> Fetched:
        return self._run_locked(capped(one_statement(sql, self.dialect), rows), seconds)

    @abstractmethod
    def _run_locked(self, sql: str, seconds: float) -> Fetched:
        """Run a query that holds untrusted SQL, under the engine's lock-down."""


def refuse_too_many(rows: int) -> None:
    if rows > CHECK_ROWS:
        raise OverLimit(f"The query returns over {CHECK_ROWS:,} rows. Aggregate, filter or add a LIMIT.")


class Pool(Generic[Connection]):
    """Lends each thread a connection of its own, and keeps it for the next."""

    def __init__(self, connect: Callable[[], Connection], interrupt: Callable[[Connection], object]) -> None:
        self._connect = connect
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        self._running = Running(interrupt)

    @contextmanager
    def lend(
        self, prepare: Callable[[Connection], object] = lambda _: None, seconds: float = inf
    ) -> Iterator[Connection]:
        """`prepare` comes first, and so finds out if the server has dropped a connection that stood idle."""
        self._running.refuse_if_stopped()
        connection = self._take(prepare)
        try:
            with self._running.track(connection, seconds):
                yield connection
        except BaseException:
            connection.close()  # it may be broken, interrupted or in a failed transaction
            raise
        self._idle.put(connection)

    def close(self) -> None:
        self._running.stop()
        while not self._idle.empty():
            self._idle.get().close()

    def _take(self, prepare: Callable[[Connection], object]) -> Connection:
        while True:
            try:
                connection, is_new = self._idle.get_nowait(), False
            except Empty:
                connection, is_new = self._connect(), True
            try:
                prepare(connection)
                return connection
            except Exception:
                connection.close()
                if is_new:
                    raise

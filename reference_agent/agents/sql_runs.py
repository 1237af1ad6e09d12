"""The tool `run_sql` for one conversation."""

from dataclasses import replace
from threading import Event

from reference_agent.defaults import QUERY_ROWS
from reference_agent.errors import UsageError
from reference_agent.querying.results import QueryResult
from reference_agent.querying.running import Queries
from reference_agent.querying.showing import reply
from reference_agent.sql.parsing import trimmed

MOST_RUNS = 10


class SqlRuns:
    """It keeps each result in memory, so that the final query is not run again."""

    def __init__(self, queries: Queries, rows: int = QUERY_ROWS, cancelled: Event | None = None) -> None:
        self._queries, self._rows, self._cancelled = queries, rows, cancelled
        self.results: dict[str, QueryResult] = {}  # by `trimmed` SQL, the latest last

    def run_sql(self, sql: str) -> str:
        """Run one read-only SELECT. Gives columns, up to 100 rows (null if it was refused), and findings.

        A finding says what is wrong, its effect on the result, and often a repair: the fixed query.
        """
        if len(self.results) >= MOST_RUNS and trimmed(sql) not in self.results:
            raise UsageError("No more queries can be run. Answer with what you have.")
        result = self.result_of(sql)
        if result.rows and result.rows[QUERY_ROWS:]:
            result = replace(result, rows=result.rows[:QUERY_ROWS], truncated=True)
        return reply(result)

    def result_of(self, sql: str) -> QueryResult:
        sql = trimmed(sql)
        result = self.results.pop(sql, None) or self._queries.run(sql, self._rows, self._cancelled)
        self.results[sql] = result
        return result

"""The results of one question's queries, of which none is run twice to be scored."""

from reference_agent.agents.sql_runs import SqlRuns
from reference_agent.engines import Row
from reference_agent.querying.privacy import WITHHELD
from reference_agent.querying.results import QueryResult
from reference_agent.querying.running import MOST_ROWS, Queries
from reference_agent.sql.parsing import trimmed

SECONDS = 60.0  # a team's real questions may take longer than an agent should wait


class Failed(Exception):
    """A query did not run. The message holds no private value."""


class Results:
    def __init__(self, queries: Queries) -> None:
        self._queries, self.models_own = queries, SqlRuns(queries, MOST_ROWS)
        self._known: dict[str, QueryResult] = {}

    def rows_of(self, sql: str) -> list[Row]:
        """Raises `Failed`, or `NotAffordable` where only the budget is at fault."""
        if (sql := trimmed(sql)) not in self._known:
            self._known[sql] = self._as_the_model_saw(sql) or self._queries.for_comparing(sql)
        if (result := self._known[sql]).rows is None:
            raise Failed(" ".join(each.text for each in result.findings))
        if result.truncated:
            raise Failed(f"The query's result is too large, or has over {MOST_ROWS:,} rows.")
        return list(map(tuple, result.rows))

    def _as_the_model_saw(self, sql: str) -> QueryResult | None:
        """Unless privacy or a limit stood in the way."""
        if not (seen := self.models_own.results.get(sql)):
            return None
        is_stopped = any(each.rule in ("private-column", "limit") for each in seen.findings)
        return None if is_stopped or any(WITHHELD in row for row in seen.rows or ()) else seen

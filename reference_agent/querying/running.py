"""One query's way: admitted, run once within its limits, screened, and then examined."""

import threading
from dataclasses import replace
from functools import partial

from reference_agent.defaults import QUERY_ROWS
from reference_agent.engines.protocol import NotAffordable, OutOfTime, OverLimit, QueryError, Row, Source
from reference_agent.engines.running import too_slow
from reference_agent.errors import UsageError
from reference_agent.evidence.review import review
from reference_agent.evidence.review.scripts import silenced_by
from reference_agent.findings import Finding
from reference_agent.querying.admission import Admission, Admitted, NotAdmitted
from reference_agent.querying.cells import first_rows, json_value
from reference_agent.querying.deadline import Busy, Cancelled, Deadline
from reference_agent.querying.effects import examined
from reference_agent.querying.pinning import pinned, short_names
from reference_agent.querying.privacy import screened, without_values
from reference_agent.querying.results import Answered, QueryResult
from reference_agent.retrieval.checking import NO_FILE
from reference_agent.sql.checks import NAMES, WARNINGS, name_of
from reference_agent.sql.checks.query import Query
from reference_agent.sql.layout import Layout, NoRepair
from reference_agent.sql.parsing import UnreadableSql, resolve

SECONDS = 30.0
MOST_ROWS = 10_000
MOST_CHARACTERS = 10_000_000  # of a result's rows as JSON
AT_ONCE = 8  # queries in the engine; others wait for a place


class Queries:
    """Several threads may use it. It keeps nothing of a query or its result."""

    def __init__(self, source: Source, admission: Admission, seconds: float | None = None) -> None:
        self.source, self._admission, self._own_seconds = source, admission, seconds
        self._places = threading.Semaphore(AT_ONCE)

    @property
    def _seconds(self) -> float:
        return self._own_seconds or SECONDS

    def run(self, sql: str, rows: int = QUERY_ROWS, cancelled: threading.Event | None = None) -> QueryResult:
        """Setting `cancelled` ends it. Raises `UsageError` only for `rows`, or if the source is lost."""
        checked_rows(rows)
        sql = sql.removeprefix("\ufeff")
        deadline = Deadline(self._seconds, self._places, cancelled or threading.Event())
        try:
            admitted = self._admission.admit(sql)
            query, sql = admitted.query, admitted.sql
            try:
                result = self._result(admitted, rows, deadline)
            except QueryError as error:
                raise NotAdmitted(_failure(error, sql, query, self._seconds)) from None
        except NotAdmitted as refusal:
            return QueryResult(findings=_placed(refusal.findings))
        silenced = silenced_by(admitted.comments)
        rules = [rule for rule in (*NAMES, *WARNINGS) if name_of(rule) not in silenced]
        warnings = review(sql, query.knowledge, rules=rules, repairs=True, query=query)
        again, count = (
            partial(self._again, max(rows, QUERY_ROWS), deadline),
            partial(self._count, query, deadline),
        )
        answered = Answered(sql, result, query, again, count)
        findings = [each for each in examined(answered, warnings) if each.rule not in silenced]
        return replace(result, findings=_placed(findings))

    def for_comparing(self, sql: str) -> QueryResult:
        """Unscreened and unexamined, for code that shows the rows to nobody. Raises `NotAffordable`."""
        deadline = Deadline(self._seconds, self._places, threading.Event())
        try:
            admitted = self._admission.admit(sql, is_shown=False)
            fetched = deadline.spend(partial(self.source.run_untrusted, admitted.text, MOST_ROWS + 1))
        except NotAdmitted as refusal:
            return QueryResult(findings=refusal.findings)
        except NotAffordable:
            raise
        except QueryError as error:
            return QueryResult(findings=[_failure(error, sql, admitted.query, self._seconds)])
        rows = [[json_value(cell) for cell in row] for row in fetched.rows[:MOST_ROWS]]
        return QueryResult(fetched.columns, rows, fetched.is_cut or len(rows) < len(fetched.rows))

    def _result(self, admitted: Admitted, most: int, deadline: Deadline) -> QueryResult:
        fetched = deadline.spend(partial(self.source.run_untrusted, admitted.text, most + 1))
        cells = [[json_value(cell) for cell in row] for row in fetched.rows[:most]]
        rows = first_rows(screened(fetched.columns, cells, admitted.query), MOST_CHARACTERS)
        return QueryResult(fetched.columns, rows, fetched.is_cut or len(rows) < len(fetched.rows))

    def _again(self, rows: int, deadline: Deadline, sql: str) -> QueryResult:
        try:
            return self._result(self._admission.admit(sql), rows, deadline)
        except NotAdmitted as refusal:
            return QueryResult(findings=refusal.findings)

    def _count(self, query: Query, deadline: Deadline, sql: str) -> list[Row]:
        """It holds parts of the untrusted query, so it runs under the lock-down too."""
        catalog = query.knowledge.catalog
        try:
            names = resolve(sql, catalog) if short_names(query.names) else None
            text = pinned(Layout(sql, catalog.dialect), names, catalog)
        except (UnreadableSql, NoRepair):
            raise QueryError("The query cannot be read.") from None
        return deadline.spend(partial(self.source.run_untrusted, text, MOST_ROWS)).rows


def checked_rows(rows: int) -> None:
    if type(rows) is not int or not 1 <= rows <= MOST_ROWS:
        raise UsageError(f"Ask for 1 to {MOST_ROWS:,} rows. For more than that, aggregate or filter.")


def _failure(error: QueryError, sql: str, query: Query, seconds: float) -> Finding:
    if isinstance(error, NotAffordable):
        is_time = isinstance(error, OutOfTime)
        remedy = "Start again with a higher limit." if is_time else "Read fewer columns or partitions."
        return Finding("limit", "", f"The query is over the budget: {error}.", remedy)
    if isinstance(error, Busy | Cancelled):
        return Finding("limit", "", str(error), "Run it again.")
    if isinstance(error, OverLimit):
        remedy = "Filter earlier, and check that each join has a condition."
        return Finding("limit", "", str(too_slow(seconds)), remedy)
    return without_values(error, sql, query)


def _placed(findings: list[Finding]) -> list[Finding]:
    return [replace(each, subject=NO_FILE) for each in findings]

"""What a query gave, and what it takes to look into that."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from reference_agent.engines.protocol import Row
from reference_agent.findings import IN_A_FILE, Finding
from reference_agent.sql.checks.query import Query

FINDING_KEYS = (*IN_A_FILE, "effect")


@dataclass(frozen=True)
class QueryResult:
    columns: list[str] = field(default_factory=list)
    rows: list[list[Any]] | None = None  # screened, as JSON values; None if the query was refused
    truncated: bool = False
    findings: list[Finding] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"findings": [each.as_json(FINDING_KEYS) for each in self.findings]}


@dataclass(frozen=True)
class Answered:
    """A query that has run. Further queries share its limits, and raise `QueryError` when those are spent."""

    sql: str
    result: QueryResult
    query: Query
    run: Callable[[str], QueryResult]  # refuses and screens as for the query itself, and adds no warning
    count: Callable[[str], list[Row]]  # for SQL that code wrote, whose result holds only counts

"""The few counts that advice rests on, taken on the rows of the table's profile."""

from collections.abc import Sequence
from dataclasses import dataclass

from reference_agent.catalog.claims import Obstacle, Verdict
from reference_agent.evidence.claims.conditions import enclosed
from reference_agent.evidence.claims.counting import ExceptionCounter, RowTest


@dataclass
class Counts:
    """A share is None if there was no row to count, or the query could not be run."""

    counter: ExceptionCounter
    is_over_budget: bool = False

    def bare(self, column: str) -> str:
        return self.counter.catalog.dialect.dotted(self.counter.table.by_name[column].path)

    def share_failing(self, condition: str, where: str = "") -> float | None:
        """Of the rows, those that a filter leaves out."""
        test = RowTest(self.counter.catalog.dialect.is_true(enclosed(condition)), where)
        return self._share(self.counter.rows([test])[0])

    def groups_failing(self, columns: Sequence[str], condition: str) -> float | None:
        """Of the groups with several rows, those of which a condition on aggregates is not true."""
        return self._share(self.counter.groups(columns, condition))

    def _share(self, counted: Verdict) -> float | None:
        self.is_over_budget |= counted.obstacle is Obstacle.OVER_BUDGET
        return (counted.exceptions or 0) / counted.rows if counted.rows else None

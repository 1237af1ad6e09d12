"""What confirming traps may cost, on an engine that bills bytes."""

import threading
from collections.abc import Sequence

from reference_agent.catalog import Dialect
from reference_agent.engines.protocol import QueryError, Source
from reference_agent.evidence.traps.checks import Check, statement

# Of what the profiles and joins cost. It leaves a tenth for the rules, so that both add at most half.
SHARE = 0.4
_ALWAYS_FAIR = 20 * 2**20  # the least that BigQuery bills for a query on two tables


class Allowance:
    """Shared by the tables of a run, which are served in the order in which they ask."""

    def __init__(self, source: Source, measuring_cost: int) -> None:
        self._source, self._left = source, SHARE * measuring_cost
        self._lock = threading.Lock()

    def choose(self, checks: Sequence[Check], dialect: Dialect, is_sample: bool) -> list[Check]:
        """As many of the checks as fit, the earlier ones first. Estimates are free."""
        if self._source.bytes_left is None or not checks:
            return list(checks)
        if self._take(self._cost(checks, dialect, is_sample)):
            return list(checks)
        chosen: list[Check] = []
        paid = 0
        for check in checks:
            cost = self._cost([*chosen, check], dialect, is_sample)
            if self._take(cost, paid):
                chosen, paid = [*chosen, check], max(cost, paid)
        return chosen

    def _cost(self, checks: Sequence[Check], dialect: Dialect, is_sample: bool) -> int:
        batches = [[check] for check in checks] if is_sample else [checks]
        try:
            return sum(self._source.estimate(statement(batch, dialect)) for batch in batches)
        except QueryError:
            return 0  # the query will be refused too, and its error reported

    def _take(self, cost: int, paid: int = 0) -> bool:
        with self._lock:
            more = max(cost - paid, 0)
            if more > (self._source.bytes_left or 0) or (more > self._left and cost > _ALWAYS_FAIR):
                return False
            self._left = max(self._left - more, 0)
            return True

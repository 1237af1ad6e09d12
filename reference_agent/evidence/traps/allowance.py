"""What confirming traps and testing the model's rules may cost, on an engine that bills bytes."""

import threading
from collections.abc import Sequence

from reference_agent.engines.protocol import QueryError, Source
from reference_agent.evidence.traps.checks import Check, batches, statement
from reference_agent.evidence.traps.subject import Subject

# Of what the profiles and joins cost. With the patterns' share and the rules', all add at most half.
SHARE = 0.35
SHARE_FOR_RULES = 0.1  # and what the traps leave of theirs
_SHARE_FOR_PATTERNS = 0.05  # of a table's size
_ALWAYS_FAIR = 20 * 2**20  # the least that BigQuery bills for a query on two tables


class Allowance:
    """Shared by the tables of a run, which are served in the order in which they ask."""

    def __init__(self, source: Source, measuring_cost: float, share: float = SHARE) -> None:
        self._source, self._left = source, share * measuring_cost
        self._lock = threading.Lock()

    def choose(self, checks: Sequence[Check], subject: Subject) -> list[Check]:
        """As many of the checks as fit, the earlier ones first. Estimates are free."""
        if self._source.bytes_left is None or not checks or self._take(self._cost(checks, subject)):
            return list(checks)
        chosen: list[Check] = []
        paid = 0
        for check in checks:
            cost = self._cost([*chosen, check], subject)
            if self._take(cost, paid):
                chosen, paid = [*chosen, check], max(cost, paid)
        return chosen

    def add_cheap(self, chosen: Sequence[Check], extras: Sequence[Check], subject: Subject) -> list[Check]:
        """The chosen checks, and those of the extras that cost next to nothing beside them."""
        if (left := self._source.bytes_left) is None or not extras:
            return [*chosen, *extras]
        size = (subject.table.bytes or 0) * subject.rows / (subject.profile.rows or subject.rows)
        most = min(left, max(self._cost(chosen, subject) + _SHARE_FOR_PATTERNS * size, _ALWAYS_FAIR))
        if self._cost([*chosen, *extras], subject) <= most:
            return [*chosen, *extras]
        checks = list(chosen)
        for extra in extras:
            if self._cost([*checks, extra], subject) <= most:
                checks.append(extra)
        return checks

    def affords(self, sql: str) -> bool:
        """If so, the query's cost is taken."""
        return self._source.bytes_left is None or self._take(self._source.estimate(sql))

    def pass_on(self, heir: "Allowance") -> None:
        heir._left, self._left = heir._left + self._left, 0

    def _cost(self, checks: Sequence[Check], subject: Subject) -> int:
        try:
            return sum(
                self._source.estimate(statement(each, subject.dialect)) for each in batches(checks, subject)
            )
        except QueryError:
            return 0  # the query will be refused too, and its error reported

    def _take(self, cost: int, paid: int = 0) -> bool:
        with self._lock:
            more = max(cost - paid, 0)
            if more > (self._source.bytes_left or 0) or (more > self._left and cost > _ALWAYS_FAIR):
                return False
            self._left = max(self._left - more, 0)
            return True

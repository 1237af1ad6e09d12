"""Usual filters, which only claims can give."""

from collections.abc import Iterable, Iterator, Sequence

from reference_agent.catalog import Dialect, Table
from reference_agent.catalog.claims import CheckedClaim, Obstacle, Outcome, UsualFilter, Verdict
from reference_agent.catalog.shares import roughly
from reference_agent.catalog.traps import Trap, TrapKind, stated
from reference_agent.evidence.claims.conditions import columns_in


def usual_filters(table: Table, claims: Iterable[CheckedClaim], dialect: Dialect) -> Iterator[Trap]:
    """Those that leave rows out, in the order of the claims."""
    for checked in claims:
        said, origin = checked.claim.statement, checked.claim.origin
        if isinstance(said, UsualFilter) and _is_worth_stating(checked.verdict):
            columns = columns_in(said.condition, table, dialect)
            evidence = f"From {origin.speaker}; {_effect(checked.verdict)}."
            yield Trap(TrapKind.USUAL_FILTER, columns, said.condition, evidence=evidence, origin=origin)


def with_usual_filters(traps: Sequence[Trap], usual: Iterable[Trap]) -> list[Trap]:
    """The strongest origin comes first, and a filter on columns that another has covered adds nothing."""
    found = list(traps)
    covered = {name for trap in stated(traps) if trap.kind.hides_rows and trap.filter for name in trap.marks}
    for trap in usual:
        if not covered.issuperset(trap.columns) and all(trap.identity != each.identity for each in found):
            covered.update(trap.columns)
            found.append(trap)
    return sorted(found, key=lambda trap: trap.kind.rank)


def _is_worth_stating(verdict: Verdict) -> bool:
    if verdict.outcome is Outcome.UNCHECKED:
        return verdict.obstacle not in (Obstacle.INVALID, Obstacle.NO_ROWS)
    return verdict.outcome is Outcome.HOLDS and bool(verdict.exceptions or verdict.scope)


def _effect(verdict: Verdict) -> str:
    if not verdict.rows:
        return "not tested against the data"
    if not verdict.exceptions:
        return "it leaves out none of the measured rows"
    return f"it leaves out {roughly(verdict.exceptions / verdict.rows)} of the rows"

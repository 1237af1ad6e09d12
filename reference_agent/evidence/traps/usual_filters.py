"""The filter that people put on a table. Data cannot show it, so it comes from claims."""

from collections.abc import Iterable, Sequence

from reference_agent.catalog import Dialect, Table
from reference_agent.catalog.claims import CheckedClaim, Obstacle, Outcome, UsualFilter, Verdict
from reference_agent.catalog.shares import roughly
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.evidence.claims.conditions import columns_in


def usual_filters(
    claims: Iterable[tuple[UsualFilter, CheckedClaim]],
    table: Table,
    dialect: Dialect,
    measured: Sequence[Trap],
) -> list[Trap]:
    """The strongest origin comes first, and a filter on columns that another has covered adds nothing."""
    covered = {name for trap in measured if trap.kind.hides_rows and trap.filter for name in trap.marks}
    traps = []
    for said, checked in claims:
        columns = columns_in(said.condition, table, dialect)
        if _is_worth_stating(checked.verdict) and not covered.issuperset(columns):
            covered.update(columns)
            origin = checked.claim.origin
            evidence = f"From {origin.speaker}; {_effect(checked.verdict)}."
            traps.append(
                Trap(TrapKind.USUAL_FILTER, columns, said.condition, evidence=evidence, origin=origin)
            )
    return traps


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

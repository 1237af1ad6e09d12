"""When a claim is due for a check, and keeping what the check found."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from reference_agent.catalog import Table, TableRef
from reference_agent.catalog.claims import (
    CheckedClaim,
    Claim,
    JoinsTo,
    Metric,
    Obstacle,
    Outcome,
    Verdict,
    Withheld,
)
from reference_agent.pipeline.run import Run
from reference_agent.store.state import fingerprint

# A claim that one of these stopped is tried again on every run.
_PASSING = (
    Obstacle.NOT_MEASURED,
    Obstacle.OVER_BUDGET,
    Obstacle.FAILED,
    Obstacle.INVALID,
    Obstacle.NOT_GIVEN,
)


def keep_verdicts(run: Run, table: Table, claims: Sequence[Claim], verdicts: Sequence[Verdict]) -> None:
    earlier = {checked.claim: checked.verdict for checked in run.claims.on(table.ref)}
    kept, basis_of = [], current_basis(run)
    for claim, verdict in zip(claims, verdicts, strict=True):
        if isinstance(claim.statement, Withheld):  # an engine's message may repeat the query
            verdict = replace(verdict, detail="")
        is_put_off = verdict.obstacle in (Obstacle.NOT_MEASURED, Obstacle.OVER_BUDGET)
        if is_put_off and earlier[claim].outcome is not Outcome.UNCHECKED:
            verdict, basis = earlier[claim], ""  # as figures do, a verdict stands until there is a new one
        else:
            basis = "" if verdict.obstacle in _PASSING else basis_of(claim)
        kept.append(CheckedClaim(claim, verdict, basis))
    run.claims.keep_verdicts(table.ref, kept)


def tables_of(claim: Claim) -> tuple[TableRef, ...]:
    said = claim.statement
    if isinstance(said, JoinsTo):
        return claim.table, said.to_table
    return (claim.table, *said.other_tables) if isinstance(said, Metric) else (claim.table,)


def current_basis(run: Run) -> Callable[[Claim], str]:
    """Gives a fingerprint of the profiles of a claim's tables."""
    of_table = cache(lambda ref: fingerprint(run.warehouse.profiles.get(ref)))
    return lambda claim: "-".join(map(of_table, tables_of(claim)))

"""When a claim is due for a check, and keeping what the check found."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from reference_agent.catalog import Table, TableRef
from reference_agent.catalog.claims import (
    QUOTING,
    CheckedClaim,
    Claim,
    JoinsTo,
    Metric,
    Obstacle,
    Outcome,
    UsualFilter,
    Verdict,
    Withheld,
)
from reference_agent.catalog.shares import roughly
from reference_agent.pipeline.run import Run
from reference_agent.store.rechecks import Rechecks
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
    earlier = {checked.claim: checked for checked in run.claims.on(table.ref)}
    basis_of, rechecks = current_basis(run), _rechecks(run, table)
    # A note on a basis counts for all claims that have it, so it must not be made for only some.
    untested_bases = {earlier[claim].basis for claim in earlier.keys() - set(claims)}
    changed, new_bases = [], {}
    for claim, verdict in zip(claims, verdicts, strict=True):
        if isinstance(claim.statement, Withheld):  # an engine's message may repeat the query
            verdict = replace(verdict, detail="")
        is_put_off = verdict.obstacle in (Obstacle.NOT_MEASURED, Obstacle.OVER_BUDGET)
        old = earlier[claim]
        if is_put_off and old.verdict.outcome is not Outcome.UNCHECKED:
            verdict, basis = old.verdict, ""  # as figures do, a verdict stands until there is a new one
        else:
            basis = "" if verdict.obstacle in _PASSING else basis_of(claim)
        may_be_noted = old.basis not in untested_bases or rechecks.latest(old.basis) == basis
        if old.basis and basis and may_be_noted and _reads_the_same(old, verdict):
            new_bases[old.basis] = basis
        else:
            changed.append(CheckedClaim(claim, verdict, basis))
    run.claims.keep_verdicts(table.ref, changed)
    rechecks.note_same_results(new_bases)  # last, so that a crash cannot make an old verdict look current


def on_other_figures(run: Run, table: Table) -> set[Claim]:
    """The table's claims that have no verdict on the profiles as they are now."""
    basis_of, rechecks = current_basis(run), _rechecks(run, table)
    checked = (each for each in run.claims.on(table.ref) if isinstance(each.claim.statement, QUOTING))
    return {each.claim for each in checked if rechecks.latest(each.basis) != basis_of(each.claim)}


def tables_of(claim: Claim) -> tuple[TableRef, ...]:
    said = claim.statement
    if isinstance(said, JoinsTo):
        return claim.table, said.to_table
    return (claim.table, *said.other_tables) if isinstance(said, Metric) else (claim.table,)


def current_basis(run: Run) -> Callable[[Claim], str]:
    """Gives a fingerprint of the profiles of a claim's tables."""
    profiles = run.profiles
    of_table = cache(lambda ref: fingerprint(profiles[ref].figures if ref in profiles else None))
    return lambda claim: "-".join(map(of_table, tables_of(claim)))


def _reads_the_same(old: CheckedClaim, new: Verdict) -> bool:
    """Of a claim that holds, documents show no count of rows, and of a usual filter only a rough share."""
    before = old.verdict
    if not (new.outcome is Outcome.HOLDS and before.rows and new.rows):
        return new == before
    if not (isinstance(old.claim.statement, UsualFilter) and before.exceptions and new.exceptions):
        return replace(new, rows=before.rows) == before
    is_same_share = roughly(before.exceptions / before.rows) == roughly(new.exceptions / new.rows)
    return is_same_share and replace(new, rows=before.rows, exceptions=before.exceptions) == before


def _rechecks(run: Run, table: Table) -> Rechecks:
    return Rechecks(run.workspace.state, run.catalog.ids.get(table.ref, ""))

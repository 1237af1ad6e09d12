"""When a claim is due for a check, and keeping what the check found. None of it needs a claim's origin."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from reference_agent.catalog import Origin, Table, TableRef
from reference_agent.catalog.claims import (
    QUOTING,
    CheckedClaim,
    Claim,
    JoinsTo,
    Metric,
    Obstacle,
    Outcome,
    UsualFilter,
    Values,
    Verdict,
    Withheld,
)
from reference_agent.catalog.shares import roughly
from reference_agent.evidence.claims.checking import check
from reference_agent.evidence.claims.screening import Screen
from reference_agent.pipeline.run import Run
from reference_agent.store.cached import Cached
from reference_agent.store.state import fingerprint, plain

_TASK = "claim "
# A claim that one of these stopped is tried again on every run.
_PASSING = (
    Obstacle.NOT_MEASURED,
    Obstacle.OVER_BUDGET,
    Obstacle.FAILED,
    Obstacle.INVALID,
    Obstacle.NOT_GIVEN,
)


def screen_page_claims(run: Run) -> None:
    """One that quotes a private value is set aside, and returns when the column is released."""
    screen = Screen(run.knowledge)
    for ref in {claim.table for claim in run.claims.made_by(Origin.PAGE)} & run.catalog.by_ref.keys():
        run.claims.set_aside(ref, Origin.PAGE, lambda claim: screen(claim) is not claim)


def check_page_claims(run: Run) -> None:
    """Test what the pages that were just read claim."""
    screen_page_claims(run)
    for ref in sorted(run.claims.tables):
        by_pages = [checked.claim for checked in run.claims.on(ref) if checked.claim.origin is Origin.PAGE]
        if not (by_pages and (table := run.catalog.by_ref.get(ref))):
            continue
        outdated = on_other_figures(run, table)
        if claims := [claim for claim in by_pages if is_free_to_check(claim) or claim in outdated]:
            keep_verdicts(run, table, claims, check(claims, table, run.knowledge, run.source))


def is_tested_here(claim: Claim) -> bool:
    """A metric waits for the joins and traps, and is then run with all other definitions."""
    return isinstance(claim.statement, QUOTING) and not isinstance(claim.statement, Metric)


def is_free_to_check(claim: Claim) -> bool:
    """A page's lists and joins are only compared with figures that were measured anyway."""
    return claim.origin is Origin.PAGE and isinstance(claim.statement, Values | JoinsTo)


def keep_verdicts(run: Run, table: Table, claims: Sequence[Claim], verdicts: Sequence[Verdict]) -> None:
    earlier = {checked.claim: checked for checked in run.claims.on(table.ref)}
    kept, settled = [], []
    for claim, verdict in zip(claims, verdicts, strict=True):
        if isinstance(claim.statement, Withheld):  # an engine's message may repeat the query
            verdict = replace(verdict, detail="")
        old = earlier[claim]
        # As figures do, a verdict stands until there is a new one.
        is_put_off = verdict.obstacle in (Obstacle.NOT_MEASURED, Obstacle.OVER_BUDGET)
        stays = (is_put_off and old.verdict.outcome is not Outcome.UNCHECKED) or _reads_the_same(old, verdict)
        kept.append(old if stays else CheckedClaim(claim, verdict))
        if verdict.obstacle not in _PASSING:
            settled.append(kept[-1])
    run.claims.keep_verdicts(table.ref, kept)
    untested = set(map(_task, earlier.keys() - set(claims)))
    run.stamps(table.ref).keep(
        *_cached(run, settled), forget=lambda task: task.startswith(_TASK) and task not in untested
    )


def on_other_figures(run: Run, table: Table) -> set[Claim]:
    """The table's claims that have no verdict on the profiles as they are now."""
    claims = [each for each in run.claims.on(table.ref) if is_tested_here(each.claim)]
    if not claims:
        return set()
    stamps = run.stamps(table.ref)
    return {
        each.claim for each, stored in zip(claims, _cached(run, claims), strict=True) if stamps.is_due(stored)
    }


def tables_of(claim: Claim) -> tuple[TableRef, ...]:
    said = claim.statement
    return (claim.table, said.to_table) if isinstance(said, JoinsTo) else (claim.table,)


def _cached(run: Run, claims: Iterable[CheckedClaim]) -> Iterator[Cached[Verdict]]:
    """A verdict rests on the profiles of its claim's tables."""
    figures = cache(lambda ref: fingerprint(run.profiles[ref].figures if ref in run.profiles else None))
    for checked in claims:
        yield Cached(_task(checked.claim), checked.verdict, "-".join(map(figures, tables_of(checked.claim))))


def _task(claim: Claim) -> str:
    return f"{_TASK}{fingerprint(claim.origin, plain(claim.statement), plain(claim.place))[:8]}"


def _reads_the_same(old: CheckedClaim, new: Verdict) -> bool:
    """Of a claim that holds, documents show no count of rows, and of a usual filter only a rough share."""
    before = old.verdict
    if not (new.outcome is Outcome.HOLDS and before.rows and new.rows):
        return new == before
    if not (isinstance(old.claim.statement, UsualFilter) and before.exceptions and new.exceptions):
        return replace(new, rows=before.rows) == before
    is_same_share = roughly(before.exceptions / before.rows) == roughly(new.exceptions / new.rows)
    return is_same_share and replace(new, rows=before.rows, exceptions=before.exceptions) == before

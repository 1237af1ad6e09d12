"""Testing what pages claim, which needs no page and no model."""

from reference_agent.catalog import Origin
from reference_agent.catalog.claims import Claim, JoinsTo, Values
from reference_agent.evidence.claims.checking import check
from reference_agent.evidence.claims.screening import Screen
from reference_agent.pipeline.measuring.verdicts import keep_verdicts, on_other_figures
from reference_agent.pipeline.run import Run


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


def is_free_to_check(claim: Claim) -> bool:
    """A page's lists and joins are only compared with figures that were measured anyway."""
    return claim.origin is Origin.PAGE and isinstance(claim.statement, Values | JoinsTo)

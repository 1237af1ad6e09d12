"""The traps that a document is to state: the measured ones, and usual filters, which only claims can give."""

from reference_agent.catalog import Dialect, Table
from reference_agent.catalog.claims import Obstacle, Outcome, UsualFilter, Verdict
from reference_agent.catalog.detection import Detected
from reference_agent.catalog.shares import roughly
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.documents.traps.beware import measured_traps
from reference_agent.evidence.claims.conditions import columns_in
from reference_agent.store.claims import ClaimStore
from reference_agent.store.draft import Draft


def traps_to_state(
    draft: Draft, table: Table, detected: Detected | None, claims: ClaimStore, dialect: Dialect
) -> list[Trap]:
    """Before people's decisions. Where nothing is `detected`, as in `ingest`, the measured ones stay."""
    traps = list(detected.traps) if detected else measured_traps(draft)
    covered = {name for trap in traps if trap.kind.hides_rows and trap.filter for name in trap.marks}
    # The strongest origin comes first, and a filter on columns that another has covered adds nothing.
    for said, checked in claims.said(table.ref, UsualFilter):
        columns = columns_in(said.condition, table, dialect)
        if _is_worth_stating(checked.verdict) and not covered.issuperset(columns):
            covered.update(columns)
            origin = checked.claim.origin
            evidence = f"From {origin.speaker}; {_effect(checked.verdict)}."
            traps.append(
                Trap(TrapKind.USUAL_FILTER, columns, said.condition, evidence=evidence, origin=origin)
            )
    return sorted(traps, key=lambda trap: trap.kind.rank)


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

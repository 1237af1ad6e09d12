"""The step that shows claims and their verdicts, in documents and in the report."""

from collections import defaultdict
from collections.abc import Collection
from functools import partial

from reference_agent.catalog import Origin, Table, TableRef
from reference_agent.catalog.claims import CheckedClaim, Obstacle, Outcome
from reference_agent.documents.tables.claims import ClaimWriter
from reference_agent.documents.tables.disagreements import is_disagreement, put_disagreements, stated_join
from reference_agent.engines.protocol import budget_flag
from reference_agent.evidence.claims import wording
from reference_agent.evidence.claims.disputes import disputes
from reference_agent.okf import markup
from reference_agent.pipeline.facts.traps import put_traps
from reference_agent.pipeline.measuring.verdicts import check_page_claims, is_tested_here
from reference_agent.pipeline.run import Run
from reference_agent.store.draft import Draft
from reference_agent.store.joins import pair_of


def show_claims(run: Run, tables: Collection[TableRef] | None = None) -> None:
    """For the tables that the run covers; by default all."""
    catalog, store = run.catalog, run.claims
    check_page_claims(run)
    if tables is None:
        tables = catalog.ids.keys()
        store.changed |= store.tables  # in case the run that stored them ended early
    # The model may have replaced the tags since the facts were written.
    store.changed |= {ref for ref in store.tables if catalog.ids.get(ref) in run.workspace.changes}
    writer = ClaimWriter(store, catalog)

    def put(draft: Draft, table: Table) -> None:
        writer.put(draft, table)
        put_traps(draft, run, table)  # a page may have given a usual filter

    for ref in sorted(store.changed.intersection(tables)):
        if (concept_id := catalog.ids[ref]) in run.workspace.concepts:
            run.edit(concept_id, partial(put, table=catalog.by_ref[ref]), why="claims")
    store.changed.clear()
    _show_in_references(run)
    for ref in sorted(store.tables.intersection(tables)):
        _report(run, catalog.ids[ref], store.on(ref))


def _reference_of(run: Run, checked: CheckedClaim) -> str:
    join = stated_join(checked.claim)
    return run.joins.id_of(pair_of(join)) if join else checked.claim.place.concept


def _show_in_references(run: Run) -> None:
    catalog, claims = run.catalog, defaultdict(list)
    for checked in run.claims:
        if checked.claim.origin is Origin.PAGE:
            claims[_reference_of(run, checked)].append(checked)
    for concept_id, document in list(run.workspace.concepts.items()):
        is_due = wording.DISAGREES in document.body or any(map(is_disagreement, claims[concept_id]))
        if is_due and document.text("type") == "Reference":
            change = partial(put_disagreements, claims=claims[concept_id], catalog=catalog)
            run.edit(concept_id, change, why="documentation against data")


def _report(run: Run, concept_id: str, claims: list[CheckedClaim]) -> None:
    for message, (first, *others) in disputes(claims):
        # What else the data refutes is told once, among the changes, and then waits in the queue.
        if others or first.claim.origin is Origin.PAGE:
            run.notice(_reference_of(run, first) if stated_join(first.claim) else concept_id, message)
    claims = [checked for checked in claims if is_tested_here(checked.claim)]
    for checked in claims:
        origin, verdict = checked.claim.origin, checked.verdict
        if origin is Origin.MODEL and verdict.outcome is Outcome.REFUTED:
            run.notice(concept_id, f"A rule no longer holds, and is left out. {wording.refutation(checked)}")
        elif origin.is_documentation and verdict.obstacle in (Obstacle.INVALID, Obstacle.FAILED):
            run.notice(concept_id, f"What {origin.speaker} says is not tested. {wording.failure(checked)}")
    if waiting := sum(checked.verdict.obstacle is Obstacle.OVER_BUDGET for checked in claims):
        flag = budget_flag(run.source)
        run.notice(concept_id, f"The budget left {markup.count(waiting, 'rule')} untested. Raise {flag}.")

"""The step that settles which traps are stated: inputs before their readers, and parents before children."""

import asyncio
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import replace

from reference_agent.catalog import Table, TableRef
from reference_agent.catalog.claims import HasTrap, NoTrap, UsualFilter
from reference_agent.catalog.graphs import in_order
from reference_agent.catalog.traps import Trap, TrapKind, stated, suspected
from reference_agent.documents.traps import beware
from reference_agent.documents.traps.fields import TRAPS_KEY, traps_in
from reference_agent.engines.protocol import budget_flag
from reference_agent.errors import DocumentError
from reference_agent.evidence.advice.advising import Adviser
from reference_agent.evidence.advice.counts import Counts
from reference_agent.evidence.advice.team_sql import TeamSql
from reference_agent.evidence.claims.counting import ExceptionCounter
from reference_agent.pipeline.measuring.traps import TRAPS, keep_detected
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.store.cached import Cached
from reference_agent.store.draft import Draft
from reference_agent.store.state import fingerprint

ADVICE_VERSION = 1  # raise it when the weighing changes, so that stored bundles are looked at again

_DISMISSED = "A person has dismissed it for the table that this one is made from."


async def settle_advice(run: Run, coverage: Coverage) -> None:
    """Give the run the traps that the documents are about to state."""
    team = TeamSql(run.knowledge)
    tables = {table.ref: table for table in coverage.admitted if table.ref in coverage.ids}
    left_out = coverage.ids.keys() - tables.keys()
    covered = {table.ref for table in coverage.covered}

    def before(ref: TableRef) -> Iterator[TableRef]:
        yield from (each.ref for each in _inputs(ref, team) if each.ref in tables)
        yield from (j.to_table for j in run.joins.touching(ref) if j.table == ref and j.to_table in tables)

    run.traps.clear()
    run.suspected.clear()
    for ref in in_order(sorted(tables), before):
        if ref in covered and ref in run.detected and run.source:
            _take_edits(run, tables[ref])
            await _advise(run, tables[ref], team, left_out)
        traps = _standing(run, tables[ref])
        run.traps[ref], run.suspected[ref] = stated(traps), suspected(traps)


def found_traps(draft: Draft, run: Run, table: Table) -> list[Trap]:
    return beware.traps_to_state(draft, table, run.detected.get(table.ref), run.claims, run.catalog.dialect)


async def _advise(run: Run, table: Table, team: TeamSql, left_out: Container[str]) -> None:
    detected, stamps = run.detected[table.ref], run.stamps(table.ref)
    decided = [said.trap for said in run.workspace.state.decisions.said(table.ref, HasTrap)]
    of_inputs = [(each, trap) for each in _inputs(table.ref, team) for trap in _settled(run, each.ref)]
    adviser = Adviser(table, detected.traps, decided, of_inputs, team)
    inputs = adviser.inputs()
    if not inputs and detected.advice is None:
        return
    borrowed = [trap for trap in detected.advice or () if _lender(trap)]
    unheard = [trap for trap in borrowed if _lender(trap) in left_out]
    rests_on = fingerprint(ADVICE_VERSION, stamps.by_task.get(TRAPS), inputs, unheard)
    if not stamps.is_due(Cached("advice", detected.advice, rests_on)):
        return
    assert run.source
    profile = run.knowledge.profile(table)
    counts = Counts(ExceptionCounter(run.source, run.catalog, table, profile, run.rule_allowance))
    found = await asyncio.to_thread(adviser.advice, counts) if profile.measured_rows else detected.traps
    if counts.is_over_budget:
        message = f"The budget left a filter untested. Raise {budget_flag(run.source)}."
        run.notice(run.catalog.ids[table.ref], message)
        rests_on, unheard = "", borrowed
    known = {trap.identity for trap in found}
    found += tuple(trap for trap in unheard if trap.identity not in known)  # until it can be tested again
    advice = None if found == detected.traps else found
    keep_detected(run, table, replace(detected, advice=advice), Cached("advice", advice, rests_on))


def _lender(trap: Trap) -> str:
    """The other table that it comes from, if any."""
    return trap.carried_from or (trap.of if trap.kind is TrapKind.INHERITED_FILTER else "")


def _inputs(ref: TableRef, team: TeamSql) -> list[Table]:
    written, tables = team.building(ref), team.knowledge.catalog.by_ref
    return [tables[each] for each in (written.inputs if written else ()) if each in tables and each != ref]


def _settled(run: Run, ref: TableRef) -> list[Trap]:
    dismissed = {said.trap.identity for said in run.workspace.state.decisions.said(ref, NoTrap)}
    measured = run.detected[ref].traps if ref in run.detected else ()
    doubted = [trap.doubted(_DISMISSED) for trap in measured if trap.identity in dismissed]
    return [*run.traps.get(ref, ()), *run.suspected.get(ref, ()), *doubted]


def _take_edits(run: Run, table: Table) -> None:
    """A trap that was added by hand counts in the same run."""
    concept_id = run.catalog.ids[table.ref]
    if (document := run.workspace.concepts.get(concept_id)) and TRAPS_KEY in document.fields:
        with suppress(DocumentError):
            beware.take_hand_edits(run.workspace.draft(concept_id))


def _standing(run: Run, table: Table) -> list[Trap]:
    concept_id, detected = run.catalog.ids[table.ref], run.detected.get(table.ref)
    document = run.workspace.concepts.get(concept_id)
    has_any = (detected and detected.advised) or run.claims.said(table.ref, UsualFilter)
    if has_any or (document and TRAPS_KEY in document.fields):
        with suppress(DocumentError):  # writing the facts reports it
            draft = run.workspace.draft(concept_id)
            return beware.standing_traps(draft, found_traps(draft, run, table))
    return traps_in(document) if document else []

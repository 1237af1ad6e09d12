"""Which traps stand for a table, and the starter query that follows them."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from reference_agent.catalog import Table, TableRef
from reference_agent.catalog.claims import UsualFilter
from reference_agent.catalog.traps import Trap, stated, suspected
from reference_agent.documents.tables.concepts import Query
from reference_agent.documents.traps import beware
from reference_agent.documents.traps.fields import TRAPS_KEY, traps_in
from reference_agent.errors import DocumentError
from reference_agent.evidence.traps.starters import starter_query
from reference_agent.pipeline.measuring.traps import TRAPS, keep_detected
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.store.cached import Cached
from reference_agent.store.draft import Draft

STARTERS_VERSION = 1


def put_traps(draft: Draft, run: Run, table: Table) -> None:
    beware.put_traps(draft, _found(draft, run, table), run.catalog)


async def settle_traps(run: Run, coverage: Coverage) -> dict[TableRef, Query | None]:
    """Give the run the traps that the documents are about to state. Returns the starters that were due."""
    for table in (table for table in coverage.admitted if table.ref in coverage.ids):
        concept_id, detected = coverage.ids[table.ref], run.detected.get(table.ref)
        document = run.workspace.concepts.get(concept_id)
        traps = traps_in(document) if document else []
        has_any = (detected and detected.traps) or run.claims.said(table.ref, UsualFilter)
        if has_any or (document and TRAPS_KEY in document.fields):
            with suppress(DocumentError):  # writing the facts reports it
                draft = run.workspace.draft(concept_id)
                traps = beware.standing_traps(draft, _found(draft, run, table))
        run.traps[table.ref], run.suspected[table.ref] = stated(traps), suspected(traps)
    due = {
        coverage.ids[table.ref]: table
        for table in coverage.covered
        if table.ref in run.detected
        and run.stamps(table.ref).is_due(_starter(run, table, run.detected[table.ref].starter))
    }

    async def choose(table: Table) -> None:
        starter = await asyncio.to_thread(starter_query, run.knowledge, run.source, table)
        detected = replace(run.detected[table.ref], starter=starter)
        keep_detected(run, table, detected, _starter(run, table, starter))

    old = {table.ref: run.detected[table.ref].starter for table in due.values()}
    await run.each("Checking starter queries", due, choose)
    return old


def _starter(run: Run, table: Table, starter: Query | None) -> Cached[Query | None]:
    found = run.stamps(table.ref).by_task.get(TRAPS)
    return Cached("starter", starter, (STARTERS_VERSION, found, run.traps[table.ref]))


def _found(draft: Draft, run: Run, table: Table) -> list[Trap]:
    return beware.traps_to_state(draft, table, run.detected.get(table.ref), run.claims, run.catalog.dialect)

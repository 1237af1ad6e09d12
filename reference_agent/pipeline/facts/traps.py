"""Which traps stand for a table, and the starter query that follows them."""

import asyncio
from dataclasses import replace

from reference_agent.catalog import Table, TableRef
from reference_agent.documents.tables.concepts import Query
from reference_agent.documents.traps import beware
from reference_agent.evidence.traps.starters import starter_query
from reference_agent.pipeline.facts.advice import found_traps, settle_advice
from reference_agent.pipeline.measuring.traps import TRAPS, keep_detected
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.store.cached import Cached
from reference_agent.store.draft import Draft

STARTERS_VERSION = 2


def put_traps(draft: Draft, run: Run, table: Table) -> None:
    beware.put_traps(draft, found_traps(draft, run, table), run.catalog)


async def settle_traps(run: Run, coverage: Coverage) -> dict[TableRef, Query | None]:
    """Give the run the traps that the documents are about to state. Returns the starters that were due."""
    await settle_advice(run, coverage)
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

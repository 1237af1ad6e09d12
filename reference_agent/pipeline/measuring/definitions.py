"""The step that runs each definition on the engine, when it is new or its tables were measured."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from functools import cache

from reference_agent.catalog import TableRef
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.evidence.definitions.queries import Compiled
from reference_agent.evidence.definitions.running import Result, run_together
from reference_agent.evidence.privacy.columns import withheld_columns
from reference_agent.okf import markup
from reference_agent.pipeline.run import Run
from reference_agent.sql.parsing import tables_in
from reference_agent.store.cached import Cached
from reference_agent.store.definitions import DefinitionResults
from reference_agent.store.state import fingerprint


async def run_definitions(
    run: Run, knowledge: Knowledge, by_name: Mapping[str, Sequence[Compiled]], covered: Collection[TableRef]
) -> DefinitionResults:
    """Those of one name are run together, so that their figures are of the same rows."""
    results, source, catalog = DefinitionResults(run.workspace.state), run.source, knowledge.catalog
    if source is None:
        return results
    results.keep_only(by_name)
    queries = {name: sorted({each.sql for each in same if each.sql}) for name, same in by_name.items()}
    tables = {
        name: sorted({t for sql in found for t in tables_in(sql, catalog)}) for name, found in queries.items()
    }

    @cache
    def state_of(ref: TableRef) -> str:
        table = catalog.by_ref[ref]
        private = withheld_columns(table, knowledge.profile(table), run.privacy)
        return fingerprint(knowledge.profile(table), sorted(private), run.privacy.no_samples)

    def cached(name: str) -> Cached[list[Result | None]]:
        found = [results.of(name, sql) for sql in queries[name]]
        return Cached(f"definition {name}", found, (queries[name], list(map(state_of, tables[name]))))

    due = {}
    for name, read in tables.items():
        if not read:
            results.keep(name, {})
        elif run.measured.intersection(read) or run.stamps(read[0]).is_due(cached(name)):
            if any(ref in covered for ref in read):
                due[by_name[name][0].definition.concept] = name
            else:  # it waits for a run on its tables, without figures that may have turned private
                kept = ((sql, results.of(name, sql)) for sql in queries[name])
                results.keep(name, {sql: Result(old.problem) for sql, old in kept if old})

    async def work(name: str) -> None:
        found = await asyncio.to_thread(run_together, queries[name], knowledge, source, run.rule_allowance)
        results.keep(name, dict(zip(queries[name], found, strict=True)))
        run.stamps(tables[name][0]).keep(cached(name))
        if not all(result.was_run or result.problem for result in found):
            message = f"Checked by the engine, but not run, to save cost or time: {markup.code(name)}."
            run.notice(by_name[name][0].definition.concept, message)

    await run.each("Running definitions", due, work)
    return results

"""The `enrich` run."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import replace

from reference_agent.agents.models import Model
from reference_agent.documents.traps.merging import resolve_merge
from reference_agent.engines import open_source
from reference_agent.errors import SourceLost
from reference_agent.pipeline import phases
from reference_agent.pipeline.dry_run import plan_run
from reference_agent.pipeline.options import EnrichOptions
from reference_agent.pipeline.report import Report
from reference_agent.pipeline.run import Progress, Run, no_progress
from reference_agent.pipeline.scope.belonging import documented_datasets
from reference_agent.pipeline.scope.coverage import Coverage, plan_coverage
from reference_agent.pipeline.writing import transaction
from reference_agent.store.baseline import forget_reported
from reference_agent.store.pushed import Pushed
from reference_agent.store.workspace import Workspace


async def enrich(
    options: EnrichOptions,
    progress: Progress = no_progress,
    tell: Callable[[Report], object] = lambda _: None,
) -> Report:
    """The flow chart of `docs/architecture.md`. The changes count as reported once `tell` has returned."""
    async with _opened(options, progress) as (run, coverage):
        scope = phases.read_origins(run, coverage, options)
        if options.dry_run:
            run.report.plan = plan_run(run, scope.coverage, scope.evidence, options)
        else:
            changes = phases.prepare_bundle(run, scope)
            measured = await phases.measure(run, scope, changes, options)
            await phases.examine(run, scope, changes, measured)
            await phases.state_facts(run, scope)
            added = await phases.explain(run, scope, options)
            await phases.take_in(run, scope, changes, added)
            await phases.finish(run, scope, changes)
    tell(report := run.closing_report())
    if report.totals:  # the run came to its end
        forget_reported(run.workspace.bundle)
    return report


@asynccontextmanager
async def _opened(options: EnrichOptions, progress: Progress) -> AsyncIterator[tuple[Run, Coverage]]:
    """All that can refuse a run, before anything is spent or written."""
    async with AsyncExitStack() as stack:
        model = None
        if not (options.model.is_none or options.dry_run):
            model = Model(options.model)
            stack.push_async_callback(model.aclose)
        if options.dry_run:
            workspace = Workspace(options.out, options.okf_version)
            workspace.state.saves = False
        else:
            workspace = stack.enter_context(
                transaction(options.out, options.okf_version, commit=options.commit)
            )
            resolve_merge(workspace)
        pushed = Pushed(workspace.state)
        wanted = replace(
            options.source, documented=documented_datasets(workspace.concepts), touches=pushed.touches
        )
        source = stack.enter_context(closing(open_source(options.source_kind, wanted)))
        catalog = await asyncio.to_thread(source.read_catalog)
        await asyncio.to_thread(source.require_queries)
        coverage = plan_coverage(workspace, catalog, options.tables, options.concepts)
        coverage = coverage.with_tables(pushed.without_echoes)
        run = Run(
            workspace,
            coverage.catalog,
            source,
            model,
            options.model,
            force=options.force or bool(options.concepts),
            only=frozenset(options.concepts),
            progress=progress,
            privacy=options.privacy,
        )
        try:
            yield run, coverage
        except SourceLost as error:  # what the run has not finished is still due
            run.fail("source", str(error))

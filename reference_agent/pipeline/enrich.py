"""The `enrich` run."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from reference_agent.agents.models import Model
from reference_agent.documents.traps.merging import resolve_merge
from reference_agent.errors import SourceLost
from reference_agent.pipeline import phases
from reference_agent.pipeline.arguments import Arguments, as_texts
from reference_agent.pipeline.report import Report
from reference_agent.pipeline.run import Progress, Run, no_progress
from reference_agent.pipeline.scope.coverage import Coverage, plan_coverage, source_of
from reference_agent.pipeline.writing import transaction
from reference_agent.store.baseline import forget_reported
from reference_agent.store.pushed import Pushed
from reference_agent.store.workspace import Workspace


async def enrich(
    options: Arguments,
    progress: Progress = no_progress,
    tell: Callable[[Report], object] = lambda _: None,
    commit: bool = False,
) -> Report:
    """The flow chart of `docs/architecture.md`. The changes count as reported once `tell` has returned."""
    async with _opened(options, progress, commit) as (run, coverage):
        scope = phases.read_origins(run, coverage, options)
        if options.dry_run:
            from reference_agent.pipeline.dry_run import plan_run

            run.report.plan = plan_run(run, scope.coverage, scope.evidence, options.crawl_policy())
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
async def _opened(
    options: Arguments, progress: Progress, commit: bool
) -> AsyncIterator[tuple[Run, Coverage]]:
    """All that can refuse a run, before anything is spent or written."""
    async with AsyncExitStack() as stack:
        model, model_options = None, options.model_options()
        if not (model_options.is_none or options.dry_run):
            model = await stack.enter_async_context(aclosing(Model(model_options)))
        if options.dry_run:
            workspace = Workspace(options.out, options.okf_version)
            workspace.state.saves = False
        else:
            workspace = stack.enter_context(transaction(options.out, options.okf_version, commit=commit))
            resolve_merge(workspace)
        pushed = Pushed(workspace.state)
        source = stack.enter_context(source_of(workspace, options, touches=pushed.touches))
        catalog = await asyncio.to_thread(source.read_catalog)
        await asyncio.to_thread(source.require_queries)
        concepts = tuple(name.removesuffix(".md") for name in as_texts(options.concepts))
        coverage = plan_coverage(workspace, catalog, options.table_filter(), concepts)
        coverage = coverage.with_tables(pushed.without_echoes)
        run = Run(
            workspace,
            coverage.catalog,
            source,
            model,
            model_options,
            force=options.force or bool(concepts),
            only=frozenset(coverage.concepts),
            progress=progress,
            privacy=options.privacy(),
        )
        try:
            yield run, coverage
        except SourceLost as error:  # what the run has not finished is still due
            run.fail("source", str(error))

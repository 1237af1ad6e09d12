"""The `enrich` run."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import replace

from reference_agent.agents.models import Model
from reference_agent.documents.traps.merging import resolve_merge
from reference_agent.engines import open_source
from reference_agent.errors import SourceLost
from reference_agent.pipeline.changes import Night
from reference_agent.pipeline.dry_run import plan_run
from reference_agent.pipeline.facts.claims import show_claims
from reference_agent.pipeline.facts.renames import follow_renamed_tables, follow_renames
from reference_agent.pipeline.facts.tables import (
    count_undescribed_columns,
    retire_dropped_tables,
    revisit_facts,
    write_dataset_facts,
    write_facts,
)
from reference_agent.pipeline.facts.traps import settle_traps
from reference_agent.pipeline.measuring.claims import Claims
from reference_agent.pipeline.measuring.joins import Joining
from reference_agent.pipeline.measuring.profiles import Evidence
from reference_agent.pipeline.measuring.traps import find_traps
from reference_agent.pipeline.options import EnrichOptions
from reference_agent.pipeline.privacy.clearing import clear_private_values
from reference_agent.pipeline.privacy.reporting import notice_quoted_values
from reference_agent.pipeline.privacy.shown_sql import mask_models
from reference_agent.pipeline.prose.folders import finish_bundle
from reference_agent.pipeline.prose.tables import describe_datasets, describe_tables
from reference_agent.pipeline.report import Report
from reference_agent.pipeline.run import Progress, Run, no_progress
from reference_agent.pipeline.scope.belonging import documented_datasets
from reference_agent.pipeline.scope.coverage import Coverage, plan_coverage
from reference_agent.pipeline.scope.unmatched import notice_unmatched
from reference_agent.pipeline.writing import transaction
from reference_agent.store.baseline import forget_reported
from reference_agent.store.merging import mark_generated_files
from reference_agent.store.pushed import Pushed
from reference_agent.store.workspace import Workspace


async def enrich(
    options: EnrichOptions,
    progress: Progress = no_progress,
    tell: Callable[[Report], object] = lambda _: None,
) -> Report:
    """source → catalog → evidence and claims → facts → table agent → web agent → indexes, log and viewer.

    The changes count as reported once `tell` has returned.
    """
    async with _begin(options, progress) as (run, coverage, evidence, claims):
        if options.dry_run:
            run.report.plan = plan_run(run, coverage, evidence, options)
            tell(report := run.closing_report())
            return report
        run.workspace.follow_moves([*coverage.datasets, *coverage.ids.values()])
        run.workspace.settle_version()
        mark_generated_files(run.workspace)
        evidence.private.dropped.remember_joins()

        night = Night(run, coverage, evidence)
        joining = Joining(run, coverage, evidence, options)
        await joining.recheck_weakened()
        measured = night.begin_measuring()
        await evidence.measure_tables()
        night.keep()
        mask_models(run, evidence.private, claims.model_sql)
        follow_renames(run, coverage)
        await claims.read_rest()
        await joining.measure()
        await claims.check(measured)
        await find_traps(run, coverage, evidence, measured)
        night.end_measuring()

        clear_private_values(run, coverage, evidence, claims.model_sql)
        follow_renamed_tables(run, coverage)
        retire_dropped_tables(run, coverage, evidence)
        await settle_traps(run, coverage)
        await write_facts(run, coverage, evidence)

        joins_before = set(run.joins)
        await describe_tables(run, coverage, evidence)
        write_dataset_facts(run, coverage)  # its list of tables quotes their new descriptions
        await describe_datasets(run, coverage)

        if options.web.seeds:
            from reference_agent.pipeline.prose.pages import read_documentation

            await read_documentation(run, options.web)
        new_joins = joins_before ^ set(run.joins)
        if new_joins:
            await _follow_privacy(run, coverage, evidence, claims, night)
        show_claims(run, {table.ref for table in coverage.covered})
        await revisit_facts(run, coverage, evidence, new_joins)

        await finish_bundle(run)
        notice_quoted_values(run)
        count_undescribed_columns(run, coverage)
        night.report()
    tell(report := run.closing_report())
    if report.totals:  # the run came to its end
        forget_reported(run.workspace.bundle)
    return report


async def _follow_privacy(
    run: Run, coverage: Coverage, evidence: Evidence, claims: Claims, night: Night
) -> None:
    """A join from the model or a page may make a column private after its values were written."""
    before = run.privacy
    if not (changed := await evidence.follow_privacy()) and run.privacy == before:
        return
    night.keep()
    coverage = replace(coverage, covered=[table for table in coverage.covered if table.ref in changed])
    await claims.check(changed)
    await find_traps(run, coverage, evidence, changed)
    clear_private_values(run, coverage, evidence, claims.model_sql)
    await settle_traps(run, coverage)
    await write_facts(run, coverage, evidence)
    await describe_tables(run, coverage, evidence)
    write_dataset_facts(run, coverage)
    await describe_datasets(run, coverage)


@asynccontextmanager
async def _begin(
    options: EnrichOptions, progress: Progress
) -> AsyncIterator[tuple[Run, Coverage, Evidence, Claims]]:
    """All that can refuse a run, before anything is spent or written."""
    async with AsyncExitStack() as stack:
        model = None
        if not (options.model.is_none or options.dry_run):
            model = Model(options.model)
            stack.push_async_callback(model.close)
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
        claims = Claims(run, options.origins, coverage)
        coverage = claims.read_early()
        notice_unmatched(run, coverage, options.tables)
        try:
            yield run, coverage, Evidence(run, source, coverage, options, claims.models), claims
        except SourceLost as error:  # what the run has not finished is still due
            run.fail("source", str(error))

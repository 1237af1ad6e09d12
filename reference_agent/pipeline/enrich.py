"""The `enrich` run."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing

from reference_agent.agents.models import Model
from reference_agent.engines import open_source
from reference_agent.evidence.survey import Survey
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.describing import describe_dataset, describe_tables
from reference_agent.pipeline.dry_run import plan_run
from reference_agent.pipeline.finishing import finish_bundle
from reference_agent.pipeline.layout import Layout, lay_out
from reference_agent.pipeline.measuring import Evidence
from reference_agent.pipeline.options import EnrichOptions
from reference_agent.pipeline.oversights import notice_oversights
from reference_agent.pipeline.report import Report
from reference_agent.pipeline.run import Progress, Run, no_progress
from reference_agent.pipeline.stating import (
    count_undescribed_columns,
    retire_dropped_tables,
    write_dataset_facts,
    write_facts,
)
from reference_agent.pipeline.web_checks import check_documentation
from reference_agent.store.workspace import Workspace


async def enrich(options: EnrichOptions, progress: Progress = no_progress) -> Report:
    """source → catalog → evidence → facts → table agent → web agent → indexes, log and viewer."""
    async with _begin(options, progress) as (run, layout, evidence):
        if options.dry_run:
            run.report.plan = plan_run(run, layout, evidence, options)
            return run.closing_report()
        run.workspace.follow_moves([layout.dataset_id, *layout.ids.values()])
        run.workspace.settle_version()

        await evidence.measure_tables()
        await evidence.measure_joins()

        retire_dropped_tables(run, layout, evidence)
        await write_facts(run, layout, evidence)

        await describe_tables(run, layout, evidence)
        write_dataset_facts(run, layout)  # its list of tables quotes their new descriptions
        await describe_dataset(run, layout)

        if options.web.seeds:
            from reference_agent.pipeline.web_pass import read_documentation

            await read_documentation(run, options.web)
        check_documentation(run)

        await finish_bundle(run)
        count_undescribed_columns(run, layout)
        return run.closing_report()


@asynccontextmanager
async def _begin(options: EnrichOptions, progress: Progress) -> AsyncIterator[tuple[Run, Layout, Evidence]]:
    """All that can refuse a run, before anything is spent or written."""
    async with AsyncExitStack() as stack:
        model = None
        if not (options.model.is_none or options.dry_run):
            model = Model(options.model)
            stack.push_async_callback(model.close)
        if not options.dry_run:
            stack.enter_context(Bundle(options.out).locked())
        workspace = Workspace(options.out, options.okf_version)
        source = stack.enter_context(closing(open_source(options.source_kind, options.source)))
        dataset = await asyncio.to_thread(source.read_catalog)
        layout = lay_out(workspace, dataset, options.tables, options.concepts)
        run = Run(
            workspace,
            Survey(dataset, layout.ids, source, privacy=options.privacy),
            model,
            options.model,
            force=options.force or bool(options.concepts),
            only=frozenset(options.concepts),
            progress=progress,
        )
        notice_oversights(run, layout, options.tables)
        yield run, layout, Evidence(run, source, layout, options)

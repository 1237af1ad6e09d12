"""What a run would do, found without a billed query, a model call or a write."""

import posixpath
from math import ceil, inf

from reference_agent.agents import estimates
from reference_agent.engines.protocol import BYTES_A_SLOT_SECOND
from reference_agent.evidence.profile.planning import plan_profiles
from reference_agent.pipeline.measuring.profiles import Evidence
from reference_agent.pipeline.privacy.reporting import notice_privacy, withheld_in
from reference_agent.pipeline.prose.folders import folders_to_describe
from reference_agent.pipeline.prose.tables import datasets_to_describe, tables_to_describe
from reference_agent.pipeline.report import Plan
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.web.policy import CrawlPolicy


def plan_run(run: Run, coverage: Coverage, evidence: Evidence, web: CrawlPolicy) -> Plan:
    documents, due = run.workspace.concepts, evidence.due()
    assert run.source
    profiles = plan_profiles(run.source, run.catalog, due, run.privacy, spend=False)
    for table in coverage.covered:
        if refusal := table.problem or profiles.refusals.get(table.ref):
            run.notice(coverage.ids[table.ref], f"Would not be measured: {refusal}")
    notice_privacy(run, coverage)
    described, costs = [], []
    if not run.model_options.is_none:
        tables = tables_to_describe(run, coverage, evidence)
        described = [*tables, *datasets_to_describe(run, coverage)]
        growing = {posixpath.dirname(concept_id) for concept_id in described if concept_id not in documents}
        if not documents and len(coverage.covered) > 1:
            growing |= {"references", "references/joins"}  # if joins are found
        folders = set() if run.only else growing | {folder.path for folder in folders_to_describe(run)}
        guidance = run.model_options.guidance
        costs = [estimates.of_table(table, guidance) for table in tables.values()]
        costs += [estimates.of_dataset(guidance)] * (len(described) - len(tables))
        costs += [estimates.of_folder(guidance)] * len(folders)
    wanted = sum(cost.calls for cost in costs)
    calls = wanted if run.model_options.max_calls is None else min(wanted, run.model_options.max_calls)
    budget = run.source.time_budget
    most = run.catalog.dialect.most_rows_measured or inf
    cells = sum(min(table.rows or 0, most) * len(table.columns) for table in due)
    seconds = budget.guess(len(due), cells) if budget else 0
    return Plan(
        tables=[coverage.ids[table.ref] for table in coverage.covered if not table.problem],
        to_measure=[coverage.ids[table.ref] for table in due],
        to_describe=described,
        to_deprecate=[
            concept_id for concept_id in coverage.gone.values() if not documents[concept_id].deprecated
        ],
        model_calls=calls,
        input_tokens=sum(cost.input_tokens for cost in costs) * calls // max(wanted, 1),
        output_tokens=sum(cost.output_tokens for cost in costs) * calls // max(wanted, 1),
        max_pages=web.max_pages if web.seeds and not run.model_options.is_none else 0,
        bytes=0 if run.source.in_reservation else profiles.bytes,
        slot_seconds=ceil(profiles.bytes / BYTES_A_SLOT_SECOND) if run.source.in_reservation else 0,
        query_seconds=seconds,
        query_cost=budget.in_words(seconds) if budget else "",
        withheld=[each for table in coverage.covered for each in withheld_in(run, table)],
    )

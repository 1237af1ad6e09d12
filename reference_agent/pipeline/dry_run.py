"""What a run would do, found without a billed query, a model call or a write."""

import posixpath

from reference_agent.evidence.profile.profiler import estimate_profiles
from reference_agent.guards.submission import COLUMNS_PER_BATCH
from reference_agent.pipeline.describing import dataset_is_due, tables_to_describe
from reference_agent.pipeline.finishing import folders_to_describe
from reference_agent.pipeline.layout import Layout
from reference_agent.pipeline.measuring import Evidence
from reference_agent.pipeline.options import EnrichOptions
from reference_agent.pipeline.report import Plan
from reference_agent.pipeline.run import Run


def plan_run(run: Run, layout: Layout, evidence: Evidence, options: EnrichOptions) -> Plan:
    survey, documents, due = run.survey, run.workspace.concepts, evidence.due()
    assert survey.source
    described, calls = [], 0
    if not options.model.is_none:
        tables = tables_to_describe(run, layout, evidence)
        described = [*tables, *[layout.dataset_id] * dataset_is_due(run, layout)]
        batches = sum(-(-len(table.columns) // COLUMNS_PER_BATCH) for table in tables.values())
        growing = {posixpath.dirname(concept_id) for concept_id in described if concept_id not in documents}
        if not documents and len(layout.covered) > 1:
            growing |= {"references", "references/joins"}  # if joins are found
        folders = set() if run.only else growing | {folder.path for folder in folders_to_describe(run)}
        calls = batches + len(described) - len(tables) + len(folders)
    return Plan(
        tables=[layout.ids[table.name] for table in layout.covered],
        to_measure=[layout.ids[table.name] for table in due],
        to_describe=described,
        to_deprecate=[
            concept_id for concept_id in layout.gone.values() if not documents[concept_id].deprecated
        ],
        model_calls=calls if options.model.max_calls is None else min(calls, options.model.max_calls),
        max_pages=options.web.max_pages if options.web.seeds and not options.model.is_none else 0,
        bytes=estimate_profiles(survey.source, survey.dataset, due, survey.privacy),
    )

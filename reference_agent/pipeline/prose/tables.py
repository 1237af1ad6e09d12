"""The steps in which the model explains, asked only where its inputs have changed."""

from collections.abc import Iterator

from reference_agent.agents.models import Judgement
from reference_agent.agents.table.inputs import input_tables
from reference_agent.catalog import Dataset, Profile, Table, TableRef
from reference_agent.catalog.claims import Statement
from reference_agent.documents.descriptions.guesses import DUE
from reference_agent.documents.privacy.prose_removal import note_seen
from reference_agent.documents.tables.concepts import Prose, Query, explanations, put_prose, withheld_columns
from reference_agent.evidence.profile.key_hints import NO_HINTS
from reference_agent.pipeline.measuring.claims import keep_models_claims
from reference_agent.pipeline.measuring.profiles import Evidence, schema_fingerprint
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.store.draft import Draft
from reference_agent.store.retired import retired_hashes
from reference_agent.store.state import fingerprint
from reference_agent.store.workspace import actor

_PATIENCE = 40  # a model takes its time over every item


async def describe_tables(run: Run, coverage: Coverage, evidence: Evidence) -> None:
    if (model := run.model) is None:
        return
    from reference_agent.agents.table.agent import TableAgent

    agent = TableAgent(model, run.workspace, run.knowledge, run.source)

    async def describe(table: Table) -> None:
        verdict = await agent.describe_table(table, evidence.key_hints.get(table.ref, NO_HINTS).tested)
        for join in verdict.sound.joins:  # first, since the saved prose marks the table as done
            run.joins.add(join)
        untested: list[Statement] = [*verdict.sound.objections, *explanations(verdict.sound, table)]
        await keep_models_claims(run, table, verdict.sound.rules, untested)
        inputs = _table_inputs(run, table, evidence)
        _save(run, coverage.ids[table.ref], table, verdict, inputs, run.detected[table.ref].starter)

    await run.each("Describing tables", tables_to_describe(run, coverage, evidence), describe, _PATIENCE)


async def describe_datasets(run: Run, coverage: Coverage) -> None:
    if (model := run.model) is None:
        return
    from reference_agent.agents.table.agent import TableAgent

    agent = TableAgent(model, run.workspace, run.knowledge, run.source)

    async def describe(concept_id: str) -> None:
        dataset = coverage.datasets[concept_id]
        verdict = await agent.describe_dataset(concept_id, dataset)
        _save(run, concept_id, dataset, verdict, _dataset_inputs(run, coverage, concept_id))

    due = {name: name for name in datasets_to_describe(run, coverage)}
    await run.each("Describing datasets", due, describe)


def tables_to_describe(run: Run, coverage: Coverage, evidence: Evidence) -> dict[str, Table]:
    """By concept id."""
    return {
        concept_id: table
        for table in coverage.covered
        if table.columns
        and f"{(concept_id := coverage.ids[table.ref])}.md" not in run.workspace.unreadable
        and (
            run.is_forced(concept_id)
            or table.ref not in evidence.current
            or run.workspace.model_inputs(concept_id) != _table_inputs(run, table, evidence)
        )
    }


def datasets_to_describe(run: Run, coverage: Coverage) -> list[str]:
    def is_due(concept_id: str) -> bool:
        if run.only:
            return concept_id in run.only
        inputs = _dataset_inputs(run, coverage, concept_id)
        return run.is_forced(concept_id) or run.workspace.model_inputs(concept_id) != inputs

    return [
        name for name in coverage.datasets if f"{name}.md" not in run.workspace.unreadable and is_due(name)
    ]


def _save(
    run: Run,
    concept_id: str,
    subject: Table | Dataset,
    verdict: Judgement[Prose],
    inputs: str,
    starter: Query | None = None,
) -> None:
    """The sound pieces are kept even if the repairs were cut short, but the concept then stays due."""
    assert run.model
    run.drop(concept_id, verdict.problems)

    def change(draft: Draft) -> None:
        put_prose(draft, verdict.sound, subject, DUE if verdict.cut_short else inputs, starter)
        retired = retired_hashes(run.workspace.state, concept_id)
        note_seen(draft, _seen(run, subject, verdict.sound.read), retired)

    run.workspace.edit(concept_id, change, why="described", by=actor(run.model.name))
    run.described.add(concept_id)
    if verdict.cut_short:
        raise verdict.cut_short


def _seen(run: Run, subject: Table | Dataset, looked_up: set[TableRef]) -> Iterator[tuple[TableRef, str]]:
    """The columns whose values the model may have been shown."""
    if run.privacy.no_samples:
        return
    if isinstance(subject, Table):
        for each in input_tables(subject, run.knowledge):
            named = {name for trap in run.traps.get(each.ref, ()) for name in trap.columns}
            yield from ((each.ref, name) for name in named if not run.knowledge.figures(each, name).private)
    for ref in {*looked_up, subject.ref} if isinstance(subject, Table) else looked_up:
        columns = run.profiles.get(ref, Profile()).columns
        yield from ((ref, name) for name, figures in columns.items() if not figures.private)
        for parent in {join.to_table for join in run.joins.touching(ref) if join.table == ref}:
            if parent in run.detected and (lookup := run.detected[parent].patterns.lookup):
                yield from ((parent, name) for name in lookup.columns[:2])


def _table_inputs(run: Run, table: Table, evidence: Evidence) -> str:
    descriptions = [table.description, *(column.description for column in table.columns)]
    withheld = withheld_columns(run.knowledge, evidence.current[table.ref])
    return fingerprint(schema_fingerprint(table), descriptions, withheld, run.guidance)


def _dataset_inputs(run: Run, coverage: Coverage, dataset_id: str) -> str:
    live = set(coverage.listed[dataset_id]) - set(coverage.gone.values())
    described = {concept_id: bool(run.workspace.model_inputs(concept_id)) for concept_id in live}
    return fingerprint(described, coverage.datasets[dataset_id].description, run.guidance)

"""The table agent: one conversation for a table, a batch of a wide table's columns, or the dataset."""

import asyncio
from collections.abc import Collection
from dataclasses import replace

from reference_agent.agents.models import Judgement, Model, WriteTool, prompt
from reference_agent.agents.read_tools import read_tools
from reference_agent.agents.table.briefing import dataset_message, table_message
from reference_agent.agents.table.inputs import Inputs
from reference_agent.catalog import Dataset, Table
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.documents.tables.concepts import Prose
from reference_agent.engines.protocol import Source
from reference_agent.guards.objections import targets_in, without_objections
from reference_agent.guards.submission import COLUMNS_PER_BATCH, Inspection, Submission, submission_for
from reference_agent.guards.text import Destination, urls_in
from reference_agent.store.workspace import Workspace


class TableAgent:
    def __init__(
        self, model: Model, workspace: Workspace, knowledge: Knowledge, source: Source | None
    ) -> None:
        self._model, self._workspace, self._knowledge, self._source = model, workspace, knowledge, source
        self._instruction = prompt("table")

    async def describe_table(
        self, table: Table, tested_keys: Collection[tuple[str, ...]]
    ) -> Judgement[Prose]:
        knowledge, source = without_objections(self._knowledge, table), self._source
        draft, urls = self._workspace.draft(knowledge.catalog.ids[table.ref]), urls_in(table.resource)
        place = Destination(draft.path, self._workspace.concepts, urls)
        targets = targets_in(table, knowledge, tested_keys)
        inspection = Inspection(knowledge, source, table, place, targets)
        inputs = Inputs(table, knowledge, self._workspace)
        problems = []
        for start in range(0, len(table.columns), COLUMNS_PER_BATCH):
            batch = table.columns[start : start + COLUMNS_PER_BATCH]
            message = await asyncio.to_thread(
                table_message, draft, knowledge, source, table, batch, targets, inputs
            )
            urls |= urls_in(message)
            judgement = await self._converse(message, inspection, len(batch), columns_only=start > 0)
            problems += judgement.problems
            if judgement.cut_short:
                break
        unclear = (each for each in inspection.idle_objections if each.rule != "witnessed")
        return replace(judgement, problems=[*problems, *unclear])

    async def describe_dataset(self, concept_id: str, dataset: Dataset) -> Judgement[Prose]:
        draft = self._workspace.draft(concept_id)
        message = dataset_message(draft, dataset, self._workspace, self._knowledge)
        urls = urls_in(f"{message} {dataset.resource}")
        place = Destination(draft.path, self._workspace.concepts, urls)
        inspection = Inspection(self._knowledge, self._source, None, place)
        return await self._converse(message, inspection, 0)

    async def _converse(
        self, message: str, inspection: Inspection, columns: int, columns_only: bool = False
    ) -> Judgement[Prose]:
        def judge(given: Submission) -> Judgement[Prose]:
            return Judgement(inspection.sound, inspection.problems_in(given, columns_only=columns_only))

        purpose = "Hand in the concept's documentation."
        write = WriteTool("write_concept_doc", purpose, submission_for(columns), judge)
        tools = read_tools(
            self._workspace, self._knowledge, self._source, lambda table: inspection.sound.read.add(table.ref)
        )
        return await self._model.converse(self._instruction, message, write, tools)

"""The table agent: one conversation for a table, a batch of a wide table's columns, or the dataset."""

import asyncio
from dataclasses import replace

from reference_agent.agents.models import Model, Verdict, WriteTool, prompt
from reference_agent.agents.read_tools import read_tools
from reference_agent.agents.table.briefing import dataset_message, table_message
from reference_agent.catalog import Dataset, Table
from reference_agent.documents.joins.sync import JoinBook
from reference_agent.documents.tables.concepts import Prose
from reference_agent.evidence.warehouse import Warehouse
from reference_agent.guards.examples import ExampleGuard
from reference_agent.guards.submission import COLUMNS_PER_BATCH, Inspection, Submission, submission_for
from reference_agent.guards.text import Place, urls_in
from reference_agent.store.claims import ClaimStore
from reference_agent.store.workspace import Workspace


class TableAgent:
    def __init__(
        self, model: Model, workspace: Workspace, warehouse: Warehouse, joins: JoinBook, claims: ClaimStore
    ) -> None:
        self._model, self._workspace, self._warehouse, self._joins = model, workspace, warehouse, joins
        self._claims, self._examples = claims, ExampleGuard(workspace, warehouse, joins)
        self._instruction = prompt("table")

    async def describe_table(self, table: Table) -> Verdict[Prose]:
        draft, joins = (
            self._workspace.draft(self._warehouse.catalog.ids[table.ref]),
            self._joins.touching(table.ref),
        )
        urls = urls_in(table.resource)
        inspection = Inspection(
            self._warehouse, table, Place(draft.path, self._workspace.concepts, urls), self._examples, joins
        )
        problems = []
        for start in range(0, len(table.columns), COLUMNS_PER_BATCH):
            batch = table.columns[start : start + COLUMNS_PER_BATCH]
            message = await asyncio.to_thread(
                table_message, draft, self._warehouse, table, joins, batch, start == 0, self._claims
            )
            urls |= urls_in(message)
            verdict = await self._converse(message, inspection, len(batch), columns_only=start > 0)
            problems += verdict.problems
            if verdict.cut_short:
                break
        return replace(verdict, problems=problems)

    async def describe_dataset(self, concept_id: str, dataset: Dataset) -> Verdict[Prose]:
        draft = self._workspace.draft(concept_id)
        message = dataset_message(draft, dataset, self._workspace, self._warehouse, self._joins)
        urls = urls_in(f"{message} {dataset.resource}")
        inspection = Inspection(
            self._warehouse, None, Place(draft.path, self._workspace.concepts, urls), self._examples
        )
        return await self._converse(message, inspection, 0)

    async def _converse(
        self, message: str, inspection: Inspection, columns: int, columns_only: bool = False
    ) -> Verdict[Prose]:
        def judge(given: Submission) -> Verdict[Prose]:
            return Verdict(inspection.sound, inspection.problems_in(given, columns_only=columns_only))

        purpose = "Hand in the concept's documentation."
        write = WriteTool("write_concept_doc", purpose, submission_for(columns), judge)
        tools = read_tools(
            self._workspace, self._warehouse, lambda table: inspection.sound.read.add(table.ref)
        )
        return await self._model.converse(self._instruction, message, write, tools)

"""The rules of `check`, on the examples that the model hands in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from reference_agent.catalog import Join, Table
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.documents.joins.sync import JoinBook
from reference_agent.evidence.warehouse import Warehouse
from reference_agent.sql.checks import REFUSED, check_query
from reference_agent.sql.parsing import tables_in
from reference_agent.store.joins import rejected_joins
from reference_agent.store.workspace import Workspace


@dataclass(frozen=True)
class ExampleGuard:
    workspace: Workspace
    warehouse: Warehouse
    joins: JoinBook

    def problems(self, sql: str, subject: Table | None, proposed: Sequence[Join]) -> list[str]:
        """Why a query that runs is wrong all the same. No comment silences a rule here."""
        catalog, concepts = self.warehouse.catalog, self.workspace.concepts
        read = tables_in(sql, catalog)
        documents = {ref: concepts[catalog.ids[ref]] for ref in read if catalog.ids.get(ref) in concepts}
        knowledge = Knowledge(
            catalog,
            self.warehouse.profiles,
            traps=self.warehouse.traps,
            joins=[
                *{join.identity: join for ref in sorted(read) for join in self.joins.touching(ref)}.values(),
                *proposed,
            ],
            rejected_joins=self._rejected,
            deprecated={ref for ref, document in documents.items() if document.deprecated},
        )
        # A copy's own document, or a deprecated table's, may show how to read it.
        excused = ("copy", "deprecated-table") if subject and subject.ref in read else ()
        return [str(problem) for problem in check_query(sql, knowledge, (*REFUSED, *excused))]

    @cached_property
    def _rejected(self) -> list[Join]:
        return rejected_joins(self.workspace.state)

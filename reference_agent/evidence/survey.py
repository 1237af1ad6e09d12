"""What a run knows of its dataset."""

from dataclasses import dataclass, field
from functools import cached_property

from reference_agent.catalog import Dataset, Profile, Table
from reference_agent.engines import Source
from reference_agent.evidence.examples import query_problems
from reference_agent.evidence.privacy.settings import Privacy
from reference_agent.sql.parsing import static_problems, tables_in


@dataclass
class Survey:
    dataset: Dataset
    ids: dict[str, str]  # by table name, the concept id of each table that has or gets a document
    source: Source | None = None  # None where only the bundle's schemas are at hand
    profiles: dict[str, Profile] = field(default_factory=dict)  # those that fit today's schema and privacy
    privacy: Privacy = field(default_factory=Privacy)

    @cached_property
    def tables(self) -> dict[str, Table]:
        """By concept id."""
        return {concept_id: self.dataset.by_name[name] for name, concept_id in self.ids.items()}

    def find_table(self, name: str) -> Table | None:
        """The table that a model means by a name, a concept id or a qualified name."""
        if name in self.ids or name in self.tables:
            return self.tables.get(name) or self.dataset.by_name[name]
        bare = name.strip('`"*').rpartition(".")[2].strip('`"').casefold()
        found = [table for table in self.tables.values() if table.name.casefold() == bare]
        return found[0] if len(found) == 1 else None

    def sql_problems(self, sql: str) -> list[str]:
        """Why a query may not land: by parsing, and then by the engine if there is one."""
        if left_out := sorted(tables_in(sql, self.dataset) - self.ids.keys()):
            return [f"The table {left_out[0]} is not part of this bundle; leave it out."]
        if self.source is None:
            return static_problems(sql, self.dataset)
        return query_problems(sql, self.source, self.dataset, self.profiles, self.privacy)

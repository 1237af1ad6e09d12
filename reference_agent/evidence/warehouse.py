"""What a run knows of the warehouse: its tables, their figures, and the way to ask for more."""

from dataclasses import dataclass, field

from reference_agent.catalog import Catalog, Profile, TableRef
from reference_agent.catalog.privacy import Privacy
from reference_agent.catalog.traps import Trap
from reference_agent.engines import Source
from reference_agent.evidence.examples import query_problems
from reference_agent.sql.parsing import static_problems, tables_in


@dataclass
class Warehouse:
    catalog: Catalog
    source: Source | None = None  # None where only the bundle's schemas are at hand
    profiles: dict[TableRef, Profile] = field(default_factory=dict)  # that fit today's schema and privacy
    privacy: Privacy = field(default_factory=Privacy)
    traps: dict[TableRef, list[Trap]] = field(default_factory=dict)  # that stand, a person's included
    definitions: dict[TableRef, str] = field(default_factory=dict)  # each view's SQL, as it may be shown

    def sql_problems(self, sql: str) -> list[str]:
        """Why a query may not land: by parsing, and then by the engine if there is one."""
        if left_out := sorted(tables_in(sql, self.catalog) - self.catalog.ids.keys()):
            return [f"The table {left_out[0]} is not part of this bundle; leave it out."]
        if self.source is None:
            return static_problems(sql, self.catalog)
        return query_problems(sql, self.source, self.catalog, self.profiles, self.privacy)

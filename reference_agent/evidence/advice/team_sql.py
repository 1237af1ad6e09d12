"""The SQL that the team has written: its views, dbt's models and metrics, and the queries that recur."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from reference_agent.catalog import Origin, Table, TableRef
from reference_agent.catalog.claims import BuiltFrom, Example, Metric
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.traps import Trap
from reference_agent.evidence.definitions.queries import compiled
from reference_agent.evidence.lineage.tracing import TableSql, Tracer
from reference_agent.evidence.origins.history.filters import FilterKey, filters_in
from reference_agent.evidence.origins.history.literals import Literals
from reference_agent.evidence.origins.history.queries import ParsedQuery
from reference_agent.sql.checks.query import Query
from reference_agent.sql.flow.model import Read
from reference_agent.sql.resolution import Resolution


@dataclass(frozen=True)
class Written:
    """One statement."""

    sql: str
    origin: Origin
    inputs: tuple[TableRef, ...]
    builds: TableRef | None = None  # the view or model; none for a query


class TeamSql:
    """It goes by the stored SQL, in which private literals are masked, and parses only what is asked for."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self._queries: dict[Written, Query | None] = {}
        self._reading: dict[TableRef, list[Written]] = defaultdict(list)
        self._building: dict[TableRef, Written] = {}
        for table in knowledge.catalog.tables:
            for written in dict.fromkeys(self._written_on(table)):
                if written.builds:
                    self._building[written.builds] = written
                for ref in set(written.inputs) - {written.builds}:
                    self._reading[ref].append(written)

    def reading(self, table: TableRef) -> list[Written]:
        return self._reading.get(table, [])

    def building(self, table: TableRef) -> Written | None:
        return self._building.get(table)

    def downstream(self, table: TableRef) -> list[Written]:
        """All that reads the table, or what is made from it."""
        tables = reachable([table], lambda ref: (w.builds for w in self.reading(ref) if w.builds))
        return [written for ref in tables for written in self.reading(ref)]

    def query(self, written: Written) -> Query | None:
        """None if it cannot be read."""
        if written not in self._queries:
            names = self._resolved(written)
            query = Query(names, self.knowledge) if names else None
            try:
                self._queries[written] = query if query and query.flow.reads else None
            except RecursionError:
                self._queries[written] = None
        return self._queries[written]

    def reads_of(self, written: Written, table: TableRef) -> list[Read]:
        query = self.query(written)
        return [read for read in query.flow.reads if read.table.ref == table] if query else []

    def passes_on(self, written: Written, table: TableRef) -> bool:
        """Whether a view's or model's rows are rows of the table, perhaps with columns looked up."""
        if not (written.builds and (query := self.query(written))):
            return False
        flow = query.flow
        # The arms of a union lead alike, and it has no joins of its own.
        leading = flow.listed[:1] if flow.result.reads else [r for r in flow.listed if not r.is_optional]
        return any(read.table.ref == table for read in leading)

    def filters_of(self, written: Written) -> set[FilterKey]:
        query = self.query(written)
        return self._filters(query.names) if query else set()

    def meaning(self, table: Table, trap: Trap) -> set[FilterKey]:
        """What the trap's filter tests, however it is spelled; empty if that cannot be told."""
        select = f"SELECT 1 FROM {table.sql_name} WHERE {trap.filter}"
        names = self._resolved(Written(select, trap.origin, (table.ref,))) if trap.filter else None
        return self._filters(names) if names else set()

    def with_only(self, written: Written, table: TableRef, trap: Trap) -> Query | None:
        """For the rules of `check` to judge it as if this were the one trap."""
        query = self.query(written)
        return query and query.knowing(replace(self.knowledge, traps={table: [trap]}))

    def _filters(self, names: Resolution) -> set[FilterKey]:
        return {each.key for each in filters_in(ParsedQuery(names, self.knowledge.catalog, self._literals))}

    def _resolved(self, written: Written) -> Resolution | None:
        inputs = written.inputs
        found = self._tracer.read(TableSql(written.builds or inputs[0], "dbt", written.sql, inputs))
        is_known = found and all(t.ref in self.knowledge.catalog.by_ref for _, t in found[1].tables)
        return found[1] if found and is_known else None

    @cached_property
    def _tracer(self) -> Tracer:
        return Tracer(self.knowledge.catalog)

    @cached_property
    def _literals(self) -> Literals:
        return Literals(self.knowledge.profiles, self.knowledge.privacy)

    def _written_on(self, table: Table) -> Iterator[Written]:
        claims = [checked.claim for checked in self.knowledge.claims.get(table.ref, ())]
        model = next((c for c in claims if isinstance(c.statement, BuiltFrom) and c.statement.sql), None)
        if view_sql := self.knowledge.view_sql.get(table.ref):
            yield Written(view_sql, model.origin if model else Origin.SOURCE, table.inputs, table.ref)
        elif model and isinstance(model.statement, BuiltFrom):
            yield Written(model.statement.sql, model.origin, model.statement.tables, table.ref)
        for claim in claims:
            said = claim.statement
            if isinstance(said, Example) and said.sql and claim.origin is not Origin.MODEL:
                yield Written(said.sql, claim.origin, (table.ref,))
            elif isinstance(said, Metric) and said.defined_as and claim.origin is not Origin.PAGE:
                # As the team runs it, so with none of our advice. A formula has no SQL of its own here.
                bare = replace(self.knowledge, traps={}, definitions={})
                if sql := compiled(said.defined_as, bare).sql:
                    yield Written(sql, claim.origin, (table.ref, *said.other_tables))

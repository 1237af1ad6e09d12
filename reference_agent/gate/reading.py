"""One query, read over the tables before the change or after it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from reference_agent.catalog import Table, TableRef
from reference_agent.catalog.claims import KEPT_SQL, BuiltFrom
from reference_agent.catalog.lineage import OTHERS
from reference_agent.catalog.lookup import name_parts
from reference_agent.evidence.origins.dbt.lineage import INLINED, readable, table_sql
from reference_agent.evidence.privacy.literals import MASK
from reference_agent.evidence.review import privacy_test, review
from reference_agent.findings import Finding
from reference_agent.gate.change import Change
from reference_agent.gate.rules import uneven_union, unknown_column
from reference_agent.gate.tables import ChangedTables
from reference_agent.sql.checks import NAMES, OF_CHECK, refusals
from reference_agent.sql.checks.query import Query
from reference_agent.sql.lenient import resolve_leniently
from reference_agent.sql.parsing import UNREADABLE, UnreadableSql
from reference_agent.sql.shapes import Shape
from reference_agent.store.claims import ClaimStore

_LITERAL = re.compile(r"'[^'`]*'|\b\d+(?:\.\d+)?\b")
_OF_THE_GATE = (unknown_column, uneven_union)
_REFUSALS = (*NAMES, refusals.ambiguous_column, *_OF_THE_GATE)


@dataclass(frozen=True)
class ReadQuery:
    tables: ChangedTables
    sql: str
    names: Mapping[str, TableRef]  # by which the SQL calls tables, in lower case, where the catalog does not
    is_after: bool = True
    is_whole: bool = False  # it is judged by all rules, and not only by its names

    @property
    def before(self) -> "ReadQuery":
        return replace(self, is_after=False)

    @cached_property
    def refs(self) -> list[TableRef]:
        """All that it may read."""
        return list(dict.fromkeys([*self.names.values(), *self.tables.named_in(self.sql)]))

    @cached_property
    def query(self) -> Query | None:
        knowledge = self.tables.knowledge(self.refs, self.is_after, self.is_whole)

        def find(node: exp.Table) -> Table | None:
            parts = [part.name.casefold() for part in node.parts]
            written = (".".join(parts[-length:]) for length in ((3, 2) if parts[1:] else (1,)))
            ref = next(filter(None, map(self.names.get, written)), None)
            return knowledge.catalog.by_ref[ref] if ref else None

        try:
            names = resolve_leniently(self.sql, knowledge.catalog, find=find, inlined=INLINED)
        except UnreadableSql:
            return None
        return Query(names, knowledge, privacy_test(knowledge))

    @cached_property
    def findings(self) -> list[Finding]:
        """Empty if it cannot be read."""
        if not self.query:
            return []
        rules = (*OF_CHECK, *_OF_THE_GATE) if self.is_whole else _REFUSALS
        found = review(self.sql, self.query.knowledge, rules=rules, query=self.query)
        return [each for each in found if each.rule != UNREADABLE]

    @property
    def outputs(self) -> dict[str, Shape]:
        """By name, as the engine compares it. With `*` if there may be more."""
        fields = (self.query and self.query.names.output.fields) or {OTHERS: Shape()}
        return {name: shape for name, shape in fields.items() if not name.startswith("#")}

    @property
    def reads(self) -> list[TableRef]:
        return [table.ref for _, table in self.query.names.tables] if self.query else self.refs

    def beyond(self, other: "ReadQuery | None") -> list[Finding]:
        """Its findings that the other lacks."""
        is_masked = other and MASK in other.sql

        def gist(finding: Finding) -> tuple[str, str]:
            return finding.rule, _LITERAL.sub(MASK, finding.message) if is_masked else finding.message

        known = set(map(gist, other.findings if other else ()))
        return [each for each in self.findings if gist(each) not in known]


def reading_of(change: Change, node_id: str, is_whole: bool = False) -> ReadQuery:
    """Of a model, a snapshot or a test, as the manifest has it."""
    project, node = change.project, change.nodes[node_id]
    made = table_sql(project, node_id)
    refs = {project.refs[read]: change.refs[read] for read in project.stored_inputs(node.inputs)}
    refs |= {project.refs[read]: change.refs[read] for read in node.inputs if read in change.refs}
    names = {name: refs[ref] for name, ref in made.names.items() if "." in name}
    for read in node.inputs:
        if read in change.refs and not change.nodes[read].is_table:
            names[f"{INLINED}{change.nodes[read].table_name}".casefold()] = change.refs[read]
    if node.relation_name and node_id in change.refs:  # as `{{ this }}` is compiled
        names[".".join(name_parts(node.relation_name)).casefold()] = change.refs[node_id]
    return ReadQuery(change.tables, made.sql, names, is_whole=is_whole)


def earlier_reading(change: Change, node_id: str, is_whole: bool) -> ReadQuery | None:
    """Of the SQL that the bundle keeps, in which private literals are masked."""
    ref = change.refs[node_id]
    built = [each.sql for each, _ in ClaimStore(change.graph.state, ref).said(ref, BuiltFrom)]
    if not built or not built[0]:
        return None
    sql = readable(built[0]) if "{{" in built[0] or "{%" in built[0] else built[0]
    inlined = {
        f"{INLINED}{each.split('.', 2)[-1]}".casefold(): old.table
        for each, old in (change.known.nodes.items() if INLINED in sql else ())
        if not old.stored_as
    }
    names = {name: table for name, table in inlined.items() if name in sql.casefold()}
    reading = ReadQuery(change.tables, sql, names, is_after=False, is_whole=is_whole)
    return reading if reading.query and len(sql) < KEPT_SQL else None

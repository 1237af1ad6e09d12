"""Keeping private values out of stored claims."""

import hashlib
import re
from collections.abc import Container
from dataclasses import replace

from reference_agent.catalog import Catalog, Table, TableRef
from reference_agent.catalog.claims import Claim, Example, JoinsTo, Metric, Place, Values, Withheld
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.evidence.claims.conditions import compared_with_literals, conditions_of, enclosed
from reference_agent.evidence.privacy.columns import withheld_columns
from reference_agent.sql.checks.examples import private_literal
from reference_agent.sql.checks.query import Query
from reference_agent.sql.parsing import UnreadableSql, resolve, tables_in

_LITERAL = re.compile(r"['\"$]|(?<!\w)\d")


def compares_private(sql: str, catalog: Catalog, private: Container[tuple[TableRef, str]]) -> bool:
    """Whether a query compares one of these columns with a value."""
    if not _LITERAL.search(sql):
        return False
    try:
        names = resolve(sql, catalog)
    except UnreadableSql:
        return False
    return any(private_literal(Query(names, Knowledge(catalog), lambda *column: column in private)))


class Screen:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._catalog = knowledge, knowledge.catalog
        self._private: dict[TableRef, set[str]] = {}

    def __call__(self, claim: Claim) -> Claim:
        """The claim as it may be stored."""
        statement = claim.statement
        if not (quoted := self._quoted(claim)):
            return claim
        if isinstance(statement, Metric):
            definition = "Its query is withheld, since it compares a private column with a value."
            return replace(claim, statement=replace(statement, defined_as=None, definition=definition))
        digest = hashlib.sha256(repr((statement, claim.place)).encode(errors="replace")).hexdigest()[:6]
        # The place goes too: dbt names a test after the values that it lists.
        return replace(claim, statement=Withheld(tuple(sorted(quoted)), digest), place=Place())

    def withholds(self, claim: Claim) -> bool:
        return bool(self._quoted(claim))

    def _quoted(self, claim: Claim) -> set[str]:
        """The columns whose values are withheld, and of which the claim may quote one."""
        statement, dialect = claim.statement, self._catalog.dialect
        conditions = [(claim.table, condition) for condition in conditions_of(statement)]
        if isinstance(statement, JoinsTo) and statement.to_where:
            conditions.append((statement.to_table, statement.to_where))
        if isinstance(statement, Example) and statement.sql:
            others = self._read_by(statement.sql)
            conditions += [(ref, enclosed(statement.sql)) for ref in (claim.table, *others)]
        if isinstance(statement, Metric) and statement.defined_as:
            refs = claim.table, *statement.other_tables
            conditions += [(ref, enclosed(sql)) for ref in refs for sql in statement.defined_as.sql_parts]
        if isinstance(statement, JoinsTo) and statement.on:
            conditions += [(claim.table, statement.on), (statement.to_table, statement.on)]
        quoted = set()
        for ref, condition in conditions:
            if (table := self._catalog.by_ref.get(ref)) and (private := self._withheld(table)):
                quoted |= compared_with_literals(condition, table, dialect) & private
        if isinstance(statement, Values) and (table := self._catalog.by_ref.get(claim.table)):
            quoted |= {statement.column} & self._withheld(table)
        return quoted

    def _read_by(self, sql: str) -> tuple[TableRef, ...]:
        return tuple(sorted(tables_in(sql, self._catalog))) if _LITERAL.search(sql) else ()

    def _withheld(self, table: Table) -> set[str]:
        if table.ref not in self._private:
            privacy, profile = self._knowledge.privacy, self._knowledge.profile(table)
            private = table.by_name if privacy.no_samples else withheld_columns(table, profile, privacy)
            self._private[table.ref] = set(private)
        return self._private[table.ref]

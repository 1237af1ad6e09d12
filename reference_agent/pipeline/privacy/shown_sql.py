"""The step that masks literals in the SQL of views and models, before it is stored, shown or sent."""

from collections.abc import Mapping
from dataclasses import replace

from reference_agent.catalog import Column, Kind, Table, TableRef
from reference_agent.catalog.claims import KEPT_SQL, BuiltFrom
from reference_agent.catalog.lineage import OTHERS, ColumnRef
from reference_agent.evidence.lineage.tracing import TableSql, view_sql
from reference_agent.evidence.privacy.columns import private_columns
from reference_agent.evidence.privacy.literals import MASK, Masked, masked
from reference_agent.pipeline.privacy.deciding import PrivateColumns
from reference_agent.pipeline.run import Run


class SqlScreen:
    """It goes by what is private when it is made."""

    def __init__(self, run: Run, private: PrivateColumns) -> None:
        self._run, self._private = run, private
        self.columns = private.everywhere().keys()
        self.holders = {column.table for column in self.columns}

    def view(self, view: Table) -> Masked:
        return self._masked(view_sql(self._private.catalog, view))

    def mask_models(self, manifest_sql: Mapping[TableRef, str]) -> None:
        """Store each model's SQL as it may be kept."""
        claims = self._run.claims
        for ref in sorted(claims.tables):
            for built, checked in claims.said(ref, BuiltFrom):
                made = TableSql(ref, "dbt", built.sql, tuple(self._private.lineage.inputs(ref)))
                kept = self._masked(made) if len(built.sql) < KEPT_SQL or ref not in manifest_sql else None
                sql = kept.sql if kept else ""
                self._run.withdrawn.update(kept.hidden if kept else ())
                if manifest_sql.get(ref, built.sql) != built.sql:
                    # Compiling may put in the time of day, which is no reason to change a file.
                    fresh = self._masked(replace(made, sql=manifest_sql[ref])).sql[:KEPT_SQL]
                    sql = sql if sql and sql.count(MASK) == fresh.count(MASK) else fresh
                if sql != built.sql:
                    claims.restate(checked, replace(built, sql=sql))

    def _masked(self, made: TableSql) -> Masked:
        private = self._private
        tables = {made.table, *private.lineage.inputs(made.table)}
        may_meet = not tables.isdisjoint(self.holders) or not tables <= private.catalog.by_ref.keys()
        return masked(made, private.tracer, self._is_private, may_meet, self._run.privacy.no_samples)

    def _is_private(self, ref: TableRef, name: str) -> bool:
        column = self._private.lineage.column(ColumnRef(ref, name))
        if column in self.columns or column.table in self._private.catalog.by_ref:
            return column in self.columns
        # The lineage lacks a column of another dataset that only a filter reads.
        prefix, _, table = column.table.rpartition(".")
        outside = Table(table, "", "", (Column((column.column,), "", Kind.TEXT),), prefix=prefix)
        return (ref, OTHERS) in self.columns or bool(private_columns(outside, self._run.privacy))

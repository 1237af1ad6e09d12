"""The source as `eval` uses it: under the bundle's privacy, the engine's lock-down and the byte budget."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from reference_agent.agents.task.agent import schema_text
from reference_agent.catalog import Measurement, Table
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.privacy import Privacy
from reference_agent.documents.reading.view import BundleView
from reference_agent.engines import NotAffordable, QueryError, Row, Source
from reference_agent.errors import UsageError
from reference_agent.evidence.privacy.columns import private_columns, safe_sample
from reference_agent.evidence.privacy.scrubbing import scrubbed
from reference_agent.evidence.review import review
from reference_agent.pipeline.arguments import TableFilter
from reference_agent.pipeline.measuring.profiles import schema_fingerprint
from reference_agent.pipeline.scope.coverage import plan_coverage
from reference_agent.sql.checks import RUNNABLE
from reference_agent.sql.parsing import tables_in
from reference_agent.store.choices import with_remembered
from reference_agent.store.state import fingerprint
from reference_agent.store.workspace import Workspace

SAMPLE_ROWS = 3
SECONDS = 60.0  # a team's real questions take longer than an example may
MAX_ROWS = 10_000
MAX_TABLES = 80  # in the schema that the model is shown


class Failed(Exception):
    """A query did not run. The message holds no private value."""


class Runner:
    def __init__(self, workspace: Workspace, source: Source, tables: TableFilter, privacy: Privacy) -> None:
        coverage = plan_coverage(workspace, source.read_catalog(), tables)
        source.require_queries()
        self._source, self._catalog = source, coverage.catalog
        self._privacy = with_remembered(privacy, workspace.state)
        self._tables = {coverage.ids[table.ref]: table for table in coverage.covered}
        self._tables = {name: table for name, table in self._tables.items() if name in workspace.concepts}
        if not self._tables:
            raise UsageError("The bundle describes no table of this source. Run `enrich` first.")
        view = BundleView(workspace.concepts, workspace.state)
        stored = ((table.ref, view.measurement(name)) for name, table in self._tables.items())
        self._measured = {ref: measured for ref, measured in stored if measured}
        self._profiles = {ref: measured.profile for ref, measured in self._measured.items()}
        self._text_of = cache(self._describe)
        for table in self._tables.values():
            self._require_privacy(table)

    @property
    def is_too_large(self) -> bool:
        return len(self._tables) > MAX_TABLES

    def schema(self, likeliest: Sequence[str]) -> str:
        """All tables, or only the likeliest of a bundle that no request could hold."""
        names = [name for name in self._tables if not self.is_too_large or name in likeliest]
        return "\n\n".join([f"SQL dialect: {self._catalog.dialect.title}", *map(self._text_of, names)])

    def run(self, sql: str) -> list[Row]:
        """Raises `Failed`, or `NotAffordable` where only the budget is at fault."""
        read = [self._catalog.by_ref[ref] for ref in sorted(tables_in(sql, self._catalog))]
        if left_out := [table.ref for table in read if self._catalog.ids.get(table.ref) not in self._tables]:
            raise Failed(f"The table {left_out[0]} is not part of this bundle.")
        public = tuple(name for table in read for name in self._privacy_of(table).public_columns)
        privacy = replace(self._privacy, public_columns=public)
        if found := review(sql, Knowledge(self._catalog, self._profiles, privacy=privacy), rules=RUNNABLE):
            raise Failed(" ".join(each.text for each in found))
        try:
            fetched = self._source.run_untrusted(sql, MAX_ROWS + 1, SECONDS)
        except NotAffordable:
            raise
        except QueryError as error:
            raise Failed(f"The engine refused the query: {scrubbed(error, read, sql)}") from None
        if fetched.is_cut:
            raise Failed("The query's result is too large.")
        if len(fetched.rows) > MAX_ROWS:
            raise Failed(f"The query returns over {MAX_ROWS:,} rows.")
        return fetched.rows

    def _describe(self, concept_id: str) -> str:
        table, rows = self._tables[concept_id], []
        if (measured := self._measured.get(table.ref)) and _allows_values(table, measured):
            rows = safe_sample(self._source, table, measured.profile, self._privacy_of(table), SAMPLE_ROWS)
        return schema_text(self._catalog, table, rows)

    def _privacy_of(self, table: Table) -> Privacy:
        """With the columns that `enrich` was told are public."""
        public = self._measured[table.ref].public if table.ref in self._measured else ()
        return replace(self._privacy, public_columns=tuple(f"{table.ref}.{name}" for name in public))

    def _require_privacy(self, table: Table) -> None:
        """The context comes from the bundle, so that must withhold all that is private today."""
        if not (measured := self._measured.get(table.ref)):
            return
        private = (
            table.by_name if self._privacy.no_samples else private_columns(table, self._privacy_of(table))
        )
        for name, figures in measured.profile.columns.items():
            if name in private and (figures.values or figures.low or figures.high):
                raise UsageError(
                    f"The bundle shows values of {table.ref}.{name}, which is to be private. "
                    "Run `enrich` with the same privacy flags first."
                )


def _allows_values(table: Table, measured: Measurement) -> bool:
    """Whether it was screened with today's columns, and not under --no-samples."""
    return measured.inputs == fingerprint(schema_fingerprint(table), measured.private, False)

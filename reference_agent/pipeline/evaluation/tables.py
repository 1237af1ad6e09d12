"""The tables that `eval` may read, and their schema for the model, under the bundle's privacy."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from reference_agent.agents.task.agent import schema_text
from reference_agent.catalog import Catalog, Measurement, Table
from reference_agent.catalog.privacy import Privacy
from reference_agent.documents.reading.schemas import TABLE_KEY
from reference_agent.documents.reading.view import BundleView
from reference_agent.engines import Source
from reference_agent.errors import UsageError
from reference_agent.evidence.privacy.columns import private_columns, safe_sample, withheld_columns
from reference_agent.okf.document import Document
from reference_agent.pipeline.arguments import Arguments
from reference_agent.pipeline.measuring.profiles import schema_fingerprint
from reference_agent.pipeline.scope.belonging import is_of
from reference_agent.pipeline.scope.coverage import plan_coverage
from reference_agent.store.choices import with_remembered
from reference_agent.store.state import fingerprint
from reference_agent.store.workspace import Workspace

SAMPLE_ROWS = 3
MAX_TABLES = 80  # in the schema that the model is shown


class Tables:
    def __init__(self, workspace: Workspace, source: Source, live: Catalog, options: Arguments) -> None:
        coverage = plan_coverage(workspace, live, options.table_filter())
        source.require_queries()
        self._source, self._catalog = source, coverage.catalog
        self._privacy = with_remembered(options.privacy(), workspace.state)
        self._tables = {coverage.ids[table.ref]: table for table in coverage.covered}
        self._tables = {name: table for name, table in self._tables.items() if name in workspace.concepts}
        if not self._tables:
            raise UsageError("The bundle describes no table of this source. Run `enrich` first.")
        view = BundleView(workspace.concepts, workspace.state)
        stored = ((table.ref, view.measurement(name)) for name, table in self._tables.items())
        self._measured = {ref: measured for ref, measured in stored if measured}
        self._left_out = [t.ref for t in live.tables if coverage.ids.get(t.ref) not in self._tables]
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

    def includes(self, document: Document) -> bool:
        return is_of(self._catalog, document) and document.fields.get(TABLE_KEY) not in self._left_out

    def require_withheld(self) -> None:
        """Before the model may query: `query` knows only what the bundle withholds."""
        for table in (each for each in self._tables.values() if each.ref in self._measured):
            measured = self._measured[table.ref]
            withheld = {*measured.private, *withheld_columns(table, measured.profile, Privacy())}
            if names := private_columns(table, self._privacy_of(table)).keys() - withheld:
                raise _not_withheld(table, min(names))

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
                raise _not_withheld(table, name)


def _not_withheld(table: Table, column: str) -> UsageError:
    return UsageError(
        f"The bundle shows values of {table.ref}.{column}, which is to be private. "
        "Run `enrich` with the same privacy flags first."
    )


def _allows_values(table: Table, measured: Measurement) -> bool:
    """Whether it was screened with today's columns, and not under --no-samples."""
    return measured.inputs == fingerprint(schema_fingerprint(table), measured.private, False)

"""The step that takes what has become private out of every document, whichever tables the run covers.

It goes by what each document shows, not by what has changed, so it also finds what a merge brought back.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from reference_agent.catalog import ColumnProfile, Origin, Profile, Reason, Table, TableRef
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.documents.privacy.shown_values import ShownValues, label_sources
from reference_agent.documents.reading.schemas import described_table
from reference_agent.documents.tables.claims import ClaimWriter
from reference_agent.documents.traps.fields import traps_in
from reference_agent.evidence.claims.conditions import compared_with_literals
from reference_agent.evidence.privacy.columns import released_columns
from reference_agent.evidence.privacy.literals import Masked
from reference_agent.evidence.privacy.values import holds_private_value
from reference_agent.pipeline.measuring.profiles import Evidence
from reference_agent.pipeline.measuring.traps import forget_advice, forget_outdated_traps
from reference_agent.pipeline.privacy.prose import WHY, ProseClearing
from reference_agent.pipeline.privacy.reporting import entry
from reference_agent.pipeline.privacy.shown_sql import SqlScreen
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.sql.parsing import tables_in
from reference_agent.store.catalog import CatalogStore
from reference_agent.store.draft import Draft
from reference_agent.store.ownership import Record, stored_record
from reference_agent.store.quoting import ALL_VALUES


class ValueClearing:
    """The run's own tables get their new figures afterwards."""

    def __init__(self, run: Run, coverage: Coverage, evidence: Evidence) -> None:
        self._run, self._coverage, self._evidence = run, coverage, evidence
        self._workspace, self._privacy = run.workspace, run.privacy
        self._private, self._screen = evidence.private, SqlScreen(run, evidence.private)
        self._of_people = {ref for ref, _ in run.privacy.of_people}
        self._rewritten = {table.ref for table in coverage.covered if not table.problem}
        known = {**coverage.absent, **coverage.ids}
        self._ids = {ref: name for ref, name in known.items() if name in run.workspace.concepts}

    def clear(self, manifest_sql: Mapping[TableRef, str]) -> None:
        """What quotes a value goes before what shows it, so that the value is still known after a crash."""
        run = self._run
        views = (table for table in self._coverage.catalog.tables if table.view_sql)
        run.view_sql = {view.ref: self._screen.view(view).sql for view in views}
        excess = {ref: found for ref in self._ids if (found := self._excess(ref))}
        for ref, shown in excess.items():
            forget_advice(run, ref, self._ids[ref], shown.traps)
        self._screen.mask_models(manifest_sql)
        run.withdrawn.update(*(each.values for each in excess.values()))
        self._keep_only_secrets(run.withdrawn)
        if self._screen.columns or excess or self._privacy.no_samples:
            tables = {name: (ref, excess.get(ref)) for ref, name in self._ids.items()}
            ProseClearing(run, self._private.catalog, self._screen.columns).clear(tables)
        for ref in self._ids.keys() - self._rewritten:
            with run.attempt(concept_id := self._ids[ref]):
                if ref in excess:
                    change = partial(self._withhold, ref=ref, shown=excess[ref])
                    self._workspace.edit(concept_id, change, why=WHY)
                if ref in run.claims.changed and ref in self._coverage.ids:
                    change = partial(ClaimWriter(run.claims, run.catalog).put, table=self._table(ref))
                    self._workspace.edit(concept_id, change, why=WHY)
        self._mask_stored_views()
        for ref in self._evidence.stored.keys() - self._rewritten:
            self._evidence.redact(ref)
            forget_outdated_traps(run, ref, self._evidence.stored[ref])

    def _mask_stored_views(self) -> None:
        stored = CatalogStore(self._workspace.state)
        stored.keep_only({*self._ids, *self._coverage.ids})
        for dataset, view in filter(None, map(stored.get, self._ids.keys() - self._rewritten)):
            if view.view_sql:
                stored.keep(dataset, replace(view, view_sql=self._masked(view).sql))

    def _masked(self, view: Table) -> Masked:
        """The SQL that it had, as the source's table would be masked."""
        return self._screen.view(
            replace(self._private.catalog.by_ref.get(view.ref, view), view_sql=view.view_sql)
        )

    def _table(self, ref: TableRef) -> Table:
        """As its document has it, which may differ from the source."""
        return described_table(self._ids[ref], self._workspace.concepts[self._ids[ref]])[1]

    def _excess(self, ref: TableRef) -> ShownValues | None:
        """What the table's document shows and may not."""
        document, privacy = self._workspace.concepts[self._ids[ref]], self._privacy
        is_concerned = privacy.no_samples or ref in self._screen.holders or ref in self._of_people
        has_more = (
            ref in self._coverage.absent
            or any(map(self._has_private_labels, label_sources(document.body)))
            or any(words in document.body for words in ("Definition:", "Inherited filter"))
        )
        if not (is_concerned or has_more):
            return None
        table = self._table(ref)
        shown = ShownValues(document, table)
        released = released_columns(table, privacy)
        for name, values in shown.by_column.items():
            if ref in self._coverage.absent and name not in released and holds_private_value(values, name):
                shown.withhold(name, Reason.VALUES)
        for name, reason in self._private.of(table).items():
            shown.withhold(name, reason)
        for name, common in self._common_values(table) if ref in self._of_people else ():
            shown.keep_only(name, common)
        if privacy.no_samples:
            shown.keep_none(is_certain=ALL_VALUES not in self._record(ref).withheld)
        shown.drop_labels(self._has_private_labels)
        for trap in traps_in(document):
            if trap.origin is Origin.DATA and self._quotes_a_parent(table, trap):
                shown.drop_trap(trap)
        if table.view_sql:
            shown.mask_definition(self._masked(table))
        return shown if shown.is_too_much else None

    def _quotes_a_parent(self, table: Table, trap: Trap) -> bool:
        """Whether an inherited filter has a value of another table's private column."""
        if trap.kind is not TrapKind.INHERITED_FILTER:
            return False
        catalog = self._private.catalog
        read = tables_in(f"SELECT 1 FROM {table.sql_name} WHERE {trap.filter}", catalog)
        return any(
            compared_with_literals(trap.filter, other, catalog.dialect) & self._private.of(other).keys()
            for other in (catalog.by_ref[ref] for ref in read)
        )

    def _common_values(self, table: Table) -> Iterator[tuple[str, Iterable[str]]]:
        """For the columns of people that may show rare values."""
        ref, of_people = table.ref, self._privacy.of_people
        done = self._record(ref).of_people
        due = [
            name
            for name in table.by_name
            if (ref, name) in of_people
            if name not in done or (of_people[ref, name] is not None and ref not in self._rewritten)
        ]
        kept = self._kept(ref).columns if due else {}
        for name in due:
            figures = kept.get(name, ColumnProfile())
            yield name, (*figures.values, *filter(None, (figures.low, figures.high)))

    def _kept(self, ref: TableRef) -> Profile:
        return self._evidence.as_it_may_be_kept(ref) if ref in self._evidence.stored else Profile()

    def _has_private_labels(self, ref: TableRef) -> bool:
        detected = self._run.detected.get(ref)
        return ref in self._screen.holders and not (detected and detected.patterns.lookup)

    def _record(self, ref: TableRef) -> Record:
        return stored_record(self._workspace.state, self._ids[ref]) or Record()

    def _keep_only_secrets(self, secrets: set[str]) -> None:
        """A value that another column lists openly is no secret, and nor is a name from the schema."""
        for ref in self._evidence.stored if secrets else ():
            for name, figures in self._kept(ref).columns.items():
                secrets.difference_update((ref, name), figures.values)

    def _withhold(self, draft: Draft, ref: TableRef, shown: ShownValues) -> None:
        record, known = draft.record, set(draft.record.withheld)
        shown.remove_from(draft, self._private.catalog)
        record.of_people = sorted(name for each, name in self._privacy.of_people if each == ref)
        record.withheld = sorted(
            {*known, *shown.private, *([ALL_VALUES] if self._privacy.no_samples else ())}
        )
        news = ((name, reason) for name, reason in shown.private.items() if name not in known)
        self._run.report.withheld += [entry(draft.id, ref, name, why, self._privacy) for name, why in news]

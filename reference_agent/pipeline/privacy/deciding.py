"""Which columns are private tonight: by people's choices, by names and values, and along the lineage."""

import asyncio
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from reference_agent.catalog import Measurement, Profile, Reason, Table, TableRef
from reference_agent.catalog.lineage import ColumnRef, Lineage, Twin
from reference_agent.engines.protocol import QueryError
from reference_agent.evidence.lineage.copies import Suspect, is_copy, suspects
from reference_agent.evidence.lineage.tracing import TableSql, Tracer, trace_views
from reference_agent.evidence.privacy.columns import private_columns, released_columns
from reference_agent.evidence.privacy.following import follow, known_tables
from reference_agent.pipeline.measuring.dropped import DroppedTables
from reference_agent.pipeline.privacy import choices
from reference_agent.pipeline.privacy.models import models_in_claims, trace_models
from reference_agent.pipeline.privacy.renames import Renames, former_names
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.store.choices import keep_layouts, remember
from reference_agent.store.lineage import LineageStore

_SEEN_IN_VALUES = (Reason.VALUES, Reason.FREE_TEXT, Reason.UNSCREENED)


class PrivateColumns:
    """It keeps `run.privacy` current. Constructing one saves the run's choices."""

    def __init__(
        self, run: Run, coverage: Coverage, stored: Mapping[TableRef, Measurement], models: Iterable[TableSql]
    ) -> None:
        """`stored` is read again whenever privacy is settled, so it may change."""
        self._run, self._coverage, self._stored = run, coverage, stored
        self.dropped = DroppedTables(run, coverage)
        self.catalog = replace(run.catalog, datasets=(*run.catalog.datasets, *coverage.dropped.datasets))
        self._store = LineageStore(run.workspace.state)
        self.tracer = Tracer(self.catalog, self._store.models.values())
        self._admitted = {table.ref for table in coverage.admitted}
        self._connected: set[tuple[ColumnRef, ColumnRef]] | None = None  # the twins that `lineage` has
        self._compared: set[Suspect] = set()
        self._renames = Renames(run, self._store, stored)
        run.privacy = choices.recalled(run, stored, coverage.known)
        trace_models(self._store, self.catalog, self.tracer, models_in_claims(run.claims, self._store))
        self._renames.find(run.privacy, self.catalog, coverage.absent)
        trace_models(self._store, self.catalog, self.tracer, models)
        self._views = trace_views(self.catalog, self.tracer)
        self._connect()
        run.privacy = choices.updated(run.privacy, self._tables.values())
        self._end_released_renames()
        remember(run.privacy, run.workspace.state)
        self.settle()

    def settle(self) -> None:
        """Follow privacy from what is known by now."""
        run = self._run
        self._renames.judge()
        self._connect()
        profiles = {ref: measured.profile for ref, measured in self._stored.items()}
        joins = [*run.joins, *self.dropped.joins]
        run.privacy = follow(self.catalog, run.privacy, joins, profiles, self.lineage)
        written = self._coverage.ids.keys() & self._stored.keys()
        undocumented = (table for table in run.catalog.tables if table.ref not in written)
        keep_layouts(filter(self._has_a_decree, undocumented), run.workspace.state)

    def of(self, table: Table) -> dict[str, Reason]:
        """Also of a table that the run does not measure."""
        privacy, measured = self._run.privacy, self._stored.get(table.ref)
        columns = (measured.profile if measured else Profile()).columns
        released = released_columns(table, privacy)
        seen = {
            n: c.private for n, c in columns.items() if c.private in _SEEN_IN_VALUES and n not in released
        }
        return {name: reason for name, reason in seen.items() if reason} | private_columns(table, privacy)

    def everywhere(self) -> dict[ColumnRef, Reason]:
        """Those of the catalog and of the lineage, each with the reason at which its privacy began."""
        followed = self._run.privacy.followed
        return {
            ColumnRef(ref, name): link.root if (link := followed.get((ref, name))) and link.root else reason
            for ref, table in self._tables.items()
            for name, reason in self.of(table).items()
        }

    async def compare_with_copies(self, changed: Collection[TableRef]) -> bool:
        """Test the columns that may be copies of private ones. True if that made any private or public.

        `changed` names the tables with new rows. What cannot be tested counts as a copy.
        """
        roots, catalog = self.everywhere(), self._run.catalog
        doubts = {
            twin.column for twin in self._store.twins.values() if twin.by == "copy" and twin.holds is None
        }
        visible = {
            ref: [
                c
                for c in catalog.by_ref[ref].columns
                if (ref, c.name) not in roots or (ref, c.name) in doubts
            ]
            for ref in catalog.by_ref
        }
        roots = {column: root for column, root in roots.items() if column not in doubts}
        profiles = {ref: measured.profile for ref, measured in self._stored.items()}
        due = {}
        for suspect in suspects(catalog, self.lineage, roots, visible, profiles):
            known = self._store.twins.get((suspect.column, suspect.of))
            has_changed = suspect.column.table in changed or suspect.of.table in changed
            if suspect not in self._compared and (not known or known.holds is None or has_changed):
                due[f"{suspect.column} and {suspect.of}"] = suspect
        before = self._standing_twins()
        await self._run.each("Looking for copies of private columns", due, self._compare)
        return self._standing_twins() != before

    async def _compare(self, suspect: Suspect) -> None:
        self._compared.add(suspect)
        run, holds = self._run, None
        known = self._store.twins.get((suspect.column, suspect.of))
        ends = [run.catalog.by_ref[end.table] for end in (suspect.column, suspect.of)]
        is_denied = self.of(ends[1]).get(suspect.of.column) is Reason.POLICY
        if run.source and not is_denied and all(table.ref in self._admitted for table in ends):
            try:
                holds = await asyncio.to_thread(is_copy, suspect, run.source, run.catalog)
            except QueryError:
                holds = None
        if holds is not None or (not known and suspect.has_the_same_name):
            self._store.keep_twin(Twin(suspect.column, suspect.of, "copy", holds))

    def _standing_twins(self) -> set[tuple[ColumnRef, ColumnRef]]:
        return {pair for pair, twin in self._store.twins.items() if twin.holds is not False}

    def _connect(self) -> None:
        run, twins = self._run, self._standing_twins()
        if twins == self._connected:
            return
        self._connected = twins
        derivations = [*self._views, *self._store.models.values()]
        marks = map(ColumnRef._make, run.privacy.marked)
        self.lineage = Lineage(self.catalog, derivations, self._store.twins.values(), marks)
        self._tables = known_tables(self.catalog, self.lineage)
        run.privacy = replace(run.privacy, former_names=former_names(self.lineage, self._tables))

    def _end_released_renames(self) -> None:
        """A rename and an untested copy are guesses, which a person ends by releasing the column."""
        for twin in list(self._store.twins.values()):
            table = self.catalog.by_ref.get(twin.column.table)
            is_doubtful = twin.holds is None or twin.by == "rename"
            if table and is_doubtful and twin.column.column in released_columns(table, self._run.privacy):
                self._store.keep_twin(replace(twin, holds=False))

    def _has_a_decree(self, table: Table) -> bool:
        followed = self._run.privacy.followed
        roots = (
            link.root if (link := followed.get((table.ref, name))) else reason
            for name, reason in private_columns(table, self._run.privacy).items()
        )
        return any(root in (Reason.CHOICE, Reason.MARK) for root in roots)

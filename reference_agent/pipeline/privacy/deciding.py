"""Which columns are private in this run: by people's choices, by names and values, and along the lineage."""

import asyncio
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from reference_agent.catalog import Join, Measurement, Profile, Reason, Table, TableRef
from reference_agent.catalog.lineage import ColumnRef, Lineage, Twin
from reference_agent.engines.protocol import QueryError
from reference_agent.evidence.lineage.copies import Suspect, is_copy, suspects
from reference_agent.evidence.lineage.tracing import TableSql, Tracer, trace_views
from reference_agent.evidence.privacy.columns import released_columns, still_private
from reference_agent.evidence.privacy.following import follow, known_tables
from reference_agent.pipeline.privacy import choices
from reference_agent.pipeline.privacy.memo import remembering
from reference_agent.pipeline.privacy.models import models_in_claims, trace_models
from reference_agent.pipeline.privacy.renames import Renames, former_names
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.store.choices import keep_layouts, remember
from reference_agent.store.lineage import LineageStore


@dataclass(frozen=True)
class _FormerJoins:
    joins: tuple[Join, ...] = ()  # that the table had, without their figures


class DroppedTables:
    """The tables that have left the source. Their documents still hold values, so privacy still applies.

    Constructing one only reads. It must come before the joins of a newly dropped table are removed.
    """

    def __init__(self, run: Run, coverage: Coverage) -> None:
        self._state = run.workspace.state
        self._records = {}
        for ref, concept_id in coverage.absent.items():
            key = f"dropped/{concept_id}"
            earlier = (self._state.load(key, _FormerJoins) or _FormerJoins()).joins
            standing = (replace(join.bare, on="") for join in run.joins.touching(ref))
            self._records[key] = _FormerJoins(tuple(dict.fromkeys((*earlier, *standing))))

    @property
    def joins(self) -> list[Join]:
        return [join for record in self._records.values() for join in record.joins]

    def remember_joins(self) -> None:
        for key, record in self._records.items():
            if record.joins:
                self._state.save(key, record)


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
        self._settled: object = None  # what privacy was last followed from
        self._still_private = remembering(still_private)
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
        joins = [*run.joins, *self.dropped.joins]
        inputs = self.lineage, self._profiles(), joins
        if self._settled != (inputs, run.privacy):
            followed = follow(self.catalog, self.lineage, self._tables, run.privacy, *inputs[1:])
            if followed != run.privacy:  # what is remembered holds for the same object
                run.privacy = followed
            self._settled = inputs, run.privacy
        written = self._coverage.ids.keys() & self._stored.keys()
        undocumented = (table for table in run.catalog.tables if table.ref not in written)
        keep_layouts(filter(self._has_a_decree, undocumented), run.workspace.state)

    def of(self, table: Table) -> dict[str, Reason]:
        """Also of a table that the run does not measure."""
        measured = self._stored.get(table.ref)
        return self._still_private(table, measured.profile if measured else Profile(), self._run.privacy)

    def everywhere(self) -> dict[ColumnRef, Reason]:
        """Those of the catalog and of the lineage, each with the reason at which its privacy began."""
        return {column: root for table in self._tables.values() for column, root in self._roots(table)}

    async def compare_with_copies(self, changed: Collection[TableRef]) -> bool:
        """Test the columns that may be copies of private ones. True if that made any private or public.

        `changed` names the tables with new rows. What cannot be tested counts as a copy.
        """
        doubts = {
            twin.column for twin in self._store.twins.values() if twin.by == "copy" and twin.holds is None
        }
        roots = {column: root for column, root in self.everywhere().items() if column not in doubts}
        due = {}
        for suspect in suspects(self._run.catalog, self.lineage, roots, self._profiles()):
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
            with suppress(QueryError):
                holds = await asyncio.to_thread(is_copy, suspect, run.source, run.catalog)
        if holds is not None or (not known and suspect.has_the_same_name):
            self._store.keep_twin(Twin(suspect.column, suspect.of, "copy", holds))

    def _standing_twins(self) -> set[tuple[ColumnRef, ColumnRef]]:
        return {pair for pair, twin in self._store.twins.items() if twin.holds is not False}

    def _connect(self) -> None:
        run, twins = self._run, self._standing_twins()
        if twins == self._connected:
            return
        self._connected = twins
        derivations = [
            replace(each, joins=()) if each.table in self._coverage.absent else each
            for each in (*self._views, *self._store.models.values())
        ]
        marks = map(ColumnRef._make, run.privacy.marked)
        self.lineage = run.lineage = Lineage(self.catalog, derivations, self._store.twins.values(), marks)
        self._tables = known_tables(self.catalog, self.lineage)
        run.privacy = replace(run.privacy, former_names=former_names(self.lineage, self._tables))

    def _end_released_renames(self) -> None:
        """A rename and an untested copy are guesses, which a person ends by releasing the column."""
        for twin in list(self._store.twins.values()):
            table = self.catalog.by_ref.get(twin.column.table)
            is_doubtful = twin.holds is None or twin.by == "rename"
            if table and is_doubtful and twin.column.column in released_columns(table, self._run.privacy):
                self._store.keep_twin(replace(twin, holds=False))

    def _profiles(self) -> dict[TableRef, Profile]:
        return {ref: measured.profile for ref, measured in self._stored.items()}

    def _roots(self, table: Table) -> Iterator[tuple[ColumnRef, Reason]]:
        for name, reason in self.of(table).items():
            link = self._run.privacy.followed.get((table.ref, name))
            yield ColumnRef(table.ref, name), link.root if link else reason

    def _has_a_decree(self, table: Table) -> bool:
        return any(root in (Reason.CHOICE, Reason.MARK) for _, root in self._roots(table))

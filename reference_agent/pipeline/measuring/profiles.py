"""The step that profiles the tables whose stored figures are missing, outdated or too revealing."""

import asyncio
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import partial
from secrets import token_hex

from reference_agent import clock
from reference_agent.catalog import Measurement, Origin, Profile, Table, TableRef
from reference_agent.catalog.measurements import Reading
from reference_agent.catalog.privacy import Privacy
from reference_agent.defaults import REFRESH_AFTER
from reference_agent.engines import SourceOptions
from reference_agent.engines.protocol import has_no_budget
from reference_agent.evidence.lineage.tracing import TableSql
from reference_agent.evidence.privacy.columns import (
    private_columns,
    quotes_private_values,
    released_columns,
    withholds_exactly,
)
from reference_agent.evidence.privacy.redaction import redacted
from reference_agent.evidence.profile.key_hints import NO_HINTS, KeyHints
from reference_agent.evidence.profile.keys import find_key
from reference_agent.evidence.profile.planning import in_budget_order, plan_profiles
from reference_agent.evidence.profile.profiler import profile_table
from reference_agent.evidence.profile.readings import History, extended, reading_of, without_private_scales
from reference_agent.okf import trust
from reference_agent.pipeline.arguments import Arguments, as_texts
from reference_agent.pipeline.measuring.looking import Lookout
from reference_agent.pipeline.privacy.deciding import PrivateColumns
from reference_agent.pipeline.privacy.memo import remembering
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.store.cached import evidence_key
from reference_agent.store.state import fingerprint

_PRIVACY_ROUNDS = 5  # a column that is released may turn out to hold private values, which others show too


def schema_fingerprint(table: Table) -> str:
    """Of a table's structure. New rows, new shards and descriptions do not change it."""
    columns = [(c.name, c.type, c.required, c.policy_tagged) for c in table.columns]
    keys = [(key.columns, key.to_table, key.to_columns) for key in table.foreign_keys]
    layout = table.partitioning and (table.partitioning.column, table.partitioning.filter_required)
    return fingerprint(table.sql_name, table.kind, columns, table.primary_key, keys, layout, table.view_sql)


class Evidence:
    """The measurements of a run's tables, kept in the bundle's state."""

    def __init__(self, run: Run, coverage: Coverage, options: Arguments, models: Iterable[TableSql]) -> None:
        assert run.source
        self._run, self._source, self._coverage = run, run.source, coverage
        self._state = run.workspace.state
        age = REFRESH_AFTER if options.refresh_after is None else options.refresh_after
        self._max_age = timedelta(0) if options.force else age
        self._lookout = Lookout(run)
        self._waits = options.refresh_after is not None or not self._lookout.is_free  # with a changed table
        self.looked_at: set[TableRef] = set()  # whose rows are known to be as many as their history says
        self._scan = as_texts(options.scan)
        hours = options.max_slot_hours
        more = () if hours == SourceOptions.max_slot_hours else (hours,)  # stored figures know no default
        self.allowance = fingerprint(options.max_bytes, self._scan, *more)
        # What a search that was cut short rests on. Seconds, unlike bytes, may go further in the next run.
        self.budget = token_hex(8) if run.source.time_budget else self.allowance
        self.stored = {
            name: stored
            for name in coverage.ids
            if (stored := self._state.load(self._key(name), Measurement)) is not None
        }
        self.current: dict[TableRef, Measurement] = {}  # those of `stored` that fit schema and privacy
        self.measured_for_free: set[TableRef] = set()  # profiled in this run, on a source with no budget
        self.also_due: set[TableRef] = set()  # to be profiled however recent their figures are
        self.key_hints: Mapping[TableRef, KeyHints] = {}
        self._fits = remembering(_fits)
        self.private = PrivateColumns(run, coverage, self.stored, models)
        self._use_what_fits()

    def _use_what_fits(self) -> None:
        run = self._run
        self.current.clear()
        run.profiles.clear()
        for table in self._coverage.admitted:
            stored = self.stored.get(table.ref)
            if stored and self._fits(table, stored, run.privacy):
                self._use(table, stored)
                # A table of people may have been measured after one that is made from it.
                if any(each.of_people for each in stored.profile.columns.values()):
                    self.redact(table.ref)
                    self._use(table, self.stored[table.ref])

    async def follow_privacy(self, measured: Collection[TableRef] = ()) -> set[TableRef]:
        """Measure again the tables whose privacy has changed by the values or joins that were just found."""
        changed: set[TableRef] = set()
        for _ in range(_PRIVACY_ROUNDS):
            before = set(self.current)
            self.private.settle()
            await self._compare_with_copies(measured)
            stale = before - self.current.keys()
            tables = {self._coverage.ids[t.ref]: t for t in self._coverage.covered if t.ref in stale}
            if not tables:
                break
            changed.update(table.ref for table in tables.values())
            if not has_no_budget(self._source):  # with the budget spent, a table would lose all figures
                tables = {name: table for name, table in tables.items() if not self._keep_redacted(table)}
            await self._run.each("Withholding values", tables, partial(self._measure_and_keep, shares={}))
        return changed

    def _keep_redacted(self, table: Table) -> bool:
        """False if the table needs measuring all the same, since a column is no longer private."""
        old, privacy = self.stored[table.ref], self._run.privacy
        private, profile = tuple(sorted(private_columns(table, privacy))), self.as_it_may_be_kept(table.ref)
        new = replace(old, profile=profile, private=private, inputs=_inputs(table, private, privacy))
        if fits := {*old.private} <= {*private} and self._fits(table, new, privacy):
            self._save(table, new)
        return fits

    async def _compare_with_copies(self, changed: Collection[TableRef]) -> None:
        while await self.private.compare_with_copies(changed):  # a copy may have a copy
            self.private.settle()
        self._use_what_fits()

    async def look_for_changes(self) -> None:
        """In the tables that are not due anyway. Where measuring is free, a changed one becomes due."""

        async def compare(table: Table) -> None:
            old = self.current[table.ref]
            checksum = await asyncio.to_thread(self._lookout.checksum, table, old.profile)
            (self.looked_at if checksum == old.checksum else self.also_due).add(table.ref)

        tables = [table for table in self._coverage.covered if not (table.problem or self._is_due(table))]
        if not self._waits:
            unknown = {
                self._coverage.ids[t.ref]: t for t in in_budget_order(tables) if t.data_version is None
            }
            await self._run.each("Looking for changes", unknown, compare)
            return
        for table in tables:
            old = self.current[table.ref]
            if (rows := await asyncio.to_thread(self._lookout.rows, table, old)) is not None:
                self.looked_at.add(table.ref)
                self._keep_count(table, old, rows)

    def _keep_count(self, table: Table, old: Measurement, rows: int) -> None:
        before = _history_of(old)
        if (history := extended(before, Reading(trust.format_time(clock.now()), rows))) != before:
            self._save(table, replace(old, history=history))

    async def keep_checksums(self) -> None:
        """Once it is settled what is private, and all that rests on the rows has been tested."""

        async def keep(table: Table) -> None:
            old = self.current[table.ref]
            checksum = await asyncio.to_thread(self._lookout.checksum, table, old.profile)
            if checksum != old.checksum:
                self._save(table, replace(old, checksum=checksum))

        due = {
            self._coverage.ids[table.ref]: table
            for table in in_budget_order(self._coverage.covered)
            if table.ref in self.measured_for_free and (old := self.current.get(table.ref))
            # A view's sums of floats may differ each time, which is not worth a changed file.
            if not (table.is_view and old.checksum) and (old.checksum or self._lookout.has_checksum(table))
        }
        await self._run.each("Taking checksums", due, keep)

    def checksum(self, ref: TableRef) -> str:
        """Of the rows that its figures rest on, even before `keep_checksums`. A view gets no query."""
        table, measured = self._run.catalog.by_ref[ref], self.current[ref]
        if ref in self.measured_for_free and not table.is_view:
            return self._lookout.checksum(table, measured.profile)
        return measured.checksum

    def due(self) -> list[Table]:
        return [table for table in self._coverage.covered if not table.problem and self._is_due(table)]

    async def measure_tables(self) -> None:
        await self._compare_with_copies({table.ref for table in self.due()})
        due = self.due()
        catalog, privacy = self._run.catalog, self._run.privacy
        plan = await asyncio.to_thread(plan_profiles, self._source, catalog, due, privacy)
        tables = {self._coverage.ids[table.ref]: table for table in in_budget_order(due)}
        await self._run.each("Measuring tables", tables, partial(self._measure_and_keep, shares=plan.shares))
        await self.choose_keys()
        await self.follow_privacy({table.ref for table in due})
        for table in self._coverage.covered:
            profile = self._run.profiles.get(table.ref, Profile())
            if table.problem or profile.missing:
                report = self._run.fail if table.problem or profile.failed else self._run.notice
                report(self._coverage.ids[table.ref], f"Not measured: {table.problem or profile.missing}")

    async def choose_keys(self) -> None:
        """Again, for the tables of whose key something else is said by now. Their figures stay."""

        async def choose(table: Table) -> None:
            old, hints = self.current[table.ref], self._hints(table)
            key = await asyncio.to_thread(
                find_key, self._source, self._run.catalog, table, old.profile, hints
            )
            self._save(table, replace(old, profile=replace(old.profile, key=key), key_hints=_mark(hints)))

        due = {
            self._coverage.ids[table.ref]: table
            for table in self._coverage.covered
            if table.ref in self.current and self.current[table.ref].key_hints != _mark(self._hints(table))
        }
        await self._run.each("Testing keys", due, choose)

    def _hints(self, table: Table) -> KeyHints:
        """With the columns that inferred joins lead to. Where there are layers, joins rest on the keys."""
        hints, run = self.key_hints.get(table.ref, NO_HINTS), self._run
        inferred = {
            join.to_columns
            for join in run.joins.touching(table.ref)
            if (join.to_table, join.origin, join.cardinality) == (table.ref, Origin.DATA, "many-to-one")
            if not (join.on or table.ref in run.layers or table.primary_key)
        }
        return replace(hints, joined_to=(*hints.joined_to, *sorted(inferred)))

    def as_it_may_be_kept(self, ref: TableRef) -> Profile:
        return redacted(self._run.catalog.by_ref[ref], self.stored[ref].profile, self._run.privacy)

    def redact(self, ref: TableRef) -> None:
        """Take what is private by now out of the figures of a table that this run does not measure."""
        old, profile = self.stored[ref], self.as_it_may_be_kept(ref)
        if (profile, old.history) != (old.profile, self._public_history(old)):
            inputs = old.inputs if ref in self.current else ""
            self.stored[ref] = replace(old, profile=profile, inputs=inputs, checksum="")
            self._store(ref)

    def forget(self, concept_id: str) -> None:
        self._state.delete(evidence_key(concept_id))

    def _is_due(self, table: Table) -> bool:
        if table.ref in self.also_due:
            return True
        stored = self.current.get(table.ref)
        if stored is None or stored.profile.failed or stored.allowance not in ("", self.allowance):
            return True
        if table.data_version is not None and table.data_version == stored.data_version:
            return False
        if table.data_version is not None and not self._waits:
            return True
        return self._is_old(stored.at) and self._is_old(stored.remeasured_at)

    def _is_old(self, at: str) -> bool:
        taken = trust.parse_time(at)
        return taken is None or not self._max_age or clock.now() - taken >= self._max_age

    async def _measure_and_keep(self, table: Table, shares: Mapping[TableRef, int]) -> None:
        self._keep(table, await asyncio.to_thread(self._measure, table, shares.get(table.ref)))

    def _measure(self, table: Table, share: int | None) -> Measurement:
        catalog, privacy = self._run.catalog, self._run.privacy
        fits = self._run.catalog.dialect.fits
        is_named = any(fits(name, glob) for glob in self._scan for name in (table.ref, table.name))
        hints = self._hints(table)
        profile = profile_table(self._source, catalog, table, privacy, share, is_named, hints)
        private = tuple(sorted(private_columns(table, privacy)))
        return Measurement(
            inputs=_inputs(table, private, privacy),
            at=trust.format_time(clock.now()),
            profile=profile,
            data_version=table.data_version,
            allowance=self.allowance if profile.scope or profile.missing else "",
            private=private,
            public=tuple(sorted(released_columns(table, privacy))),
            declared_rows=table.rows,
            bytes=table.bytes,
            shards=(len(table.shards), table.shards[0], table.shards[-1]) if table.shards else None,
            key_hints=_mark(hints),
        )

    def _keep(self, table: Table, new: Measurement) -> None:
        old = self.current.get(table.ref)
        before = _history_of(self.stored.get(table.ref))
        history = extended(before, reading_of(table, new.profile, new.at, before))
        columns = {name: replace(figures, scale=None) for name, figures in new.profile.columns.items()}
        new = replace(new, profile=replace(new.profile, columns=columns), history=history)
        if has_no_budget(self._source):
            self.measured_for_free.add(table.ref)
        if old and new.profile.failed and not old.profile.failed:
            self._run.fail(self._coverage.ids[table.ref], f"The earlier figures stay: {new.profile.missing}")
        elif not old or _figures_of(new) != _figures_of(old):
            self._save(table, new)
        # The same figures keep their date, so no document changes. A free look is not worth a changed file.
        elif new.data_version != old.data_version or (
            not has_no_budget(self._source) and not new.profile.failed
        ):
            self._save(table, replace(new, at=old.at, remeasured_at=new.at))
        elif history != old.history:
            self._save(table, replace(old, history=history, checksum=""))

    def _use(self, table: Table, measured: Measurement) -> None:
        self.current[table.ref] = measured
        self._run.profiles[table.ref] = measured.profile

    def _save(self, table: Table, measured: Measurement) -> None:
        self.stored[table.ref] = measured
        self._store(table.ref)
        self._use(table, self.stored[table.ref])

    def _store(self, ref: TableRef) -> None:
        stamps = self._run.stamps(ref).by_task  # other steps have added to them since it was loaded
        measured = self.stored[ref]
        if (history := self._public_history(measured)) != measured.history:
            self.stored[ref] = measured = replace(measured, history=history)
        self._state.save(self._key(ref), replace(measured, stamps=stamps))

    def _public_history(self, measured: Measurement) -> History:
        return without_private_scales(measured.history, measured.profile, self._run.privacy.no_samples)

    def _key(self, name: TableRef) -> str:
        return evidence_key(self._coverage.ids[name])


def _inputs(table: Table, private: tuple[str, ...], privacy: Privacy) -> str:
    return fingerprint(schema_fingerprint(table), private, privacy.no_samples)


def _fits(table: Table, measured: Measurement, privacy: Privacy) -> bool:
    """Whether it agrees with today's schema and privacy."""
    return (
        measured.inputs == _inputs(table, measured.private, privacy)
        and withholds_exactly(measured, table, privacy)
        and not quotes_private_values(measured, table)
    )


def _mark(hints: KeyHints) -> str:
    return "" if hints == NO_HINTS else fingerprint(hints.tested, hints.joined_to)[:12]


def _figures_of(measured: Measurement) -> Measurement:
    undated = replace(measured, at="", remeasured_at="", history=(), stamps={})
    return replace(undated, data_version=None, checksum="", declared_rows=None)


def _history_of(measured: Measurement | None) -> History:
    """Figures that were stored without a history are its start."""
    if measured is None:
        return ()
    return measured.history or extended((), Reading(measured.at, measured.profile.rows))

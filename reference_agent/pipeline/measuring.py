"""Evidence, measured only where what is stored no longer fits."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

from reference_agent import clock
from reference_agent.catalog import Join, Measurement, Profile, Table, TableRef
from reference_agent.documents.joins import AWAITS_ENGINE
from reference_agent.engines import Source
from reference_agent.evidence.examples import starter_query
from reference_agent.evidence.joins import find_joins, measure_join, on_clause, why_not_borne_out
from reference_agent.evidence.joins.overlap import FAILED, OVER_BUDGET
from reference_agent.evidence.privacy.columns import private_columns, released_columns, withholds_exactly
from reference_agent.evidence.privacy.following import follow
from reference_agent.evidence.profile.planning import in_budget_order, plan_profiles
from reference_agent.evidence.profile.profiler import profile_table
from reference_agent.okf import trust
from reference_agent.pipeline.coverage import Coverage
from reference_agent.pipeline.options import EnrichOptions
from reference_agent.pipeline.run import Run
from reference_agent.store.state import fingerprint

_PRIVACY_ROUNDS = 3  # a column that is released may turn out to hold private values, which others show too


def schema_fingerprint(table: Table) -> str:
    """Blind to new rows and shards, and to descriptions."""
    columns = [(c.name, c.type, c.required, c.policy_tagged) for c in table.columns]
    keys = [(key.columns, key.to_table, key.to_columns) for key in table.foreign_keys]
    layout = table.partitioning and (table.partitioning.column, table.partitioning.filter_required)
    return fingerprint(table.sql_name, table.kind, columns, table.primary_key, keys, layout, table.view_sql)


class Evidence:
    """The measurements of a run's tables, kept in the bundle's state."""

    def __init__(self, run: Run, source: Source, coverage: Coverage, options: EnrichOptions) -> None:
        self._run, self._source, self._coverage = run, source, coverage
        self._warehouse, self._state = run.warehouse, run.workspace.state
        self._max_age = timedelta(0) if options.force else options.refresh_after
        self._allowance = fingerprint(options.source.max_bytes, options.source.scan)
        self._stored = {
            name: stored
            for name in coverage.ids
            if (stored := self._state.load(self._key(name), Measurement)) is not None
        }
        self.current: dict[TableRef, Measurement] = {}  # by table name: those that fit schema and privacy
        self.settle_privacy()

    def settle_privacy(self) -> None:
        """Follow privacy through views and joins, and use only the measurements that agree with it."""
        warehouse = self._warehouse
        profiles = {name: stored.profile for name, stored in self._stored.items()}
        warehouse.privacy = follow(warehouse.catalog, warehouse.privacy, self._run.joins, profiles)
        self.current.clear()
        warehouse.profiles.clear()
        for table in self._coverage.admitted:
            stored = self._stored.get(table.ref)
            if (
                stored
                and stored.inputs == self._inputs(table, stored.private)
                and withholds_exactly(stored, table, warehouse.privacy)
            ):
                self._use(table, stored)

    async def follow_privacy(self) -> None:
        """Measure again the tables whose privacy has changed by the values or joins that were just found."""

        async def measure(table: Table) -> None:
            measured = await asyncio.to_thread(self._measure, table, None)
            self._keep(table, replace(measured, joins_are_current=self._stored[table.ref].joins_are_current))

        for _ in range(_PRIVACY_ROUNDS):
            before = set(self.current)
            self.settle_privacy()
            stale = before - self.current.keys()
            tables = {self._coverage.ids[t.ref]: t for t in self._coverage.covered if t.ref in stale}
            if not tables:
                break
            await self._run.each("Withholding values", tables, measure)

    def due(self) -> list[Table]:
        return [table for table in self._coverage.covered if not table.problem and self._is_due(table)]

    async def measure_tables(self) -> None:
        due = self.due()
        catalog, privacy = self._warehouse.catalog, self._warehouse.privacy
        plan = await asyncio.to_thread(plan_profiles, self._source, catalog, due, privacy)

        async def measure(table: Table) -> None:
            measured = await asyncio.to_thread(self._measure, table, plan.shares.get(table.ref))
            self._keep(table, measured)

        by_size = in_budget_order(due)
        await self._run.each("Measuring tables", {self._coverage.ids[t.ref]: t for t in by_size}, measure)
        await self.follow_privacy()
        for table in self._coverage.covered:
            profile = self._warehouse.profiles.get(table.ref, Profile())
            if table.problem or profile.missing:
                report = self._run.fail if table.problem or profile.failed else self._run.notice
                report(self._coverage.ids[table.ref], f"Not measured: {table.problem or profile.missing}")

    async def measure_joins(self) -> None:
        """Bring the run's joins up to date, in memory and in the state."""
        warehouse = self._warehouse
        changed = {name for name, stored in self.current.items() if self._joins_are_due(stored)}
        if changed:
            self._run.progress("Measuring joins", 0, 1, "")
            skipped: list[Join] = []
            found = await asyncio.to_thread(
                find_joins, self._source, warehouse.catalog, warehouse.profiles, changed, skipped.append
            )
            skipped += [join for join in found if join.unmeasured in (FAILED, OVER_BUDGET)]
            self._store_joins(found, skipped, changed)
        for name, stored in self.current.items():
            for join in filter(self._ends_exist, stored.skipped_joins):
                clause = on_clause(join, warehouse.catalog)
                remedy = "The next run tries again" if join.unmeasured == FAILED else "Raise --max-bytes"
                self._run.notice(
                    self._coverage.ids[name], f"{clause} was not measured: {join.unmeasured}. {remedy}."
                )
        measured = [join for stored in self.current.values() for join in stored.joins]
        written = await asyncio.to_thread(self._joins_in_documents, changed)
        self._run.joins.replace(join for join in (*measured, *written) if self._ends_exist(join))
        if changed:
            self._run.progress("Measuring joins", 1, 1, "")
        await self.follow_privacy()

    def forget(self, concept_id: str) -> None:
        self._state.delete(f"evidence/{concept_id}")

    def _is_due(self, table: Table) -> bool:
        stored = self.current.get(table.ref)
        if stored is None or stored.profile.failed or stored.allowance not in ("", self._allowance):
            return True
        unchanged = table.data_version is not None and table.data_version == stored.data_version
        taken = trust.parse_time(stored.at)
        return not unchanged and (taken is None or not self._max_age or clock.now() - taken >= self._max_age)

    def _joins_are_due(self, stored: Measurement) -> bool:
        return not stored.joins_are_current or any(
            join.unmeasured == FAILED or stored.join_allowance != self._allowance
            for join in stored.skipped_joins
        )

    def _measure(self, table: Table, share: int | None) -> Measurement:
        catalog, privacy = self._warehouse.catalog, self._warehouse.privacy
        profile = profile_table(self._source, catalog, table, privacy, share)
        private = tuple(sorted(private_columns(table, privacy)))
        return Measurement(
            inputs=self._inputs(table, private),
            at=trust.format_time(clock.now()),
            profile=profile,
            data_version=table.data_version,
            allowance=self._allowance if profile.scope or profile.missing else "",
            private=private,
            public=tuple(sorted(released_columns(table, privacy))),
            bytes=table.bytes,
            shards=(len(table.shards), table.shards[0], table.shards[-1]) if table.shards else None,
            starter=None if profile.failed else starter_query(self._source, catalog, table, profile, privacy),
        )

    def _keep(self, table: Table, new: Measurement) -> None:
        old = self.current.get(table.ref)
        if old and new.profile.failed and not old.profile.failed:
            self._run.fail(self._coverage.ids[table.ref], f"The earlier figures stay: {new.profile.missing}")
            return
        if earlier := self._stored.get(table.ref):
            new = replace(
                new,
                joins=earlier.joins,
                skipped_joins=earlier.skipped_joins,
                join_allowance=earlier.join_allowance,
            )
        if old and replace(new, at=old.at, joins_are_current=old.joins_are_current) == old:
            if new.profile.failed or self._source.bytes_left is None:
                return  # looking again is free, so the date need not move and no byte changes
            new = replace(old, at=new.at)
        self._save(table.ref, new)
        self._use(table, new)

    def _store_joins(self, found: list[Join], skipped: list[Join], changed: set[TableRef]) -> None:
        def updated(name: TableRef, old: Iterable[Join], new: Iterable[Join]) -> tuple[Join, ...]:
            kept = (
                j for j in old if j.to_table not in self.current or changed.isdisjoint((name, j.to_table))
            )
            joins = {join.identity: join for join in (*kept, *new) if self._ends_exist(join)}
            return tuple(joins[identity] for identity in sorted(joins))

        found_from, skipped_from = _by_child(found), _by_child(skipped)
        # A table that sits this run out has not met the changed ones.
        for name in self._stored.keys() - self.current.keys():
            self._save(name, replace(self._stored[name], joins_are_current=False))
        # The changed tables go last: after a crash, their flag brings the work back.
        for name in sorted(self.current, key=lambda name: name in changed):
            stored = self.current[name]
            # A join that could not be measured tonight keeps its earlier figures.
            standing = [join for join in stored.joins if any(map(join.is_same, skipped_from[name]))]
            still_skipped = updated(name, stored.skipped_joins, skipped_from[name])
            new = replace(
                stored,
                joins=updated(name, stored.joins, [*found_from[name], *standing]),
                joins_are_current=True,
                skipped_joins=still_skipped,
                join_allowance=self._allowance if still_skipped else "",
            )
            if new != stored:
                self._save(name, new)
                self.current[name] = new

    def _joins_in_documents(self, changed: set[TableRef]) -> list[Join]:
        """Those that the evidence does not cover: proposed, documented, or from a table that sits out."""
        warehouse, joins = self._warehouse, []
        for join in filter(self._ends_exist, self._run.joins):
            ends = {join.table, join.to_table}
            if join.basis in ("declared", "inferred"):
                joins += [] if join.table in self.current else [join]
            elif (ends & changed or join.unmeasured == AWAITS_ENGINE) and ends <= self.current.keys():
                bare = Join(join.table, join.columns, join.to_table, join.to_columns, join.basis)
                new = measure_join(self._source, warehouse.catalog, warehouse.profiles, bare)
                refuted = new.match is not None and why_not_borne_out(
                    new, warehouse.catalog, warehouse.profiles
                )
                joins += [] if refuted and join.basis == "proposed" else [new]
            else:
                joins.append(join)
        return joins

    def _ends_exist(self, join: Join) -> bool:
        for name, columns in ((join.table, join.columns), (join.to_table, join.to_columns)):
            table = self._warehouse.catalog.by_ref.get(name)
            if name in self._coverage.gone or (
                table and table.columns and set(columns) - table.by_name.keys()
            ):
                return False
        return True

    def _use(self, table: Table, measured: Measurement) -> None:
        self.current[table.ref] = measured
        self._warehouse.profiles[table.ref] = measured.profile

    def _save(self, name: TableRef, measured: Measurement) -> None:
        self._state.save(self._key(name), measured)
        self._stored[name] = measured

    def _inputs(self, table: Table, private: tuple[str, ...]) -> str:
        return fingerprint(schema_fingerprint(table), private, self._warehouse.privacy.no_samples)

    def _key(self, name: TableRef) -> str:
        return f"evidence/{self._coverage.ids[name]}"


def _by_child(joins: list[Join]) -> dict[TableRef, list[Join]]:
    grouped = defaultdict(list)
    for join in joins:
        grouped[join.table].append(join)
    return grouped

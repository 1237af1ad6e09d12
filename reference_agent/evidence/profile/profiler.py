"""Measure a table: nulls, distinct counts, ranges, values, quirks, its time span and its key."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from reference_agent.catalog import Catalog, ColumnProfile, Profile, Reason, Table
from reference_agent.catalog.quirks import Quirk, QuirkKind
from reference_agent.engines.protocol import NotAffordable, QueryError, Source
from reference_agent.evidence.privacy.columns import private_columns, released_columns, values_of_private_keys
from reference_agent.evidence.privacy.scrubbing import scrubbed
from reference_agent.evidence.privacy.settings import Privacy
from reference_agent.evidence.profile import queries
from reference_agent.evidence.profile.figures import Tally
from reference_agent.evidence.profile.keys import find_key
from reference_agent.evidence.profile.queries import Probe
from reference_agent.evidence.profile.scope import Scope, affordable_scopes, column_sql
from reference_agent.evidence.profile.timeline import example_filter, time_span

_PROBES_A_QUERY = 150  # at 9 aggregates each, under PostgreSQL's 1,664 and SQLite's 2,000 result columns
_LISTINGS_A_QUERY = 100
_MOST_EXACT_ROWS = 20_000_000  # above this, distinct counts are estimates where the engine has them
_MOST_ROWS_OF_A_ROW_STORE = 5_000_000
_ALWAYS_FAIR = 32 * 2**20  # a few of BigQuery's minimum bills


def profile_table(
    source: Source, catalog: Catalog, table: Table, privacy: Privacy, tables_waiting: int = 1
) -> Profile:
    """What cannot be measured is said in `missing`. `tables_waiting`, this one included, share the budget."""
    if table.problem:
        return Profile(missing=table.problem, failed=True)
    profiler = _Profiler(source, catalog, table, privacy)
    try:
        profile = profiler.measure(tables_waiting)
    except QueryError as error:
        profile = profiler.stopped_by(error, Profile(rows=table.rows, columns=profiler.unmeasured()))
    return replace(
        profile,
        quirks=(*(Quirk(QuirkKind.CAVEAT, text=text) for text in table.caveats), *profile.quirks),
        key=find_key(source, catalog, profiler.table, profile),
        time_span=time_span(table, profile.columns),
        example_filter=example_filter(source, catalog, table, profile.columns, not privacy.no_samples),
    )


def in_budget_order(tables: Sequence[Table]) -> list[Table]:
    """Small tables go first, so that the large ones share what is left of the byte budget."""
    return sorted(tables, key=lambda table: (table.bytes is None, table.bytes))


def estimate_profiles(source: Source, catalog: Catalog, tables: Sequence[Table], privacy: Privacy) -> int:
    """The bytes that profiling would bill, if listing values reads all that counting did."""
    if (budget := source.bytes_left) is None:
        return 0
    left = budget
    for place, table in enumerate(in_budget_order(tables)):
        profiler = _Profiler(source, catalog, table, privacy)
        with suppress(QueryError):
            scope = profiler.choose_scope(left, len(tables) - place, spend=False)
            left -= min(left, 2 * profiler.cost(scope))
    return budget - left


class _Profiler:
    """The measuring of one table."""

    def __init__(self, source: Source, catalog: Catalog, table: Table, privacy: Privacy) -> None:
        self.table = table
        self._source, self._catalog = source, catalog
        self._shows_values = not privacy.no_samples
        self._private = private_columns(table, privacy)
        self._released = released_columns(table, privacy)
        denied = [name for name, reason in self._private.items() if reason is Reason.POLICY]
        # BigQuery also denies a record as a whole if it holds a tagged field.
        self._probes = [
            probe
            for probe in queries.probes(table, catalog.dialect)
            if not any(f"{name}.".startswith(f"{probe.column.name}.") for name in denied)
        ]

    def unmeasured(self) -> dict[str, ColumnProfile]:
        return {name: ColumnProfile(private=self._private.get(name)) for name in self.table.by_name}

    def stopped_by(self, error: QueryError, profile: Profile) -> Profile:
        if isinstance(error, NotAffordable):
            return replace(profile, missing=f"{error}.")
        cause = scrubbed(str(error), [self.table])
        return replace(profile, missing=f"the query failed: {cause}", failed=True)

    def measure(self, tables_waiting: int) -> Profile:
        if not self._probes:
            missing = "every column has a policy tag." if self.table.columns else ""
            return Profile(rows=self.table.rows, columns=self.unmeasured(), missing=missing)
        if self._catalog.dialect.is_row_store and self.table.kind == "table" and self.table.rows is None:
            ((rows,),) = self._source.query(f"SELECT COUNT(*) FROM {self.table.sql_name}")
            self.table = replace(self.table, rows=rows)
        profile = self._measure(self.choose_scope(self._source.bytes_left, tables_waiting))
        if profile.scope and not profile.measured_rows:
            raise NotAffordable(f"--max-bytes affords only {profile.scope}, in which there are no rows")
        return profile

    def choose_scope(self, left: int | None, tables_waiting: int, spend: bool = True) -> Scope:
        """The widest scope that leaves half of the table's share for values, keys and joins."""
        scopes = affordable_scopes(self._source, self._catalog, self.table, spend)
        if left is None:
            can_sample = self._catalog.dialect.is_row_store and self.table.kind == "table"
            rows = (self.table.rows or 0) if can_sample else 0
            return next(s for s in scopes if rows * s.share <= max(_MOST_ROWS_OF_A_ROW_STORE, rows / 1000))
        share = min(left, max(_fair_share(left, self._catalog, self.table, tables_waiting), _ALWAYS_FAIR))
        costs = {}
        for scope in scopes:
            try:
                costs[scope] = self.cost(scope)
            except QueryError:
                # A wildcard fails if it matches a view, and some tables refuse a sample. Other parts may do.
                if costs or (self.table.shards and self.table.sql_name in scope.relation):
                    continue
                raise
            if costs[scope] <= min(left, max(share / 2, _ALWAYS_FAIR)):
                return scope
        cheapest = min(costs, key=costs.__getitem__)
        if costs[cheapest] <= share:
            return cheapest
        raise NotAffordable("even its smallest part would pass the table's share of --max-bytes")

    def cost(self, scope: Scope) -> int:
        return sum(self._source.estimate(sql) for _, sql in self._counting_queries(scope))

    def _is_exact(self, scope: Scope) -> bool:
        rows = (self.table.rows or 0) * scope.share
        return self._catalog.dialect.is_row_store or rows <= _MOST_EXACT_ROWS

    def _declared_key(self) -> list[str]:
        columns = [self.table.by_name.get(name) for name in self.table.primary_key]
        readable = [c for c in columns if c and self._private.get(c.name) is not Reason.POLICY]
        return [column_sql(c, self._catalog.dialect, "_t") for c in readable] if readable == columns else []

    def _counting_queries(self, scope: Scope) -> Iterator[tuple[dict[Probe, dict[str, str]], str]]:
        for start in range(0, len(self._probes), _PROBES_A_QUERY):
            plan = {
                probe: queries.aggregates(probe, probe.column.name in self._private, self._is_exact(scope))
                for probe in self._probes[start : start + _PROBES_A_QUERY]
            }
            yield plan, queries.counts_sql(plan, scope.relation, [] if start else self._declared_key())

    def _measure(self, scope: Scope) -> Profile:
        tallies: dict[str, Tally] = {}
        rows, quirks = None, []
        for place, (plan, sql) in enumerate(self._counting_queries(scope)):
            (row,) = self._source.query(sql)
            for probe, counts in queries.read_counts(plan, row):
                tally = tallies.setdefault(probe.column.name, Tally(probe.column, {}))
                if probe.is_array:
                    tally.arrays = counts
                else:
                    tally.counts = counts
                rows = rows if probe.unnests else counts["rows"]
            if place == 0 and self._declared_key() and row[-1]:
                key = ", ".join(self.table.primary_key)
                quirks.append(Quirk(QuirkKind.KEY_REPEATS, row[-1], key))
        if rows == 0:
            quirks.append(Quirk(QuirkKind.NO_ROWS))
        profile = Profile(
            rows=self.table.rows if scope.label else rows,
            measured_rows=rows,
            scope=scope.label,
            quirks=tuple(quirks),
        )
        self._screen(tallies)
        try:
            self._list_values(tallies, scope)
        except QueryError as error:
            profile = self.stopped_by(error, profile)
            profile = replace(profile, missing=f"the lists of values, because {profile.missing}")
        self._screen(tallies)
        columns = self.unmeasured()
        for name, tally in tallies.items():
            is_unscreened = tally.counts.get("suspects") and "suspects" not in tally.lists
            private = self._private.get(name)
            if is_unscreened and not private and name not in self._released:
                private = Reason.UNSCREENED
            columns[name] = tally.figures(private, self._shows_values, self._is_exact(scope))
        return replace(profile, columns=columns)

    def _screen(self, tallies: dict[str, Tally]) -> None:
        for name, tally in tallies.items():
            found = values_of_private_keys(self.table, tally.column, tally.lists.get("values", ()))
            if name not in self._private and tally.looks_private():
                found.append(name)
            for each in set(found) - self._released:
                self._private.setdefault(each, Reason.VALUES)

    def _list_values(self, tallies: dict[str, Tally], scope: Scope) -> None:
        wanted = [
            (probe, listing, limit)
            for probe in self._probes
            if not probe.is_array and probe.column.name not in self._private
            for listing, limit in tallies[probe.column.name].listings(self.table).items()
            if self._shows_values or listing == "suspects"
        ]
        for start in range(0, len(wanted), _LISTINGS_A_QUERY):
            batch = wanted[start : start + _LISTINGS_A_QUERY]
            for place, value, count in self._source.query(queries.listings_sql(batch, scope.relation)):
                probe, listing, _ = batch[place]
                tallies[probe.column.name].lists.setdefault(listing, {})[value] = count


def _fair_share(left: int, catalog: Catalog, table: Table, tables_waiting: int) -> float:
    """An equal share, plus what the waiting tables are too small to use. They are taken to be the largest."""
    sizes = (other.bytes if other.kind == "table" else None for other in catalog.tables if other is not table)
    needs = sorted(left if size is None else 2 * size + _ALWAYS_FAIR for size in sizes)
    rivals = needs[max(0, len(needs) - tables_waiting + 1) :]
    for served, need in enumerate(rivals):
        share = left / (len(rivals) - served + 1)
        if need >= share:
            return share
        left -= need
    return left

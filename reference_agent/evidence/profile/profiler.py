"""Measure a table: nulls, distinct counts, ranges, values, quirks, its time span and its key."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from math import ceil

from reference_agent.catalog import Catalog, ColumnProfile, Profile, Reason, Table
from reference_agent.catalog.privacy import Privacy
from reference_agent.catalog.quirks import Quirk, QuirkKind
from reference_agent.engines.protocol import (
    NotAffordable,
    NotQueryable,
    OutOfTime,
    OverLimit,
    QueryError,
    Rejected,
    Source,
    TooLarge,
    budget_flag,
    has_no_budget,
)
from reference_agent.evidence.privacy.columns import private_columns, released_columns, values_of_private_keys
from reference_agent.evidence.privacy.rare import as_listed_upstream, without_rare_values
from reference_agent.evidence.privacy.scrubbing import scrubbed
from reference_agent.evidence.profile import queries
from reference_agent.evidence.profile.extremes import (
    MOST_ARRAYS,
    MOST_LEVELS,
    is_too_deep,
    may_never_end,
    with_sizes,
)
from reference_agent.evidence.profile.figures import Tally
from reference_agent.evidence.profile.key_hints import NO_HINTS, KeyHints
from reference_agent.evidence.profile.keys import find_key
from reference_agent.evidence.profile.queries import Counted, CountingQuery, Lists, Probe
from reference_agent.evidence.profile.repeating import repeating
from reference_agent.evidence.profile.scope import VISIBLE_ROWS, TableScope, affordable_scopes, counting_sql
from reference_agent.evidence.profile.single_scan import SingleScan
from reference_agent.evidence.profile.timeline import example_filter, time_span

_PROBES_A_SCAN = 1000  # well under BigQuery's 1 MB of SQL
_LISTINGS_A_QUERY = 100
_SAID_OF_EVERY_ROW = (
    QuirkKind.ALWAYS_EMPTY,
    QuirkKind.ALWAYS_NULL,
    QuirkKind.CONSTANT,
    QuirkKind.CONSTANT_OR_NULL,
)
_TOO_DEEP = f"Fields below {MOST_LEVELS} levels, or inside more than {MOST_ARRAYS} arrays, are not measured."
_MOST_EXACT_ROWS = 20_000_000  # above this, distinct counts are estimates where the engine has them
# A local column store gives one query every core, so two large ones at once only add up their memory.
_LARGE_TABLE_TURN = threading.Lock()
_LARGE_ROWS = 1_000_000


def profile_table(
    source: Source,
    catalog: Catalog,
    table: Table,
    privacy: Privacy,
    share: int | None = None,
    at_any_cost: bool = False,
    hints: KeyHints = NO_HINTS,
) -> Profile:
    """What cannot be measured is said in `missing`. Without a `share`, it may use all the bytes left."""
    if table.problem:
        return Profile(missing=table.problem, failed=True)
    profiler = Profiler(source, catalog, table, privacy)
    if not at_any_cost and may_never_end(source, catalog, table):
        missing = "this recursive view may never end. If it only takes long, name it with --scan."
        return Profile(columns=profiler.unmeasured(), missing=missing, failed=True)
    try:
        profile = profiler.measure(share)
    except QueryError as error:
        profile = profiler.stopped_by(error, Profile(rows=table.rows, columns=profiler.unmeasured()))
    return replace(
        profile,
        quirks=(*(Quirk(QuirkKind.CAVEAT, text=text) for text in table.caveats), *profile.quirks),
        key=find_key(source, catalog, profiler.table, profile, hints),
        time_span=time_span(table, profile.columns),
        example_filter=example_filter(source, catalog, table, profile.columns, not privacy.no_samples),
    )


def why_missing(error: QueryError, table: Table) -> str:
    if isinstance(error, NotAffordable):
        return f"{error}."
    cause = str(error) if isinstance(error, Rejected) else scrubbed(error, [table])
    return f"the query failed: {cause}"


class Profiler:
    """The measuring of one table."""

    ALWAYS_FAIR = 32 * 2**20  # a few of BigQuery's minimum bills

    def __init__(
        self, source: Source, catalog: Catalog, table: Table, privacy: Privacy, spend: bool = True
    ) -> None:
        self.table = table
        self._source, self._catalog, self._spend = source, catalog, spend
        self._has_fewer_columns = False  # in each statement, after one ran out of time
        self._repeating: set[Probe] = set()
        self._shows_values = not privacy.no_samples
        self._private = private_columns(table, privacy)
        self._released, self._of_people = released_columns(table, privacy), privacy.of_people
        self._masked = source.masked_columns(table) - {c.name for c in table.columns if c.policy_tagged}
        denied = [*self._masked, *(name for name, reason in self._private.items() if reason is Reason.POLICY)]
        # BigQuery also denies a record as a whole if it holds a tagged field.
        self._probes = [
            probe
            for probe in queries.probes(table, catalog.dialect)
            if not any(f"{name}.".startswith(f"{probe.column.name}.") for name in denied)
            and not is_too_deep(probe.column, table)
        ]

    def unmeasured(self) -> dict[str, ColumnProfile]:
        mask = (Quirk(QuirkKind.MAY_BE_MASKED),)
        return {
            name: ColumnProfile(private=self._private.get(name), quirks=mask if name in self._masked else ())
            for name in self.table.by_name
        }

    def stopped_by(self, error: QueryError, profile: Profile) -> Profile:
        failed = isinstance(error, OutOfTime) or not isinstance(error, NotAffordable)
        return replace(profile, missing=why_missing(error, self.table), failed=failed)

    def measure(self, share: int | None) -> Profile:
        declared_rows = self.table.rows
        if not self._probes:
            missing = "a policy of the source protects every column." if self.table.columns else ""
            missing = "each column is masked for this account, or has one value." if self._masked else missing
            return Profile(rows=declared_rows, columns=self.unmeasured(), missing=missing)
        if self._source.bytes_left is None and self.table.kind == "table" and declared_rows is None:
            ((rows,),) = self._source.query(counting_sql(self.table, self._catalog.dialect))
            self.table = replace(self.table, rows=rows)
        left = self._source.bytes_left
        share = left if share is None or left is None else min(share, left)
        scope = self._choose_scope(share)
        is_large = (self.table.rows or 0) > _LARGE_ROWS
        takes_turns = is_large and self._catalog.dialect.is_local and not self._catalog.dialect.is_row_store
        with _LARGE_TABLE_TURN if takes_turns else nullcontext():
            scope, profile = self._measure_or_less(scope, share)
        if scope.is_restricted:
            profile = _as_seen_by_this_account(profile, declared_rows)
        if scope.label == VISIBLE_ROWS and not profile.measured_rows:
            raise NotQueryable("row-level security lets this account see no rows")
        if scope.label and not profile.measured_rows:
            raise NotAffordable(
                f"{budget_flag(self._source)} affords only {scope.label}, in which there are no rows"
            )
        return profile

    def scopes(self) -> Iterator[TableScope]:
        return affordable_scopes(self._source, self._catalog, self.table, self._spend)

    def cost(self, scope: TableScope) -> int:
        counting = (self._counting(probes, scope) for probes in self._batches(scope))
        return sum(self._source.estimate(query.sql(scope.relation)) for query in counting)

    def expected_bill(self, share: int) -> int:
        """Where values are listed by a second query, that may read all that the first did."""
        scope = self._choose_scope(share)
        return self.cost(scope) * (1 if self._is_single_scan(scope) else 2)

    def _choose_scope(self, share: int | None) -> TableScope:
        """The widest scope that leaves half of the table's share for keys, joins and traps."""
        if share is None:
            limit = self._catalog.dialect.most_rows_measured
            rows = (self.table.rows or 0) if limit and self.table.kind == "table" else 0
            most = max(limit or 0, rows / 1000)
            small = (scope for scope in self.scopes() if rows * scope.share <= most)
            return next(small, None) or next(self.scopes())  # not every table can be sampled
        costs = {}
        for scope in self.scopes():
            try:
                costs[scope] = self.cost(scope)
            except QueryError:
                # A wildcard fails if it matches a view, and some tables refuse a sample. Other parts may do.
                if costs or (self.table.shards and self.table.sql_name in scope.relation):
                    continue
                raise
            if self._fits(costs[scope], share):
                return scope
        cheapest = min(costs, key=costs.__getitem__)
        if costs[cheapest] <= share:
            return cheapest
        raise NotAffordable(
            f"even its smallest part would pass the table's share of {budget_flag(self._source)}"
        )

    def _measure_or_less(self, scope: TableScope, share: int | None) -> tuple[TableScope, Profile]:
        """If a query on a budget proves too much, try fewer columns at a time, and then ever fewer rows."""
        try:
            return scope, self._measure(scope)
        except (OverLimit, TooLarge, NotAffordable) as error:
            if has_no_budget(self._source) or isinstance(error, NotQueryable | OutOfTime):
                raise
            share = min(share or 0, self._source.bytes_left or 0)  # 0 under a budget of time, as is each cost
            if isinstance(error, OverLimit) and not self._has_fewer_columns and len(self._probes) > 1:
                self._has_fewer_columns = True
                if self.cost(scope) <= share:  # or else a query that ran out of time has spent it
                    return self._measure_or_less(scope, share)
            if smaller := self._smaller_scope(scope, share):
                return self._measure_or_less(smaller, share)
            raise

    def _smaller_scope(self, scope: TableScope, share: int) -> TableScope | None:
        for smaller in (each for each in self.scopes() if each.share < scope.share / 4):
            with suppress(QueryError):
                if self._fits(self.cost(smaller), share):
                    return smaller
        return None

    def _fits(self, cost: int, share: int) -> bool:
        return cost <= min(share, max(share / 2, self.ALWAYS_FAIR))

    def _has_few_rows(self, scope: TableScope) -> bool:
        return (self.table.rows or 0) * scope.share <= _MOST_EXACT_ROWS

    def _is_single_scan(self, scope: TableScope) -> bool:
        """It groups every value of every column, which on very many rows takes longer than two queries."""
        return self._catalog.dialect.bills_by_column and (scope.is_sample or self._has_few_rows(scope))

    def _is_exact(self, scope: TableScope) -> bool:
        return self._catalog.dialect.is_row_store or self._has_few_rows(scope) or self._is_single_scan(scope)

    def _declared_key(self) -> list[str]:
        columns = [self.table.by_name.get(name) for name in self.table.primary_key]
        readable = [c for c in columns if c and self._private.get(c.name) is not Reason.POLICY]
        if readable != columns or not self._masked.isdisjoint(self.table.primary_key):
            return []
        return [f"_t.{self._catalog.dialect.dotted(c.path)}" for c in readable]

    def _batches(self, scope: TableScope) -> list[list[Probe]]:
        size = _PROBES_A_SCAN if self._is_single_scan(scope) else self._catalog.dialect.columns_a_query
        if self._has_fewer_columns:
            size = ceil(min(size, len(self._probes)) / 4)
        return [self._probes[start : start + size] for start in range(0, len(self._probes), size)]

    def _counting(self, probes: Sequence[Probe], scope: TableScope) -> CountingQuery | SingleScan:
        key = self._declared_key() if probes[0] is self._probes[0] else []
        if self._is_single_scan(scope):
            return SingleScan(probes, self._private, self._shows_values, key)
        return CountingQuery(probes, self._private, self._is_exact(scope), key, self._repeating)

    def _count(self, probes: Sequence[Probe], scope: TableScope) -> list[Counted]:
        query, half = self._counting(probes, scope), len(probes) // 2
        try:
            return [query.read(self._source.query(query.sql(scope.relation)))]
        except TooLarge:
            if not half:
                raise
            return self._count(probes[:half], scope) + self._count(probes[half:], scope)

    def _find_repeating(self, scope: TableScope) -> set[Probe]:
        """A view would be computed again for each column, and a cluster would plan a stage for each."""
        dialect = self._catalog.dialect
        if (
            self.table.kind != "table"
            or not (dialect.is_row_store or dialect.is_local)
            or not self._is_exact(scope)
        ):
            return set()
        public = [probe for probe in self._probes if probe.column.name not in self._private]
        return repeating(self._source, public, scope.relation, (self.table.rows or 0) * scope.share)

    def _measure(self, scope: TableScope) -> Profile:
        tallies: dict[str, Tally] = {}
        lists: Lists = {}
        rows, quirks = None, []
        if any(is_too_deep(column, self.table) for column in self.table.columns):
            quirks.append(Quirk(QuirkKind.CAVEAT, text=_TOO_DEEP))
        # Where a query is billed, the engine's memory is not ours.
        if self._source.bytes_left is None:
            self._probes = with_sizes(self._source, self._probes, scope.relation)
        self._repeating = self._find_repeating(scope)
        largest = {probe.column.name: probe.largest or 0 for probe in self._probes if probe.is_huge}
        for counted in (each for probes in self._batches(scope) for each in self._count(probes, scope)):
            for probe, counts in counted.counts.items():
                tally = tallies.setdefault(probe.column.name, Tally(probe.column, {}))
                tally.largest = largest.get(probe.column.name, 0)
                if probe.is_array:
                    tally.arrays = counts
                else:
                    tally.counts = counts
                rows = rows if probe.unnests else counts["rows"]
            lists |= counted.lists
            if repeats := counted.repeated_keys:
                key = ", ".join(self.table.primary_key)
                quirks.append(Quirk(QuirkKind.KEY_REPEATS, repeats, key))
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
            self._list_values(tallies, scope, lists)
        except QueryError as error:
            profile = self.stopped_by(error, profile)
            profile = replace(profile, missing=f"the lists of values, because {profile.missing}")
        self._screen({name: tally for name, tally in tallies.items() if tally.lists})
        columns = self.unmeasured()
        for name, tally in tallies.items():
            is_unscreened = tally.counts.get("suspects") and "suspects" not in tally.lists
            private = self._private.get(name)
            if is_unscreened and not private and name not in self._released:
                private = Reason.UNSCREENED
            columns[name] = tally.figures(private, self._shows_values, self._is_exact(scope))
            if (self.table.ref, name) in self._of_people:
                common = without_rare_values(tally.column, columns[name], tally.is_common)
                columns[name] = as_listed_upstream(
                    tally.column, common, self._of_people[self.table.ref, name]
                )
        return replace(profile, columns=columns)

    def _screen(self, tallies: dict[str, Tally]) -> None:
        for name, tally in tallies.items():
            keys = tally.lists.get("values", ())
            found = dict.fromkeys(values_of_private_keys(self.table, tally.column, keys), Reason.VALUES)
            if name not in self._private and (reason := tally.why_private(self.table)):
                found[name] = reason
            for each in found.keys() - self._released:
                self._private.setdefault(each, found[each])

    def _list_values(self, tallies: dict[str, Tally], scope: TableScope, lists: Lists) -> None:
        wanted = [
            (probe, listing, limit)
            for probe in self._probes
            if not probe.is_array and probe.column.name not in self._private
            for listing, limit in tallies[probe.column.name].listings(self.table).items()
            if self._shows_values or listing == "suspects"
        ]
        if self._is_single_scan(scope):
            for probe, listing, limit in wanted:
                if found := lists.get((probe, listing)):
                    tallies[probe.column.name].lists[listing] = dict(found[:limit])
            return
        unknown = []
        for probe, listing, limit in wanted:
            if listing == "values" and (implied := tallies[probe.column.name].implied_values()):
                tallies[probe.column.name].lists[listing] = implied
            else:
                unknown.append((probe, listing, limit))
        size = min(_LISTINGS_A_QUERY, self._catalog.dialect.columns_a_query)
        for start in range(0, len(unknown), size):
            batch = unknown[start : start + size]
            for place, value, count in self._source.query(queries.listings_sql(batch, scope.relation)):
                probe, listing, _ = batch[place]
                tallies[probe.column.name].lists.setdefault(listing, {})[value] = count


def _as_seen_by_this_account(profile: Profile, declared_rows: int | None) -> Profile:
    """What the visible rows have in common may be just what the policy selects them by."""
    columns = {
        name: replace(
            figures,
            values_are_complete=False,
            quirks=tuple(quirk for quirk in figures.quirks if quirk.kind not in _SAID_OF_EVERY_ROW),
        )
        for name, figures in profile.columns.items()
    }
    return replace(profile, rows=declared_rows, columns=columns)

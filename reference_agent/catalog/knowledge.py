"""What is known of a catalog's data, as the checks on a query need it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod

from reference_agent.catalog import Catalog, ColumnProfile, Join, Profile, Table, TableRef
from reference_agent.catalog.traps import Trap


@dataclass(frozen=True)
class Knowledge:
    catalog: Catalog
    profiles: Mapping[TableRef, Profile] = field(default_factory=dict)
    traps: Mapping[TableRef, Sequence[Trap]] = field(default_factory=dict)
    joins: Sequence[Join] = ()
    rejected_joins: Sequence[Join] = ()
    deprecated: Collection[TableRef] = ()

    def profile(self, table: Table) -> Profile:
        return self.profiles.get(table.ref) or Profile()

    def figures(self, table: Table, column: str) -> ColumnProfile:
        return self.profile(table).columns.get(column) or ColumnProfile()

    def joins_from(self, table: Table) -> list[Join]:
        """Those that lead to its parents."""
        return self._joins_by_child.get(table.ref, [])

    def joins_between(self, one: Table, other: Table) -> list[Join]:
        ends = {one.ref, other.ref}
        joins = (join for ref in sorted(ends) for join in self._joins_by_child.get(ref, []))
        return [join for join in joins if {join.table, join.to_table} == ends]

    def rows_per_value(self, table: Table, *columns: str) -> float | None:
        """On average, where the figures were counted. For several columns, the least that it can be."""
        rows, figures = self.profile(table).measured_rows, [self.figures(table, name) for name in columns]
        if not rows or not (values := self.most_values(table, *columns)):
            return None
        ratio = round(rows * (1 - sum(each.null_share or 0 for each in figures))) / values
        return None if any(each.distinct_is_estimate for each in figures) and ratio < 1.3 else ratio

    def most_values(self, table: Table, *columns: str) -> int:
        """How many combinations the columns can hold; 0 if that is not known."""
        return prod(self.figures(table, name).distinct or 0 for name in columns)

    def keys(self, table: Table) -> list[tuple[str, ...]]:
        """Sets of columns that name one row."""
        profile = self.profile(table)
        unique = [(name,) for name in profile.columns if self.rows_per_value(table, name) == 1]
        referred_to = [
            join.to_columns
            for join in self._joins_by_parent.get(table.ref, [])
            if join.cardinality in ("many-to-one", "one-to-one") and not join.on
        ]
        return [key for key in (profile.key, *unique, *referred_to) if key]

    @cached_property
    def _joins_by_child(self) -> dict[TableRef, list[Join]]:
        found = defaultdict(list)
        for join in self.joins:
            found[join.table].append(join)
        return found

    @cached_property
    def _joins_by_parent(self) -> dict[TableRef, list[Join]]:
        found = defaultdict(list)
        for join in self.joins:
            found[join.to_table].append(join)
        return found

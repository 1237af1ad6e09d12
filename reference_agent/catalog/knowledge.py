"""All that a bundle knows of one catalog's data. A run and a reader of the bundle hold the same type."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, TypeVar

from reference_agent.catalog import Catalog, ColumnProfile, Join, Profile, Table, TableRef
from reference_agent.catalog.definitions import Definition
from reference_agent.catalog.layers import Layer
from reference_agent.catalog.lineage import Lineage
from reference_agent.catalog.privacy import Privacy
from reference_agent.catalog.traps import Trap

if TYPE_CHECKING:  # the types of claims take longer to load than `check` takes to judge a query
    from reference_agent.catalog.claims import CheckedClaim

T = TypeVar("T")


class OnDemand(Mapping[TableRef, T]):
    """Reads a table's entry each time it is asked for, so that no reader pays for the other tables."""

    def __init__(self, tables: Collection[TableRef], read: Callable[[TableRef], T]) -> None:
        self._tables, self._read = tables, read

    def __getitem__(self, table: TableRef) -> T:
        if table not in self._tables:
            raise KeyError(table)
        return self._read(table)

    def __iter__(self) -> Iterator[TableRef]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)


def by_table(joins: Iterable[Join]) -> dict[TableRef, list[Join]]:
    """Each join under both of its tables."""
    found = defaultdict(list)
    for join in joins:
        for table in {join.table, join.to_table}:
            found[table].append(join)
    return dict(found)


@dataclass(frozen=True)
class Knowledge:
    catalog: Catalog
    profiles: Mapping[TableRef, Profile] = field(default_factory=dict)  # that fit today's schema and privacy
    traps: Mapping[TableRef, Sequence[Trap]] = field(default_factory=dict)  # stated; a person's included
    joins: Mapping[TableRef, Sequence[Join]] = field(default_factory=dict)  # under both of their tables
    rejected_joins: Mapping[TableRef, Sequence[Join]] = field(default_factory=dict)  # by a person; likewise
    deprecated: Mapping[TableRef, bool] = field(default_factory=dict)
    claims: Mapping[TableRef, Sequence["CheckedClaim"]] = field(default_factory=dict)  # metrics among them
    privacy: Privacy = field(default_factory=Privacy)
    view_sql: Mapping[TableRef, str] = field(default_factory=dict)  # with its private literals masked
    suspected: Mapping[TableRef, Sequence[Trap]] = field(default_factory=dict)  # traps that bind nobody
    layers: Mapping[TableRef, Layer] = field(default_factory=dict)  # of the tables that have one
    trace: Callable[[], Lineage] | None = None  # tracing views is slow, so it waits until it is needed
    labels: Mapping[TableRef, Mapping[str, Sequence[str]]] = field(default_factory=dict)  # of lookup tables
    measured_on: Mapping[TableRef, str] = field(default_factory=dict)  # the day of each profile
    definitions: Mapping[str, Sequence[Definition]] = field(default_factory=dict)  # the strongest first

    @cached_property
    def lineage(self) -> Lineage:
        return self.trace() if self.trace else Lineage(self.catalog)

    def defining(self, *definitions: Definition) -> "Knowledge":
        """With each of these as the only definition of its name."""
        return replace(self, definitions={**self.definitions, **{each.name: [each] for each in definitions}})

    def profile(self, table: Table) -> Profile:
        return self.profiles.get(table.ref) or Profile()

    def figures(self, table: Table, column: str) -> ColumnProfile:
        return self.profile(table).columns.get(column) or ColumnProfile()

    def joins_from(self, table: Table) -> list[Join]:
        """Those that lead to its parents."""
        return [join for join in self.joins.get(table.ref, ()) if join.table == table.ref]

    def joins_between(self, one: Table, other: Table) -> list[Join]:
        ends = {one.ref, other.ref}
        joins = (join for join in self.joins.get(one.ref, ()) if {join.table, join.to_table} == ends)
        return sorted(joins, key=lambda join: join.table)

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
            for join in self.joins.get(table.ref, ())
            if join.to_table == table.ref
            and join.cardinality in ("many-to-one", "one-to-one")
            and not join.on
        ]
        return [key for key in (profile.key, *unique, *referred_to) if key]

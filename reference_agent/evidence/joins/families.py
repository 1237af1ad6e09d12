"""One thing, such as a customer, has a table at each layer. Which of them should a column be joined to?"""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache, cached_property

from reference_agent.catalog import TableRef
from reference_agent.catalog.claims import Deprecated
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.layers import Layer
from reference_agent.catalog.lineage import ColumnRef
from reference_agent.evidence.joins.columns import ProfiledColumn, ProfiledTable
from reference_agent.evidence.profile.key_hints import NO_HINTS, KeyHints

_FEWEST_KEPT = 0.5  # the share of a thing's rows that a table must hold to stand for it


def ref_of(column: ProfiledColumn) -> ColumnRef:
    return ColumnRef(column.owner.ref, column.column.name)


class Families:
    """A column's *roots* are where its values come from unchanged. A root's *homes* have it as their key."""

    def __init__(self, knowledge: Knowledge, hints: Mapping[TableRef, KeyHints]) -> None:
        self.lineage, self.layers = knowledge.lineage, knowledge.layers
        self._knowledge, self._hints = knowledge, hints
        self._deprecated = {
            ref
            for ref in knowledge.layers
            if any(isinstance(each.claim.statement, Deprecated) for each in knowledge.claims.get(ref, ()))
        }
        self.table, self.roots, self._ancestors = cache(self._table), cache(self._roots), cache(self._above)

    @cached_property
    def homes(self) -> dict[ColumnRef, list[ProfiledColumn]]:
        found = defaultdict(list)
        for table in filter(None, map(self.table, sorted(self._knowledge.profiles))):
            for column in self._identifiers(table):
                for root in self.roots(ref_of(column)):
                    found[root].append(column)
        return dict(found)

    def column(self, ref: ColumnRef) -> ProfiledColumn | None:
        table = self.table(ref.table)
        return table.columns.get(ref.column) if table else None

    def is_home(self, column: ProfiledColumn) -> bool:
        ref = ref_of(column)
        return any(ref == ref_of(home) for root in self.roots(ref) for home in self.homes.get(root, ()))

    def are_related(self, one: ColumnRef, other: ColumnRef) -> bool:
        return not self.roots(one).isdisjoint(self.roots(other))

    def is_built_on(self, one: TableRef, other: TableRef) -> bool:
        """Whether either is made from the other, at any distance."""
        return one != other and (one in self._ancestors(other) or other in self._ancestors(one))

    def standing(self, root: ColumnRef) -> tuple[bool, bool, int]:
        """Of two roots that a join equates, the greater is the thing, and the other refers to it."""
        homes = self.homes.get(root, [])
        most = max((home.figures.distinct or 0 for home in homes), default=0)
        is_born_there = any(ref_of(home) == root for home in homes)
        return any(home.is_named_after_its_table for home in homes), is_born_there, most

    def parent_for(self, child: ProfiledColumn, root: ColumnRef) -> ProfiledColumn | None:
        """The home in the child's own layer, or else the nearest. None if that is no table to join it to."""
        homes, own = self.homes.get(root, []), child.owner.ref
        most = max((home.figures.distinct or 0 for home in homes), default=0)
        full = (home for home in homes if (home.figures.distinct or 0) >= _FEWEST_KEPT * most)
        parent = min(full, key=lambda home: self._distance(own, home), default=None)
        if parent is None or ref_of(parent) == ref_of(child):
            return None
        other, is_same_layer = parent.owner.ref, self._level(own) == self._level(parent.owner.ref)
        if other == own:  # a copy of its own key leads to no other row
            return parent if child.has_repeats or child.figures.null_share else None
        is_inherited = root in self.roots(ref_of(child))
        if self.is_built_on(own, other):
            if is_same_layer:
                return parent if child.has_repeats or not is_inherited else None
            # A mart of order lines, or of some of the orders, refers to orders even where those have no mart.
            has_some = (child.figures.distinct or 0) < (parent.figures.distinct or 0)
            return parent if (child.has_repeats or has_some) and self.layers.get(own) is Layer.MART else None
        if is_same_layer:
            return parent
        is_upward = self._is_raw(own) and not self._is_raw(other)
        is_same_thing = is_inherited and self.is_home(child)
        return parent if other in self.layers and not (is_upward or is_same_thing) else None

    def _is_raw(self, ref: TableRef) -> bool:
        return self.layers.get(ref, Layer.SOURCE) in (Layer.SOURCE, Layer.STAGING)

    def _distance(self, own: TableRef, home: ProfiledColumn) -> tuple[object, ...]:
        """Intermediate models are seldom a thing's own table, so among them a name counts for more."""
        ref = home.owner.ref
        ours, theirs = (self.layers.get(each, Layer.SOURCE).rank for each in (own, ref))
        return (
            ref in self._deprecated,
            self._level(own) != self._level(ref) and self.layers.get(own) is not Layer.INTERMEDIATE,
            not home.is_named_after_its_table,
            abs(ours - theirs),
            theirs,
            ref != own or not home.is_named_after_its_table,
            abs(self._depth(own) - self._depth(ref)) if theirs <= Layer.STAGING.rank else 0,
            -(home.figures.distinct or 0),
            len(home.owner.entity),
            -len(home.owner.columns),
            ref,
        )

    def _level(self, ref: TableRef) -> Layer | bool:
        """Without layers, views stand apart from tables."""
        return self.layers.get(ref) or bool(self.lineage.inputs(ref))

    def _depth(self, ref: TableRef) -> int:
        return len(self._ancestors(ref))

    def has_sure_key(self, table: ProfiledTable) -> bool:
        said = (table.table.primary_key, *self._hints.get(table.ref, NO_HINTS).tested)
        return bool(table.profile.key) and (table.key in said or not table.is_small)

    def _identifiers(self, table: ProfiledTable) -> list[ProfiledColumn]:
        """Its own `id`, also beside a surrogate key; and a key of which only one part varies."""
        named = [
            column
            for column in table.columns.values()
            if column.name.marker == "id" and column.is_top_level and column.figures.distinct
            if column.is_own_identifier or (column.is_named_after_its_table and column in table.key_columns)
            if column.is_unique and not column.has_repeats
        ]
        varying = [part for part in table.key_columns if part.figures.distinct != 1]
        is_single = len(table.key) == 1 or (len(varying) == 1 and not table.is_small)
        key = (varying or table.key_columns) if is_single and self.has_sure_key(table) else []
        return list(dict.fromkeys((*named, *(part for part in key if not part.is_time))))

    def _table(self, ref: TableRef) -> ProfiledTable | None:
        table, profile = self._knowledge.catalog.by_ref.get(ref), self._knowledge.profiles.get(ref)
        return ProfiledTable(table, profile) if table and profile else None

    def _roots(self, column: ColumnRef) -> frozenset[ColumnRef]:
        def above(each: ColumnRef) -> list[ColumnRef]:
            return [link.to for link in self.lineage.sources(each) if link.is_same]

        return frozenset(each for each in reachable([column], above) if not above(each))

    def _above(self, ref: TableRef) -> frozenset[TableRef]:
        return frozenset(reachable([ref], self.lineage.inputs))

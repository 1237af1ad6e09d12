"""The joins that the team's models and views make, and those that lineage carries to other tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from reference_agent.catalog import Join, Kind, Origin
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.layers import Layer
from reference_agent.catalog.lineage import ColumnRef, Equalities
from reference_agent.catalog.words import is_plural, words
from reference_agent.evidence.joins.candidates import Pairs, join_on
from reference_agent.evidence.joins.columns import ProfiledColumn
from reference_agent.evidence.joins.families import Families, ref_of


class ModelledJoins:
    """It asks the engine nothing. `stated` has the joins that are declared, tested or otherwise claimed."""

    def __init__(self, families: Families, stated: Sequence[Join]) -> None:
        self._families, self._stated = families, stated

    @cached_property
    def joins(self) -> list[Join]:
        by_size = sorted(set(self._written()), key=lambda join: (len(join.columns), join.identity))
        written = {_ends(join): join for join in by_size}  # the fullest for each two columns
        known = defaultdict(list)
        for child, parent in (_ends(j) for each in (*self._stated, *by_size) for j in (each, each.mirrored)):
            known[child].append(parent)

        def is_new(join: Join) -> bool:
            child, parent = _ends(join)
            layers, related = self._families.layers, self._families.are_related
            peers = (each for each in known[child] if layers.get(each.table) is layers.get(parent.table))
            return not any(related(each, parent) for each in peers)

        return [*written.values(), *filter(is_new, self._carried())]

    def may_guess(self, join: Join) -> bool:
        """False if lineage or the team's SQL has said what the column refers to, or knows a fitter parent."""
        families, (ours, theirs) = self._families, _ends(join)
        layers = [families.layers.get(ref) for ref in (join.table, join.to_table)]
        if set(layers) == {Layer.MART} and _has_versions(families.column(theirs)):
            return True  # only a guess finds the period that picks one row
        if settled := self._settled.get(ours):
            return any(map(join.is_same, settled))  # the guess may know a condition that the join needs
        is_copy = join.table != join.to_table and families.are_related(ours, theirs)
        is_built_on = families.is_built_on(join.table, join.to_table)
        if not layers[1]:
            return not (is_copy and is_built_on)
        child, parent = families.column(ours), families.column(theirs)
        if not (child and parent):
            return True
        if is_copy or len(self._things_behind(ours)) > 1 or (is_built_on and layers[0] is not Layer.MART):
            return False
        if all(map(self._is_own_counter, (child, parent))) and not parent.is_named_after_its_table:
            return False  # two models may each count their own `run_id`
        roots = families.roots(theirs) if families.is_home(parent) else frozenset()
        beside = (ref_of(column) for column in parent.owner.columns.values() if column is not child)
        if not roots and any(families.are_related(ours, column) for column in beside):
            return False  # both tables have copied it
        if roots and not any(families.parent_for(child, root) is parent for root in roots):
            return False
        return layers[0] in (None, layers[1]) or (bool(roots) and parent.is_named_after_its_table)

    @cached_property
    def _settled(self) -> dict[ColumnRef, list[Join]]:
        """The joins of the columns that refer to a known thing. A side table settles nothing."""
        found = defaultdict(list)
        tested = (join for join in self._stated if join.origin is Origin.DBT)
        for join in (*tested, *self.joins):
            child, parent = _ends(join)
            if join.origin is Origin.DBT or any(map(self._is_thing, self._families.roots(parent))):
                found[child].append(join)
        return found

    def _is_own_counter(self, column: ProfiledColumn) -> bool:
        """Small whole numbers that a model works out, and that come from no source."""
        families = self._families
        is_made = all(root.table in families.lineage.models for root in families.roots(ref_of(column)))
        return is_made and column.kind is Kind.INTEGER and not column.has_telling_integers

    def _is_thing(self, root: ColumnRef) -> bool:
        return self._families.standing(root)[0]

    def _written(self) -> Iterator[Join]:
        for equalities in self._families.lineage.joins:
            by_tables = defaultdict(list)
            for one, other in ((self._stored(a), self._stored(b)) for a, b in equalities):
                if one and other:
                    by_tables[one.owner.ref, other.owner.ref].append((one, other))
            for pairs in filter(None, map(self._toward_parent, by_tables.values())):
                yield replace(join_on(pairs), origin=Origin.SQL)

    def _stored(self, ref: ColumnRef) -> ProfiledColumn | None:
        """The column of a table that it stands for, through ephemeral models."""
        families = self._families

        def above(each: ColumnRef) -> list[ColumnRef]:
            same = [link.to for link in families.lineage.sources(each) if link.is_same]
            return same if len(same) == 1 and not families.table(each.table) else []

        column = families.column(reachable([ref], above)[-1])
        return column if column and column.is_top_level else None

    def _toward_parent(self, pairs: Pairs) -> Pairs:
        """Child first. Empty where they only pair up rows that share a value, or a row with its own copy."""
        families = self._families
        pairs = max(pairs, [(b, a) for a, b in pairs], key=self._as_parent)
        key = pairs[0][1].owner.key_columns
        has_key = bool(key) and set(key) <= {parent for _, parent in pairs}
        if has_key:  # any further equality only filters
            pairs = [pair for pair in pairs if pair[1] in key]
        pairs = sorted(dict.fromkeys(pairs), key=lambda pair: _lead_first(pair[1]))
        (child, parent), varying = pairs[0], [b for _, b in pairs if b.figures.distinct != 1]
        if families.are_related(ref_of(child), ref_of(parent)):
            is_kin = child is parent or families.is_built_on(child.owner.ref, parent.owner.ref)
            pairs = [] if is_kin else pairs
        if families.is_home(parent) or (has_key and families.has_sure_key(parent.owner)):
            is_parent = True
        elif parent.owner.is_small:
            is_parent = has_key and parent.is_named_after_its_table
        else:
            is_parent = len(varying) > 1 or any(map(_is_nearly_a_key, varying))
        uses_each_once = len({a for a, _ in pairs}) == len({b for _, b in pairs}) == len(pairs)
        return pairs if is_parent and uses_each_once else []

    def _as_parent(self, pairs: Pairs) -> tuple[object, ...]:
        columns, table = [parent for _, parent in pairs], pairs[0][1].owner
        has_key = bool(table.key_columns) and set(table.key_columns) <= set(columns)
        is_named = any(each.is_named_after_its_table and each.is_unique for each in columns)
        is_unique = any(each.figures.distinct and not each.has_repeats for each in columns)
        return is_named, has_key, is_unique, table.seniority, sorted(each.column.name for each in columns)

    def _carried(self) -> Iterator[Join]:
        families = self._families
        made = {column.table for column in families.lineage if families.lineage.inputs(column.table)}
        for table in filter(None, map(families.table, sorted(made | families.layers.keys()))):
            for child in filter(_is_one_value, table.columns.values()):
                things = self._things_behind(ref_of(child))
                if len(things) == 1 and (parent := families.parent_for(child, things.pop())):
                    yield replace(join_on(_with_scope(child, parent)), origin=Origin.LINEAGE)

    def _things_behind(self, column: ColumnRef) -> set[ColumnRef]:
        """More than one where it refers to another table in each row, as after a union."""
        families, found = self._families, set()
        for root in families.roots(column):
            greater = reachable([root], lambda each: self._greater.get(each, ()))
            tops = sorted(each for each in greater if each in families.homes and each not in self._greater)
            found.update(list(filter(self._is_thing, tops)) or sorted(tops, key=families.standing)[-1:])
        # A table that is made of several, such as customers from two shops, makes their things one.
        homes = [set(families.homes[thing]) for thing in found]
        return {max(sorted(found), key=families.standing)} if homes and set.intersection(*homes) else found

    @cached_property
    def _greater(self) -> dict[ColumnRef, set[ColumnRef]]:
        families, found = self._families, defaultdict(set)
        stated = [(_ends(join),) for join in self._stated if len(join.columns) == 1 and not join.on]
        for one, other in _both_ways((*families.lineage.joins, *stated)):
            for lower in (root for root in families.roots(one) if not self._is_thing(root)):
                for upper in families.roots(other) & families.homes.keys():
                    if families.standing(upper) > families.standing(lower):
                        found[lower].add(upper)
        return dict(found)


def _ends(join: Join) -> tuple[ColumnRef, ColumnRef]:
    return ColumnRef(join.table, join.columns[0]), ColumnRef(join.to_table, join.to_columns[0])


def _both_ways(joins: Iterable[Equalities]) -> Iterator[tuple[ColumnRef, ColumnRef]]:
    return (pair for pairs in joins for a, b in pairs for pair in ((a, b), (b, a)))


def _lead_first(parent: ProfiledColumn) -> tuple[bool, bool, str]:
    return not parent.is_named_after_its_table, parent.figures.distinct == 1, parent.column.name


def _is_nearly_a_key(column: ProfiledColumn) -> bool:
    return bool(column.figures.distinct) and (
        not column.has_repeats or (column.is_unique and column.is_named_after_its_table)
    )


def _has_versions(column: ProfiledColumn | None) -> bool:
    return column is not None and column.is_own_identifier and column.has_repeats


def _is_one_value(column: ProfiledColumn) -> bool:
    """Lineage also leads to lists, such as `order_ids`."""
    is_list = is_plural("".join(words(column.column.name)[-1:]))
    return column.is_top_level and bool(column.figures.distinct) and not is_list


def _with_scope(child: ProfiledColumn, parent: ProfiledColumn) -> Pairs:
    """With the other parts of the parent's key, where the child has them too."""
    key = parent.owner.key_columns
    others = sorted((part for part in key if part is not parent and parent in key), key=_lead_first)
    found = ((child.owner.columns.get(part.column.name), part) for part in others)
    return [(child, parent), *((ours, theirs) for ours, theirs in found if ours and ours is not child)]

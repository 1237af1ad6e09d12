"""Columns as the two sides of a join see them: a name, a table and figures."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from reference_agent.catalog import Column, ColumnProfile, Kind, Profile, Table, TableRef
from reference_agent.evidence.joins import names, vocabulary
from reference_agent.evidence.joins.names import Name, Words

SMALL_INTEGER = 1_000
LARGE_INTEGER = 100_000  # sequences that start this high seldom meet by chance
_NEARLY = 0.9
_NEARLY_BY_ESTIMATE = 0.7
_SAME_LAYOUT = 0.8
_FEWEST_TO_SPREAD = 3
_CHANCE_OF_STOPPING_SHORT = 0.05


def family(kind: Kind) -> Kind:
    """Columns can be compared if their kinds are of one family."""
    return Kind.INTEGER if kind is Kind.NUMBER else kind


@dataclass(frozen=True, eq=False)
class Side:
    """A table and what is known of it."""

    table: Table
    profile: Profile

    @cached_property
    def entity(self) -> Words:
        return names.entity(self.table.name)

    @cached_property
    def noun(self) -> str:
        return names.noun(self.entity)

    @cached_property
    def name_words(self) -> frozenset[str]:
        return frozenset(names.noun([word]) for word in names.words(self.table.name))

    @cached_property
    def key(self) -> tuple[str, ...]:
        return self.profile.key or self.table.primary_key

    @cached_property
    def ends(self) -> dict[str, "End"]:
        parsed = names.column_names(self.table)
        return {
            column.name: End(
                self, column, parsed[column.name], self.profile.columns.get(column.name, _UNKNOWN)
            )
            for column in self.table.columns
        }

    @cached_property
    def column_names(self) -> frozenset[Name]:
        return frozenset(end.name for end in self.ends.values())

    @property
    def seniority(self) -> tuple[int, int, int, str]:
        """Of two tables with one key, the parent has more rows, or else a plainer name or more columns."""
        return self.profile.rows or 0, -len(self.entity), len(self.ends), self.table.name

    def is_twin_of(self, other: "Side") -> bool:
        """Copies and yearly slices share values without referring to each other."""
        ours, theirs = self.table.by_name.keys(), other.table.by_name.keys()
        return self is not other and len(ours & theirs) >= _SAME_LAYOUT * max(len(ours), len(theirs))


_UNKNOWN = ColumnProfile()


@dataclass(frozen=True, eq=False)
class End:
    """A column at which a join may start or end."""

    side: Side
    column: Column
    name: Name
    figures: ColumnProfile

    @property
    def kind(self) -> Kind:
        return family(self.column.kind)

    @property
    def is_key(self) -> bool:
        return self.side.key == (self.column.name,)

    @cached_property
    def is_own_identifier(self) -> bool:
        return names.identifies(self.name, self.side.entity)

    @property
    def is_named_after_its_table(self) -> bool:
        """As `item_id` is in `order_items`."""
        stem = self.name.stem
        return self.is_own_identifier or (
            bool(stem) and self.name.noun == names.noun(self.side.entity[-len(stem) :])
        )

    @cached_property
    def is_unique(self) -> bool:
        """Nearly so is enough: real keys have the odd duplicate."""
        rows, figures = self.side.profile.measured_rows, self.figures
        if self.is_key or not rows or figures.distinct is None:
            return self.is_key
        nearly = _NEARLY_BY_ESTIMATE if figures.distinct_is_estimate else _NEARLY
        return figures.distinct >= nearly * rows

    @cached_property
    def is_measure(self) -> bool:
        if self.kind is not Kind.INTEGER or self.name.marker:
            return False
        last = "".join(self.name.stem[-1:])
        is_plural = last.endswith("s") and not last.endswith(("ss", "us", "is", "pos"))
        return self.name.is_measure or (is_plural and not self.column.repeated)

    @property
    def is_ordinal(self) -> bool:
        """`sort_order` and `birth_year` point at no order and no year."""
        is_plain_integer = self.kind is Kind.INTEGER and not self.name.marker
        return is_plain_integer and "".join(self.name.stem[-1:]) in {*vocabulary.SEQUENCES, "order"}

    @property
    def reads_as_reference(self) -> bool:
        """As `winner_id` and `held_by` do, whatever they refer to."""
        return self.name.marker == "id" or bool(vocabulary.PREPOSITION.search(" ".join(self.name.stem)))

    @property
    def is_descriptive(self) -> bool:
        """Prose, a person's name or an address."""
        return self.name.is_prose or (
            self.name.marker != "id" and not vocabulary.CONTACT_DETAILS.isdisjoint(self.name.stem[-1:])
        )

    @cached_property
    def extremes(self) -> tuple[str, str] | None:
        """None where the values are withheld."""
        low, high = self.figures.low, self.figures.high
        if low is not None and high is not None:
            return low, high
        listed = self.figures.values
        return (min(listed), max(listed)) if listed and self.kind is not Kind.INTEGER else None

    @cached_property
    def span(self) -> tuple[float, float] | None:
        if self.kind is not Kind.INTEGER or not self.extremes:
            return None
        try:
            return float(self.extremes[0]), float(self.extremes[1])
        except ValueError:
            return None

    @property
    def has_telling_integers(self) -> bool:
        """Scattered or large, unlike the 1, 2, 3 that most tables count in."""
        if not self.span or not self.figures.distinct:
            return False
        low, high = self.span
        return low >= LARGE_INTEGER or (high >= SMALL_INTEGER and self.figures.distinct <= (high - low) / 2)

    def distance_to(self, parent: "End") -> tuple[object, ...]:
        """Among parents that fit equally, the one in the same corner of the schema comes first."""
        return (
            not (parent.is_key or parent.is_own_identifier or parent.name == self.name),
            -len(self.side.name_words & parent.side.name_words),
            "dim" not in parent.side.name_words,
            parent.name != self.name,
            parent.name.marker != self.name.marker,
            not parent.is_key,
            (self.figures.distinct or 0) > (parent.figures.distinct or 0),
            len(parent.side.entity),
            parent.figures.distinct or 0,
            parent.side.table.name,
        )

    def spreads_over(self, parent: "End") -> bool:
        """References reach about as high as their parent does; levels and counts stop short or go beyond."""
        ours, theirs = self.figures.distinct or 0, parent.figures.distinct or 0
        if ours < _FEWEST_TO_SPREAD:
            return False
        if not (self.span and parent.span):
            return _NEARLY * theirs <= ours <= theirs
        reached = (self.span[1] - parent.span[0] + 1) / (parent.span[1] - parent.span[0] + 1)
        return 0 < reached <= 1 and (reached >= _NEARLY or reached**ours >= _CHANCE_OF_STOPPING_SHORT)

    def could_refer_to(self, parent: "End") -> bool:
        """False where the profiles alone rule the join out."""
        if self is parent or self.kind is not parent.kind:
            return False
        if parent.side.profile.scope:
            return True  # the figures describe only a part of the parent
        if self.span and parent.span and (self.span[1] < parent.span[0] or self.span[0] > parent.span[1]):
            return False
        return (self.figures.distinct or 0) <= 3 * (parent.figures.distinct or float("inf"))


def side_of(table: Table, profiles: Mapping[TableRef, Profile]) -> Side:
    return Side(table, profiles.get(table.ref, Profile()))

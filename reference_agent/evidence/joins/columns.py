"""Tables and columns together with their figures and the meaning of their names."""

from collections import defaultdict
from collections.abc import Set
from functools import cached_property

from reference_agent.catalog import Column, ColumnProfile, Kind, Profile, Table
from reference_agent.catalog.days import days_of
from reference_agent.catalog.words import is_plural, words
from reference_agent.evidence.joins import names, vocabulary

SMALL_INTEGER = 500
LARGE_INTEGER = 100_000  # sequences that start this high seldom meet by chance
FEW_ROWS = 20  # among fewer, a column may be unique by chance
_NEARLY = 0.9
_NEARLY_BY_ESTIMATE = 0.7
_SAME_LAYOUT = 0.8
_MOST_DENSITY = 0.6
_FEWEST_TO_SPREAD = 3
_CHANCE_OF_STOPPING_SHORT = 0.05
_UNKNOWN = ColumnProfile()


def family(kind: Kind) -> Kind:
    """Columns can be compared if their kinds are of one family."""
    return Kind.INTEGER if kind is Kind.NUMBER else kind


def needs_cast(one: Kind, other: Kind) -> bool:
    """Whether the kinds differ, and one is text that may spell the other."""
    return {family(one), family(other)} in ({Kind.TEXT, Kind.INTEGER}, {Kind.TEXT, Kind.UUID})


class ProfiledTable:
    def __init__(self, table: Table, profile: Profile, table_nouns: Set[str] = frozenset()) -> None:
        self.table, self.profile, self.ref = table, profile, table.ref
        self.table_nouns = table_nouns  # of all the tables, where those are known
        self.entity = names.entity(table.name)
        self.noun = names.noun(self.entity)
        self.name_words = frozenset(names.noun([word]) for word in words(table.name))
        self.key = profile.key or table.primary_key
        parsed = names.column_names(table)
        self.columns = {c.name: ProfiledColumn(self, c, parsed[c.name]) for c in table.columns}
        has_key = self.columns.keys() >= set(self.key)
        self.key_columns = [self.columns[name] for name in self.key] if has_key else []

    @cached_property
    def column_names(self) -> frozenset[names.Name]:
        return frozenset(column.name for column in self.columns.values())

    @cached_property
    def by_noun(self) -> dict[str, list["ProfiledColumn"]]:
        """Its top-level columns, by what other tables call them."""
        found = defaultdict(list)
        for column in sorted(self.columns.values(), key=lambda column: column.is_label):
            if column.is_top_level:
                found[column.noun_elsewhere].append(column)
        return found

    @cached_property
    def linked_nouns(self) -> frozenset[str]:
        """`group_users` is no table of users, since it has a `user_id` to point at them."""
        columns = self.columns.values()
        return frozenset(c.name.noun for c in columns if c.name.marker == "id" and not c.is_unique)

    @property
    def is_small(self) -> bool:
        return (self.profile.measured_rows or 0) < FEW_ROWS

    @property
    def seniority(self) -> tuple[int, int, int, str]:
        """Of two tables with one key, the parent has more rows, or else a plainer name or more columns."""
        return self.profile.rows or 0, -len(self.entity), len(self.columns), self.ref

    def is_twin_of(self, other: "ProfiledTable") -> bool:
        """Copies and yearly slices share values without referring to each other."""
        ours, theirs = self.table.by_name.keys(), other.table.by_name.keys()
        return self is not other and len(ours & theirs) >= _SAME_LAYOUT * max(len(ours), len(theirs))

    def extends(self, other: "ProfiledTable") -> bool:
        """As `user_settings` does `users`, going by their names."""
        return other.name_words < self.name_words or (
            self.noun != other.noun
            and len(other.noun) > names.SHORTEST_GLUED
            and self.noun.startswith(other.noun)
        )


class ProfiledColumn:
    def __init__(self, owner: ProfiledTable, column: Column, name: names.Name) -> None:
        self.owner, self.column, self.name = owner, column, name
        self.figures = owner.profile.columns.get(column.name, _UNKNOWN)
        self.kind = family(column.kind)
        self.is_key = owner.key == (column.name,)
        self.is_top_level = len(column.path) == 1 and not column.repeated

    @property
    def is_time(self) -> bool:
        return self.kind.is_time or (not self.name.marker and days_of(self.column, self.figures) is not None)

    @property
    def is_counter(self) -> bool:
        """1, 2, 3 and so on, as a table numbers its own rows."""
        return self.is_key and self.span == (1, self.figures.distinct)

    @cached_property
    def is_own_identifier(self) -> bool:
        """As `id`, `customer_id` and `cust_no` are in `customers`; not `order_id` in `orderlines`."""
        names_another = self.name.noun != self.owner.noun and self.name.noun in self.owner.table_nouns
        return not names_another and names.identifies(self.name, self.owner.entity)

    @property
    def is_named_after_its_table(self) -> bool:
        """As `item_id` is in `order_items`."""
        stem = self.name.stem
        return self.is_own_identifier or (
            bool(stem) and self.name.noun == names.noun(self.owner.entity[-len(stem) :])
        )

    @property
    def noun_elsewhere(self) -> str:
        """What other tables call it: the `id` of `orders` is their `order_id`."""
        return self.owner.noun if self.is_label or not self.name.noun else self.name.noun

    @property
    def distinct_share(self) -> float:
        rows = self.owner.profile.measured_rows
        return 1 if self.is_key else (self.figures.distinct or 0) / rows if rows else 0

    @cached_property
    def is_unique(self) -> bool:
        """Nearly so is enough: real keys have the odd duplicate."""
        return self.distinct_share >= (_NEARLY_BY_ESTIMATE if self.figures.distinct_is_estimate else _NEARLY)

    @property
    def has_repeats(self) -> bool:
        """Whether the figures prove that some value occurs twice."""
        if self.figures.distinct_is_estimate:
            return not self.is_unique
        return not self.is_key and self.distinct_share < 1 - (self.figures.null_share or 0) - 1e-9

    @cached_property
    def is_measure(self) -> bool:
        """An amount, a count or a rank: whatever its values, it points at no row."""
        if self.kind is not Kind.INTEGER or self.name.marker or not self.name.stem:
            return False
        first, last = self.name.stem[0], self.name.stem[-1]
        is_named_so = last in vocabulary.MEASURES or first in vocabulary.COUNTING_PREFIXES
        return is_named_so or (is_plural(last) and not self.column.repeated)

    @property
    def is_ordinal(self) -> bool:
        """`sort_order` and `birth_year` point at no order and no year."""
        is_plain_integer = self.kind is Kind.INTEGER and not self.name.marker
        return is_plain_integer and "".join(self.name.stem[-1:]) in {*vocabulary.SEQUENCES, "order"}

    @property
    def is_grade(self) -> bool:
        return not self.name.marker and not vocabulary.GRADES.isdisjoint(self.name.stem[-1:])

    @property
    def is_label(self) -> bool:
        """What a row is called, such as `name` or `city_name` in `cities`."""
        *front, last = self.name.stem or ("",)
        return (
            last in vocabulary.LABELS and not self.name.marker and names.noun(front) in ("", self.owner.noun)
        )

    @property
    def is_descriptive(self) -> bool:
        """Prose, a name or an address."""
        return self.name.is_prose or (
            self.name.marker != "id" and not vocabulary.CONTACT_DETAILS.isdisjoint(self.name.stem[-1:])
        )

    @cached_property
    def extremes(self) -> tuple[str, str] | None:
        """None where the values are withheld, or are text of varying length."""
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
        is_scattered = high >= SMALL_INTEGER and self.figures.distinct <= (high - low) * _MOST_DENSITY
        return low >= LARGE_INTEGER or is_scattered

    def spreads_over(self, parent: "ProfiledColumn") -> bool:
        """References reach about as high as their parent does; levels and counts stop short or go beyond."""
        ours, theirs = self.figures.distinct or 0, parent.figures.distinct or 0
        if ours < _FEWEST_TO_SPREAD:
            return False
        if not (self.span and parent.span):
            return _NEARLY * theirs <= ours <= theirs
        reached = (self.span[1] - parent.span[0] + 1) / (parent.span[1] - parent.span[0] + 1)
        return 0 < reached <= 1 and (reached >= _NEARLY or reached**ours >= _CHANCE_OF_STOPPING_SHORT)

    def could_refer_to(self, parent: "ProfiledColumn") -> bool:
        """False where the profiles alone rule the join out."""
        if self is parent or not (self.kind is parent.kind or needs_cast(self.kind, parent.kind)):
            return False
        if parent.owner.profile.scope:
            return True  # the figures describe only a part of the parent
        if self.span and parent.span and (self.span[1] < parent.span[0] or self.span[0] > parent.span[1]):
            return False
        return (self.figures.distinct or 0) <= 3 * (parent.figures.distinct or float("inf"))

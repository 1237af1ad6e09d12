"""What was measured of the data.

These are stored in a bundle's state, so they hold only JSON-friendly values, never a private one,
and a new field needs a default.
"""

from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from reference_agent.catalog.metadata import TableRef
from reference_agent.catalog.origins import Origin
from reference_agent.catalog.quirks import Quirk, QuirkKind

Cardinality = Literal["one-to-one", "many-to-one", "one-to-many", "many-to-many"]

STEPS_A_DECADE = 10  # of a `Scale`

_MANY_CHILDREN = 30
_NOTABLE_FALL = 0.05  # of a join's match


class Reason(StrEnum):
    """Why a column's values are withheld. The texts are stored in bundles, so they cannot change."""

    POLICY = "by its policy tag"  # the source's own protection: the column is not even queried
    CHOICE = "by --private-column"
    MARK = "by its mark in dbt"
    NAME = "by its name"
    VALUES = "by its values"
    SENSITIVE = "as sensitive data"
    FREE_TEXT = "as free text"
    RENAMED = "by its earlier name"
    COPY = "by a column with the same values"
    ORIGIN = "by the column it is made from"
    JOIN = "by the column it joins"
    UNTRACED = "as it cannot be traced in a view over private data"
    UNSCREENED = "until its values can be screened"

    @property
    def is_decreed(self) -> bool:
        """Whether a person said so."""
        return self in (Reason.POLICY, Reason.CHOICE, Reason.MARK)


class Scale(NamedTuple):
    """How large a column's numbers are, zeros apart: sums of their logarithms, each rounded to a step."""

    values: int
    total: int
    squares: int
    top: int  # the largest

    @property
    def mean(self) -> float:
        return self.total / self.values

    @property
    def variance(self) -> float:
        return self.squares / self.values - self.mean**2

    @property
    def spread(self) -> float:
        return float(max(0, self.variance) ** 0.5)

    def without(self, old: "Scale") -> "Scale":
        """Of the values that were added since, if no other has changed."""
        return Scale(self.values - old.values, self.total - old.total, self.squares - old.squares, self.top)


class Grain(NamedTuple):
    """How often a column's values repeat."""

    values: int  # that are not null
    distinct: int

    @property
    def is_unique(self) -> bool:
        return self.values == self.distinct

    @property
    def rows_each(self) -> float:
        return self.values / self.distinct


@dataclass(frozen=True)
class ColumnProfile:
    null_share: float | None = None  # of the rows; of the elements inside a repeated field
    distinct: int | None = None
    distinct_is_estimate: bool = False
    low: str | None = None
    high: str | None = None
    values: tuple[str, ...] = ()  # of an enum-like column, commonest first; whole numbers ascend
    values_are_complete: bool = False  # no other value occurred in what was measured
    shares: tuple[float, ...] = ()  # of the rows or elements, for each of `values`; coarse
    quirks: tuple[Quirk, ...] = ()
    private: Reason | None = None  # why the values are withheld
    of_people: bool = False  # each value is some person's, so those that few share are left out
    range_is_rounded: bool = False  # outwards
    scale: Scale | None = None  # fresh from the engine; it is stored only in a `Reading`

    @property
    def hides_rare_values(self) -> bool:
        return self.of_people and not self.values_are_complete

    @property
    def quoted_values(self) -> list[str]:
        """The ends of its range, and those that it lists."""
        return [text for text in (self.low, self.high, *self.values) if text]

    def is_surely_unique(self, rows: int | None) -> bool:
        return bool(rows) and self.distinct == rows and not self.distinct_is_estimate

    @property
    def may_be_masked(self) -> bool:
        """So that what a query makes of it proves nothing."""
        return self.private is Reason.POLICY or self.has(QuirkKind.MAY_BE_MASKED)

    def has(self, *kinds: QuirkKind) -> bool:
        return any(quirk.kind in kinds for quirk in self.quirks)


@dataclass(frozen=True)
class TimeSpan:
    column: str
    first: str
    last: str


@dataclass(frozen=True)
class Profile:
    rows: int | None = None  # of the whole table
    measured_rows: int | None = None  # that the column figures rest on
    scope: str = ""  # empty for the whole table, else a phrase such as `the shard 20210131`
    columns: dict[str, ColumnProfile] = field(default_factory=dict)
    key: tuple[str, ...] = ()  # measured to be unique
    time_span: TimeSpan | None = None
    example_filter: str = ""  # SQL that meets a required filter or bounds the shards, and finds rows
    quirks: tuple[Quirk, ...] = ()  # of the table as a whole
    missing: str = ""  # why there are no figures, or not all
    failed: bool = False  # an error, not a budget or a choice, caused `missing`

    @property
    def figures(self) -> dict[str, Any]:
        """All that it says of the data, for a fingerprint. The rules by which it is shown do not count."""
        others = ("of_people", "range_is_rounded", "scale")
        measured = [each.name for each in fields(ColumnProfile) if each.name not in others]
        columns = {name: {key: getattr(each, key) for key in measured} for name, each in self.columns.items()}
        return {each.name: getattr(self, each.name) for each in fields(self)} | {"columns": columns}


@dataclass(frozen=True)
class Join:
    """Rows of `table` find their parent in `to_table`."""

    table: TableRef
    columns: tuple[str, ...]
    to_table: TableRef
    to_columns: tuple[str, ...]
    origin: Origin
    cardinality: Cardinality | None = None
    match: float | None = None  # the share of non-null child rows that find a parent
    scope: str = ""  # empty if measured on the whole tables
    unmeasured: str = ""  # why there is no match rate
    on: str = ""  # the whole condition, where it is more than the equality of the columns
    parent_share: float | None = None  # of the parents, those that have children
    usual_children: int | None = None  # the median, among the parents that have any
    most_children: int | None = None
    orphans: tuple[str, ...] = ()  # the commonest values that find no parent, unless they are private
    best_match: float | None = None  # an earlier match, if that was higher
    had_unique_parent: bool = False  # and no longer has

    @property
    def ends(self) -> tuple[tuple[TableRef, tuple[str, ...]], tuple[TableRef, tuple[str, ...]]]:
        """The child and the parent, each with its columns."""
        return (self.table, self.columns), (self.to_table, self.to_columns)

    def partner_of(self, table: TableRef) -> TableRef:
        return self.to_table if self.table == table else self.table

    @property
    def multiplies_rows(self) -> bool:
        """Whether the parent has values that repeat."""
        return self.cardinality in ("one-to-many", "many-to-many")

    @property
    def has_many_children(self) -> bool:
        """So that `most_children` is given as a rough figure, which a few new rows leave true."""
        return (self.most_children or 0) >= _MANY_CHILDREN

    @property
    def match_has_fallen(self) -> bool:
        return self.best_match is not None and self.best_match - (self.match or 0) >= _NOTABLE_FALL

    @property
    def is_weakened(self) -> bool:
        return self.had_unique_parent or self.match_has_fallen

    @property
    def bare(self) -> "Join":
        """Without its figures."""
        return Join(self.table, self.columns, self.to_table, self.to_columns, self.origin, on=self.on)

    @property
    def mirrored(self) -> "Join":
        """From the parent to the child, without its figures."""
        return Join(self.to_table, self.to_columns, self.table, self.columns, self.origin, on=self.on)

    @property
    def identity(self) -> tuple[TableRef, TableRef, tuple[tuple[str, str], ...]]:
        """The same for two descriptions of one join, whatever their figures."""
        return self.table, self.to_table, tuple(sorted(zip(self.columns, self.to_columns, strict=True)))

    def is_same(self, other: "Join") -> bool:
        """Whether both join the same columns, in either direction."""
        return self.identity in (other.identity, other.mirrored.identity)


@dataclass(frozen=True)
class Reading:
    """The few figures of one moment that later ones are judged against."""

    at: str
    rows: int | None = None
    scales: dict[str, Scale] = field(default_factory=dict)  # by column, as the next is
    grains: dict[str, Grain] = field(default_factory=dict)
    odd: tuple[str, ...] = ()  # the figures that did not fit the readings before


@dataclass(frozen=True)
class Measurement:
    """All figures on one table as of one moment, kept so that an unchanged table costs nothing."""

    inputs: str  # a fingerprint of the schema and privacy settings that it was taken under
    at: str  # RFC 3339
    profile: Profile
    data_version: str | None = None
    allowance: str = ""  # a fingerprint of the byte budget, if that cut the measuring short
    private: tuple[str, ...] = ()  # the columns that are private before any of their values is read
    public: tuple[str, ...] = ()  # those that `--public-column` released
    declared_rows: int | None = None  # by the metadata, as the next is
    bytes: int | None = None
    shards: tuple[int, str, str] | None = None  # how many, the first and the last
    history: tuple[Reading, ...] = ()  # the oldest first; the last may be a count that is newer than `at`
    checksum: str = ""  # of its rows, in a local database
    remeasured_at: str = ""  # when the figures last came out the same, where looking costs something
    key_hints: str = ""  # a fingerprint of what others said of its key when that was chosen
    stamps: dict[str, str] = field(default_factory=dict)  # of the results that rest on it; see `Cached`

"""What a source declares about a dataset, in terms that no engine owns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Literal, NewType

# A table's identity in a bundle: `sales.orders`, or `orders` in the dataset that the bundle began with alone.
# A name may hold dots too, so never split one: ask the `Catalog` for its table.
TableRef = NewType("TableRef", str)
TABLE = ""  # in place of a column's name, where a text is about the whole table
Ignored = Literal["case", "accents", "padding"]
TableKind = Literal["table", "view", "materialized view", "external table"]


class Kind(StrEnum):
    """What can be done with a column's values, whatever the engine calls the type."""

    TEXT = "text"
    INTEGER = "integer"
    NUMBER = "number"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"
    TIME = "time"
    UUID = "uuid"
    BYTES = "bytes"
    RECORD = "record"
    OTHER = "other"  # JSON, geography, intervals, maps: only nulls can be counted

    @property
    def is_number(self) -> bool:
        return self in (Kind.INTEGER, Kind.NUMBER)

    @property
    def has_day(self) -> bool:
        return self in (Kind.DATE, Kind.TIMESTAMP)

    @property
    def is_time(self) -> bool:
        return self in (Kind.DATE, Kind.TIMESTAMP, Kind.TIME)


@dataclass(frozen=True)
class Column:
    """A column or nested field. A record is listed too, just before its fields."""

    path: tuple[str, ...]
    type: str  # as shown to readers, such as `STRING` or `ARRAY<RECORD>`
    kind: Kind  # of one element, if the column is repeated
    repeated: bool = False
    required: bool = False
    description: str = ""
    policy_tagged: bool = False  # a tag, a data policy or a missing grant forbids reading it
    ignores: tuple[Ignored, ...] | None = None  # when its texts are compared; None for the engine's default

    @cached_property
    def name(self) -> str:
        return ".".join(self.path)


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    to_table: TableRef
    to_columns: tuple[str, ...]


@dataclass(frozen=True)
class Partitioning:
    column: str  # `_PARTITIONTIME` for ingestion time
    unit: str  # HOUR, DAY, MONTH, YEAR, RANGE, or VALUE for text in the paths of files
    filter_required: bool = False
    others: tuple[str, ...] = ()  # further partition columns, a filter on any of which will also do


@dataclass(frozen=True)
class Merging:
    """The engine merges a table's rows some time after they are written. FINAL reads them as merged."""

    how: str  # one sentence of markdown
    key: tuple[str, ...] = ()  # of the rows that become one; empty if it is not just columns
    additive: tuple[str, ...] = ()  # a total with one of these columns is the same before and after
    setting: str = ""  # of a query; it takes the place of FINAL, which does not pass through a view


@dataclass(frozen=True)
class Table:
    """A table, a view, or a family of shards."""

    name: str  # as the source spells it, without schema or file extension; `events_` for `events_*`
    sql_name: str  # complete, and quoted where it must be: ready for a FROM clause
    resource: str  # a URI with no secret and no path of the local machine
    columns: tuple[Column, ...]
    kind: TableKind = "table"
    description: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    rows: int | None = None  # where the metadata tells
    bytes: int | None = None
    data_version: str | None = None  # changes whenever the rows do; None if the source cannot tell
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    partitioning: Partitioning | None = None  # a view has its input's, if that demands a filter
    clustering: tuple[str, ...] = ()
    shards: tuple[str, ...] = ()  # what the `*` of `sql_name` stands for, ascending
    merging: Merging | None = None
    view_sql: str = ""
    inputs: tuple[TableRef, ...] = ()  # what a view reads; full names for tables outside the catalog
    caveats: tuple[str, ...] = ()  # sentences on how it was read or is declared, with none of its values
    file: str = ""  # the name of the file or folder that holds it, in a source of files
    problem: str = ""  # why the metadata could not be read, in which case there are no columns
    prefix: str = ""  # the dataset's part of its `ref`, if that has one

    @cached_property
    def ref(self) -> TableRef:
        return TableRef(f"{self.prefix}.{self.name}" if self.prefix else self.name)

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Each column's name, by its case-folded form."""
        return {name.casefold(): name for name in self.by_name}

    @property
    def top_columns(self) -> list[Column]:
        """Without the fields of records."""
        return [column for column in self.columns if len(column.path) == 1]

    @property
    def top_names(self) -> list[str]:
        return [column.name for column in self.top_columns]

    @property
    def is_view(self) -> bool:
        return self.kind in ("view", "materialized view")

    @property
    def long_alias(self) -> str:
        """For a query that also reads a table of this name in another dataset, such as `sales_orders`."""
        return f"{self.prefix.replace('.', '_')}_{self.name}"

    @property
    def without_figures(self) -> "Table":
        """Without what moves with its rows."""
        return replace(self, rows=None, bytes=None, data_version=None)

    def in_from(self, alias: str = "", relation: str = "") -> str:
        """For SQL that others run. `alias` is quoted, and `relation` may be a subquery in its place."""
        relation = relation or self.sql_name
        item = relation if alias in ("", relation) else f"{relation} AS {alias}"
        takes_final = self.merging and not self.merging.setting and relation == self.sql_name
        return f"{item} FINAL" if takes_final else item

    @property
    def ending(self) -> str:
        """What a query that reads it must end in."""
        return f"SETTINGS {self.merging.setting} = 1" if self.merging and self.merging.setting else ""

    def column_at(self, path: Sequence[str]) -> Column | None:
        """In any case, unless that leaves several."""
        name = ".".join(path)
        if name in self.by_name:
            return self.by_name[name]
        alike = [column for column in self.columns if column.name.casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else None

    def arrays_around(self, column: Column) -> int:
        """How many of the column and the records that hold it are repeated."""
        holders = (self.by_name.get(".".join(column.path[: end + 1])) for end in range(len(column.path)))
        return sum(each.repeated for each in holders if each)

    def shard_name(self, shard: str) -> str:
        return self.sql_name.strip("`").rpartition(".")[2].replace("*", shard)


@dataclass(frozen=True)
class Dataset:
    """A BigQuery dataset, a schema, a SQLite file or a folder of files."""

    name: str
    resource: str
    tables: tuple[Table, ...]  # sorted by name
    qualifier: tuple[str, ...] = ()  # what may precede a table's name in SQL: (project, dataset) or (schema,)
    description: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    location: str = ""
    caveats: tuple[str, ...] = ()  # for the run's report: what the source holds that is no table
    prefix: str = ""  # what stands before the dot in its tables' refs; empty if they go by bare names
    is_asked_for: bool = True  # else the bundle has it and this run leaves it alone

    @cached_property
    def by_name(self) -> dict[str, Table]:
        return {table.name: table for table in self.tables}

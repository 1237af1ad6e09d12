"""All that differs between engines. The defaults are standard SQL, and each engine overrides its own."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from math import inf
from typing import ClassVar, Literal

from reference_agent.catalog.metadata import Column, Kind

_BARE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_NUMBER = "^-?[0-9]+(?:[.][0-9]+)?$"
_DATE = (
    "^(?:(?:[12][0-9]{3}|0001|9999)[-/][01][0-9][-/][0-3][0-9]"
    "|[0-3]?[0-9][/.][0-3]?[0-9][/.][12][0-9]{3})(?:$|[ T][0-9])"
)
# How engines spell the fields of a `strptime` pattern, where they differ from it.
STANDARD_TIME_FIELDS = {"Y": "YYYY", "y": "YY", "m": "MM", "b": "Mon", "B": "Month", "d": "DD"}
STANDARD_TIME_FIELDS |= {"H": "HH24", "M": "MI", "S": "SS"}
MYSQL_TIME_FIELDS = {"M": "%i", "S": "%s", "B": "%M"}
# The words that every engine, or sqlglot reading its SQL, refuses as a bare name.
_RESERVED = """
    all alter and any as asc between case cast check collate constraint create cross cube current_date
    current_datetime current_time current_timestamp current_user default deferrable desc describe distinct
    drop else end except false fetch for foreign from full glob grant group having if ilike in inner insert
    intersect interval into is join lateral left like limit lock natural not notnull null offset on or order
    outer partitioned_by primary qualify references regexp returning revoke right rlike rollback rollup
    select some table tablesample then to true uncache union unique using values when where window with xor
"""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def respelled(pattern: str, fields: dict[str, str]) -> str:
    return re.sub("%(.)", lambda match: fields.get(match[1], match[0]), pattern)


class Dialect:
    """Imports no client, so that a bundle can be read where the engine is not installed."""

    name: ClassVar[str]  # sqlglot's
    title: ClassVar[str]  # of the SQL, for a model or a person
    engine: ClassVar[str]  # the first word of a concept's type
    resource_prefix: ClassVar[str]  # of the `resource` that we give its concepts
    default_schema: ClassVar[str] = "main"  # where a bare name is looked up
    system_schemas: ClassVar[str] = ""  # a pattern for the names of the engine's own
    # True if a dataset's name holds worldwide. A local database is known by a name that others may share.
    has_global_names: ClassVar[bool] = False

    # How names are written and resolved
    reserved: ClassVar[frozenset[str]] = word_set(_RESERVED)
    reserved_unknown_to_sqlglot: ClassVar[frozenset[str]] = frozenset()
    implicit_columns: ClassVar[frozenset[str]] = frozenset()  # usable, and in no schema
    table_function_columns: ClassVar[tuple[str, ...]] = ()  # if all its table functions have the same
    builtin_namespaces: ClassVar[frozenset[str] | None] = None  # if set, `other.f()` is a user's routine
    # What becomes of a bare name. Unless case is ignored, a quoted name and one in the catalog are exact.
    name_case: ClassVar[Literal["ignored", "lower", "upper", "kept"]] = "ignored"
    has_exact_table_names: ClassVar[bool] = False
    compares_text_loosely: ClassVar[bool] = False  # by default, without regard to case or trailing spaces
    truncates_division: ClassVar[bool] = False  # 1 / 2 is 0
    rounds_quotients: ClassVar[bool] = False  # of decimals, to no more places than those have
    rounds_averages: ClassVar[bool] = False  # likewise
    has_decimal_literals: ClassVar[bool] = True  # 1.0 is no float
    types_unions_in_pairs: ClassVar[bool] = False  # so a column that starts with two NULLs is text
    ranks_text_above_numbers: ClassVar[bool] = False  # it neither converts nor refuses: '1' = 1 is false
    numbers_enums: ClassVar[bool] = False  # so `state = 1` means the label with that number
    has_wildcard_tables: ClassVar[bool] = False
    has_value_tables: ClassVar[bool] = False  # the rows of an unnested array are its elements
    sees_earlier_aliases: ClassVar[bool] = False  # in the same select list
    names_columns_by_function: ClassVar[bool] = False  # `count(*)` can be ordered by as `count`
    has_implicit_recursion: ClassVar[bool] = False  # a CTE may read itself without RECURSIVE
    implicit_tables: ClassVar[str] = ""  # a pattern for those that are usable, and in no schema
    nested_parts_see_aliases: ClassVar[bool] = False  # a subquery or a window in the same select list
    has_double_quoted_text: ClassVar[bool] = False  # where no column has that name
    skips_unused_ctes: ClassVar[bool] = False  # and so accepts wrong names in them
    nested_ctes_may_miss_outer: ClassVar[bool] = False  # and then read the table of that name
    clauses_without_aliases: ClassVar[frozenset[str]] = word_set("where joins")  # by sqlglot's keys
    aliases_stand_alone: ClassVar[bool] = False  # in GROUP BY and ORDER BY, and never in an expression
    # An alias, given anywhere, holds in the whole query and hides a column of its name.
    has_global_aliases: ClassVar[bool] = False
    column_first_setting: ClassVar[str] = ""  # of a query, with which a column hides the alias
    takes_ambiguous_names: ClassVar[bool] = False  # for the first table's column
    # The query's setting without which an outer join gives 0 or '' for no match, if a column has no nulls.
    outer_join_setting: ClassVar[str] = ""
    has_is_true: ClassVar[bool] = True  # and IS NOT TRUE
    percentiles_need_window: ClassVar[bool] = False  # there is no WITHIN GROUP
    catalog_sql_dialect: ClassVar[str] = ""  # its name in Knowledge Catalog, if that has one

    # What `push` may write. An engine that takes descriptions has a `writer.py`.
    takes_descriptions: ClassVar[bool] = False
    describes_fields: ClassVar[bool] = False  # inside records
    describes_materialized_columns: ClassVar[bool] = True
    longest_description: ClassVar[int] = 100_000  # of a column, in characters
    longest_table_description: ClassVar[int] = 100_000

    # How it is measured
    text_type: ClassVar[str] = "TEXT"
    real_type: ClassVar[str] = "DOUBLE PRECISION"
    real_one: ClassVar[str] = "1.0"  # a factor with which a quotient keeps its digits
    is_row_store: ClassVar[bool] = True  # so distinct counts are exact
    most_rows_measured: ClassVar[int | None] = 5_000_000  # then a sample, where no bytes are billed
    most_rows_sampled: ClassVar[float] = inf  # where a sample reads every row; then the first rows must do
    is_local: ClassVar[bool] = False  # it runs in our process, so measuring costs nobody anything
    bills_by_column: ClassVar[bool] = False  # in each statement anew, so a profile should be one
    samples_under_row_policy: ClassVar[bool] = True
    has_time_types: ClassVar[bool] = True  # if not, ISO 8601 text is the usual way to store a time
    enforces_lengths: ClassVar[bool] = False  # of a type such as varchar(20)
    columns_a_query: ClassVar[int] = 150  # at 9 aggregates each, under PostgreSQL's 1,664 result columns
    queries_at_once: ClassVar[int] = 1  # a local engine already uses every core for one

    @property
    def engine_title(self) -> str:
        return self.engine

    @property
    def dataset_noun(self) -> str:
        return f"{self.engine} dataset"

    def is_system_schema(self, name: str) -> bool:
        return bool(re.fullmatch(self.system_schemas, name))

    def is_malformed(self, query: str) -> bool:
        """Whether the engine's own parser is at hand without a connection, and refuses it. Nothing is run."""
        return False

    def database_name(self, resource: str) -> str:
        """Of a dataset, if `database.table` can mean a table in the default schema."""
        return ""

    def table_path(self, resource: str) -> tuple[str, ...]:
        """The parts of a table's full name, if a resource by us or by another tool spells them."""
        return ()

    def catalog_entry(self, resource: str, location: str) -> str:
        """The name of a table's own entry in Knowledge Catalog; empty if its resource does not tell."""
        return ""

    def folded(self, name: str, is_exact: bool = False) -> str:
        """A name as the engine compares it. `is_exact` if it was quoted, or comes from the catalog."""
        if self.name_case == "kept" or (is_exact and self.name_case != "ignored"):
            return name
        return name.upper() if self.name_case == "upper" else name.lower()

    def fits(self, name: str, glob: str) -> bool:
        """For an option. People write in small letters what an engine keeps in capitals."""
        if self.name_case == "upper":
            name, glob = name.upper(), glob.upper()
        return name == glob or fnmatchcase(name, glob)

    def quote(self, name: str) -> str:
        """The name as an identifier, quoted only if it must be."""
        would_be_folded = self.folded(name) != self.folded(name, is_exact=True)
        if _BARE_NAME.fullmatch(name) and not would_be_folded and name.lower() not in self.reserved:
            return name
        return self.quoted(name)

    def quoted(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def dotted(self, parts: Sequence[str]) -> str:
        return ".".join(map(self.quote, parts))

    def literal(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def time_literal(self, text: str) -> str:
        """A day or a time in ISO 8601, for comparing with a date or a timestamp."""
        return self.literal(text)

    def as_text(self, sql: str) -> str:
        return f"CAST({sql} AS {self.text_type})"

    def column_as_text(self, sql: str, column: Column) -> str:
        return self.as_text(sql)

    def exactly(self, sql: str, column: Column) -> str:
        """The value in a form that equals no other, where the engine would take `x` for `X`."""
        return sql

    def length(self, text: str) -> str:
        """In characters."""
        return f"LENGTH({text})"

    def start_of(self, text: str, characters: int) -> str:
        return f"SUBSTR({text}, 1, {characters})"

    def byte_length(self, value: str, column: Column) -> str:
        return f"OCTET_LENGTH({value if column.kind is Kind.BYTES else self.column_as_text(value, column)})"

    def most_characters(self, column: Column) -> float:
        """That the column's type lets a value have."""
        declared = re.fullmatch(r"(?:(?:var)?char|character(?: varying)?)\((\d+)\)", column.type)
        return int(declared[1]) if declared and self.enforces_lengths else inf

    def narrowed(self, sql: str, column: Column, characters: int) -> str:
        """A text that has no more characters, in the form that is cheapest to group."""
        return sql

    def can_search(self, column: Column) -> bool:
        """Whether the column's values, as text, can be searched for personal data."""
        return column.kind in (Kind.TEXT, Kind.OTHER)

    def as_real(self, sql: str, column: Column) -> str:
        """A number of this column as a float; null if no float can hold it."""
        return f"CAST({sql} AS {self.real_type})"

    def is_true(self, test: str) -> str:
        """Never null. `test` is a name, or in brackets."""
        return f"{test} IS TRUE" if self.has_is_true else f"COALESCE({test}, FALSE)"

    def is_not_true(self, test: str) -> str:
        return f"{test} IS NOT TRUE" if self.has_is_true else f"NOT {self.is_true(test)}"

    def any_order(self, column: str) -> str:
        """What follows PARTITION BY where it does not matter which row is numbered first."""
        return ""

    def lowest_integer(self, column: Column | None) -> str:
        """A bound that keeps every row, and that the engine still takes for a filter."""
        return str(-(2**63))

    def literal_for(self, kind: Kind, text: str) -> str:
        """For comparing with a column of this kind."""
        return self.time_literal(text) if kind.has_day else self.literal(text)

    def estimated_distinct(self, value: str) -> str:
        return f"APPROX_COUNT_DISTINCT({value})"

    def greatest_of_all(self, value: str) -> str:
        """The same in each row."""
        return f"MAX({value}) OVER ()"

    def log10(self, number: str) -> str:
        return f"LOG10({number})"

    def remainder(self, number: str, divisor: int) -> str:
        return f"MOD({number}, {divisor})"

    def comparable_number(self, sql: str) -> str:
        """For comparing a whole number with a fraction."""
        return sql

    def matches(self, text: str, pattern: str) -> str:
        """Whether a regular expression occurs. It holds no backslash and no single quote."""
        return f"REGEXP_LIKE({text}, '{pattern}')"

    def may_match(self, value: str, text: str, pattern: str, globs: Sequence[str]) -> str:
        """As `matches`. An engine with no regular expressions tries the looser globs on the raw value."""
        return self.matches(text, pattern)

    def may_be_a_figure(self, text: str) -> str:
        """A cheap test that spares most words a regular expression. A leading minus or digit passes it."""
        return ""

    def is_number(self, text: str) -> str:
        return self.matches(text, _NUMBER)

    def is_date(self, text: str) -> str:
        return f"LENGTH({text}) >= 8 AND {self.matches(text, _DATE)}"

    def is_finite(self, number: str) -> str:
        """Empty if the engine stores neither NaN nor infinity."""
        return f"{number} - {number} = 0"  # the one test that every engine has

    def is_real_day(self, value: str) -> str:
        """For a date or timestamp. Empty if the engine stores nothing else there, such as infinity."""
        return ""

    def sorts_by_time(self, value: str, column: Column) -> str:
        """For a date, timestamp or time. Empty if every one does, as the engine has types for them."""
        return ""

    def month(self, value: str) -> str:
        return f"date_trunc('month', {value})"

    def period_start(self, time: str, grain: str) -> str:
        """The date on which a time's day, week, month, quarter or year starts. A week starts on Monday."""
        start = time if grain == "day" else f"date_trunc('{grain}', {time})"
        return f"CAST({start} AS DATE)"

    def with_standard_meaning(self, query: str, more: Sequence[str] = ()) -> str:
        """A query for others to run, with the settings that it needs to mean the usual, and `more`."""
        return query

    def as_dividend(self, sql: str) -> str:
        """So that the quotient keeps its fraction."""
        return f"{self.real_one} * {sql}" if self.truncates_division else sql

    def as_time(self, text: str) -> str:
        """The time that ISO 8601 text spells."""
        return f"CAST({text} AS TIMESTAMP)"

    def parse_time(self, text: str, pattern: str) -> str:
        """The time that text spells in a `strptime` pattern. Empty if the engine cannot read that one."""
        return f"TO_TIMESTAMP({text}, '{respelled(pattern, STANDARD_TIME_FIELDS)}')"

    def to_epoch(self, time: str) -> str:
        """The seconds since 1970 of a date, a timestamp or ISO 8601 text."""
        return f"EXTRACT(EPOCH FROM CAST({time} AS TIMESTAMP))"

    def from_epoch(self, seconds: str) -> str:
        """The time at a number of seconds since 1970, which may have a fraction."""
        return f"TO_TIMESTAMP({seconds})"

    def checksum(self, cells: Sequence[str]) -> str:
        """An aggregate that changes with any of the cells, but not with the rows' order. If `is_local`."""
        return f"SUM(hash({', '.join(cells)}))"

    def array_length(self, array: str) -> str:
        return f"cardinality({array})"

    def unnest(self, array: str, rows: str, element: str) -> str:
        """A relation `rows` with one row an element, which the bare name `element` then stands for."""
        return f"UNNEST({array}) AS {rows}({element})"

    def with_elements(self, array: str, rows: str, element: str, joint: str) -> str:
        """What follows a table in FROM to `unnest` its array. `joint` is a comma or a CROSS JOIN."""
        return f"{joint} {self.unnest(array, rows, element)}"

    def sample(self, table: str, percent: float) -> str:
        """What stands in FROM for a sample. Empty if the engine has none, and its first rows must do."""
        return ""

    def paging(self, limit: int, skip: int) -> str:
        return f"LIMIT {limit:d} OFFSET {skip:d}"

    def partition_ids(self, qualifier: Sequence[str], table: str) -> str:
        """A query for the ids of the partitions that have rows. Empty if the engine lists none."""
        return ""

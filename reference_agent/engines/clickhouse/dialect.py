"""ClickHouse's SQL. A type has no null unless it says so, and text is bytes."""

import re
from collections.abc import Sequence

from reference_agent.catalog import Column
from reference_agent.catalog.dialect import MYSQL_TIME_FIELDS, Dialect, respelled, word_set

_RESERVED = "anti array asof final format global inf nan paste prewhere sample semi settings top"
_VIRTUAL_COLUMNS = """
    _part _part_index _part_uuid _part_offset _part_starting_offset _part_data_version _partition_id
    _partition_value _sample_factor _block_number _block_offset _disk_name _row_exists _shard_num _table
    _database _path _file _size _time inf nan dummy
"""
_ESCAPES = str.maketrans({"\\": "\\\\", "'": "''", "\0": "\\0"})
_NAME = r"`[^`]*`|\"[^\"]*\"|\w+"
_SAMPLE_STEPS = 1_000_000


class ClickHouse(Dialect):
    name = "clickhouse"
    title = engine = "ClickHouse"
    resource_prefix = "clickhouse://"
    default_schema = "default"
    system_schemas = "system|information_schema|INFORMATION_SCHEMA"
    reserved = Dialect.reserved | word_set(_RESERVED)
    implicit_columns = word_set(_VIRTUAL_COLUMNS)
    name_case = "kept"
    has_exact_table_names = sees_earlier_aliases = has_global_aliases = takes_ambiguous_names = True
    skips_unused_ctes = numbers_enums = rounds_quotients = takes_descriptions = True
    clauses_without_aliases = frozenset()
    column_first_setting = "prefer_column_name_to_alias"
    outer_join_setting = "join_use_nulls"
    text_type = "Nullable(String)"
    real_type = "Nullable(Float64)"
    real_one = "1e0"
    has_is_true = has_decimal_literals = is_row_store = False
    most_rows_measured = 20_000_000
    most_rows_sampled = 500_000_000
    columns_a_query = 50
    queries_at_once = 2

    def quoted(self, name: str) -> str:
        return super().quoted(name.replace("\\", "\\\\"))

    def literal(self, text: str) -> str:
        return f"'{text.translate(_ESCAPES)}'"

    def column_as_text(self, sql: str, column: Column) -> str:
        return f"toString({sql})"

    def length(self, text: str) -> str:
        return f"lengthUTF8({text})"

    def start_of(self, text: str, characters: int) -> str:
        return f"substringUTF8({text}, 1, {characters})"

    def byte_length(self, value: str, column: Column) -> str:
        """`byteSize` would give an IPv4 address 4 bytes, too few for its text to be screened."""
        return f"length({self.column_as_text(value, column)})"

    def can_search(self, column: Column) -> bool:
        return super().can_search(column) and not is_a_state(column)

    def estimated_distinct(self, value: str) -> str:
        return f"uniq({value})"

    def is_true(self, test: str) -> str:
        return f"ifNull({test}, false)"

    def matches(self, text: str, pattern: str) -> str:
        return f"match({text}, '{pattern}')"

    def month(self, value: str) -> str:
        return self.period_start(value, "month")

    def period_start(self, time: str, grain: str) -> str:
        """`toStartOfMonth` and its kin give a wrong day before 1970."""
        if grain in ("day", "week"):
            return f"toDate32({time})" + (f" - toDayOfWeek({time}, 1)" if grain == "week" else "")
        month = {"month": f"toMonth({time})", "quarter": f"3 * toQuarter({time}) - 2", "year": "1"}[grain]
        return f"makeDate32(toYear({time}), {month}, 1)"

    def with_standard_meaning(self, query: str, more: Sequence[str] = ()) -> str:
        """Only the settings that it needs, since a user whose profile is `readonly = 1` may give none."""
        code = re.sub(r"'(?:[^'\\]|\\.)*'", "''", query)
        aliases = set(re.findall(rf"\bAS ({_NAME})", code))
        used = re.findall(rf"\bAS (?:{_NAME})|(?:{_NAME})(?:\.(?:{_NAME}))+|(?:{_NAME})\(?", code)
        may_have_no_rows = "\nGROUP BY" not in code or re.search(r"FILTER ?\(|If\(", code)
        needed = {
            **dict.fromkeys(more, True),
            self.outer_join_setting: "LEFT JOIN" in code,
            self.column_first_setting: not aliases.isdisjoint(used),
            "aggregate_functions_null_for_empty": may_have_no_rows
            and re.search(r"(?i)\b(sum|avg|min|max|median|quantile)\w*\(", code),
        }
        settings = ", ".join(f"{name} = 1" for name, is_needed in needed.items() if is_needed)
        return f"{query}\nSETTINGS {settings}" if settings else query

    def as_dividend(self, sql: str) -> str:
        """A decimal's quotient has no more digits than the decimal."""
        return f"1e0 * {sql}"

    def as_time(self, text: str) -> str:
        return f"parseDateTime64BestEffortOrNull({text})"

    def parse_time(self, text: str, pattern: str) -> str:
        return f"parseDateTime64OrNull({text}, '{respelled(pattern, MYSQL_TIME_FIELDS)}')"

    def to_epoch(self, time: str) -> str:
        return f"toFloat64(parseDateTime64BestEffortOrNull(toString({time}), 3, 'UTC'))"

    def from_epoch(self, seconds: str) -> str:
        return f"toDateTime64({seconds}, 3, 'UTC')"

    def array_length(self, array: str) -> str:
        return f"length({array})"

    def with_elements(self, array: str, rows: str, element: str, joint: str) -> str:
        return f" ARRAY JOIN {array} AS {element}"

    def sample(self, table: str, percent: float) -> str:
        """Few tables have a key for SAMPLE. A hash of the row takes the same rows after any merge."""
        kept = round(percent * _SAMPLE_STEPS / 100)
        return f"(SELECT * FROM {table} WHERE cityHash64(toString(tuple(*))) % {_SAMPLE_STEPS} < {kept})"


def is_a_state(column: Column) -> bool:
    """Of an aggregate function, which only that function can read."""
    return bool(re.search(r"\bAggregateFunction\(", column.type))


DIALECT = ClickHouse()

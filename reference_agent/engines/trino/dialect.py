"""Trino's SQL."""

import re

from reference_agent.catalog import Column, Kind
from reference_agent.catalog.dialect import MYSQL_TIME_FIELDS, Dialect, respelled, word_set

_RESERVED = """
    auto by current_catalog current_path current_role current_schema deallocate delete escape execute exists
    extract grouping json_array json_exists json_object json_query json_table json_value listagg localtime
    localtimestamp match_recognize normalize prepare recursive skip trim uescape unnest
"""
_IMPLICIT = """
    current_catalog current_path current_role current_schema
    $path $bucket $partition $file_size $file_modified_time $row_id $last_updated_sequence_number
"""
_BITS = {"tinyint": 8, "smallint": 16, "integer": 32, "bigint": 64}
_CASTS_TO_JSON = word_set(
    "array map varchar json boolean tinyint smallint integer bigint real double decimal"
)


class Trino(Dialect):
    name = "trino"
    title = engine = "Trino"
    resource_prefix = "trino://"
    default_schema = "default"
    system_schemas = "information_schema"
    reserved = Dialect.reserved | word_set(_RESERVED)
    implicit_columns = word_set(_IMPLICIT)
    implicit_tables = r".+\$[a-z_]+"  # as in `orders$snapshots`
    builtin_namespaces = word_set("builtin")
    clauses_without_aliases = word_set("where joins having group")
    truncates_division = rounds_quotients = rounds_averages = takes_descriptions = True
    text_type = "VARCHAR"  # with a length, a cast would cut the text
    real_type = "DOUBLE"
    real_one = "1e0"  # 1.0 is a decimal, and `1.0 * 1 / 3` is 0.3
    has_is_true = is_row_store = False
    most_rows_measured = 20_000_000
    columns_a_query = 30  # each may add two stages, of which a query may have 150
    queries_at_once = 2

    def time_literal(self, text: str) -> str:
        return f"{'TIMESTAMP' if ':' in text else 'DATE'} {self.literal(re.sub(r'(?<=[0-9])T', ' ', text))}"

    def column_as_text(self, sql: str, column: Column) -> str:
        element = _element(column)
        if element in ("double", "real"):  # a plain cast would give 1.25E-1
            digits = self.as_text(f"CAST({sql} AS DECIMAL(38, 22))")
            is_ordinary = f"ABS({sql}) BETWEEN 1e-4 AND 1e15 OR {sql} = 0"
            return f"IF({is_ordinary}, REGEXP_REPLACE({digits}, '[.]?0+$'), {self.as_text(sql)})"
        if element.startswith("char("):  # its padding is no part of the value
            return f"RTRIM({self.as_text(sql)})"
        if element.startswith(("json", "map", "array")):
            return f"JSON_FORMAT(CAST({sql} AS JSON))"
        return f"TO_HEX({sql})" if column.kind is Kind.BYTES else self.as_text(sql)

    def byte_length(self, value: str, column: Column) -> str:
        as_bytes = value if column.kind is Kind.BYTES else f"TO_UTF8({self.column_as_text(value, column)})"
        return f"LENGTH({as_bytes})"

    def can_search(self, column: Column) -> bool:
        element = _element(column)
        is_json = column.kind is Kind.OTHER and {*re.findall("[a-z]+", element)} <= _CASTS_TO_JSON
        return column.kind is Kind.TEXT or is_json or element == "ipaddress"

    def is_not_true(self, test: str) -> str:
        return f"({super().is_not_true(test)})"

    def lowest_integer(self, column: Column | None) -> str:
        """In the column's own type: with a wider one, Trino sees that the filter does nothing."""
        name = column.type if column and column.type in _BITS else "bigint"
        return f"{name.upper()} '{-(2 ** (_BITS[name] - 1))}'"

    def estimated_distinct(self, value: str) -> str:
        return f"APPROX_DISTINCT({value})"

    def as_time(self, text: str) -> str:
        return f"CAST(REPLACE({text}, 'T', ' ') AS TIMESTAMP)"

    def parse_time(self, text: str, pattern: str) -> str:
        return f"TRY(DATE_PARSE({text}, '{respelled(pattern, MYSQL_TIME_FIELDS)}'))"

    def to_epoch(self, time: str) -> str:
        text = f"REGEXP_REPLACE({self.as_text(time)}, '([0-9])T', '$1 ')"
        return f"TO_UNIXTIME(TRY_CAST({text} AS TIMESTAMP WITH TIME ZONE))"

    def from_epoch(self, seconds: str) -> str:
        return f"CAST(FROM_UNIXTIME({seconds}, 'UTC') AS TIMESTAMP)"

    def unnest(self, array: str, rows: str, element: str) -> str:
        """UNNEST spreads a record over its fields, so each element is put into one."""
        return super().unnest(f"TRANSFORM({array}, _x -> ROW(_x))", rows, element)

    def paging(self, limit: int, skip: int) -> str:
        return f"OFFSET {skip:d} LIMIT {limit:d}"

    def sample(self, table: str, percent: float) -> str:
        """It takes no seed. SYSTEM would read less, but takes whole files, and often none."""
        return f"{table} TABLESAMPLE BERNOULLI ({percent})"


def _element(column: Column) -> str:
    return column.type.removeprefix("array(")[:-1] if column.repeated else column.type


DIALECT = Trino()

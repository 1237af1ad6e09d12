"""GoogleSQL, as BigQuery runs it."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from reference_agent.catalog import Column, Kind
from reference_agent.catalog.dialect import Dialect, word_set

_RESERVED = """
    array assert_rows_modified at by contains current define enum escape exclude exists extract following
    graph_table grouping groups hash ignore lookup merge new no nulls of over partition preceding proto
    range recursive respect rows set struct treat unbounded unnest within
"""
_IMPLICIT = """
    _table_suffix _partitiontime _partitiondate _file_name current_datetime microsecond millisecond second
    minute hour day dayofweek week isoweek month quarter year isoyear
"""
# The API's address, a link to the console, and the spelling of catalogs.
_RESOURCES = (
    re.compile(r"/projects/([^/]+)/datasets/([^/]+)/tables/([^/]+)$"),
    re.compile(r"[?&]p=([^&]+)&d=([^&]+)&t=([^&]+)"),
    re.compile(r"^(?:bigquery|bq):(?://)?(.+)[./]([^./]+)[./]([^./]+)$"),
)
_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r"})


class BigQuery(Dialect):
    name = "bigquery"
    title = "GoogleSQL (BigQuery)"
    engine = "BigQuery"
    resource_prefix = "https://bigquery.googleapis.com/v2/"
    default_schema = ""
    has_global_names = True
    reserved_unknown_to_sqlglot = word_set(_RESERVED)
    reserved = Dialect.reserved | reserved_unknown_to_sqlglot
    implicit_columns = word_set(_IMPLICIT)
    builtin_namespaces = word_set("safe net hll_count kll_quantiles")
    has_exact_table_names = has_wildcard_tables = has_value_tables = percentiles_need_window = True
    catalog_sql_dialect = "GOOGLE_SQL"
    text_type = "STRING"
    real_type = "FLOAT64"
    is_row_store = samples_under_row_policy = describes_materialized_columns = False
    bills_by_column = takes_descriptions = describes_fields = True
    longest_description = 1024
    longest_table_description = 16_384
    queries_at_once = 8  # a job mostly waits

    def table_path(self, resource: str) -> tuple[str, ...]:
        match = next(filter(None, (pattern.search(resource) for pattern in _RESOURCES)), None)
        return tuple(map(unquote, match.groups())) if match else ()

    def catalog_entry(self, resource: str, location: str) -> str:
        path = self.table_path(resource)
        if not (path and location) or path[2].endswith("*"):
            return ""
        project, dataset, table = path
        return (
            f"projects/{project}/locations/{location.lower()}/entryGroups/@bigquery/entries/"
            f"bigquery.googleapis.com/projects/{project}/datasets/{dataset}/tables/{table}"
        )

    def quoted(self, name: str) -> str:
        return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"

    def literal(self, text: str) -> str:
        return f"'{text.translate(_ESCAPES)}'"

    def column_as_text(self, sql: str, column: Column) -> str:
        return f"TO_JSON_STRING({sql})" if column.kind is Kind.OTHER else self.as_text(sql)

    def can_search(self, column: Column) -> bool:
        return column.kind is Kind.TEXT or (column.kind is Kind.OTHER and "JSON" in column.type)

    def matches(self, text: str, pattern: str) -> str:
        return f"REGEXP_CONTAINS({text}, '{pattern}')"

    def month(self, value: str) -> str:
        return f"DATE_TRUNC(DATE({value}), MONTH)"

    def period_start(self, time: str, grain: str) -> str:
        unit = "ISOWEEK" if grain == "week" else grain.upper()
        return f"DATE({time})" if grain == "day" else f"DATE_TRUNC(DATE({time}), {unit})"

    def parse_time(self, text: str, pattern: str) -> str:
        return f"SAFE.PARSE_{'TIMESTAMP' if '%H' in pattern else 'DATE'}('{pattern}', {text})"

    def to_epoch(self, time: str) -> str:
        return f"UNIX_SECONDS(CAST({time} AS TIMESTAMP))"

    def from_epoch(self, seconds: str) -> str:
        return f"TIMESTAMP_SECONDS(CAST(FLOOR({seconds}) AS INT64))"

    def array_length(self, array: str) -> str:
        return f"ARRAY_LENGTH({array})"

    def unnest(self, array: str, rows: str, element: str) -> str:
        return f"UNNEST({array}) AS {element}"

    def sample(self, table: str, percent: float) -> str:
        return f"{table} TABLESAMPLE SYSTEM ({percent} PERCENT)"

    def partition_ids(self, qualifier: Sequence[str], table: str) -> str:
        return (
            f"SELECT partition_id FROM {self.quoted('.'.join(qualifier))}.INFORMATION_SCHEMA.PARTITIONS"
            f" WHERE table_name = {self.literal(table)} AND total_rows > 0"
        )


DIALECT = BigQuery()

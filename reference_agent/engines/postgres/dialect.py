"""PostgreSQL's SQL."""

from reference_agent.catalog.dialect import Dialect, word_set
from reference_agent.catalog.metadata import Column, Kind

_RESERVED = """
    analyse analyze array asymmetric authorization binary both collation column concurrently current_catalog
    current_role current_schema do freeze initially isnull leading localtime localtimestamp only overlaps
    placing session_user similar symmetric system_user trailing user variadic verbose
"""


class Postgres(Dialect):
    name = "postgres"
    title = engine = "PostgreSQL"
    resource_prefix = "postgresql://"
    default_schema = "public"
    types_unions_in_pairs = True
    system_schemas = "information_schema|pg_.*"
    reserved = Dialect.reserved | word_set(_RESERVED)
    implicit_columns = word_set("ctid tableoid xmin xmax cmin cmax user current_role current_schema")
    name_case = "lower"
    names_columns_by_function = aliases_stand_alone = True
    clauses_without_aliases = word_set("where joins having")
    takes_descriptions = True
    queries_at_once = 2
    truncates_division = enforces_lengths = True

    def as_real(self, sql: str, column: Column) -> str:
        if column.kind is Kind.INTEGER:
            return f"({sql})::int8::float8"  # an oid has no direct cast
        return f"CASE WHEN ABS({sql}) BETWEEN 1e-300 AND 1e300 THEN ({sql})::float8 END"

    def comparable_number(self, sql: str) -> str:
        return f"{sql}::text::numeric"  # an oid compares with no fraction

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} COLLATE \"C\" ~ '{pattern}'"

    def may_be_a_figure(self, text: str) -> str:
        return f"{text} COLLATE \"C\" BETWEEN '-' AND ':'"

    def is_real_day(self, value: str) -> str:
        return f"isfinite({value})"

    def sample(self, table: str, percent: float) -> str:
        return f"{table} TABLESAMPLE SYSTEM ({percent}) REPEATABLE (0)"


DIALECT = Postgres()

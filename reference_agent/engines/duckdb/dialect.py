"""DuckDB's SQL."""

from reference_agent.catalog.dialect import Dialect, word_set
from reference_agent.catalog.metadata import Column, Kind
from reference_agent.engines.postgres.dialect import Postgres

_RESERVED = """
    anti asof at by columns force generated install lambda map pivot pivot_longer pivot_wider positional
    semi show struct summarize try_cast tuple unpack unpivot
"""


class DuckDB(Dialect):
    name = "duckdb"
    title = engine = "DuckDB"
    resource_prefix = "duckdb:"
    system_schemas = "information_schema|pg_catalog"
    reserved = Postgres.reserved | word_set(_RESERVED)
    implicit_columns = word_set("rowid user current_role current_schema")
    sees_earlier_aliases = skips_unused_ctes = True
    implicit_tables = r"(duckdb|pragma)_\w+"
    clauses_without_aliases = frozenset()
    is_row_store = False
    most_rows_measured = None
    is_local = True
    takes_descriptions = True

    def database_name(self, resource: str) -> str:
        return resource.removeprefix(self.resource_prefix).partition("/")[0].partition(".")[0]

    def is_malformed(self, query: str) -> bool:
        try:
            import duckdb
        except ImportError:
            return False
        with duckdb.connect(config={"enable_external_access": False}) as connection:
            try:
                connection.extract_statements(query)
            except (duckdb.Error, TypeError) as error:
                return "syntax error" in str(error)
        return False

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, '{pattern}')"

    def byte_length(self, value: str, column: Column) -> str:
        if column.kind is Kind.BYTES:
            return f"octet_length({value})"
        return f"strlen({self.column_as_text(value, column)})"

    def may_be_a_figure(self, text: str) -> str:
        return f"ascii({text}) BETWEEN 45 AND 57"

    def is_real_day(self, value: str) -> str:
        return f"isfinite({value})"

    def parse_time(self, text: str, pattern: str) -> str:
        return f"try_strptime({text}, '{pattern}')"

    def array_length(self, array: str) -> str:
        return f"len({array})"


DIALECT = DuckDB()

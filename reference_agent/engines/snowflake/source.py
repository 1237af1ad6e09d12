"""A Snowflake database. Only a query over rows wakes its warehouse."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property

from reference_agent.catalog import Catalog, Dataset, Table, TableRef
from reference_agent.catalog.graphs import reachable
from reference_agent.engines import unbilled
from reference_agent.engines.datasets import read_schemas, with_other_views
from reference_agent.engines.declarations import uri_part
from reference_agent.engines.history import LoggedQuery
from reference_agent.engines.protocol import QUERY_SECONDS, Fetched, QueryError, Row, Source, SourceOptions
from reference_agent.engines.snowflake import plans
from reference_agent.engines.snowflake.connection import Request, Session
from reference_agent.engines.snowflake.dialect import DIALECT
from reference_agent.engines.snowflake.history import read_history
from reference_agent.engines.snowflake.lock_down import locked, require_query
from reference_agent.engines.snowflake.tables import SchemaReader, exact, view_query, with_views_versions
from reference_agent.engines.snowflake.warehouse import Warehouse
from reference_agent.errors import UsageError


def connect(options: SourceOptions) -> Source:
    return SnowflakeSource(options)


class SnowflakeSource(unbilled.UnbilledSource[Request]):
    dialect = DIALECT
    time_budget: Warehouse

    def __init__(self, options: SourceOptions) -> None:
        self._session = session = Session(options.dataset)
        self._options = replace(options, schemas=options.schemas or tuple(filter(None, [session.schema])))
        self._inside = f"IN DATABASE {exact(session.database)}"
        self._computed: dict[str, set[str]] = {}  # the virtual columns, by resource
        self._tagged: dict[str, set[str]] = {}  # the columns that have a tag, likewise
        self._tables: dict[TableRef, Table] = {}
        self._plans: dict[str, plans.Plan] = {}
        with _reading_the_catalog():
            self.time_budget = Warehouse(session, options.max_seconds)

    def read_catalog(self) -> Catalog:
        session = self._session
        database = f"snowflake://{uri_part(session.account)}/{uri_part(session.database)}"
        with _reading_the_catalog():
            schemas = {each["name"]: each["comment"] for each in session.listed(f"SCHEMAS {self._inside}")}

            def read(name: str, resource: str) -> Dataset:
                reader = SchemaReader(session, name, resource)
                tables = reader.tables() if name in schemas else ()  # a documented one may have been dropped
                self._computed |= reader.computed
                title = session.database if name == DIALECT.default_schema else f"{session.database}.{name}"
                return Dataset(title, resource, tables, (session.database, name), schemas.get(name) or "")

            in_use = schemas.keys() - {DIALECT.default_schema}
            catalog = with_views_versions(
                read_schemas(DIALECT, self._options, database, schemas, in_use, read)
            )
            # SHOW leaves out a function's code, so for all we know it reads every table.
            every_table = " ".join(table.sql_name for table in catalog.tables)
            catalog = replace(catalog, routines=dict.fromkeys(self._functions, every_table))
            self._tables = catalog.by_ref
            own = {dataset.qualifier[-1] for dataset in catalog.datasets}
            others = (name for name in schemas if name not in own and not DIALECT.is_system_schema(name))
            views = [
                (schema, view["name"], view_query(view["text"] or ""))
                for schema in (others if catalog.reads_outside else ())
                for view in session.listed(f"VIEWS IN SCHEMA {exact(session.database, schema)}")
            ]
            return with_other_views(catalog, views)

    def require_queries(self) -> None:
        self.time_budget.require()

    def history(self, projects: Sequence[str]) -> Iterator[LoggedQuery]:
        return read_history(self.query, self._session.database)

    def hides_rows(self, table: Table, relation: str) -> bool:
        return plans.has_row_policy(self._plan(table))

    def masked_columns(self, table: Table) -> set[str]:
        """A view's plan shows its own expressions too, so it takes those of its inputs by their names."""
        known = self._tables
        read = reachable(table.inputs, lambda ref: known[ref].inputs if ref in known else ())
        inputs = [known[ref] for ref in read if ref in known]
        below = {name for each in inputs for name in self._tagged_among(self._suspects(each), each)}
        policies = any(column.policy_tagged for each in inputs for column in each.columns)
        is_unseen = len(inputs) < len(read) or any(t.is_view and not t.inputs for t in (table, *inputs))
        own = self._suspects(table)  # in a view, it may be a masked input under another name
        own = own if below or policies or is_unseen else self._tagged_among(own, table)
        return table.by_name.keys() & (own | below)

    def check(self, sql: str) -> None:
        self._compiled(sql, QUERY_SECONDS)

    def run_untrusted(self, sql: str, rows: int, seconds: float) -> Fetched:
        """It runs as it is written, since a subquery's ORDER BY does not hold."""
        return super().run_untrusted(self._compiled(sql, seconds), rows, seconds)

    def close(self) -> None:
        self._session.close()

    def _compiled(self, sql: str, seconds: float) -> str:
        """Only a query can stand in a subquery, so Snowflake itself refuses every other statement."""
        query = locked(sql, self._functions)
        self._session.rows(f"EXPLAIN USING JSON SELECT 1 FROM ({query}\n) AS _query", seconds)
        return query

    def _run(self, sql: str, seconds: float) -> list[Row]:
        require_query(sql)
        return self._session.rows(sql, seconds)

    def _first_rows(self, sql: str, rows: int, seconds: float) -> Fetched:
        """Of a query that `_compiled` has let through."""
        return self._session.first_rows(sql, rows, seconds)

    def _suspects(self, table: Table) -> set[str]:
        return plans.masked_in(self._plan(table), table, self._computed.get(table.resource, set()))

    def _tagged_among(self, names: set[str], table: Table) -> set[str]:
        """A mask that DESCRIBE does not show comes from a tag. If tags cannot be listed, any may have one."""
        if names and table.resource not in self._tagged:
            schema, name = f"{exact(self._session.database)}.INFORMATION_SCHEMA", table.sql_name
            tags = f"{schema}.TAG_REFERENCES_ALL_COLUMNS({DIALECT.literal(name)}, 'table')"
            sql = f"SELECT COLUMN_NAME FROM TABLE({tags})"
            with suppress(QueryError):
                self._tagged[table.resource] = {name for (name,) in self.query(sql)}
        return names & self._tagged.get(table.resource, names)

    def _plan(self, table: Table) -> plans.Plan:
        if table.resource not in self._plans:
            self._plans[table.resource] = plans.plan_of(self._session, f"SELECT * FROM {table.sql_name}")
        return self._plans[table.resource]

    @cached_property
    def _functions(self) -> list[str]:
        return sorted(
            {each["name"].lower() for each in self._session.records(f"SHOW USER FUNCTIONS {self._inside}")}
        )


@contextmanager
def _reading_the_catalog() -> Iterator[None]:
    try:
        yield
    except QueryError as error:
        raise UsageError(f"Cannot read Snowflake's catalog: {error}") from None

"""The databases of a ClickHouse server, which are its schemas."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property

from reference_agent.catalog import Catalog, Column, Dataset, Table
from reference_agent.engines import unbilled
from reference_agent.engines.clickhouse import lock_down
from reference_agent.engines.clickhouse.connection import Server, Settings
from reference_agent.engines.clickhouse.dialect import DIALECT, is_a_state
from reference_agent.engines.clickhouse.history import read_history
from reference_agent.engines.clickhouse.settings import READING, TRUE_FIGURES, WHOLE_ANSWERS
from reference_agent.engines.clickhouse.storage import Storage, Stored
from reference_agent.engines.clickhouse.tables import read_stored, read_tables
from reference_agent.engines.datasets import choose_schemas, read_schemas, with_other_views
from reference_agent.engines.declarations import tables_read
from reference_agent.engines.history import LoggedQuery
from reference_agent.engines.protocol import (
    QUERY_SECONDS,
    Fetched,
    NotQueryable,
    QueryError,
    Row,
    Source,
    SourceOptions,
)
from reference_agent.engines.statements import capped
from reference_agent.engines.time_budget import TimeBudget
from reference_agent.errors import UsageError

_METADATA_SECONDS = 120.0
_EXPLAIN = "EXPLAIN actions = 1 "
_ROUTINES = "SELECT lower(name), create_query FROM system.functions WHERE origin = 'SQLUserDefined'"
_OWN_DATABASES = ("Atomic", "Ordinary", "Replicated", "Shared", "Memory")  # others list a remote server's


def connect(options: SourceOptions) -> Source:
    return ClickHouseSource(options)


class ClickHouseSource(unbilled.UnbilledSource[Server]):
    dialect = DIALECT

    def __init__(self, options: SourceOptions) -> None:
        self._server = server = Server(options.dataset)
        named = (server.database,) if server.database else ()
        self._options = replace(options, schemas=options.schemas or named)
        self._resource = f"clickhouse://{server.host}"
        self.time_budget = TimeBudget(options.max_seconds)
        # Both levels refuse writes, and neither can be left. A view over a table function needs 2.
        level = server.value("readonly").strip("0") or ("2" if options.scan else "1")
        self._reading = READING | {"readonly": level}
        self._plan = cache(lambda name: self.query(f"{_EXPLAIN}SELECT * FROM {name}"))

    def read_catalog(self) -> Catalog:
        try:
            stored = self._storage.tables.values()
            in_use = {each.database for each in stored}
            catalog = read_schemas(
                DIALECT, self._options, self._resource, self._databases, in_use, self._read
            )
            routines = dict[str, str](self._metadata(_ROUTINES))
        except QueryError as error:
            raise UsageError(f"Cannot read ClickHouse's catalog: {error}. Check the user's rights.") from None
        views = [(each.database, each.name, each.view_sql) for each in stored if each.view_sql]
        return with_other_views(replace(catalog, routines=routines), views)

    def require_queries(self) -> None:
        self._require(WHOLE_ANSWERS)

    def history(self, projects: Sequence[str]) -> Iterator[LoggedQuery]:
        return read_history(self._metadata)

    def hides_rows(self, table: Table, relation: str) -> bool:
        """Listing row policies needs a grant, but anyone's plan shows them, also below a view."""
        with suppress(QueryError):
            return any(
                re.search("Row.level (security )?filter", line) for (line,) in self._plan(table.sql_name)
            )
        return False

    def check(self, sql: str) -> None:
        """Planning reads no rows, but for a subquery that gives one value."""
        query, settings = self._admitted(sql)
        self._server.run(f"EXPLAIN {capped(query, 1)}", unbilled.CHECK_SECONDS, settings)

    def close(self) -> None:
        self._server.close()

    def _sample(self, table: Table, columns: Sequence[Column], paging: str) -> list[Row]:
        """In the order of the table's key, as threads and merges would give another each time."""
        selected = ", ".join("NULL" if is_a_state(c) else DIALECT.quote(c.name) for c in columns)
        order = f" ORDER BY {', '.join(map(DIALECT.quote, table.clustering))}" if table.clustering else ""
        sql = f"SELECT {selected} FROM {table.sql_name}{order} {paging}"
        with self._timing(QUERY_SECONDS) as seconds:
            return self._run(sql, seconds, {"max_threads": "1"})

    def _metadata(self, sql: str) -> list[Row]:
        return self._server.run(sql, _METADATA_SECONDS, WHOLE_ANSWERS | self._reading)

    def _run(self, sql: str, seconds: float, more: Settings | None = None) -> list[Row]:
        self._require(TRUE_FIGURES)
        self._refuse_unsafe(sql.removeprefix(_EXPLAIN))
        return self._server.run(sql, seconds, {**TRUE_FIGURES, **self._reading, **(more or {})})

    def _first_rows(self, sql: str, rows: int, seconds: float) -> Fetched:
        query, settings = self._admitted(sql)
        return self._server.stream(query, rows, seconds, settings)

    def _admitted(self, sql: str) -> tuple[str, Settings]:
        """It keeps the user's own settings, so that it answers as it does in their client."""
        query, settings = lock_down.admitted(sql, self._forbidden)
        if fixed := self._server.fixed(settings):
            raise QueryError("", f"This user's profile does not let a query set {', '.join(fixed)}.")
        self._refuse_unsafe(query)
        return query, WHOLE_ANSWERS | self._reading | settings

    def _require(self, settings: Settings) -> None:
        if fixed := self._server.fixed(settings):
            raise UsageError(
                f"True answers need the settings {', '.join(fixed)}, which this ClickHouse user may not "
                "change. Give the user `readonly = 2` in place of 1: it still refuses every write."
            )

    def _refuse_unsafe(self, sql: str) -> None:
        if suspects := {name: why for name, why in self._unsafe.items() if _may_name(sql, name[1])}:
            home = self._server.database or DIALECT.default_schema
            read = {(home, *name)[-2:] for name in tables_read(sql, DIALECT)}
            if why := next((why for name, why in suspects.items() if name in read or not read), ""):
                raise NotQueryable(why)

    def _read(self, name: str, resource: str) -> Dataset:
        tables = list(read_tables(self._metadata, self._storage, name, resource))
        caveats = tuple(
            f"{t.name} is left out: it takes parameters, or this user sees none of its columns."
            for t in tables
            if not t.columns
        )
        return Dataset(name, resource, tuple(t for t in tables if t.columns), (name,), caveats=caveats)

    def _why_unsafe(self, table: Stored) -> str:
        if why := self._storage.why_never_read(table):
            return why
        names = (table.name, f"{table.database}.{table.name}")
        if any(DIALECT.fits(name, glob) for name in names for glob in self._options.scan):
            return ""
        through = self._storage.reaches_out(table)
        return (
            through and f"it reads outside ClickHouse, through {through}. To allow that, name it with --scan"
        )

    @cached_property
    def _databases(self) -> dict[str, str]:
        return dict(self._metadata("SELECT name, engine FROM system.databases"))

    @cached_property
    def _storage(self) -> Storage:
        own = (name for name, engine in self._databases.items() if engine in _OWN_DATABASES)
        chosen = choose_schemas(DIALECT, self._options, self._resource, self._databases)
        names = {*chosen, *(name for name in own if not DIALECT.is_system_schema(name))}
        return Storage(read_stored(self._metadata, sorted(names)), self._forbidden)

    @cached_property
    def _unsafe(self) -> dict[tuple[str, str], str]:
        return {name: why for name, table in self._storage.tables.items() if (why := self._why_unsafe(table))}

    @cached_property
    def _forbidden(self) -> set[str]:
        return {name.lower() for (name,) in self._metadata(lock_down.FUNCTIONS)}


def _may_name(sql: str, table: str) -> bool:
    return table in sql or bool(re.search(r'[`"\\]', table))

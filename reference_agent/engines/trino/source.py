"""The schemas of one catalog of a Trino cluster."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from reference_agent.catalog import Catalog, Column, Dataset, Table
from reference_agent.engines.datasets import read_schemas, users_schemas, with_other_views
from reference_agent.engines.declarations import uri_part
from reference_agent.engines.history import LoggedQuery
from reference_agent.engines.protocol import Fetched, QueryError, Row, Source, SourceOptions, fetch
from reference_agent.engines.time_budget import TimeBudget
from reference_agent.engines.trino import lakes, lock_down
from reference_agent.engines.trino.connection import Session, parse_url
from reference_agent.engines.trino.dialect import DIALECT
from reference_agent.engines.trino.history import as_a_part, read_history
from reference_agent.engines.trino.tables import SchemaReader, traceable
from reference_agent.engines.unbilled import Pool, UnbilledSource
from reference_agent.errors import SourceLost, UsageError

_METADATA_SECONDS = 120
_TABLES_AT_ONCE = 4
_VIEWS = "SELECT table_schema, table_name, view_definition FROM information_schema.views"


def connect(options: SourceOptions) -> Source:
    return TrinoSource(options)


class TrinoSource(UnbilledSource[Session]):
    dialect = DIALECT

    def __init__(self, options: SourceOptions) -> None:
        self._address = address = parse_url(options.dataset)
        named = (address.schema,) if address.schema else ()
        self._options = replace(options, schemas=options.schemas or named)
        self.time_budget = TimeBudget(options.max_seconds)
        self._pool = Pool(
            lambda: Session(address, address.schema or DIALECT.default_schema), Session.interrupt
        )
        self._policies: dict[str, list[dict[str, Any]]] = {}  # by resource
        try:
            # This comes first, since each query of ours pushes out one of theirs.
            self._history = read_history(self._metadata) if options.reads_history else None
            self._connector = self._find_connector()
        except (SourceLost, QueryError) as error:
            self.close()
            cause = error.cause if isinstance(error, SourceLost) else f"{error}. Check the user's rights"
            raise UsageError(f"Cannot connect to Trino: {cause}.") from None

    def read_catalog(self) -> Catalog:
        resource = f"trino://{self._address.host}/{uri_part(self._address.catalog)}"
        try:
            existing = [name for (name,) in self._metadata("SHOW SCHEMAS")]
            others = [name for name in existing if name != DIALECT.default_schema]
            catalog = read_schemas(DIALECT, self._options, resource, existing, others, self._read_schema)
        except QueryError as error:
            raise UsageError(f"Cannot read Trino's catalog: {error}. Check the user's rights.") from None
        with suppress(QueryError):  # what a view reads through is then unknown, and treated so
            views = self._metadata(_VIEWS) if catalog.reads_outside else []
            return with_other_views(catalog, ((schema, name, traceable(sql)) for schema, name, sql in views))
        return catalog

    def history(self, projects: Sequence[str]) -> Iterator[LoggedQuery]:
        return as_a_part(read_history(self._metadata) if self._history is None else self._history)

    def hides_rows(self, table: Table, relation: str) -> bool:
        return any(each.get("filters") for each in self._tables_read(table))

    def masked_columns(self, table: Table) -> set[str]:
        """Over a masked column, all of a view's but those that are named like one without a mask."""
        read = self._tables_read(table)
        masked = {c["column"] for each in read for c in each.get("columns", ()) if c.get("mask")}
        if table.is_view and masked:
            inputs = (each for each in read if not each.get("directlyReferenced"))
            plain = {c["column"] for each in inputs for c in each.get("columns", ())} - masked
            masked = {column.path[0] for column in table.columns} - plain
        return {column.name for column in table.columns if column.path[0] in masked}

    def check(self, sql: str) -> None:
        """Unlike a mere validation, planning finds a missing partition filter."""
        self._metadata(lock_down.explaining(lock_down.admitted(sql), "DISTRIBUTED"))

    def _sample(self, table: Table, columns: Sequence[Column], paging: str) -> list[Row]:
        return [tuple(map(_plain, row)) for row in super()._sample(table, columns, paging)]

    def _metadata(self, sql: str) -> list[Row]:
        return self._run(sql, _METADATA_SECONDS)

    def _run(self, sql: str, seconds: float) -> list[Row]:
        with self._pool.lend(seconds=seconds) as session:
            return session.run(sql, seconds)

    def _first_rows(self, sql: str, rows: int, seconds: float) -> Fetched:
        query = lock_down.admitted(sql)
        with self._pool.lend(seconds=seconds) as session:
            session.run(lock_down.explaining(query, "VALIDATE"), seconds)
            with session.running(lock_down.limited(query, rows), seconds) as running:
                found = (tuple(map(_plain, row)) for row in islice(running.result, rows))
                return fetch([column["name"] for column in running.columns or ()], found)

    def _find_connector(self) -> str:
        catalogs = [name for (name,) in self._metadata("SHOW CATALOGS")]
        if self._address.catalog not in catalogs:
            names = users_schemas(DIALECT, catalogs)
            raise UsageError(f"The URL names no catalog that this user sees. End it in one of: {names}.")
        with suppress(QueryError):
            connectors = self._metadata("SELECT catalog_name, connector_name FROM system.metadata.catalogs")
            return next((kind for name, kind in connectors if name == self._address.catalog), "")
        return ""

    def _read_schema(self, name: str, resource: str) -> Dataset:
        catalog = self._address.catalog
        reader = SchemaReader(self._metadata, catalog, name)
        tables = reader.tables(resource, self._type_of)
        if self._connector in lakes.CONNECTORS:
            read = partial(lakes.with_layout, query=self._metadata, connector=self._connector)
            with ThreadPoolExecutor(_TABLES_AT_ONCE) as threads:
                tables = list(threads.map(lambda t: read(t, keys=reader.partition_keys[t.name]), tables))
        title = catalog if name == DIALECT.default_schema else f"{catalog}.{name}"
        return Dataset(title, resource, tuple(tables), (catalog, name))

    def _type_of(self, sql: str) -> str:
        with (
            self._pool.lend(seconds=_METADATA_SECONDS) as session,
            session.running(sql, _METADATA_SECONDS) as query,
        ):
            return str(query.columns[0]["type"])

    def _tables_read(self, table: Table) -> list[dict[str, Any]]:
        """No catalog lists filters and masks, but the record of a query does."""
        if table.resource not in self._policies:
            names = ", ".join(DIALECT.quote(column.name) for column in table.columns if not column.path[1:])
            read = []
            with suppress(QueryError), self._pool.lend(seconds=_METADATA_SECONDS) as session:
                session.run(f"SELECT {names} FROM {table.sql_name} LIMIT 0", _METADATA_SECONDS)
                read = session.tables_read()
            self._policies[table.resource] = read
        return self._policies[table.resource]


def _plain(cell: Any) -> Any:
    """The client gives a record as a tuple that knows its fields' names."""
    if isinstance(cell, tuple) and all(names := vars(cell).get("_names") or [None]):
        return dict(zip(names, map(_plain, cell), strict=True))
    if isinstance(cell, dict):
        return {key: _plain(inner) for key, inner in cell.items()}
    return list(map(_plain, cell)) if isinstance(cell, list | tuple) else cell

"""A DuckDB file, and the locked-down DuckDB that also serves a folder of files."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar, cast

import duckdb
from duckdb.sqltypes import DuckDBPyType

from reference_agent.catalog import Catalog, Column, Dataset, ForeignKey, Kind, Table
from reference_agent.engines.datasets import database_file, file_version, read_schemas, with_other_views
from reference_agent.engines.declarations import uri_part, view_body, view_inputs
from reference_agent.engines.duckdb.dialect import DIALECT
from reference_agent.engines.protocol import (
    Fetched,
    NotQueryable,
    QueryError,
    Row,
    Source,
    SourceOptions,
    fetch,
)
from reference_agent.engines.unbilled import Pool, SubquerySource
from reference_agent.errors import SourceLost, UsageError

T = TypeVar("T")

SETTINGS = {
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
    "allow_community_extensions": "false",
    "python_enable_replacements": "false",
    "memory_limit": "2GB",
    # Otherwise each thread keeps what a large query has freed.
    "allocator_flush_threshold": "16MB",
    "allocator_bulk_deallocation_flush_threshold": "16MB",
}
# DuckDB keeps each block that it has read until its memory is full, and the smallest table fills a block.
_BYTES_OF_KEPT_BLOCKS = 64 * 10**6
_READS_A_FILE = "it reads a file or a URL, and only the database itself is opened"
_STATEMENTS_BETWEEN_CLEARINGS = 400
_MOST_CELLS_OF_A_SMALL_TABLE = 1_000_000
# The others read files, or change the database's state although they stand in a SELECT.
HARMLESS_TABLE_FUNCTIONS = {"unnest", "range", "generate_series", "json_each", "json_tree"}

TYPE_IDS = {
    Kind.TEXT: "varchar enum",
    Kind.INTEGER: "tinyint smallint integer bigint hugeint utinyint usmallint uinteger ubigint uhugeint",
    Kind.NUMBER: "float double decimal",
    Kind.BOOLEAN: "boolean",
    Kind.DATE: "date",
    Kind.TIMESTAMP: "timestamp timestamp_s timestamp_ms timestamp_ns timestamp_with_time_zone",
    Kind.TIME: "time time_ns time_with_time_zone",
    Kind.UUID: "uuid",
    Kind.BYTES: "blob",
    Kind.RECORD: "struct",
}
KIND_BY_ID = {type_id: kind for kind, type_ids in TYPE_IDS.items() for type_id in type_ids.split()}
MACROS = """
SELECT lower(function_name), string_agg(macro_definition, ' ') FROM duckdb_functions()
WHERE NOT internal AND macro_definition IS NOT NULL GROUP BY 1
"""


def connect(options: SourceOptions) -> Source:
    return DuckDBSource(database_file(options, DIALECT), options)


class LockedDuckDB(SubquerySource[duckdb.DuckDBPyConnection]):
    """A private in-memory instance. A subclass attaches or loads its data, and then calls `_lock`."""

    dialect = DIALECT
    # Hashing makes the engine compute the columns that a bare count would let it skip.
    _counting = "SELECT count(*), max(hash(COLUMNS(*))) FROM ({})"

    def __init__(self) -> None:
        self._scratch = TemporaryDirectory(prefix="reference-agent-")
        spill = str(Path(self._scratch.name, "spill"))
        self._database = duckdb.connect(config={**SETTINGS, "temp_directory": spill})
        self._database.execute("SET GLOBAL TimeZone = 'UTC'")
        self._database_name = "memory"
        self._clearing: AbstractContextManager[object] | None = None  # a lock, if blocks are cleared away
        self._statements = count(1)
        self._pool = Pool(self._open, duckdb.DuckDBPyConnection.interrupt)

    def close(self) -> None:
        self._pool.close()
        self._database.close()
        self._scratch.cleanup()

    def _open(self) -> duckdb.DuckDBPyConnection:
        return self._database.cursor().execute(f"USE {self.dialect.quote(self._database_name)}.main")

    def _lock(self) -> None:
        self._database.execute("SET enable_external_access = false; SET lock_configuration = true")

    @contextmanager
    def _transaction(self, seconds: float) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            with self._pool.lend(seconds=seconds) as connection:
                connection.execute("BEGIN TRANSACTION READ ONLY")
                yield connection
                connection.rollback()
        except (duckdb.IOException, duckdb.FatalException) as error:
            raise SourceLost(str(error)) from error
        except duckdb.Error as error:
            raise QueryError(str(error).partition("\n\n")[0]) from error
        except OverflowError as error:
            raise QueryError("", "A value is out of Python's range. Cast it to text.") from error

    def _execute(self, sql: str, seconds: float, read: Callable[[duckdb.DuckDBPyConnection], T]) -> T:
        if self._clearing and next(self._statements) % _STATEMENTS_BETWEEN_CLEARINGS == 0:
            with self._clearing, suppress(duckdb.Error), self._database.cursor() as connection:
                connection.execute(f"SET memory_limit = '{_BYTES_OF_KEPT_BLOCKS}B'")
                connection.execute(f"SET memory_limit = '{SETTINGS['memory_limit']}'")
        try:
            with self._transaction(seconds) as connection:
                return read(connection.execute(sql))
        except QueryError as error:
            if not (self._clearing and isinstance(error.__cause__, duckdb.OutOfMemoryException)):
                raise
        with self._clearing, self._transaction(seconds) as connection:  # it may have met the low limit
            return read(connection.execute(sql))

    def _run(self, sql: str, seconds: float) -> list[Row]:
        try:
            return self._execute(sql, seconds, duckdb.DuckDBPyConnection.fetchall)
        except QueryError as error:
            if isinstance(error.__cause__, duckdb.PermissionException):
                raise NotQueryable(_READS_A_FILE) from None
            raise

    def _run_locked(self, sql: str, seconds: float) -> Fetched:
        [(serialized,)] = self._run(f"SELECT json_serialize_sql({DIALECT.literal(sql)})", seconds)
        tree = json.loads(serialized, object_hook=_refuse_table_function)
        if tree["error"]:
            is_syntax = tree["error_type"] == "parser"
            raise QueryError(
                tree["error_message"] if is_syntax else "Give one SELECT; a PIVOT needs IN (...)."
            )
        return self._execute(
            sql,
            seconds,
            lambda rows: fetch([each[0] for each in rows.description], iter(rows.fetchone, None)),
        )

    def _with_columns(self, table: Table, declared: Callable[[], list[Row]] = list) -> Table:
        """Binding a query gives the true types, and finds a broken view. One over a file cannot be bound."""
        try:
            with self._pool.lend() as connection:
                relation = connection.sql(f"SELECT * FROM {table.sql_name}")
                fields = list(zip(relation.columns, relation.types, strict=True))
        except duckdb.PermissionException:
            fields = [(name, self._database.sqltype(shown)) for name, shown in declared()]
        except duckdb.Error as error:
            return replace(table, problem=str(error).splitlines()[0])
        return replace(table, columns=tuple(each for name, of in fields for each in _flatten((name,), of)))


class DuckDBSource(LockedDuckDB):
    def __init__(self, path: Path, options: SourceOptions) -> None:
        super().__init__()
        self._path, self._options = path, options
        self._version = file_version(path, ".wal")
        self._listed: dict[str, list[Row]] = {}  # by SQL; the file cannot change while it is open
        # The name that DuckDB itself gives the file, so that our SQL also runs for a reader.
        taken = path.stem.lower() in ("memory", "system", "temp", "main")
        self._database_name = f"{path.stem}_db" if taken else path.stem
        literal = DIALECT.literal(str(path.resolve()))
        try:
            self._database.execute(
                f"ATTACH {literal} AS {self.dialect.quote(self._database_name)} (TYPE duckdb, READ_ONLY)"
            )
        except duckdb.Error as error:
            self.close()
            raise UsageError(
                f"Cannot read {path} as DuckDB: {str(error).splitlines()[0].rstrip('.')}. "
                "Check --source, and close any program that has the file open for writing."
            ) from None
        largest = "SELECT coalesce(max(estimated_size * column_count), 0) FROM duckdb_tables()"
        if self._database.execute(largest).fetchall()[0][0] <= _MOST_CELLS_OF_A_SMALL_TABLE:
            self._suit_small_tables()
        self._lock()

    def _suit_small_tables(self) -> None:
        """Their queries take longer to plan and to share among threads than to run."""
        self._database.execute("SET threads = 1")
        with suppress(duckdb.Error):  # a later version may not have it
            self._database.execute("SET disabled_optimizers = 'distinct_aggregate_rewrite'")
        # A block is quickly read again, and no query has much in memory that clearing would spill.
        if self._path.stat().st_size > 2 * _BYTES_OF_KEPT_BLOCKS:
            self._database.execute("SET allowed_configs = ['memory_limit']")
            self._clearing = threading.Lock()

    def read_catalog(self) -> Catalog:
        database = f"duckdb:{uri_part(self._path.name)}"
        schemas = {name for (name,) in self._list("schemas", "schema_name")}
        in_use = {name for what in ("tables", "views") for (name,) in self._list(what, "schema_name")}
        catalog = read_schemas(DIALECT, self._options, database, schemas, in_use, self._read_schema)
        catalog = replace(catalog, routines=dict(self.query(MACROS)), data_version=self._version)
        views = self._list("views", "schema_name, view_name, sql") if catalog.reads_outside else []
        return with_other_views(catalog, ((s, name, view_body(sql, DIALECT)) for s, name, sql in views))

    def _read_schema(self, schema: str, resource: str) -> Dataset:
        listed = self._list("tables", "table_name, comment, NULL", schema)
        listed += self._list("views", "view_name, comment, sql", schema)
        spellings = {row[0].lower(): row[0] for row in listed}
        # DuckDB cannot tell a schema from a database of the same name.
        qualifier = (
            (self._database_name, schema) if schema.lower() == self._database_name.lower() else (schema,)
        )
        tables = {}
        for name, comment, create_view in sorted(listed):
            sql_name = self.dialect.dotted((name,) if schema == "main" else (*qualifier, name))
            table = Table(name, sql_name, f"{resource}#{uri_part(name)}", (), description=comment or "")
            if create_view is not None:
                body = view_body(create_view, self.dialect)
                inputs = view_inputs(body, self.dialect, schema, spellings)
                table = replace(table, kind="view", view_sql=body, inputs=inputs)
            tables[name] = self._with_columns(table, partial(self._declared, schema, name))
        self._add_comments(tables, schema)
        self._add_keys(tables, schema, spellings)
        title = self._path.stem if schema == "main" else f"{self._path.stem}.{schema}"
        return Dataset(title, resource, tuple(tables.values()), qualifier)

    def _list(self, what: str, columns: str, schema: str | None = None) -> list[Row]:
        """Rows of one of DuckDB's catalog functions. The system's schemas lie in a database of their own."""
        ours = "database_name = current_database() OR (database_name = 'system' AND schema_name != 'main')"
        sql = f"SELECT schema_name, {columns} FROM duckdb_{what}() WHERE {ours}"
        if sql not in self._listed:
            self._listed[sql] = self.query(sql)
        return [row[1:] for row in self._listed[sql] if schema in (None, row[0])]

    def _declared(self, schema: str, table: str) -> list[Row]:
        columns = self._list("columns", "table_name, column_name, data_type", schema)
        return [row[1:] for row in columns if row[0] == table]

    def _add_comments(self, tables: dict[str, Table], schema: str) -> None:
        declared: dict[tuple[str, ...], dict[str, Any]] = defaultdict(dict)
        for name, column, comment, nullable in self._list(
            "columns", "table_name, column_name, comment, is_nullable", schema
        ):
            declared[name, column] = {"description": comment or "", "required": not nullable}
        for name, table in tables.items():
            columns = tuple(replace(column, **declared[name, *column.path]) for column in table.columns)
            tables[name] = replace(table, columns=columns)

    def _add_keys(self, tables: dict[str, Table], schema: str, spellings: dict[str, str]) -> None:
        def spelled(table: Table, names: list[str]) -> tuple[str, ...]:
            true_names = {column.name.lower(): column.name for column in table.columns}
            return tuple(true_names.get(name.lower(), name) for name in names)

        fields = (
            "table_name, constraint_type, constraint_column_names, referenced_table, referenced_column_names"
        )
        for name, kind, columns, parent_name, to_columns in self._list("constraints", fields, schema):
            table = tables[name]
            if kind == "PRIMARY KEY":
                tables[name] = replace(table, primary_key=spelled(table, columns))
            elif kind == "FOREIGN KEY" and parent_name.lower() in spellings:
                parent = tables[spellings[parent_name.lower()]]
                key = ForeignKey(spelled(table, columns), parent.ref, spelled(parent, to_columns))
                tables[name] = replace(table, foreign_keys=(*table.foreign_keys, key))


def _flatten(path: tuple[str, ...], declared: DuckDBPyType) -> Iterator[Column]:
    """A column, and then the fields inside it."""
    repeated = declared.id in ("list", "array")
    element = cast(DuckDBPyType, declared.children[0][1]) if repeated else declared
    kind = Kind.OTHER if str(element) == "JSON" else KIND_BY_ID.get(element.id.replace(" ", "_"), Kind.OTHER)
    # A struct's fields get rows of their own, and an enum's labels are values, which may be private.
    shown = element.id.upper() if element.id in ("struct", "enum") else str(element)
    yield Column(path, f"{shown}[]" if repeated else shown, kind, repeated)
    if kind == Kind.RECORD:
        for name, field in element.children:
            yield from _flatten((*path, name), cast(DuckDBPyType, field))


def _refuse_table_function(node: dict[str, Any]) -> dict[str, Any]:
    if node.get("type") == "TABLE_FUNCTION":
        name = node["function"]["function_name"]
        if name.lower() not in HARMLESS_TABLE_FUNCTIONS:
            raise QueryError(f"The function {name} is not allowed. Read only the source's tables.")
    return node

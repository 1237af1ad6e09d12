"""A SQLite file."""

import math
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from sqlglot import TokenType

from reference_agent.catalog import Catalog, Column, Dataset, ForeignKey, Kind, Table
from reference_agent.engines.datasets import database_file, file_version, refuse_schemas
from reference_agent.engines.declarations import uri_part, view_body, view_inputs
from reference_agent.engines.protocol import Fetched, QueryError, Row, Source, SourceOptions, fetch
from reference_agent.engines.sqlite.collations import ignored_in, stand_in_for_collations
from reference_agent.engines.sqlite.dialect import DIALECT
from reference_agent.engines.statements import tokens_of
from reference_agent.engines.unbilled import Pool, SubquerySource
from reference_agent.errors import SourceLost, UsageError

CHECK_VALUE_BYTES = 64 * 2**20
READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
FILE_FAULTS = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_NOTADB}

# A declared type is free text. As in SQLite's own rules of affinity, the first word found in it decides.
KIND_BY_WORD = (
    (Kind.OTHER, ("JSON", "POINT", "GEOM", "INTERVAL")),
    (Kind.INTEGER, ("INT", "SERIAL", "YEAR")),
    (Kind.TEXT, ("CHAR", "CLOB", "TEXT", "STRING", "UUID", "GUID", "ENUM")),
    (Kind.BYTES, ("BLOB", "BINARY")),
    (Kind.NUMBER, ("REAL", "FLOA", "DOUB", "NUM", "DEC", "MONEY")),
    (Kind.BOOLEAN, ("BOOL", "BIT")),
    (Kind.TIMESTAMP, ("DATETIME", "TIMESTAMP")),
    (Kind.DATE, ("DATE",)),
    (Kind.TIME, ("TIME",)),
)


def connect(options: SourceOptions) -> Source:
    refuse_schemas(options, "a SQLite file has no schemas")
    return SQLiteSource(database_file(options, DIALECT))


class SQLiteSource(SubquerySource[sqlite3.Connection]):
    dialect = DIALECT

    def __init__(self, path: Path) -> None:
        self._path, self._version = path, file_version(path, "-wal")
        self._resource = f"sqlite:{uri_part(path.name)}"
        # A new connection parses the whole schema, so one for each query would take quadratic time.
        self._pool = Pool(self._open, sqlite3.Connection.interrupt)

    def read_catalog(self) -> Catalog:
        try:
            with self._pool.lend() as connection:
                listed = _list_tables(connection)
                spellings = {name.lower(): name for name, _, _ in listed}
                tables = [self._read_table(connection, *row, spellings) for row in listed]
        except sqlite3.Error as error:
            raise UsageError(
                f"Cannot read {self._path} as SQLite: {error}. Check the file, its permissions and --source."
            ) from None
        parents = {table.name.lower(): table for table in tables}
        dataset = Dataset(
            name=self._path.stem,
            resource=self._resource,
            tables=tuple(_with_true_keys(table, parents) for table in tables),
            qualifier=("main",),
        )
        return Catalog(DIALECT, (dataset,), data_version=self._version)

    def _open(self) -> sqlite3.Connection:
        uri = f"{self._path.resolve().as_uri()}?mode=ro"
        connection = sqlite3.connect(uri, uri=True, check_same_thread=False, isolation_level=None)
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        stand_in_for_collations(connection)
        connection.create_function("crc32", 1, zlib.crc32, deterministic=True)
        try:
            connection.execute("SELECT log10(1)")
        except sqlite3.OperationalError:  # it was built without its mathematical functions
            connection.create_function("log10", 1, lambda x: x and math.log10(x), deterministic=True)
        return connection

    @contextmanager
    def _session(self, seconds: float) -> Iterator[sqlite3.Connection]:
        try:
            with self._pool.lend(seconds=seconds) as connection:
                yield connection
        except (sqlite3.Error, UnicodeError) as error:
            is_lost = getattr(error, "sqlite_errorcode", 0) & 0xFF in FILE_FAULTS
            raise (SourceLost if is_lost else QueryError)(str(error)) from error

    def _run(self, sql: str, seconds: float) -> list[Row]:
        with self._session(seconds) as connection:
            return connection.execute(sql).fetchall()

    def _run_locked(self, sql: str, seconds: float) -> Fetched:
        sql = self._with_strict_names(sql)
        with self._session(seconds) as connection:
            usual_length = connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, CHECK_VALUE_BYTES)
            connection.set_authorizer(_allow_reading)
            with closing(connection.execute(sql)) as cursor:
                fetched = fetch((column[0] for column in cursor.description), cursor)
            connection.set_authorizer(None)
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, usual_length)
        return fetched

    def _with_strict_names(self, sql: str) -> str:
        """SQLite takes an unknown "name" for a string, but refuses an unknown `name`."""
        for token in reversed(tokens_of(sql, self.dialect)):
            if token.token_type == TokenType.IDENTIFIER:
                sql = f"{sql[: token.start]}`{token.text.replace('`', '``')}`{sql[token.end + 1 :]}"
        return sql

    def _read_table(
        self, connection: sqlite3.Connection, name: str, kind: str, sql: str, spellings: dict[str, str]
    ) -> Table:
        table = Table(name, self.dialect.quote(name), f"{self._resource}#{uri_part(name)}", columns=())
        if kind == "view":
            body = view_body(sql, self.dialect)
            inputs = view_inputs(body, self.dialect, "main", spellings)
            table = replace(table, kind="view", view_sql=body, inputs=inputs)
        try:
            fields = connection.execute(
                'SELECT name, type, "notnull", pk FROM pragma_table_xinfo(?) WHERE hidden != 1', [name]
            ).fetchall()
            references = connection.execute(
                'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq',
                [name],
            ).fetchall()
        except sqlite3.Error as error:
            return replace(table, problem=str(error))
        may_collate = kind == "view" or "COLLATE" in (sql or "").upper()
        keys = [list(rows) for _, rows in groupby(references, key=lambda row: row[0])]
        return replace(
            table,
            columns=tuple(
                Column(
                    path=(column,),
                    type=declared or "ANY",
                    kind=_declared_kind(declared) or self._stored_kind(table, column),
                    required=bool(required),
                    ignores=ignored_in(connection, name, column) if may_collate else None,
                )
                for column, declared, required, _ in fields
            ),
            primary_key=tuple(row[0] for row in sorted(fields, key=lambda row: row[3]) if row[3]),
            foreign_keys=tuple(
                ForeignKey(tuple(row[2] for row in key), key[0][1], tuple(row[3] for row in key if row[3]))
                for key in keys
            ),
        )

    def _stored_kind(self, table: Table, column: str) -> Kind:
        """The kind of a column without a known type, such as a view's expression, by its first values."""
        name = self.dialect.quote(column)
        first_values = f"SELECT {name} AS value FROM {table.sql_name} WHERE {name} IS NOT NULL LIMIT 100"
        try:
            stored = {row[0] for row in self._run(f"SELECT typeof(value) FROM ({first_values})", 2)}
        except QueryError:
            return Kind.TEXT
        if "blob" in stored:
            return Kind.BYTES
        if "text" in stored or not stored:
            return Kind.TEXT
        return Kind.NUMBER if "real" in stored else Kind.INTEGER


def _list_tables(connection: sqlite3.Connection) -> list[tuple[str, str, str]]:
    """Name, type and SQL of the user's tables: not SQLite's own, nor the storage of a virtual table."""
    storage = {row[1] for row in connection.execute("PRAGMA table_list") if row[2] == "shadow"}
    listed = connection.execute("SELECT name, type, sql FROM sqlite_master WHERE type IN ('table', 'view')")
    return sorted(row for row in listed if row[0] not in storage and not row[0].startswith("sqlite_"))


def _declared_kind(declared: str) -> Kind | None:
    return next(
        (kind for kind, words in KIND_BY_WORD if any(word in declared.upper() for word in words)), None
    )


def _with_true_keys(table: Table, parents: dict[str, Table]) -> Table:
    """A key may name its parent in any case, leave out the parent's columns, or point at nothing."""
    keys = []
    for key in table.foreign_keys:
        if parent := parents.get(key.to_table.lower()):
            spellings = {column.name.lower(): column.name for column in parent.columns}
            to_columns = [spellings.get(name.lower(), "") for name in key.to_columns or parent.primary_key]
            if all(to_columns) and len(to_columns) == len(key.columns):
                keys.append(ForeignKey(key.columns, parent.ref, tuple(to_columns)))
    return replace(table, foreign_keys=tuple(dict.fromkeys(keys)))


def _allow_reading(action: int, subject: str | None, *_: str | None) -> int:
    # The first use of a virtual table, such as json_each or FTS5, asks for these two and changes nothing.
    opening = {(sqlite3.SQLITE_UPDATE, "sqlite_master"), (sqlite3.SQLITE_PRAGMA, "data_version")}
    return sqlite3.SQLITE_OK if action in READING or (action, subject) in opening else sqlite3.SQLITE_DENY

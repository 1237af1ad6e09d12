"""Descriptions into a DuckDB file, as comments, in one transaction a table."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

import duckdb

from reference_agent.catalog import TABLE, Table
from reference_agent.engines.duckdb.dialect import DIALECT
from reference_agent.engines.duckdb.source import SETTINGS
from reference_agent.engines.protocol import QueryError, SourceOptions
from reference_agent.engines.writing import Decide, DescriptionWriter
from reference_agent.errors import UsageError

_COMMENTS = """
SELECT name, coalesce(comment, '') FROM (
  SELECT database_name, schema_name, table_name, '' AS name, comment FROM duckdb_tables() UNION ALL
  SELECT database_name, schema_name, view_name, '', comment FROM duckdb_views() UNION ALL
  SELECT database_name, schema_name, table_name, column_name, comment FROM duckdb_columns())
WHERE database_name = current_database() AND schema_name = ? AND table_name = ?
"""


def connect(options: SourceOptions) -> DescriptionWriter:
    return DuckDBWriter(Path(options.dataset).expanduser())


class DuckDBWriter:
    """DuckDB locks the whole file for a writer, so nobody can change it meanwhile."""

    def __init__(self, path: Path) -> None:
        try:
            self._connection = duckdb.connect(path, config={**SETTINGS, "enable_external_access": False})
        except duckdb.Error as error:
            raise UsageError(
                f"Cannot open {path} for writing: {str(error).splitlines()[0].rstrip('.')}. That takes the "
                "right to write the file and its folder, and no other program may have it open."
            ) from None
        [(self._database,)] = self._connection.execute("SELECT current_database()").fetchall()

    def describe(self, table: Table, decide: Decide) -> None:
        schema = unquote(urlsplit(table.resource).path.rpartition("/")[2])
        whole = DIALECT.dotted((self._database, schema, table.name))
        try:
            with self._connection.cursor() as cursor:  # closing it rolls back what was not committed
                texts = decide(dict(cursor.execute(_COMMENTS, (schema, table.name)).fetchall()))
                cursor.begin()
                for name, text in texts.items():
                    target = f"{table.kind.upper()} {whole}"
                    if name != TABLE:
                        target = f"COLUMN {whole}.{DIALECT.quoted(name)}"
                    cursor.execute(f"COMMENT ON {target} IS {DIALECT.literal(text) if text else 'NULL'}")
                cursor.commit()
        except duckdb.Error as error:
            raise QueryError(str(error).splitlines()[0]) from error

    def close(self) -> None:
        self._connection.close()

"""Descriptions into PostgreSQL, as comments, in one transaction a table."""

import psycopg
from psycopg import sql

from reference_agent.catalog import TABLE, Table
from reference_agent.engines.postgres.connection import open_connection, parse_url
from reference_agent.engines.protocol import QueryError, Row, SourceOptions
from reference_agent.engines.writing import Decide, DescriptionsChanged, DescriptionWriter
from reference_agent.errors import UsageError

_KINDS = {"view": "VIEW", "materialized view": "MATERIALIZED VIEW", "external table": "FOREIGN TABLE"}
_COMMENTS = """
SELECT '', coalesce(obj_description(%(table)s::regclass, 'pg_class'), '')
UNION ALL
SELECT attname, coalesce(col_description(attrelid, attnum), '')
FROM pg_attribute WHERE attrelid = %(table)s::regclass AND attnum > 0 AND NOT attisdropped
"""
_RIGHT = "Only the table's owner, or a member of the owning role, may comment on it."


def connect(options: SourceOptions) -> DescriptionWriter:
    return PostgresWriter(options)


class PostgresWriter:
    def __init__(self, options: SourceOptions) -> None:
        settings = parse_url(options.dataset)
        try:
            self._reading, self._writing = open_connection(settings), open_connection(settings)
        except psycopg.Error as error:
            raise UsageError(f"Cannot connect to PostgreSQL: {str(error).splitlines()[0]}") from None
        self._reading.autocommit = True

    def describe(self, table: Table, decide: Decide) -> None:
        try:
            self._comment(table, decide)
        except psycopg.errors.InsufficientPrivilege as error:
            raise QueryError(f"{error.diag.message_primary}. {_RIGHT}") from error
        except psycopg.Error as error:
            raise QueryError(error.diag.message_primary or str(error)) from error

    def close(self) -> None:
        self._reading.close()
        self._writing.close()

    def _comment(self, table: Table, decide: Decide) -> None:
        before = self._read(table)
        with self._writing.transaction():
            self._writing.execute("SET LOCAL lock_timeout = '30s'")
            for name, text in decide(dict(before)).items():
                target: sql.Composable = sql.SQL(f"{_KINDS.get(table.kind, 'TABLE')} {table.sql_name}")
                if name != TABLE:
                    target = sql.SQL("COLUMN {}.{}").format(sql.SQL(table.sql_name), sql.Identifier(name))
                self._writing.execute(sql.SQL("COMMENT ON {} IS {}").format(target, sql.Literal(text)))
            # LOCK does not take every kind of table, but a comment locks out other comments until the commit.
            # The other connection sees what they were at that point.
            if self._read(table) != before:
                raise DescriptionsChanged

    def _read(self, table: Table) -> list[Row]:
        return sorted(self._reading.execute(_COMMENTS, {"table": table.sql_name}).fetchall())

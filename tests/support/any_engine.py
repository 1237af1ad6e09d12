"""The same rows on any engine, for tests that run the whole command."""

import sqlite3
from contextlib import closing

from reference_agent.engines import dialects
from tests.support.mysql_client import execute
from tests.support.strict_bigquery.tables import field, table

ENGINES = ("sqlite", "duckdb", "postgres", "mysql", "bq")

_SQL_TYPES = {
    "int": "BIGINT",
    "text": "VARCHAR(200)",
    "date": "DATE",
    "time": "TIMESTAMP",
    "bool": "BOOLEAN",
    "money": "NUMERIC(12, 2)",
    "float": "DOUBLE PRECISION",
}
_OWN_TYPES = {
    "mysql": {"time": "DATETIME"},
    "bq": {"int": "INTEGER", "text": "STRING", "money": "NUMERIC", "float": "FLOAT"},
}


def load(request, engine, tables):
    """`tables` maps a name to its columns' types and its rows. Gives the value for `--dataset`."""
    types = _SQL_TYPES | _OWN_TYPES.get(engine, {})
    if engine == "bq":
        resources = (
            table(name, [field(column, types[kind]) for column, kind in columns.items()], rows)
            for name, (columns, rows) in tables.items()
        )
        return request.getfixturevalue("strict_bigquery").add("p.d", *resources)
    statements = list(_statements(next(d for d in dialects() if d.name == engine), types, tables))
    if engine == "mysql":
        execute(url := request.getfixturevalue("mysql_url"), *statements)
        return url
    place = str(request.getfixturevalue("tmp_path") / f"data.{engine}")
    if engine == "postgres":
        import psycopg

        connection = psycopg.connect(place := request.getfixturevalue("postgres_url"))
    elif engine == "duckdb":
        import duckdb

        connection = duckdb.connect(place)
    else:
        connection = sqlite3.connect(place)
    with closing(connection):
        for sql in statements:
            connection.execute(sql)
        connection.commit()
    return place


def _statements(dialect, types, tables):
    def literal(value):
        if value is None or isinstance(value, bool | int | float):
            return "NULL" if value is None else str(value)
        return dialect.literal(str(value))

    for name, (columns, rows) in tables.items():
        declared = ", ".join(f"{dialect.quoted(column)} {types[kind]}" for column, kind in columns.items())
        yield f"CREATE TABLE {dialect.quoted(name)} ({declared})"
        if values := ", ".join(f"({', '.join(map(literal, row))})" for row in rows):
            yield f"INSERT INTO {dialect.quoted(name)} VALUES {values}"

"""The same small tables on each engine."""

import re
import sqlite3
from contextlib import ExitStack, closing

import pytest

from reference_agent.engines import SourceOptions, open_source
from tests.support.mysql_client import execute

BIGQUERY_TYPES = {"TEXT": "STRING", "DOUBLE PRECISION": "FLOAT64"}


def insert(table, rows):
    """An INSERT that every engine reads, for values with no quote in them."""

    def literal(value):
        return "NULL" if value is None else repr(value)

    return f"INSERT INTO <{table}> VALUES " + ", ".join(f"({', '.join(map(literal, row))})" for row in rows)


@pytest.fixture
def database_on(request, tmp_path):
    """`database_on(engine, *statements)` gives (source, dataset). Write a table's name as `<name>`."""

    def create(engine, *statements, **options):
        if engine == "bq":
            for ours, theirs in BIGQUERY_TYPES.items():
                statements = [sql.replace(f" {ours}", f" {theirs}") for sql in statements]
            statements = [re.sub(r"(?<= )<(\w+)>", r"`{d}.\1`", sql) for sql in statements]
            place = request.getfixturevalue("bigquery").new_dataset(*statements)
        elif engine == "mysql":
            place = request.getfixturevalue("mysql_url")
            execute(place, *(re.sub(r"(?<= )<(\w+)>", r"`\1`", sql) for sql in statements))
        else:
            if engine == "postgres":
                import psycopg

                place = request.getfixturevalue("postgres_url")
                connection = psycopg.connect(place, autocommit=True)
            elif engine == "duckdb":
                import duckdb

                connection = duckdb.connect(place := str(tmp_path / "data.duckdb"))
            else:
                connection = sqlite3.connect(place := str(tmp_path / "data.sqlite"), isolation_level=None)
            with closing(connection):
                for sql in statements:
                    connection.execute(re.sub(r"(?<= )<(\w+)>", r"\1", sql))
        source = sources.enter_context(closing(open_source(engine, SourceOptions(place, **options))))
        return source, source.read_catalog()

    with ExitStack() as sources:
        yield create


@pytest.fixture(params=["sqlite", "duckdb", "postgres", "mysql", "bq"])
def each_engine(request):
    return request.param

"""Serve the BigQuery emulator local-bigquery 0.4.0 on loopback: `python bigquery_emulator.py PORT`.

It runs in a Python 3.13 environment of its own. The stock command binds every interface and downloads
two DuckDB extensions. Avoiding both means patching internals, so the version is pinned. The price: no
GEOGRAPHY functions, no time travel, and rows live in memory.
"""

import sys
import tempfile

import duckdb

open_duckdb = duckdb.connect


class WithoutDucklake:
    """A connection that drops the one setting that needs the ducklake extension."""

    def __init__(self, connection):
        self._connection = connection

    def __getattr__(self, name):
        return getattr(self._connection, name)

    def execute(self, sql, *args):
        if sql.startswith("SET ducklake"):
            return self._connection
        return self._connection.execute(sql, *args)


def connect_offline(*args, **kwargs):
    kwargs["config"] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    connection = open_duckdb(*args, **kwargs)
    connection.execute("SET GLOBAL TimeZone = 'UTC'")
    return WithoutDucklake(connection)


def serve(port):
    duckdb.connect = connect_offline
    from local_bigquery.engine import database

    def attach_in_memory(connection, project):
        connection.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {database.quote(project)}")
        database._attached.add(project)

    database.FUNCTIONS = [p for p in database.FUNCTIONS if "INSTALL " not in p.read_text()]
    database._attach = attach_in_memory
    database.projects = lambda: sorted(database._attached)

    from local_bigquery.cli import main

    with tempfile.TemporaryDirectory() as data:
        main(["serve", "--host", "127.0.0.1", "--port", port, "--grpc-port", "0", "--data-dir", data])


if __name__ == "__main__":
    serve(sys.argv[1])

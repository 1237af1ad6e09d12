"""A database's tables, from the server's own."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import takewhile

from reference_agent.catalog import Column, Table
from reference_agent.catalog.metadata import TableKind
from reference_agent.engines.clickhouse.columns import columns_of
from reference_agent.engines.clickhouse.dialect import DIALECT
from reference_agent.engines.clickhouse.storage import Storage, Stored
from reference_agent.engines.declarations import uri_part, view_inputs
from reference_agent.engines.protocol import Query, QueryError
from reference_agent.okf.markup import codes

_TABLES = """
SELECT database, name, toString(uuid), engine, engine_full,
       if(engine = 'MaterializedView', create_table_query, ''), as_select, sorting_key,
       comment
FROM system.tables WHERE database IN ({databases}) AND NOT is_temporary
"""
_COLUMNS = """
SELECT table, name, type, comment, default_kind FROM system.columns
WHERE database = {} AND default_kind != 'EPHEMERAL' ORDER BY table, position
"""
# An insert or a mutation takes a new block number, and a merge takes none.
_PARTS = """
SELECT table, toString(sum(cityHash64(partition_id, newest))), sum(stored), max(has_deleted)
FROM (
  SELECT table, partition_id, greatest(max(max_block_number), max(data_version)) AS newest,
         sum(rows) AS stored, max(has_lightweight_delete) AS has_deleted
  FROM system.parts WHERE database = {} AND active GROUP BY table, partition_id
) GROUP BY table
"""
_KINDS: dict[str, TableKind] = {"View": "view", "MaterializedView": "materialized view"}


def read_stored(query: Query, databases: Collection[str]) -> list[Stored]:
    names = ", ".join(map(DIALECT.literal, databases)) or "''"
    return [Stored(*row) for row in query(_TABLES.format(databases=names))]


def read_tables(query: Query, storage: Storage, database: str, resource: str) -> Iterator[Table]:
    declared, hidden, parts = defaultdict(list), defaultdict(list), {}
    for table, name, shown, comment, default in query(_COLUMNS.format(DIALECT.literal(database))):
        declared[table].append((name, shown, comment))
        if default in ("MATERIALIZED", "ALIAS"):
            hidden[table].append(name)
    with suppress(QueryError):  # it needs a grant, without which rows are counted
        parts = {table: rest for table, *rest in query(_PARTS.format(DIALECT.literal(database)))}
    for (home, name), stored in sorted(storage.tables.items()):
        if home != database or name.startswith((".inner", ".tmp")):
            continue
        columns = columns_of(declared[name])
        blocks, rows, has_deleted = parts.get(name, (None, None, True))
        version = blocks and f"{stored.uuid} {blocks} {'' if stored.merges else rows}"
        caveats = [f"`SELECT *` leaves out {codes(hidden[name])}."] if hidden[name] else []
        is_outside = storage.reaches_out(stored) or storage.why_never_read(stored)
        yield Table(
            name=name,
            sql_name=DIALECT.dotted((database, name)),
            resource=f"{resource}#{uri_part(name)}",
            columns=columns,
            kind=_KINDS.get(stored.engine, "external table" if is_outside else "table"),
            description=stored.comment,
            rows=None if has_deleted or stored.merges else rows,
            data_version=None if stored.merges and " TTL " in stored.engine_full else version,
            clustering=_leading(stored.key, columns),  # a primary key only sorts the rows
            merging=storage.merging(stored, columns),
            view_sql=stored.view_sql,
            inputs=view_inputs(stored.view_sql, DIALECT, database, {}),
            caveats=tuple(caveats),
        )


def _leading(key: list[str], columns: tuple[Column, ...]) -> tuple[str, ...]:
    return tuple(takewhile({column.name for column in columns}.__contains__, key))

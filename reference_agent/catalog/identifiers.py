"""Names as SQL spells them."""

import re

_BARE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

# The words that an engine, or sqlglot reading its SQL, does not take as a bare name.
_EVERYWHERE = """
    all alter and any as asc between case cast check collate constraint create cross cube current_date
    current_datetime current_time current_timestamp current_user default deferrable desc describe distinct
    drop else end except false fetch for foreign from full glob grant group having if ilike in inner insert
    intersect interval into is join lateral left like limit lock natural not notnull null offset on or order
    outer partitioned_by primary qualify references regexp returning revoke right rlike rollback rollup
    select some table tablesample then to true uncache union unique using values when where window with xor
"""
_POSTGRES = """
    analyse analyze array asymmetric authorization binary both collation column concurrently current_catalog
    current_role current_schema do freeze initially isnull leading localtime localtimestamp only overlaps
    placing session_user similar symmetric system_user trailing user variadic verbose
"""
_DUCKDB = """
    anti asof at by columns force generated install lambda map pivot pivot_longer pivot_wider positional
    semi show struct summarize try_cast tuple unpack unpivot
"""
_BIGQUERY = """
    array assert_rows_modified at by contains current define enum escape exclude exists extract following
    graph_table grouping groups hash ignore lookup merge new no nulls of over partition preceding proto
    range recursive respect rows set struct treat unbounded unnest within
"""
_SQLITE = """
    add autoincrement commit delete escape exists index indexed isnull nothing raise set transaction update
"""

BIGQUERY_ONLY = frozenset(_BIGQUERY.split())
_RESERVED = {
    dialect: frozenset((_EVERYWHERE + words).split())
    for dialect, words in {
        "bigquery": _BIGQUERY,
        "duckdb": _POSTGRES + _DUCKDB,
        "postgres": _POSTGRES,
        "sqlite": _SQLITE,
    }.items()
}


def quote(name: str, dialect: str) -> str:
    """The name as an identifier, quoted only if it must be."""
    would_be_folded = dialect == "postgres" and name != name.lower()
    if _BARE_NAME.fullmatch(name) and not would_be_folded and name.lower() not in _RESERVED[dialect]:
        return name
    if dialect == "bigquery":
        return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"
    return '"' + name.replace('"', '""') + '"'


def dotted(parts: tuple[str, ...], dialect: str) -> str:
    return ".".join(quote(part, dialect) for part in parts)

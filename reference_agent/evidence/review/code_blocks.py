"""SQL that stands in a bundle, checked against the bundle's own schemas."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sqlglot import exp

from reference_agent.catalog import Catalog, Column, Dataset, Kind, Table
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.engines import dialects
from reference_agent.engines.protocol import QueryError
from reference_agent.engines.statements import split
from reference_agent.findings import Finding
from reference_agent.okf import markdown
from reference_agent.sql.checks import NAMES, apply_rules
from reference_agent.sql.checks.query import Query, found_at
from reference_agent.sql.parsing import UnreadableSql, resolve

SQL_LANGUAGES = ("sql", "googlesql", "postgresql", *(dialect.name for dialect in dialects()))

_QUERY = re.compile(r"(?:\s|\(|--.*\n|#.*\n|/\*(?s:.*?)\*/)*+(?:select|with|from)\b", re.IGNORECASE)
_CHANGE = re.compile(
    r"(?:^|;)[ \t]*(insert|update|delete|merge|drop|alter|create|truncate|copy) ", re.I | re.M
)
_SYSTEM_TABLE = re.compile(r"(.*\.)?(information_schema\..+|__tables\w*|pg_\w+|sqlite_\w+|duckdb_\w+)", re.I)


def is_statement(sql: str) -> bool:
    """As opposed to a fragment, such as a metric's expression or an `ON` clause."""
    return bool(_QUERY.match(sql) or _CHANGE.search(sql))


def queries_in(text: str) -> list[markdown.Code]:
    """The code blocks of some markdown that hold whole statements."""
    blocks = markdown.code_blocks(text) if "```" in text or "~~~" in text else ()
    return [code for code in blocks if code.language in ("", *SQL_LANGUAGES) and is_statement(code.text)]


def missing_names(sql: str, catalogs: Sequence[Catalog]) -> list[Finding]:
    """The tables and columns that the bundle lacks.

    Scripts, templates and the tables of undocumented datasets pass, since nothing is known of them.
    """
    if not catalogs or _CHANGE.search(sql):  # a script may create the tables that it reads
        return []
    if not is_statement(sql):
        return _missing_in_fragment(sql, catalogs)
    try:
        statements = [each.tokens for each in split(sql, catalogs[0].dialect) if each.tokens]
    except QueryError:
        return []
    queries = (sql[tokens[0].start : tokens[-1].end + 1] for tokens in statements)
    found = {each.text: each for query in queries for each in _missing_in_query(query, catalogs)}
    return list(found.values())


def _missing_in_query(sql: str, catalogs: Sequence[Catalog]) -> list[Finding]:
    """A name with a dataset before it is checked there; a bare table may belong to any."""
    readings = []
    for catalog in catalogs:
        with suppress(UnreadableSql):
            names = resolve(sql, catalog, partial(_unplaced, catalog))
            found = apply_rules(NAMES, Query(names, Knowledge(catalog)))
            own = [each for each in found if not _is_elsewhere(each.subject, catalog, catalogs)]
            readings.append((bool(names.tables), own))
    engaged = [unknown for reads_a_table, unknown in readings if reads_a_table]
    return [finding for unknown in engaged or [unknown for _, unknown in readings] for finding in unknown]


def _unplaced(catalog: Catalog, node: exp.Table) -> Table | None:
    """Where the bundle does not say where its tables are, whatever stands before a name may be right."""
    unplaced = (each.by_name.get(node.name) for each in catalog.datasets if not each.qualifier)
    is_placed = catalog.in_sql([part.name for part in node.parts], str.casefold)
    return None if is_placed else next(filter(None, unplaced), None)


def _is_elsewhere(table: str, catalog: Catalog, catalogs: Sequence[Catalog]) -> bool:
    *prefix, _ = parts = table.split(".")
    if not table or catalog.in_sql(parts, str.casefold):
        return False
    if _SYSTEM_TABLE.fullmatch(table):
        return True
    if prefix:
        return not any(catalog.is_inside(dataset, prefix, str.casefold) for dataset in catalog.datasets)
    return any(other.in_sql(parts, str.casefold) for other in catalogs)


def _missing_in_fragment(sql: str, catalogs: Sequence[Catalog]) -> list[Finding]:
    """A fragment does not say what it reads, so it is checked against all tables at once."""
    tables = [table for catalog in catalogs for table in catalog.tables]
    if not all(table.columns for table in tables):
        return []
    words = set(re.findall(r"\w+", _loosely(sql)))
    paths = (path for table in tables for c in table.columns for path in (c.path, (table.name, *c.path)))
    # Near misses stay in, to be suggested.
    near = dict.fromkeys(path for path in paths if words.issuperset(re.findall(r"\w+", _loosely(path[0]))))
    everything = Table("_all", "_all", "", tuple(Column(path, "", Kind.OTHER) for path in [("",), *near]))
    catalog = replace(catalogs[0], datasets=(Dataset("", "", (everything,)), *catalogs[0].datasets))
    try:
        names = resolve(f"SELECT {re.sub(r'(?i)^ *(on|where) ', '', sql)}\nFROM _all", catalog)
    except UnreadableSql:
        return []
    columns = [column for column in names.tree.find_all(exp.Column) if column.parent_select is names.tree]
    uses_table_names = any(column.table and catalog.in_sql([column.parts[0].name], str) for column in columns)
    explained = set(re.findall(r"\w+", " ".join(re.findall("--.*", sql))))
    findings, excused = [], set()
    for column in columns:
        head = column.parts[0].name
        if any(head.casefold() == path[0].casefold() for path in near):
            continue
        if column.table and uses_table_names and len(head) > 2:  # else it is an alias
            findings.append(found_at(column, f"The bundle has no table `{head}`.", "Use a table's own name."))
        if column.table or head in explained:
            excused.add(id(column))
    missing = (name for name in names.missing if id(name.node) not in excused)
    findings += (found_at(name.node, name.message, name.remedy) for name in missing)
    return list({each.text: each for each in findings}.values())


def _loosely(name: str) -> str:
    return name.casefold().replace("_", "")

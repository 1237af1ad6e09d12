"""SQL that stands in a bundle, checked against the bundle's own schemas."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from reference_agent.catalog import Catalog, Column, Dataset, Kind, Table
from reference_agent.engines import dialects
from reference_agent.okf import markdown
from reference_agent.sql.parsing import UnreadableSql, resolve, static_problems
from reference_agent.sql.resolution import Resolution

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


def missing_names(sql: str, catalogs: Sequence[Catalog]) -> list[str]:
    """A sentence for each table or column that the bundle lacks.

    Scripts, templates and the tables of undocumented datasets pass, since nothing is known of them.
    """
    if not catalogs or _CHANGE.search(sql):  # a script may create the tables that it reads
        return []
    if not is_statement(sql):
        return _missing_in_fragment(sql, catalogs)
    statements = re.split(r";[ \t]*(?:--.*)?\n", sql)
    found = (problem for statement in statements for problem in _missing_in_query(statement, catalogs))
    return list(dict.fromkeys(found))


def new_sql_problems(sql: str, catalogs: Sequence[Catalog]) -> list[str]:
    """For SQL that is about to be written: a statement must also be one read-only query over known tables."""
    if not (catalogs and is_statement(sql)):
        return missing_names(sql, catalogs)
    return min((static_problems(sql, catalog) for catalog in catalogs), key=len)


def _missing_in_query(sql: str, catalogs: Sequence[Catalog]) -> list[str]:
    """A name with a dataset before it is checked there; a bare table may belong to any."""
    readings = []
    for catalog in catalogs:
        try:
            tree, _ = resolve(sql, catalog)
        except UnreadableSql:
            continue
        for table in list(tree.find_all(exp.Table)):
            is_unplaced = any(table.name in each.by_name for each in catalog.datasets if not each.qualifier)
            if is_unplaced and not _is_in(table, catalog):
                table.set("catalog", None)  # the bundle does not say where its tables are
                table.set("db", None)
            elif _is_elsewhere(table, catalog, catalogs):
                # A relation whose columns cannot be told, so that the rest of the query is still checked.
                alias = table.args.get("alias") or exp.TableAlias(this=table.parts[-1])
                table.replace(exp.Values(expressions=[], alias=alias, joins=table.args.get("joins")))
        names = Resolution(tree, catalog)
        readings.append((bool(names.tables), names.unknown))
    engaged = [unknown for reads_a_table, unknown in readings if reads_a_table]
    return [problem for unknown in engaged or [unknown for _, unknown in readings] for problem in unknown]


def _is_elsewhere(table: exp.Table, catalog: Catalog, catalogs: Sequence[Catalog]) -> bool:
    if not isinstance(table.this, exp.Identifier | exp.Dot) or table.name == "":
        return False
    *prefix, name = [part.name for part in table.parts]
    if _is_in(table, catalog):
        return False
    if _SYSTEM_TABLE.fullmatch(".".join([*prefix, name])):
        return True
    if prefix:
        return not any(catalog.is_inside(dataset, prefix, str.casefold) for dataset in catalog.datasets)
    return any(_is_in(table, other) for other in catalogs)


def _is_in(table: exp.Table, catalog: Catalog) -> bool:
    return bool(catalog.in_sql([part.name for part in table.parts], str.casefold))


def _missing_in_fragment(sql: str, catalogs: Sequence[Catalog]) -> list[str]:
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
        tree, _ = resolve(f"SELECT {re.sub(r'(?i)^ *(on|where) ', '', sql)}\nFROM _all", catalog)
    except UnreadableSql:
        return []
    columns = [column for column in tree.find_all(exp.Column) if column.parent_select is tree]
    uses_table_names = any(column.table and catalog.in_sql([column.parts[0].name], str) for column in columns)
    explained = set(re.findall(r"\w+", " ".join(re.findall("--.*", sql))))
    problems = []
    for column in columns:
        head = column.parts[0].name
        if any(head.casefold() == path[0].casefold() for path in near):
            continue
        if column.table and uses_table_names and len(head) > 2:  # else it is an alias
            problems.append(f"The bundle has no table `{head}`. Use a table's own name.")
        if column.table or head in explained:
            column.replace(exp.null())
    return list(dict.fromkeys([*problems, *Resolution(tree, catalog).unknown]))


def _loosely(name: str) -> str:
    return name.casefold().replace("_", "")

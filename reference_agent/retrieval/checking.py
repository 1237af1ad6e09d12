"""`check`: SQL against what a bundle knows, with no model and no connection."""

import os
from dataclasses import replace
from functools import partial

from reference_agent.catalog.lineage import OTHERS
from reference_agent.documents.reading.schemas import TABLE_KEY, home_of
from reference_agent.errors import UsageError
from reference_agent.evidence.review.scripts import check_script
from reference_agent.findings import Finding
from reference_agent.retrieval.cache import open_cache
from reference_agent.retrieval.table_graph import TableGraph
from reference_agent.sql.jinja import UNKNOWN_SQL, Call, Template
from reference_agent.sql.parsing import UNREADABLE
from reference_agent.store.lineage import traced_model

MAX_CHARACTERS = 1_000_000
NO_STATE = "no-measurements"
NO_FILE = "<sql>"  # the path of a finding in SQL that came as text


def check(bundle: str | os.PathLike[str], sql: str) -> list[Finding]:
    """What is wrong with a query, or with several that semicolons divide. Empty if nothing is found."""
    with open_cache(bundle) as cache:
        return findings_in(TableGraph(cache), sql)


def findings_in(graph: TableGraph, sql: str, path: str = NO_FILE) -> list[Finding]:
    if not graph.refs:
        raise UsageError("The bundle describes no table to check SQL against. Write one with `enrich`.")
    if len(sql) > MAX_CHARACTERS:
        raise UsageError(f"{path} is longer than {MAX_CHARACTERS:,} characters. Check it in parts.")
    sql = sql.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if "{" not in sql:
        return _in_sql(graph, sql, path)
    template = Template(sql, partial(_table_for, graph))
    if line := template.unfilled_line:
        message = "Only dbt can fill in this Jinja, so the SQL was not checked."
        return [Finding(UNREADABLE, path, message, "Compile it, and use `check --dbt`.", line=line)]
    return [_as_written(each, template) for each in _in_sql(graph, template.sql, path)]


def _table_for(graph: TableGraph, call: Call) -> str:
    """Where the bundle knows nothing of the node, its name is taken for a table's."""
    project = graph.dbt_project
    node = project.called(call.name, call.group, call.version, call.is_source) if project else None
    tables = graph.documents_of(node.table) if node else graph.named_in(call.name)
    catalog = graph.view(tables or graph.any_table).catalog
    if node and not node.stored_as:  # an ephemeral model, of which only the columns are known
        traced = traced_model(graph.state, node.table)
        names = traced.columns if traced and traced.columns else [OTHERS]
        listed = "*" if OTHERS in names else ", ".join(map(catalog.dialect.quote, names))
        return f"(SELECT {listed} FROM {UNKNOWN_SQL})"
    if node:
        table = catalog.by_ref.get(node.table)
        return table.sql_name if table else catalog.dialect.dotted(("dbt", call.name))
    table = catalog.find(f"{call.group}.{call.name}") or catalog.find(call.name)
    return table.sql_name if table else catalog.dialect.quote(call.name)


def _as_written(finding: Finding, template: Template) -> Finding:
    full, restored = finding.full_repair, template.restored
    return finding.with_repair(
        finding.repair and restored(finding.repair),
        full and replace(full, old=restored(full.old), new=restored(full.new)),
    )


def _in_sql(graph: TableGraph, sql: str, path: str) -> list[Finding]:
    tables = graph.named_in(sql) or graph.any_table
    found = _findings(graph, sql, tables)
    if any(each.rule in ("unknown-table", "outside-table") for each in found):
        # So that the remedy can suggest a table, and each schema is known.
        one_a_folder = {table.rpartition("/")[0]: table for table in graph.refs}
        found = _findings(graph, sql, [*tables, *graph.misspelt_in(sql), *one_a_folder.values()])
    if not graph.state.exists and any(_was_measured(graph, table) for table in tables):
        message = "The bundle lacks its folder `.reference-agent`, so values and keys were not checked."
        found.append(Finding(NO_STATE, path, message, "Restore that folder, or run `enrich`."))
    return [replace(each, subject=path) for each in found]


def _was_measured(graph: TableGraph, table: str) -> bool:
    return TABLE_KEY in graph.document(table).fields and not home_of(table)


def _findings(graph: TableGraph, sql: str, tables: list[str]) -> list[Finding]:
    definitions = graph.defined_in(sql)
    view = graph.view(dict.fromkeys([*tables, *graph.under(definitions)]), True, definitions)
    return check_script(sql, view.knowledge)

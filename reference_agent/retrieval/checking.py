"""`check`: SQL against what a bundle knows, with no model and no connection."""

import os
from dataclasses import replace

from reference_agent.documents.reading.schemas import TABLE_KEY, home_of
from reference_agent.errors import UsageError
from reference_agent.evidence.review.scripts import check_script
from reference_agent.findings import Finding
from reference_agent.retrieval.cache import open_cache
from reference_agent.retrieval.table_graph import TableGraph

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
    tables = graph.named_in(sql) or [next(iter(graph.refs))]  # any table tells the dialect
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

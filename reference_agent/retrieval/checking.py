"""`check`: SQL against what a bundle knows, with no model and no connection."""

import os

from reference_agent.errors import UsageError
from reference_agent.findings import Finding
from reference_agent.retrieval.cache import open_cache
from reference_agent.retrieval.table_graph import TableGraph
from reference_agent.sql.checks import REFUSED, Problem
from reference_agent.sql.scripts import check_script

MAX_CHARACTERS = 1_000_000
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
    problems = _problems(graph, sql, tables)
    if any(each.rule == "unknown-table" for each in problems) and (near := graph.misspelt_in(sql)):
        problems = _problems(graph, sql, [*tables, *near])  # so that the remedy can suggest one
    return [
        Finding(
            each.rule,
            path,
            each.message,
            each.remedy,
            "error" if each.rule in REFUSED else "warning",
            each.line,
        )
        for each in problems
    ]


def _problems(graph: TableGraph, sql: str, tables: list[str]) -> list[Problem]:
    view = graph.view(dict.fromkeys(tables), with_parents=True)
    return check_script(sql, view.knowledge)

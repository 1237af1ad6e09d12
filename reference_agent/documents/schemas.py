"""The tables that a bundle describes, as a catalog: what SQL is checked against without an engine."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from urllib.parse import unquote

from reference_agent.catalog import Column, Dataset, Kind, Table
from reference_agent.okf import markdown
from reference_agent.okf.document import Document
from reference_agent.okf.schema import column_name, schema_entries

_DIALECTS = {"bigquery": "bigquery", "sqlite": "sqlite", "postgresql": "postgres", "postgres": "postgres"}
_TABLE_TYPE = re.compile(r"(\w+ )?(materialized |external )?(table|view)", re.IGNORECASE)
_SQL_NAME = re.compile(r"^[*-] +\*\*SQL name:\*\* +(.+)", re.MULTILINE)
_BIGQUERY_RESOURCES = (
    re.compile(r"/projects/([^/]+)/datasets/([^/]+)/tables/([^/]+)$"),
    re.compile(r"[?&]p=([^&]+)&d=([^&]+)&t=([^&]+)"),
    re.compile(r"^(?:bigquery|bq):(?://)?(.+)[./]([^./]+)[./]([^./]+)$"),
)
_NAME_PART = re.compile(r'"((?:[^"]|"")*)"|([^."]+)')


def is_table(document: Document) -> bool:
    return bool(document.text("x-reference-agent-table") or _TABLE_TYPE.fullmatch(document.text("type")))


def table_name(concept_id: str, document: Document) -> str:
    """As the source spells it; `events_` for the shards `events_*`."""
    if isinstance(name := document.fields.get("x-reference-agent-table"), str):
        return name  # with any spaces at its ends
    in_resource = "".join(_bigquery_path(document)[2:]).removesuffix("*")
    return in_resource or posixpath.basename(concept_id)


def dataset_of(concepts: Mapping[str, Document]) -> Dataset:
    """The bundle's largest dataset. It has no tables if no concept describes one."""
    return next(iter(datasets_of(concepts)), Dataset("", "File", "duckdb", "", ()))


def datasets_of(concepts: Mapping[str, Document]) -> list[Dataset]:
    """Largest first. A table whose concept has no Schema section has no columns, so any name passes."""
    groups: dict[tuple[str, tuple[str, ...]], list[Table]] = defaultdict(list)
    for concept_id, document in concepts.items():
        if is_table(document):
            table = _table(concept_id, document)
            engine = "BigQuery" if _bigquery_path(document) else document.text("type").partition(" ")[0]
            groups[engine, _qualifier(document, engine, table.sql_name)].append(table)
    # A table whose concept does not say where it is may be in any dataset of its engine.
    unplaced = {engine: tables for (engine, qualifier), tables in groups.items() if not qualifier}
    for engine, qualifier in list(groups):
        if qualifier and engine in unplaced:
            names = {table.name for table in groups[engine, qualifier]}
            groups[engine, qualifier] += [table for table in unplaced[engine] if table.name not in names]
            groups.pop((engine, ()), None)
    datasets = [
        Dataset(
            name="".join(qualifier[-1:]),
            engine=engine,
            dialect=_DIALECTS.get(engine.lower(), "duckdb"),
            resource="",
            tables=tuple(sorted(tables, key=lambda table: table.name)),
            qualifier=qualifier,
        )
        for (engine, qualifier), tables in groups.items()
    ]
    return sorted(datasets, key=lambda dataset: -len(dataset.tables))


def _table(concept_id: str, document: Document) -> Table:
    name, path = table_name(concept_id, document), _bigquery_path(document)
    stated = _SQL_NAME.search(markdown.section(document.body, "Facts") or "")
    sql_name = column_name(stated[1]) if stated else f"`{'.'.join(path)}`" if path else name
    return Table(name, sql_name, document.text("resource"), _columns(document))


def _columns(document: Document) -> tuple[Column, ...]:
    types: dict[tuple[str, ...], str] = {}
    for entry in schema_entries(document.body):
        path = tuple(entry.name.split("."))
        # We list a record before its fields, so any other dot is part of a name. Other tools omit records.
        if document.text("x-reference-agent-table") and path[:-1] not in types:
            path = (entry.name,)
        for depth in range(1, len(path)):
            types.setdefault(path[:depth], "RECORD")
        types[path] = entry.type
    records = {path[:-1] for path in types}
    return tuple(
        Column(
            path,
            type_name,
            Kind.RECORD if path in records else Kind.OTHER,
            repeated=bool(re.search(r"^ARRAY|REPEATED|\[\]$", type_name, re.IGNORECASE)),
        )
        for path, type_name in types.items()
    )


def _qualifier(document: Document, engine: str, sql_name: str) -> tuple[str, ...]:
    if engine == "BigQuery":
        return _bigquery_path(document)[:2]
    parts = [quoted.replace('""', '"') or bare for quoted, bare in _NAME_PART.findall(sql_name)]
    return tuple(parts[:-1])


def _bigquery_path(document: Document) -> tuple[str, ...]:
    """Project, dataset and table, if the concept's `resource` names them."""
    resource = document.text("resource")
    match = next(filter(None, (pattern.search(resource) for pattern in _BIGQUERY_RESOURCES)), None)
    return tuple(map(unquote, match.groups())) if match else ()

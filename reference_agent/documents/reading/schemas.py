"""A table as its document describes it: for another tool's bundle, and for ours where the state lacks it."""

import posixpath
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import get_args

from reference_agent.catalog import Column, Dataset, Dialect, Kind, Partitioning, Table, TableKind, TableRef
from reference_agent.catalog.lookup import name_parts
from reference_agent.engines import dialects
from reference_agent.engines.files import dialect as files
from reference_agent.okf import markdown
from reference_agent.okf.document import Document
from reference_agent.okf.schema import schema_entries

TABLE_KEY = "x-reference-agent-table"
ANY_ENGINE = files.DIALECT  # for a document that names none that we know

_REMEMBERED = 256  # tables, since a server builds a small catalog for each request
_REPEATED = re.compile(r"^ARRAY|REPEATED|\[\]$", re.IGNORECASE)
_TABLE_TYPE = re.compile(r"(\w+ )?(materialized |external )?(table|view)", re.IGNORECASE)
# By the name of a type, as any engine spells it. The first that fits counts.
_KINDS = {
    Kind.TEXT: r"^ENUM|CHAR|TEXT|STRING|CLOB",
    Kind.OTHER: r"INTERVAL|POINT|JSON|MAP",
    Kind.BOOLEAN: r"BOOL|TINYINT\(1\)",
    Kind.INTEGER: r"INT|SERIAL",
    Kind.TIMESTAMP: r"TIMESTAMP|DATETIME",
    Kind.DATE: r"DATE",
    Kind.TIME: r"TIME",
    Kind.NUMBER: r"NUM|DEC|REAL|FLOAT|DOUBLE|MONEY",
}


def is_table(document: Document) -> bool:
    return bool(document.text(TABLE_KEY) or _TABLE_TYPE.fullmatch(document.text("type")))


def table_ref(concept_id: str, document: Document) -> TableRef:
    """The table that a document describes, as the source spells it; `events_` for the shards `events_*`."""
    if isinstance(ref := document.fields.get(TABLE_KEY), str):
        return TableRef(ref)  # with any spaces at its ends
    path = dialect_of(document).table_path(document.text("resource"))
    return TableRef("".join(path[-1:]).removesuffix("*") or posixpath.basename(concept_id))


def home_of(concept_id: str) -> str:
    """The folder of the bundle that a concept belongs to, where one folder holds several bundles."""
    folders = concept_id.split("/")[:-1]
    depth = next((at for at, folder in enumerate(folders) if folder in ("tables", "references")), 0)
    return "/".join(folders[:depth])


def precedence(item: tuple[str, Document]) -> tuple[bool, bool, bool]:
    """Of two documents on one table, ours comes before another tool's, and the usual id before a copy."""
    concept_id, document = item
    is_usual = concept_id.replace("/", ".") == f"tables.{table_ref(concept_id, document)}"
    return TABLE_KEY not in document.fields, not is_usual, document.deprecated


def dialect_of(document: Document) -> Dialect:
    word, resource = document.text("type").partition(" ")[0].casefold(), document.text("resource")
    by_resource = (dialect for dialect in dialects() if dialect.table_path(resource))
    by_type = (dialect for dialect in dialects() if word in (dialect.engine.casefold(), dialect.name))
    return next(by_resource, None) or next(by_type, ANY_ENGINE)


def described_table(concept_id: str, document: Document) -> tuple[Dataset, Table]:
    """Of the dataset it knows only the qualifier. A table with no Schema section has no columns."""
    dialect = dialect_of(document)
    ref, path = table_ref(concept_id, document), dialect.table_path(document.text("resource"))
    stated = _facts(document.body)
    sql_name = stated.get("SQL name") or (dialect.quoted(".".join(path)) if path else ref)
    parts = path or (name_parts(sql_name) if "SQL name" in stated else (ref,))
    qualifier, own = tuple(parts[:-1]), "".join(parts[-1:])
    prefixes = (".".join(qualifier), *qualifier[-1:], dialect.default_schema)
    prefix = next((p for p in prefixes if ref.rstrip("*") == f"{p}.{own.rstrip('*')}"), "")
    return Dataset("".join(qualifier[-1:]), "", (), qualifier), Table(
        name=ref[len(prefix) + 1 :] if prefix else ref,
        sql_name=sql_name,
        resource=document.text("resource"),
        columns=_columns(document.body, bool(document.text(TABLE_KEY))),
        kind=next((kind for kind in get_args(TableKind) if kind == stated.get("Kind")), "table"),
        partitioning=_partitioning(stated),
        view_sql=stated.get("Definition", ""),
        prefix=prefix,
    )


def _partitioning(stated: Mapping[str, str]) -> Partitioning | None:
    unit = re.match(r"by (\w+) on", stated.get("Partitioning", ""))
    required = stated.get("Required filter")
    return Partitioning(required, unit[1].upper() if unit else "", filter_required=True) if required else None


@lru_cache(maxsize=_REMEMBERED)
def _facts(body: str) -> dict[str, str]:
    """By its label, the first code in each fact; for Kind and Partitioning, the words that it opens with."""
    text = (markdown.section(body, "Facts") if "facts" in body.lower() else None) or ""
    stated: dict[str, str] = {}
    label = ""
    for node in markdown.nodes(text):
        if node.kind == "Item":
            label = ""
        elif node.kind == "Strong" and not label:
            label = text[node.start : node.end].strip("*_:")
            if label in ("Kind", "Partitioning"):
                stated.setdefault(label, text[node.end :].partition("\n")[0].strip())
        elif node.kind == "Code" and label:
            stated.setdefault(label, node.detail)
    if "Definition:" in text and (blocks := markdown.code_blocks(text)):
        stated["Definition"] = blocks[0].text.rstrip()
    return stated


@lru_cache(maxsize=_REMEMBERED)
def _columns(body: str, is_ours: bool) -> tuple[Column, ...]:
    types: dict[tuple[str, ...], str] = {}
    for entry in schema_entries(body):
        path = tuple(entry.name.split("."))
        # We list a record before its fields, so any other dot is part of a name. Other tools omit records.
        if is_ours and path[:-1] not in types:
            path = (entry.name,)
        for depth in range(1, len(path)):
            types.setdefault(path[:depth], "RECORD")
        types[path] = entry.type
    records = {path[:-1] for path in types}
    return tuple(
        Column(
            path,
            type_name,
            Kind.RECORD if path in records else _kind(type_name),
            repeated=bool(_REPEATED.search(type_name)),
        )
        for path, type_name in types.items()
    )


@lru_cache(maxsize=256)
def _kind(type_name: str) -> Kind:
    return next((kind for kind, names in _KINDS.items() if re.search(names, type_name.upper())), Kind.OTHER)

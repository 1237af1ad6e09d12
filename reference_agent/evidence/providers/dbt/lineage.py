"""What each model is built from, and the marks of personal data that come down to it from there."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from zlib import crc32

from reference_agent.catalog import Catalog, Reason, Table, TableRef
from reference_agent.catalog.claims import BuiltFrom, Claim, Personal
from reference_agent.evidence.privacy.views import Lineage
from reference_agent.evidence.providers.dbt.manifest import Node
from reference_agent.evidence.providers.dbt.project import Project

MAX_SQL = 20_000  # characters of a model's code that are kept

_EXPRESSION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_CONFIG = re.compile(r"\{\{-?\s*config\s*\(")


def built_from(project: Project, node: Node, table: Table) -> BuiltFrom:
    inputs = project.stored_inputs(node.inputs)
    inside = {project.tables[name].ref for name in inputs if name in project.tables} - {table.ref}
    outside = {project.manifest.by_id[name].full_name for name in inputs if name not in project.tables}
    sql = _portable_sql(project, node, inputs) if node.language in (None, "sql") else ""
    revision = crc32(f"{node.raw_code or sql} {bool(node.compiled_code)}".encode(errors="replace"))
    return BuiltFrom(tuple(sorted(inside)), tuple(sorted(outside)), sql.strip()[:MAX_SQL], f"{revision:08x}")


def _portable_sql(project: Project, node: Node, inputs: Sequence[str]) -> str:
    """The model's SQL with its inputs named as the catalog names them, whatever the target."""
    if sql := node.compiled_code:
        for node_id in inputs:
            if (written := project.manifest.by_id[node_id].relation_name) and node_id in project.tables:
                sql = project.tables[node_id].sql_name.join(_split_at(sql, written))
        return sql

    def filled(template: re.Match[str]) -> str:
        if _CONFIG.match(template[0]):
            return ""
        is_call = template[0].strip("{-} \n").startswith(("ref", "source"))
        named = project.manifest.named_in(template[0]) if is_call else []
        return project.tables[named[0]].sql_name if named and named[0] in project.tables else template[0]

    return _EXPRESSION.sub(filled, _COMMENT.sub("", (node.raw_code or "")[:MAX_SQL]))


def _split_at(sql: str, name: str) -> list[str]:
    # A bare name may be the beginning of a longer one.
    return re.split(rf"{re.escape(name)}(?!\w)", sql) if name[-1].isalnum() else sql.split(name)


def inherited_marks(claims: Sequence[Claim], catalog: Catalog) -> Iterator[Claim]:
    """dbt does not pass a mark on, but a model's column that is made from a marked one holds the same data.

    Where the SQL cannot be traced, a column of the same name counts.
    """
    marks: dict[TableRef, dict[str, Reason]] = defaultdict(dict)
    readers: dict[TableRef, list[tuple[Claim, BuiltFrom]]] = defaultdict(list)
    for claim in claims:
        if isinstance(claim.statement, Personal):
            marks[claim.table][claim.statement.column] = Reason.MARK
        elif isinstance(claim.statement, BuiltFrom):
            for ref in claim.statement.tables:
                readers[ref].append((claim, claim.statement))
    pending, lineages = list(marks), dict[TableRef, Lineage]()
    while pending:
        read = pending.pop()
        names = {name.casefold() for name in marks[read]}
        for claim, built in readers[read]:
            table = catalog.by_ref[claim.table]
            if table.ref not in lineages:
                view = replace(table, view_sql=built.sql or "?", inputs=built.tables)
                lineages[table.ref] = Lineage(catalog, view)
            links = dict(lineages[table.ref].links(marks.__getitem__))
            found = [
                name
                for name, link in links.items()
                if name not in marks[table.ref]
                and (name.casefold() in names if link.reason is Reason.UNTRACED else link.source)
            ]
            marks[table.ref] |= dict.fromkeys(found, Reason.MARK)
            if found:
                pending.append(table.ref)
            yield from (replace(claim, statement=Personal(name)) for name in found)

"""What dbt says that data cannot show: descriptions, owners, marks of personal data, and lineage."""

import re
from collections.abc import Iterator
from typing import Any

from reference_agent.catalog import Origin, Table
from reference_agent.catalog.claims import (
    Claim,
    Deprecated,
    Description,
    Exposure,
    Label,
    Personal,
    Place,
    Statement,
)
from reference_agent.catalog.lineage import OTHERS
from reference_agent.evidence.origins.dbt.lineage import built_from
from reference_agent.evidence.origins.dbt.manifest import DbtNode, Described
from reference_agent.evidence.origins.dbt.project import Project
from reference_agent.okf import markdown, markup
from reference_agent.okf.frontmatter import as_list

# dbt has no standard mark. These are in use as a tag, as a key of `meta`, or as the value of such a key.
_MARK = re.compile(
    r"(?:^|[\W_])(?:pii|phi|personal[\W_]?(?:data|info\w*))(?:$|[\W_])"
    r"|^(?:(?:is|highly)[\W_])?(?:sensitive|personal)(?:[\W_]data)?$",
    re.IGNORECASE,
)
_DENIAL = re.compile(r"(?:^|[\W_])(?:no|non|none|not|false|0)(?:$|[\W_])", re.IGNORECASE)
_CLASSIFYING_KEY = re.compile("class|sensitiv|privacy|categor", re.IGNORECASE)


def meaning_claims(project: Project) -> Iterator[Claim]:
    manifest = project.manifest
    group_owners = {group.name: str(group.owner or "") for group in manifest.groups.values()}
    # Where a source names a model's table, the model speaks first.
    for node_id, table in sorted(project.tables.items()):
        node = manifest.by_id[node_id]
        place = Place(node_id, node.name)
        statements: list[Statement] = [
            *_descriptions(project, node, table),
            *_labels(node, group_owners),
            *_deprecation(project, node),
        ]
        if node.resource_type in ("model", "snapshot"):
            statements.append(built_from(project, node, table))
        yield from (Claim(table.ref, statement, Origin.DBT, place) for statement in statements)
    for exposure_id, exposure in sorted(manifest.exposures.items()):
        name = exposure.label or exposure.name
        statement = Exposure(name, exposure.type or "", exposure.url or "", str(exposure.owner or ""))
        for node_id in project.stored_inputs(exposure.inputs):
            if read := project.tables.get(node_id):
                yield Claim(read.ref, statement, Origin.DBT, Place(exposure_id, exposure.name))


def as_prose(description: str | None) -> str:
    """A description is markdown, and is shown on one line. So its tables become "value: meaning; …"."""
    text = markup.printable(description or "").strip()
    if "|" in text and "\n" in text:
        for table in reversed([node for node in markdown.nodes(text) if node.kind == "Table"]):
            rows = (
                map(str.strip, markdown.cells(row)) for row in text[table.start : table.end].splitlines()[2:]
            )
            entries = "; ".join(": ".join(filter(None, cells)).rstrip(".") for cells in rows)
            text = f"{text[: table.start]}{entries}.\n{text[table.end :]}".strip()
    return text


def is_marked(subject: Described) -> bool:
    """Whether dbt marks it as personal data."""
    config = subject.settings
    if subject.policy_tags or config.policy_tags:
        return True
    if not (subject.meta or subject.tags or config.meta or config.tags):
        return False
    return any(map(_is_mark, subject.all_tags)) or _has_mark(subject.all_meta)


def _is_mark(word: object) -> bool:
    return isinstance(word, str) and bool(_MARK.search(_spaced(word))) and not _DENIAL.search(_spaced(word))


def _spaced(word: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", word)


def _has_mark(meta: dict[str, Any]) -> bool:
    for key, value in meta.items():
        if _is_mark(key) and value and not (isinstance(value, str) and _DENIAL.fullmatch(value)):
            return True
        if _CLASSIFYING_KEY.search(key) and any(map(_is_mark, as_list(value))):
            return True
        if isinstance(value, dict) and _has_mark(value):
            return True
    return False


def _descriptions(project: Project, node: DbtNode, table: Table) -> Iterator[Description]:
    if text := as_prose(node.description):
        yield Description(text)
    for written, column in (node.columns or {}).items():
        if (name := project.column(table, column.name or written)) and (text := as_prose(column.description)):
            yield Description(text, name)


def mark_claims(project: Project) -> Iterator[Claim]:
    """Also on tables and columns that the catalog lacks, whose values may stand in those that it has."""
    for node_id, ref in sorted(project.refs.items()):
        node, table = project.manifest.by_id[node_id], project.tables.get(node_id)
        names = [each.name or written for written, each in (node.columns or {}).items() if is_marked(each)]
        known = [project.known_column(table, name) for name in names] if table else names
        marked = [found or name.strip('"`') for found, name in zip(known, names, strict=True)]
        if not any(known) and is_marked(node):  # it does not say where, so any column may be the one
            marked += table.by_name if table else [OTHERS]
        yield from (Claim(ref, Personal(name), Origin.DBT, Place(node_id, node.name)) for name in marked)


def _labels(node: DbtNode, group_owners: dict[str, str]) -> Iterator[Label]:
    meta = (node.source_meta or {}) | node.all_meta
    named = as_list(meta.get("owner") or meta.get("owners"))
    owners = [
        (owner.get("name") or owner.get("email")) if isinstance(owner, dict) else owner for owner in named
    ]
    for owner in owners or [group_owners.get(node.group or node.settings.group or "")]:
        if isinstance(owner, str) and owner.strip():
            yield Label("owner", owner.strip())
    yield from (Label("tag", tag) for tag in sorted(set(node.all_tags)) if tag.strip())


def _deprecation(project: Project, node: DbtNode) -> Iterator[Deprecated]:
    if node.deprecation_date or node.all_meta.get("deprecated") is True or "deprecated" in node.all_tags:
        successor = None
        if node.version != node.latest_version:
            latest = project.manifest.named_in(f"ref({node.package_name!r}, {node.name!r})")
            successor = next((project.tables[name].ref for name in latest if name in project.tables), None)
        yield Deprecated(date=(node.deprecation_date or "")[:10], superseded_by=successor)

"""What each model is built from, also where the catalog lacks the model or its inputs."""

import re
from collections.abc import Container, Iterator, Mapping
from zlib import crc32

from reference_agent.catalog import Table, TableRef
from reference_agent.catalog.claims import BuiltFrom
from reference_agent.catalog.graphs import in_order, reachable
from reference_agent.catalog.lookup import name_parts
from reference_agent.evidence.lineage.tracing import TableSql
from reference_agent.evidence.origins.dbt.manifest import DbtNode
from reference_agent.evidence.origins.dbt.project import Project
from reference_agent.sql.jinja import COMMENT, CONDITION, CONFIG, EXPRESSION, UNKNOWN_SQL

INLINED = "__dbt__cte__"  # before the name of an ephemeral model, as a CTE
SNAPSHOT_COLUMNS = ("dbt_valid_from", "dbt_valid_to", "dbt_updated_at", "dbt_is_deleted")


def built_from(project: Project, node: DbtNode, table: Table) -> BuiltFrom:
    """Its SQL names the inputs as the catalog does, whatever the target."""
    inputs = project.stored_inputs(node.inputs)
    inside = {name: project.tables[name] for name in inputs if name in project.tables}
    outside = {project.manifest.by_id[name].full_name for name in inputs if name not in inside}
    sql = node.compiled_code or _filled(project, node, {name: t.sql_name for name, t in inside.items()})
    for node_id, read in inside.items() if node.compiled_code else ():
        if written := project.manifest.by_id[node_id].relation_name:
            sql = read.sql_name.join(_split_at(sql, written))
    sql = sql if node.language in (None, "sql") else ""
    revision = crc32(f"{node.raw_code or sql} {bool(node.compiled_code)}".encode(errors="replace"))
    refs = {read.ref for read in inside.values()} - {table.ref}
    folders = tuple((node.fqn or [])[1 : -1 if node.version is None else -2])
    return BuiltFrom(tuple(sorted(refs)), tuple(sorted(outside)), sql.strip(), f"{revision:08x}", folders)


def model_sql(project: Project, marked: set[str]) -> Iterator[TableSql]:
    """Of each model that is connected with the catalog's tables or with a `marked` node, inputs first."""
    nodes, wanted = project.manifest.by_id, reachable(sorted(project.tables), project.readers.__getitem__)

    def inputs(node_id: str) -> list[str]:
        return [read for read in nodes[node_id].inputs if read in project.refs]

    for node_id in in_order([*wanted, *sorted(marked)], inputs):
        if nodes[node_id].resource_type in ("model", "snapshot"):
            yield table_sql(project, node_id, marked)


def table_sql(project: Project, node_id: str, marked: Container[str] = ()) -> TableSql:
    nodes, dialect = project.manifest.by_id, project.catalog.dialect
    node, names, inlined = nodes[node_id], dict[str, TableRef](), set()
    written: dict[str, str] = {}  # a name for each input, to put into a template
    inputs = [read for read in node.inputs if read in project.refs]
    for read in sorted({*inputs, *project.stored_inputs(inputs)}):
        each, ref = nodes[read], project.refs[read]
        parts = name_parts(each.relation_name or f"{each.database or ''}.{each.full_name}")
        names |= {".".join(parts[-length:]).casefold(): ref for length in (3, 2, 1)}
        written[read] = dialect.dotted((f"input_{len(written)}", each.table_name))
        names[".".join(name_parts(written[read])).casefold()] = ref
        if not each.is_table and (each.compiled_code or read in marked):
            names[cte := f"{INLINED}{each.table_name}".casefold()] = ref
            inlined.add(cte)
    sql = node.compiled_code or readable(_filled(project, node, written))
    return TableSql(
        project.refs.get(node_id, TableRef(node_id)),  # a test has no table
        "dbt",
        sql if node.language in (None, "sql") else "",
        tuple(project.refs[read] for read in inputs),
        tuple(filter(None, (node.database, node.schema))),
        names,
        frozenset(inlined),
        SNAPSHOT_COLUMNS if node.resource_type == "snapshot" else (),
    )


def readable(template: str) -> str:
    """As SQL, where all that is left of the Jinja is conditions and expressions."""
    return EXPRESSION.sub(UNKNOWN_SQL, CONDITION.sub(" ", template))


def _filled(project: Project, node: DbtNode, written: Mapping[str, str]) -> str:
    """The template without its settings and comments, and with these names for its inputs."""

    def filled(template: re.Match[str]) -> str:
        if CONFIG.match(template[0]):
            return ""
        is_call = template[0].strip("{-} \n").startswith(("ref", "source"))
        named = project.manifest.named_in(template[0]) if is_call else []
        return next((written[name] for name in named if name in written), template[0])

    return EXPRESSION.sub(filled, COMMENT.sub("", node.raw_code or ""))


def _split_at(sql: str, name: str) -> list[str]:
    # A bare name may be the beginning of a longer one.
    return re.split(rf"{re.escape(name)}(?!\w)", sql) if name[-1].isalnum() else sql.split(name)

"""A manifest beside the project that the bundle knows. Nodes are paired by id, so any target will do."""

from collections.abc import Iterable
from pathlib import Path

from reference_agent.catalog import Catalog, TableRef
from reference_agent.catalog.dbt_project import KnownNode
from reference_agent.errors import UsageError
from reference_agent.evidence.origins.dbt.manifest import load_manifest
from reference_agent.evidence.origins.dbt.project import Project
from reference_agent.evidence.origins.dbt.revisions import Revisions, stored_as
from reference_agent.gate.files import ProjectFiles
from reference_agent.gate.tables import ChangedTables
from reference_agent.retrieval.table_graph import TableGraph


class Change:
    def __init__(self, graph: TableGraph, path: Path) -> None:
        self.graph, self.manifest = graph, load_manifest(path)
        if not (known := graph.dbt_project) or not graph.refs:
            raise UsageError(
                "The bundle knows no dbt project to compare with. "
                "Run `enrich --dbt` with the manifest of your main branch."
            )
        self.known, self.nodes, self.tables = known, self.manifest.by_id, ChangedTables(graph)
        self.files = ProjectFiles(path, self.manifest, graph.cache.bundle.root)
        self.project = Project(self.manifest, Catalog(self.tables.dialect, ()), ())
        self.revisions = Revisions(self.project)
        self.old: dict[str, KnownNode] = {n: known.nodes[n] for n in self.project.refs if n in known.nodes}
        if not self.old:
            raise UsageError(f"--dbt {path} has no node of the project that the bundle knows.")
        self.removed = {n: old for n, old in known.nodes.items() if n not in self.old}
        self.refs = self._refs()  # by node id, the table that it stands for
        self.edited = {node_id for node_id in self.refs if self._is_edited(node_id)}
        self.broken: dict[str, None] = {}  # the nodes that dbt will fail on
        # The tables that dbt no longer builds under their names, each with the reason.
        self.gone = dict(self._gone())

    def name(self, node_id: str) -> str:
        node = self.nodes.get(node_id)
        if not node:
            return node_id.split(".", 2)[-1]
        return node.name if node.version is None else f"{node.name} v{node.version}"

    def read_by(self, node_ids: Iterable[str]) -> list[TableRef]:
        return [self.refs[node_id] for node_id in node_ids if node_id in self.refs]

    def _is_edited(self, node_id: str) -> bool:
        old = self.old.get(node_id)
        return not _is_source(node_id) and (
            not old or old.written != self.revisions.written(self.nodes[node_id])
        )

    def _refs(self) -> dict[str, TableRef]:
        """A model that is renamed, or gets versions, goes on with its table if it keeps the table's name."""
        left = {old.stored_as: node_id for node_id, old in self._no_longer_built()}
        refs = {}
        for node_id in self.project.refs:
            node, old = self.nodes[node_id], self.old.get(node_id)
            if _is_source(node_id) and (not old or old.stored_as != stored_as(node)):
                refs[node_id] = self.tables.stored_in(node.schema or "", node.table_name) or TableRef(node_id)
                continue
            if not old and (earlier := left.pop(stored_as(node), None)):
                old = self.old[node_id] = self.removed.pop(earlier)
            refs[node_id] = old.table if old else TableRef(node_id)
        return refs

    def _no_longer_built(self) -> list[tuple[str, KnownNode]]:
        return [(n, old) for n, old in self.removed.items() if old.stored_as and not _is_source(n)]

    def _gone(self) -> Iterable[tuple[TableRef, str]]:
        for node_id, old in self._no_longer_built():
            yield old.table, f"`{self.name(node_id)}` is removed."
        stored = {n: old for n, old in self.old.items() if old.stored_as and not _is_source(n)}
        moved = [n for n, old in stored.items() if old.stored_as != stored_as(self.nodes[n])]
        # Some projects give their tables other names in each target.
        is_the_target = len(moved) > max(2, len(stored) / 2)
        for node_id in moved:
            node, table = self.nodes[node_id], stored[node_id].table
            if not node.is_table:
                yield table, f"`{self.name(node_id)}` is now ephemeral."
            elif not is_the_target:
                yield table, f"`{self.name(node_id)}` is now built as `{stored_as(node).lstrip('.')}`."


def _is_source(node_id: str) -> bool:
    return node_id.startswith("source.")

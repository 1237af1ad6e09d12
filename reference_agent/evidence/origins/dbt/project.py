"""Which table of the catalog each dbt node stands for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import PurePosixPath
from urllib.parse import unquote

from reference_agent.catalog import Catalog, Dataset, Table, TableRef
from reference_agent.catalog.graphs import reachable
from reference_agent.errors import UsageError
from reference_agent.evidence.lineage.tracing import outside_ref
from reference_agent.evidence.origins.dbt.manifest import DbtNode, Manifest
from reference_agent.okf import markup


class Project:
    """A manifest beside a catalog."""

    def __init__(self, manifest: Manifest, catalog: Catalog, schemas: Sequence[str]) -> None:
        self.manifest, self.catalog = manifest, catalog
        self.missing_columns: dict[TableRef, set[str]] = {}  # that dbt names, and the table lacks
        self._rules = [_rule(text) for text in schemas]
        self._homes = cache(self._datasets_for)
        self._stored = {node_id: node for node_id, node in manifest.by_id.items() if node.is_table}
        found = ((node_id, self.table_of(node)) for node_id, node in self._stored.items())
        self.tables = {node_id: table for node_id, table in found if table and table.columns}  # by node id

    @cached_property
    def refs(self) -> dict[str, TableRef]:
        """By node id, what the lineage calls each model, seed, snapshot and source."""
        refs = {node_id: table.ref for node_id, table in self.tables.items()}
        taken = set(refs.values())
        for node_id, node in self.manifest.by_id.items():
            if node.is_table and node_id not in refs:
                ref = outside_ref(
                    self.catalog, [*filter(None, (node.database, node.schema)), node.table_name]
                )
                refs[node_id] = TableRef(node_id) if ref in taken else ref
            elif node.settings.materialized == "ephemeral":
                refs[node_id] = TableRef(node_id)
        return refs

    @cached_property
    def readers(self) -> dict[str, list[str]]:
        """By node id, those of `refs` that read it. Any other id gives an empty list."""
        found = defaultdict(list)
        for node_id in self.refs:
            for read in self.manifest.by_id[node_id].inputs:
                found[read].append(node_id)
        return found

    def table_of(self, node: DbtNode) -> Table | None:
        found = [
            table
            for dataset in self._homes((node.database or "").casefold(), (node.schema or "").casefold())
            for table in self.catalog.in_sql([*dataset.qualifier, node.table_name], str.casefold)
            if self.catalog.dataset_of(table) is dataset
        ]
        if len(found) > 1:
            # A development target may put into one schema what production builds in several.
            custom = (node.settings.schema or "").casefold()
            meant = [t for t in found if custom and self._schema(self.catalog.dataset_of(t)).endswith(custom)]
            found = [table for table in meant or found if table.name == node.table_name]
        return found[0] if len(found) == 1 else None

    def column(self, table: Table, written: str) -> str | None:
        """The name as the table spells it. One that it lacks is noted for the report."""
        if written in table.by_name:
            return written
        if name := self.known_column(table, written):
            return name
        self.missing_columns.setdefault(table.ref, set()).add(written)
        return None

    def known_column(self, table: Table, written: str) -> str | None:
        bare = written.strip().strip('"`')
        return bare if bare in table.by_name else table.spellings.get(bare.casefold())

    def columns(self, table: Table, written: Iterable[object]) -> tuple[str, ...]:
        """All of them, or none."""
        names = [self.column(table, str(name)) for name in written]
        return tuple(filter(None, names)) if all(names) else ()

    def stored_inputs(self, node_ids: Iterable[str]) -> list[str]:
        """The same nodes, with each ephemeral model replaced by what it reads."""

        def inputs(node_id: str) -> list[str]:
            node = self.manifest.by_id.get(node_id)
            return node.inputs if node and not node.is_table else []

        return sorted(self._stored.keys() & reachable(node_ids, inputs))

    def both_sides(self) -> str:
        """For a manifest that matches nothing."""
        theirs = sorted({node.full_name for node in self._stored.values()})
        ours = [f"{self._schema(d)}.{table.name}" for d in self.catalog.datasets for table in d.tables]
        advice = (
            self.advice() or "If it is from a development target, map its schemas with --dbt-schema FROM=TO."
        )
        return (
            f"It has: {markup.some(theirs, 8) or 'no model, seed, snapshot or source'}. "
            f"The source has: {markup.some(ours, 8)}. {advice}"
        )

    def advice(self) -> str:
        """The flags that would match models which seem to come from a development target."""
        taken = {table.ref for table in self.tables.values()}
        pairs = sorted(Counter(self._near_misses(taken)).items())
        sizes = Counter(node.schema for node in self._stored.values())
        # One name in common is chance, unless the schema holds little else.
        flags = [f"--dbt-schema {old}={new}" for (old, new), n in pairs if n > 2 or 2 * n >= sizes[old]]
        return f"If it is from a development target, add {' '.join(flags[:8])}" if flags else ""

    def _near_misses(self, taken: set[TableRef]) -> Iterator[tuple[str, str]]:
        for node_id, node in self._stored.items():
            if node_id not in self.tables and node.schema and not self.table_of(node):
                for table in self.catalog.in_sql([node.table_name], str.casefold):
                    if table.ref not in taken:
                        yield node.schema, self._schema(self.catalog.dataset_of(table))

    def _datasets_for(self, database: str, schema: str) -> list[Dataset]:
        targets = [
            new.replace("*", match[1]) if match.groups() else new
            for old, new in self._rules
            if (match := old.fullmatch(schema) or old.fullmatch(f"{database}.{schema}"))
        ]
        if targets:
            return [
                dataset
                for dataset in self.catalog.datasets
                for names in [(self._schema(dataset), dataset.name, ".".join(dataset.qualifier))]
                if any(fnmatchcase(name.casefold(), target) for name in names for target in targets)
            ]
        return [
            dataset
            for dataset in self.catalog.datasets
            if schema == self._schema(dataset)
            # A copy of a database often has another name, so names count only if the manifest knows ours.
            and (database in ("", _database(dataset)) or _database(dataset) not in self._databases)
        ]

    @cached_property
    def _databases(self) -> set[str]:
        return {node.database.casefold() for node in self._stored.values() if node.database}

    def _schema(self, dataset: Dataset) -> str:
        return self.catalog.schema_of(dataset).casefold()


def _database(dataset: Dataset) -> str:
    """The name of its project, or of the database or file that its resource gives before the schema."""
    if len(dataset.qualifier) > 1:
        return dataset.qualifier[-2].casefold()
    parts = re.split("[/:]", dataset.resource)
    return PurePosixPath(unquote(parts[-2])).stem.casefold() if len(parts) > 2 else ""


def _rule(text: str) -> tuple[re.Pattern[str], str]:
    old, _, new = (part.strip() for part in text.casefold().partition("="))
    if not (old and new) or old.count("*") > 1:
        raise UsageError(f"--dbt-schema {text} is not FROM=TO, as in dbt_kim=marts or 'dbt_kim_*=*'.")
    return re.compile("(.*)".join(map(re.escape, old.split("*")))), new

"""Fingerprints of a project's nodes, which stay the same for any target and any time of day."""

import re
from collections import defaultdict
from functools import cached_property
from zlib import crc32

from reference_agent.catalog.dbt_project import KnownNode, KnownProject
from reference_agent.catalog.graphs import reachable
from reference_agent.evidence.origins.dbt.lineage import INLINED
from reference_agent.evidence.origins.dbt.manifest import DbtNode
from reference_agent.evidence.origins.dbt.project import Project

_VALUES = re.compile(r"'[^']*'|--[^\n]*|/\*.*?\*/", re.DOTALL)
_NO_DIGITS_OR_SPACE = b"0123456789 \t\r\n"
_ASKS_THE_WAREHOUSE = re.compile(r"get_columns_in_\w+\s*\(|(?:get|load)_relation|run_query|call\s+statement")


class Revisions:
    def __init__(self, project: Project) -> None:
        self._project, self._manifest = project, project.manifest
        self.tests: dict[str, list[str]] = defaultdict(list)  # by each node that they read
        for node_id, node in self._manifest.nodes.items():
            if node.resource_type == "test" and node.settings.enabled is not False:
                for read in node.inputs:
                    self.tests[read].append(node_id)

    def known_project(self) -> KnownProject:
        return KnownProject({node_id: self.known_node(node_id) for node_id in self._project.refs})

    def known_node(self, node_id: str) -> KnownNode:
        node, table = self._manifest.by_id[node_id], self._project.tables.get(node_id)
        words = words_in(node.raw_code or "") if table and self.asks_the_warehouse(node) else None
        spelled = (name for name in table.by_name if name.casefold() in words) if table and words else ()
        return KnownNode(
            self._project.refs[node_id],
            stored_as(node),
            self.written(node),
            self.compiled(node),
            self.of_tests(node_id),
            node.version is None or str(node.version) == str(node.latest_version),
            tuple(spelled),
        )

    def written(self, node: DbtNode) -> str:
        if node.resource_type == "seed":
            return _hash(str(node.checksum and node.checksum.checksum))
        config = node.settings
        promised = sorted(node.columns or ()) if node.has_contract else ()
        text = (node.raw_code or "").replace("\r", "").strip() or self.compiled(node)
        return _hash(f"{text} {sorted(set(node.inputs))} {promised} {config.named_columns}")

    def compiled(self, node: DbtNode) -> str:
        """Of its names and keywords. What the warehouse has put into it may differ from target to target."""
        if not (sql := node.compiled_code) or self.asks_the_warehouse(node):
            return ""
        inputs = node.inputs if INLINED not in sql else self._project.stored_inputs(node.inputs)
        related = filter(None, (node, *map(self._manifest.by_id.get, inputs)))
        for name in sorted((each.relation_name or "" for each in related), key=len, reverse=True):
            sql = sql.replace(name, "")
        data = _VALUES.sub("", sql).encode(errors="replace").translate(None, _NO_DIGITS_OR_SPACE)
        return f"{crc32(data):08x}"

    def of_tests(self, node_id: str) -> str:
        """The name of a generated test tells its arguments."""
        tests = map(self._manifest.nodes.__getitem__, self.tests.get(node_id, ()))
        texts = [t.name if t.test_metadata or t.attached_node else f"{t.name} {t.raw_code}" for t in tests]
        return _hash(" ".join(sorted(texts)).replace("\r", "")) if texts else ""

    def asks_the_warehouse(self, node: DbtNode) -> bool:
        """As `dbt_utils.star` does. Its SQL is then right only for the tables as they were when compiled."""
        calls = (node.depends_on and node.depends_on.macros) or ()
        return not self._asking.isdisjoint(calls) or bool(_ASKS_THE_WAREHOUSE.search(node.raw_code or ""))

    @cached_property
    def _asking(self) -> set[str]:
        """Not dbt's own macros, of which `is_incremental` only adds a filter."""
        callers, asking = defaultdict(list), []
        for macro_id, macro in self._manifest.macros.items():
            if not macro_id.startswith("macro.dbt."):
                asking += [macro_id] if _ASKS_THE_WAREHOUSE.search(macro.macro_sql) else []
                for called in (macro.depends_on and macro.depends_on.macros) or ():
                    callers[called].append(macro_id)
        return set(reachable(asking, callers.__getitem__))


def stored_as(node: DbtNode) -> str:
    schema = (node.unrendered_config and node.unrendered_config.schema) or node.settings.schema
    return f"{schema or ''}.{node.table_name}".casefold() if node.is_table else ""


def words_in(text: str) -> set[str]:
    """In lower case, with each name in quotes."""
    text = text.casefold()
    return {*re.findall(r"\w+", text), *re.findall(r'(?<=["`])[^"`\n]+(?=["`])', text)}


def _hash(text: str) -> str:
    return f"{crc32(text.encode(errors='replace')):08x}"

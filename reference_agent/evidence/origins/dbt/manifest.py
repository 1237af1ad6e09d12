"""The parts of dbt's `manifest.json` that we use. dbt writes null for most that is absent."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from reference_agent.errors import UsageError
from reference_agent.evidence.origins.dbt.semantic_layer import (
    Dependent,
    DependsOn,
    Fields,
    MetricNode,
    SemanticModel,
)
from reference_agent.okf import markup
from reference_agent.okf.frontmatter import as_list
from reference_agent.sql.jinja import call_in

MAX_BYTES = 500 * 2**20

Tags = list[str] | str | None


@dataclass(slots=True)
class Config:
    enabled: bool | None = True
    materialized: str | None = None
    schema: str | None = None
    meta: Fields | None = None
    tags: Tags = None
    policy_tags: list[str] | None = None
    group: str | None = None
    where: str | None = None
    warn_if: str | None = None
    error_if: str | None = None
    contract: Fields | None = None
    on_schema_change: str | None = None
    delimiter: str | None = None
    unique_key: Any = None
    updated_at: Any = None
    check_cols: Any = None

    @property
    def named_columns(self) -> list[str]:
        """Those by which a snapshot or an incremental model finds and compares its rows."""
        if self.materialized not in ("snapshot", "incremental"):
            return []
        checked = self.check_cols if isinstance(self.check_cols, list) else None
        return [str(name) for each in (self.unique_key, self.updated_at, checked) for name in as_list(each)]


_NO_CONFIG = Config()


@dataclass(slots=True)
class Constraint:
    type: str
    expression: str | None = None
    columns: list[str] | None = None
    to: str | None = None
    to_columns: list[str] | None = None


@dataclass(slots=True)
class Described:
    """A column, and what a node has in common with one."""

    name: str = ""

    description: str | None = None
    meta: Fields | None = None
    tags: Tags = None
    config: Config | None = None
    constraints: list[Constraint] | None = None
    policy_tags: list[str] | None = None

    @property
    def settings(self) -> Config:
        return self.config or _NO_CONFIG

    @property
    def all_meta(self) -> Fields:
        return {**(self.meta or {}), **(self.settings.meta or {})}

    @property
    def all_tags(self) -> list[str]:
        return [*as_list(self.tags), *as_list(self.settings.tags)]


@dataclass(slots=True)
class Test:
    name: str = ""
    kwargs: Fields | None = None


@dataclass(slots=True)
class Checksum:
    checksum: str | None = None


@dataclass(slots=True)
class Unrendered:
    """Settings as they are written, which is the same for every target."""

    schema: Any = None


@dataclass(slots=True)
class Macro:
    macro_sql: str = ""
    depends_on: DependsOn | None = None


@dataclass(slots=True)
class DbtNode(Described):
    """A model, seed, snapshot, source or test."""

    resource_type: str = ""
    package_name: str | None = None
    fqn: list[str] | None = None  # the package, the folders, the name and any version
    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    identifier: str | None = None
    relation_name: str | None = None
    source_name: str | None = None
    source_meta: Fields | None = None
    columns: dict[str, Described] | None = None
    depends_on: DependsOn | None = None
    language: str | None = None
    raw_code: str | None = None
    compiled_code: str | None = None
    group: str | None = None
    version: str | int | float | None = None
    latest_version: str | int | float | None = None
    deprecation_date: str | None = None
    test_metadata: Test | None = None
    attached_node: str | None = None
    column_name: str | None = None
    original_file_path: str | None = None
    checksum: Checksum | None = None
    unrendered_config: Unrendered | None = None

    @property
    def has_contract(self) -> bool:
        return bool(self.settings.contract and self.settings.contract.get("enforced"))

    @property
    def table_name(self) -> str:
        return self.identifier or self.alias or self.name

    @property
    def full_name(self) -> str:
        return f"{self.schema}.{self.table_name}" if self.schema else self.table_name

    @property
    def is_table(self) -> bool:
        is_stored = self.resource_type in ("model", "seed", "snapshot", "source")
        return is_stored and self.settings.materialized != "ephemeral" and self.settings.enabled is not False

    @property
    def inputs(self) -> list[str]:
        return (self.depends_on and self.depends_on.nodes) or []


@dataclass(slots=True)
class Owner:
    name: str | None = None
    email: Tags = None

    def __str__(self) -> str:
        return self.name or ", ".join(as_list(self.email))


@dataclass(slots=True)
class Owned(Dependent):
    """An exposure or a group."""

    label: str | None = None
    type: str | None = None
    url: str | None = None
    owner: Owner | None = None


@dataclass
class Manifest:
    nodes: dict[str, DbtNode]
    sources: dict[str, DbtNode] = field(default_factory=dict)
    exposures: dict[str, Owned] = field(default_factory=dict)
    groups: dict[str, Owned] = field(default_factory=dict)
    semantic_models: dict[str, SemanticModel] = field(default_factory=dict)
    metrics: dict[str, MetricNode] = field(default_factory=dict)
    macros: dict[str, Macro] = field(default_factory=dict)
    metadata: Fields = field(default_factory=dict)

    @cached_property
    def by_id(self) -> dict[str, DbtNode]:
        return self.nodes | self.sources

    def named_in(self, text: str) -> list[str]:
        """The ids of the nodes that a `ref(…)` or `source(…)` in the text can mean."""
        if not (call := call_in(text)):
            return []
        found = [(name, self.by_id[name]) for name in self._by_name.get(call.name, ())]
        if call.is_source:
            return [name for name, node in found if node.source_name == call.group]
        return [
            name
            for name, node in found
            if not node.source_name
            and call.group in ("", node.package_name)
            and str(node.version) == (call.version or str(node.latest_version))
        ]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for node_id, node in self.by_id.items():
            if node.resource_type != "test":
                found.setdefault(node.name, []).append(node_id)
        return found


def load_manifest(path: Path) -> Manifest:
    from pydantic import TypeAdapter, ValidationError  # slow, and a run may have no manifest

    try:
        with path.open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            if path.stat().st_size > MAX_BYTES or len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise _refusal(path, f"is larger than {markup.size(MAX_BYTES)}, the most that is read")
        fields = json.loads(data)
    except OSError as error:
        raise _refusal(path, f"cannot be read: {error.strerror}. {_REMEDY}") from None
    except RecursionError:
        raise _refusal(path, f"is nested too deeply to be a manifest. {_REMEDY}") from None
    except ValueError as error:
        raise _refusal(path, f"is not JSON: {error}. {_REMEDY}") from None
    if not isinstance(fields, dict) or "nodes" not in fields or _is_another_artifact(fields):
        raise _refusal(path, f"is not a dbt manifest. {_REMEDY}")
    try:
        return TypeAdapter(Manifest).validate_python({k: v for k, v in fields.items() if v is not None})
    except ValidationError as error:
        first = error.errors()[0]
        place = markup.shortened(" > ".join(map(str, first["loc"])), 200)
        raise _refusal(path, f"has a shape that is not known, at {place}: {first['msg']}") from None


_REMEDY = "Name the file target/manifest.json that `dbt compile` or `dbt build` writes"


def _is_another_artifact(fields: Fields) -> bool:
    """`catalog.json` has `nodes` too."""
    metadata = fields.get("metadata")
    return isinstance(metadata, dict) and "/catalog/" in str(metadata.get("dbt_schema_version"))


def _refusal(path: Path, reason: str) -> UsageError:
    return UsageError(f"--dbt {path} {reason}.")

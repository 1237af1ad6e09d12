"""A dbt project's files, read without dbt: which of its entries stands for which table of the bundle."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import yaml

from reference_agent.catalog import Catalog, Origin, Table
from reference_agent.errors import UsageError
from reference_agent.export.report import ExportReport
from reference_agent.export.yaml_text import YamlNode, YamlText
from reference_agent.store.claims import ClaimStore

MAX_FILE_BYTES = 20 * 2**20

# By a kind's key in YAML: its setting for folders, their default, and the suffixes of its own files.
_KINDS = {
    "models": ("model-paths", "models", (".sql", ".py")),
    "seeds": ("seed-paths", "seeds", (".csv",)),
    "snapshots": ("snapshot-paths", "snapshots", ()),
}
_SETTING = r"""\bconfig\s*\([^{{}}]*?\b{}\s*=\s*['"]([^'"]+)['"]"""


@dataclass(frozen=True)
class Resource:
    """A model, seed, snapshot or source table."""

    kind: str  # its key in YAML
    name: str  # after its source's name and a dot, if it has one
    table_name: str
    schema: str  # a source's whole schema; a model's custom one, which dbt appends to the target's
    path: Path  # of its YAML file, or where that would be
    entry: YamlNode | None  # None if it is in no YAML file yet


class DbtProject:
    def __init__(self, path: Path, report: ExportReport) -> None:
        self.root = path.parent if path.name == "dbt_project.yml" else path
        self._report = report
        if not (self.root / "dbt_project.yml").is_file():
            raise UsageError(
                f"There is no dbt_project.yml in {self.root}. Give --out a dbt project's folder."
            )
        if not (settings := self._read(self.root / "dbt_project.yml")):
            raise UsageError(f"dbt_project.yml: {report.notices[-1].message}")
        self._settings = settings
        paths = (path for kind in _KINDS for path in self._files(kind, (".yml", ".yaml")))
        self.files = {path: text for path in dict.fromkeys(paths) if (text := self._read(path))}
        self._has_unread_files = bool(report.notices)

    @cached_property
    def persists_docs(self) -> bool:
        """Whether any file mentions `persist_docs`. Only dbt can work out which models inherit it."""
        texts = [self._settings.old, *(file.old for file in self.files.values())]
        return any("persist_docs" in text for text in [*texts, *map(_code, self._files("models", (".sql",)))])

    def tables(self, catalog: Catalog, claims: ClaimStore) -> Iterator[tuple[Resource, Table]]:
        """Each resource with its table, matched by the manifest that `enrich` last read, or else by name."""
        known = {}
        for checked in claims:
            if checked.claim.origin is Origin.DBT and checked.claim.table in catalog.by_ref:
                kind, _, name = [*checked.claim.place.address.split(".", 2), "", ""][:3]
                known[f"{kind}s", name] = catalog.by_ref[checked.claim.table]
        sources: set[str] = set()
        for resource in sorted(self._resources(), key=lambda each: each.kind != "sources"):
            table = known.get((resource.kind, resource.name)) or self._by_name(resource, catalog, sources)
            if table:
                yield resource, table
                if resource.kind == "sources":
                    sources.add(table.ref)

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def _by_name(self, resource: Resource, catalog: Catalog, sources: set[str]) -> Table | None:
        def schema_of(table: Table) -> str:
            return catalog.schema_of(catalog.dataset_of(table)).casefold()

        name, schema = resource.table_name.casefold(), resource.schema.casefold()
        found = [table for table in catalog.tables if table.name.casefold() == name]
        if resource.kind == "sources":
            found = [table for table in found if "{" in schema or schema_of(table) in (schema, "")]
        else:
            found = [table for table in found if table.ref not in sources]
            found = [table for table in found if schema and schema_of(table).endswith(schema)] or found
        if len(found) > 1:
            message = f"Several tables are called {name}. Run `enrich --dbt` first, which tells them apart."
            self._report.notice(self.relative(resource.path), message)
        return found[0] if len(found) == 1 else None

    def _resources(self) -> Iterator[Resource]:
        code = {(kind, p.stem): p for kind in _KINDS for p in self._files(kind, _KINDS[kind][2])}
        for path, file in self.files.items():
            for source in file.root.list_of("sources"):
                schema = source.text_of("schema") or source.text_of("dataset") or source.text_of("name")
                for entry in source.list_of("tables"):
                    name = entry.text_of("name")
                    table_name = entry.text_of("identifier") or name
                    yield Resource(
                        "sources", f"{source.text_of('name')}.{name}", table_name, schema, path, entry
                    )
            for kind in _KINDS:
                for entry in file.root.list_of(kind):
                    name = entry.text_of("name")
                    own = code.pop((kind, name), None)
                    if "versions" in entry.pairs:  # each is a table, with its own choice of the columns
                        self._report.notice(self.relative(path), f"{name} has versions, and is left.")
                        for version in entry.list_of("versions"):
                            stem = version.text_of("defined_in") or f"{name}_v{version.text_of('v')}"
                            code.pop((kind, stem), None)
                    else:
                        yield _built(kind, name, own, path, entry)
        if not self._has_unread_files:  # one of those may hold the entry, and dbt refuses a second
            yield from (
                _built(kind, name, own, own.with_suffix(".yml"), None) for (kind, name), own in code.items()
            )

    def _files(self, kind: str, suffixes: tuple[str, ...]) -> list[Path]:
        setting, default, _ = _KINDS[kind]
        folders = [node.text or "" for node in self._settings.root.list_of(setting)] or [default]
        found = (path for folder in folders for path in sorted((self.root / folder).rglob("[!.]*")))
        root = self.root.resolve()
        return [p for p in found if p.suffix in suffixes and p.is_file() and p.resolve().is_relative_to(root)]

    def _read(self, path: Path) -> YamlText | None:
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise yaml.YAMLError(f"it is larger than {MAX_FILE_BYTES // 2**20} MiB")
            return YamlText(path.read_bytes().decode())
        except (yaml.YAMLError, UnicodeError) as error:
            cause = " ".join(str(error).split())
            self._report.notice(self.relative(path), f"Not read, so no model gets a new YAML file: {cause}")
            return None


def _built(kind: str, name: str, own: Path | None, path: Path, entry: YamlNode | None) -> Resource:
    code = _code(own) if own and kind == "models" else ""

    def setting(key: str) -> str:
        inline = re.search(_SETTING.format(key), code)
        return inline[1] if inline else entry.text_of("config", key) if entry else ""

    return Resource(kind, name, setting("alias") or name, setting("schema"), path, entry)


def _code(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")

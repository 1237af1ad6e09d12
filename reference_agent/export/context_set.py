"""`export --format catalog`: the bundle as a context set of Knowledge Catalog, which `kcmd push` publishes.

It follows Google's description of the layout, and has not met `kcmd` or the service.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from reference_agent.catalog import Catalog, Dataset, Table
from reference_agent.catalog.lookup import name_parts
from reference_agent.documents.reading.schemas import is_table
from reference_agent.documents.reading.view import BundleView
from reference_agent.export.folder import write_folder
from reference_agent.export.report import ExportReport
from reference_agent.okf import ids, links, markdown, markup
from reference_agent.okf.document import Document, as_text
from reference_agent.store.body import QUERIES
from reference_agent.store.workspace import Workspace

ROOT, ASSETS, DOCUMENTS = "agents", "assets", "documents"
INDEX = "Knowledge Base Index"
MAX_DESCRIPTION = 1024

_CARRIED_OVER = ("tags", "status", "generated", "verified", "stale_after")
_NAMES_SHOWN = 12


@dataclass
class _Page:
    type: str
    title: str
    description: str
    parent: str = ""
    concept_id: str = ""  # whose text it carries
    fields: dict[str, Any] = field(default_factory=dict)
    aspects: dict[str, Any] = field(default_factory=dict)
    system_entry: str = ""  # the catalog's own entry for the table


def export_context_set(workspace: Workspace, catalog: Catalog, out: Path) -> ExportReport:
    context_set = _ContextSet(workspace, catalog)
    report = ExportReport(str(out), descriptions=sum(bool(p.concept_id) for p in context_set.pages.values()))
    write_folder(out, dict(context_set.files()), report)
    tables = (page for page in context_set.pages.values() if page.parent.startswith(f"{ASSETS}/"))
    if unlinked := [page.title for page in tables if not page.system_entry]:
        report.notice(
            "_links.yaml",
            f"Not linked to an entry of the catalog: {markup.some(unlinked, _NAMES_SHOWN)}. "
            "An entry's name is known only for a BigQuery table that has a location and no shards.",
        )
    report.notice(str(out), "This export has not met Knowledge Catalog. Try `kcmd push --dry-run` first.")
    return report


class _ContextSet:
    def __init__(self, workspace: Workspace, catalog: Catalog) -> None:
        self._concepts, self._catalog = workspace.concepts, catalog
        self._joins = BundleView(self._concepts, workspace.state).joins
        self._version = workspace.bundle.declared_version()
        self.pages = {ROOT: _Page("Context Set", workspace.bundle.root.name, "")}
        self._taken: set[str] = set()
        self._entry_of: dict[str, str] = {}  # by concept id
        if catalog.tables:
            self.pages[ASSETS] = _Page(INDEX, "Data Assets", "The datasets, and a page on each table.", ROOT)
        self.pages[DOCUMENTS] = _Page(INDEX, "Documents", "Joins, metrics, terms and conventions.", ROOT)
        for dataset in catalog.datasets:
            self._add_dataset(dataset)
        for concept_id, document in self._concepts.items():
            if concept_id not in self._entry_of and not document.deprecated:
                title, description = workspace.title(concept_id), document.text("description")
                page = _Page("Knowledge Base", title, description, DOCUMENTS, concept_id)
                self._add(DOCUMENTS, ids.slug(posixpath.basename(concept_id)), page)
        self.pages[ROOT].description = self._summary()

    def files(self) -> Iterator[tuple[str, bytes]]:
        children = defaultdict(list)
        for entry, page in self.pages.items():
            children[page.parent].append(entry)
        for entry, page in self.pages.items():
            yield f"{entry}.md", self._text(page, children[entry]).encode(errors="replace")
        yield "_links.yaml", _as_yaml({"links": list(self._links())}).encode()

    def _add(self, folder: str, name: str, page: _Page) -> str:
        entry = ids.new_id(folder, name, self._taken)
        self._taken.add(ids.fold(entry))
        self.pages[entry], self._entry_of[page.concept_id] = page, entry
        return entry

    def _add_dataset(self, dataset: Dataset) -> None:
        concept_id = self._dataset_concept(dataset)
        document = self._concepts.get(concept_id, Document())
        is_spelled = len(name_parts(dataset.tables[0].sql_name)) > 1
        qualifier = dataset.qualifier if is_spelled else ()
        *owners, name = qualifier or (posixpath.basename(concept_id) or "main",)
        folder = f"{ASSETS}/{ids.slug(self._catalog.dialect.engine)}"
        for owner in owners:
            folder = ids.new_id(folder, owner)
        title = ".".join([*owners, name])
        description = document.text("description") or f"The tables of {title}."
        page = _Page(INDEX, f"Dataset: {title}", description, ASSETS, concept_id)
        container = self._add(folder, name, page)
        for table in dataset.tables:
            self._add(container, table.name, self._table_page(table, title, container, _location(document)))

    def _dataset_concept(self, dataset: Dataset) -> str:
        """The concept whose resource begins that of the dataset's tables; empty if there is none."""
        resource = dataset.tables[0].resource
        own = resource.partition("#")[0] if "#" in resource else resource.rpartition("/tables/")[0]
        found = (name for name, each in self._concepts.items() if own and each.text("resource") == own)
        return next((name for name in found if not is_table(self._concepts[name])), "")

    def _table_page(self, table: Table, dataset: str, container: str, location: str) -> _Page:
        concept_id, dialect = self._catalog.ids[table.ref], self._catalog.dialect
        document = self._concepts[concept_id]
        page = _Page(
            "Table Context", f"{dataset}.{table.name}", document.text("description"), container, concept_id
        )
        page.system_entry = dialect.catalog_entry(table.resource, location)
        page.fields["resource"] = page.system_entry or table.resource
        text = markdown.section(document.body, QUERIES) or ""
        titles = markdown.headings(text)
        queries = []
        for block in (block for block in markdown.code_blocks(text) if block.language == "sql"):
            title = next((each.title for each in reversed(titles) if each.start < block.start), "An example")
            query = {"description": title, "sql": block.text.strip(), "source": "USER"}
            if dialect.catalog_sql_dialect:
                queries.append(query | {"sqlDialect": dialect.catalog_sql_dialect})
            else:
                queries.append(query | {"description": f"{title} ({dialect.title})"})
        if queries:
            page.aspects["dataplex-types.global.queries"] = {"userManaged": True, "queries": queries}
        return page

    def _summary(self) -> str:
        """The set's own description, by which the catalog's search finds it."""
        tables = markup.some([table.name for table in self._catalog.tables], _NAMES_SHOWN)
        joins = {recorded.concept_id for recorded in self._joins}
        documents = (p for p in self.pages.values() if p.parent == DOCUMENTS and p.concept_id not in joins)
        topics = markup.some([page.title for page in documents], _NAMES_SHOWN)
        sentences = ["What the data means, how it joins, and how to query it correctly."]
        sentences += [
            f"{label}: {names}." for label, names in (("Tables", tables), ("Topics", topics)) if names
        ]
        return markup.shortened(" ".join(sentences), MAX_DESCRIPTION)

    def _text(self, page: _Page, children: list[str]) -> str:
        document = self._concepts.get(page.concept_id, Document())
        fields = {
            "type": page.type,
            "title": page.title,
            "description": page.description or page.title,
            **page.fields,
        }
        fields |= {key: document.fields[key] for key in _CARRIED_OVER if document.fields.get(key)}
        if sources := [source | {"resource": self._source(page, source)} for source in document.sources]:
            fields["sources"] = sources
        if page.parent:
            fields["extra"] = {"resource": {"parent": page.parent}} | (
                {"aspects": page.aspects} if page.aspects else {}
            )
        parts = [self._relinked(page.concept_id, document.body).strip() or f"# {markup.literal(page.title)}"]
        if children:
            rows = (
                f"| {markup.cell(markup.link(self.pages[child].title, _target(child)))} "
                f"| {markup.cell(markup.literal(self.pages[child].description))} |"
                for child in children
            )
            parts += ["## Contents", "\n".join(["| Entry | Summary |", "|---|---|", *rows])]
        return f"---\n{_as_yaml(fields)}---\n" + "\n\n".join(parts) + "\n"

    def _entry_at(self, concept_id: str, target: str) -> str | None:
        named = links.id_of(links.resolve(f"{concept_id}.md", target))
        return self._entry_of.get(links.as_spelled_in(self._entry_of, named)) if named else None

    def _source(self, page: _Page, source: dict[str, Any]) -> str:
        """A path that leads out of the set would count as broken, so it becomes a plain phrase."""
        resource = as_text(source.get("resource"))
        if links.is_external(resource):
            return resource
        entry = self._entry_at(page.concept_id, resource)
        return _target(entry) if entry else f"The file {posixpath.basename(resource)}"

    def _relinked(self, concept_id: str, body: str) -> str:
        """A link to what the set does not hold becomes its text."""
        nodes = markdown.nodes(body)
        for position, node in reversed(list(enumerate(nodes))):
            target = node.detail["dest_url"] if node.kind == "Link" else "#"
            if target.startswith("#") or links.is_external(target) or node.detail["link_type"] == "Email":
                continue
            inner = list(markdown.children(nodes, position))
            label = body[node.start + 1 : max(child.end for child in inner)] if inner else ""
            entry = self._entry_at(concept_id, target)
            body = (
                body[: node.start] + (f"[{label}]({_target(entry)})" if entry else label) + body[node.end :]
            )
        return body

    def _links(self) -> Iterator[dict[str, Any]]:
        related = {(page.parent, entry) for entry, page in self.pages.items() if page.parent}
        for entry, page in self.pages.items():
            if page.system_entry:
                yield {"type": "reference", "source": entry, "target": page.system_entry}
            if page.concept_id:
                named = links.edges(
                    page.concept_id, self._concepts[page.concept_id], self._entry_of, self._version
                )
                related |= {(entry, self._entry_of[name]) for name in named}
        for recorded in self._joins:
            ends = [self._catalog.ids.get(ref) for ref in (recorded.join.table, recorded.join.to_table)]
            if ends[0] and ends[1] and ends[0] != ends[1]:
                related.add((self._entry_of[ends[0]], self._entry_of[ends[1]]))
        for pair in sorted({tuple(sorted(pair)) for pair in related}):
            yield {"type": "related", "entries": list(pair)}


def _location(dataset: Document) -> str:
    text = markdown.section(dataset.body, "Facts") or ""
    facts = (
        markdown.plain(text[node.start : node.end]) for node in markdown.nodes(text) if node.kind == "Item"
    )
    return next((fact.removeprefix("Location: ") for fact in facts if fact.startswith("Location: ")), "")


def _target(entry: str) -> str:
    return "/" + links.relative("agents.md", f"{entry}.md")


class _BlockDumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)  # SQL stays readable


def _as_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_BlockDumper, sort_keys=False, allow_unicode=True, width=10_000)

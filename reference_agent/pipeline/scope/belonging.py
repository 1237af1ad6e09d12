"""Whether a bundle's documents are about this source."""

import re
from collections import defaultdict
from collections.abc import Mapping
from urllib.parse import unquote

from reference_agent.catalog import Catalog, Dataset, Dialect
from reference_agent.documents.reading.schemas import TABLE_KEY, home_of, is_table
from reference_agent.engines import dialects
from reference_agent.errors import UsageError
from reference_agent.okf.document import Document
from reference_agent.okf.schema import schema_entries
from reference_agent.store.workspace import Workspace


def documented_datasets(concepts: Mapping[str, Document]) -> dict[str, str]:
    """By resource, the prefix of each dataset whose tables we have documented."""
    refs = defaultdict(list)
    for concept_id, document in concepts.items():
        resource = document.text("resource")
        if TABLE_KEY in document.fields and _is_our_spelling(resource) and not home_of(concept_id):
            dataset = resource.partition("#")[0] if "#" in resource else resource.rpartition("/tables/")[0]
            refs[dataset].append(document.text(TABLE_KEY))
    return {resource: _prefix(resource, found) for resource, found in refs.items()}


def belongs(document: Document, dataset: Dataset) -> bool:
    resource, ours = unquote(document.text("resource")), unquote(dataset.resource)
    if not _is_our_spelling(resource):  # it may be ours, with a resource that a person has changed
        start = f"{dataset.prefix}." if dataset.prefix else ""
        return TABLE_KEY in document.fields and document.text(TABLE_KEY).startswith(start)
    return resource == ours or resource.startswith((f"{ours}/tables/", f"{ours}#"))


def dataset_document(concepts: Mapping[str, Document], dataset: Dataset) -> str | None:
    return next(
        (name for name, found in concepts.items() if _is_dataset(found) and belongs(found, dataset)), None
    )


def refuse_another_source(workspace: Workspace, catalog: Catalog) -> None:
    """All tables of a bundle on another database would be taken for dropped."""
    if reason := other_source(workspace.concepts, catalog):
        raise UsageError(
            f"{workspace.bundle.root} {reason}. Nothing was changed. Give each database its own folder. "
            "To add a dataset, name it together with one that the bundle has."
        )


def is_of(catalog: Catalog, document: Document) -> bool:
    """Whether a document, ours or another tool's, is about something in this catalog's datasets."""
    return any(
        belongs(document, each) or _may_belong(document, each, catalog.dialect) for each in catalog.datasets
    )


def other_source(concepts: Mapping[str, Document], catalog: Catalog) -> str:
    """What the bundle documents, if that is not this catalog."""
    documents = concepts.values()
    placed = [*filter(_is_dataset, documents), *(d for d in documents if is_table(d) and d.text("resource"))]
    # Schemas of one database go together. Any two BigQuery datasets could, so one must be the bundle's.
    datasets = [
        each for each in catalog.datasets if each.is_asked_for or not catalog.dialect.has_global_names
    ]
    own = [document for document in placed if any(belongs(document, dataset) for dataset in datasets)]
    if (
        placed
        and not own
        and not any(_may_belong(d, each, catalog.dialect) for d in placed for each in datasets)
    ):
        return f"documents {placed[0].text('resource')}, not {datasets[0].resource}"
    live = [document for document in own if is_table(document) and not document.deprecated]
    if not catalog.dialect.has_global_names and live and catalog.tables and not _share_a_table(live, catalog):
        return f"documents a different dataset: none of its tables is in {datasets[0].resource}"
    return ""


def _prefix(resource: str, refs: list[str]) -> str:
    """A prefix is the dataset's name, after its project's or database's if another dataset has it too."""
    name = unquote(resource.partition("/")[2].rpartition("/")[2])
    owner, found, _ = f".{refs[0]}".partition(f".{name}.")
    prefix = f"{owner}.{name}"[1:]
    is_prefix = name and found and owner[1:] in unquote(resource)
    return prefix if is_prefix and all(ref.startswith(f"{prefix}.") for ref in refs) else ""


def _is_dataset(document: Document) -> bool:
    return document.is_dataset and bool(document.text("resource"))


def _is_our_spelling(resource: str) -> bool:
    return any(resource.startswith(dialect.resource_prefix) for dialect in dialects())


def _may_belong(document: Document, dataset: Dataset, dialect: Dialect) -> bool:
    """Whether a resource in another tool's spelling, such as a console link, names this dataset."""
    resource = unquote(document.text("resource"))
    if _is_our_spelling(resource):
        return False
    names = dataset.qualifier if dialect.has_global_names else (dataset.name,)
    return all(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", resource) for name in names)


def _share_a_table(documents: list[Document], catalog: Catalog) -> bool:
    """By its name or, if it was renamed, by its columns."""
    if any(document.text(TABLE_KEY) in catalog.by_ref for document in documents):
        return True
    shapes = {tuple(table.by_name) for table in catalog.tables}
    return any(tuple(entry.name for entry in schema_entries(d.body)) in shapes for d in documents)

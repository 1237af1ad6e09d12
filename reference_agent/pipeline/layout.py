"""Which concept stands for which table, and which of them a run covers."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from reference_agent.catalog import Dataset, Table
from reference_agent.documents.concepts import TABLE_KEY
from reference_agent.documents.schemas import is_table, table_name
from reference_agent.errors import UsageError
from reference_agent.okf import ids
from reference_agent.okf.document import Document
from reference_agent.okf.schema import schema_entries
from reference_agent.pipeline.options import TableFilter
from reference_agent.store.workspace import Workspace

_OUR_SPELLINGS = ("https://bigquery.googleapis.com/v2/", "sqlite:", "duckdb:", "files:", "postgresql://")


@dataclass(frozen=True)
class Layout:
    dataset_id: str
    known: dict[str, str]  # by name: every table of the source or the bundle, whatever the filter
    ids: dict[str, str]  # by name: every table of the source that has or gets a document
    admitted: list[Table]  # by the filter
    covered: list[Table]  # by the filter and `--concept`
    absent: dict[str, str]  # by name: the documents whose table has left the source
    gone: dict[str, str]  # those of them that this run covers

    @property
    def listed(self) -> list[str]:
        """The ids for the dataset's list: a dropped table stays there until a run covers it."""
        return [*self.ids.values(), *self.absent.values()]


def lay_out(
    workspace: Workspace, dataset: Dataset, tables: TableFilter, concepts: tuple[str, ...] = ()
) -> Layout:
    dataset_id = _dataset_id(workspace, dataset)
    documented = {
        table_name(concept_id, document): concept_id
        # Our own document wins over another that names the same table, and the usual id over a copy.
        for concept_id, document in sorted(workspace.concepts.items(), key=_precedence)
        if is_table(document) and _belongs(document, dataset)
    }
    all_ids = _table_ids(dataset, documented, workspace.concepts)
    admitted = [table for table in dataset.tables if tables.admits(table.name, all_ids[table.name])]
    if dataset.tables and not admitted:
        names = ", ".join(table.name for table in dataset.tables[:5])
        raise UsageError(f"--include and --exclude leave no table. They match whole names, such as {names}.")
    _check_concepts(concepts, [dataset_id, *(all_ids[table.name] for table in admitted)])
    covered = [table for table in admitted if not concepts or all_ids[table.name] in concepts]
    names_covered = {table.name for table in covered}
    in_bundle = {
        n: found for n, found in all_ids.items() if n in names_covered or found in workspace.concepts
    }
    absent = {name: found for name, found in documented.items() if name not in dataset.by_name}
    gone = {name: found for name, found in absent.items() if not concepts and tables.admits(name, found)}
    return Layout(dataset_id, all_ids | absent, in_bundle, admitted, covered, absent, gone)


def _dataset_id(workspace: Workspace, dataset: Dataset) -> str:
    """Refuses a bundle on another dataset, whose tables would all be taken for dropped."""
    concepts = workspace.concepts.items()
    datasets = {name: d for name, d in concepts if d.text("type").endswith("Dataset") and d.text("resource")}
    ours = next((name for name, document in datasets.items() if _belongs(document, dataset)), None)
    tables = [document for _, document in concepts if is_table(document) and document.text("resource")]
    own_tables = [document for document in tables if _belongs(document, dataset)]
    others = [] if ours or own_tables else [*datasets.values(), *tables]
    if others and not any(_may_belong(document, dataset) for document in others):
        raise _refusal(workspace, f"documents {others[0].text('resource')}, not {dataset.resource}")
    # A local database is known only by its file's name, which another may share.
    live = [document for document in own_tables if not document.deprecated]
    if dataset.engine != "BigQuery" and live and dataset.tables and not _share_a_table(live, dataset):
        raise _refusal(
            workspace, f"documents a different dataset: none of its tables is in {dataset.resource}"
        )
    return ours or ids.new_id("datasets", dataset.name)


def _share_a_table(documents: list[Document], dataset: Dataset) -> bool:
    """By its name or, if it was renamed, by its columns."""
    if any(document.text(TABLE_KEY) in dataset.by_name for document in documents):
        return True
    shapes = {tuple(table.by_name) for table in dataset.tables}
    return any(tuple(entry.name for entry in schema_entries(d.body)) in shapes for d in documents)


def _refusal(workspace: Workspace, reason: str) -> UsageError:
    return UsageError(
        f"{workspace.bundle.root} {reason}. Nothing was changed. Give each dataset its own folder."
    )


def _belongs(document: Document, dataset: Dataset) -> bool:
    resource, ours = unquote(document.text("resource")), unquote(dataset.resource)
    if not resource.startswith(_OUR_SPELLINGS):
        return TABLE_KEY in document.fields  # ours, with a resource that a person has changed
    return resource == ours or resource.startswith((f"{ours}/tables/", f"{ours}#"))


def _may_belong(document: Document, dataset: Dataset) -> bool:
    """Whether a resource in another tool's spelling, such as a console link, names this dataset."""
    resource = unquote(document.text("resource"))
    if resource.startswith(_OUR_SPELLINGS):
        return False
    names = dataset.qualifier if dataset.engine == "BigQuery" else (dataset.name,)
    return all(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", resource) for name in names)


def _precedence(item: tuple[str, Document]) -> tuple[bool, bool]:
    concept_id, document = item
    return TABLE_KEY in document.fields, concept_id == f"tables/{table_name(concept_id, document)}"


def _table_ids(
    dataset: Dataset, documented: dict[str, str], concepts: Mapping[str, Document]
) -> dict[str, str]:
    """A table keeps the document that it has, so that ids hold when a clashing name arrives later."""
    found = {name: documented[name] for name in dataset.by_name if name in documented}
    claimed = set(documented.values())
    taken = set(map(ids.fold, concepts))
    for name in sorted(dataset.by_name.keys() - found.keys(), key=lambda name: (name != name.lower(), name)):
        usual = f"tables/{name}"
        adoptable = usual in concepts and usual not in claimed and TABLE_KEY not in concepts[usual].fields
        found[name] = usual if adoptable else ids.new_id("tables", name, taken)
        taken.add(ids.fold(found[name]))
    return found


def _check_concepts(asked: tuple[str, ...], known: list[str]) -> None:
    for concept_id in asked:
        if concept_id not in known:
            close = difflib.get_close_matches(concept_id, known, n=1, cutoff=0)
            raise UsageError(
                f"--concept {concept_id} is not the dataset or one of this run's tables. "
                f"Did you mean {close[0]}?"
            )

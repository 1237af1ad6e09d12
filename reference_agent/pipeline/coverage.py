"""Which concept stands for which table, and which of them a run covers."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, replace

from reference_agent.catalog import Catalog, Dataset, Table, TableRef
from reference_agent.documents.schemas import TABLE_KEY, is_table, precedence, table_ref
from reference_agent.errors import UsageError
from reference_agent.okf import ids
from reference_agent.okf.document import Document
from reference_agent.pipeline.belonging import belongs, dataset_document, refuse_another_source
from reference_agent.pipeline.options import TableFilter
from reference_agent.store.workspace import Workspace


@dataclass(frozen=True)
class Coverage:
    catalog: Catalog  # with the id of every table of the source that has or gets a document
    dataset_id: str
    known: dict[TableRef, str]  # every table of the source or the bundle, whatever the filter
    admitted: list[Table]  # by the filter
    covered: list[Table]  # by the filter and `--concept`
    absent: dict[TableRef, str]  # the documents whose table has left the source
    gone: dict[TableRef, str]  # those of them that this run covers

    @property
    def ids(self) -> Mapping[TableRef, str]:
        return self.catalog.ids

    @property
    def dataset(self) -> Dataset:
        return self.catalog.datasets[0]

    @property
    def listed(self) -> list[str]:
        """The ids for the dataset's list: a dropped table stays there until a run covers it."""
        return [*self.ids.values(), *self.absent.values()]


def plan_coverage(
    workspace: Workspace, catalog: Catalog, tables: TableFilter, concepts: tuple[str, ...] = ()
) -> Coverage:
    [dataset] = catalog.datasets
    refuse_another_source(workspace, catalog)
    dataset_id = dataset_document(workspace.concepts, dataset) or ids.new_id("datasets", dataset.name)
    documented: dict[TableRef, str] = {}
    for concept_id, document in sorted(workspace.concepts.items(), key=precedence):
        if is_table(document) and belongs(document, dataset):
            documented.setdefault(table_ref(concept_id, document), concept_id)
    all_ids = _table_ids(catalog, documented, workspace.concepts)
    admitted = [table for table in catalog.tables if tables.admits(table.ref, all_ids[table.ref])]
    if catalog.tables and not admitted:
        names = ", ".join(table.ref for table in catalog.tables[:5])
        raise UsageError(f"--include and --exclude leave no table. They match whole names, such as {names}.")
    _check_concepts(concepts, [dataset_id, *(all_ids[table.ref] for table in admitted)])
    covered = [table for table in admitted if not concepts or all_ids[table.ref] in concepts]
    refs_covered = {table.ref for table in covered}
    in_bundle = {r: found for r, found in all_ids.items() if r in refs_covered or found in workspace.concepts}
    absent = {ref: found for ref, found in documented.items() if ref not in catalog.by_ref}
    gone = {ref: found for ref, found in absent.items() if not concepts and tables.admits(ref, found)}
    return Coverage(
        replace(catalog, ids=in_bundle), dataset_id, all_ids | absent, admitted, covered, absent, gone
    )


def _table_ids(
    catalog: Catalog, documented: dict[TableRef, str], concepts: Mapping[str, Document]
) -> dict[TableRef, str]:
    """A table keeps the document that it has, so that ids hold when a clashing name arrives later."""
    found = {ref: documented[ref] for ref in catalog.by_ref if ref in documented}
    claimed = set(documented.values())
    taken = set(map(ids.fold, concepts))
    for ref in sorted(catalog.by_ref.keys() - found.keys(), key=lambda ref: (ref != ref.lower(), ref)):
        usual = f"tables/{ref}"
        adoptable = usual in concepts and usual not in claimed and TABLE_KEY not in concepts[usual].fields
        found[ref] = usual if adoptable else ids.new_id("tables", ref, taken)
        taken.add(ids.fold(found[ref]))
    return found


def _check_concepts(asked: tuple[str, ...], known: list[str]) -> None:
    for concept_id in asked:
        if concept_id not in known:
            close = difflib.get_close_matches(concept_id, known, n=1, cutoff=0)
            raise UsageError(
                f"--concept {concept_id} is not the dataset or one of this run's tables. "
                f"Did you mean {close[0]}?"
            )

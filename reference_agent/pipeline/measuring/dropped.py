"""The tables that have left the source. Their documents still hold values, so privacy still applies."""

from dataclasses import dataclass, replace

from reference_agent.catalog import Catalog, Dataset, Join, Table, TableRef
from reference_agent.documents.privacy.shown_values import as_it_was
from reference_agent.documents.reading.schemas import catalogs_of
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage


@dataclass(frozen=True)
class _FormerJoins:
    joins: tuple[Join, ...] = ()  # that the table had, without their figures


class DroppedTables:
    """Constructing one only reads. It must come before the joins of a newly dropped table are removed."""

    def __init__(self, run: Run, coverage: Coverage) -> None:
        self._state, documents = run.workspace.state, run.workspace.concepts
        self.tables: dict[TableRef, Table] = {}
        self._datasets: list[Dataset] = []
        for catalog in catalogs_of({name: documents[name] for name in coverage.absent.values()}):
            self.tables |= {t.ref: as_it_was(t, documents[catalog.ids[t.ref]]) for t in catalog.tables}
            for dataset in catalog.datasets:
                self._datasets.append(
                    replace(dataset, tables=tuple(self.tables[t.ref] for t in dataset.tables))
                )
        self._records = {}
        for ref, concept_id in coverage.absent.items():
            key = f"dropped/{concept_id}"
            earlier = (self._state.load(key, _FormerJoins) or _FormerJoins()).joins
            standing = (replace(join.bare, on="") for join in run.joins.touching(ref))
            self._records[key] = _FormerJoins(tuple(dict.fromkeys((*earlier, *standing))))

    @property
    def joins(self) -> list[Join]:
        return [join for record in self._records.values() for join in record.joins]

    def beside(self, live: Catalog) -> Catalog:
        """The source's catalog, with the dropped tables added."""
        return replace(live, datasets=(*live.datasets, *self._datasets)) if self._datasets else live

    def remember_joins(self) -> None:
        for key, record in self._records.items():
            if record.joins:
                self._state.save(key, record)

"""The one loader of a bundle's `Knowledge`, for all that use it without a connection to the warehouse.

The catalog, the figures and the claims come from the state. Traps, joins and deprecation come from the
documents, where people edit them. A table that the state lacks is read from its document.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

from reference_agent.catalog import Catalog, Dataset, Dialect, Join, Measurement, Table, TableRef
from reference_agent.catalog.knowledge import Knowledge, OnDemand, by_table
from reference_agent.catalog.lineage import Lineage
from reference_agent.catalog.privacy import Privacy
from reference_agent.catalog.routes import Planner
from reference_agent.catalog.traps import stated, suspected
from reference_agent.documents.definitions.fields import definitions_in
from reference_agent.documents.joins.fields import JOINS_KEY, joins_in
from reference_agent.documents.reading import foreign_joins, schemas
from reference_agent.documents.reading.schemas import ANY_ENGINE, TABLE_KEY, home_of, is_table
from reference_agent.documents.tables.layers import layer_of
from reference_agent.documents.traps.fields import traps_in
from reference_agent.okf import links
from reference_agent.okf.document import Document
from reference_agent.store.cached import evidence_key
from reference_agent.store.catalog import CatalogStore
from reference_agent.store.lineage import LineageStore
from reference_agent.store.lookups import LookupLabels, labels_key
from reference_agent.store.state import DECIDED, State

if TYPE_CHECKING:
    from reference_agent.catalog.claims import CheckedClaim


@dataclass(frozen=True)
class RecordedJoin:
    join: Join  # with no columns, if another tool's document names only the tables
    concept_id: str  # of the document that records it
    catalog: Catalog  # in which its refs count


class BundleView:
    """Each reading is made when it is first asked for, and does not follow later changes."""

    def __init__(self, concepts: Mapping[str, Document], state: State | None = None) -> None:
        self.concepts, self._state = concepts, state
        self._stored = CatalogStore(state) if state else None
        self._measurements: dict[str, Measurement | None] = {}

    @cached_property
    def knowledge(self) -> list[Knowledge]:
        """One for each catalog, and at least one."""
        return [self._knowledge_of(catalog) for catalog in self.catalogs or [self.catalog]]

    @cached_property
    def planners(self) -> list[Planner]:
        return list(map(Planner, self.knowledge))

    @cached_property
    def catalogs(self) -> list[Catalog]:
        """Largest first, deprecated tables included. A folder that holds several bundles has several."""
        groups: dict[tuple[str, Dialect], dict[str, Document]] = defaultdict(dict)
        for concept_id, document in sorted(self.concepts.items(), key=schemas.precedence):
            if is_table(document):
                groups[home_of(concept_id), schemas.dialect_of(document)][concept_id] = document
        catalogs = (self._catalog_of(dialect, documents) for (_, dialect), documents in groups.items())
        return sorted(catalogs, key=lambda catalog: -len(catalog.tables))

    @property
    def catalog(self) -> Catalog:
        """The largest. It has no tables if no concept describes one."""
        return self.catalogs[0] if self.catalogs else Catalog(ANY_ENGINE, ())

    @cached_property
    def joins(self) -> list[RecordedJoin]:
        """Ours and other tools', from the documents that are not deprecated."""
        return [
            join
            for concept_id, document in self.concepts.items()
            if not document.deprecated and foreign_joins.may_record_joins(concept_id, document)
            for join in self._joins_in(concept_id, document)
        ]

    def live_id(self, catalog: Catalog, ref: TableRef) -> str | None:
        """The id of a table's document, unless it has none or that is deprecated."""
        concept_id = catalog.ids.get(ref)
        return concept_id if concept_id and not self.concepts[concept_id].deprecated else None

    def measurement(self, concept_id: str) -> Measurement | None:
        """What `enrich` last measured of a table."""
        if self._state and concept_id not in self._measurements:
            self._measurements[concept_id] = self._state.load(evidence_key(concept_id), Measurement)
        return self._measurements.get(concept_id)

    def under(self, privacy: Privacy, knowledge: Knowledge) -> Knowledge:
        """With these choices, and with what the last run found to be private or was told is public."""
        measured = [(ref, self.measurement(name)) for ref, name in knowledge.catalog.ids.items()]
        public = tuple(f"{ref}.{column}" for ref, found in measured if found for column in found.public)
        # Where a table has no figures, only this says which columns are made from private ones.
        private = tuple(f"{ref}.{column}" for ref, found in measured if found for column in found.private)
        return replace(knowledge, privacy=replace(privacy, private_columns=private, public_columns=public))

    def _knowledge_of(self, catalog: Catalog) -> Knowledge:
        measured = {ref: self.measurement(concept_id) for ref, concept_id in catalog.ids.items()}
        documents = {ref: self.concepts[concept_id] for ref, concept_id in catalog.ids.items()}
        traps = {ref: traps_in(document) for ref, document in documents.items()}
        return Knowledge(
            catalog,
            profiles={ref: found.profile for ref, found in measured.items() if found},
            traps={ref: stated(found) for ref, found in traps.items()},
            joins=by_table(each.join for each in self.joins if each.catalog is catalog and each.join.columns),
            rejected_joins=by_table(self._rejected_joins()),
            deprecated={ref: not self.live_id(catalog, ref) for ref in catalog.ids},
            claims=OnDemand(catalog.ids, cache(self._claims_on)),
            view_sql={table.ref: table.view_sql for table in catalog.tables},
            suspected={ref: suspected(found) for ref, found in traps.items()},
            layers={ref: layer for ref, document in documents.items() if (layer := layer_of(document))},
            trace=lambda: self._lineage_of(catalog),
            labels=OnDemand(catalog.ids, self._labels_of),
            measured_on={ref: max(m.at, m.remeasured_at)[:10] for ref, m in measured.items() if m},
            definitions=definitions_in(self.concepts),
        )

    def _rejected_joins(self) -> list[Join]:
        if not (self._state and self._state.keys_in(DECIDED)):
            return []
        from reference_agent.store.joins import rejected_joins

        return rejected_joins(self._state)

    def _claims_on(self, ref: TableRef) -> Sequence["CheckedClaim"]:
        from reference_agent.store.claims import ClaimStore

        return ClaimStore(self._state, ref).on(ref)

    def _labels_of(self, ref: TableRef) -> Mapping[str, tuple[str, ...]]:
        found = self._state.load(labels_key(ref), LookupLabels) if self._state else None
        return found.columns if found else {}

    def _lineage_of(self, catalog: Catalog) -> Lineage:
        from reference_agent.evidence.lineage.tracing import Tracer, trace_views

        models = list(LineageStore(self._state).models.values()) if self._state else []
        return Lineage(catalog, [*trace_views(catalog, Tracer(catalog, models)), *models])

    def _catalog_of(self, dialect: Dialect, documents: Mapping[str, Document]) -> Catalog:
        ids: dict[TableRef, str] = {}
        headers: dict[tuple[str, ...], Dataset] = {}  # by qualifier
        members: dict[tuple[str, ...], dict[str, Table]] = defaultdict(dict)
        for concept_id, document in documents.items():
            dataset, table = self._stored_table(concept_id) or schemas.described_table(concept_id, document)
            if table.ref in ids:  # another tool's table of the same name, in another dataset
                table = replace(table, prefix=".".join(dataset.qualifier))
            if table.ref not in ids and table.name not in members[dataset.qualifier]:
                ids[table.ref], members[dataset.qualifier][table.name] = concept_id, table
                headers.setdefault(dataset.qualifier, dataset)
        datasets = (
            replace(dataset, tables=tuple(table for _, table in sorted(members[qualifier].items())))
            for qualifier, dataset in headers.items()
        )
        return Catalog(dialect, tuple(datasets), ids, is_stored=True)

    def _stored_table(self, concept_id: str) -> tuple[Dataset, Table] | None:
        ref = self.concepts[concept_id].fields.get(TABLE_KEY)
        is_ours = isinstance(ref, str) and not home_of(concept_id)
        if not (is_ours and self._stored and (found := self._stored.get(TableRef(str(ref))))):
            return None
        dataset, table = found
        if measured := self.measurement(concept_id):
            table = replace(
                table, rows=measured.declared_rows, bytes=measured.bytes, data_version=measured.data_version
            )
        return dataset, table

    def _joins_in(self, concept_id: str, document: Document) -> Iterator[RecordedJoin]:
        catalogs = self._by_home.get(home_of(concept_id)) or self.catalogs or [self.catalog]
        if JOINS_KEY in document.fields:
            for join in joins_in(document):
                fitting = max(catalogs, key=lambda c: (join.table in c.ids) + (join.to_table in c.ids))
                yield RecordedJoin(join, concept_id, fitting)
            return
        for catalog in catalogs:
            joins = list(foreign_joins.stated_joins(document, catalog))
            if not joins and not is_table(document) and foreign_joins.is_about_a_join(concept_id, document):
                linked = links.edges(concept_id, document, self.concepts, None)
                citing = self._citing[concept_id]
                implied = foreign_joins.implied_join(concept_id, document, catalog, linked, citing)
                joins = [implied] if implied else []
            yield from (RecordedJoin(join, concept_id, catalog) for join in joins)

    @cached_property
    def _by_home(self) -> dict[str, list[Catalog]]:
        found = defaultdict(list)
        for catalog in self.catalogs:
            found[home_of(next(iter(catalog.by_id)))].append(catalog)
        return found

    @cached_property
    def _citing(self) -> dict[str, list[str]]:
        """The tables that link to each concept."""
        found = defaultdict(list)
        for concept_id, document in self.concepts.items():
            if is_table(document) and not document.deprecated:
                for target in links.edges(concept_id, document, self.concepts, None):
                    found[target].append(concept_id)
        return found


def with_stated_traps(knowledge: Knowledge, concepts: Mapping[str, Document]) -> Knowledge:
    """With the traps as `check` sees them: for a run that finds none itself, or after a page gave one."""
    ids = knowledge.catalog.ids
    return replace(knowledge, traps=OnDemand(ids, lambda ref: stated(traps_in(concepts[ids[ref]]))))

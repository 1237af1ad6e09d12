"""One typed reading of a bundle, for all that use it without a connection to the warehouse."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from reference_agent.catalog import Catalog, Join, Measurement, Profile, TableRef
from reference_agent.catalog.traps import Trap
from reference_agent.documents.joins.fields import JOINS_KEY, joins_in
from reference_agent.documents.reading import foreign_joins
from reference_agent.documents.reading.schemas import ANY_ENGINE, catalogs_of, home_of, is_table
from reference_agent.documents.traps.fields import traps_in
from reference_agent.okf import links
from reference_agent.okf.document import Document
from reference_agent.store.joins import rejected_joins
from reference_agent.store.rechecks import evidence_key
from reference_agent.store.state import State


@dataclass(frozen=True)
class RecordedJoin:
    join: Join  # with no columns, if another tool's document names only the tables
    concept_id: str  # of the document that records it
    catalog: Catalog  # in which its refs count


class BundleView:
    """Each reading is made when it is first asked for, and does not follow later changes."""

    def __init__(self, concepts: Mapping[str, Document], state: State | None = None) -> None:
        self.concepts, self._state = concepts, state

    @cached_property
    def catalogs(self) -> list[Catalog]:
        """Largest first, deprecated tables included. A folder that holds several bundles has several."""
        return catalogs_of(self.concepts)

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

    @cached_property
    def rejected_joins(self) -> list[Join]:
        """Those that a person has rejected, which no document shows."""
        return rejected_joins(self._state) if self._state else []

    def live_id(self, catalog: Catalog, ref: TableRef) -> str | None:
        """The id of a table's document, unless it has none or that is deprecated."""
        concept_id = catalog.ids.get(ref)
        return concept_id if concept_id and not self.concepts[concept_id].deprecated else None

    def measurement(self, concept_id: str) -> Measurement | None:
        """What `enrich` last measured of a table."""
        return self._state.load(evidence_key(concept_id), Measurement) if self._state else None

    def profiles(self, catalog: Catalog) -> dict[TableRef, Profile]:
        stored = ((ref, self.measurement(concept_id)) for ref, concept_id in catalog.ids.items())
        return {ref: measured.profile for ref, measured in stored if measured}

    def traps(self, catalog: Catalog) -> dict[TableRef, list[Trap]]:
        """Those that each table's document states, a person's included."""
        return {ref: traps_in(self.concepts[concept_id]) for ref, concept_id in catalog.ids.items()}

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

"""The step by which privacy and lineage follow a column to its new name, before any of its values is read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from reference_agent.catalog import Catalog, ColumnProfile, Measurement, Profile, Reason, Table, TableRef
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.lineage import ColumnRef, Lineage, Twin
from reference_agent.catalog.privacy import Privacy
from reference_agent.documents.reading.view import BundleView
from reference_agent.evidence.lineage.renames import likeness, may_be_renamed, successors, unlikeness
from reference_agent.evidence.lineage.tracing import outside_ref
from reference_agent.evidence.privacy.columns import private_columns, spellings
from reference_agent.pipeline.run import Run
from reference_agent.store.cached import evidence_key
from reference_agent.store.choices import layouts
from reference_agent.store.lineage import LineageStore


class Renames:
    def __init__(self, run: Run, store: LineageStore, stored: Mapping[TableRef, Measurement]) -> None:
        self._run, self._store, self._stored = run, store, stored
        self._before: dict[TableRef, Profile] = {}  # of the tables that have lost a column or their name

    def find(self, privacy: Privacy, catalog: Catalog, absent: Mapping[TableRef, str]) -> None:
        """`catalog` has the tables that have left the source too, and `absent` their documents' ids."""
        if not (pairs := list(self._pairs(absent))):
            return
        marks = map(ColumnRef._make, privacy.marked)
        lineage = Lineage(catalog, self._store.models.values(), self._store.twins.values(), marks)
        linked = {column for column in lineage if lineage.twins(column) or lineage.sources(column)}
        linked.update(column for column in lineage if lineage.users(column))
        for model in self._store.models.values():
            linked.update(ColumnRef(model.table, name) for name, links in model.columns.items() if links)
        linked = set(map(lineage.column, linked))
        state = self._run.workspace.state
        for old, new in pairs:
            concept_id = absent.get(old.ref) or self._run.catalog.ids.get(old.ref)
            earlier = state.load(evidence_key(concept_id), Measurement) if concept_id else None
            profile = self._before[old.ref] = earlier.profile if earlier else Profile()
            private = private_columns(old, privacy)
            gone = (each for each in old.columns if old.ref != new.ref or each.name not in new.by_name)
            for column in gone:
                was = ColumnRef(old.ref, column.name)
                reason = profile.columns.get(column.name, ColumnProfile()).private
                same = [was] if reason or column.name in private or lineage.column(was) in linked else []
                if same and old.ref not in catalog.by_ref:  # to dbt's SQL it is now a table outside
                    home = catalog.dataset_of(new).qualifier or (catalog.dialect.default_schema,)
                    same.append(ColumnRef(outside_ref(catalog, [*home, old.name]), column.name))
                if reason is Reason.JOIN:
                    same += self._joined_to(was)
                for now in (ColumnRef(new.ref, each.name) for each in successors(column, old, new)):
                    for other in (other for other in same if (now, other) not in self._store.twins):
                        self._store.keep_twin(Twin(now, other, "rename"))

    def judge(self) -> None:
        """Once the new columns are measured, drop the guesses that their figures rule out."""
        guesses: dict[ColumnRef, dict[Twin, int]] = defaultdict(dict)
        for twin in self._store.twins.values():
            old, new = self._before.get(twin.of.table), self._stored.get(twin.column.table)
            is_due = twin.by == "rename" and twin.holds is None and twin.column.column != twin.of.column
            if is_due and old and new and twin.of.column in old.columns:
                guesses[twin.of][twin] = likeness(old, twin.of.column, new.profile, twin.column.column)
        for rated in guesses.values():
            for twin, rating in rated.items():
                if rating < max(1, *rated.values()):
                    self._store.keep_twin(replace(twin, holds=False))
                elif rating > 1:
                    self._store.keep_twin(replace(twin, holds=True))

    def _pairs(self, absent: Mapping[TableRef, str]) -> Iterator[tuple[Table, Table]]:
        """Tables as they were, each with what it may be now."""
        catalog, documents = self._run.catalog, self._run.workspace.concepts
        changed = (
            concept_id
            for ref, concept_id in catalog.ids.items()
            if concept_id in documents and catalog.by_ref[ref].columns
            if ref not in self._stored
            or self._stored[ref].profile.columns.keys() != catalog.by_ref[ref].by_name.keys()
        )
        former = {table.ref: table for table in layouts(self._run.workspace.state)}
        earlier = {name: documents[name] for name in (*changed, *absent.values())}
        for each in BundleView(earlier, self._run.workspace.state).catalogs:
            former |= each.by_ref
        arrived = [
            t for t in catalog.tables if t.ref not in former and catalog.ids.get(t.ref) not in documents
        ]
        for ref, old in former.items():
            if ref in catalog.by_ref:
                yield old, catalog.by_ref[ref]
                continue
            # Its columns can have new names too only if it has just gone, and only in its likeliest heir.
            heirs = sorted((new for new in arrived if may_be_renamed(old, new)), key=partial(unlikeness, old))
            has_just_gone = ref not in absent or not documents[absent[ref]].deprecated
            for new in heirs:
                is_likeliest = has_just_gone and unlikeness(old, new) == unlikeness(old, heirs[0])
                shared = tuple(column for column in old.columns if column.name in new.by_name)
                yield old if is_likeliest else replace(old, columns=shared), new

    def _joined_to(self, column: ColumnRef) -> Iterator[ColumnRef]:
        for join in self._run.joins.touching(column.table):
            for ours, theirs in zip(join.columns, join.to_columns, strict=True):
                pair = {ColumnRef(join.table, ours), ColumnRef(join.to_table, theirs)}
                yield from pair - {column} if column in pair else ()


def former_names(
    lineage: Lineage, tables: Mapping[TableRef, Table]
) -> dict[tuple[TableRef, str], tuple[str, ...]]:
    """For each renamed column, the names by which a glob found it before."""

    def other_names(column: ColumnRef) -> Iterator[ColumnRef]:
        return (twin.of for twin in lineage.twins(column) if twin.by == "rename")

    return {
        column: tuple(
            name for ref, old in others for name in spellings(tables[ref], tables[ref].by_name[old])
        )
        for column in lineage
        if (others := reachable([column], other_names)[1:])
    }

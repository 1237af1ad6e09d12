"""Give each table its layer, from what it is built from and what is built from it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from reference_agent.catalog import Catalog, TableRef
from reference_agent.catalog.claims import BuiltFrom, Claim, Exposure, Metric
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.layers import Layer
from reference_agent.catalog.lineage import ColumnRef, Lineage
from reference_agent.catalog.words import words

_NAMED = {
    word: layer
    for layer, text in (
        (Layer.STAGING, "stg staging base src raw"),
        (Layer.INTERMEDIATE, "int intermediate prep tmp"),
        (Layer.MART, "mart marts dim fct fact rpt reporting gold"),
    )
    for word in text.split()
}


def layers_of(catalog: Catalog, lineage: Lineage, claims: Iterable[Claim]) -> dict[TableRef, Layer]:
    """Of the tables in a dbt project, or among views that are built in stages. `claims` are dbt's."""
    graph = _Graph(catalog, lineage, list(claims))
    sources = dict.fromkeys(graph.sources(), Layer.SOURCE)
    found = sources | {ref: graph.layer(ref) for ref in graph.built}
    return {table.ref: found[table.ref] for table in catalog.tables if table.ref in found}


@dataclass
class _Graph:
    catalog: Catalog
    lineage: Lineage
    claims: list[Claim]

    @cached_property
    def models(self) -> dict[TableRef, BuiltFrom]:
        return {c.table: c.statement for c in self.claims if isinstance(c.statement, BuiltFrom)}

    @cached_property
    def built(self) -> set[TableRef]:
        """The models, the views that stage a table, and the views over those."""
        found = reachable([*self.models, *self._staging_views], self.lineage.readers)
        return self.catalog.by_ref.keys() & found

    def sources(self) -> Iterator[TableRef]:
        yield from (
            claim.table for claim in self.claims if claim.place.address.startswith(("source.", "seed."))
        )
        for ref in (*self.lineage.models, *self._staging_views):
            yield from filter(self._is_raw, self.lineage.inputs(ref))

    def layer(self, ref: TableRef) -> Layer:
        """What a dashboard or a metric reads is finished, unless the team itself calls it otherwise."""
        if named := self._named(ref):
            return named
        if ref in self._served or not self._readers(ref):
            return Layer.MART
        inputs = self.lineage.inputs(ref)
        if len(inputs) == 1 and self._is_raw(inputs[0]):
            return Layer.STAGING
        # Marts read each other too. They are stored, and stand beside those that nothing reads.
        is_beside_marts = self._home(ref) in self._homes_of_marts and not self.catalog.by_ref[ref].is_view
        return Layer.MART if is_beside_marts or self._names_its_steps else Layer.INTERMEDIATE

    @cached_property
    def _staging_views(self) -> set[TableRef]:
        """One view over a table is a report. A stage takes a name, or several that others build on."""
        views = [
            table.ref
            for table in self.catalog.tables
            if table.is_view and table.ref not in self.models and self._passes_on_a_table(table.ref)
        ]
        named = {ref for ref in views if self._named(ref) is Layer.STAGING}
        read = {ref for ref in views if self.lineage.readers(ref) and self._is_only_reader(ref)}
        return named | (read if len(read) > 1 else set())

    def _passes_on_a_table(self, ref: TableRef) -> bool:
        inputs, table = self.lineage.inputs(ref), self.catalog.by_ref[ref]
        links = (self.lineage.sources(ColumnRef(ref, name)) for name in table.by_name)
        kept = sum(any(link.is_same for link in each) for each in links)
        return len(inputs) == 1 and self._is_raw(inputs[0]) and 2 * kept > len(table.columns)

    def _is_only_reader(self, ref: TableRef) -> bool:
        return self.lineage.readers(self.lineage.inputs(ref)[0]) == [ref]

    def _is_raw(self, ref: TableRef) -> bool:
        return ref not in self.lineage.models and not self.lineage.inputs(ref)

    def _readers(self, ref: TableRef) -> list[TableRef]:
        """Someone's view over a model does not make that a mere step."""
        readers = self.lineage.readers(ref)
        if ref not in self.models:
            return readers
        return [each for each in readers if each in self.lineage.models]

    def _named(self, ref: TableRef) -> Layer | None:
        """By the first word of its name, or else by its folder in dbt, or else by its dataset."""
        table = self.catalog.by_ref[ref]
        folders = self.models[ref].folders if ref in self.models else ()
        places = (*reversed(folders), self.catalog.dataset_of(table).name)
        said = [*words(table.name)[:-1][:1], *(word for place in places for word in words(place)[-1:])]
        return next((_NAMED[word] for word in said if word in _NAMED), None)

    def _home(self, ref: TableRef) -> tuple[str, ...]:
        return self.catalog.by_ref[ref].prefix, *(self.models[ref].folders[:1] if ref in self.models else ())

    @cached_property
    def _homes_of_marts(self) -> set[tuple[str, ...]]:
        return {self._home(ref) for ref in self.built if not self._readers(ref)}

    @cached_property
    def _names_its_steps(self) -> bool:
        return any(self._named(ref) is Layer.INTERMEDIATE for ref in self.built)

    @cached_property
    def _served(self) -> set[TableRef]:
        return {claim.table for claim in self.claims if isinstance(claim.statement, Exposure | Metric)}

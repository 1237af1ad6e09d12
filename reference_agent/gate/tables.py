"""Each table as the bundle knows it, and as the change leaves it. Only those that are asked for are read."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache, cached_property

from reference_agent.catalog import Catalog, ColumnProfile, Dataset, Join, Profile, Table, TableRef
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.lineage import OTHERS
from reference_agent.evidence.lineage.tracing import outside_table
from reference_agent.evidence.origins.dbt.revisions import words_in
from reference_agent.okf import markup
from reference_agent.retrieval.table_graph import TableGraph
from reference_agent.store.catalog import CatalogStore
from reference_agent.store.lineage import traced_model

_ELSEWHERE = Dataset("dbt", "", (), ("dbt",))  # of the tables that the bundle lacks


class ChangedTables:
    """A column `*` stands for those that are not known."""

    def __init__(self, graph: TableGraph) -> None:
        self._graph, self._stored = graph, cache(CatalogStore(graph.state).get)
        self.dialect = graph.view(graph.any_table).catalog.dialect
        self.before = cache(self._before)
        self.reshaped: dict[TableRef, Table] = {}  # those whose columns change
        self.rewritten: set[TableRef] = set()  # those whose values may, so that their figures are outdated

    def after(self, ref: TableRef) -> Table:
        return self.reshaped.get(ref) or self.before(ref)

    def lost(self, ref: TableRef) -> list[str]:
        new = self.reshaped.get(ref)
        if not new or OTHERS in new.by_name:
            return []
        kept = {OTHERS, *(column.path[0] for column in new.columns)}
        return [name for name in self.before(ref).top_names if name not in kept]

    def causes(self, refs: Iterable[TableRef], text: str) -> str:
        """Sentences on the changed columns of these tables: on those that the text names, if it names any."""
        named, all_changes, words = [], [], words_in(text)
        for ref in sorted(self.reshaped.keys() & refs):
            known = self.before(ref).by_name
            gained = [
                n for n in self.after(ref).top_names if n != OTHERS and known.keys().isdisjoint((n, OTHERS))
            ]
            for verb, names in (("loses", self.lost(ref)), ("gains", gained)):
                start = f"`{ref.rpartition('.')[2]}` {verb}"
                all_changes += [f"{start} {markup.codes(names, 5)}."] if names else []
                if meant := [name for name in names if name.casefold() in words]:
                    named.append(f"{start} {markup.codes(meant, 5)}.")
        return " ".join((named or all_changes)[:3])

    def named_in(self, text: str) -> list[TableRef]:
        """The bundle's tables of which the text has the name."""
        return [ref for word in sorted(words_in(text) & self._by_name.keys()) for ref in self._by_name[word]]

    def stored_in(self, schema: str, name: str) -> TableRef | None:
        catalog = self._catalog(self._by_name.get(name.casefold(), ()))
        return next((table.ref for table in catalog.in_sql([schema, name], str.casefold)), None)

    def knowledge(self, refs: Collection[TableRef], is_after: bool, is_whole: bool = False) -> Knowledge:
        """Of these tables' names. If it `is_whole`, it also has their figures, traps and joins."""
        known = Knowledge(Catalog(self.dialect, ()))
        if is_whole and (ids := [each for ref in refs for each in self._graph.documents_of(ref)]):
            known = self._graph.view(ids, with_parents=True).knowledge[0]
        all_refs = dict.fromkeys([*refs, *known.catalog.by_ref])
        catalog = replace(self._catalog(all_refs, is_after), ids=known.catalog.ids)
        if not is_after:
            return replace(known, catalog=catalog)
        changed = all_refs.keys() & {*self.rewritten, *self.reshaped}
        return replace(
            known,
            catalog=catalog,
            profiles={r: self._keys_of(r, p) if r in changed else p for r, p in known.profiles.items()},
            traps={ref: () if ref in changed else traps for ref, traps in known.traps.items()},
            joins={ref: list(filter(self._still_joins, joins)) for ref, joins in known.joins.items()},
            labels={},
        )

    def _before(self, ref: TableRef) -> Table:
        if found := self._stored(ref):
            return found[1]
        traced = traced_model(self._graph.state, ref)
        return outside_table(ref, traced.columns if traced and traced.columns else [OTHERS])

    def _catalog(self, refs: Iterable[TableRef], is_after: bool = False) -> Catalog:
        headers, members = {}, defaultdict(list)
        for ref in refs:
            found = self._stored(ref)
            dataset = found[0] if found else _ELSEWHERE
            headers[dataset.resource] = dataset
            members[dataset.resource].append(self.after(ref) if is_after else self.before(ref))
        datasets = (replace(dataset, tables=tuple(members[key])) for key, dataset in headers.items())
        return Catalog(self.dialect, tuple(datasets), is_stored=True)

    def _keys_of(self, ref: TableRef, old: Profile) -> Profile:
        """What tells its keys, which are taken to stay. A change of grain is reported where it is made."""
        names = self.after(ref).by_name
        columns = {
            name: ColumnProfile(each.null_share, each.distinct, each.distinct_is_estimate)
            for name, each in old.columns.items()
            if name in names and each.distinct
        }
        key = old.key if names.keys() >= set(old.key) else ()
        return Profile(old.rows, old.measured_rows, old.scope, columns, key)

    def _still_joins(self, join: Join) -> bool:
        return all(set(columns).isdisjoint(self.lost(ref)) for ref, columns in join.ends)

    @cached_property
    def _by_name(self) -> dict[str, list[TableRef]]:
        found = defaultdict(list)
        for concept_id, ref in self._graph.refs.items():
            if not self._graph.is_dropped(concept_id):
                found[ref.rpartition(".")[2].casefold()].append(TableRef(ref))
        return found

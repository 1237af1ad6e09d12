"""Which tables a bundle has and how they join, known from the search cache.

`check` and `context` read only the few documents that this points them to, whatever the size of the bundle.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from functools import cached_property, lru_cache
from itertools import islice

from reference_agent.catalog.dbt_project import KnownProject
from reference_agent.catalog.definitions import Definition, definition_name
from reference_agent.catalog.graphs import reachable, ways
from reference_agent.catalog.layers import Layer
from reference_agent.catalog.lookup import name_parts
from reference_agent.catalog.traps import TrapKind
from reference_agent.catalog.words import singular
from reference_agent.documents.definitions.fields import definition_in
from reference_agent.documents.reading.schemas import home_of
from reference_agent.documents.reading.view import BundleView
from reference_agent.documents.retirement import REMOVED_KEY
from reference_agent.documents.traps.fields import traps_in
from reference_agent.okf.document import Document
from reference_agent.retrieval.cache import Cache
from reference_agent.retrieval.layouts import Layouts
from reference_agent.store.lineage import known_project
from reference_agent.store.migrations import open_state

MAX_STEPS = 4  # of a way between two tables
MAX_WAYS = 30
REMEMBERED = 500  # documents, since a server is asked about the same few tables all day

_BESIDE_THE_LINKS = 4  # columns of a link table, such as its own key, a role and two dates
_AFTER_FROM = re.compile(r"(?:\bfrom|\bjoin|,)\s+[\w.`\"-]*?(\w+)[`\"]?(?![\w.`\"-])", re.IGNORECASE)


def _names_in(text: str) -> Iterator[str]:
    """Each word, and all that stands in quotes."""
    yield from re.findall(r"\w+", text)
    yield from re.findall(r"""(?<=["`'\[])[\w .-]{1,200}(?=["`'\]])""", text)


def _last_name(written: str) -> str:
    """Of a ref, a concept's id or a name in SQL."""
    return "".join(name_parts(written.rpartition("/")[2])[-1:]).casefold()


class TableGraph:
    """Of the bundle at one moment. Tables are known by their concept ids."""

    def __init__(self, cache: Cache) -> None:
        self.cache, self.state = cache, open_state(cache.bundle)
        self._document = lru_cache(REMEMBERED)(lambda name: cache.bundle.try_read(f"{name}.md"))
        # `remembered(read, concept_id)` gives `read(graph, concept_id)`, and remembers it.
        self.remembered = lru_cache(2 * REMEMBERED)(lambda read, name: read(self, name))
        rows = cache.query(
            "SELECT id, ref, is_deprecated, layer, has_usual_filter, copy_of FROM tables ORDER BY id"
        )
        self.refs: dict[str, str] = {table: ref for table, ref, *_ in rows}
        self.deprecated: set[str] = {table for table, _, is_deprecated, *_ in rows if is_deprecated}
        self.usually_filtered: set[str] = {table for table, *_, is_filtered, _ in rows if is_filtered}
        self.layers: dict[str, Layer] = {table: Layer(layer) for table, _, _, layer, *_ in rows if layer}
        self._ids = defaultdict(list)
        for table, ref in self.refs.items():
            self._ids[ref].append(table)
        copies = ((table, self._table_of(original, table)) for table, *_, original in rows if original)
        self.originals: dict[str, str] = {copy: original for copy, original in copies if original}
        # A quote within a name is doubled in SQL, so only what stands before it is sought.
        self._names = {t: ref.rpartition(".")[2].partition('"')[0].casefold() for t, ref in self.refs.items()}

    @cached_property
    def layouts(self) -> Layouts:
        return Layouts(self.cache)

    @cached_property
    def dbt_project(self) -> KnownProject | None:
        return known_project(self.state)

    @property
    def any_table(self) -> list[str]:
        """For a view that needs no table but its dialect. Empty if there is none."""
        return list(islice(self.refs, 1))

    def document(self, concept_id: str) -> Document:
        """An empty one, if the file has just gone."""
        return self._document(concept_id) or Document()

    def is_dropped(self, table: str) -> bool:
        return table in self.deprecated and REMOVED_KEY in self.document(table).fields

    def depth(self, concept_id: str) -> int:
        """How many layers of the bundle are above a table's own. 0 for a concept that has none."""
        return self._depths.get(concept_id, 0)

    def called(self, ref: str) -> list[str]:
        """The live tables with this ref. Only a folder of several bundles has more than one."""
        return [table for table in self._ids.get(ref, ()) if table not in self.deprecated]

    def documents_of(self, ref: str) -> list[str]:
        """Also one that is deprecated."""
        return self._ids.get(ref, [])

    def has_namesakes(self, table: str) -> bool:
        return self._name_counts[self._names[table]] > 1

    def named_in(self, text: str) -> list[str]:
        """Each table whose name occurs in the text, also inside another word."""
        text = text.casefold()
        return [table for table, name in self._names.items() if name in text]

    def misspelt_in(self, sql: str) -> list[str]:
        """The tables whose names are nearest to those that the query reads."""
        return self.nearest_to(_AFTER_FROM.findall(sql))

    def nearest_to(self, names: Iterable[str]) -> list[str]:
        """For each name that no table has, the table whose name is most like it."""
        by_name = {name: table for table, name in self._names.items()}
        written = [name for name in dict.fromkeys(map(_last_name, names)) if name and name not in by_name]
        return [by_name[near] for name in written[:20] for near in get_close_matches(name, by_name, n=1)]

    @cached_property
    def definitions(self) -> dict[str, list[str]]:
        """By name, the documents that give it."""
        found = defaultdict(list)
        for concept_id, name in self.cache.query("SELECT id, name FROM definitions ORDER BY id"):
            found[name].append(concept_id)
        return dict(found)

    def defined_in(self, text: str) -> list[Definition]:
        """Those that the text may name, and those that they name in turn."""

        def named(text: str) -> Iterator[Definition]:
            names = dict.fromkeys(singular(definition_name(word)) for word in _names_in(text))
            for concept_id in (each for name in names for each in self._by_singular.get(name, ())):
                if found := definition_in(concept_id, self.document(concept_id)):
                    yield found

        return reachable(named(text), lambda each: named(each.text)) if self.definitions else []

    def under(self, definitions: Collection[Definition]) -> list[str]:
        """The tables that they rest on, with all their parents."""
        starts = [table for each in definitions for table in self.tables_of(each)]
        named = self.named_in(" ".join(each.text for each in definitions)) if definitions else []
        return [*reachable(starts, self.parents), *named]

    def tables_of(self, definition: Definition) -> list[str]:
        """Those that its `table` may mean."""
        name, exact = _last_name(definition.table), self._ids.get(definition.table)
        return exact or [table for table, own in self._names.items() if name and own == name]

    def view(
        self, tables: Collection[str], with_parents: bool = False, definitions: Iterable[Definition] = ()
    ) -> BundleView:
        """Of these tables and the joins among them; `with_parents` adds the joins that lead away."""
        if with_parents:  # and the tables that inherited filters read, so that a repair can be judged
            traps = (trap for table in tables for trap in traps_in(self.document(table)))
            filters = " ".join(trap.filter for trap in traps if trap.kind is TrapKind.INHERITED_FILTER)
            tables = dict.fromkeys([*tables, *(self.named_in(filters) if filters else ())])
        joins = (
            document
            for table in tables
            for parent, documents in self._parents[table].items()
            if with_parents or parent in tables
            for document in documents
        )
        documents = (
            (name, self._document(name)) for name in (*tables, *joins, *(d.concept for d in definitions))
        )
        return BundleView({name: document for name, document in documents if document}, self.state)

    @cached_property
    def whole_view(self) -> BundleView:
        """Of all live tables and all joins."""
        ids = self.cache.query("SELECT id FROM tables WHERE NOT is_deprecated UNION SELECT id FROM join_ends")
        return BundleView(self.cache.documents(name for (name,) in ids), self.state)

    def parents(self, table: str) -> Collection[str]:
        return self._parents[table].keys()

    def neighbours(self, table: str) -> set[str]:
        return self._neighbours[table]

    def are_one_to_one(self, table: str, other: str) -> bool:
        """As a subtype is with its supertype."""
        return not self._one_to_one.isdisjoint(
            ((self.refs[table], self.refs[other]), (self.refs[other], self.refs[table]))
        )

    def is_link(self, table: str) -> bool:
        """Whether it does little but tie other tables together."""
        parents = len(self._parents[table].keys() - {table})
        return parents > 1 and len(self.layouts.columns.get(table, ())) <= parents + _BESIDE_THE_LINKS

    def ways(self, start: str, goals: Collection[str]) -> list[list[str]]:
        """The shortest ways from a table to any of the goals, and those one step longer."""
        return list(islice(ways(start, goals, self.neighbours, MAX_STEPS, detour=1), MAX_WAYS))

    def _table_of(self, ref: str, document: str) -> str | None:
        """The id of the table that a document calls `ref`. Of several, one in the document's bundle wins."""
        tables = self._ids.get(ref, [])
        if len(tables) > 1:
            return max(tables, key=lambda t: (home_of(t) == home_of(document), t not in self.deprecated))
        return tables[0] if tables else None

    @cached_property
    def _by_singular(self) -> dict[str, list[str]]:
        found = defaultdict[str, list[str]](list)
        for name, concept_ids in self.definitions.items():
            found[singular(name)] += concept_ids
        return found

    @cached_property
    def _depths(self) -> dict[str, int]:
        live = {table: layer for table, layer in self.layers.items() if table not in self.deprecated}
        order = sorted(set(live.values()), key=lambda layer: -layer.rank)
        return {table: order.index(layer) for table, layer in live.items()}

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(self._names.values())

    @cached_property
    def _one_to_one(self) -> set[tuple[str, str]]:
        return set(self.cache.query("SELECT child, parent FROM join_ends WHERE is_one_to_one"))

    @cached_property
    def _parents(self) -> dict[str, dict[str, list[str]]]:
        """By child and parent, the documents that record their joins."""
        graph: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        rows = self.cache.query("SELECT id, child, parent FROM join_ends ORDER BY id")
        ends = [(self._table_of(a, name), self._table_of(b, name), name) for name, a, b in rows if a]
        ends += self._foreign_ends(name for name, child, _ in rows if not child)
        for child, parent, document in ends:
            if child and parent:
                graph[child][parent].append(document)
        return graph

    @cached_property
    def _neighbours(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for child, parents in list(self._parents.items()):
            if child in self.deprecated:
                continue
            for parent in parents.keys() - {child} - self.deprecated:
                found[child].add(parent)
                found[parent].add(child)
        return found

    def _foreign_ends(self, concept_ids: Iterable[str]) -> Iterator[tuple[str | None, str | None, str]]:
        """Child, parent and document of other tools' joins, whose names resolve only beside the tables."""
        documents = self.cache.documents(concept_ids)
        tables = {
            table for name, document in documents.items() for table in self.named_in(f"{name} {document}")
        }
        tables |= {
            table for name in documents for table in self.cache.linked_with(name) if table in self.refs
        }
        for found in BundleView(self.cache.documents(sorted(tables)) | documents).joins:
            ids = found.catalog.ids
            yield ids.get(found.join.table), ids.get(found.join.to_table), found.concept_id

"""The steps that `impact` takes, for `viewer/js/lineage-walk.js` to take from any table or column.

It holds only names. A thing is a table, a definition, a query or an exposure. A place is one of its columns,
or the thing as a whole, which has the name "". Places are numbered through all things in turn.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from reference_agent.catalog import TableRef
from reference_agent.catalog.claims import Exposure, Metric
from reference_agent.catalog.definitions import definition_name
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.lineage import ColumnRef
from reference_agent.documents.definitions.fields import definition_in
from reference_agent.documents.lessons.queries import accepted_queries
from reference_agent.documents.reading.view import BundleView
from reference_agent.documents.retirement import REMOVED_KEY
from reference_agent.errors import UsageError
from reference_agent.evidence.lineage.uses import needs_of
from reference_agent.lint.inventory import Inventory
from reference_agent.okf.document import Document
from reference_agent.sql.metrics.uses import uses_of
from reference_agent.sql.parsing import UnreadableSql
from reference_agent.store.claims import ClaimStore

_Place = tuple[str, str]  # a thing's key, as `impact` names it, and a column


def lineage_of(inventory: Inventory) -> dict[str, Any]:
    """`steps` has, for each way of depending, the numbers of two places for each step from one to another."""
    kept = {key: each for key, each in inventory.concepts.items() if REMOVED_KEY not in each.fields}
    view = inventory.view if len(kept) == len(inventory.concepts) else BundleView(kept, inventory.state)
    drawing = _Drawing(kept, ClaimStore(inventory.state))
    for knowledge in view.knowledge:
        drawing.add(knowledge, is_main=knowledge is view.knowledge[0])
    return drawing.as_json()


class _Drawing:
    def __init__(self, concepts: Mapping[str, Document], claims: ClaimStore) -> None:
        self._concepts, self._claims = concepts, claims
        self._things: dict[str, dict[str, Any]] = {}
        self._columns: dict[str, dict[str, None]] = {}
        self._steps: dict[str, set[tuple[_Place, _Place]]] = defaultdict(set)

    def add(self, knowledge: Knowledge, is_main: bool) -> None:
        """Definitions and queries are read against the largest catalog, as by `impact`."""
        self._knowledge = knowledge
        for start, end, via in self._between_tables():
            self._steps[via].add((self._place(start), self._place(end)))
        for start, reader, via in (*self._claimed(), *(self._written() if is_main else ())):
            self._steps[via].add((self._place(start), reader))

    def as_json(self) -> dict[str, Any]:
        keys, counter = sorted(self._things), count()
        number = {(key, column): next(counter) for key in keys for column in self._columns[key]}
        steps = {
            via: [number[place] for pair in sorted(pairs) for place in pair]
            for via, pairs in sorted(self._steps.items())
        }
        things = [{"key": key, **self._things[key], "columns": list(self._columns[key])} for key in keys]
        return {"things": things, "steps": steps}

    def _between_tables(self) -> Iterator[tuple[ColumnRef, ColumnRef, str]]:
        lineage = self._knowledge.lineage
        for here in lineage.starts:
            yield from ((here, to, via) for to, via in lineage.onward(here))
            for reader in () if here.column else lineage.readers(here.table):
                yield from ((here, to, "untraced") for to in lineage.in_doubt(reader))

    def _claimed(self) -> Iterator[tuple[ColumnRef, _Place, str]]:
        """An exposure's owner and address stay out."""
        for ref in sorted(self._claims.tables & self._knowledge.catalog.ids.keys()):
            for claim in (each.claim for each in self._claims.on(ref)):
                said, key = claim.statement, claim.place.address
                if isinstance(said, Exposure):
                    yield ColumnRef(ref, ""), self._thing(key, said.name, "exposure", said.kind), "exposure"
                elif (
                    isinstance(said, Metric)
                    and key.startswith("metric.")
                    and definition_name(said.name) not in self._knowledge.definitions
                ):
                    yield ColumnRef(ref, ""), self._thing(key, said.name, "definition"), "untraced"

    def _written(self) -> Iterator[tuple[ColumnRef, _Place, str]]:
        catalog = self._knowledge.catalog
        for definition in filter(None, (definition_in(*each) for each in self._concepts.items())):
            note = "segment" if definition.is_segment else "metric"
            reader = self._thing(definition.concept, definition.name, "definition", note)
            try:
                uses = uses_of(definition, self._knowledge)
            except UsageError:
                if table := catalog.find(definition.table):
                    yield ColumnRef(table.ref, ""), reader, "untraced"
                continue
            yield from _read(reader, "definition", {*uses.named, *uses.joined_by}, uses.tables)
        for query in accepted_queries(self._concepts):
            reader = self._thing(query.concept, query.concept, "query")
            try:
                yield from _read(reader, "query", *needs_of(query.sql, catalog))
            except UnreadableSql:
                named = (table for table in catalog.tables if table.name.casefold() in query.sql.casefold())
                yield from ((ColumnRef(table.ref, ""), reader, "untraced") for table in named)

    def _place(self, column: ColumnRef) -> _Place:
        catalog = self._knowledge.catalog
        key = catalog.ids.get(column.table, column.table)
        if key not in self._things:
            self._thing(key, column.table, "table", self._knowledge.layers.get(column.table, ""))
            table = catalog.by_ref.get(column.table)
            self._columns[key] |= dict.fromkeys(table.by_name if table else ())
        self._columns[key][column.column] = None
        return key, column.column

    def _thing(self, key: str, name: str, kind: str, note: str = "") -> _Place:
        """`note` is a table's layer, or what kind of definition or exposure it is."""
        document = self._concepts.get(key)
        title = document.text("title") if document and kind != "table" else ""
        page = {"hasPage": True, "isDeprecated": document.deprecated} if document else {}
        self._things.setdefault(key, {"name": title or name, "kind": kind, "note": note, **page})
        self._columns.setdefault(key, {"": None})
        return key, ""


def _read(
    reader: _Place, via: str, columns: set[ColumnRef], tables: set[TableRef]
) -> Iterator[tuple[ColumnRef, _Place, str]]:
    places = columns | {ColumnRef(ref, "") for ref in tables}
    return ((place, reader, via) for place in sorted(places))

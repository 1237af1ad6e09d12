"""Keeping the store of joins and their documents in step, in both directions."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from reference_agent.catalog import Catalog, Join, Origin, TableRef
from reference_agent.documents.joins.document import put_join_document, put_join_lines
from reference_agent.documents.joins.edits import Edits, edits_in
from reference_agent.documents.joins.fields import entries_in, joins_in
from reference_agent.documents.reading.view import BundleView
from reference_agent.errors import DocumentError
from reference_agent.okf import ids
from reference_agent.okf.document import Document
from reference_agent.store.draft import Draft
from reference_agent.store.joins import JoinStore, Pair, PairRecord, mark_of, pair_of
from reference_agent.store.state import fingerprint
from reference_agent.store.workspace import BY_CODE, Workspace


class JoinDocuments:
    """The store of joins, with a person's edits of their documents taken in. Constructing one only reads."""

    def __init__(self, workspace: Workspace, catalog: Catalog) -> None:
        self._workspace, self._catalog = workspace, catalog
        self.store = JoinStore(workspace.state, catalog)
        self._taken = set(map(ids.fold, workspace.concepts))
        self._ids = self._documents()
        self._last_read: dict[Pair, bytes] = {}
        state = workspace.state
        saves, state.saves = state.saves, False  # the decisions are saved with whatever is written first
        for pair, concept_id in sorted(self._ids.items()):
            if document := workspace.concepts.get(concept_id):
                self._adopt(pair, document)
                with suppress(DocumentError):  # reported when the document's turn comes
                    self._take_edits(pair, document, partial(workspace.draft, concept_id))
            else:
                self._take_deletion(pair)
        state.saves = saves

    def __iter__(self) -> Iterator[Join]:
        """The joins that documents show."""
        return (join for pair in self.pairs for join in self.store.shown(pair))

    @property
    def pairs(self) -> list[Pair]:
        return sorted(self.store.records)

    def touching(self, table: TableRef) -> list[Join]:
        """Its own joins to other tables first, then those that lead to it."""
        return self.store.touching(table)

    def id_of(self, pair: Pair) -> str:
        if pair not in self._ids:
            name = "__".join(pair)
            usual = self._workspace.concepts.get(f"references/joins/{name}")
            is_free = usual is not None and f"references/joins/{name}" not in self._ids.values()
            self._ids[pair] = ids.new_id("references/joins", name, () if is_free else self._taken)
            self._taken.add(ids.fold(self._ids[pair]))
        return self._ids[pair]

    def add(self, join: Join) -> None:
        """Keep a measured join, and show it in its document and in both tables'."""
        self.store.keep(join)
        self.publish(pair_of(join))

    def publish(self, pair: Pair, also: Callable[[Draft], object] | None = None, by: str = BY_CODE) -> None:
        self.save(pair, also, by)
        for table in sorted(self._catalog.ids.keys() & pair):
            with suppress(DocumentError):  # reported when the table's own turn came
                self.link_from(table)

    def link_from(self, table: TableRef) -> None:
        self._workspace.edit(
            self._catalog.ids[table], lambda draft: self.put_lines(draft, table), why="joins"
        )

    def save(
        self, pair: Pair, also: Callable[[Draft], object] | None = None, by: str = BY_CODE, layout: str = ""
    ) -> None:
        """Write a pair's document, or deprecate it if no join is left. `also` makes further changes to it.

        With `layout`, a fingerprint of the catalog, a document that is up to date is skipped.
        """
        store, concept_id = self.store, self.id_of(pair)
        if not self._workspace.bundle.read_bytes(f"{concept_id}.md"):
            self._take_deletion(pair)
            store.save(store.record(pair))
            if not store.shown(pair):
                return

        def change(draft: Draft) -> None:
            # The store is saved before the document, and `written` after it. So after a crash, a join
            # that the document still lacks is not taken for one that a person deleted.
            self._take_edits(pair, draft.document, lambda: draft)
            store.save(store.record(pair))
            put_join_document(draft, pair, store.shown(pair), self._catalog)
            if also:
                also(draft)

        ended = "the join was rejected" if pair in store.rejections else "the join no longer holds"
        shown = store.shown(pair)
        inputs = layout and fingerprint(layout, pair, shown)
        self._workspace.edit(concept_id, change, why="joins" if shown else ended, by=by, inputs=inputs)
        written = tuple(map(mark_of, store.shown(pair)))
        store.save(replace(store.record(pair), document=concept_id, written=written))

    def put_lines(self, draft: Draft, table: TableRef) -> None:
        """A table's `# Joins`: a line for each join, and for each column whose parent is in doubt."""
        joins = {join: self.id_of(pair_of(join)) for join in self.touching(table)}
        put_join_lines(draft, table, joins, self.store.ties(table), self._catalog)

    def _documents(self) -> dict[Pair, str]:
        """The id of each pair's document. One that a person moved is found by the joins that it holds."""
        concepts, found = self._workspace.concepts, dict[Pair, str]()
        recorded = {pair: record.document for pair, record in self.store.records.items() if record.document}
        taken = set(recorded.values())
        for concept_id, document in concepts.items():
            joins = [] if concept_id in taken else joins_in(document)
            if joins and recorded.get(pair_of(joins[0])) not in concepts:
                found.setdefault(pair_of(joins[0]), concept_id)
        self._taken |= set(map(ids.fold, taken))
        return recorded | found

    def _adopt(self, pair: Pair, document: Document) -> None:
        """If the state has lost a document's record, its entries that have a `basis` stand in for it."""
        if self.store.record(pair) != PairRecord(pair):
            return
        joins = tuple(j for j, entry in entries_in(document) if "basis" in entry and pair_of(j) == pair)
        decided = self.store.between(pair)
        for join in (join for join in joins if join.origin is Origin.PERSON):
            if not (self.store.rejects(join) or any(map(join.is_same, decided))):
                self.store.decide(join, is_right=True)
        self.store.note(PairRecord(pair, joins, self._ids[pair], tuple(map(mark_of, joins))))

    def _take_edits(self, pair: Pair, document: Document, draft: Callable[[], Draft]) -> None:
        """The added joins go first: after a crash, the rest of the edit can still be read."""
        if self._last_read.get(pair) == document.to_bytes():
            return  # the SQL of an edited entry is still the old one, and would pass for a second edit
        edits = self._edits_in(pair, document, draft)
        for join in edits.added:
            self.store.decide(join, is_right=True)
        for join in edits.removed:
            if not any(map(join.is_same, edits.added)):
                self.store.decide(join, is_right=False)
        self.store.note(replace(self.store.record(pair), written=edits.seen))
        self._last_read[pair] = document.to_bytes()

    def _edits_in(self, pair: Pair, document: Document, draft: Callable[[], Draft]) -> Edits:
        """A person wrote the names that the bundle showed, and the source may have changed them since."""
        if self._catalog.by_ref.keys() >= set(pair) or not self.store.record(pair).written:
            with suppress(DocumentError):
                return edits_in(document, pair, self.store, self._catalog, draft)
        return edits_in(document, pair, self.store, self._documented, draft)

    @cached_property
    def _documented(self) -> Catalog:
        return BundleView(self._workspace.live_concepts, self._workspace.state).catalog

    def _take_deletion(self, pair: Pair) -> None:
        """For a pair whose document is missing. If a person removed just that, its joins are rejected."""
        workspace, record = self._workspace, self.store.record(pair)
        if not record.written or f"{self.id_of(pair)}.md" in workspace.unreadable:
            return
        # Whoever removes a table's document too is starting afresh, not judging the join.
        documents = [self._catalog.ids[ref] for ref in pair if ref in self._catalog.ids]
        if all(name in workspace.concepts or f"{name}.md" in workspace.unreadable for name in documents):
            for join in [join for join in self.store.shown(pair) if mark_of(join) in record.written]:
                self.store.decide(join, is_right=False, by_deletion=True)
        self.store.note(replace(record, written=()))

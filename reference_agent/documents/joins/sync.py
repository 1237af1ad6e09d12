"""Keeping the store of joins and their documents in step, in both directions."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from reference_agent.catalog import Catalog, Join, Origin, TableRef
from reference_agent.documents.joins.document import put_join_document, put_join_lines
from reference_agent.documents.joins.edits import adopted, edits_in, released_joins
from reference_agent.documents.joins.fields import joins_in
from reference_agent.okf import ids
from reference_agent.okf.document import Document
from reference_agent.okf.errors import DocumentError
from reference_agent.store.draft import Draft
from reference_agent.store.joins import JoinStore, Pair, PairRecord, mark_of, pair_of
from reference_agent.store.workspace import BY_CODE, Workspace


class JoinBook:
    """The store of joins, with a person's edits of their documents taken in. Constructing one only reads."""

    def __init__(self, workspace: Workspace, catalog: Catalog) -> None:
        self._workspace, self._catalog = workspace, catalog
        self.store = JoinStore(workspace.state)
        self._taken = set(map(ids.fold, workspace.concepts))
        self._ids = self._documents()
        self._adopt_documents()
        for pair in list(self.store.records):
            concept_id = self.id_of(pair)
            if document := workspace.concepts.get(concept_id):
                with suppress(DocumentError):  # reported when the document's turn comes
                    self._take_edits(pair, document, partial(workspace.draft, concept_id), self.store.note)
            else:
                self.store.note(self._with_deletion(self.store.record(pair)))

    def __iter__(self) -> Iterator[Join]:
        """The joins that documents show."""
        return (join for pair in sorted(self.store.records) for join in self.store.records[pair].shown)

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

    def save(self, pair: Pair, also: Callable[[Draft], object] | None = None, by: str = BY_CODE) -> None:
        """Write a pair's document, or deprecate it if no join is left. `also` makes further changes to it."""
        store, concept_id = self.store, self.id_of(pair)
        record = store.record(pair)
        if not self._workspace.bundle.read_bytes(f"{concept_id}.md"):
            store.save(record := self._with_deletion(record))
            if not record.shown:
                return

        def change(draft: Draft) -> None:
            # The store is saved before the document, and `written` after it. So after a crash, a join
            # that the document still lacks is not taken for one that a person deleted.
            self._take_edits(pair, draft.document, lambda: draft, store.save)
            put_join_document(draft, pair, store.record(pair).shown, self._catalog)
            if also:
                also(draft)

        ended = "the join was rejected" if record.rejected else "the join no longer holds"
        self._workspace.edit(concept_id, change, why="joins" if record.shown else ended, by=by)
        record = store.record(pair)
        store.save(replace(record, document=concept_id, written=tuple(map(mark_of, record.shown))))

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

    def _adopt_documents(self) -> None:
        """Make records for join documents without one: of release 0.1.0, of a lost state, or by a person."""
        workspace, store = self._workspace, self.store
        released = {} if store.searches else released_joins(workspace.state, self._catalog.ids)
        pairs = {pair_of(join) for joins in released.values() for join in joins}
        for pair in sorted((self._ids.keys() | pairs) - store.records.keys()):
            concept_id = self.id_of(pair)
            if (document := workspace.concepts.get(concept_id)) or workspace.was_deleted(concept_id):
                store.note(adopted(PairRecord(pair, document=concept_id), document, released))

    def _take_edits(
        self, pair: Pair, document: Document, draft: Callable[[], Draft], keep: Callable[[PairRecord], None]
    ) -> None:
        record = self.store.record(pair)
        edits = edits_in(document, record, self._catalog, draft)
        for join in edits.removed:
            record = record.rejecting(join)
        for join in edits.added:
            other = self.store.record(pair_of(join))
            if other.tables == pair:
                record = record.adding(join)
            else:  # an earlier reading of this edit may have added it, and it may have figures by now
                is_taken = any(old.origin is Origin.PERSON and old.is_same(join) for old in other.joins)
                keep(other if is_taken else other.adding(join))
        keep(replace(record, written=edits.seen))

    def _with_deletion(self, record: PairRecord) -> PairRecord:
        """The record of a pair whose document is missing, marked as deleted if a person removed just that."""
        workspace = self._workspace
        if not record.written or f"{self.id_of(record.tables)}.md" in workspace.unreadable:
            return record
        # Whoever removes a table's document too is starting afresh, not judging the join.
        documents = [self._catalog.ids[ref] for ref in record.tables if ref in self._catalog.ids]
        if not all(name in workspace.concepts or f"{name}.md" in workspace.unreadable for name in documents):
            return replace(record, written=())
        gone = (join.bare for join in record.shown if mark_of(join) in record.written)
        return replace(record, deleted=(*record.deleted, *gone), is_deleted=True, written=())

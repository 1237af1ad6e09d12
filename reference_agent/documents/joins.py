"""Join documents, one for each pair of tables, and the lines on them in the tables' documents."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from reference_agent.catalog import Catalog, Join, TableRef
from reference_agent.documents import join_text
from reference_agent.documents.join_edits import adopted, edits_in, released_joins
from reference_agent.documents.join_fields import JOINS_KEY, added_keys, as_field, join_from, joins_in
from reference_agent.documents.parts import add_note
from reference_agent.documents.retirement import restore, retire
from reference_agent.okf import ids, markup
from reference_agent.okf.document import Document
from reference_agent.okf.errors import DocumentError
from reference_agent.sql.joins import from_clause, on_clause
from reference_agent.store.draft import Draft
from reference_agent.store.joins import JoinStore, Pair, PairRecord, mark_of, pair_of
from reference_agent.store.measured import put_measured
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
        """The joins that stand."""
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
            # The record goes first. After a crash, what it has and the document lacks is no deletion.
            self._take_edits(pair, draft.document, lambda: draft, store.save)
            self._put_document(draft, pair, store.record(pair).shown)
            if also:
                also(draft)

        ended = "the join was rejected" if record.rejected else "the join no longer holds"
        self._workspace.edit(concept_id, change, why="joins" if record.shown else ended, by=by)
        record = store.record(pair)
        store.save(replace(record, document=concept_id, written=tuple(map(mark_of, record.shown))))

    def put_lines(self, draft: Draft, table: TableRef) -> None:
        """A table's `# Joins`: a line for each join, and for each column whose parent is in doubt."""
        lines = {}
        for join in self.touching(table):
            other = join.to_table if join.table == table else join.table
            link, clause = draft.link(other, self.id_of(pair_of(join))), on_clause(join, self._catalog)
            figures = ", ".join(filter(None, (join.cardinality, join_text.short_match(join))))
            warning = f". **Warning:** {join_text.warning(join)}" if join.is_weakened else ""
            lines[_key(join)] = f"- {link}: {markup.code(clause)}, {figures} ({join.basis}){warning}"
        for tie in self.store.ties(table):
            lines[f"tie {', '.join(tie[0].columns)}"] = f"- {join_text.tie_text(tie)}"
        put_measured(draft, "Joins", lines)

    def _documents(self) -> dict[Pair, str]:
        """A document that a person moved is found by the joins that it holds."""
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
        """Those of the first release, of a bundle whose state is lost, or by a person."""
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
            else:  # it stands here until this document is written, and may have been measured meanwhile
                is_taken = any(old.basis == "person" and old.is_same(join) for old in other.joins)
                keep(other if is_taken else other.adding(join))
        keep(replace(record, written=edits.seen))

    def _with_deletion(self, record: PairRecord) -> PairRecord:
        """For a pair whose document is not among the concepts."""
        workspace = self._workspace
        if not record.written or f"{self.id_of(record.tables)}.md" in workspace.unreadable:
            return record
        # Whoever removes a table's document too is starting afresh, not judging the join.
        documents = [self._catalog.ids[ref] for ref in record.tables if ref in self._catalog.ids]
        if not all(name in workspace.concepts or f"{name}.md" in workspace.unreadable for name in documents):
            return replace(record, written=())
        gone = (join.bare for join in record.shown if mark_of(join) in record.written)
        return replace(record, deleted=(*record.deleted, *gone), is_deleted=True, written=())

    def _put_document(self, draft: Draft, pair: Pair, joins: Sequence[Join]) -> None:
        names = " and ".join(pair) if pair[0] != pair[1] else f"{pair[0]} with itself"
        entries = {
            join.identity: entry for entry in draft.document.items(JOINS_KEY) if (join := join_from(entry))
        }
        if joins:
            restore(draft)
            before = set(map(mark_of, joins_in(draft.document)))
            draft.meaning_changed |= bool(before) and before != set(map(mark_of, joins))
            columns = "; ".join(dict.fromkeys(", ".join(join.columns) for join in joins))
            draft.put_field("type", "Reference")
            draft.put_field("title", markup.one_line(f"{pair[0]} ↔ {pair[1]}"))
            draft.put_field("description", markup.one_line(f"How to join {names}, on {columns}."))
            draft.put_field("tags", ["join"])
        elif JOINS_KEY in draft.document.fields:
            retire(draft)
            draft.put_field("description", markup.one_line(f"No direct join of {names} is known."))
        _keep_added_keys(draft, joins)
        draft.document.set(JOINS_KEY, [as_field(j, entries.get(j.identity, {})) for j in joins] or None)
        put_measured(
            draft, "Facts", {key: text for j in joins for key, text in self._evidence(draft, j).items()}
        )

    def _evidence(self, draft: Draft, join: Join) -> dict[str, str]:
        def named(table: TableRef) -> str:
            concept_id = self._catalog.ids.get(table)
            return (
                draft.link(table, concept_id) if concept_id else f"{markup.code(table)} (not in this bundle)"
            )

        parent = "itself" if join.table == join.to_table else named(join.to_table)
        facts = {
            "Warning": join_text.warning(join),
            "Tables": f"from {named(join.table)} to {parent}",
            "Cardinality": join.cardinality,
            "Match": join_text.match_text(join),
            "Without a parent": join_text.orphans_text(join),
            "Fan-out": join_text.children_text(join),
            "Basis": join_text.BASES[join.basis],
        }
        lines = {f"{_key(join)}:{label}": f"- **{label}:** {text}" for label, text in facts.items() if text}
        return {_key(join): markup.fenced(from_clause(join, self._catalog)), **lines}


def _keep_added_keys(draft: Draft, staying: Sequence[Join]) -> None:
    """A person's keys in the entry of a join that goes become a note."""
    identities = {join.identity for join in staying}
    for entry in draft.document.items(JOINS_KEY):
        if (
            (join := join_from(entry))
            and join.identity not in identities
            and (added := added_keys(join, entry))
        ):
            text = json.dumps(added, ensure_ascii=False)
            add_note(draft, f"On the former join {markup.code(_key(join))}: {markup.code(text)}")
            draft.remarks.append("A join has gone; the keys that were added to it are kept under Notes.")


def _key(join: Join) -> str:
    return f"{join.table}({', '.join(join.columns)}) {join.to_table}({', '.join(join.to_columns)})"

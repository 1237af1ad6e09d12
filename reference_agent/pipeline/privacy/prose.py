"""The step that removes a model's text wherever it may quote a value that has become private."""

import re
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from dataclasses import replace
from functools import partial

from reference_agent.catalog import Catalog, Origin, TableRef
from reference_agent.catalog.claims import CheckedClaim, Description, Edit, Objection
from reference_agent.catalog.lineage import ColumnRef
from reference_agent.documents.privacy import prose_removal
from reference_agent.documents.privacy.shown_values import ShownValues
from reference_agent.documents.reading.schemas import described_table, is_table
from reference_agent.errors import DocumentError
from reference_agent.evidence.claims.screening import compares_private
from reference_agent.pipeline.run import Run
from reference_agent.store.decisions import signature_of
from reference_agent.store.indexes import retire_entries
from reference_agent.store.ownership import Record, stored_record
from reference_agent.store.quoting import ALL_VALUES
from reference_agent.store.retired import last_clearing, retire, retired_hashes
from reference_agent.upkeep.records import doubts_in

WHY = "values withheld"

_QUERY = re.compile(r"^```sql\n(.*?)^```", re.DOTALL | re.MULTILINE)


class ProseClearing:
    def __init__(self, run: Run, catalog: Catalog, private: Set[ColumnRef]) -> None:
        self._run, self._workspace, self._state = run, run.workspace, run.workspace.state
        self._catalog, self._private = catalog, private
        self._marks, self._holders = prose_removal.marks(private), {column.table for column in private}
        self._secrets = prose_removal.finder(run.withdrawn)
        self._was_merged = False  # text from before a clearing has turned up

    def clear(self, tables: Mapping[str, tuple[TableRef, ShownValues | None]]) -> None:
        """`tables` has each table's document by its id, with the values that it shows and may not."""
        documents = self._workspace.concepts
        exposed = {name for name, (ref, excess) in tables.items() if self._is_exposed(name, ref, excess)}
        changing = exposed | {name for name, (_, excess) in tables.items() if excess}
        datasets = [name for name, each in documents.items() if each.is_dataset]
        quoting = {name for name in datasets if self._is_exposed(name)}
        self._clear_the_rest({*changing, *datasets} if changing or quoting else set(), exposed)
        for name in datasets if changing else quoting:
            self._edit(name, partial(prose_removal.from_dataset, tables=exposed, is_quoting=name in quoting))
        for name in sorted(changing):
            if name in exposed:
                _, table = described_table(name, self._workspace.concepts[name])
                self._edit(name, partial(prose_removal.from_table, table=table))
                self._run.notice(name, "A value became private, so the model's earlier text was removed.")
            else:
                self._edit(name, prose_removal.note_cleared)
        for name, (ref, _) in tables.items():
            self._clear_claims(ref, name in exposed)
        self._drop_queries([name for name in tables if name not in exposed])
        self._clear_decisions()

    def _clear_claims(self, ref: TableRef, is_exposed: bool) -> None:
        """The model's explanations go. An objection stands without its reason."""
        kept = []
        for checked in (each for each in self._run.claims.on(ref) if each.claim.origin is Origin.MODEL):
            said = checked.claim.statement
            if isinstance(said, Objection) and (is_exposed or self._has_a_secret(said.reason)):
                kept.append(CheckedClaim(replace(checked.claim, statement=replace(said, reason=""))))
            elif not (isinstance(said, Description) and (is_exposed or self._has_a_secret(said.text))):
                kept.append(checked)
        self._run.claims.replace_on(ref, Origin.MODEL, kept)

    def _clear_decisions(self) -> None:
        """What an edit replaced may quote a value, and may have come with a merge long after that went."""
        decisions, as_of = self._state.decisions, last_clearing(self._state)
        for claim in decisions.history():
            signature = signature_of(claim)
            if signature.replaced and signature.replaced_as_of not in ("", as_of):
                signature = replace(signature, replaced="")
                claim = decisions.amend(claim, signature)
            texts = {"text": claim.statement.text} if isinstance(claim.statement, Edit) else {}
            if self._secrets and self._has_a_secret(" ".join([signature.replaced, *texts.values()])):
                signature = replace(signature, replaced=self._secrets.sub("…", signature.replaced))
                texts = {name: self._secrets.sub("…", text) for name, text in texts.items()}
                decisions.amend(claim, signature, **texts)

    def _is_exposed(self, name: str, ref: TableRef | None = None, excess: ShownValues | None = None) -> bool:
        record = stored_record(self._state, name) or Record()
        seen, retired = record.seen.split(), retired_hashes(self._state, name)
        with suppress(DocumentError):  # writing the facts reports it
            if retired and (
                prose_removal.is_from_before(record, retired)
                or prose_removal.reclaim(draft := self._workspace.draft(name), retired)
                or prose_removal.is_unaccounted(draft)
            ):
                self._was_merged = True
                return True
        if not (record.inputs or seen):
            return False
        is_shown = (excess and excess.private) or (ALL_VALUES in seen and ref in self._holders)
        has_seen = ref and (is_shown or self._run.privacy.no_samples)
        return bool(
            (has_seen and prose_removal.saw_values(record)) or self._marks & set(seen) or self._quotes(name)
        )

    def _quotes(self, name: str) -> bool:
        if self._has_a_secret(str(self._workspace.concepts[name])):
            with suppress(DocumentError):
                return self._has_a_secret(prose_removal.by_the_model(self._workspace.draft(name)))
        return False

    def _has_a_secret(self, text: str) -> bool:
        return bool(self._secrets and self._secrets.search(text.replace("\\", "")))

    def _clear_the_rest(self, changing: Set[str], exposed: Set[str]) -> None:
        """Saved answers, the indexes and what `maintain` has quoted."""
        workspace = self._workspace
        for name, document in list(workspace.concepts.items()):
            if self._secrets and not is_table(document) and self._has_a_secret(str(document)):
                self._run.edit(name, partial(prose_removal.from_answer, secrets=self._secrets), WHY)
        if changing or self._secrets:
            quotes = (lambda line: True) if self._was_merged else self._has_a_secret
            retire_entries(self._state, workspace.concepts, changing, quotes)
        for doubt in (doubt for doubt in doubts_in(self._state) if doubt.kind == "contradiction"):
            text = " ".join((*doubt.quotes, doubt.explanation))
            if self._has_a_secret(text) or not exposed.isdisjoint(doubt.concepts):
                self._state.delete(doubt.key)

    def _edit(self, name: str, change: Callable[..., None]) -> None:
        retire(self._state, name)
        self._run.edit(name, partial(change, retired=retired_hashes(self._state, name)), WHY)

    def _drop_queries(self, documents: list[str]) -> None:
        """Those of the tool's that compare a private column with a value, whichever table has that column."""
        names = {re.escape(column.column.rpartition(".")[2]) for column in self._private}
        named = re.compile(rf"(?<!\w)(?:{'|'.join(names) or '(?!)'})(?!\w)", re.IGNORECASE)

        def is_exposing(sql: str) -> bool:
            return bool(named.search(sql)) and compares_private(sql, self._catalog, self._private)

        for name in documents:
            if any(map(is_exposing, _QUERY.findall(self._workspace.concepts[name].body))):
                self._run.edit(name, partial(prose_removal.drop_queries, is_exposing=is_exposing), WHY)

"""What a person can change from the web app, each under the name that they gave."""

from dataclasses import asdict
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints

from reference_agent.catalog import Table
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.documents.editing import forms
from reference_agent.documents.editing.forms import Editable
from reference_agent.documents.editing.parts import EditConflict
from reference_agent.documents.traps import beware
from reference_agent.documents.traps.fields import traps_in
from reference_agent.documents.traps.lines import label
from reference_agent.errors import UsageError
from reference_agent.okf import markup
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.decisions import settling
from reference_agent.pipeline.decisions.edits import catalog_with, change_traps, make_edit, signed_now
from reference_agent.pipeline.decisions.joins import record_choice
from reference_agent.pipeline.decisions.review import add_review, person
from reference_agent.retrieval.library import Library
from reference_agent.serve.writer import Writer
from reference_agent.sql.checks import MISNAMED
from reference_agent.store.draft import Draft
from reference_agent.store.hand_edits import draft_of
from reference_agent.store.migrations import open_state
from reference_agent.store.state import fingerprint
from reference_agent.visualization.columns import ColumnFacts
from reference_agent.visualization.content import concept_of

MAX_TEXT_CHARACTERS = 20_000
MAX_LINE_CHARACTERS = 2_000

Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_LINE_CHARACTERS)]


class ConceptRequest(BaseModel):
    id: str


class _Signed(BaseModel):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]

    @property
    def by(self) -> str:
        return person(self.name)


class EditRequest(_Signed, ConceptRequest):
    seen: Editable
    text: str = Field(max_length=MAX_TEXT_CHARACTERS)


class ReviewRequest(_Signed, ConceptRequest):
    version: str  # of the document that the person has read


class JoinChoice(_Signed):
    condition: Line
    is_right: bool


class NewTrap(_Signed, ConceptRequest):
    kind: TrapKind
    columns: tuple[str, ...] = ()
    filter: Line = ""
    of: Line = ""
    evidence: Line = ""


class TrapRejection(_Signed, ConceptRequest):
    identity: str


class Decision(_Signed):
    item: str
    choice: str = ""
    text: str = ""
    dismiss: bool = False


def concept_now(bundle: Bundle, concept_id: str) -> dict[str, Any]:
    """As it is on disk. Nothing else of the bundle is read."""
    draft = draft_of(bundle, concept_id)
    traps = traps_in(draft.document)
    return {
        "concept": concept_of(concept_id, draft.document, ColumnFacts(open_state(bundle))),
        "version": _version(draft),
        "parts": [asdict(part) for part in forms.editables(draft)],
        "traps": [
            {"identity": t.identity, "label": label(t), "columns": t.marks or t.columns} for t in traps
        ],
    }


class Editor:
    def __init__(self, library: Library, writer: Writer) -> None:
        self._library, self._writer = library, writer

    def edit(self, edit: EditRequest) -> dict[str, Any]:
        name = edit.by.removeprefix("human:")
        save = partial(self._writer.edit, edit.id, by=edit.by, why=f"edited by {edit.by}")
        choose = partial(forms.as_edit, seen=edit.seen, typed=edit.text, name=name)
        try:
            make_edit(save, choose, signed_now(edit.by))
        except EditConflict as conflict:
            return {"conflict": conflict.present}
        return concept_now(self._library.bundle, edit.id)

    def review(self, review: ReviewRequest) -> dict[str, Any]:
        def change(draft: Draft) -> None:
            if _version(draft) != review.version:
                raise UsageError("It has changed since you opened it. Reload the page, and read it again.")
            add_review(draft, review.by)

        self._writer.edit(review.id, change, by=review.by, why=f"reviewed by {review.by}")
        return concept_now(self._library.bundle, review.id)

    def choose_join(self, choice: JoinChoice) -> dict[str, Any]:
        with self._writer.transaction() as workspace:
            made = record_choice(workspace, choice.condition, is_right=choice.is_right, by=choice.by)
            if made.concept:
                workspace.log(
                    made.concept, f"join {'added' if choice.is_right else 'rejected'} by {choice.by}"
                )
        return asdict(made)

    def add_trap(self, new: NewTrap) -> dict[str, Any]:
        with self._writer.transaction() as workspace:  # unlike a text edit, this changes the record
            catalog = catalog_with(workspace, new.id)
            table, other = catalog.by_id[new.id], catalog.find(new.of) if new.of else None
            if new.kind is TrapKind.COPY and other in (None, table):
                raise UsageError("Name the table that this one is a copy of.")
            if new.kind is not TrapKind.COPY and not new.columns:
                raise UsageError("Choose the column that shows the trap.")
            trap = Trap(
                new.kind,
                new.columns,
                markup.one_line(new.filter),
                other.ref if other else "",
                evidence=markup.one_line(new.evidence),
            )
            self._check_filter(trap, table)
            change_traps(
                workspace, new.id, partial(forms.add_trap, trap=trap, table=table, by=new.by), new.by
            )
        return concept_now(self._library.bundle, new.id)

    def reject_trap(self, rejection: TrapRejection) -> dict[str, Any]:
        def decide(draft: Draft) -> None:
            if any(trap.identity == rejection.identity for trap in traps_in(draft.document)):
                beware.dismiss(draft, rejection.identity, rejection.by)

        with self._writer.transaction() as workspace:
            change_traps(workspace, rejection.id, decide, rejection.by)
        return concept_now(self._library.bundle, rejection.id)

    def settle(self, decision: Decision) -> dict[str, Any]:
        with self._writer.transaction() as workspace:
            if decision.dismiss:
                item = settling.dismiss(workspace, decision.item, decision.by)
            else:
                item = settling.settle(
                    workspace, decision.item, decision.by, choice=decision.choice, text=decision.text
                )
        return {"closed": item.id}

    def _check_filter(self, trap: Trap, table: Table) -> None:
        if not trap.filter:
            return
        if ";" in trap.filter:
            raise UsageError("The filter is one condition, such as deleted_at IS NULL.")
        for finding in self._library.findings(f"SELECT 1 FROM {table.sql_name} WHERE ({trap.filter})"):
            if finding.rule in MISNAMED:
                raise UsageError(f"The filter cannot be used. {finding.message} {finding.remedy}")


def _version(draft: Draft) -> str:
    return fingerprint(
        draft.document.body, {k: v for k, v in draft.document.fields.items() if k != "verified"}
    )

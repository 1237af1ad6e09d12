"""Listing what people have decided, and taking a decision back."""

from dataclasses import replace
from functools import partial
from typing import Any

from reference_agent.catalog.claims import (
    AddsPage,
    Claim,
    ConfirmsTrap,
    Dismissal,
    Edit,
    HasTrap,
    JoinsTo,
    NoJoin,
    NoTrap,
)
from reference_agent.documents.descriptions.conflicts import reopen_conflict
from reference_agent.documents.descriptions.guesses import DUE
from reference_agent.documents.editing.parts import EditConflict, part_name, put_text
from reference_agent.errors import UsageError
from reference_agent.okf import markup
from reference_agent.pipeline.decisions.edits import change_traps, save_as
from reference_agent.pipeline.decisions.joins import show_decisions
from reference_agent.pipeline.decisions.pages import remove_page
from reference_agent.store.decisions import Decisions, is_same, signature_of, topic_of
from reference_agent.store.draft import Draft, subject_of
from reference_agent.store.retired import last_clearing
from reference_agent.store.workspace import Workspace

_WITHHELD = "the tool's text, which went when a value became private"


def listed(workspace: Workspace) -> list[dict[str, Any]]:
    """The oldest first, as `queue decisions --json` gives them."""
    decisions, concepts = workspace.state.decisions, _concepts(workspace)
    standing, as_of = set(decisions), last_clearing(workspace.state)
    return [
        {
            "id": signature.id,
            "by": signature.by,
            "at": signature.at,
            "concept": concepts.get(claim.table) or claim.place.concept or claim.table,
            "what": _in_words(claim),
            "replaced": signature.replaced if signature.replaced_as_of in ("", as_of) else _WITHHELD,
            "stands": claim in standing,
        }
        for claim in decisions.history()
        if (signature := claim.signature)
    ]


def undo(workspace: Workspace, name: str, by: str) -> str:
    """Take a decision back, and restore what it replaced. Gives the outcome in words."""
    decisions = workspace.state.decisions
    if not (claim := next((each for each in decisions.history() if signature_of(each).id == name), None)):
        raise UsageError(f"There is no decision {markup.shortened(name, 40)}. `queue decisions` lists them.")
    said, concept_id = claim.statement, _concepts(workspace).get(claim.table, "")
    outcome, take_back = f"Took back {name}.", partial(_take_back, decisions, claim)
    if isinstance(said, JoinsTo | NoJoin):
        # First, so that edits by hand are taken in, and an unwritable document stops it before any change.
        show_decisions(workspace, claim.table, said.to_table)
        take_back()
        show_decisions(workspace, claim.table, said.to_table)
    elif concept_id and isinstance(said, HasTrap | NoTrap | ConfirmsTrap):
        change_traps(workspace, concept_id, lambda _: take_back(), by)
    elif concept_id and isinstance(said, Edit):
        is_kept = signature_of(claim).replaced_as_of in ("", last_clearing(workspace.state))
        save_as(workspace, concept_id, partial(_restore, claim=claim, edit=said, is_kept=is_kept), by)
        take_back()
        outcome += "" if is_kept else f" It had replaced {_WITHHELD}. `enrich` writes that anew."
    elif f"{claim.place.concept}.md" in workspace.unreadable:
        raise UsageError(f"{claim.place.concept}.md cannot be read. Fix that first.")
    elif isinstance(said, AddsPage):
        remove_page(workspace, claim)
        take_back()
    else:
        take_back()
    workspace.log(concept_id, f"decision {name} taken back by {by}")
    return outcome


def _take_back(decisions: Decisions, claim: Claim) -> None:
    """With the same decision from other branches, which would otherwise stand in its place."""
    on_topic = [each for each in decisions.history() if topic_of(each) == topic_of(claim)]
    if later := [each for each in on_topic[on_topic.index(claim) :] if not is_same(each, claim)]:
        raise UsageError(f"The decision {signature_of(later[-1]).id} has taken its place. Undo that first.")
    while on_topic and is_same(on_topic[-1], claim):
        decisions.take_back(on_topic.pop())


def _restore(draft: Draft, claim: Claim, edit: Edit, is_kept: bool) -> None:
    old = signature_of(claim).replaced if is_kept else ""
    try:
        if old != edit.text:
            reopen_conflict(draft, edit)
            put_text(draft, replace(edit, text=old), edit.text)
    except EditConflict as conflict:
        now = f"now reads “{markup.shortened(conflict.present, 200)}”" if conflict.present else "is gone"
        raise UsageError(f"That text in {draft.path} was edited since, and {now}. Change it there.") from None
    if not is_kept:
        draft.forget(part_name(edit))
        draft.record.inputs = draft.record.inputs and DUE


def _concepts(workspace: Workspace) -> dict[str, str]:
    """The id of each document, by what its decisions are filed under."""
    return {subject_of(name, document): name for name, document in workspace.concepts.items()}


def _in_words(claim: Claim) -> str:
    match said := claim.statement:
        case JoinsTo() | NoJoin():
            pairs = zip(said.columns, said.to_columns, strict=False)
            condition = " AND ".join(f"{claim.table}.{one} = {said.to_table}.{other}" for one, other in pairs)
            return (
                f"Added the join {said.on or condition}"
                if isinstance(said, JoinsTo)
                else f"Rejected the join {condition}"
            )
        case HasTrap(trap) | NoTrap(trap):
            verb = "Stated" if isinstance(said, HasTrap) else "Dismissed"
            return f"{verb} the trap {trap.identity.rstrip(':')}" + (
                f", with {trap.filter}" if trap.filter else ""
            )
        case ConfirmsTrap(trap):
            return f"Confirmed the trap {trap.identity.rstrip(':')}"
        case Edit(part, text, column):
            named = (
                f"the description of `{column}`" if column else "a note" if part == "note" else f"the {part}"
            )
            return f"Wrote {named}: {text}" if text else f"Removed {named}"
        case AddsPage():
            return "Added the page"
        case Dismissal("suggestion"):
            return f"Rejected the suggestion {signature_of(claim).settles}"
        case Dismissal(kind):
            return f"Closed the item {signature_of(claim).settles}, of the kind {kind}"
    return str(said)

"""Items on whole pages: contradictions, duplicates and outdated reviews."""

from collections.abc import Iterator
from datetime import datetime

from reference_agent.catalog.claims import (
    Dismissal,
    Edit,
    Reviewed,
)
from reference_agent.documents.editing.authors import part_hashes
from reference_agent.documents.editing.decided import in_words, name_of_actor, replaced_by
from reference_agent.okf import links, markup, trust
from reference_agent.store.decisions import signature_of
from reference_agent.store.draft import subject_of
from reference_agent.store.workspace import Workspace
from reference_agent.upkeep.chores import still_stands
from reference_agent.upkeep.finders.known import Known
from reference_agent.upkeep.items import Item, ItemChoice, ItemSide
from reference_agent.upkeep.kinds import ItemKind
from reference_agent.upkeep.prose import prose_of
from reference_agent.upkeep.records import Doubt, doubts_in

_CHANGES_SHOWN = 5
_CHARACTERS = 300  # of a quoted text


def doubts(known: Known) -> Iterator[Item]:
    for doubt in doubts_in(known.workspace.state):
        prose = [prose_of(known.workspace, name) for name in doubt.concepts]
        if not still_stands(doubt, *prose):
            continue
        texts = list(doubt.quotes)
        if doubt.kind == "duplicate":
            texts = [
                f"{p.title}: {markup.shortened(p.description or p.body, _CHARACTERS)}" for p in prose if p
            ]
        yield Item(
            doubt.kind,
            doubt.concepts[0],
            f"{doubt.message} {doubt.explanation}".strip(),
            facts=doubt.key,
            sides=tuple(map(ItemSide, doubt.concepts, map(markup.literal, texts))),
            choices=tuple(_preferring(doubt, at, known.workspace) for at in (0, 1)),
        )


def _preferring(doubt: Doubt, at: int, workspace: Workspace) -> ItemChoice:
    right, wrong, quote = doubt.concepts[at], doubt.concepts[1 - at], markup.literal(doubt.quotes[1 - at])
    path = links.relative(f"{wrong}.md", f"{right}.md")
    if doubt.kind == "duplicate":
        meaning = f"Marks {markup.code(wrong)} as deprecated, and sends its readers to {markup.code(right)}."
        return ItemChoice(right, f"Keep {right}", meaning, Edit("status", f"deprecated {path}"), wrong)
    note = f"“{quote}” does not hold; see {markup.link(workspace.title(right), path)}."
    meaning = f"Adds a note to {markup.code(wrong)} that “{quote}” does not hold."
    return ItemChoice(right, f"{right} is right", meaning, Edit("note", note), wrong)


def outdated_reviews(known: Known) -> Iterator[Item]:
    for concept_id, document in known.workspace.live_concepts.items():
        if outdated := trust.outdated_review(document):
            actor, reviewed, changed = outdated
            generated = document.fields.get("generated")
            writer = str(generated.get("by", "")) if isinstance(generated, dict) else ""
            last = f"Changed it last, on {changed.date()}. {_changed_since(known, concept_id, reviewed)}"
            changes = _decided_since(known, concept_id, reviewed)[-_CHANGES_SHOWN:]
            meaning = "Marks the page as reviewed by you, as it is now. Open it and read it first."
            yield Item(
                ItemKind.OUTDATED_REVIEW,
                concept_id,
                f"{markup.literal(name_of_actor(actor))} reviewed it on {reviewed.date()}, "
                f"and it changed on {changed.date()}.",
                facts=changed,
                sides=(ItemSide(name_of_actor(writer), last.strip()), *changes),
                choices=(ItemChoice("reviewed", "I have checked it", meaning, Reviewed()),),
            )


def _decided_since(known: Known, concept_id: str, moment: datetime) -> list[ItemSide]:
    state, sides = known.workspace.state, []
    for claim in state.decisions.on(subject_of(concept_id, known.workspace.concepts[concept_id])):
        signature = signature_of(claim)
        if signature.at >= trust.format_time(moment) and not isinstance(
            claim.statement, Reviewed | Dismissal
        ):
            says = markup.shortened(in_words(claim), _CHARACTERS)
            if isinstance(claim.statement, Edit) and (old := replaced_by(claim, state)):
                says += f" Before: “{markup.shortened(old, _CHARACTERS)}”"
            sides.append(ItemSide(name_of_actor(signature.by), says))
    return sides


def _changed_since(known: Known, concept_id: str, moment: datetime) -> str:
    """The parts that differ from those reviewed. Only a review that was made through the tool knows them."""
    if not (draft := known.draft(concept_id)):
        return ""
    reviews = draft.decisions.said(draft.subject, Reviewed)
    if not (
        then := next((dict(each.parts) for each in reviews if trust.parse_time(each.at) == moment), None)
    ):
        return ""
    now = part_hashes(draft)
    lists = {
        "New": [name for name in now if name not in then],
        "Changed": [name for name in now if then.get(name, now[name]) != now[name]],
        "Gone": [name for name in then if name not in now],
    }
    return " ".join(
        f"{what}: {markup.some(names, _CHANGES_SHOWN)}." for what, names in lists.items() if names
    )

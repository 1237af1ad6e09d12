"""Items on what is said of a table: refuted, disputed, changed in the source, or missing."""

import math
from collections.abc import Iterator
from dataclasses import replace

from reference_agent.catalog.claims import (
    CheckedClaim,
    Description,
    Edit,
)
from reference_agent.documents.descriptions.conflicts import both_texts, conflicts_in
from reference_agent.documents.editing.parts import text_of
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.evidence.claims import wording
from reference_agent.evidence.claims.causes import causes_of
from reference_agent.evidence.claims.disputes import disputes
from reference_agent.okf import markup
from reference_agent.okf.schema import shown_name
from reference_agent.store.draft import Draft
from reference_agent.store.ownership import digest
from reference_agent.upkeep.finders.known import Known
from reference_agent.upkeep.items import Item, ItemChoice, ItemSide
from reference_agent.upkeep.kinds import ItemKind


def disputed_claims(known: Known) -> Iterator[Item]:
    causes = causes_of(known.claims, known.knowledge)
    for message, claims in disputes(known.claims):
        if not (concept_id := known.catalog.ids.get(claims[0].claim.table)):
            continue
        if len(claims) == 1:
            yield replace(_refuted(concept_id, message, *claims), cause=causes.get(claims[0].claim, ""))
        elif not _is_a_persons(known.draft(concept_id), claims[0]):
            yield _disagreement(concept_id, message, claims)


def _refuted(concept_id: str, message: str, checked: CheckedClaim) -> Item:
    claim, verdict = checked.claim, checked.verdict
    # A few more exceptions are no news, but ten times as many are.
    scale = round(math.log10(verdict.exceptions)) if verdict.exceptions else None
    facts = claim.origin, claim.statement, verdict.unlisted, scale
    sides = (
        ItemSide(claim.origin.speaker, wording.stated(claim.statement)),
        ItemSide("the data", wording.refutation(checked)),
    )
    return Item(ItemKind.REFUTED, concept_id, message, facts=facts, sides=sides)


def _disagreement(concept_id: str, message: str, claims: tuple[CheckedClaim, ...]) -> Item:
    facts = [(checked.claim.origin, checked.claim.statement) for checked in claims]
    item = Item(ItemKind.ORIGINS_DISAGREE, concept_id, message, facts=facts)
    for claim in (checked.claim for checked in claims):
        said, speaker = claim.statement, claim.origin.speaker
        who = f"{speaker} ({claim.place.title or claim.place.address})" if claim.place.address else speaker
        says = markup.literal(said.text) if isinstance(said, Description) else wording.stated(said)
        item = replace(item, sides=(*item.sides, ItemSide(who, says)))
        if isinstance(said, Description):
            edit = _description(said.column, said.text)
            meaning = (
                f"Makes “{markup.literal(markup.shortened(said.text, 300))}” the description, as your text."
            )
            choice = ItemChoice(claim.origin.value, f"Describe it as {speaker} does", meaning, edit)
            item = replace(item, choices=(*item.choices, choice), own_words=edit)
    if item.own_words.column:  # such as a loader's, which many tables have
        texts = " and ".join(f"“{side.says}”" for side in item.sides)
        return replace(item, cause=f"{markup.code(item.own_words.column)} is described as {texts}.")
    return item


def _description(column: str, text: str = "", despite: str = "") -> Edit:
    """The edit that describes a column, or else the concept, with plain text."""
    if column:
        return Edit("column", markup.one_line(markup.literal(text)), shown_name(column), despite)
    return Edit("description", markup.one_line(text), "", despite)


def _is_a_persons(draft: Draft | None, checked: CheckedClaim) -> bool:
    """Whether a person has described the thing, and so has had the last word."""
    said = checked.claim.statement
    if draft is None or not isinstance(said, Description):
        return False
    return not (SchemaTable(draft).owns(said.column) if said.column else draft.owns_field("description"))


def changed_sources(known: Known) -> Iterator[Item]:
    for concept_id in filter(known.workspace.has_conflicts, known.workspace.live_concepts):
        if not (draft := known.draft(concept_id)):
            continue
        for found in conflicts_in(draft):
            edit, source = both_texts(draft, found.column)
            own_words = _description(found.column, despite=digest(source))
            yield Item(
                ItemKind.SOURCE_CHANGED,
                concept_id,
                found.message,
                facts=(found.column, source, edit),
                sides=(ItemSide("a person", edit), ItemSide("the source", markup.literal(source))),
                choices=(
                    ItemChoice(
                        "edit",
                        "Keep the person's text",
                        "Changes nothing. You are asked again if the database's text changes again.",
                        replace(own_words, text=text_of(draft, own_words)),
                    ),
                    ItemChoice(
                        "source",
                        "Take the database's text",
                        "Replaces the person's text, and follows the database from now on.",
                        _description(found.column, source),
                    ),
                ),
                own_words=own_words,
            )


def undescribed_columns(known: Known) -> Iterator[Item]:
    for concept_id, use in known.uses.items():
        if use.columns and (draft := known.draft(concept_id)):
            schema = SchemaTable(draft)
            for name in (name for name in use.columns if name in schema and not schema.cell(name)):
                message = f"Queries use {markup.code(name)}, and it has no description."
                edit = _description(name)
                yield Item(ItemKind.UNDESCRIBED, concept_id, message, facts=name, own_words=edit)

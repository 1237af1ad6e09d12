"""What needs a person. It is read from the bundle and its state each time, so it cannot go stale."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from reference_agent.catalog import Catalog, TableRef
from reference_agent.catalog.claims import CheckedClaim, Description, Use
from reference_agent.documents.descriptions.conflicts import conflicts_in
from reference_agent.documents.joins import join_text
from reference_agent.documents.reading.view import BundleView
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.evidence.claims import wording
from reference_agent.evidence.claims.disputes import Dispute, disputes
from reference_agent.okf import links, markup, trust
from reference_agent.okf.document import Document
from reference_agent.okf.errors import DocumentError
from reference_agent.sql.joins import on_clause
from reference_agent.store.claims import ClaimStore
from reference_agent.store.draft import Draft
from reference_agent.store.joins import JoinStore
from reference_agent.store.workspace import Workspace
from reference_agent.upkeep.chores import still_stands
from reference_agent.upkeep.items import (
    Choice,
    ChooseJoin,
    Describe,
    Item,
    ItemKind,
    MarkReviewed,
    Overrule,
    Resolve,
    Side,
    Supersede,
)
from reference_agent.upkeep.prose import prose_of
from reference_agent.upkeep.records import closed_items, doubts_in

_USE = {"heavy": 0, "some": 1, None: 2, "none": 3}


@dataclass
class _Bundle:
    """What the finders read, each part once."""

    workspace: Workspace

    @cached_property
    def current(self) -> dict[str, Document]:
        return {
            name: document for name, document in self.workspace.concepts.items() if not document.deprecated
        }

    @cached_property
    def catalog(self) -> Catalog:
        return BundleView(self.current).catalog

    @cached_property
    def claims(self) -> ClaimStore:
        return ClaimStore(self.workspace.state)

    @cached_property
    def uses(self) -> dict[str, Use]:
        """By concept id."""
        said = ((name, self.claims.said(ref, Use)) for ref, name in self.catalog.ids.items())
        return {name: uses[0][0] for name, uses in said if uses}

    def draft(self, concept_id: str) -> Draft | None:
        with suppress(DocumentError):  # `lint` and `enrich` report that
            return self.workspace.draft(concept_id)
        return None


def open_items(workspace: Workspace) -> list[Item]:
    """The worst kind first; within a kind, the most queried table, then the most linked concept."""
    bundle, closed = _Bundle(workspace), closed_items(workspace.state)
    items = {item.id: item for find in _FINDERS for item in find(bundle) if item.id not in closed}
    current, kinds = bundle.current if items else {}, list(ItemKind)
    linked = Counter(
        to for name, doc in current.items() for to in links.edges(name, doc, current, workspace.version)
    )

    def urgency(item: Item) -> tuple[int, int, int, str]:
        use = bundle.uses.get(item.concept)
        return kinds.index(item.kind), _USE[use.level if use else None], -linked[item.concept], item.concept

    return sorted(items.values(), key=urgency)


def _disputed_claims(bundle: _Bundle) -> Iterator[Item]:
    for dispute in disputes(bundle.claims):
        if not (concept_id := bundle.catalog.ids.get(dispute.table)):
            continue
        if dispute.kind == "refuted":
            yield _refuted(concept_id, dispute)
        elif not _is_a_persons(bundle.draft(concept_id), dispute.sides[0]):
            yield _disagreement(concept_id, dispute)


def _refuted(concept_id: str, dispute: Dispute) -> Item:
    [checked] = dispute.sides
    claim, verdict = checked.claim, checked.verdict
    # A few more exceptions are no news, but ten times as many are.
    scale = round(math.log10(verdict.exceptions)) if verdict.exceptions else None
    facts = claim.origin, claim.statement, verdict.unlisted, scale
    sides = (
        Side(claim.origin.speaker, wording.stated(claim.statement)),
        Side("the data", wording.refutation(checked)),
    )
    return Item(ItemKind.REFUTED, concept_id, dispute.message, facts, sides)


def _disagreement(concept_id: str, dispute: Dispute) -> Item:
    sides, choices, column = [], [], None
    for claim in (checked.claim for checked in dispute.sides):
        said, speaker = claim.statement, claim.origin.speaker
        who = f"{speaker} ({claim.place.title or claim.place.address})" if claim.place.address else speaker
        sides.append(
            Side(who, markup.literal(said.text) if isinstance(said, Description) else wording.stated(said))
        )
        if isinstance(said, Description):
            column = said.column
            choices.append(
                Choice(claim.origin.value, f"describe it as {speaker} does", Describe(column, said.text))
            )
    facts = [(checked.claim.origin, checked.claim.statement) for checked in dispute.sides]
    return Item(
        ItemKind.ORIGINS_DISAGREE, concept_id, dispute.message, facts, tuple(sides), tuple(choices), column
    )


def _is_a_persons(draft: Draft | None, checked: CheckedClaim) -> bool:
    """Whether a person has described the thing, and so has had the last word."""
    said = checked.claim.statement
    if draft is None or not isinstance(said, Description):
        return False
    return not (SchemaTable(draft).owns(said.column) if said.column else draft.owns_field("description"))


def _changed_sources(bundle: _Bundle) -> Iterator[Item]:
    for concept_id in filter(bundle.workspace.has_conflicts, bundle.current):
        draft = bundle.draft(concept_id)
        for conflict in conflicts_in(draft) if draft else ():
            yield Item(
                ItemKind.SOURCE_CHANGED,
                concept_id,
                conflict.message,
                (conflict.column, conflict.source, conflict.edit),
                (
                    Side("a person", conflict.edit),
                    Side("the source", markup.literal(conflict.source)),
                ),
                (
                    Choice("edit", "keep the edit", Resolve(conflict, take_source=False)),
                    Choice("source", "take the source's text", Resolve(conflict, take_source=True)),
                ),
                conflict.column,
            )


def _joins_in_doubt(bundle: _Bundle) -> Iterator[Item]:
    catalog, store = bundle.catalog, JoinStore(bundle.workspace.state, bundle.catalog)

    def are_live(*tables: TableRef) -> bool:
        return all(table in catalog.ids for table in tables)

    for ref, concept_id in catalog.ids.items():
        for join in store.touching(ref):
            if join.table == ref and join.is_weakened and are_live(join.to_table):
                clause, warning = on_clause(join, catalog), join_text.warning(join)
                yield Item(
                    ItemKind.WEAKENED_JOIN,
                    concept_id,
                    f"{markup.code(clause)}: {warning}",
                    (join.identity, join.on, join.had_unique_parent, round(join.match or 0, 1)),
                    (
                        Side("the bundle", f"{markup.code(clause)} ({join.origin.basis})"),
                        Side("the data", warning),
                    ),
                    (
                        Choice("keep", "the join is right as it is", ChooseJoin(clause, is_right=True)),
                        Choice("reject", "the join is wrong", ChooseJoin(clause, is_right=False)),
                    ),
                )
        for tie in (tie for tie in store.ties(ref) if are_live(*(join.to_table for join in tie))):
            clauses = {on_clause(join, catalog): join for join in tie}
            yield Item(
                ItemKind.AMBIGUOUS_JOIN,
                concept_id,
                join_text.tie_text(tie),
                sorted(clauses),
                tuple(
                    Side(j.to_table, f"{markup.code(c)}, {markup.percent(j.match or 0)} match")
                    for c, j in clauses.items()
                ),
                tuple(
                    Choice(j.to_table, f"join on {c}", ChooseJoin(c, is_right=True))
                    for c, j in clauses.items()
                ),
            )


def _doubts(bundle: _Bundle) -> Iterator[Item]:
    for doubt in doubts_in(bundle.workspace.state):
        (one, other), prose = doubt.concepts, [prose_of(bundle.workspace, name) for name in doubt.concepts]
        if not still_stands(doubt, *prose):
            continue
        if doubt.kind == "duplicate":
            texts = [
                f"{each.title}: {markup.shortened(each.description or each.body, 300)}"
                for each in prose
                if each
            ]
            choices = [
                Choice(a, f"keep it, and deprecate {b}", Supersede(b, a))
                for a, b in ((one, other), (other, one))
            ]
            kind, message = ItemKind.DUPLICATE, f"It is a likely duplicate of {other}."
        else:
            texts = list(doubt.quotes)
            overruled = (Overrule(other, texts[1], one), Overrule(one, texts[0], other))
            choices = [Choice(e.by_concept, f"it is right; note that in {e.concept}", e) for e in overruled]
            kind = ItemKind.CONTRADICTION
            message = f"It says “{texts[0]}”, but {other} says “{texts[1]}”. {doubt.explanation}".strip()
        sides = tuple(map(Side, doubt.concepts, map(markup.literal, texts)))
        yield Item(kind, one, message, doubt.key, sides, tuple(choices))


def _outdated_reviews(bundle: _Bundle) -> Iterator[Item]:
    for concept_id, document in bundle.current.items():
        if outdated := trust.outdated_review(document):
            actor, reviewed, changed = outdated
            generated = document.fields.get("generated")
            writer = str(generated.get("by", "")) if isinstance(generated, dict) else ""
            yield Item(
                ItemKind.OUTDATED_REVIEW,
                concept_id,
                f"{actor} reviewed it on {reviewed.date()}, and it changed on {changed.date()}.",
                changed,
                (
                    Side(actor, f"reviewed it on {reviewed.date()}"),
                    Side(writer or "someone", f"changed it on {changed.date()}"),
                ),
                (Choice("reviewed", "I have read it again", MarkReviewed()),),
            )


def _undescribed_columns(bundle: _Bundle) -> Iterator[Item]:
    for concept_id, use in bundle.uses.items():
        if use.columns and (draft := bundle.draft(concept_id)):
            schema = SchemaTable(draft)
            for column in (name for name in use.columns if name in schema and not schema.cell(name)):
                message = f"Queries use {markup.code(column)}, and it has no description."
                sides = (
                    Side("query history", "it is among the columns that matter"),
                    Side("the bundle", "nothing"),
                )
                yield Item(ItemKind.UNDESCRIBED, concept_id, message, column, sides, describes=column)


_FINDERS: tuple[Callable[[_Bundle], Iterator[Item]], ...] = (
    _disputed_claims,
    _changed_sources,
    _joins_in_doubt,
    _doubts,
    _outdated_reviews,
    _undescribed_columns,
)

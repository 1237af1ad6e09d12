"""What needs a person. It is read from the bundle and its state each time, so it cannot go stale."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from reference_agent.catalog import Catalog, Join, Origin, TableRef
from reference_agent.catalog.claims import (
    CheckedClaim,
    ConfirmsTrap,
    Description,
    Edit,
    NoJoin,
    NoTrap,
    Objection,
    Use,
    trap_named,
)
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.traps import TrapKind, suspected
from reference_agent.documents.descriptions.conflicts import both_texts, conflicts_in
from reference_agent.documents.editing.parts import text_of
from reference_agent.documents.joins import join_text
from reference_agent.documents.reading.view import BundleView
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.documents.traps.fields import traps_in
from reference_agent.documents.traps.lines import label, trap_line
from reference_agent.errors import DocumentError
from reference_agent.evidence.claims import wording
from reference_agent.evidence.claims.causes import cause_of_weakening, causes_of
from reference_agent.evidence.claims.disputes import disputes
from reference_agent.guards.objections import witness_of_key
from reference_agent.okf import links, markup, trust
from reference_agent.okf.schema import shown_name
from reference_agent.sql.joins import on_clause
from reference_agent.store.claims import ClaimStore
from reference_agent.store.decisions import signature_of
from reference_agent.store.draft import Draft
from reference_agent.store.joins import JoinStore, statement_of
from reference_agent.store.ownership import digest
from reference_agent.store.workspace import Workspace
from reference_agent.upkeep.chores import still_stands
from reference_agent.upkeep.definitions import definition_items
from reference_agent.upkeep.items import Item, ItemChoice, ItemKind, Side, in_groups
from reference_agent.upkeep.lessons import lesson_items
from reference_agent.upkeep.prose import prose_of
from reference_agent.upkeep.records import doubts_in

_USE = {"heavy": 0, "some": 1, None: 2, "none": 3}


@dataclass
class _Bundle:
    """What the finders read, each part once."""

    workspace: Workspace

    @cached_property
    def knowledge(self) -> Knowledge:
        return BundleView(self.workspace.live_concepts, self.workspace.state).knowledge[0]

    @cached_property
    def catalog(self) -> Catalog:
        return self.knowledge.catalog

    @cached_property
    def joins(self) -> JoinStore:
        return JoinStore(self.workspace.state, self.catalog)

    @cached_property
    def claims(self) -> ClaimStore:
        return ClaimStore(self.workspace.state)

    @cached_property
    def uses(self) -> dict[str, Use]:
        """By concept id."""
        said = ((name, self.claims.said(ref, Use)) for ref, name in self.catalog.ids.items())
        return {name: uses[0][0] for name, uses in said if uses}

    @cached_property
    def _settled(self) -> set[str]:
        return {signature_of(claim).settles for claim in self.workspace.state.decisions.history()}

    def is_closed(self, item: Item) -> bool:
        """Also if its table, its columns or its document had other names when it was."""
        decisions, table = self.workspace.state.decisions, self.catalog.by_id.get(item.concept)
        if item.id in self._settled or table is None:
            return item.id in self._settled
        concepts = {claim.place.concept for claim in decisions.on(table.ref)}
        former = (name for old in concepts for name in item.former_ids(table.ref, old, decisions.renames))
        return not self._settled.isdisjoint(former)

    def draft(self, concept_id: str) -> Draft | None:
        with suppress(DocumentError):  # `lint` and `enrich` report that
            return self.workspace.draft(concept_id)
        return None


def open_items(workspace: Workspace) -> list[Item]:
    """The worst kind first; within a kind, the most queried table, then the most linked concept."""
    bundle = _Bundle(workspace)
    items = {item.id: item for find in _FINDERS for item in find(bundle) if not bundle.is_closed(item)}
    current, kinds = workspace.live_concepts if items else {}, list[str](ItemKind)
    linked = Counter(
        to for name, doc in current.items() for to in links.edges(name, doc, current, workspace.version)
    )

    def urgency(item: Item) -> tuple[int, int, int, str]:
        use = bundle.uses.get(item.concept)
        return kinds.index(item.kind), _USE[use.level if use else None], -linked[item.concept], item.concept

    return in_groups(sorted(items.values(), key=urgency))


def _disputed_claims(bundle: _Bundle) -> Iterator[Item]:
    causes = causes_of(bundle.claims, bundle.knowledge)
    for message, claims in disputes(bundle.claims):
        if not (concept_id := bundle.catalog.ids.get(claims[0].claim.table)):
            continue
        if len(claims) == 1:
            yield replace(_refuted(concept_id, message, *claims), cause=causes.get(claims[0].claim, ""))
        elif not _is_a_persons(bundle.draft(concept_id), claims[0]):
            yield _disagreement(concept_id, message, claims)


def _refuted(concept_id: str, message: str, checked: CheckedClaim) -> Item:
    claim, verdict = checked.claim, checked.verdict
    # A few more exceptions are no news, but ten times as many are.
    scale = round(math.log10(verdict.exceptions)) if verdict.exceptions else None
    facts = claim.origin, claim.statement, verdict.unlisted, scale
    sides = (
        Side(claim.origin.speaker, wording.stated(claim.statement)),
        Side("the data", wording.refutation(checked)),
    )
    return Item(ItemKind.REFUTED, concept_id, message, facts=facts, sides=sides)


def _disagreement(concept_id: str, message: str, claims: tuple[CheckedClaim, ...]) -> Item:
    facts = [(checked.claim.origin, checked.claim.statement) for checked in claims]
    item = Item(ItemKind.ORIGINS_DISAGREE, concept_id, message, facts=facts)
    for claim in (checked.claim for checked in claims):
        said, speaker = claim.statement, claim.origin.speaker
        who = f"{speaker} ({claim.place.title or claim.place.address})" if claim.place.address else speaker
        says = markup.literal(said.text) if isinstance(said, Description) else wording.stated(said)
        item = replace(item, sides=(*item.sides, Side(who, says)))
        if isinstance(said, Description):
            edit = description(said.column, said.text)
            choice = ItemChoice(claim.origin.value, f"describe it as {speaker} does", edit)
            item = replace(item, choices=(*item.choices, choice), own_words=edit)
    if item.own_words.column:  # such as a loader's, which many tables have
        texts = " and ".join(f"“{side.says}”" for side in item.sides)
        return replace(item, cause=f"{markup.code(item.own_words.column)} is described as {texts}.")
    return item


def description(column: str, text: str = "", despite: str = "") -> Edit:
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


def _definitions(bundle: _Bundle) -> Iterator[Item]:
    return definition_items(bundle.knowledge, bundle.claims, bundle.workspace.state)


def _changed_sources(bundle: _Bundle) -> Iterator[Item]:
    for concept_id in filter(bundle.workspace.has_conflicts, bundle.workspace.live_concepts):
        if not (draft := bundle.draft(concept_id)):
            continue
        for found in conflicts_in(draft):
            edit, source = both_texts(draft, found.column)
            own_words = description(found.column, despite=digest(source))
            yield Item(
                ItemKind.SOURCE_CHANGED,
                concept_id,
                found.message,
                facts=(found.column, source, edit),
                sides=(Side("a person", edit), Side("the source", markup.literal(source))),
                choices=(
                    ItemChoice("edit", "keep the edit", replace(own_words, text=text_of(draft, own_words))),
                    ItemChoice("source", "take the source's text", description(found.column, source)),
                ),
                own_words=own_words,
            )


def _suspected_traps(bundle: _Bundle) -> Iterator[Item]:
    """One that comes from a table's input is asked about there."""
    for ref, concept_id in bundle.catalog.ids.items():
        objections = {said.subject: said.reason for said, _ in bundle.claims.said(ref, Objection)}
        for trap in suspected(traps_in(bundle.workspace.concepts[concept_id])):
            is_asked_there = trap.identity not in objections or not trap.is_objected_to
            if trap.carried_from and (is_asked_there or _is_suspected(bundle, trap.carried_from, trap.kind)):
                continue
            against = Side("the doubt", markup.literal(trap.doubt))
            if trap.identity in objections:
                against = _models_side(objections[trap.identity])
            advice = trap_line(trap.witnessed(Origin.PERSON), bundle.catalog.dialect).partition(":** ")[2]
            named, columns = (
                trap_named(trap.identity),
                markup.codes(trap.amounts or trap.columns) or "its rows",
            )
            yield Item(
                ItemKind.SUSPECTED_TRAP,
                concept_id,
                f"{label(trap)}? {markup.literal(trap.evidence)} {against.says}",
                facts=trap.identity,
                cause=f"{label(trap)} in {markup.code(bundle.catalog.by_ref[ref].name)}, on {columns}?",
                sides=(Side("if it is a trap", advice), against),
                choices=(
                    ItemChoice(
                        "confirm", "it is a trap: advise on it, and check for it", ConfirmsTrap(named)
                    ),
                    ItemChoice("reject", "it is none: remove it for good", NoTrap(named)),
                ),
            )


def _is_suspected(bundle: _Bundle, table: str, kind: TrapKind) -> bool:
    document = bundle.workspace.concepts.get(bundle.catalog.ids.get(TableRef(table), ""))
    return bool(document and any(trap.kind is kind for trap in suspected(traps_in(document))))


def _models_side(reason: str) -> Side:
    return Side("the model", markup.literal(reason) or "The model objects; its reason is withheld.")


def _objections(bundle: _Bundle) -> Iterator[Item]:
    """To a key or a join, for as long as that rests on the data alone."""
    catalog = bundle.catalog
    for ref, concept_id in catalog.ids.items():
        for said, _ in bundle.claims.said(ref, Objection):
            against = _models_side(said.reason)
            if said.about == "key":
                table, knowledge = catalog.by_ref[ref], bundle.knowledge
                key = knowledge.profile(table).key
                if ",".join(key) == said.subject and not witness_of_key(table, knowledge):
                    message = f"Is {markup.codes(key, 8)} the key? {against.says}"
                    sides = Side("the data", "no two rows have the same values there"), against
                    yield Item(ItemKind.DOUBTED_KEY, concept_id, message, facts=key, sides=sides)
            for join in bundle.joins.touching(ref) if said.about == "join" else ():
                is_live = join.table in catalog.ids and join.to_table in catalog.ids
                if is_live and join.origin is Origin.DATA and on_clause(join, catalog) == said.subject:
                    clause = markup.code(said.subject)
                    yield Item(
                        ItemKind.DOUBTED_JOIN,
                        catalog.ids[join.table],
                        f"Is {clause} a join? {against.says}",
                        facts=(join.identity, join.on),
                        sides=(Side("the data", f"{markup.percent(join.match or 0)} match"), against),
                        choices=_keep_or_reject(join),
                    )


def _keep_or_reject(join: Join) -> tuple[ItemChoice, ...]:
    return (
        ItemChoice("keep", "the join is right as it is", statement_of(join)),
        ItemChoice("reject", "the join is wrong", NoJoin(join.columns, join.to_table, join.to_columns)),
    )


def _joins_in_doubt(bundle: _Bundle) -> Iterator[Item]:
    catalog, store = bundle.catalog, bundle.joins

    def are_live(*tables: TableRef) -> bool:
        return all(table in catalog.ids for table in tables)

    for ref, concept_id in catalog.ids.items():
        for join in store.touching(ref):
            if join.table == ref and join.is_weakened and are_live(join.to_table):
                yield _weakened(concept_id, join, markup.code(on_clause(join, catalog)))
        for tie in (tie for tie in store.ties(ref) if are_live(*(join.to_table for join in tie))):
            yield _ambiguous(concept_id, tie, catalog)


def _weakened(concept_id: str, join: Join, clause: str) -> Item:
    warning = join_text.warning(join)
    return Item(
        ItemKind.WEAKENED_JOIN,
        concept_id,
        f"{clause}: {warning}",
        cause=cause_of_weakening(join),
        facts=(join.identity, join.on, join.had_unique_parent, round(join.match or 0, 1)),
        sides=(Side("the bundle", f"{clause} ({join.origin.basis})"), Side("the data", warning)),
        choices=_keep_or_reject(join),
    )


def _ambiguous(concept_id: str, tie: Sequence[Join], catalog: Catalog) -> Item:
    clauses = {on_clause(join, catalog): join for join in tie}
    item = Item(ItemKind.AMBIGUOUS_JOIN, concept_id, join_text.tie_text(tie), facts=sorted(clauses))
    for clause, join in clauses.items():
        side = Side(join.to_table, f"{markup.code(clause)}, {markup.percent(join.match or 0)} match")
        choice = ItemChoice(join.to_table, f"join on {clause}", statement_of(join))
        item = replace(item, sides=(*item.sides, side), choices=(*item.choices, choice))
    return item


def _doubts(bundle: _Bundle) -> Iterator[Item]:
    for doubt in doubts_in(bundle.workspace.state):
        prose = [prose_of(bundle.workspace, name) for name in doubt.concepts]
        if not still_stands(doubt, *prose):
            continue
        texts, choices = list(doubt.quotes), []
        for right, wrong, quote in zip(doubt.concepts, doubt.concepts[::-1], doubt.quotes[::-1], strict=True):
            path = links.relative(f"{wrong}.md", f"{right}.md")
            if doubt.kind == "duplicate":
                meaning, edit = f"keep it, and deprecate {wrong}", Edit("status", f"deprecated {path}")
            else:
                link = markup.link(bundle.workspace.title(right), path)
                note = f"“{markup.literal(quote)}” does not hold; see {link}."
                meaning, edit = f"it is right; note that in {wrong}", Edit("note", note)
            choices.append(ItemChoice(right, meaning, edit, wrong))
        if doubt.kind == "duplicate":
            texts = [f"{p.title}: {markup.shortened(p.description or p.body, 300)}" for p in prose if p]
        yield Item(
            doubt.kind,
            doubt.concepts[0],
            f"{doubt.message} {doubt.explanation}".strip(),
            facts=doubt.key,
            sides=tuple(map(Side, doubt.concepts, map(markup.literal, texts))),
            choices=tuple(choices),
        )


def _outdated_reviews(bundle: _Bundle) -> Iterator[Item]:
    for concept_id, document in bundle.workspace.live_concepts.items():
        if outdated := trust.outdated_review(document):
            actor, reviewed, changed = outdated
            generated = document.fields.get("generated")
            writer = str(generated.get("by", "")) if isinstance(generated, dict) else ""
            yield Item(
                ItemKind.OUTDATED_REVIEW,
                concept_id,
                f"{actor} reviewed it on {reviewed.date()}, and it changed on {changed.date()}.",
                facts=changed,
                sides=(
                    Side(actor, f"reviewed it on {reviewed.date()}"),
                    Side(writer or "someone", f"changed it on {changed.date()}"),
                ),
                choices=(ItemChoice("reviewed", "I have read it again", None),),
            )


def _undescribed_columns(bundle: _Bundle) -> Iterator[Item]:
    sides = Side("query history", "it is among the columns that matter"), Side("the bundle", "nothing")
    for concept_id, use in bundle.uses.items():
        if use.columns and (draft := bundle.draft(concept_id)):
            schema = SchemaTable(draft)
            for name in (name for name in use.columns if name in schema and not schema.cell(name)):
                message = f"Queries use {markup.code(name)}, and it has no description."
                edit = description(name)
                yield Item(ItemKind.UNDESCRIBED, concept_id, message, facts=name, sides=sides, own_words=edit)


_FINDERS: tuple[Callable[[_Bundle], Iterator[Item]], ...] = (
    _disputed_claims,
    _definitions,
    _changed_sources,
    _suspected_traps,
    _objections,
    _joins_in_doubt,
    _doubts,
    lambda bundle: lesson_items(bundle.workspace, bundle.knowledge),
    _outdated_reviews,
    _undescribed_columns,
)

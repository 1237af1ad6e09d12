"""Items on what was measured and is in doubt: traps, keys and joins."""

from collections.abc import Iterator, Sequence

from reference_agent.catalog import Join, Origin, TableRef
from reference_agent.catalog.claims import (
    ConfirmsTrap,
    NoJoin,
    NoTrap,
    Objection,
    trap_named,
)
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.traps import Trap, TrapKind, suspected
from reference_agent.documents.joins import join_text
from reference_agent.documents.traps.fields import traps_in
from reference_agent.documents.traps.kinds import TRAP_FORMS
from reference_agent.documents.traps.lines import advice_on, label
from reference_agent.evidence.claims.causes import cause_of_weakening
from reference_agent.guards.objections import witness_of_key
from reference_agent.okf import markup
from reference_agent.sql.joins import on_clause
from reference_agent.store.joins import statement_of
from reference_agent.upkeep.finders.known import Known
from reference_agent.upkeep.items import Item, ItemChoice, ItemSide
from reference_agent.upkeep.kinds import ItemKind

_CONFIRMING = "The page gives that advice, and a query that ignores it gets a warning when it is checked."


def suspected_traps(known: Known) -> Iterator[Item]:
    """One that comes from a table's input is asked about there."""
    for ref, concept_id in known.catalog.ids.items():
        objections = {said.subject: said.reason for said, _ in known.claims.said(ref, Objection)}
        for trap in suspected(traps_in(known.workspace.concepts[concept_id])):
            is_asked_there = trap.identity not in objections or not trap.is_objected_to
            if trap.carried_from and (is_asked_there or _is_suspected(known, trap.carried_from, trap.kind)):
                continue
            against = ItemSide("the doubt", markup.literal(trap.doubt))
            if trap.identity in objections:
                against = _models_side(objections[trap.identity])
            doubt = f"The model doubts it: {against.says}" if trap.identity in objections else against.says
            advice = advice_on(trap, known.catalog.dialect)
            named, columns = (
                trap_named(trap.identity),
                markup.codes(trap.amounts or trap.columns) or "its rows",
            )
            yield Item(
                ItemKind.SUSPECTED_TRAP,
                concept_id,
                f"{label(trap)}? {markup.literal(trap.evidence)} {doubt}",
                facts=trap.identity,
                cause=f"{label(trap)} in {markup.code(known.catalog.by_ref[ref].name)}, on {columns}?",
                sides=(ItemSide("the advice, if it is a trap", advice), against, *_meaning(trap)),
                choices=(
                    ItemChoice("confirm", "It is a trap", _CONFIRMING, ConfirmsTrap(named)),
                    ItemChoice("reject", "It is no trap", "Takes it off the page for good.", NoTrap(named)),
                ),
            )


def _meaning(trap: Trap) -> list[ItemSide]:
    form = TRAP_FORMS.get(trap.kind)
    return [ItemSide(f"what “{label(trap)}” means", form.meaning)] if form else []


def _is_suspected(known: Known, table: str, kind: TrapKind) -> bool:
    document = known.workspace.concepts.get(known.catalog.ids.get(TableRef(table), ""))
    return bool(document and any(trap.kind is kind for trap in suspected(traps_in(document))))


def _models_side(reason: str) -> ItemSide:
    return ItemSide("the model", markup.literal(reason) or "Its reason is withheld.")


def objections(known: Known) -> Iterator[Item]:
    """To a key or a join, for as long as that rests on the data alone."""
    catalog = known.catalog
    for ref, concept_id in catalog.ids.items():
        for said, _ in known.claims.said(ref, Objection):
            against = _models_side(said.reason)
            if said.about == "key":
                table, knowledge = catalog.by_ref[ref], known.knowledge
                key = knowledge.profile(table).key
                if ",".join(key) == said.subject and not witness_of_key(table, knowledge):
                    message = f"Is {markup.codes(key, 8)} the key? The model doubts it: {against.says}"
                    sides = ItemSide("the data", "no two rows have the same values there"), against
                    yield Item(ItemKind.DOUBTED_KEY, concept_id, message, facts=key, sides=sides)
            for join in known.joins.touching(ref) if said.about == "join" else ():
                is_live = join.table in catalog.ids and join.to_table in catalog.ids
                if is_live and join.origin is Origin.DATA and on_clause(join, catalog) == said.subject:
                    clause = markup.code(said.subject)
                    yield Item(
                        ItemKind.DOUBTED_JOIN,
                        catalog.ids[join.table],
                        f"Is {clause} a join? The model doubts it: {against.says}",
                        facts=(join.identity, join.on),
                        sides=(ItemSide("the data", join_text.short_match(join)), against),
                        choices=_keep_or_reject(join),
                    )


def _keep_or_reject(join: Join) -> tuple[ItemChoice, ...]:
    keeping = "Keeps the join, as one that you vouch for."
    keeping += " Its warning goes, and today's figures count as normal." if join.is_weakened else ""
    rejection = NoJoin(join.columns, join.to_table, join.to_columns)
    return (
        ItemChoice("keep", "The join is right", keeping, statement_of(join)),
        ItemChoice("reject", "The join is wrong", "Takes it off both tables' pages for good.", rejection),
    )


def joins_in_doubt(known: Known) -> Iterator[Item]:
    catalog, store = known.catalog, known.joins

    def are_live(*tables: TableRef) -> bool:
        return all(table in catalog.ids for table in tables)

    for ref, concept_id in catalog.ids.items():
        for join in store.touching(ref):
            if join.table == ref and join.is_weakened and are_live(join.to_table):
                yield _weakened(concept_id, join, markup.code(on_clause(join, catalog)))
        for tie in (tie for tie in store.ties(ref) if are_live(*(join.to_table for join in tie))):
            yield _ambiguous(concept_id, tie, known.knowledge)


def _weakened(concept_id: str, join: Join, clause: str) -> Item:
    warning = join_text.warning(join)
    return Item(
        ItemKind.WEAKENED_JOIN,
        concept_id,
        f"{clause}: {warning}",
        cause=cause_of_weakening(join),
        facts=(join.identity, join.on, join.had_unique_parent, round(join.match or 0, 1)),
        sides=(ItemSide("the bundle", f"{clause} ({join.origin.basis})"), ItemSide("the data", warning)),
        choices=_keep_or_reject(join),
    )


def _ambiguous(concept_id: str, tie: Sequence[Join], knowledge: Knowledge) -> Item:
    catalog, parents = knowledge.catalog, [join.to_table for join in tie]
    clauses = [on_clause(join, catalog, parents) for join in tie]
    sides, choices = [], []
    for join, clause in zip(tie, clauses, strict=True):
        column = f"{join.to_table}.{join.to_columns[0]}"
        name = column if parents.count(join.to_table) > 1 else join.to_table
        rows, layer = (
            knowledge.profile(catalog.by_ref[join.to_table]).rows,
            knowledge.layers.get(join.to_table),
        )
        facts = (
            markup.code(clause),
            "" if join.match is None else join_text.short_match(join),
            "" if rows is None else f"a table of {markup.count(rows, 'row')}",
            f"in the layer {layer}" if layer else "",
        )
        sides.append(ItemSide(name, ", ".join(filter(None, facts))))
        meaning = f"Adds the join from {markup.codes(join.columns)} to {markup.code(column)}."
        choices.append(ItemChoice(name, f"It refers to {name}", meaning, statement_of(join)))
    return Item(
        ItemKind.AMBIGUOUS_JOIN,
        concept_id,
        join_text.tie_text(tie),
        facts=sorted(clauses),
        sides=tuple(sides),
        choices=tuple(choices),
    )

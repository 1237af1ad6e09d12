"""The queue's items on definitions: those that fail, and those of one name that give different results."""

from collections.abc import Iterator, Sequence

from reference_agent.catalog.definitions import Definition
from reference_agent.documents.definitions.wording import as_a_persons, definition_edit, in_words
from reference_agent.evidence.definitions.queries import all_compiled
from reference_agent.evidence.definitions.running import Result
from reference_agent.okf import markup
from reference_agent.store.definitions import DefinitionResults
from reference_agent.upkeep.finders.known import Known
from reference_agent.upkeep.items import Item, ItemChoice, ItemSide
from reference_agent.upkeep.kinds import ItemKind


def definition_items(known: Known) -> Iterator[Item]:
    if not known.knowledge.definitions:
        return
    results = DefinitionResults(known.workspace.state)
    for name, same in all_compiled(known.knowledge, known.claims).items():
        ran = []
        for each in same:
            result = results.of(name, each.sql) or Result(each.problem)
            if result.problem and each.definition.concept:
                yield _broken(each.definition, result.problem)
            elif result.was_run:
                ran.append((each.definition, result))
        if len({result.group for _, result in ran}) > 1:
            yield _differing(same[0].definition, ran)


def _broken(definition: Definition, problem: str) -> Item:
    cause = markup.literal(markup.one_line(problem))
    return Item(
        ItemKind.BROKEN_DEFINITION,
        definition.concept,
        f"The definition in {markup.code(f'{definition.concept}.md')} fails. {cause}",
        facts=(as_a_persons(definition), problem),
        sides=(ItemSide(definition.origin.speaker, in_words(definition)), ItemSide("the test", cause)),
    )


def _differing(strongest: Definition, ran: Sequence[tuple[Definition, Result]]) -> Item:
    sides, totals, choices = [], [], dict[str, ItemChoice]()
    for definition, result in ran:
        is_elsewhere = definition.concept not in ("", strongest.concept)
        who = definition.origin.speaker + (f" ({definition.concept})" if is_elsewhere else "")
        gives = f", which gives {result.figure}" if result.figure else ""
        sides.append(ItemSide(who, in_words(definition) + gives))
        totals.append(f"{result.figure} by {markup.literal(who)}" if result.figure else "")
        name = definition.origin.value
        name += f"-{len(choices) + 1}" if name in choices else ""
        edit = definition_edit(definition)
        meaning = f"Makes it {in_words(definition)}, as your definition, on every page of that name."
        choices[name] = ItemChoice(name, f"Define it as {who} does", meaning, edit)
    figures = f": {', and '.join(totals)}" if all(totals) else ", whose figures are withheld"
    return Item(
        ItemKind.DEFINITIONS_DIFFER,
        strongest.concept,
        f"The definitions of {markup.code(strongest.name)} give different results{figures}.",
        facts=sorted({repr(as_a_persons(definition)) for definition, _ in ran}),
        sides=tuple(sides),
        choices=tuple(choices.values()),
    )

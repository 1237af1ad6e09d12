"""The queue's items on agents' suggestions, and on accepted queries that no longer run."""

from collections.abc import Iterator

from reference_agent.catalog.claims import Dismissal, Edit
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.suggestions import Suggestion
from reference_agent.documents.definitions.wording import in_words
from reference_agent.documents.lessons.queries import accepted_queries
from reference_agent.documents.lessons.wording import advice, outcome
from reference_agent.evidence.review import review
from reference_agent.guards.objections import targets_in
from reference_agent.okf import markup
from reference_agent.sql.checks import WARNINGS
from reference_agent.store.suggestions import waiting
from reference_agent.upkeep.finders.known import Known
from reference_agent.upkeep.items import Item, ItemChoice, ItemSide
from reference_agent.upkeep.kinds import ItemKind

_ACCEPTING = {
    "note": "Adds it to the page's notes, under your name.",
    "query": "Gives the query a page. Agents get it as an example, and each run tests it.",
    "definition": "Makes it the definition of that name, which metrics and checks then follow.",
    "join": "Adds the join to both tables' pages. The next run measures it.",
    "trap": "Adds the trap to the table's page, and checks queries for it.",
    "objection": "Takes what the agent objects to off the page for good.",
}
_REJECTING = ItemChoice("reject", "Reject it", ItemKind.SUGGESTION.if_left, Dismissal("suggestion"))
_RETIRING = ItemChoice(
    "retire",
    "Retire the query",
    "Marks its page as deprecated, so that agents no longer get it.",
    Edit("status", "deprecated"),
)


def lesson_items(known: Known) -> Iterator[Item]:
    workspace = known.workspace
    concepts = workspace.live_concepts
    for query in accepted_queries(concepts):
        if cause := markup.literal(query.problem):
            yield Item(
                ItemKind.BROKEN_QUERY,
                query.concept,
                f"The query for “{markup.literal(query.question)}” fails. {cause}",
                facts=(query.sql, query.problem),
                sides=(
                    _query_side(query.sql),
                    ItemSide("the test", cause),
                ),
                choices=(_RETIRING,),
            )
    for each in waiting(workspace.state):
        if each.concept in concepts:
            yield Item(
                ItemKind.SUGGESTION,
                each.concept,
                advice(each),
                facts=each.id,
                own_id=each.id,
                sides=tuple(_sides(each, known.knowledge)),
                choices=(_accepting(each), _REJECTING),
            )


def _accepting(suggestion: Suggestion) -> ItemChoice:
    note = markup.literal(suggestion.text)
    if suggestion.objection and suggestion.objection.about == "key":
        note = f"{markup.codes(suggestion.objection.subject.split(','))} is not the key. {note}"
    elif suggestion.kind != "note":
        return ItemChoice("accept", "Accept it", _ACCEPTING[suggestion.kind], suggestion)
    return ItemChoice("accept", "Accept it", _ACCEPTING["note"], Edit("note", note))


def _query_side(sql: str) -> ItemSide:
    return ItemSide("the query", markup.code(markup.one_line(sql)))


def _sides(suggestion: Suggestion, knowledge: Knowledge) -> Iterator[ItemSide]:
    if suggestion.kind == "query":
        yield _query_side(suggestion.sql)
        for finding in review(suggestion.sql, knowledge, rules=WARNINGS)[:5]:
            yield ItemSide("check", markup.literal(finding.text))
    if suggestion.definition:
        for known in knowledge.definitions.get(suggestion.definition.name, ())[:1]:
            yield ItemSide(f"it would replace {known.concept}, by {known.origin.speaker}", in_words(known))
    if (said := suggestion.objection) and (table := knowledge.catalog.by_id.get(suggestion.concept)):
        for target in targets_in(table, knowledge, ()):
            if (target.about, target.subject) == (said.about, said.subject) and target.witness:
                yield ItemSide(target.witness.speaker, f"stands behind the {said.about}")
    yield ItemSide("the test", outcome(suggestion))

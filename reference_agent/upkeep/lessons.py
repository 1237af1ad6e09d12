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
from reference_agent.store.workspace import Workspace
from reference_agent.upkeep.items import Item, ItemChoice, ItemKind, Side

_ACCEPTING = {
    "note": "add it to the notes",
    "query": "keep it as a tested example",
    "definition": "make it the definition",
    "join": "add the join",
    "trap": "advise on it, and check for it",
    "objection": "remove that for good",
}


def lesson_items(workspace: Workspace, knowledge: Knowledge) -> Iterator[Item]:
    concepts = workspace.live_concepts
    for query in accepted_queries(concepts):
        if cause := markup.literal(query.problem):
            yield Item(
                ItemKind.BROKEN_QUERY,
                query.concept,
                f"The query for “{markup.literal(query.question)}” fails. {cause}",
                facts=(query.sql, query.problem),
                sides=(Side("the query", markup.code(markup.one_line(query.sql))), Side("the test", cause)),
                choices=(ItemChoice("retire", "deprecate the query", Edit("status", "deprecated")),),
            )
    for each in waiting(workspace.state):
        if each.concept in concepts:
            yield Item(
                ItemKind.SUGGESTION,
                each.concept,
                f"An agent suggests this. {advice(each)}",
                facts=each.id,
                own_id=each.id,
                sides=tuple(_sides(each, knowledge)),
                choices=(
                    _accepting(each),
                    ItemChoice("reject", "reject it for good", Dismissal("suggestion")),
                ),
            )


def _accepting(suggestion: Suggestion) -> ItemChoice:
    if suggestion.kind == "note":
        return ItemChoice("accept", _ACCEPTING["note"], Edit("note", markup.literal(suggestion.text)))
    if suggestion.objection and suggestion.objection.about == "key":
        note = f"{markup.codes(suggestion.objection.subject.split(','))} is not the key."
        return ItemChoice(
            "accept", _ACCEPTING["note"], Edit("note", f"{note} {markup.literal(suggestion.text)}")
        )
    return ItemChoice("accept", _ACCEPTING[suggestion.kind], suggestion)


def _sides(suggestion: Suggestion, knowledge: Knowledge) -> Iterator[Side]:
    if suggestion.kind == "query":
        yield Side("the query", markup.code(markup.one_line(suggestion.sql)))
        for finding in review(suggestion.sql, knowledge, rules=WARNINGS)[:5]:
            yield Side("check", markup.literal(finding.text))
    if suggestion.definition:
        for known in knowledge.definitions.get(suggestion.definition.name, ())[:1]:
            yield Side(f"it would replace {known.concept}, by {known.origin.speaker}", in_words(known))
    if (said := suggestion.objection) and (table := knowledge.catalog.by_id.get(suggestion.concept)):
        for target in targets_in(table, knowledge, ()):
            if (target.about, target.subject) == (said.about, said.subject) and target.witness:
                yield Side(target.witness.speaker, f"stands behind the {said.about}")
    yield Side("the test", outcome(suggestion))

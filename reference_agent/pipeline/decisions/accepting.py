"""Accepting an agent's suggestion. That is one decision, so undoing it makes the suggestion wait again."""

from reference_agent.catalog import Origin
from reference_agent.catalog.claims import Claim, HasTrap, NoTrap, Signature, trap_named
from reference_agent.catalog.definitions import Definition
from reference_agent.catalog.suggestions import Suggestion
from reference_agent.documents.definitions.fields import DEFINITION_KEY
from reference_agent.documents.editing import forms
from reference_agent.documents.lessons.queries import QUESTION_KEY
from reference_agent.okf import markup
from reference_agent.pipeline.decisions import pages
from reference_agent.pipeline.decisions.edits import catalog_with, change_traps, signed_now
from reference_agent.pipeline.decisions.joins import record_choice
from reference_agent.sql.joins import on_clause
from reference_agent.sql.parsing import tables_in
from reference_agent.store.draft import Draft
from reference_agent.store.joins import join_of
from reference_agent.store.workspace import Workspace

QUERIES = "references/queries"


def accept(workspace: Workspace, suggestion: Suggestion, by: str) -> None:
    """Any but a note, which is an edit like others."""
    signature, catalog = signed_now(by, suggestion.id), catalog_with(workspace, suggestion.concept)
    table = catalog.by_id[suggestion.concept]

    def decide(draft: Draft) -> None:
        if suggestion.trap:
            said: HasTrap | NoTrap = HasTrap(forms.as_a_persons(suggestion.trap, table))
        elif suggestion.objection:
            said = NoTrap(trap_named(suggestion.objection.subject))
        draft.decisions.record(draft.subject, said, signature=signature)

    if suggestion.join:
        clause = on_clause(join_of(Claim(table.ref, suggestion.join, Origin.PERSON)), catalog)
        record_choice(workspace, clause, is_right=not suggestion.objection, by=by, settles=suggestion.id)
    elif suggestion.trap or suggestion.objection:
        change_traps(workspace, suggestion.concept, decide, by)
    else:
        tables = [
            catalog.ids[ref] for ref in sorted(tables_in(suggestion.sql, catalog)) if ref in catalog.ids
        ]
        if suggestion.definition:
            _define(workspace, suggestion, suggestion.definition, signature)
        else:
            concept_id = pages.free_id(workspace, QUERIES, suggestion.text)
            fields = {
                "title": markup.shortened(suggestion.text, 200),
                "description": "A query that a person has accepted for this question.",
                QUESTION_KEY: suggestion.text,
            }
            body = f"{markup.fenced(suggestion.sql)}\n\n{pages.table_links(workspace, concept_id, tables)}"
            pages.add_page(workspace, concept_id, fields, body, signature)


def _define(workspace: Workspace, suggestion: Suggestion, definition: Definition, signed: Signature) -> None:
    if concept_id := pages.page_named(workspace, definition.name):
        return pages.edit_part(workspace, concept_id, pages.definition_edit(definition), signed)
    concept_id, title = (
        pages.id_for(definition.name, definition),
        definition.name.replace("_", " ").capitalize(),
    )
    fields = {
        "title": title,
        "description": suggestion.text or f"The definition of {title.lower()}.",
        DEFINITION_KEY: pages.as_a_persons(definition),
    }
    body = pages.table_links(workspace, concept_id, [suggestion.concept])
    return pages.add_page(workspace, concept_id, fields, body, signed)

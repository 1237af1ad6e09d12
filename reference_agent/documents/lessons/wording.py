"""A suggestion in one line of markdown, in which an agent's text stays text."""

from reference_agent.catalog.claims import Outcome, trap_named
from reference_agent.catalog.suggestions import Suggestion
from reference_agent.documents.definitions.wording import in_words
from reference_agent.documents.traps.lines import label
from reference_agent.okf.markup import code, codes, literal


def advice(suggestion: Suggestion) -> str:
    text, table = literal(suggestion.text), code(suggestion.table)
    if objection := suggestion.objection:
        is_trap = objection.about == "trap"
        trap = trap_named(objection.subject) if is_trap else None
        named = f"“{label(trap)}” {codes(trap.columns)}".rstrip() if trap else code(objection.subject)
        return f"An objection to the {objection.about} {named} of {table}: {text}"
    if trap := suggestion.trap:
        parts = [
            f"A trap in {table}, “{label(trap)}”" + (f" on {codes(trap.columns)}." if trap.columns else "."),
            trap.of and f"The other table is {code(trap.of)}.",
            trap.filter and f"The rows to use: {code(trap.filter)}.",
        ]
        return " ".join(filter(None, (*parts, text)))
    if definition := suggestion.definition:
        return f"A definition: {code(definition.name)} is {in_words(definition)}. {text}".rstrip()
    if suggestion.join:
        return f"A join: {code(suggestion.sql)}. {text}".rstrip()
    if suggestion.kind == "query":
        return f"A query for “{text}”"
    return f"A note on {table}: {text}"


def outcome(suggestion: Suggestion) -> str:
    verdict = suggestion.verdict
    if not suggestion.sql:
        return "The data cannot test it."
    if verdict.outcome is Outcome.UNCHECKED:
        return literal(
            f"Its names are right, and it has not run. {verdict.detail or 'The next run tests it.'}"
        )
    return literal(f"It fails. {verdict.detail}" if verdict.outcome is Outcome.REFUTED else verdict.detail)

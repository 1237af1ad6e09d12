"""Taking in an agent's suggestion."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path

from reference_agent.catalog.claims import Dismissal, Outcome
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.privacy import Privacy
from reference_agent.catalog.suggestions import Suggestion
from reference_agent.documents.lessons.wording import outcome
from reference_agent.documents.reading.view import BundleView
from reference_agent.engines.protocol import Row
from reference_agent.evidence.claims.suggestions import NotRun, Refuted, tested
from reference_agent.evidence.review import review
from reference_agent.guards.contributions import Refusal
from reference_agent.guards.problems import BadPiece
from reference_agent.guards.suggestions import AlreadyKnown, Proposal, checked_suggestion
from reference_agent.querying.running import Queries
from reference_agent.sql.checks import WARNINGS
from reference_agent.store import suggestions
from reference_agent.store.choices import with_remembered
from reference_agent.store.decisions import signature_of
from reference_agent.store.workspace import Workspace

MOST_WAITING = 100


def suggest(
    root: Path,
    given: Proposal,
    queries: Queries | None,
    transaction: Callable[[], AbstractContextManager[Workspace]],
) -> str:
    """Gives the reply, or raises `Refusal`. The bundle is not locked while the engine works."""
    try:
        workspace = Workspace(root)
        view = BundleView(workspace.live_concepts, workspace.state)
        knowledge = view.under(with_remembered(Privacy(), workspace.state), view.knowledge[0])
        suggestion = checked_suggestion(given, workspace, knowledge)
        _require_room(workspace, suggestion)
        if queries and suggestion.sql:
            suggestion = tested(suggestion, knowledge, queries.source, partial(_first_row, queries))
            if suggestion.verdict.outcome is Outcome.REFUTED:
                raise BadPiece("refuted", suggestion.verdict.detail)
            suggestion = replace(
                suggestion, verdict=replace(suggestion.verdict, obstacle=None)
            )  # `enrich` retries
        with transaction() as workspace:
            _require_room(workspace, suggestion)
            suggestions.keep(workspace.state, suggestion)
            workspace.log(suggestion.concept, f"{suggestion.kind} suggested by an agent")
    except AlreadyKnown as known:
        return f"Nothing was saved. {known}"
    except BadPiece as bad:
        raise Refusal(f"Nothing was saved: {str(bad).rstrip('.')}.".replace("?.", "?")) from None
    saved = f"Saved as {suggestion.id}. It is unreviewed, and binds nothing until a person accepts it."
    lines = [saved, outcome(suggestion), *_remarks(suggestion, knowledge)]
    return "\n".join([*lines, *(message for _, message in workspace.failures)])


def _require_room(workspace: Workspace, suggestion: Suggestion) -> None:
    for claim in workspace.state.decisions.history():
        if signature_of(claim).settles == suggestion.id:
            verb = "rejected" if isinstance(claim.statement, Dismissal) else "decided on"
            raise AlreadyKnown(f"A person has {verb} that suggestion.")
    live = workspace.live_concepts
    waiting = [each.id for each in suggestions.waiting(workspace.state) if each.concept in live]
    if suggestion.id in waiting:
        raise AlreadyKnown(f"That suggestion waits already, as {suggestion.id}.")
    if len(waiting) >= MOST_WAITING:
        raise BadPiece(
            "too-many", f"{MOST_WAITING} suggestions wait for a person, which is the most that may"
        )


def _first_row(queries: Queries, sql: str) -> Row | None:
    """Under all the limits of `run_sql`."""
    result = queries.run(sql, 1)
    if result.rows is not None:
        return tuple(result.rows[0]) if result.rows else None
    if refused := [each for each in result.findings if each.rule == "engine"]:
        raise Refuted(refused[0].text)
    raise NotRun(f"{result.findings[0].message} The next run tests it.")


def _remarks(suggestion: Suggestion, knowledge: Knowledge) -> list[str]:
    if suggestion.kind == "query":
        found = review(suggestion.sql, knowledge, rules=WARNINGS)
        return [f"Warning, which the person sees too: {each.text} [{each.rule}]" for each in found[:5]]
    rivals = knowledge.definitions.get(suggestion.definition.name, ()) if suggestion.definition else ()
    return [f"Until then, the definition in {each.concept} stands." for each in rivals[:1]]

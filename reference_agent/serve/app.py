"""The web app's routes: the viewer at `/`, and below `/api/` what it asks for."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from reference_agent.agents.settings import ModelOptions
from reference_agent.errors import UsageError
from reference_agent.querying.running import Queries
from reference_agent.retrieval.library import Library
from reference_agent.retrieval.repairs import shown_repairs
from reference_agent.serve import edits
from reference_agent.serve.authors import authors_of
from reference_agent.serve.chat import Chat
from reference_agent.serve.messages import REFUSALS, endpoint, page_response, refusal_of
from reference_agent.serve.queue import queue_now
from reference_agent.serve.reading import PartReader
from reference_agent.serve.terms import TermEditor
from reference_agent.serve.traps import trap_forms
from reference_agent.serve.writer import Writer
from reference_agent.visualization.page import render_app


def app_routes(
    library: Library, writer: Writer | None, model: ModelOptions, queries: Queries | None
) -> list[Route]:
    """Without a writer or a model, the routes that need one do not exist."""
    bundle, reading = library.bundle, PartReader(library)
    features = {
        "canAsk": not model.is_none,
        "canQuery": queries is not None,
        "canWrite": writer is not None,
        "trapKinds": trap_forms(),
    }

    def page(request: Request) -> Response:
        try:
            return page_response(render_app(reading.part(), bundle.root.name, features))
        except REFUSALS as error:
            return PlainTextResponse(refusal_of(error)["refused"], 500)

    def check(sql: str) -> dict[str, Any]:
        if not sql.strip():
            raise UsageError("Paste a query first.")
        findings = library.findings(sql)
        repairs = [{"heading": each.heading, **asdict(each.repair)} for each in shown_repairs(findings)]
        return {"findings": [finding.as_json() for finding in findings], "repairs": repairs}

    def queue(since: str = "") -> dict[str, Any]:
        return queue_now(bundle, since)

    def authors(id: str) -> dict[str, Any]:
        return authors_of(bundle, id)

    def concept(id: str) -> dict[str, Any]:
        return edits.concept_now(bundle, id)

    answers: dict[str, Callable[..., Any]] = {"check": check, "queue": queue, "concept": concept}
    answers["part"] = reading.part
    answers["authors"] = authors
    if not model.is_none:
        chat = Chat(library, model, writer, queries)
        answers["ask"] = chat.ask
        if writer:
            answers["save"] = chat.save
    if writer:
        editor, terms = edits.Editor(library, writer), TermEditor(library, writer)
        answers |= {
            "edit": editor.edit,
            "review": editor.review,
            "join": editor.choose_join,
            "add-trap": editor.add_trap,
            "reject-trap": editor.reject_trap,
            "reject-join": editor.reject_join,
            "settle": editor.settle,
            "undo": editor.undo,
            "check-term": terms.check,
            "add-term": terms.add,
            "correct-term": terms.correct,
        }
    api = (Route(f"/api/{name}", endpoint(answer), methods=["POST"]) for name, answer in answers.items())
    return [Route("/", page), *api]

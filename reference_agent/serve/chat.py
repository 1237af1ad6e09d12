"""The web app's chat: `ask` with follow-up questions, whose steps are sent as they happen."""

import json
import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from typing import Any

from pydantic import BaseModel, Field
from starlette.responses import StreamingResponse

from reference_agent.agents.ask.agent import Chatting, CitedAnswer, Turn, ask
from reference_agent.agents.models import Model, ModelFailure
from reference_agent.agents.settings import ModelOptions
from reference_agent.errors import UsageError
from reference_agent.guards.contributions import save_synthesis
from reference_agent.okf import markdown, markup
from reference_agent.pipeline.loop import run_to_end
from reference_agent.retrieval.library import Library
from reference_agent.retrieval.ranking import MAX_QUERY_CHARACTERS
from reference_agent.serve.messages import REFUSALS, refusal_of
from reference_agent.serve.writer import Writer
from reference_agent.store.workspace import actor

MAX_AT_ONCE = 4  # questions
MAX_EARLIER_TURNS = 4
MAX_KEPT_ANSWERS = 200
_PLACE_CHARACTERS = 60  # of a quote, by which the page finds it

Event = dict[str, Any]


class AskRequest(BaseModel):
    question: str
    earlier: list[Turn] = Field(default=[], max_length=MAX_EARLIER_TURNS)


class SaveRequest(BaseModel):
    answer: str  # its key; the server keeps the text, so that only what passed the checks is filed


class Chat:
    def __init__(self, library: Library, model: ModelOptions, writer: Writer | None) -> None:
        Model(model)  # so that a missing key stops the server, and not each question
        self._library, self._model, self._writer = library, model, writer
        self._slots = threading.BoundedSemaphore(MAX_AT_ONCE)
        self._answers: OrderedDict[str, tuple[list[Turn], str, CitedAnswer]] = OrderedDict()

    def ask(self, asked: AskRequest) -> StreamingResponse:
        """One JSON object a line: each `step`, and then an `answer` or why it was `refused`."""
        question = markup.one_line(asked.question)
        if not 0 < len(question) <= MAX_QUERY_CHARACTERS:
            raise UsageError(f"Ask a question of 1 to {MAX_QUERY_CHARACTERS:,} characters.")
        if not self._slots.acquire(blocking=False):
            raise UsageError(f"{MAX_AT_ONCE} questions are being answered. Ask again in a moment.")
        events: SimpleQueue[Event | None] = SimpleQueue()

        def work() -> None:
            try:
                events.put(run_to_end(self._answer(question, asked.earlier, events.put)))
            except (ModelFailure, *REFUSALS) as error:
                events.put(refusal_of(error))
            finally:
                self._slots.release()
                events.put(None)

        def lines() -> Iterator[str]:
            return (json.dumps(event) + "\n" for event in iter(events.get, None))

        threading.Thread(target=work, daemon=True).start()
        # The header keeps nginx from holding the steps back.
        return StreamingResponse(
            lines(), media_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"}
        )

    def save(self, request: SaveRequest) -> Event:
        assert self._writer
        if not (kept := self._answers.get(request.answer)):
            raise UsageError("The server no longer has that answer. Ask again, and save the new one.")
        earlier, question, answer = kept
        # A follow-up means nothing without the questions before it.
        question, by = " ".join([*(turn.question for turn in earlier), question]), actor(self._model.name)
        quotes = [(citation.id, citation.quote) for citation in answer.citations]
        with self._writer.transaction() as workspace:
            return {"saved": save_synthesis(workspace, question, answer.text, quotes, by=by, follows=earlier)}

    async def _answer(self, question: str, earlier: list[Turn], tell: Callable[[Event], None]) -> Event:
        model = Model(self._model)
        try:
            verdict = await ask(
                model, self._library, question, Chatting(earlier, lambda step: tell({"step": step}))
            )
        finally:
            await model.close()
        answer, key = verdict.sound, None
        if self._writer and answer.known and answer.text and not verdict.problems:
            key = secrets.token_hex(8)
            self._answers[key] = earlier, question, answer
            if len(self._answers) > MAX_KEPT_ANSWERS:
                self._answers.popitem(last=False)
        warnings = [f"Left out of the answer. {problem.text}" for problem in verdict.problems]
        if answer.sql_unchecked:
            warnings.append("The bundle lists no columns, so those in the SQL could not be checked.")
        citations = [{"id": c.id, "quote": c.quote, "at": _place_of(c.quote)} for c in answer.citations]
        return {"answer": answer.text, "citations": citations, "warnings": warnings, "key": key}


def _place_of(quote: str) -> str:
    """A table's row is found by its first cell, and any other passage by its words up to a footnote."""
    first = next(filter(str.strip, quote.partition("[^")[0].split("|")), "")
    return markdown.plain(first)[:_PLACE_CHARACTERS]

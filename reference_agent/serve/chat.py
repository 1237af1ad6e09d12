"""The web app's chat: `ask` with follow-up questions, whose steps are sent as they happen."""

import asyncio
import json
import secrets
import threading
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import aclosing
from queue import SimpleQueue
from typing import Annotated, Any

from pydantic import Field
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from reference_agent.agents.ask.agent import ChatSetting, CitedAnswer, Turn, ask, checked_question, left_out
from reference_agent.agents.models import Model, ModelFailure
from reference_agent.agents.settings import ModelOptions
from reference_agent.agents.sql_runs import SqlRuns
from reference_agent.errors import UsageError
from reference_agent.guards.contributions import save_synthesis
from reference_agent.okf import markdown, markup
from reference_agent.pipeline.loop import run_to_end
from reference_agent.querying.cells import as_text, first_rows
from reference_agent.querying.results import FINDING_KEYS, QueryResult
from reference_agent.querying.running import Queries
from reference_agent.retrieval.library import Library
from reference_agent.serve.messages import REFUSALS, refusal_of
from reference_agent.serve.writer import Writer
from reference_agent.store.workspace import actor

MAX_AT_ONCE = 4  # questions
MAX_EARLIER_TURNS = 4
MAX_KEPT_ANSWERS = 200
_TABLE_CHARACTERS = 200_000
_SAVED_QUERY = "This query gives the answer. Its result is not saved."
_PLACE_CHARACTERS = 60  # of a quote, by which the page finds it
_WATCH_SECONDS = 0.1

Event = dict[str, Any]
Turns = Annotated[Sequence[Turn], Field(max_length=MAX_EARLIER_TURNS)]


class _Events(StreamingResponse):
    """Sends events up to a None. However the response ends, it sets `stopped`."""

    def __init__(self, events: SimpleQueue[Event | None], stopped: threading.Event) -> None:
        async def lines() -> AsyncIterator[str]:
            while event := await asyncio.to_thread(events.get):
                yield json.dumps(event) + "\n"

        # The header keeps nginx from holding the steps back.
        super().__init__(lines(), media_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"})
        self._stopped = stopped

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._stopped.set()


async def _until(stopped: threading.Event, work: Coroutine[Any, Any, Event]) -> Event | None:
    task = asyncio.create_task(work)
    while not (task.done() or stopped.is_set()):
        await asyncio.wait([task], timeout=_WATCH_SECONDS)
    task.cancel()
    await asyncio.wait([task])
    return None if task.cancelled() else task.result()


class Chat:
    def __init__(
        self, library: Library, model: ModelOptions, writer: Writer | None, queries: Queries | None
    ) -> None:
        Model(model)  # so that a missing key stops the server, and not each question
        self._library, self._model, self._writer, self._queries = library, model, writer, queries
        self._slots = threading.BoundedSemaphore(MAX_AT_ONCE)
        self._answers: OrderedDict[str, tuple[Turns, str, CitedAnswer]] = OrderedDict()

    def ask(self, question: str, earlier: Turns = ()) -> StreamingResponse:
        """One JSON object a line: each `step`, and then an `answer` or why it was `refused`.

        The work ends when the browser stops listening.
        """
        question = checked_question(question)
        if not self._slots.acquire(blocking=False):
            raise UsageError(f"{MAX_AT_ONCE} questions are being answered. Ask again in a moment.")
        events: SimpleQueue[Event | None] = SimpleQueue()
        stopped = threading.Event()

        def work() -> None:
            try:
                events.put(run_to_end(_until(stopped, self._answer(question, earlier, events.put, stopped))))
            except (ModelFailure, *REFUSALS) as error:
                events.put(refusal_of(error))
            finally:
                self._slots.release()
                events.put(None)

        threading.Thread(target=work, daemon=True).start()
        return _Events(events, stopped)

    def save(self, answer: str) -> Event:
        """`answer` is its key. The server keeps the text, so that only what passed the checks is filed."""
        assert self._writer
        if not (kept := self._answers.get(answer)):
            raise UsageError("The server no longer has that answer. Ask again, and save the new one.")
        earlier, question, cited = kept
        # A follow-up means nothing without the questions before it.
        question, by = " ".join([*(turn.question for turn in earlier), question]), actor(self._model.name)
        with self._writer.transaction() as workspace:
            saved = save_synthesis(workspace, question, cited.text, cited.citations, by=by, follows=earlier)
        return {"saved": saved}

    async def _answer(
        self, question: str, earlier: Turns, tell: Callable[[Event], None], stopped: threading.Event
    ) -> Event:
        runs = SqlRuns(self._queries, cancelled=stopped) if self._queries else None
        chatting = ChatSetting(earlier, lambda step: tell({"step": step}), runs)
        async with aclosing(Model(self._model)) as model:
            verdict = await ask(model, self._library, question, chatting)
        answer, key = verdict.sound, None
        kept = answer.text
        if runs and (runs.results or earlier):  # the model's words may quote rows, an earlier answer's too
            kept = answer.sql and f"{_SAVED_QUERY}\n\n{markup.fenced(answer.sql)}"
        if self._writer and answer.known and kept and not verdict.problems:
            key = secrets.token_hex(8)
            self._answers[key] = earlier, question, CitedAnswer(True, kept, answer.citations)
            if len(self._answers) > MAX_KEPT_ANSWERS:
                self._answers.popitem(last=False)
        warnings = [*left_out(verdict), *answer.warnings]
        citations = [{"id": c.id, "quote": c.quote, "at": _place_of(c.quote)} for c in answer.citations]
        event = {"answer": answer.text, "citations": citations, "warnings": warnings, "key": key}
        return event | (_figures(answer.result) if answer.result else {})


def _figures(result: QueryResult) -> Event:
    """Cells go as text, since a browser would round a long number."""
    rows = first_rows(result.rows or [], _TABLE_CHARACTERS)
    table = {
        "columns": result.columns,
        "rows": [[None if cell is None else as_text(cell) for cell in row] for row in rows],
        "truncated": result.truncated or len(rows) < len(result.rows or []),
    }
    return {"table": table, "findings": [each.as_json(FINDING_KEYS) for each in result.findings]}


def _place_of(quote: str) -> str:
    """A table's row is found by its first cell, and any other passage by its words up to a footnote."""
    first = next(filter(str.strip, quote.partition("[^")[0].split("|")), "")
    return markdown.plain(first)[:_PLACE_CHARACTERS]

"""A run's model: its budget, its retries and its counts. ADK and the SDK load with the first call."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from reference_agent.agents.arguments import Judgement, T, WriteTool
from reference_agent.agents.failures import Fault, ModelFailure, ModelStopped, diagnose
from reference_agent.agents.providers import MOST_ROOM, Connection, find_endpoint
from reference_agent.agents.request_settings import RequestSettings, is_cut_off
from reference_agent.agents.settings import ModelOptions

if TYPE_CHECKING:
    from google.adk.models.llm_request import LlmRequest
    from google.adk.models.llm_response import LlmResponse

__all__ = ["Judgement", "Model", "ModelFailure", "ModelStopped", "WriteTool", "prompt"]

# When this many calls in a row use up their retries, the server is down and not merely unlucky.
OUTAGE = 10
# When this many calls in a row meet the same refusal, it is not about what they asked.
SAME_REFUSALS = 3


def prompt(name: str, may_query: bool = False) -> str:
    parts = ("prompt.md", "querying.md") if may_query else ("prompt.md",)
    return "\n".join((files("reference_agent.agents") / name / p).read_text(encoding="utf-8") for p in parts)


class Model:
    """Shared by all conversations of a run, on one event loop. `calls` counts requests, retries too."""

    def __init__(self, options: ModelOptions) -> None:
        self.name = options.name
        self.calls = self.input_tokens = self.output_tokens = 0
        self.stopped = ""
        self._endpoint = find_endpoint(options.name, options.url)
        self._max_calls = options.max_calls
        rules = options.guidance.strip()
        self._guidance = f"\n\n# The team's own rules\n\n{rules}" if rules else ""
        self._slots = asyncio.Semaphore(options.concurrency)
        self._stopping = asyncio.Event()
        self._connection: Connection | None = None
        self._settings = RequestSettings(
            self._endpoint.max_output_tokens, MOST_ROOM * self._endpoint.max_output_tokens
        )
        self._landed = asyncio.Event()
        self._in_flight = self._failures_in_a_row = self._refusals_in_a_row = 0
        self._has_answered = False
        self._last_refusal = ""

    async def say(self, instruction: str, message: str) -> str:
        """One call with no tools, answered in plain text."""
        self._check_budget()
        from reference_agent.agents.conversation import say

        return await say(self._send, instruction + self._guidance, message)

    async def converse(
        self,
        instruction: str,
        message: str,
        write: WriteTool[T],
        read_tools: Sequence[Callable[..., Any]] = (),
        max_calls: int = 8,
    ) -> Judgement[T]:
        """Talk until a write is accepted or the repairs are spent, and return the last judgement.

        Raises ModelFailure if no write could be judged at all.
        """
        self._check_budget()
        from reference_agent.agents.conversation import Conversation

        conversation = Conversation(self._send, write, read_tools, max_calls, self._endpoint.bounds_lists)
        return await conversation.run(instruction + self._guidance, message)

    def stopped_for(self, failure: str) -> bool:
        """Whether the message of the stop says what this earlier failure did."""
        return bool(self.stopped) and _without_numbers(self.stopped).endswith(_without_numbers(failure))

    async def aclose(self) -> None:
        if connection := self._connection:
            self._connection = None
            await connection.close()

    async def _send(self, request: "LlmRequest") -> "LlmResponse":
        # A call keeps its slot while it waits, which eases the load on a server that asks for that.
        async with self._slots:
            attempt = 1
            while True:
                async with self._turn():
                    settings = self._settings
                    try:
                        return await self._request(request, settings)
                    except Exception as error:
                        fault = diagnose(error, self._endpoint.key_name)
                    if settings.after(fault.objection) != settings:
                        self._settings = self._settings.after(fault.objection)
                        continue
                    if (seconds := fault.wait_after(attempt)) is None:
                        raise self._give_up(fault)
                attempt += 1
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stopping.wait(), seconds)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """Count one request. While it is in doubt whether any can succeed, wait for those in flight."""
        while self._in_flight and self._is_in_doubt:
            self._landed.clear()
            await self._landed.wait()
        self._check_budget()
        self.calls += 1
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            # Refusals come back sooner than answers, so only the last to land can tell that none came.
            if not self._in_flight and self._refusals_in_a_row >= SAME_REFUSALS:
                self._stop(f"Every request is refused in the same way. {self._last_refusal}")
            self._landed.set()

    @property
    def _is_in_doubt(self) -> bool:
        # Refusals of settings that are yet to adapt could otherwise use up a small budget, on every run.
        is_untried = self._max_calls is not None and not self._has_answered
        return is_untried or self._refusals_in_a_row >= SAME_REFUSALS

    async def _request(self, request: "LlmRequest", settings: RequestSettings) -> "LlmResponse":
        connection = self._connection = self._connection or self._endpoint.connect()
        llm = (connection.responses_llm if settings.uses_responses else None) or connection.llm
        request = settings.applied_to(request)
        request.model = self._endpoint.model
        room = max(1, settings.max_output_tokens / self._endpoint.max_output_tokens)
        async with asyncio.timeout(room * self._endpoint.timeout):  # the SDKs time each read, not the whole
            [response] = [each async for each in llm.generate_content_async(request)]
        self._has_answered = True
        self._failures_in_a_row = self._refusals_in_a_row = 0
        if is_cut_off(response):
            self._settings = self._settings.after_cut_off(settings.max_output_tokens)
        if usage := response.usage_metadata:
            read, written = usage.prompt_token_count or 0, usage.candidates_token_count or 0
            self.input_tokens += read
            # Providers differ on whether the written count includes thinking. The total always does.
            self.output_tokens += max(written, (usage.total_token_count or 0) - read)
        return response

    def _check_budget(self) -> None:
        if self.stopped:
            raise ModelStopped(self.stopped)
        if self._max_calls is not None and self.calls >= self._max_calls:
            raise self._stop(f"--max-model-calls {self._max_calls} is spent. Run again to do the rest.")

    def _give_up(self, fault: Fault) -> ModelFailure:
        message = " ".join(self._endpoint.redact(fault.message).split())[:400]
        self._failures_in_a_row += fault.passing
        if fault.reach == "run" or self._failures_in_a_row >= OUTAGE:
            return self._stop(message)
        if not fault.passing and not fault.too_long:
            is_same = _without_numbers(message) == _without_numbers(self._last_refusal)
            self._refusals_in_a_row = self._refusals_in_a_row + 1 if is_same else 1
            self._last_refusal = message
        return ModelFailure(message)

    def _stop(self, message: str) -> ModelStopped:
        self.stopped = self.stopped or message
        self._stopping.set()
        return ModelStopped(self.stopped)


def _without_numbers(message: str) -> str:
    """Gateways put a request's id or time into their sentences."""
    return re.sub(r"\S*\d\S*", "", message)

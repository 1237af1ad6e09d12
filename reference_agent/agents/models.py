"""A run's model: its budget, its retries and its counts. ADK and the SDK load with the first call."""

import asyncio
import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from reference_agent.agents.arguments import T, Verdict, WriteTool
from reference_agent.agents.failures import Fault, ModelFailure, ModelStopped, diagnose
from reference_agent.agents.providers import Connection, find_endpoint
from reference_agent.agents.settings import ModelOptions

if TYPE_CHECKING:
    from google.adk.models.llm_request import LlmRequest
    from google.adk.models.llm_response import LlmResponse

__all__ = ["Model", "ModelFailure", "ModelStopped", "Verdict", "WriteTool", "prompt"]

# When this many calls in a row use up their retries, the server is down and not merely unlucky.
OUTAGE = 10


def prompt(name: str) -> str:
    return (files("reference_agent.agents") / name / "prompt.md").read_text(encoding="utf-8")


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
        self._failures_in_a_row = 0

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
    ) -> Verdict[T]:
        """Talk until a write is accepted or the repairs are spent, and return the last verdict.

        Raises ModelFailure if no write could be judged at all.
        """
        self._check_budget()
        from reference_agent.agents.conversation import Conversation

        conversation = Conversation(self._send, write, read_tools, max_calls, self._endpoint.bounds_lists)
        return await conversation.run(instruction + self._guidance, message)

    async def close(self) -> None:
        if connection := self._connection:
            self._connection = None
            await connection.close()

    async def _send(self, request: "LlmRequest") -> "LlmResponse":
        # A call keeps its slot while it waits, which eases the load on a server that asks for that.
        async with self._slots:
            for attempt in itertools.count(1):
                self._check_budget()
                self.calls += 1
                try:
                    return await self._request(request)
                except Exception as error:
                    fault = diagnose(error, self._endpoint.key_name)
                if (seconds := fault.wait_after(attempt)) is None:
                    break
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stopping.wait(), seconds)
        raise self._give_up(fault)

    async def _request(self, request: "LlmRequest") -> "LlmResponse":
        self._connection = self._connection or self._endpoint.connect()
        request.model = self._endpoint.model
        request.config.max_output_tokens = self._endpoint.max_output_tokens
        request.config.automatic_continuation = False  # it would send requests past the budget
        request.config.labels = None  # ADK's own, which Vertex AI would put on the bill
        async with asyncio.timeout(self._endpoint.timeout):  # the SDKs time each read, not the whole
            [response] = [each async for each in self._connection.llm.generate_content_async(request)]
        self._failures_in_a_row = 0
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
        return ModelFailure(message)

    def _stop(self, message: str) -> ModelStopped:
        self.stopped = self.stopped or message
        self._stopping.set()
        return ModelStopped(self.stopped)

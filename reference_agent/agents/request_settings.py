"""How requests are put to a model, and how that changes when its server refuses one or cuts an answer off.

No model is known by name here: a gateway gives any model any name, and passes its refusals on.
"""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from google.adk.models.llm_request import LlmRequest
    from google.adk.models.llm_response import LlmResponse

_NO_FORCED_CALL = re.compile(r"tool[_ ]choice", re.IGNORECASE)
# A model that refuses `max_tokens` is one of OpenAI's reasoning models, and they all speak Responses.
_WANTS_RESPONSES = re.compile(
    r"v1/responses|Responses API|Function tools with reasoning_effort|Use 'max_completion_tokens'"
)
_STALE_THINKING = re.compile(r"signature`? in `?thinking|thinking`? blocks? .*cannot be modified")
_OUTPUT_LIMIT = re.compile(r"max_tokens: \d+ > (\d+)|supports at most (\d+) (?:completion|output) tokens")
_NO_ROOM = re.compile(r"max_?(output|completion|new)?_?tokens|context.(length|size|window)", re.IGNORECASE)

_CALL_A_TOOL = "\n\nAnswer only by calling a tool. Plain text is not read."


def is_cut_off(response: "LlmResponse") -> bool:
    return "MAX_TOKENS" in (response.error_code, response.finish_reason)


@dataclass(frozen=True)
class RequestSettings:
    max_output_tokens: int
    highest_limit: int  # to which `max_output_tokens` may be raised
    earlier_limit: int = 0  # before it was last raised
    forces_calls: bool = True
    replays_thinking: bool = True
    uses_responses: bool = False  # OpenAI's Responses API, in place of Chat Completions

    def after(self, refusal: str) -> "RequestSettings":
        """The settings that avoid what the server's sentence complains of; the same ones if none do."""
        if _WANTS_RESPONSES.search(refusal):
            return replace(self, uses_responses=True)
        if _NO_FORCED_CALL.search(refusal):
            return replace(self, forces_calls=False)
        if _STALE_THINKING.search(refusal):
            return replace(self, replays_thinking=False)
        if limit := _OUTPUT_LIMIT.search(refusal):
            return self._capped(int(limit[1] or limit[2]))
        if self.earlier_limit and _NO_ROOM.search(refusal):
            return self._capped(self.earlier_limit)
        return self

    def after_cut_off(self, limit: int) -> "RequestSettings":
        """Thinking counts towards the limit, and a model that is asked again thinks as long again."""
        raised = min(2 * limit, self.highest_limit)
        if raised <= self.max_output_tokens:
            return self
        return replace(self, max_output_tokens=raised, earlier_limit=limit)

    def _capped(self, limit: int) -> "RequestSettings":
        if limit >= self.max_output_tokens:
            return self
        return replace(self, max_output_tokens=limit, highest_limit=limit)

    def applied_to(self, request: "LlmRequest") -> "LlmRequest":
        """A copy, since a refused request is sent again with other settings."""
        config, contents = request.config.model_copy(), request.contents
        config.max_output_tokens = self.max_output_tokens
        config.automatic_continuation = False  # it would send requests past the budget
        config.labels = None  # ADK's own, which Vertex AI would put on the bill
        if config.tool_config and not self.forces_calls:
            config.tool_config = None
            config.system_instruction = f"{config.system_instruction}{_CALL_A_TOOL}"
        if not self.replays_thinking:
            contents = [
                content.model_copy(update={"parts": [p for p in content.parts or [] if not p.thought]})
                for content in contents
            ]
        return request.model_copy(update={"config": config, "contents": contents})

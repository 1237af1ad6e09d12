"""Chat Completions that give back what a server attached to each tool call."""

import json
from collections.abc import AsyncGenerator, Iterable
from typing import Any

from google.adk.integrations.openai import OpenAILlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types


class SignedChat(OpenAILlm):
    """Gemini puts its thought signature into a call's `extra_content`, and refuses a turn that lacks it.

    ADK drops that field. It travels with the call's own part, since ids may repeat across conversations.
    """

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        assert self.client
        client: Any = self.client.copy()  # for this request alone, on the same connections
        send = client.chat.completions.create
        extras: list[object] = []

        async def create(**body: Any) -> Any:
            calls = (call for message in body["messages"] for call in message.get("tool_calls", ()))
            for call, part in zip(calls, _calls_in(llm_request.contents), strict=True):
                if part.thought_signature:
                    call["extra_content"] = json.loads(part.thought_signature)
            answer = await send(**body)
            for choice in (answer.choices or [])[:1]:
                extras.extend(
                    getattr(call, "extra_content", None) for call in choice.message.tool_calls or ()
                )
            return answer

        client.chat.completions.create = create
        async for response in OpenAILlm(model=self.model, client=client).generate_content_async(llm_request):
            for part, extra in zip(_calls_in([response.content]), extras, strict=True):
                part.thought_signature = json.dumps(extra).encode() if extra else None
            yield response


def _calls_in(contents: Iterable[types.Content | None]) -> list[types.Part]:
    return [part for content in contents if content for part in content.parts or [] if part.function_call]
